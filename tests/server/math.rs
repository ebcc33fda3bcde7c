//! The functions that the server adds to the bundled SQLite. The expected values are SQLite's own.

use serde_json::json;

use crate::support::client::{Client, items};
use crate::support::shop::shop;
use crate::support::{Folder, assert_has};

#[test]
fn the_functions_that_models_expect_exist() {
    let (mut client, _folder) = shop(&[]);
    let scalars = "SELECT sqrt(16), floor(-1.5), ceil(7), pow(2, '10'), log(100), log(2, 8), ln(0), sqrt(-1), mod(7, 4), sqrt('x')";
    assert_eq!(
        client.query(scalars)["rows"],
        json!([[4.0, -2.0, 7, 1024.0, 2.0, 3.0, null, null, 3.0, null]])
    );
    let aggregates =
        "SELECT median(price), percentile(price, 0), percentile_disc(price, 0.5), median(NULL) FROM products";
    assert_eq!(client.query(aggregates)["rows"], json!([[3.75, 2.0, 3.0, null]]));
    let moving = "SELECT median(freight) OVER (ORDER BY id ROWS 1 PRECEDING) FROM orders";
    assert_eq!(client.query(moving)["rows"], json!([[10.0], [15.0], [12.5], [6.0]]));
}

#[test]
fn the_edges_are_as_in_sqlite() {
    let (mut client, _folder) = shop(&[]);
    for condition in [
        "log(0.5, 2) = -1.0",
        "coalesce(log(1, 2), log(0, 2), log(-2, 2), log(2, 0), log(2, '8x'), mod(1, 0), acosh(0.5)) IS NULL",
        "coalesce(sqrt('inf'), sqrt('nan'), sqrt(char(160) || '4'), sqrt(x'34'), sqrt(''), sqrt('0x10')) IS NULL",
        "sqrt('1e999') = 1e999 AND sqrt(char(11) || '+4. ') = 2",
        "typeof(floor('7')) = 'integer' AND typeof(floor('7.0')) = 'real'",
        "round(asinh(1.7e308), 3) = 710.42 AND round(acosh(1.7e308), 3) = 710.42",
        "round(atanh(-0.9999999999999999), 6) = -18.714974 AND atanh(1) = 1e999",
        "(SELECT median(column1) FROM (VALUES (-1.7e308), (1.7e308))) = 0",
    ] {
        assert_eq!(client.query(&format!("SELECT {condition}"))["rows"], json!([[1]]), "{condition}");
    }
    for (call, cause) in [
        ("percentile(freight, id * 10)", "not the same for all rows"),
        ("percentile_cont(NULL, id / 10.0) OVER (ORDER BY id)", "not the same for all rows"),
        ("percentile(freight, iif(id = 1, 50, NULL))", "from 0 to 100"),
        ("median(freight * 1e999)", "finite"),
        ("median(placed)", "needs numbers"),
    ] {
        assert_has(&client.query_error(&format!("SELECT {call} FROM orders")), cause);
    }
}

#[test]
fn a_window_gives_what_the_aggregate_gives_for_each_frame() {
    let (mut client, _folder) = shop(&[]);
    let numbers = "WITH RECURSIVE n(i, x) AS MATERIALIZED (
        SELECT 1, 0 UNION ALL SELECT i + 1, nullif(i * 7919 % 23, 5) FROM n LIMIT 150)";
    for (before, after) in [(1000, 0), (7, 0), (3, 4), (0, 1000), (0, 0)] {
        for call in ["median(x)", "percentile(x, 90)", "percentile_disc(x, 0.3)"] {
            let page = client.query(&format!(
                "{numbers} SELECT {call} OVER (ORDER BY i ROWS BETWEEN {before} PRECEDING AND {after} FOLLOWING),
                 (SELECT {call} FROM n WHERE i BETWEEN this.i - {before} AND this.i + {after}) FROM n AS this"
            ));
            let rows = items(&page["rows"]);
            assert!(rows.len() == 150 && rows.iter().all(|row| row[0] == row[1]), "{page}");
        }
    }
}

#[test]
fn statistics_regular_expressions_and_series() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    let values = "(SELECT key, value AS x FROM json_each('[2, 4, 4, null, 4, 5, 5, 7, 9]'))";
    for (sql, rows) in [
        (format!("SELECT stddev_pop(x), variance_pop(x), round(variance(x) * 7, 9), round(corr(x, -2 * x), 9) FROM {values}"), json!([[2.0, 4.0, 32.0, -1.0]])),
        (format!("SELECT round(stddev_pop(x + 1e9), 5), stddev(x) = stddev_samp(x), corr(x, 1) FROM {values}"), json!([[2.0, 1, null]])),
        ("SELECT stddev(1), stddev_pop(1), variance(NULL)".into(), json!([[null, 0.0, null]])),
        // A huge value leaves no trace once it has left the window.
        ("SELECT iif(key > 1, variance(value) OVER (ORDER BY key ROWS 1 PRECEDING), 0) FROM json_each('[1e15, 1, 3, 7]')".into(), json!([[0], [0], [2.0], [8.0]])),
        ("SELECT 'Zoë 12' REGEXP '^\\w+ \\d+$', 'a' REGEXP '(?i)A', 5 REGEXP '6', NULL REGEXP 'a'".into(), json!([[1, 1, 0, null]])),
        ("SELECT sum(value) FROM generate_series(1, 10, 3)".into(), json!([[22]])),
    ] {
        assert_eq!(client.query(&sql)["rows"], rows, "{sql}");
    }
    assert_has(&client.query_error("SELECT stddev('NA')"), "need numbers");
    assert_has(&client.query_error("SELECT 'a' REGEXP '('"), "unclosed group");
}
