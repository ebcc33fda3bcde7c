//! The earlier states of each key, kept in the tables of `sql/history.sql`.
//!
//! `timeline` reads states. `record` adds them, `prune` removes old ones, and `past` erases or transfers those of
//! one key. `mentions` drops those that hold a text. `versions`, `changes` and `differences` answer queries, the last
//! with `target` and `replay`. Nothing here changes an entry.

/// `sql/present_states.sql`, as a subquery.
macro_rules! present_states {
    () => {
        concat!("(", include_str!("../../../sql/present_states.sql"), ")")
    };
}

mod changes;
mod differences;
mod horizon;
mod mentions;
mod past;
mod prune;
mod record;
mod replay;
mod target;
mod timeline;
mod versions;

pub use changes::{Changes, revision_at};
pub use differences::{Difference, Differences, lost_version_message};
pub use horizon::start_horizon;
pub use mentions::{drop_states_with, listed_with};
pub use past::{copies_of, erase, expire_copies, mark_if_copied_back, own_states, transfer_past};
pub use prune::{due, prune};
pub use record::{Ending, Removal, record, record_departure, record_expiry, record_removal};
pub use timeline::{Change, State, Timeline};
pub use versions::Versions;

use crate::error::Result;
use crate::storage::WriteContext;

pub fn turn_on(context: &mut WriteContext) -> Result<()> {
    context.create_if_missing("kv_timeline", include_str!("../../../sql/history.sql"))?;
    // A store that has never been written was empty at all earlier times.
    start_horizon(context, if context.last_revision() == 0 { 0.0 } else { context.now })
}

pub fn turn_off(context: &WriteContext) -> Result<()> {
    let first_erasure = "SELECT min(erase_at) FROM main.kv_timeline WHERE erase_at IS NOT NULL";
    let erase_at = context.query(first_erasure, &[])?.column(0).optional_real();
    prune::schedule_erasure(context, erase_at)?;
    context.execute("DELETE FROM main.kv_timeline", &[])?;
    context.execute("DELETE FROM main.kv_purges", &[])
}
