//! Keys compared with columns of every affinity, against an ordinary table.

use crate::support::assert_has;
use crate::support::host::Host;
use crate::support::random_sql::{MIXED_KEYS, MIXED_TABLE, ORDINARY_TABLE, mixed_comparisons};

#[test]
fn keys_compare_as_in_an_ordinary_table() {
    for encoding in ["UTF-8", "UTF-16le"] {
        let (ours, ordinary) = (Host::memory(), Host::plain(":memory:"));
        let encoding = format!("PRAGMA encoding = '{encoding}';");
        ordinary.run(&format!("{encoding} {ORDINARY_TABLE} {MIXED_TABLE} {MIXED_KEYS}"));
        ours.run(&format!(
            "{encoding} SELECT kv_config('history_days', 1), kv_config('search', 1);
             {MIXED_TABLE} {MIXED_KEYS} REPLACE INTO kv SELECT * FROM kv"
        ));
        for sql in mixed_comparisons() {
            let expected = ordinary.run(&sql);
            for table in ["kv", "kv_history", "kv_search('word')"] {
                let sql = sql.replace(" kv ", &format!(" {table} "));
                assert_eq!(ours.run(&sql), expected, "{encoding} {sql}");
            }
        }
    }
}

#[test]
fn one_numeric_key_is_found_among_keys_that_only_start_with_digits() {
    let below_text = "SELECT key FROM kv WHERE key < (SELECT day FROM days)";
    for number in ["7", "2031", "2030.5", "2030e-1", "-1", "2030 "] {
        let host = Host::memory();
        host.run(
            "CREATE TABLE days(day DATE); INSERT INTO days VALUES ('!');
             INSERT INTO kv VALUES ('2030-01-01', 1), ('2030-01-02', 1), ('2030e', 1), ('1.2.3', 1), ('3/a', 1)",
        );
        assert_eq!(host.run(below_text), "");
        assert_eq!(host.run(&format!("INSERT INTO kv VALUES ('{number}', 1); {below_text}")), number);
    }
}

#[test]
fn an_in_that_sqlite_would_get_wrong_is_refused() {
    let host = Host::memory();
    host.run("CREATE TABLE t(n INTEGER); INSERT INTO t VALUES (1); INSERT INTO kv VALUES ('1', 'v')");
    let sql = "SELECT key FROM kv WHERE (key, value) IN (SELECT n, 'v' FROM t)";
    assert_eq!(host.run(sql), "1");
    host.run("INSERT INTO kv VALUES ('01', 'v')");
    assert_has(&host.error(sql), "would miss the key \"01\"");
    assert_eq!(host.run(&sql.replace("(key", "(+key")), "01; 1");
}

#[test]
fn a_revision_compares_with_text_as_an_integer_column_does() {
    let host = Host::memory();
    host.run("INSERT INTO kv VALUES ('a', 1), ('b', 1), ('c', 1)");
    assert_eq!(host.run("SELECT key FROM kv WHERE revision >= '2' ORDER BY key"), "b; c");
}
