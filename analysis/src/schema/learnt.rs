//! What has been learnt of a table's data. It is kept until the file changes.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use super::Table;
use super::disclosure::Verdict;
use super::links::Link;
use super::profile::{Json, Profile};
use super::row_count::RowCount;
use super::time_unit::TimeUnit;
use crate::probe::Prober;

#[derive(Default)]
pub struct OfTable {
    pub row_count: OnceCell<RowCount>,
    /// By the SQL name of the other table.
    pub inferred_links: RefCell<HashMap<String, Vec<Link>>>,
    /// By the text of the probe.
    answers: RefCell<HashMap<String, Answer>>,
}

#[derive(Default)]
pub struct OfColumn {
    pub of_sample: OnceCell<Profile>,
    /// Holds `None` if the table proved too large to be read whole.
    pub of_whole_table: OnceCell<Option<Profile>>,
    pub json: OnceCell<Option<Json>>,
    pub time_unit: OnceCell<Option<TimeUnit>>,
    pub verdict: OnceCell<Verdict>,
}

#[derive(Clone, Copy)]
struct Answer {
    count: i64,
    steps: u64,
}

/// `OnceCell::get_or_init`, for a probe that may run out of time and be tried again by a later call.
pub fn cached<T>(cell: &OnceCell<T>, probe: impl FnOnce() -> Option<T>) -> Option<&T> {
    if let Some(known) = cell.get() {
        return Some(known);
    }
    let found = probe()?;
    Some(cell.get_or_init(|| found))
}

impl Table {
    /// Runs a probe that counts rows of this table and has no text of a caller's in it, once.
    pub fn count_once(&self, sql: &str, prober: &Prober) -> Option<i64> {
        let known = self.learnt.answers.borrow().get(sql).copied();
        // A known answer costs what it did at first, so that a call ends alike whatever came before it.
        if let Some(known) = known.filter(|known| known.steps < prober.steps_for_next()) {
            prober.spend(known.steps);
            return Some(known.count);
        }
        let steps_before = prober.steps_left();
        let count = prober.integer(sql)?;
        let answer = Answer { count, steps: steps_before - prober.steps_left() };
        self.learnt.answers.borrow_mut().insert(sql.into(), answer);
        Some(count)
    }
}
