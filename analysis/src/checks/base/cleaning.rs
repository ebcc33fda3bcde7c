//! Imported columns often hold markers for missing values (`'NA'`, 999) and symbols in their numbers (`'$1,200'`).
//! This file works out which of those the author has dealt with, and writes the SQL that deals with the rest.

use super::comparison::Comparison;
use super::select::SelectContext;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Marker, Profile, Shape};
use crate::text::listed;

/// In a trial, stands in for text whose number SQLite cannot parse, such as `'>500'`. NULL would not work,
/// because it leaves a sum or a maximum unchanged.
pub const TRIAL_NUMBER: f64 = 1e9;

/// A stored column, either bare or inside calls of nullif(), trim() and replace().
pub struct CleanedColumn<'a> {
    /// The whole expression.
    pub value: &'a Expr,
    pub origin: Origin,
    /// The column that `value` names, which may be an output of a subquery.
    pub column: &'a Expr,
    /// The values that nullif() removes, as SQL.
    nulled: Vec<String>,
    /// The values that a WHERE removes.
    filtered: Vec<&'a Expr>,
    /// The second and third arguments of each replace().
    replaced: Vec<(&'a str, &'a str)>,
    is_replaced_in_a_subquery: bool,
}

/// What must still be removed from a column's values.
pub struct Cleanup<'p> {
    profile: &'p Profile,
    /// With their counts.
    pub markers: Vec<(Marker, u64)>,
    /// Each symbol in the numbers, and its replacement.
    pub symbols: Vec<(char, &'static str)>,
}

impl<'a> CleanedColumn<'a> {
    /// `core` is the SELECT that `value` is in.
    pub fn of(value: &'a Expr, core: &'a Core) -> Option<Self> {
        let (mut nulled, mut filtered, mut replaced) = (Vec::new(), Vec::new(), Vec::new());
        let (mut inner, mut core) = (value, core);
        let (mut first_column, mut is_replaced_in_a_subquery) = (None, false);
        loop {
            if let Some(column) = inner.column() {
                first_column.get_or_insert(inner);
                filtered.extend(filtered_out(core, column));
                // In a compound, only the first SELECT is followed.
                let Some(select) = column.source.select() else { break };
                (inner, core) = (&select.first.outputs.get(column.number?)?.expr, &select.first);
                continue;
            }
            match (inner.function()?, &inner.operands[..]) {
                ("nullif", [_, marker]) if marker.is_constant() => nulled.push(marker.written()),
                ("replace", [_, part, by]) => {
                    replaced.push((part.text()?, by.text().filter(|by| ["", ".", "-"].contains(by))?));
                    is_replaced_in_a_subquery |= first_column.is_some();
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
            is_replaced_in_a_subquery,
        })
    }

    /// The markers that the author has not removed.
    pub fn markers<'p>(&self, cx: &SelectContext, profile: &'p Profile) -> Cleanup<'p> {
        let is_removed = |marker: Marker| {
            self.nulled.contains(&marker.literal())
                || self.filtered.iter().any(|value| is_marker(value, marker))
        };
        let mut markers = cx.markers(&self.origin);
        markers.retain(|&(marker, _)| !is_removed(marker));
        Cleanup { profile, markers, symbols: Vec::new() }
    }

    /// The markers and the symbols that the author has not removed.
    pub fn cleanup<'p>(&self, cx: &SelectContext, profile: &'p Profile) -> Cleanup<'p> {
        let mut cleanup = self.markers(cx, profile);
        if profile.shape == Shape::NumericText {
            let is_done = |symbol: char, by| {
                self.replaced.iter().any(|&(part, ours)| part.contains(symbol) && ours == by)
            };
            let needed = profile.numeric_text.replacements.iter().copied();
            // A closing bracket is harmless, because SQLite stops reading the number there.
            cleanup.symbols = needed.filter(|&(symbol, by)| symbol != ')' && !is_done(symbol, by)).collect();
        }
        cleanup
    }

    /// For example, `2 of the 5 values of t.delay are 'NA'`.
    pub fn markers_in_words(&self, Cleanup { profile, markers, .. }: &Cleanup) -> String {
        let count: u64 = markers.iter().map(|(_, count)| count).sum();
        let verb = if count == 1 { "is" } else { "are" };
        let which = if profile.is_whole { "the" } else { "a sample of" };
        let values = listed(&literals(markers), "or");
        format!("{count} of {which} {} values of {} {verb} {values}", profile.rows, self.origin)
    }

    /// SQL for the value with the cleanup done.
    pub fn cleaned_sql(&self, cleanup: &Cleanup) -> String {
        let mut nulled = literals(&cleanup.markers);
        let (mut sql, mut symbols) = (self.value.written(), &cleanup.symbols[..]);
        // The order of the replacements matters, so the author's are dropped and the whole list is applied.
        if !symbols.is_empty() && !self.is_replaced_in_a_subquery {
            (sql, symbols) = (self.column.written(), &cleanup.profile.numeric_text.replacements);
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

    /// The edits that do the cleanup. `convert` wraps the SQL for the clean value, for example in a CAST.
    fn fix(&self, cx: &SelectContext, mut cleanup: Cleanup, convert: impl Fn(&str) -> String) -> Vec<Edit> {
        if self.is_replaced_in_a_subquery
            && cleanup.profile.numeric_text.has_decimal_comma()
            && !cleanup.symbols.is_empty()
        {
            return Vec::new();
        }
        let mut edits = Vec::new();
        if !cleanup.markers.is_empty() && self.may_drop_rows(cx) {
            edits.extend(Edit::add_condition(cx.core, none_of(&self.value.written(), &cleanup.markers)));
            cleanup.markers.clear();
        }
        let sql = convert(&self.cleaned_sql(&cleanup));
        if sql != self.value.written() {
            edits.push(Edit::replace(self.value, sql));
        }
        edits
    }

    /// A warning whose fix does the cleanup. It is given only if that changes the result.
    pub fn warning(
        &self,
        cx: &SelectContext,
        text: String,
        cleanup: Cleanup,
        convert: impl Fn(&str) -> String,
    ) -> Warning {
        let is_present = none_of(&self.value.written(), &cleanup.markers);
        let is_unhandled =
            cleanup.markers.iter().any(|&(marker, _)| !is_tested_for(cx, &self.origin, marker));
        let case = self.case_that_tests_it(cx).filter(|_| is_unhandled && !self.may_drop_rows(cx));
        let text = match !cleanup.markers.is_empty() && self.may_drop_rows(cx) {
            true => format!("{text} Or leave the rows with no value out with WHERE {is_present}."),
            false => text,
        };
        let mut warning = Warning::if_fix_matters(text, self.fix(cx, cleanup, convert));
        if let Some(case) = case {
            warning.fix =
                vec![Edit::replace(case, format!("CASE WHEN {is_present} THEN {} END", case.written()))];
        }
        warning
    }

    /// A CASE that tests the value, and whose ELSE would catch the rows in which the value becomes NULL.
    fn case_that_tests_it<'s>(&self, cx: &SelectContext<'s>) -> Option<&'s Expr> {
        let has_it = |expr: &Expr| expr.nodes().any(|node| node.id == self.value.id);
        let tests_for_null = |node: &Expr| matches!(node.op, Op::Binary(Operator::Is | Operator::IsNot));
        cx.nodes().find(|case| match case.parts() {
            (Op::Case { has_base: false }, [branches @ .., otherwise]) => {
                branches.iter().step_by(2).any(has_it)
                    && !matches!(otherwise.op, Op::Null)
                    && !case.nodes().any(tests_for_null)
            }
            _ => false,
        })
    }

    /// Whether the fix may drop the rows with a marker, because nothing else is calculated from them. That is
    /// better than NULLIF, since a NULL sorts first and is still counted by a CASE with an ELSE.
    fn may_drop_rows(&self, cx: &SelectContext) -> bool {
        let Some(column) = self.value.column().filter(|_| self.value.output_name.is_none()) else {
            return false;
        };
        let uses_it = |expr: &Expr| expr.columns().any(|other| other.is(column));

        let has_outer_join =
            cx.core.joins().iter().any(|join| !matches!(join.kind, JoinKind::Inner | JoinKind::Cross));
        if cx.is_in_a_condition(self.value) || has_outer_join {
            return false;
        }
        if cx.core.is_aggregated() {
            // A row with no value belongs in neither part of a share.
            let divides_it = |count: &Expr| {
                cx.nodes().any(|node| matches!(node.parts(), (Op::Binary(Operator::Divide), [part, whole]) if whole.id == count.id && uses_it(part)))
            };
            return cx
                .nodes()
                .filter(|node| node.is_aggregate())
                .all(|node| uses_it(node) || (node.operands.is_empty() && divides_it(node)));
        }
        cx.select.limit.is_some() && cx.sort_keys().first().is_some_and(|key| uses_it(key))
    }

    /// Warns of other text in a column of numbers, such as `'trace'`. Its meaning is unknown, so there is no fix.
    /// The trial replaces text that has digits by `stand_in`, which must differ greatly from its current value.
    pub fn stray_text_warning(
        &self,
        cx: &SelectContext,
        profile: &Profile,
        effect: &str,
        stand_in: f64,
    ) -> Option<Warning> {
        let (count, example) = profile.other_shapes.as_ref().filter(|_| profile.shape.is_numeric())?;
        // `CAST(x AS REAL) = x` is what the warning advises, so an author who wrote that test knows about the text.
        let tests_for_a_number = |test: Comparison| {
            test.operator == Operator::Equals
                && matches!(test.left.parts(), (Op::Cast(..), [inner]) if inner.is_same_as(self.value))
                && test.right.is_same_as(self.value)
        };
        if cx.comparisons().any(tests_for_a_number) {
            return None;
        }
        let (value, example) = (self.value.written(), cx.such_as(&self.origin, example));
        let is_number = format!("CAST({value} AS REAL) = {value}");
        let text = format!(
            "{count} of {} values of {} are text, not numbers{example}, and {effect}. \
             Leave them out with WHERE {is_number}, or map them with CASE.",
            profile.rows, self.origin,
        );
        let tried = format!(
            "CASE WHEN {is_number} THEN CAST({value} AS REAL) WHEN {value} GLOB '*[0-9]*' THEN {stand_in} END"
        );
        Some(Warning::if_edit_matters(text, Edit::replace(self.value, tried)))
    }
}

/// Whether the literal is the marker. `999` and `'999'` both match, since a column's affinity converts either.
pub fn is_marker(value: &Expr, marker: Marker) -> bool {
    matches!(&value.op, Op::Text(text) | Op::Number(text) if *text == marker.text())
}

/// Whether the SELECT compares the column with the marker anywhere.
pub fn is_tested_for(cx: &SelectContext, origin: &Origin, marker: Marker) -> bool {
    cx.comparisons().any(|comparison| {
        is_marker(comparison.right, marker) && comparison.left.origin().as_ref() == Some(origin)
    })
}

/// SQL for the condition that `value` is none of the markers.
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
        let tests_the_column =
            |comparison: &Comparison| comparison.left.column().is_some_and(|tested| tested.is(column));
        values.extend(
            Comparison::made_by(test).into_iter().filter(tests_the_column).map(|comparison| comparison.right),
        );
    }
    values
}
