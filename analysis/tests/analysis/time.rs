//! When time or steps run out, the work stops soon, and the result says so.

use std::cell::Cell;
use std::time::{Duration, Instant};

use analysis::checks::{CheckOptions, ResultSummary, check};
use analysis::parse::parse;

use crate::support::{CHECKING_TIME, Database, assert_has, frozen, only_page, options};

const TICK: Duration = Duration::from_millis(1);
/// Allows for the ticks that pass while the work notices that its time is up.
const GRACE: Duration = Duration::from_millis(50);

thread_local! {
    static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// A clock that ticks each time it is read. A probe reads it every few hundred steps, so it measures work done.
fn ticking() -> Instant {
    ELAPSED.set(ELAPSED.get() + TICK);
    frozen() + ELAPSED.get()
}

/// A full scan of this database takes several seconds by the ticking clock.
fn large_database() -> Database {
    let mut database = Database::new(
        "CREATE TABLE visits AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
         SELECT i AS number, iif(i < 200000, 'Lima', 'Oslo') AS city FROM n",
    );
    database.clock = ticking;
    ELAPSED.set(Duration::ZERO);
    database
}

#[test]
fn a_check_that_meets_the_deadline_is_named_as_unchecked() {
    let sql = "SELECT 1 FROM visits WHERE city IN ('oslo', 'Rome', 'Bern') OR number < 0";
    let mut database = large_database();
    let report = database.check(sql, None, None);
    assert_eq!(report.warnings, [""; 0]);
    assert_has(&report.unchecked.concat(), "because that would take too long: No row has the value");
    assert!((CHECKING_TIME..CHECKING_TIME + GRACE).contains(&ELAPSED.get()), "{:?}", ELAPSED.get());

    database.clock = frozen;
    let report = database.check(sql, None, None);
    assert_has(&report.warnings.concat(), "Did you mean 'Oslo'?");
    assert_eq!(report.unchecked, [""; 0]);
}

#[test]
fn a_check_that_would_cost_far_more_than_the_query_stops_with_no_clock() {
    let endless =
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT (SELECT 1 + 0 * i FROM n)";
    let report = Database::new("").report(endless);
    assert_eq!(report.warnings, [""; 0]);
    assert_has(&report.unchecked.concat(), "because that would take too long");
}

#[test]
fn a_check_that_needs_to_run_the_statement_says_so_when_that_is_only_explained() {
    let sql = "SELECT sum(freight) FROM orders o JOIN \"order lines\" l ON l.order_id = o.id";
    let unchecked = Database::shop().check(sql, None, None).unchecked;
    assert_eq!(
        unchecked,
        [
            "Not checked for this mistake, because the statement was not run: A join repeats the rows that are summed, \
             averaged or counted. query_database checks it."
        ]
    );
}

#[test]
fn a_slow_query_is_run_again_only_if_the_data_points_to_a_mistake() {
    let database = Database::shop();
    let after_ten_seconds = |sql| {
        let outcome = ResultSummary::of(only_page(&database.rows(sql)));
        let slow = CheckOptions {
            duration: Duration::from_secs(10),
            deadline: frozen() + Duration::from_secs(60),
            ..options(None, Some(&outcome))
        };
        check(database.subject(), &parse(database.subject(), sql).unwrap(), slow)
    };
    let report = after_ten_seconds("SELECT name FROM products ORDER BY price DESC LIMIT 2");
    assert_has(&report.unchecked.concat(), "too long: A LIMIT cuts through a tie");
    let report =
        after_ten_seconds("SELECT sum(freight) FROM orders o JOIN \"order lines\" ON order_id = o.id");
    assert!(report.suggested_sql.is_some(), "{report:?}");
}

#[test]
fn a_description_claims_no_more_than_there_was_time_to_see() {
    let visits = large_database().overview().tables.remove(0);
    assert!(ELAPSED.get() < Duration::from_millis(2400) + GRACE, "{:?}", ELAPSED.get());
    assert_eq!((visits.rows, visits.rows_estimate.as_deref()), (None, Some("about 200000")));
    assert!(visits.sampled.is_some());
    assert_eq!(visits.columns, ["number; 1 to 199220 in a sample", "city; e.g. 'Lima'"]);
}

#[test]
fn a_search_for_values_that_is_cut_short_says_so() {
    let mut database = large_database();
    let context = database.context("visits to Oslo");
    assert!(context.values.is_empty());
    assert_has(&context.more.unwrap(), "only in part");

    database.clock = frozen;
    let context = database.context("visits to Oslo");
    assert_eq!((context.values[0].value.as_str(), context.more), ("Oslo", None));
}

#[test]
fn the_callers_own_queries_are_not_interrupted() {
    let database = large_database();
    database.warnings_without_running("SELECT 1 FROM visits WHERE city = 'Rome'");
    assert_eq!(database.rows("SELECT sum(city = 'Oslo') FROM visits"), [[1.into()]]);
}
