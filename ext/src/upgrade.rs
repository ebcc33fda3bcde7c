//! Adds the tables that sqlite-kv 0.1.0 did not make. It ignores them, so the format stays the same.

use crate::error::Result;
use crate::history;
use crate::search::erasure;
use crate::storage::{Ledger, Storage};

pub fn is_needed(ledger: Ledger) -> bool {
    lacks_history_upkeep(ledger) || lacks_erasure(ledger)
}

/// The ledger, for a caller that holds the write lock. The store then has every table that its settings need.
pub fn ledger_for_writing(storage: &Storage) -> Result<Ledger> {
    let ledger = storage.ledger_for_writing()?;
    if !is_needed(ledger) {
        return Ok(ledger);
    }
    storage.atomically(|| {
        if lacks_history_upkeep(ledger) {
            history::add_upkeep(storage)?;
        }
        if lacks_erasure(ledger) {
            erasure::create_table(storage)?;
            // Nothing recorded which words have expired so far.
            erasure::owe(storage, erasure::AT_ONCE)?;
        }
        Ok(())
    })?;
    storage.ledger_for_writing()
}

fn lacks_history_upkeep(ledger: Ledger) -> bool {
    ledger.settings.keeps_history() && !ledger.tables.renamed
}

fn lacks_erasure(ledger: Ledger) -> bool {
    ledger.settings.search && !ledger.tables.erasure
}
