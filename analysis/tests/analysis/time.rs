//! Running out of time is silent, and ends the work soon.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::support::{CHECKING_TIME, Database, assert_has, frozen};

const TICK: Duration = Duration::from_millis(1);
/// For the looks at the clock with which work finds that its time is up.
const GRACE: Duration = Duration::from_millis(50);

thread_local! {
    static ELAPSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Moves on at each look. SQLite looks every few hundred instructions, so this measures work done.
fn ticking() -> Instant {
    ELAPSED.set(ELAPSED.get() + TICK);
    frozen() + ELAPSED.get()
}

/// Reading it to its end takes several seconds by the ticking clock.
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
fn a_check_that_cannot_finish_says_nothing() {
    let sql = "SELECT 1 FROM visits WHERE city IN ('oslo', 'Rome', 'Bern') OR number < 0";
    let mut database = large_database();
    assert_eq!(database.warnings_without_running(sql), [""; 0]);
    assert!((CHECKING_TIME..CHECKING_TIME + GRACE).contains(&ELAPSED.get()), "{:?}", ELAPSED.get());

    database.clock = frozen;
    assert_has(&database.warnings_without_running(sql).concat(), "Did you mean 'Oslo'?");
}

#[test]
fn a_description_claims_no_more_than_there_was_time_to_see() {
    let visits = large_database().overview().tables.remove(0);
    assert!(ELAPSED.get() < Duration::from_secs(1) + GRACE, "{:?}", ELAPSED.get());
    assert_eq!((visits.rows, visits.rows_estimate.as_deref()), (None, Some("about 200000")));
    assert_eq!(visits.columns, ["number; 1 to 500 in a sample", "city; e.g. 'Lima'"]);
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
