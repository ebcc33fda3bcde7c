//! Puts stored values into warnings. Every function here leaves out a value that is private.

use super::select::SelectContext;
use crate::parse::tree::*;
use crate::schema::Stored;

/// How much of a value a warning quotes.
pub const QUOTED_CHARS: usize = 40;
const QUOTED_JSON_KEYS: usize = 12;

impl SelectContext<'_> {
    /// A value of the column, as an SQL literal.
    pub fn quote(&self, origin: &Origin, value: &Stored) -> Option<String> {
        Some(self.disclosure(origin)?.quotable(value)?.shown(QUOTED_CHARS))
    }

    /// `, such as 'x'` for that value of the column, or an empty string.
    pub fn such_as(&self, origin: &Origin, value: &Stored) -> String {
        self.quote(origin, value).map(|literal| format!(", such as {literal}")).unwrap_or_default()
    }

    /// A value that the expression returned, as an SQL literal.
    pub fn quote_result(&self, expr: &Expr, value: &Stored) -> Option<String> {
        let expr = expr.underlying();
        let passed_on = if expr.is_min_or_max() { &expr.operands[0] } else { expr };
        if value.is_null() {
            return Some("NULL".into());
        }
        if let Some(origin) = passed_on.origin() {
            return self.quote(&origin, value);
        }
        // A substring of a private text may match no pattern, so decide by the columns that it came from.
        if !self.has_public_inputs(expr) {
            return None;
        }
        Some(value.quotable_by_form()?.shown(QUOTED_CHARS))
    }

    /// Whether the expression is calculated only from counts, conditions, and numbers or dates that may be shown.
    fn has_public_inputs(&self, expr: &Expr) -> bool {
        let expr = expr.underlying();
        if let Some(origin) = expr.origin() {
            return self.disclosure(&origin).is_some_and(|disclosure| disclosure.is_public_number_or_date());
        }
        match &expr.op {
            Op::Call(call) if call.name == "count" => true,
            Op::Column(_) | Op::Unresolved(_) | Op::Scalar(_) | Op::Star => false,
            _ => expr.is_condition() || expr.operands.iter().all(|operand| self.has_public_inputs(operand)),
        }
    }

    /// `such as 'x'` for a column, or `written as DD Month YYYY` if its dates are private.
    pub fn example(&self, expr: &Expr) -> Option<String> {
        let origin = expr.origin()?;
        let disclosure = self.disclosure(&origin)?;
        match disclosure.example() {
            Some(example) => Some(format!("such as {}", example.shown(QUOTED_CHARS))),
            None => Some(format!("written as {}", disclosure.date_pattern()?)),
        }
    }

    /// [`Self::example`] after a comma, or an empty string.
    pub fn example_suffix(&self, expr: &Expr) -> String {
        self.example(expr).map(|example| format!(", {example}")).unwrap_or_default()
    }

    /// The top-level keys in a column of JSON, most common first.
    pub fn top_json_keys<'o>(&self, origin: &'o Origin) -> Option<&'o [Stored]> {
        Some(&origin.table.json(origin.column, &self.statement.profile_prober)?.keys)
    }

    /// The first of the keys, as SQL literals.
    pub fn quote_json_keys(&self, origin: &Origin, keys: &[Stored]) -> Option<Vec<String>> {
        let disclosure = self.disclosure(origin)?;
        Some(
            disclosure
                .quotable_keys(keys)
                .take(QUOTED_JSON_KEYS)
                .map(|key| key.shown(QUOTED_CHARS))
                .collect(),
        )
    }
}
