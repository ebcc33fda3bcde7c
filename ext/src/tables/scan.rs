//! A scan of `kv`: one statement on `kv_data`, built from the plan.
//!
//! A scan returns each key at most once, and none that appeared after it began. So a statement that
//! writes as it reads, such as `SELECT kv_set(key, value + 1) FROM kv`, comes to an end.

use super::kv::{EXPIRES_AT, REVISION};
use super::plan::Plan;
use crate::clock;
use crate::error::Result;
use crate::ffi::{Cursor, Datum, Value, ValueType};
use crate::storage::{Rows, Storage};

/// The statement has the columns of `kv`, and then this one.
const CREATED: i32 = 5;

pub struct Scan {
    rows: Rows,
    last_created: i64,
}

impl Scan {
    pub fn start(storage: &Storage, plan: Plan, arguments: &[Value]) -> Result<Option<Self>> {
        let mut query = Query::default();
        for (condition, &argument) in plan.conditions().iter().zip(arguments) {
            if argument.is_null() {
                return Ok(None);
            }
            query.narrow(condition, argument)?;
        }
        let Some(rows) = storage.read(&query.sql(plan), &query.parameters)? else { return Ok(None) };
        let mut scan = Self { rows, last_created: 0 };
        Ok(scan.skip_absent()?.then_some(scan))
    }

    /// Passes over expired entries, and over the last row should a write have put it in our way again.
    fn skip_absent(&mut self) -> Result<bool> {
        while self.rows.on_row() {
            let created = self.rows.column(CREATED).integer();
            if created != self.last_created
                && !clock::has_expired(self.rows.column(EXPIRES_AT).optional_real())
            {
                self.last_created = created;
                return Ok(true);
            }
            self.rows.advance()?;
        }
        Ok(false)
    }
}

impl Cursor for Scan {
    fn advance(&mut self) -> Result<bool> {
        self.rows.advance()?;
        self.skip_absent()
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        Ok(self.rows.column(index).into())
    }

    fn rowid(&self) -> i64 {
        self.rows.column(REVISION).integer()
    }
}

/// The conditions of the statement. Those on the key come first, as they do in a plan.
#[derive(Default)]
struct Query<'a> {
    on_key: String,
    on_revision: String,
    parameters: Vec<Datum<'a>>,
    used: Plan,
}

impl<'a> Query<'a> {
    fn narrow(&mut self, condition: Plan, argument: Value<'a>) -> Result<()> {
        // Compared with a number, a key may first be read as one: '01' equals an INTEGER column's 1.
        let is_text = argument.kind() == ValueType::Text;
        match condition {
            Plan::KEY_EQUAL if is_text => self.bound_key(condition, " AND key = ?", argument.into()),
            Plan::KEY_EQUAL if argument.kind() != ValueType::Blob => {
                let sql =
                    concat!(" AND revision IN (", include_str!("../../../sql/keys_equal_to_number.sql"), ")");
                self.bound_key(condition, sql, argument.into());
            }
            Plan::KEY_FROM if is_text => self.bound_key(condition, " AND key >= ?", argument.into()),
            Plan::KEY_TO if is_text => self.bound_key(condition, " AND key <= ?", argument.into()),
            Plan::KEY_GLOB if is_text => {
                let pattern = argument.text()?;
                // SQLite's matcher stops at a NUL, and reads invalid UTF-8 as U+FFFD.
                let prefix = pattern.split(['*', '?', '[', '\0', '\u{FFFD}']).next().unwrap_or_default();
                self.bound_key(Plan::KEY_FROM, " AND key >= ?", prefix.to_owned().into());
                // These bytes sort after any character, in UTF-8 and in UTF-16.
                self.bound_key(Plan::KEY_TO, " AND key <= ? || x'ffffffff'", prefix.to_owned().into());
            }
            Plan::REVISION_FROM => self.bound_revision(" AND revision >= ?", argument),
            Plan::REVISION_TO => self.bound_revision(" AND revision <= ?", argument),
            _ => {}
        }
        Ok(())
    }

    fn bound_key(&mut self, side: Plan, sql: &str, bound: Datum<'a>) {
        if !self.used.contains(side) {
            self.used |= side;
            self.on_key += sql;
            self.parameters.push(bound);
        }
    }

    fn bound_revision(&mut self, sql: &str, bound: Value<'a>) {
        self.on_revision += sql;
        self.parameters.push(bound.into());
    }

    fn sql(&self, plan: Plan) -> String {
        const NEWEST: &str = "(SELECT max(revision) FROM main.kv_data)";
        let Self { on_key, on_revision, .. } = self;
        let value = if plan.contains(Plan::WITH_VALUE) { "value" } else { "NULL" };
        let direction = if plan.contains(Plan::DESCENDING) { " DESC" } else { "" };
        // A unary plus keeps SQLite from preferring that term to the order that we need.
        let selection = if self.used == Plan::KEY_EQUAL {
            let order = if plan.contains(Plan::BY_REVISION) { "revision" } else { "key" };
            format!("1{on_key} ORDER BY +{order}{direction}")
        } else if !plan.contains(Plan::BY_REVISION) {
            let on_revision = on_revision.replace("revision", "+revision");
            format!("created <= {NEWEST}{on_key}{on_revision} ORDER BY key{direction}")
        } else if on_key.is_empty() {
            format!("+revision <= {NEWEST}{on_revision} ORDER BY revision{direction}")
        } else {
            let in_range = format!("SELECT revision FROM main.kv_data WHERE 1{on_key}");
            format!("revision IN ({in_range}){on_revision} ORDER BY revision{direction}")
        };
        format!(
            "SELECT key, {value}, revision, updated_at, expires_at, created FROM main.kv_data WHERE {selection}"
        )
    }
}
