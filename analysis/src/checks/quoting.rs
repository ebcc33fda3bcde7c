//! The only way in which a stored value gets into a warning. Each function gives nothing for a private one.

use super::site::Site;
use crate::parse::tree::*;
use crate::schema::Stored;

/// How much of a value a warning quotes.
pub const QUOTED_CHARS: usize = 40;

impl Site<'_> {
    /// A value of that column, as an SQL literal.
    pub fn quote(&self, origin: &Origin, value: &Stored) -> Option<String> {
        Some(self.disclosure(origin)?.clear(value)?.shown(QUOTED_CHARS))
    }

    /// A value that the expression gave.
    pub fn quote_result(&self, expr: &Expr, value: &Stored) -> Option<String> {
        let expr = expr.underlying();
        let passed_on = if expr.is_extreme() { &expr.operands[0] } else { expr };
        if value.is_null() {
            return Some("NULL".into());
        }
        if let Some(origin) = passed_on.origin() {
            return self.quote(&origin, value);
        }
        // A piece of a private text has no form by which it could be told, so what it came from decides.
        if !self.is_made_of_measures(expr) {
            return None;
        }
        Some(value.clear_as_calculated()?.shown(QUOTED_CHARS))
    }

    fn is_made_of_measures(&self, expr: &Expr) -> bool {
        let expr = expr.underlying();
        if let Some(origin) = expr.origin() {
            return self.disclosure(&origin).is_some_and(|disclosure| disclosure.is_measure());
        }
        match &expr.op {
            Op::Call(call) if call.name == "count" => true,
            Op::Column(_) | Op::Unresolved(_) | Op::Scalar(_) | Op::Star => false,
            _ => expr.is_condition() || expr.operands.iter().all(|operand| self.is_made_of_measures(operand)),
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

    /// `, such as 'x'`, or nothing.
    pub fn example_aside(&self, expr: &Expr) -> String {
        self.example(expr).map(|example| format!(", {example}")).unwrap_or_default()
    }
}
