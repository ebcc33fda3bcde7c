//! A column of imported values, what the author has done to clean it, and the SQL that does the rest.

use super::comparison::Comparison;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Marker, Profile, Shape};
use crate::text::listed;

/// A column, perhaps inside nullif(), trim() or replace().
pub struct Cleaned<'a> {
    /// The whole expression.
    pub value: &'a Expr,
    pub origin: Origin,
    /// The column in it, which may be one of a step.
    pub column: &'a Expr,
    /// As SQL, the values that nullif() keeps out.
    nulled: Vec<String>,
    /// The values that a WHERE keeps out.
    filtered: Vec<&'a Expr>,
    /// Each part that replace() takes out, and what it puts in its place.
    replaced: Vec<(&'a str, &'a str)>,
    is_replaced_in_a_step: bool,
}

/// What is still to be done to a value.
#[derive(Default)]
pub struct Dirt {
    /// With their counts.
    pub markers: Vec<(Marker, u64)>,
    /// The symbols in its numbers, and what must take their place.
    pub symbols: Vec<(char, &'static str)>,
}

impl<'a> Cleaned<'a> {
    /// `core` is the one in which the value stands.
    pub fn of(value: &'a Expr, core: &'a Core) -> Option<Self> {
        let (mut nulled, mut filtered, mut replaced) = (Vec::new(), Vec::new(), Vec::new());
        let (mut inner, mut core) = (value, core);
        let (mut first_column, mut is_replaced_in_a_step) = (None, false);
        loop {
            if let Some(column) = inner.column() {
                first_column.get_or_insert(inner);
                filtered.extend(filtered_out(core, column));
                // The first SELECT of a compound speaks for the others.
                let Some(select) = column.source.select() else { break };
                (inner, core) = (&select.first.outputs.get(column.number?)?.expr, &select.first);
                continue;
            }
            match (inner.function()?, &inner.operands[..]) {
                ("nullif", [_, marker]) if marker.is_constant() => nulled.push(marker.written()),
                ("replace", [_, part, by]) => {
                    replaced.push((part.text()?, by.text().filter(|by| ["", ".", "-"].contains(by))?));
                    is_replaced_in_a_step |= first_column.is_some();
                }
                ("trim" | "ltrim" | "rtrim", [_]) => {}
                _ => return None,
            }
            inner = &inner.operands[0];
        }
        Some(Self {
            value,
            origin: inner.origin()?,
            column: first_column?,
            nulled,
            filtered,
            replaced,
            is_replaced_in_a_step,
        })
    }

    /// The markers of a missing value that still reach the expression.
    pub fn markers(&self, site: &Site) -> Dirt {
        let is_kept_out = |marker: Marker| {
            self.nulled.contains(&marker.literal())
                || self.filtered.iter().any(|value| is_marker(value, marker))
        };
        let mut markers = site.markers(&self.origin);
        markers.retain(|&(marker, _)| !is_kept_out(marker));
        Dirt { markers, symbols: Vec::new() }
    }

    /// Those, and the symbols that are still in its numbers.
    pub fn dirt(&self, site: &Site, profile: &Profile) -> Dirt {
        let mut dirt = self.markers(site);
        if profile.shape == Shape::NumericText {
            let is_done = |symbol: char, by| {
                self.replaced.iter().any(|&(part, ours)| part.contains(symbol) && ours == by)
            };
            let needed = profile.numeric_text.replacements.iter().copied();
            // SQLite stops at a closing bracket, which does no harm.
            dirt.symbols = needed.filter(|&(symbol, by)| symbol != ')' && !is_done(symbol, by)).collect();
        }
        dirt
    }

    /// SQL for the value without that dirt.
    pub fn written_without(&self, dirt: &Dirt, profile: &Profile) -> String {
        let mut nulled: Vec<String> = dirt.markers.iter().map(|(marker, _)| marker.literal()).collect();
        let (mut sql, mut symbols) = (self.value.written(), &dirt.symbols[..]);
        // The order of replacements matters, so the author's own make way for the whole list.
        if !symbols.is_empty() && !self.is_replaced_in_a_step {
            (sql, symbols) = (self.column.written(), &profile.numeric_text.replacements);
            nulled.extend(self.nulled.iter().cloned());
        }
        for literal in nulled {
            sql = format!("NULLIF({sql}, {literal})");
        }
        for (symbol, by) in symbols {
            sql = format!("replace({sql}, '{symbol}', '{by}')");
        }
        sql
    }

    /// The edits that keep the dirt out. `convert` is then given SQL for the clean value.
    fn cure(
        &self,
        site: &Site,
        mut dirt: Dirt,
        profile: &Profile,
        convert: impl Fn(&str) -> String,
    ) -> Vec<Edit> {
        if self.is_replaced_in_a_step && profile.numeric_text.has_decimal_comma() && !dirt.symbols.is_empty()
        {
            return Vec::new();
        }
        let mut edits = Vec::new();
        if !dirt.markers.is_empty() && self.is_all_that_counts(site) {
            edits.extend(Edit::add_condition(site.core, none_of(&self.value.written(), &dirt.markers)));
            dirt.markers.clear();
        }
        let sql = convert(&self.written_without(&dirt, profile));
        if sql != self.value.written() {
            edits.push(Edit::replace(self.value, sql));
        }
        edits
    }

    /// The warning, which holds if the cure changes the result.
    pub fn suspicion(
        &self,
        site: &Site,
        text: String,
        dirt: Dirt,
        profile: &Profile,
        convert: impl Fn(&str) -> String,
    ) -> Warning {
        let is_present = none_of(&self.value.written(), &dirt.markers);
        let is_unhandled = dirt.markers.iter().any(|&(marker, _)| !is_tested_for(site, &self.origin, marker));
        let choice = self.choice_by_it(site).filter(|_| is_unhandled && !self.is_all_that_counts(site));
        let mut warning = Warning::suspicion(text, self.cure(site, dirt, profile, convert));
        if let Some(choice) = choice {
            warning.cure =
                vec![Edit::replace(choice, format!("CASE WHEN {is_present} THEN {} END", choice.written()))];
        }
        warning
    }

    /// A CASE that tests the value, and whose ELSE would take in the rows where that is NULL.
    fn choice_by_it<'s>(&self, site: &Site<'s>) -> Option<&'s Expr> {
        let has_it = |expr: &Expr| expr.nodes().any(|node| node.id == self.value.id);
        let tests_for_null = |node: &Expr| matches!(node.op, Op::Binary(Operator::Is | Operator::IsNot));
        site.nodes().find(|choice| match choice.parts() {
            (Op::Case { has_base: false }, [branches @ .., otherwise]) => {
                branches.iter().step_by(2).any(has_it)
                    && !matches!(otherwise.op, Op::Null)
                    && !choice.nodes().any(tests_for_null)
            }
            _ => false,
        })
    }

    /// Whether rows with no value can be left out, as nothing else is calculated from them. A NULL in their
    /// place would still be counted by a CASE with an ELSE, and would sort first.
    fn is_all_that_counts(&self, site: &Site) -> bool {
        let Some(column) = self.value.column().filter(|_| self.value.output_name.is_none()) else {
            return false;
        };
        let uses_it = |expr: &Expr| expr.columns().any(|other| other.is(column));
        let is_in_where =
            site.core.conditions().into_iter().flat_map(Expr::nodes).any(|node| node.id == self.value.id);
        let has_outer_join =
            site.core.joins().iter().any(|join| !matches!(join.kind, JoinKind::Inner | JoinKind::Cross));
        if is_in_where || has_outer_join {
            return false;
        }
        if site.core.is_aggregated() {
            return site.nodes().filter(|node| node.is_aggregate()).all(uses_it);
        }
        site.select.limit.is_some() && site.sort_keys().first().is_some_and(|key| uses_it(key))
    }
}

/// A column converts the other side of a comparison, so `999` and `'999'` are alike there.
pub fn is_marker(value: &Expr, marker: Marker) -> bool {
    matches!(&value.op, Op::Text(text) | Op::Number(text) if *text == marker.text())
}

pub fn is_tested_for(site: &Site, origin: &Origin, marker: Marker) -> bool {
    site.comparisons()
        .any(|made| is_marker(made.right, marker) && made.left.origin().as_ref() == Some(origin))
}

/// SQL for the condition that a value is none of these.
pub fn none_of(value: &str, markers: &[(Marker, u64)]) -> String {
    match &literals(markers)[..] {
        [only] => format!("{value} <> {only}"),
        several => format!("{value} NOT IN ({})", several.join(", ")),
    }
}

fn literals(markers: &[(Marker, u64)]) -> Vec<String> {
    markers.iter().map(|(marker, _)| marker.literal()).collect()
}

/// The values that WHERE rules out for the column, by `<>` or NOT IN.
fn filtered_out<'a>(core: &'a Core, column: &Column) -> Vec<&'a Expr> {
    let mut values = Vec::new();
    for term in core.filter_terms() {
        let test = match term.parts() {
            (Op::Not, [list @ Expr { op: Op::In, .. }]) => list,
            (Op::Binary(Operator::NotEquals | Operator::IsNot), _) => term,
            _ => continue,
        };
        let tests_the_column = |made: &Comparison| made.left.column().is_some_and(|tested| tested.is(column));
        values.extend(Comparison::made_by(test).into_iter().filter(tests_the_column).map(|made| made.right));
    }
    values
}

/// As `2 of the 5 values of t.delay are 'NA'`.
pub fn markers_in_words(origin: &Origin, markers: &[(Marker, u64)], profile: &Profile) -> String {
    let count: u64 = markers.iter().map(|(_, count)| count).sum();
    let verb = if count == 1 { "is" } else { "are" };
    let which = if profile.is_whole { "the" } else { "a sample of" };
    let (name, values) = (origin.qualified(), listed(&literals(markers), "or"));
    format!("{count} of {which} {} values of {name} {verb} {values}", profile.rows)
}
