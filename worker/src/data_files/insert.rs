//! Inserts a file's rows into a scratch table, converted to their columns' types.

use std::sync::atomic::{AtomicU64, Ordering};

use analysis::schema::typing::{ColumnType, RawCell};
use rusqlite::{Connection, Statement};

use crate::base::Result;

/// One statement inserts up to this many cells, or so much text. That is twice as fast as one for each row.
const BATCH_CELLS: usize = 300;
const BATCH_BYTES: usize = 1 << 20;

/// The position and the type of each column.
pub type Plan = Vec<(usize, ColumnType)>;

pub struct Inserter<'a> {
    /// Its last parameter is the number of rows that are bound.
    statement: Statement<'a>,
    /// For each position, the index of its column, and its type.
    columns: Vec<Option<(usize, ColumnType)>>,
    width: usize,
    batch_rows: usize,
    bound_rows: usize,
    bound_bytes: usize,
    progress: &'a AtomicU64,
}

impl<'a> Inserter<'a> {
    /// Creates the table, or empties it. Its columns get their names later, in the copy.
    pub fn new(scratch: &'a Connection, table: &str, plan: &Plan, progress: &'a AtomicU64) -> Result<Self> {
        let definitions: Vec<String> =
            plan.iter().map(|(at, kind)| format!("c{at} {}", kind.declared())).collect();
        scratch.execute_batch(&format!(
            "DROP TABLE IF EXISTS main.{table}; CREATE TABLE main.{table}({})",
            definitions.join(", ")
        ))?;
        let (width, batch_rows) = (plan.len(), BATCH_CELLS.div_ceil(plan.len()));
        let rows = vec![format!("({})", vec!["?"; width].join(", ")); batch_rows].join(", ");
        // SQLite would compile the statement again for each value of a bare `LIMIT ?`.
        let statement = scratch
            .prepare(&format!("INSERT INTO main.{table} SELECT * FROM (VALUES {rows}) LIMIT ? + 0"))?;
        let mut columns = vec![None; plan.last().map_or(0, |(position, _)| position + 1)];
        for (index, &(position, column_type)) in plan.iter().enumerate() {
            columns[position] = Some((index, column_type));
        }
        progress.store(0, Ordering::Relaxed);
        Ok(Self { statement, columns, width, batch_rows, bound_rows: 0, bound_bytes: 0, progress })
    }

    /// Passes over a cell that has no column in the plan. The tally of that cell leads to another plan.
    pub fn add(&mut self, cells: &[(usize, RawCell)]) -> Result<()> {
        for (position, cell) in cells {
            if let Some(&Some((index, column_type))) = self.columns.get(*position) {
                column_type.bind(cell, &mut self.statement, self.bound_rows * self.width + index + 1)?;
                self.bound_bytes += cell.bytes();
            }
        }
        self.bound_rows += 1;
        if self.bound_rows == self.batch_rows || self.bound_bytes > BATCH_BYTES {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.statement.raw_bind_parameter(self.batch_rows * self.width + 1, self.bound_rows as i64)?;
        self.statement.raw_execute()?;
        self.statement.clear_bindings();
        self.progress.fetch_add(self.bound_rows as u64, Ordering::Relaxed);
        (self.bound_rows, self.bound_bytes) = (0, 0);
        Ok(())
    }
}
