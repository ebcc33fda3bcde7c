//! A column of imported text, what the author has done to clean it, and the SQL that does the rest.

use super::comparison::Comparison;
use super::site::Site;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Profile, Shape};
use crate::sql_text::string_literal;
use crate::text::listed;

/// A column, perhaps inside nullif(), trim() or replace().
pub struct Cleaned<'a> {
    /// The whole expression.
    pub value: &'a Expr,
    pub origin: Origin,
    /// The texts that nullif() or a WHERE keeps out.
    excluded: Vec<&'a str>,
    /// The texts that replace() takes out of each value.
    removed: Vec<&'a str>,
}

impl<'a> Cleaned<'a> {
    /// `core` is the one in which the value stands.
    pub fn of(value: &'a Expr, core: &'a Core) -> Option<Self> {
        let (mut excluded, mut removed) = (Vec::new(), Vec::new());
        let (mut inner, mut core) = (value, core);
        loop {
            if let Some(column) = inner.column() {
                excluded.extend(filtered_out(core, column));
                let Some(definition) = column.definition() else { break };
                (inner, core) = (definition, &column.source.select()?.first);
                continue;
            }
            match (inner.function()?, &inner.operands[..]) {
                ("nullif", [_, marker]) => excluded.push(marker.text()?),
                ("replace", [_, part, by]) if by.text() == Some("") => removed.push(part.text()?),
                ("trim" | "ltrim" | "rtrim", [_]) => {}
                _ => return None,
            }
            inner = &inner.operands[0];
        }
        Some(Self { value, origin: inner.origin()?, excluded, removed })
    }

    /// The markers of a missing value that still reach the expression, with their counts.
    pub fn markers(&self, site: &Site) -> Vec<(&'static str, u64)> {
        let mut markers = site.markers(&self.origin);
        markers.retain(|(marker, _)| !self.excluded.contains(marker));
        markers
    }

    /// Such as `$` and `,`, which are still in its numbers.
    pub fn symbols(&self, profile: &Profile) -> Vec<char> {
        let is_left = |symbol: &char| !self.removed.iter().any(|part| part.contains(*symbol));
        if profile.shape == Shape::NumericText {
            profile.numeric_text.symbols.iter().copied().filter(is_left).collect()
        } else {
            Vec::new()
        }
    }

    /// SQL for it with NULL for each marker, and with no symbols.
    pub fn written_without(&self, markers: &[(&str, u64)], symbols: &[char]) -> String {
        let mut sql = self.value.written();
        for (marker, _) in markers {
            sql = format!("NULLIF({sql}, {})", string_literal(marker));
        }
        for symbol in symbols {
            sql = format!("replace({sql}, '{symbol}', '')");
        }
        sql
    }

    /// The edits that keep out the markers and the symbols. `convert` is then given SQL for the clean value.
    pub fn cure(
        &self,
        site: &Site,
        markers: &[(&str, u64)],
        symbols: &[char],
        convert: impl Fn(&str) -> String,
    ) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut as_nulls = markers;
        if !markers.is_empty() && self.is_all_that_counts(site) {
            let literals: Vec<String> = markers.iter().map(|(marker, _)| string_literal(marker)).collect();
            let test = match &literals[..] {
                [only] => format!("<> {only}"),
                _ => format!("NOT IN ({})", literals.join(", ")),
            };
            edits.extend(Edit::add_condition(site.core, format!("{} {test}", self.value.written())));
            as_nulls = &[];
        }
        let sql = convert(&self.written_without(as_nulls, symbols));
        if sql != self.value.written() {
            edits.push(Edit::replace(self.value, sql));
        }
        edits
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
        if is_in_where
            || site.core.joins().iter().any(|join| !matches!(join.kind, JoinKind::Inner | JoinKind::Cross))
        {
            return false;
        }
        if site.core.is_aggregated() {
            return site.nodes().filter(|node| node.is_aggregate()).all(uses_it);
        }
        site.select.limit.is_some() && site.select.order.first().is_some_and(|term| uses_it(&term.expr))
    }
}

/// The texts that WHERE rules out for the column, by `<>` or NOT IN.
fn filtered_out<'a>(core: &'a Core, column: &Column) -> Vec<&'a str> {
    let mut texts = Vec::new();
    for term in core.filter_terms() {
        let test = match term.parts() {
            (Op::Not, [list @ Expr { op: Op::In, .. }]) => list,
            (Op::Binary(Operator::NotEquals | Operator::IsNot), _) => term,
            _ => continue,
        };
        let of_the_column = Comparison::made_by(test)
            .into_iter()
            .filter(|made| made.left.column().is_some_and(|tested| tested.is(column)));
        texts.extend(of_the_column.filter_map(|made| made.right.text()));
    }
    texts
}

/// As `2 of the 5 values of t.delay are 'NA'`.
pub fn markers_in_words(origin: &Origin, markers: &[(&str, u64)], profile: &Profile) -> String {
    let count: u64 = markers.iter().map(|(_, count)| count).sum();
    let literals: Vec<String> = markers.iter().map(|(marker, _)| string_literal(marker)).collect();
    let (verb, which) =
        (if count == 1 { "is" } else { "are" }, if profile.is_whole { "the" } else { "a sample of" });
    format!(
        "{count} of {which} {} values of {} {verb} {}",
        profile.rows,
        origin.qualified(),
        listed(&literals, "or")
    )
}
