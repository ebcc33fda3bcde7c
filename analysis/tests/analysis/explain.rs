//! Statements and their plans in words.

use analysis::explain::{explain, plan};
use analysis::parse::parse;

use crate::mistakes::MISTAKES;
use crate::support::{Database, Mangler, SHOP, assert_has};

/// A statement on one line, its explanation, and then a blank line.
const SNAPSHOTS: &str = include_str!("explanations.txt");

fn statements() -> impl Iterator<Item = &'static str> {
    SNAPSHOTS.split("\n\n").filter_map(|snapshot| snapshot.lines().next())
}

fn explanation(database: &Database, sql: &str) -> String {
    explain(database.subject(), &parse(database.subject(), sql).unwrap())
}

/// Like the server, this checks and plans an INSERT, UPDATE or DELETE through equivalent SELECTs.
fn plan_in_words(database: &Database, sql: &str) -> Vec<String> {
    let statement = parse(database.subject(), sql).unwrap();
    let (select, aliases) = match statement.as_selects() {
        Some(selects) => {
            database.connection.prepare(&selects.written_columns).unwrap();
            (selects.rows.unwrap(), selects.aliases)
        }
        None => (sql.to_owned(), statement.aliases),
    };
    plan(database.connection.prepare(&format!("EXPLAIN QUERY PLAN {select}")).unwrap(), &aliases).unwrap()
}

/// To accept new wording: `UPDATE_SNAPSHOTS=1 cargo test snapshots`, which rewrites the file and fails on that run.
#[test]
fn explanations_match_their_snapshots() {
    let shop = Database::shop();
    let current: Vec<String> =
        statements().map(|sql| format!("{sql}\n{}\n", explanation(&shop, sql))).collect();
    let current = current.join("\n");
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/analysis/explanations.txt"), &current)
            .unwrap();
    }
    for (current, saved) in current.lines().zip(SNAPSHOTS.lines()) {
        assert_eq!(current, saved);
    }
    assert_eq!(current, SNAPSHOTS);
}

#[test]
fn a_mistake_and_its_fix_do_not_read_the_same() {
    let database = Database::new(&[SHOP, include_str!("imported.sql")].concat());
    let runnable =
        MISTAKES.iter().filter(|(wrong, ..)| wrong.starts_with("SELECT") && !wrong.contains("percentile"));
    let pairs: Vec<_> =
        runnable.filter_map(|(wrong, ..)| Some((*wrong, database.report(wrong).suggested_sql?))).collect();
    assert!(pairs.len() > 50);
    let reads_the_same =
        |(wrong, fixed): &&(&str, String)| explanation(&database, wrong) == explanation(&database, fixed);
    assert_eq!(pairs.iter().find(reads_the_same), None);
}

#[test]
fn the_plan_is_put_into_words() {
    let shop = Database::shop();
    assert_eq!(
        plan_in_words(
            &shop,
            "SELECT name FROM orders o CROSS JOIN customers c ON c.id = o.customer_id ORDER BY freight"
        ),
        [
            "Reads every row of orders (a full scan).",
            "Looks up rows of customers by its primary key, which is an index.",
            "Sorts the rows, as no index has them in that order.",
        ]
    );
    assert_eq!(
        plan_in_words(&shop, "DELETE FROM orders WHERE customer_id = 1"),
        ["Looks up rows of orders by customer_id, using the index orders_by_customer."]
    );
}

#[test]
fn names_that_read_like_prose_stay_whole() {
    let database =
        Database::new(r#"CREATE TABLE t("terms and conditions", b); CREATE TABLE "the outer rim"(x)"#);
    let update = r#"UPDATE t SET "terms and conditions" = 'y'"#;
    assert_eq!(
        explanation(&database, update),
        r#"Changes EVERY row of t: terms and conditions becomes "y"."#
    );
    assert_eq!(plan_in_words(&database, update), ["Reads every row of t (a full scan)."]);

    let correlated = r#"SELECT 1 FROM "the outer rim" WHERE EXISTS (SELECT 1 FROM t WHERE b = x)"#;
    assert_has(&explanation(&database, correlated), "b is the outer rim's x");
}

#[test]
fn one_subquery_may_fill_several_columns() {
    let shop = Database::shop();
    let update =
        "UPDATE orders SET (placed, shipped) = (SELECT born, born FROM customers WHERE id = customer_id)";
    assert_has(&explanation(&shop, update), "placed and shipped becomes (born and born from customers");
    assert_has(&plan_in_words(&shop, update).concat(), "Looks up rows of customers by its primary key");
}

#[test]
fn what_cannot_be_explained_is_refused_with_the_next_step() {
    let shop = Database::shop();
    let doubling: String =
        (1..40).map(|n| format!(", t{n} AS (SELECT a.x FROM t{0} a, t{0} b)", n - 1)).collect();
    let doubling_a_column: String =
        (1..40).map(|n| format!(", t{n} AS (SELECT x + x AS x FROM t{})", n - 1)).collect();
    for (sql, refusal) in [
        ("DROP TABLE orders", "only SELECT, INSERT, UPDATE and DELETE"),
        ("SELECT 1; DELETE FROM orders", "one statement at a time"),
        (" -- nothing", "the SQL is empty"),
        ("SELECT TOP 5 id FROM orders", "write SQLite's dialect"),
        (&format!("WITH t0 AS (SELECT 1 x){doubling} SELECT * FROM t39"), "too large"),
        (&format!("WITH t0 AS (SELECT 1 x){doubling_a_column} SELECT * FROM t39"), "too large"),
    ] {
        assert_has(&parse(shop.subject(), sql).err().unwrap().to_string(), refusal);
    }
}

#[test]
fn mangled_sql_never_panics() {
    let shop = Database::shop();
    let valid: Vec<&str> =
        statements().chain(MISTAKES.iter().flat_map(|&(wrong, _, right)| [wrong, right])).collect();
    let (mut mangler, mut explained) = (Mangler::new(&valid), 0);
    for sql in valid.iter().cycle().take(5000).map(|sql| mangler.mangle(sql)) {
        if let Ok(statement) = parse(shop.subject(), &sql) {
            assert!(explain(shop.subject(), &statement).ends_with('.'), "{sql}");
            assert!(shop.warnings_without_running(&sql).len() <= 6, "{sql}");
            explained += 1;
        }
    }
    assert!(explained > 500, "only {explained} of the statements were valid");
}
