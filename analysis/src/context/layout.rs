//! Which tables of a context get how much of its budget.

use super::relevance::Ranking;
use crate::budget::{Budget, json_size};
use crate::schema::{Describer, Detail, Outline, Table};

/// Joins are inferred among this many of the first tables, as each pair costs a look at the data.
const MOST_TABLES_TO_LINK: usize = 12;
/// Kept for the names of the tables that are not described.
const BYTES_FOR_NAMES: usize = 600;

pub struct Layout<'a> {
    describer: Describer<'a>,
    budget: Budget,
    shown: Vec<(&'a Table, Outline)>,
    joins: Vec<String>,
}

impl<'a> Layout<'a> {
    /// The outlines of the tables that fit, most relevant first, and the joins between them.
    pub fn fill(
        describer: Describer<'a>,
        ranking: &'a Ranking,
        budget: &mut Budget,
    ) -> (Vec<Outline>, Vec<String>) {
        let mut layout = Self { describer, budget: *budget, shown: Vec::new(), joins: Vec::new() };
        let Ranking { relevant, related, unrelated } = ranking;
        let all: Vec<&Table> =
            relevant.iter().chain(related).chain(unrelated).map(|table| &**table).collect();
        if layout.has_room_for_all(&all) {
            all.iter().for_each(|table| layout.add(table));
            (0..layout.shown.len()).for_each(|place| layout.detail(place));
            *budget = layout.budget;
        } else {
            let for_names = BYTES_FOR_NAMES.min(layout.budget.left() / 10);
            layout.budget.spend_bytes(for_names);
            layout.add_most_relevant(&all, ranking);
            *budget = Budget::new(layout.budget.left() + for_names);
        }
        (layout.shown.into_iter().map(|(_, outline)| outline).collect(), layout.joins)
    }

    /// With their declared joins.
    fn has_room_for_all(&self, tables: &[&Table]) -> bool {
        let mut budget = self.budget;
        tables.iter().enumerate().all(|(place, table)| {
            let joins: Vec<String> =
                tables[..=place].iter().flat_map(|other| table.declared_joins(other)).collect();
            budget.take(&self.outline(table, Detail::Declared).description())
                && joins.iter().all(|join| budget.take(join))
        })
    }

    fn add_most_relevant(&mut self, all: &[&'a Table], ranking: &Ranking) {
        let (relevant, others) = all.split_at(ranking.relevant.len());
        relevant.iter().for_each(|table| self.add(table));
        (0..self.shown.len()).for_each(|place| self.detail(place));
        let detailed = self.shown.len();
        // Where nothing matched, any table may be the one.
        let worth_showing = if relevant.is_empty() { others.len() } else { ranking.related.len() };
        others[..worth_showing].iter().for_each(|table| self.add(table));
        (detailed..self.shown.len()).for_each(|place| self.detail(place));
    }

    /// Adds what the table declares, if that fits, and its joins to the earlier tables.
    fn add(&mut self, table: &'a Table) {
        let outline = self.outline(table, Detail::Declared);
        if !self.budget.take(&outline.description()) {
            return;
        }
        self.shown.push((table, outline));
        // A table may also join to itself.
        for join in self.shown.iter().flat_map(|(other, _)| table.declared_joins(other)) {
            if self.budget.take(&join) {
                self.joins.push(join);
            }
        }
    }

    /// Adds the table's inferred joins to the earlier ones, and what its columns hold, as far as those fit.
    fn detail(&mut self, place: usize) {
        let (table, outline) = &self.shown[place];
        let earlier = if place < MOST_TABLES_TO_LINK { &self.shown[..place] } else { &[] };
        for join in earlier.iter().flat_map(|(other, _)| self.describer.inferred_joins(table, other)) {
            if self.budget.take(&join) {
                self.joins.push(join);
            }
        }
        let detailed = self.outline(table, Detail::WithValues);
        let growth = json_size(&detailed.description()).saturating_sub(json_size(&outline.description()));
        if growth <= self.budget.left() {
            self.budget.spend_bytes(growth);
            self.shown[place].1 = detailed;
        }
    }

    fn outline(&self, table: &Table, detail: Detail) -> Outline {
        let mut outline = self.describer.outline(table, detail);
        // Indexes do not change what SQL is right.
        outline.table.indexes.clear();
        outline
    }
}
