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
    /// Both bounds of the key stay inside this.
    folder: Option<&'a str>,
}

impl<'a> Filter<'a> {
    /// `None` if no row can match.
    pub fn new(plan: Plan, arguments: &[Value<'a>], affinity: &Affinity) -> Result<Option<Self>> {
        Self::default().with_conditions(plan, arguments, affinity)
    }

    /// As [`Self::new`], for the keys of one folder.
    pub fn in_folder(
        folder: &'a str,
        plan: Plan,
        arguments: &[Value<'a>],
        affinity: &Affinity,
    ) -> Result<Option<Self>> {
        let empty = Self { folder: Some(folder), ..Self::default() };
        let Some(mut filter) = empty.with_conditions(plan, arguments, affinity)? else { return Ok(None) };
        filter.narrow_to_prefix(String::new());
        Ok(Some(filter))
    }

    fn with_conditions(
        mut self,
        plan: Plan,
        arguments: &[Value<'a>],
        affinity: &Affinity,
    ) -> Result<Option<Self>> {
        for (condition, &argument) in plan.conditions().iter().zip(arguments) {
            if argument.is_null() {
                return Ok(None);
            }
            self.narrow(condition, argument, affinity)?;
        }
        Ok(Some(self))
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
                let pattern = argument.text()?;
                // SQLite's matcher stops at a NUL, and reads invalid UTF-8 as U+FFFD.
                let prefix = pattern.split(['*', '?', '[', '\0', '\u{FFFD}']).next().unwrap_or_default();
                self.narrow_to_prefix(prefix.to_owned());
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

    fn narrow_to_prefix(&mut self, prefix: String) {
        self.add(Plan::KEY_FROM, " AND key >= ?", prefix.clone().into());
        // These bytes sort after any character, in UTF-8 and in UTF-16.
        self.add(Plan::KEY_TO, " AND key <= ? || x'ffffffff'", prefix.into());
    }

    fn add(&mut self, condition: Plan, term: &str, parameter: Datum<'a>) {
        if self.used.contains(condition) {
            return;
        }
        self.used |= condition;
        self.parameters.push(parameter);
        // Of two bounds on one side, SQLite's index would serve only one, so they become a single term.
        match (self.folder, term.strip_prefix(" AND key >= "), term.strip_prefix(" AND key <= ")) {
            (Some(folder), Some(bound), _) => {
                self.terms += &format!(" AND key >= max({bound}, ?)");
                self.parameters.push(folder.into());
            }
            (Some(folder), _, Some(bound)) => {
                self.terms += &format!(" AND key <= min({bound}, ? || x'ffffffff')");
                self.parameters.push(folder.into());
            }
            _ => self.terms += term,
        }
    }
}
