//! Fills a page of a store tool's list, up to its limit or the byte budget.

use rusqlite::{Row, Rows};
use serde::Serialize;

use crate::budget::{Budget, json_size};
use crate::cursor::Cursors;
use crate::failure::Result;

pub struct Paging {
    pub limit: usize,
    pub budget: Budget,
    pub cursors: Cursors,
}

impl Paging {
    /// `read` gives a row's item and its position. The cursor holds the position of the last item.
    pub fn fill<Item: Serialize, Position: Serialize>(
        &self,
        mut rows: Rows,
        mut read: impl FnMut(&Row) -> Result<(Item, Position)>,
    ) -> Result<(Vec<Item>, Option<String>)> {
        let (mut items, mut last, mut budget) = (Vec::new(), None, self.budget);
        while let Some(row) = rows.next()? {
            let (item, position) = read(row)?;
            let cursor_bytes = (json_size(&position) + 16) * 4 / 3;
            let fits = items.len() < self.limit && budget.take(&item) && budget.left() >= cursor_bytes;
            // A page has at least one item, or paging would never end.
            if !fits && let Some(last) = last {
                return Ok((items, Some(self.cursors.write(&last))));
            }
            if !fits {
                budget.spend(usize::MAX);
            }
            items.push(item);
            last = Some(position);
        }
        Ok((items, None))
    }
}
