//! The column that a condition tests, so that a check can try the same test on the whole table.

use super::site::Site;
use crate::parse::Sql;
use crate::parse::tree::{Expr, Origin};

/// A real column that is compared either as it is, or inside a function of one argument.
pub struct TestedColumn<'a> {
    pub origin: Origin,
    pub function: Option<&'a str>,
}

impl<'a> TestedColumn<'a> {
    /// Looks inside only those `functions`.
    pub fn of(expr: &'a Expr, functions: &[&str]) -> Option<Self> {
        match (expr.function(), &expr.operands[..]) {
            (Some(function), [column]) if functions.contains(&function) => {
                Some(Self { origin: column.origin()?, function: Some(function) })
            }
            _ => Some(Self { origin: expr.origin()?, function: None }),
        }
    }

    /// Whether any row of the whole table passes the test.
    pub fn has_match(&self, site: &Site, operator: &str, value: &Expr) -> Option<bool> {
        let (table, column) = self.origin.sql_names();
        let tested = match self.function {
            Some(function) => format!("{function}({column})"),
            None => column,
        };
        site.finds(&format!("SELECT 1 FROM {table} WHERE {tested} {operator} {}", Sql(value)))
    }
}
