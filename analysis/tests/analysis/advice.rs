//! Advice leads to the right answer, and a guess that could mislead is not made.

use crate::support::{Database, assert_has, sorted};

const TRAPS: &str = include_str!("traps.sql");

/// Wrong SQL, a part of its warning, and SQL for the rows that `suggested_sql` must give.
#[rustfmt::skip]
const MENDED: &[(&str, &str, &str)] = &[
    ("SELECT count(*) FROM x JOIN y ON y.day = x.day", "not as times", "SELECT 8"),
    ("SELECT round(100.0 * count(r.hh) / count(s.hh)) FROM sent s LEFT JOIN red r USING (camp, hh)", "share that have a match", "SELECT 33.0"),
    ("SELECT round(100.0 * count(r.hh) / count(DISTINCT s.rowid)) FROM sent s LEFT JOIN red r USING (camp, hh)", "share that have a match", "SELECT 33.0"),
    ("SELECT round(100.0 * sum(d > 15) / count(*)) FROM u", "WHERE d <> 'NA'", "SELECT 67.0"),
    ("SELECT count(*) FROM y WHERE day = '2019-01-16'", "Compare date(day) instead. ", "SELECT 2"),
    ("SELECT income, count(*) FROM tx JOIN demo USING (hh) WHERE week = 1 GROUP BY 1", "1 of the 3 rows", "VALUES (NULL, 1), ('15-24K', 1), ('100-124K', 1)"),
    ("SELECT count(*) FROM e WHERE iso > datetime('2026-05-06 12:00:00')", "datetime(iso)", "SELECT 1"),
    ("SELECT count(*) FROM e WHERE day >= '2020-05-22 00:00:00'", "datetime(day)", "SELECT 2"),
    ("SELECT count(*) FROM e WHERE day > ' 2020-05-22'", "trim(", "SELECT 1"),
    ("SELECT count(*) FROM e WHERE day >= date(2020-05-22)", "Write '2020-05-22'", "SELECT 2"),
    ("SELECT max(zoned) FROM e", "does not sort by time", "SELECT datetime(zoned) FROM e LIMIT 1"),
    ("SELECT day FROM e ORDER BY zoned DESC LIMIT 1", "does not sort by time", "SELECT '2019-03-01'"),
    ("SELECT count(*) FROM e WHERE mixed >= '2015-06-01'", "not as times", "SELECT 1"),
    ("SELECT count(*) FROM e WHERE state <> 'done'", "where state is NULL", "SELECT 2"),
    ("SELECT count(basket) AS baskets FROM tx", "count(DISTINCT basket)", "SELECT 7"),
    ("SELECT rev - lag(rev) OVER (PARTITION BY country ORDER BY month) FROM m", "from '2024-02' to '2024-04'", "VALUES (NULL), (10), (NULL), (NULL), (10), (10)"),
    ("SELECT lag(rev) OVER (ORDER BY country, month) FROM m", "PARTITION BY country", "VALUES (NULL), (10), (NULL), (NULL), (100), (110)"),
    ("SELECT DISTINCT last_value(rev) OVER (PARTITION BY country ORDER BY month) FROM m", "own value", "VALUES (30), (120)"),
    ("SELECT sum(rev) FROM (SELECT rev FROM m UNION SELECT rev FROM sheet WHERE label <> 'Grand Total')", "UNION ALL", "SELECT 495"),
    ("SELECT sum(rev) FROM (SELECT rev FROM m UNION SELECT rev FROM sheet)", "UNION ALL", "SELECT 600"),
    ("SELECT * FROM sheet ORDER BY rev DESC LIMIT 2", "labelled 'Grand Total'", "VALUES ('d', 45), ('c', 30)"),
    ("SELECT datetime(line ->> 'ts', 'unixepoch') FROM log", "NULL for 2 of 2 rows", "VALUES ('2015-10-30 23:58:19'), ('2015-10-30 23:58:24')"),
    ("SELECT max(line -> 'n') FROM log", "Use ->>", "SELECT 10"),
];

#[test]
fn a_suggestion_gives_the_right_rows() {
    let database = Database::new(TRAPS);
    for (wrong, warning, right) in MENDED {
        let report = database.report(wrong);
        assert_has(&report.warnings.concat(), warning);
        let suggested = report.suggested_sql.as_ref().unwrap_or_else(|| panic!("{wrong}\n{report:?}"));
        assert_eq!(sorted(database.rows(suggested)), sorted(database.rows(right)), "{suggested}");
    }
}

#[test]
fn each_change_in_a_suggestion_has_its_warning() {
    let report = Database::new(TRAPS).report("SELECT lag(rev) OVER (ORDER BY country, month) FROM m");
    assert_has(&report.warnings[1], "After that fix: Some months have no row");
}

#[test]
fn a_rewrite_that_could_change_the_meaning_is_not_offered() {
    let shop = Database::shop();
    for sql in [
        r#"SELECT sum(price) FROM "order lines" JOIN products p ON p.id = product_id"#,
        r#"SELECT sum(freight) / count(*) FROM orders o JOIN "order lines" ON order_id = o.id"#,
        "SELECT sum(last_seen), sum(r.id IS NULL) FROM customers c LEFT JOIN reviews r ON r.customer_id = c.id",
        "SELECT sum(price) FROM (SELECT name, price FROM products ORDER BY price DESC LIMIT 1)",
    ] {
        let report = shop.report(sql);
        assert!(!report.warnings.is_empty() && report.suggested_sql.is_none(), "{sql}\n{report:?}");
    }
}

#[test]
fn an_item_is_found_whatever_the_spaces_around_it_and_a_number_in_no_other_column() {
    let database = Database::new(
        "CREATE TABLE t(sky TEXT, wet TEXT, room TEXT);
         INSERT INTO t VALUES ('Rain', 'True', '1'), ('Fog , Rain', 'True', 'A'), ('Rain , Snow', 'True', 'B'), ('Fog', 'False', 'C')",
    );
    let suggested = database.report("SELECT count(*) FROM t WHERE sky = 'Rain'").suggested_sql.unwrap();
    assert_eq!(database.rows(&suggested), [[3.into()]]);
    let report = database.report("SELECT count(*) FROM t WHERE wet = 1");
    assert_has(&report.warnings[0], "'False' or 'True'");
    assert_eq!(report.suggested_sql, None);
}

#[test]
fn gaps_that_are_meant_draw_no_warning() {
    let database = Database::new(
        "CREATE TABLE prices(day TEXT, close REAL);
         INSERT INTO prices VALUES ('2025-01-02', 1), ('2025-01-03', 2), ('2025-01-06', 4), ('2025-01-07', 8);
         CREATE TABLE sales(month TEXT, n INT); INSERT INTO sales VALUES ('2024-01', 1), ('2024-02', 2), ('2025-01', 3)",
    );
    for (question, sql) in [
        (
            "What is the 2-day moving average?",
            "SELECT day, avg(close) OVER (ORDER BY day ROWS 1 PRECEDING) FROM prices",
        ),
        (
            "What is the change on the year?",
            "SELECT n - lag(n) OVER (PARTITION BY substr(month, 6) ORDER BY month) FROM sales",
        ),
    ] {
        assert_eq!(database.warnings_for_question(sql, Some(question)), [""; 0]);
    }
}

#[test]
fn a_reconciliation_that_passes_draws_no_warning() {
    let sql = "SELECT invoice_id FROM y WHERE invoice_id NOT IN (SELECT invoice_id FROM x)";
    assert_eq!(Database::new(TRAPS).report(sql), Default::default());
}

#[test]
fn a_missing_json_key_gets_the_keys_beside_it_and_their_number() {
    let warnings = Database::new(TRAPS).warnings("SELECT max(line ->> '$.z.a.org') FROM log");
    assert_has(
        &warnings[0],
        "Its keys at '$.z' are 'a.org'. In a path, put a key that has a dot in double quotes",
    );

    let pairs = Vec::from_iter((0..14).map(|number| format!("'k{number}', 1"))).join(", ");
    let wide = Database::new(&format!("CREATE TABLE t AS SELECT json_object({pairs}) AS j"));
    assert_has(&wide.warnings("SELECT j ->> 'other' FROM t")[0], "'k11' and 2 more");
}

#[test]
fn a_number_before_2001_is_called_unix_seconds_only_if_nothing_else_fits() {
    let database = Database::new(
        "CREATE TABLE t(visit_time REAL, ZCREATED INT, start_date INT, timestamp INT);
         INSERT INTO t VALUES (623095468.1, 623095468, 132434304, 881250949)",
    );
    let columns = database.overview().tables.remove(0).columns;
    assert_has(&columns[0], "Apple");
    assert_has(&columns[1], "Apple");
    assert!(!columns[2].contains("likely"), "{}", columns[2]);
    assert_has(&columns[3], "likely Unix seconds");
}

#[test]
fn a_column_of_ids_is_linked_to_its_parent() {
    let database = Database::new(
        "CREATE TABLE tag(uuid TEXT); INSERT INTO tag VALUES ('aa'), ('bb'), ('cc'), ('dd'), ('ee');
         CREATE TABLE note_tags(note INT, tag_uuid TEXT); INSERT INTO note_tags VALUES (1, 'aa'), (2, 'bb');
         CREATE TABLE task_tags(task INT, tag_uuid TEXT); INSERT INTO task_tags VALUES (7, 'aa'), (8, 'bb');
         CREATE TABLE transactions(guid TEXT PRIMARY KEY); INSERT INTO transactions VALUES ('f1'), ('f2'), ('f3');
         CREATE TABLE splits(tx_guid TEXT, cents INT); INSERT INTO splits VALUES ('f1', 5), ('f1', -5), ('f2', 1)",
    );
    let mut joins = database.overview().joins;
    joins.sort();
    let expected = [
        "note_tags.tag_uuid = tag.uuid",
        "splits.tx_guid = transactions.guid",
        "task_tags.tag_uuid = tag.uuid",
    ];
    assert_eq!(joins, expected.map(|join| format!("{join} /* inferred */")));
}

#[test]
fn values_that_only_sound_like_credentials_are_shown() {
    let database = Database::new(
        "CREATE TABLE methods(name TEXT PRIMARY KEY); INSERT INTO methods VALUES ('basic');
         CREATE TABLE t(mnemonic TEXT, url_hash INTEGER, auth TEXT REFERENCES methods(name));
         INSERT INTO t VALUES ('EUR', 47356411089529, 'basic');
         CREATE TABLE wallets(mnemonic TEXT);
         INSERT INTO wallets VALUES ('orbit velvet cactus lemon river puzzle anchor timber walnut meadow copper signal')",
    );
    let tables = database.overview().tables;
    let described = |name| tables.iter().find(|table| table.name == name).unwrap().columns.concat();
    for shown in ["'EUR'", "47356411089529", "'basic'"] {
        assert_has(&described("t"), shown);
    }
    assert_has(&described("wallets"), "not shown");
}
