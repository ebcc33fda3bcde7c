//! A scan of `kv` in a scope: one scan for each folder, merged in the plan's order.

use super::plan::Plan;
use super::scan::Scan;
use crate::error::Result;
use crate::ffi::{Cursor, Datum};

pub struct FolderScans {
    /// Each is on a row. The last has the current one.
    scans: Vec<Scan>,
    plan: Plan,
}

impl FolderScans {
    /// `scans` are in order of key.
    pub fn merge(mut scans: Vec<Scan>, plan: Plan) -> Option<Self> {
        if !plan.contains(Plan::DESCENDING) {
            scans.reverse();
        }
        let mut merged = Self { scans, plan };
        merged.choose_next().then_some(merged)
    }

    /// Returns false at the end. In order of key, one folder simply follows another.
    fn choose_next(&mut self) -> bool {
        if self.plan.contains(Plan::BY_REVISION) {
            let sign = if self.plan.contains(Plan::DESCENDING) { 1 } else { -1 };
            self.scans.sort_by_key(|scan| sign * scan.revision());
        }
        !self.scans.is_empty()
    }

    fn current(&self) -> &Scan {
        self.scans.last().expect("a cursor is on a row")
    }
}

impl Cursor for FolderScans {
    fn advance(&mut self) -> Result<bool> {
        if let Some(current) = self.scans.last_mut()
            && !current.advance()?
        {
            self.scans.pop();
        }
        Ok(self.choose_next())
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        self.current().column(index)
    }

    fn rowid(&self) -> i64 {
        self.current().rowid()
    }
}
