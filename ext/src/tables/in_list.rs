//! Serves `key IN (...)` as one scan, made of a lookup for each value.
//!
//! Left to itself, SQLite would scan once for each value, and then compare the key with that value as text,
//! whatever the affinity of the IN. After one scan, it checks the IN as it was written.

use std::collections::HashSet;

use crate::error::Result;
use crate::ffi::{Cursor, Datum, OwnedValue, Value};

type Lookup = dyn Fn(Value) -> Result<Option<Box<dyn Cursor>>>;

pub struct InList {
    remaining: Lookups,
    current: Box<dyn Cursor>,
    /// Two values can find the same row, as 1 and '1' do.
    returned: HashSet<i64>,
}

struct Lookups {
    values: std::vec::IntoIter<OwnedValue>,
    lookup: Box<Lookup>,
}

impl InList {
    pub fn start(
        list: Value,
        lookup: impl Fn(Value) -> Result<Option<Box<dyn Cursor>>> + 'static,
    ) -> Result<Option<Box<dyn Cursor>>> {
        let mut remaining = Lookups { values: list.list_items()?.into_iter(), lookup: Box::new(lookup) };
        let Some(current) = remaining.next_with_rows()? else { return Ok(None) };
        let returned = HashSet::from([current.rowid()]);
        Ok(Some(Self { remaining, current, returned }.boxed()))
    }
}

impl Lookups {
    fn next_with_rows(&mut self) -> Result<Option<Box<dyn Cursor>>> {
        for value in &mut self.values {
            if let Some(rows) = (self.lookup)(value.as_value())? {
                return Ok(Some(rows));
            }
        }
        Ok(None)
    }
}

impl Cursor for InList {
    fn advance(&mut self) -> Result<bool> {
        loop {
            if !self.current.advance()? {
                let Some(next) = self.remaining.next_with_rows()? else { return Ok(false) };
                self.current = next;
            }
            if self.returned.insert(self.current.rowid()) {
                return Ok(true);
            }
        }
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        self.current.column(index)
    }

    fn rowid(&self) -> i64 {
        self.current.rowid()
    }
}
