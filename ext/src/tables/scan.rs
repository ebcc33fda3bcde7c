//! A scan of `kv`: one statement on `kv_data`, built from the plan.
//!
//! A scan returns each key at most once, and none that appeared after it began. So a statement that
//! writes as it reads, such as `SELECT kv_set(key, value + 1) FROM kv`, comes to an end.

use super::kv::EXPIRES_AT;
use super::plan::Plan;
use crate::clock;
use crate::error::Result;
use crate::ffi::{Cursor, Datum, Value, ValueType};
use crate::storage::{Rows, Storage};

/// The statement has the columns of `kv`, and then this one.
const ID: i32 = 5;

const EQUAL_TO_NUMBER: &str =
    concat!(" AND id IN (", include_str!("../../../sql/keys_equal_to_number.sql"), ")");

pub struct Scan(Rows);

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
        let mut scan = Self(rows);
        Ok(if scan.skip_expired()? { Some(scan) } else { None })
    }

    fn skip_expired(&mut self) -> Result<bool> {
        while self.0.on_row() && clock::has_expired(self.0.column(EXPIRES_AT).optional_real()) {
            self.0.advance()?;
        }
        Ok(self.0.on_row())
    }
}

impl Cursor for Scan {
    fn advance(&mut self) -> Result<bool> {
        self.0.advance()?;
        self.skip_expired()
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        Ok(self.0.column(index).into())
    }

    fn rowid(&self) -> i64 {
        self.0.column(ID).integer()
    }
}

#[derive(Default)]
struct Query<'a> {
    /// Each starts with AND, and has one parameter.
    terms: String,
    parameters: Vec<Datum<'a>>,
    /// The conditions that made it into `terms`.
    used: Plan,
}

impl<'a> Query<'a> {
    fn narrow(&mut self, condition: Plan, argument: Value<'a>) -> Result<()> {
        let term = match (condition, argument.kind()) {
            (Plan::KEY_EQUAL, ValueType::Text) => " AND key = ?",
            // Compared with a number, a key may first be read as one: '01' equals an INTEGER column's 1.
            (Plan::KEY_EQUAL, ValueType::Integer | ValueType::Float) => EQUAL_TO_NUMBER,
            (Plan::KEY_FROM, ValueType::Text) => " AND key >= ?",
            (Plan::KEY_TO, ValueType::Text) => " AND key <= ?",
            (Plan::KEY_GLOB, ValueType::Text) => {
                self.narrow_to_prefix(&argument.text()?);
                return Ok(());
            }
            (Plan::ROWID_EQUAL, _) => " AND id = ?",
            (Plan::REVISION_EQUAL, _) => " AND revision = ?",
            (Plan::REVISION_FROM, _) => " AND revision >= ?",
            (Plan::REVISION_TO, _) => " AND revision <= ?",
            _ => return Ok(()),
        };
        self.add(condition, term, argument.into());
        Ok(())
    }

    fn narrow_to_prefix(&mut self, pattern: &str) {
        // SQLite's matcher stops at a NUL, and reads invalid UTF-8 as U+FFFD.
        let prefix = pattern.split(['*', '?', '[', '\0', '\u{FFFD}']).next().unwrap_or_default();
        self.add(Plan::KEY_FROM, " AND key >= ?", prefix.to_owned().into());
        // These bytes sort after any character, in UTF-8 and in UTF-16.
        self.add(Plan::KEY_TO, " AND key <= ? || x'ffffffff'", prefix.to_owned().into());
    }

    fn add(&mut self, condition: Plan, term: &str, parameter: Datum<'a>) {
        if !self.used.contains(condition) {
            self.used |= condition;
            self.terms += term;
            self.parameters.push(parameter);
        }
    }

    /// A unary plus keeps SQLite from using an index for that term, and so decides which one it does use.
    fn sql(&self, plan: Plan) -> String {
        const LAST_ID: &str = "(SELECT max(id) FROM main.kv_data)";
        const LAST_REVISION: &str = "(SELECT max(revision) FROM main.kv_data)";
        let terms = &self.terms;
        let order = if plan.contains(Plan::BY_REVISION) { "revision" } else { "key" };
        let direction = if plan.contains(Plan::DESCENDING) { " DESC" } else { "" };
        let selection = if self.used.intersects(Plan::EQUAL) {
            format!("1{terms} ORDER BY +{order}{direction}")
        } else if !plan.contains(Plan::BY_REVISION) {
            format!("+id <= {LAST_ID}{} ORDER BY key{direction}", terms.replace("revision", "+revision"))
        } else if !self.used.intersects(Plan::KEY_FROM | Plan::KEY_TO) {
            format!("+revision <= {LAST_REVISION}{terms} ORDER BY revision{direction}")
        } else {
            // The revisions of the range are sorted alone, without their values.
            let in_range = format!(
                "SELECT revision FROM main.kv_data WHERE 1{}",
                terms.replace("revision", "+revision")
            );
            format!("revision IN ({in_range}) ORDER BY revision{direction}")
        };
        let value = if plan.contains(Plan::WITH_VALUE) { "value" } else { "NULL" };
        format!(
            "SELECT key, {value}, revision, updated_at, expires_at, id FROM main.kv_data WHERE {selection}"
        )
    }
}
