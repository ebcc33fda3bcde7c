//! Fits the tables of a context into its byte budget, the most relevant first.

use super::relevance::TableRanking;
use crate::budget::Budget;
use crate::schema::{Describer, Detail, Outline, Table};

/// Inferring joins runs probes for each pair of tables, so it is limited to this many tables.
const MAX_TABLES_TO_LINK: usize = 12;
/// Reserved for the names of the tables that are not described.
const BYTES_FOR_NAMES: usize = 600;

pub struct ContextTables<'a> {
    describer: Describer<'a>,
    budget: Budget,
    shown: Vec<(&'a Table, Outline)>,
    joins: Vec<String>,
}

impl<'a> ContextTables<'a> {
    /// The outlines of the tables that fit, most relevant first, and the joins between them.
    pub fn fill(
        describer: Describer<'a>,
        ranking: &'a TableRanking,
        budget: &mut Budget,
    ) -> (Vec<Outline>, Vec<String>) {
        let mut layout = Self { describer, budget: *budget, shown: Vec::new(), joins: Vec::new() };
        let TableRanking { relevant, related, unrelated } = ranking;
        let all: Vec<&Table> =
            relevant.iter().chain(related).chain(unrelated).map(|table| &**table).collect();
        if layout.has_room_for_all(&all) {
            layout.add_all(&all);
            *budget = layout.budget;
        } else {
            let for_names = BYTES_FOR_NAMES.min(layout.budget.left() / 10);
            layout.budget.spend_bytes(for_names);
            let (best, others) = all.split_at(relevant.len());
            layout.add_all(best);
            // If the question matched no table, any table may be the right one.
            layout.add_all(if best.is_empty() { others } else { &others[..related.len()] });
            *budget = Budget::new(layout.budget.left() + for_names);
        }
        (layout.shown.into_iter().map(|(_, outline)| outline).collect(), layout.joins)
    }

    /// Whether the declarations of all the tables fit, with their declared joins.
    fn has_room_for_all(&self, tables: &[&Table]) -> bool {
        let mut budget = self.budget;
        tables.iter().enumerate().all(|(index, table)| {
            let joins: Vec<String> =
                tables[..=index].iter().flat_map(|other| table.declared_joins(other)).collect();
            budget.take(&self.outline(table, Detail::Declared).description())
                && joins.iter().all(|join| budget.take(join))
        })
    }

    /// Adds the declarations of all the tables first, and their details with the budget that is left.
    fn add_all(&mut self, tables: &[&'a Table]) {
        let first = self.shown.len();
        tables.iter().for_each(|table| self.add(table));
        (first..self.shown.len()).for_each(|index| self.detail(index));
    }

    /// Adds the table's declarations if they fit, and its declared joins to the tables already added.
    fn add(&mut self, table: &'a Table) {
        let outline = self.outline(table, Detail::Declared);
        if !self.budget.take(&outline.description()) {
            return;
        }
        self.shown.push((table, outline));
        // `shown` now includes this table, so joins to itself are found too.
        let joins = self.shown.iter().flat_map(|(other, _)| table.declared_joins(other));
        self.joins.extend(joins.filter(|join| self.budget.take(join)));
    }

    /// Adds the table's inferred joins to earlier tables, and what its columns hold, as far as those fit.
    fn detail(&mut self, index: usize) {
        let (table, outline) = &self.shown[index];
        let earlier = if index < MAX_TABLES_TO_LINK { &self.shown[..index] } else { &[] };
        let linked = Vec::from_iter(self.shown.iter().take(MAX_TABLES_TO_LINK).map(|(table, _)| *table));
        let joins = earlier
            .iter()
            .flat_map(|(other, _)| table.inferred_joins(other, &linked, &self.describer.prober));
        self.joins.extend(joins.filter(|join| self.budget.take(join)));
        let detailed = self.outline(table, Detail::WithValues);
        if self.budget.replace(&outline.description(), &detailed.description()) {
            self.shown[index].1 = detailed;
        }
    }

    fn outline(&self, table: &Table, detail: Detail) -> Outline {
        let mut outline = self.describer.outline(table, detail);
        // A model needs no indexes to write correct SQL.
        outline.table.indexes.clear();
        outline
    }
}
