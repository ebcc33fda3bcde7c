//! Turns the conditions of a plan, with their arguments, into terms of a WHERE clause on `kv_data`.

use super::affinity::Affinity;
use super::plan::Plan;
use crate::error::Result;
use crate::ffi::{Datum, Value, ValueType};

/// Compared with a number, a key may first be read as one: '01' equals an INTEGER column's 1.
const EQUAL_TO_NUMBER: &str =
    concat!(" AND id IN (", include_str!("../../../sql/keys_equal_to_number.sql"), ")");

/// `key <= ?`, and also every key that spells a number.
const UP_TO_OR_NUMERIC: &str = " AND key <= max(?, ':') AND (key <= ? OR key = CAST(key AS NUMERIC))";

#[derive(Default)]
pub struct Filter<'a> {
    /// Each starts with AND.
    pub terms: String,
    pub parameters: Vec<Datum<'a>>,
    /// The conditions that made it into `terms`.
    pub used: Plan,
}

impl<'a> Filter<'a> {
    /// `None` if no row can match.
    pub fn new(plan: Plan, arguments: &[Value<'a>], affinity: &Affinity) -> Result<Option<Self>> {
        let mut filter = Self::default();
        for (condition, &argument) in plan.conditions().iter().zip(arguments) {
            if argument.is_null() {
                return Ok(None);
            }
            filter.narrow(condition, argument, affinity)?;
        }
        Ok(Some(filter))
    }

    fn narrow(&mut self, condition: Plan, argument: Value<'a>, affinity: &Affinity) -> Result<()> {
        let is_text = argument.kind() == ValueType::Text;
        let term = match condition {
            Plan::KEY_EQUAL if is_text => " AND key = ?",
            Plan::KEY_EQUAL if argument.is_number() => EQUAL_TO_NUMBER,
            Plan::KEY_FROM if is_text => " AND key >= ?",
            Plan::KEY_TO if is_text && affinity.may_admit_numeric_keys(argument)? => {
                // This term has the argument twice.
                self.parameters.push(argument.into());
                UP_TO_OR_NUMERIC
            }
            Plan::KEY_TO if is_text => " AND key <= ?",
            Plan::KEY_GLOB if is_text => {
                self.narrow_to_prefix(&argument.text()?);
                return Ok(());
            }
            Plan::ROWID_EQUAL => " AND id = ?",
            Plan::REVISION_EQUAL => " AND revision = ?",
            // A scan may put a plus before `revision`, after which text would no longer be read as a number.
            Plan::REVISION_FROM if argument.is_number() => " AND revision >= ?",
            Plan::REVISION_TO if argument.is_number() => " AND revision <= ?",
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
}
