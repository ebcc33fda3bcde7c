//! Finds the values whose order affects a SELECT's result.

use super::select::SelectContext;
use crate::parse::tree::*;
use crate::words::is_an_id;

pub struct OrderedValue<'a> {
    pub value: &'a Expr,
    /// What the value is compared with, if it is in a comparison.
    pub bound: Option<&'a Expr>,
    /// The order decides only how the rows are sorted, not which rows are returned.
    pub only_sorts: bool,
}

impl<'a> SelectContext<'a> {
    /// Every value that the query sorts by, takes the min() or max() of, or compares with a bound.
    pub fn ordered_values(&self) -> Vec<OrderedValue<'a>> {
        let unbounded = |value| OrderedValue { value, bound: None, only_sorts: false };
        let only_sorts = self.select.limit.is_none();
        let mut values: Vec<OrderedValue> = significant_keys(self.sort_keys().into_iter())
            .map(|value| OrderedValue { only_sorts, ..unbounded(value) })
            .collect();
        for node in self.nodes() {
            let window_order = node.window().into_iter().flat_map(|window| &window.order);
            values.extend(significant_keys(window_order.map(|term| &term.expr)).map(unbounded));
            if matches!(node.function(), Some("min" | "max")) {
                values.extend(node.operands.iter().map(unbounded));
            }
        }
        // `a.id < b.id` only serves to take each pair once, so any order will do.
        for comparison in self.comparisons().filter(|comparison| {
            comparison.is_ordering() && !(is_id(comparison.left) && is_id(comparison.right))
        }) {
            values.push(OrderedValue { bound: Some(comparison.right), ..unbounded(comparison.left) });
            values.push(OrderedValue { bound: Some(comparison.left), ..unbounded(comparison.right) });
        }
        values
    }
}

/// Leaves out an id that follows another sort key. It only breaks ties, so any order will do.
fn significant_keys<'a>(keys: impl Iterator<Item = &'a Expr>) -> impl Iterator<Item = &'a Expr> {
    keys.enumerate().filter(move |(place, key)| *place == 0 || !is_id(key)).map(|(_, key)| key)
}

fn is_id(value: &Expr) -> bool {
    value.column().is_some_and(|column| is_an_id(&column.name))
}
