//! The times in the store's own tables.

use crate::support::{Database, assert_has};

fn store() -> Database {
    Database::new(
        "SELECT kv_config('history_days', 30);
         INSERT INTO kv(key, value) VALUES ('a', 'first'), ('b', 'same'), ('c', 'same');
         UPDATE kv SET value = 'same' WHERE key = 'a'",
    )
}

/// A condition on `kv`, and a part of its warning.
const WRONG: &[(&str, &str)] = &[
    ("updated_at < date('now','-90 days')", "Compare with unixepoch('now','-90 days')"),
    ("datetime('now', '-1 hour') <= updated_at", "unixepoch('now','-1 hour')"),
    ("expires_at BETWEEN '2025-01-01' AND '2025-02-01 10:00'", "unixepoch('2025-02-01 10:00')"),
    ("'2025-01-01' NOT BETWEEN updated_at AND expires_at", "expires_at holds Unix seconds"),
    ("expires_at > CURRENT_TIMESTAMP", "unixepoch('now')"),
    ("updated_at >= date()", "unixepoch('now')"),
    ("updated_at = CURRENT_DATE", "compare date(updated_at, 'unixepoch')"),
    ("updated_at IN ('2025-01-01', '2025-01-02')", "compare date(updated_at, 'unixepoch')"),
    ("updated_at > strftime('%Y-%m-%d', 'now')", "unixepoch('now')"),
    ("updated_at > '2025-03'", "unixepoch('YYYY-MM-DD')"),
    ("updated_at > (SELECT date('now', '-7 days'))", "unixepoch('now','-7 days')"),
    ("coalesce(expires_at, updated_at) + 7 * 86400 < date('now')", "unixepoch('now')"),
    ("updated_at + 60 < strftime('%s', 'now')", "unixepoch('now')"),
    ("updated_at < julianday('now', '-1 day')", "not Julian days. Compare with unixepoch('now','-1 day')"),
    ("updated_at < julianday('now') - 90", "not Julian days"),
    ("updated_at < 1735689600000", "not milliseconds"),
    ("updated_at < (unixepoch() - 86400) * 1000", "not milliseconds"),
    ("updated_at < strftime('%s', 'now') * 1000", "not milliseconds"),
    ("updated_at > 2025", "a moment in 1970"),
    ("updated_at LIKE '2025-01%'", "datetime(updated_at, 'unixepoch')"),
    ("date(updated_at) = date('now')", "Write date(updated_at, 'unixepoch')"),
    ("datetime(updated_at, 'localtime') > '2025'", "Write datetime(updated_at, 'unixepoch')"),
    ("strftime('%Y', updated_at) = '2025'", "strftime(..., updated_at, 'unixepoch')"),
    ("date(updated_at / 1000, 'unixepoch') = date('now')", "not milliseconds"),
    ("julianday('now') - updated_at > 90", "Use unixepoch('now') there"),
];

const RIGHT: &[&str] = &[
    "updated_at < unixepoch('now','-90 days')",
    "updated_at > unixepoch('now','-90 days')",
    "updated_at > strftime('%s', 'now', '-1 day')",
    "updated_at > strftime('%s', 'now') - 86400",
    "updated_at BETWEEN 1735689600 AND unixepoch('subsec') + 60",
    "updated_at * 1000 < 1735689600000",
    "unixepoch() - updated_at > 90 * 86400",
    "expires_at - updated_at < 3600",
    "expires_at - unixepoch() < 86400",
    "expires_at > 0 OR expires_at IS NULL",
    "coalesce(expires_at, 9e999) > updated_at",
    "date(updated_at, 'unixepoch') < date('now', '-90 days')",
    "datetime(updated_at, 'auto', 'localtime') > '2025-01-01'",
    "value < date('now')",
];

#[test]
fn a_time_in_another_unit_gets_the_right_form() {
    let store = store();
    for (condition, expected) in WRONG {
        let sql = format!("SELECT key FROM kv WHERE {condition}");
        assert_has(&store.warnings(&sql).concat(), expected);
        assert_has(
            &store.warnings_without_running(&format!("DELETE FROM kv WHERE {condition}")).concat(),
            expected,
        );
    }
}

#[test]
fn the_right_forms_draw_no_warning_with_rows_or_without() {
    let store = store();
    for condition in RIGHT {
        assert_eq!(
            store.warnings(&format!("SELECT value FROM kv WHERE {condition}")),
            [""; 0],
            "{condition}"
        );
    }
}

#[test]
fn a_time_is_followed_through_aliases_and_subqueries() {
    let store = store();
    for sql in [
        "SELECT 1 FROM kv_history h WHERE h.ended_at < date('now')",
        "SELECT 1 FROM kv_history('a') WHERE updated_at < date('now')",
        "SELECT updated_at AS t FROM main.KV WHERE t < date('now')",
        "SELECT 1 FROM (SELECT max(updated_at) AS t FROM kv) WHERE t < date('now')",
        "SELECT key FROM kv GROUP BY key HAVING max(updated_at) < date('now')",
        "SELECT (SELECT min(updated_at) FROM kv) < date('now')",
        "WITH cutoff(day) AS (SELECT date('now')) SELECT 1 FROM kv, cutoff WHERE updated_at < day",
        "WITH times(t) AS (SELECT updated_at FROM kv UNION ALL SELECT ended_at FROM kv_history) SELECT date(t) FROM times",
    ] {
        assert_has(&store.warnings(sql).concat(), "holds Unix seconds");
    }
}

#[test]
fn the_schema_gives_the_unit() {
    let tables = store().overview().tables;
    let lines = tables.iter().flat_map(|table| &table.columns);
    let with_unit = lines.filter(|line| line.contains("; Unix seconds"));
    let names: Vec<&str> = with_unit.filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, ["updated_at", "expires_at", "updated_at", "ended_at", "expires_at"]);
}

#[test]
fn another_table_called_kv_is_not_taken_for_the_store() {
    let old_rows = "SELECT key FROM kv WHERE updated_at < date('now')";
    for table in ["TABLE kv(key, updated_at)", "VIRTUAL TABLE kv USING fts5(key, updated_at)"] {
        let database = Database::new(&format!("CREATE {table}; INSERT INTO kv VALUES ('a', '2020-01-01')"));
        assert_eq!(database.warnings(old_rows), [""; 0]);
        assert!(!database.prompt("kv").contains("Unix"));
    }
    let step = format!("WITH kv(key, updated_at) AS (VALUES ('a', '2020-01-01')) {old_rows}");
    assert_eq!(store().warnings(&step), [""; 0]);
}
