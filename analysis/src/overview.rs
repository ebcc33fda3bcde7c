//! Describes a whole schema within a byte budget. It lists the table names first, then describes the requested
//! tables, and then the others.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::{Budget, json_size};
use crate::context::relevant_tables;
use crate::error::{Error, Result};
use crate::schema::{Describer, Description, Detail, Notes, Subject};
use crate::sql_text::{string_literal, unquoted};
use crate::text::{did_you_mean, nearest, shortened};

/// Inferring joins runs probes for each pair of tables, so it is limited to this many tables.
const MAX_TABLES_TO_LINK: usize = 20;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub tables: Vec<Description>,
    /// Join conditions that no key declares, inferred from the data of the described tables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joins: Vec<String>,
    /// What was left out, and how to get it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

/// Describes the database in at most `bytes` of JSON, which must be enough for an empty overview.
pub fn overview(
    subject: Subject,
    wanted: &[String],
    question: Option<&str>,
    notes: &Notes,
    bytes: usize,
) -> Result<Overview> {
    let all = subject.table_names()?;
    let mut focus = Vec::new();
    for name in wanted {
        focus.extend(tables_called(name, &all)?);
    }
    if let Some(question) = question {
        focus.extend(relevant_tables(subject, question, notes)?);
    }
    let mut seen = HashSet::new();
    focus.retain(|name| seen.insert(*name));
    let others = all.iter().filter(|name| !focus.contains(name));
    let in_order: Vec<&str> = focus.iter().chain(others).copied().collect();

    let total = all.len();
    let mut budget = Budget::new(bytes);
    let longest_note = omissions(total, total, total, total);
    budget.spend(&Overview { tables: Vec::new(), joins: Vec::new(), more: longest_note });

    let describer = Describer::new(subject, notes);
    let mut builder = OverviewBuilder { subject, describer, budget, tables: Vec::new() };
    builder.name_tables(&in_order, !focus.is_empty());
    let in_focus = focus.len().min(builder.tables.len());
    for index in 0..in_focus {
        let fits = builder.detail(index, Detail::WithValues) || builder.detail(index, Detail::Declared);
        // Another call could not give the first table more room, so show as many of its columns as fit.
        if !fits && index == 0 {
            builder.list_first_columns(index);
        }
    }
    // A caller that names tables gets detail for those tables only.
    let without_values = if wanted.is_empty() { builder.add_detail_to_rest(in_focus) } else { 0 };

    let joins = builder.inferred_joins();
    let tables = builder.tables;
    let only_named = tables.iter().filter(|table| table.columns.is_empty() && table.error.is_none()).count();
    let more = omissions(total, total - tables.len(), only_named, without_values);
    let mut overview = Overview { tables, joins, more };
    // A tiny budget may have no room even for the note.
    if json_size(&overview) > bytes {
        overview.more = None;
    }
    Ok(overview)
}

/// Resolves a table name, or a comma-separated list of names.
fn tables_called<'a>(name: &str, all: &[&'a str]) -> Result<Vec<&'a str>> {
    if let Some(table) = table_called(name, all) {
        return Ok(vec![table]);
    }
    if let Some(tables) = name.split(',').map(|part| table_called(part, all)).collect() {
        return Ok(tables);
    }
    let hint = did_you_mean(&nearest(name, all.iter().copied()));
    let name = shortened(name, 80);
    Err(Error::invalid(format!("there is no table {name:?}; leave tables out to list them all.{hint}")))
}

/// Accepts the name in any case, and in quotes.
fn table_called<'a>(name: &str, all: &[&'a str]) -> Option<&'a str> {
    let find = |name: &str| all.iter().copied().find(|table| table.eq_ignore_ascii_case(name));
    find(name).or_else(|| find(&unquoted(name.trim())))
}

/// Says how many of the `total` tables got less than a full description, if any did.
fn omissions(total: usize, not_listed: usize, only_named: usize, without_values: usize) -> Option<String> {
    let counts =
        [(not_listed, "not listed"), (only_named, "only named"), (without_values, "shown without values")];
    let parts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, state)| format!("{count} {state}"))
        .collect();
    if parts.is_empty() {
        return None;
    }
    let parts = parts.join(", ");
    Some(format!("Of {total} tables: {parts}. For detail, call get_schema with tables or a question."))
}

/// The table descriptions, which gain detail while the budget lasts.
struct OverviewBuilder<'a> {
    subject: Subject<'a>,
    describer: Describer<'a>,
    budget: Budget,
    tables: Vec<Description>,
}

impl OverviewBuilder<'_> {
    /// Adds the name of each table. If not all names fit, keeps half of the budget for detail on the requested tables.
    fn name_tables(&mut self, names: &[&str], has_focus: bool) {
        let named: Vec<Description> = names.iter().copied().map(Description::named).collect();
        let all_fit = json_size(&named) <= self.budget.left();
        let kept_for_focus = if has_focus && !all_fit { self.budget.left() / 2 } else { 0 };
        for table in named {
            if self.budget.left() <= kept_for_focus || !self.budget.take(&table) {
                break;
            }
            self.tables.push(table);
        }
    }

    /// Adds columns, and then values, to the tables from `first` on. Returns how many got columns but no values.
    fn add_detail_to_rest(&mut self, first: usize) -> usize {
        let with_columns: Vec<usize> =
            (first..self.tables.len()).filter(|&index| self.detail(index, Detail::Declared)).collect();
        let mut without_values = 0;
        for index in with_columns {
            if !self.describer.prober.has_time() || !self.detail(index, Detail::WithValues) {
                without_values += 1;
            }
        }
        without_values
    }

    /// The inferred joins between tables whose columns are shown, as many as fit.
    fn inferred_joins(&mut self) -> Vec<String> {
        let described = self.tables.iter().filter(|table| !table.columns.is_empty()).take(MAX_TABLES_TO_LINK);
        let tables: Vec<_> = described.filter_map(|table| self.subject.table(&table.name)).collect();
        self.budget.spend_bytes(r#","joins":[]"#.len());
        let (mut joins, linked) = (Vec::new(), Vec::from_iter(tables.iter().map(|table| &**table)));
        for (index, table) in tables.iter().enumerate() {
            for other in &tables[..index] {
                let inferred = table.inferred_joins(other, &linked, &self.describer.prober);
                joins.extend(inferred.into_iter().filter(|join| self.budget.take(join)));
            }
        }
        joins
    }

    /// Describes one table in that much detail. Returns false if the description does not fit.
    fn detail(&mut self, index: usize, detail: Detail) -> bool {
        if !self.has_room_for_a_column() {
            return false;
        }
        let Some(table) = self.subject.table(&self.tables[index].name) else { return false };
        self.replace(index, self.describer.outline(&table, detail).description())
    }

    /// Lets the caller stop reading tables when no description could fit.
    fn has_room_for_a_column(&self) -> bool {
        let with_column = Description { columns: vec![String::new()], ..Description::default() };
        self.budget.left() > json_size(&with_column) - json_size(&Description::default())
    }

    fn list_first_columns(&mut self, index: usize) {
        let Some(table) = self.subject.table(&self.tables[index].name) else { return };
        let (count, name) = (table.columns.len(), string_literal(&table.name));
        let rest = format!("… {count} columns in all: SELECT * FROM pragma_table_xinfo({name})");
        if !self.replace(index, Description { columns: vec![rest], ..Description::named(&table.name) }) {
            return;
        }
        let all = self.describer.outline(&table, Detail::Declared).description().columns;
        let mut columns: Vec<String> = all.into_iter().take_while(|line| self.budget.take(line)).collect();
        columns.append(&mut self.tables[index].columns);
        self.tables[index].columns = columns;
    }

    /// Returns false, and changes nothing, if the new description does not fit.
    fn replace(&mut self, index: usize, description: Description) -> bool {
        let fits = self.budget.replace(&self.tables[index], &description);
        if fits {
            self.tables[index] = description;
        }
        fits
    }
}
