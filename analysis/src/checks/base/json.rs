//! Recognises an expression that reads a value out of a column of JSON.

use super::select::SelectContext;
use crate::parse::tree::*;
use crate::schema::{Shape, Stored};
use crate::sql_text::string_literal;

/// The type of a key's values is judged from this many of the table's first rows.
const SAMPLED_ROWS: usize = 2000;

/// `body -> 'key'`, `body ->> 'key'` or `json_extract(body, '$.key')`, on a stored column.
pub struct JsonExtraction<'a> {
    pub document: &'a Expr,
    pub origin: Origin,
    /// As an SQL literal.
    pub path: String,
    /// The operator is `->`, which leaves a string in its JSON quotes.
    pub gives_json: bool,
}

impl<'a> JsonExtraction<'a> {
    pub fn of(expr: &'a Expr) -> Option<Self> {
        let [document, path] = &expr.operands[..] else { return None };
        let gives_json = matches!(expr.op, Op::Binary(Operator::ArrowRight));
        let gives_value = matches!(expr.op, Op::Binary(Operator::ArrowRightShift))
            || expr.function() == Some("json_extract");
        if !gives_json && !gives_value {
            return None;
        }
        Some(Self { document, origin: document.origin()?, path: string_literal(path.text()?), gives_json })
    }

    /// A query for what the path gives with `operator`, as the column `value`. It is NULL for invalid JSON.
    pub fn select(&self, operator: &str) -> String {
        let (table, column) = self.origin.sql_names();
        format!(
            "SELECT CASE WHEN json_valid({column}, 9) THEN {column} {operator} {} END AS value FROM {table}",
            self.path
        )
    }

    /// `None` if there are no values, or they are of several kinds.
    pub fn shape(&self, cx: &SelectContext) -> Option<Shape> {
        if self.gives_json {
            return None;
        }
        let values = format!(
            "SELECT value FROM ({} LIMIT {SAMPLED_ROWS}) WHERE value IS NOT NULL",
            self.select("->>")
        );
        let kinds = "count(*), sum(typeof(value) = 'integer'), sum(typeof(value) <> 'text'), \
                     sum(CAST(value AS REAL) = CAST(value AS TEXT))";
        let row = cx.rows(&format!("SELECT {kinds} FROM ({values})"))?.pop()?;
        let counts: Option<Vec<u64>> = row.iter().map(Stored::as_count).collect();
        match counts?[..] {
            [all, integers, ..] if integers == all => Some(Shape::Integer),
            [all, _, numbers, _] if numbers == all => Some(Shape::Real),
            [all, _, _, numeric_texts] if numeric_texts == all => Some(Shape::NumericText),
            _ => None,
        }
    }

    /// The same extraction written with `->>`, which gives an SQL value.
    pub fn as_value(&self) -> String {
        format!("{} ->> {}", self.document.written(), self.path)
    }
}
