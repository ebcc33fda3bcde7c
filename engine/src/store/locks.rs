//! How the store's connections wait for a lock.

use std::cell::Cell;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use crate::failure::{Kind, Result};
use crate::limits;

thread_local! {
    static MAY_WAIT: Cell<bool> = const { Cell::new(true) };
}

/// Makes the connection retry often, since SQLite's own handler backs off so far that a busy neighbour can
/// starve it. `on_wait` is called at each try.
pub fn wait_for_locks(connection: &mut Connection, on_wait: impl Fn() + Send + 'static) -> Result<()> {
    let mut since = Instant::now();
    let handler = move |attempts| {
        if !MAY_WAIT.get() {
            return false;
        }
        if attempts == 0 {
            since = Instant::now();
        }
        on_wait();
        std::thread::sleep(Duration::from_micros(500));
        since.elapsed() < limits::LOCK_WAIT
    };
    Ok(connection.busy_handler(Some(handler))?)
}

/// For a thread on which waiting would hold up other calls. `None` if the work met a lock.
pub fn without_waiting<T>(work: impl FnOnce() -> Result<T>) -> Option<Result<T>> {
    MAY_WAIT.set(false);
    let outcome = work();
    MAY_WAIT.set(true);
    match outcome {
        Err(failure) if failure.kind == Kind::Busy => None,
        outcome => Some(outcome),
    }
}
