//! A whole schema within the byte budget: every table is named, and detail goes first where it was asked for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::budget::{Budget, json_size};
use crate::context::relevant_tables;
use crate::error::{Error, Result};
use crate::schema::{Describer, Description, Detail, Notes, Subject};
use crate::sql_text::{string_literal, unquoted};
use crate::text::{did_you_mean, nearest, shortened};

/// Each pair of tables costs a look at the data.
const MOST_TABLES_TO_LINK: usize = 20;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub tables: Vec<Description>,
    /// Between described tables, the conditions that no key declares and the data bears out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joins: Vec<String>,
    /// What was left out, and how to get it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more: Option<String>,
}

/// Describes the database in at most `bytes` of JSON, provided that an empty overview fits in those.
pub fn overview(
    subject: Subject,
    wanted: &[String],
    question: Option<&str>,
    notes: &Notes,
    bytes: usize,
) -> Result<Overview> {
    let all = subject.table_names()?;
    let mut pointed_to = Vec::new();
    for name in wanted {
        pointed_to.extend(tables_called(name, &all)?);
    }
    if let Some(question) = question {
        pointed_to.extend(relevant_tables(subject, question, notes)?);
    }
    let focus = without_repeats(pointed_to);
    let others = all.iter().filter(|name| !focus.contains(name));
    let in_order: Vec<&str> = focus.iter().chain(others).copied().collect();

    let total = all.len();
    let widest_gaps = Gaps { not_listed: total, only_named: total, without_values: total };
    let mut budget = Budget::new(bytes);
    budget.spend(&Overview { tables: Vec::new(), joins: Vec::new(), more: widest_gaps.in_words(total) });

    let describer = Describer::new(subject, notes);
    let mut layout = Layout { subject, describer, budget, tables: Vec::new() };
    layout.name_tables(&in_order, !focus.is_empty());
    let in_focus = focus.len().min(layout.tables.len());
    for place in 0..in_focus {
        layout.detail_as_far_as_fits(place);
    }
    // A caller that names tables has asked for those alone.
    let without_values = if wanted.is_empty() { layout.detail_the_rest(in_focus) } else { 0 };

    let joins = layout.inferred_joins();
    let tables = layout.tables;
    let only_named = tables.iter().filter(|table| table.columns.is_empty() && table.error.is_none()).count();
    let gaps = Gaps { not_listed: total - tables.len(), only_named, without_values };
    let mut overview = Overview { tables, joins, more: gaps.in_words(total) };
    // The smallest budgets have no room even to say what is missing.
    if json_size(&overview) > bytes {
        overview.more = None;
    }
    Ok(overview)
}

fn without_repeats(names: Vec<&str>) -> Vec<&str> {
    let mut distinct = Vec::new();
    for name in names {
        if !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    distinct
}

/// The table of that name, or the tables of a list with commas.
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

/// The name may be in any case, and in quotes.
fn table_called<'a>(name: &str, all: &[&'a str]) -> Option<&'a str> {
    let find = |name: &str| all.iter().copied().find(|table| table.eq_ignore_ascii_case(name));
    find(name).or_else(|| find(&unquoted(name.trim())))
}

/// How many tables got less than a full description.
struct Gaps {
    not_listed: usize,
    only_named: usize,
    without_values: usize,
}

impl Gaps {
    fn in_words(&self, total: usize) -> Option<String> {
        let mut gaps = Vec::new();
        for (count, state) in [
            (self.not_listed, "not listed"),
            (self.only_named, "only named"),
            (self.without_values, "shown without values"),
        ] {
            if count > 0 {
                gaps.push(format!("{count} {state}"));
            }
        }
        if gaps.is_empty() {
            return None;
        }
        let gaps = gaps.join(", ");
        Some(format!("Of {total} tables: {gaps}. For detail, call get_schema with tables or a question."))
    }
}

/// The descriptions so far, which grow while the budget lasts.
struct Layout<'a> {
    subject: Subject<'a>,
    describer: Describer<'a>,
    budget: Budget,
    tables: Vec<Description>,
}

impl Layout<'_> {
    /// Names every table. Where even the names do not fit, half of the room is kept for the focus.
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

    fn detail_as_far_as_fits(&mut self, place: usize) {
        let fits = self.detail(place, Detail::WithValues) || self.detail(place, Detail::Declared);
        // Asking for the first table alone would give it no more room, so it shows the columns that fit.
        if !fits && place == 0 {
            self.list_first_columns(place);
        }
    }

    /// Gives the tables from `first` on their columns, and then their values. Returns how many got only columns.
    fn detail_the_rest(&mut self, first: usize) -> usize {
        let mut with_columns = Vec::new();
        for place in first..self.tables.len() {
            if self.detail(place, Detail::Declared) {
                with_columns.push(place);
            }
        }
        let mut without_values = 0;
        for place in with_columns {
            if !self.describer.has_time() || !self.detail(place, Detail::WithValues) {
                without_values += 1;
            }
        }
        without_values
    }

    /// Among the first tables that have their columns, as far as the budget lasts.
    fn inferred_joins(&mut self) -> Vec<String> {
        let described =
            self.tables.iter().filter(|table| !table.columns.is_empty()).take(MOST_TABLES_TO_LINK);
        let tables: Vec<_> = described.filter_map(|table| self.subject.table(&table.name)).collect();
        self.budget.spend_bytes(r#","joins":[]"#.len());
        let mut joins = Vec::new();
        for (place, table) in tables.iter().enumerate() {
            for other in &tables[..place] {
                joins.extend(
                    self.describer
                        .inferred_joins(table, other)
                        .into_iter()
                        .filter(|join| self.budget.take(join)),
                );
            }
        }
        joins
    }

    /// Returns false if that much detail does not fit.
    fn detail(&mut self, place: usize, detail: Detail) -> bool {
        if !self.has_room_for_a_column() {
            return false;
        }
        let Some(table) = self.subject.table(&self.tables[place].name) else { return false };
        self.replace(place, self.describer.outline(&table, detail).description())
    }

    /// Once this is false, reading more tables would be wasted work.
    fn has_room_for_a_column(&self) -> bool {
        let with_column = Description { columns: vec![String::new()], ..Description::default() };
        self.budget.left() > json_size(&with_column) - json_size(&Description::default())
    }

    fn list_first_columns(&mut self, place: usize) {
        let Some(table) = self.subject.table(&self.tables[place].name) else { return };
        let (count, name) = (table.columns.len(), string_literal(&table.name));
        let rest = format!("… {count} columns in all: SELECT * FROM pragma_table_xinfo({name})");
        if !self.replace(place, Description { columns: vec![rest], ..Description::named(&table.name) }) {
            return;
        }
        let all = self.describer.outline(&table, Detail::Declared).description().columns;
        let mut columns: Vec<String> = all.into_iter().take_while(|line| self.budget.take(line)).collect();
        columns.append(&mut self.tables[place].columns);
        self.tables[place].columns = columns;
    }

    /// Returns false, and changes nothing, if the new description does not fit.
    fn replace(&mut self, place: usize, description: Description) -> bool {
        let growth = json_size(&description).saturating_sub(json_size(&self.tables[place]));
        if growth > self.budget.left() {
            return false;
        }
        self.budget.spend_bytes(growth);
        self.tables[place] = description;
        true
    }
}
