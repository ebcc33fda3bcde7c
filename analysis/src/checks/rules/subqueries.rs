//! Rules for subqueries that do not give the list or the single value that the author expects.

use std::rc::Rc;

use crate::checks::base::variations::is_null;
use crate::checks::base::{Check, Comparison, Rule, SelectContext, Warning, keys};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::sql_text::identifier;

pub const OUTER_COLUMN_IN_SUBQUERY: Rule = Rule {
    name: "outer-column-in-subquery",
    finds: "The subquery of an IN selects a column that only the outer query has.",
    why: "Each row is compared with itself, so IN tests nothing.",
    check: Check::EachExpression(outer_column_in_subquery),
    examples: "
        wrong: SELECT id FROM customers WHERE country IN (SELECT country FROM orders)
        warns: orders has no column country
        advised: SELECT id FROM customers WHERE id IN (SELECT customer_id FROM orders)
        gives: VALUES (1), (2), (3)",
};

fn outer_column_in_subquery(_: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::InSelect(list), [value]) = node.parts() else { return None };
    let item = list.first_output()?.column()?;
    if !value.column()?.is(item) {
        return None;
    }
    let inner = &list.first.from.first()?.source.name;
    Some(Warning::new(format!(
        "{inner} has no column {}, so the subquery gives the outer row's own value, and IN tests nothing. \
         Select a column of {inner}, or join it to a table that has one.",
        item.name
    )))
}

pub const NULL_IN_NOT_IN: Rule = Rule {
    name: "null-in-not-in",
    finds: "The subquery of a NOT IN gives a NULL.",
    why: "The test is never true.",
    check: Check::EachExpression(null_in_not_in),
    examples: "
        wrong: SELECT name FROM customers WHERE id NOT IN (SELECT referred_by FROM customers)
        warns: Add WHERE referred_by IS NOT NULL
        fixed: SELECT name FROM customers WHERE id NOT IN (SELECT referred_by FROM customers WHERE referred_by IS NOT NULL)",
};

fn null_in_not_in(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Not, [Expr { op: Op::InSelect(list), .. }]) = node.parts() else { return None };
    let [Output { expr: item, .. }] = &list.first.outputs[..] else { return None };
    let has_null = match cx.outcome {
        Some(_) => query_gives_null(cx, list),
        None => whole_column_has_null(cx, &list.first, item)?,
    };
    if !has_null {
        return None;
    }
    let name = item.column().map_or("...".into(), |column| identifier(&column.name));
    let text = format!(
        "The NOT IN list holds a NULL, so the test is never true. \
         Add WHERE {name} IS NOT NULL to the subquery, or use NOT EXISTS."
    );
    let fix = Edit::add_condition(&list.first, format!("{} IS NOT NULL", item.written_as_operand()));
    Some(Warning::with_fix(text, fix))
}

/// For a value that is not in the list, IN gives NULL if the list holds a NULL, and otherwise false.
fn query_gives_null(cx: &SelectContext, list: &Rc<Select>) -> bool {
    let unlikely_value = Expr::leaf(Op::Verbatim("x'00ff00'".into()));
    let is_listed = Expr::new(Op::InSelect(Rc::clone(list)), [unlikely_value]);
    cx.has_row(Core { filter: Some(is_null(is_listed)), ..Core::default() })
}

/// For when the subquery may not be run. `None` unless it selects a whole column of one table.
fn whole_column_has_null(cx: &SelectContext, list: &Core, item: &Expr) -> Option<bool> {
    if list.filter.is_some() || list.from.len() != 1 {
        return None;
    }
    let (table, column) = item.origin()?.sql_names();
    cx.finds(&format!("SELECT 1 FROM {table} WHERE {column} IS NULL"))
}

pub const MULTI_ROW_SUBQUERY: Rule = Rule {
    name: "multi-row-subquery",
    finds: "A subquery that is used as one value gives several.",
    why: "SQLite uses the first, and ignores the rest.",
    check: Check::EachExpression(multi_row_subquery),
    examples: "
        wrong: SELECT id FROM orders WHERE customer_id = (SELECT id FROM customers WHERE country = 'USA')
        warns: several values
        fixed: SELECT id FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE country = 'USA')",
};

fn multi_row_subquery(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let Op::Scalar(select) = &node.op else { return None };
    // With an ORDER BY, the author has chosen which row is the first.
    if keys::has_at_most_one_row(select)
        || !select.order.is_empty()
        || keys::repeats_none_of(cx, &select.first, &[])
    {
        return None;
    }
    let mut two_values = Select::clone(select);
    two_values.first.distinct = true;
    two_values.limit = Some(Expr::integer(2));
    if cx.run(&two_values)?.len() < 2 {
        return None;
    }
    let subquery = cx.name(node);
    let text = format!(
        "The subquery {subquery} gives several values, and SQLite uses only the first. Use IN, or a join."
    );
    let is_its_equality = |comparison: &Comparison| {
        comparison.right.id == node.id && matches!(comparison.node.op, Op::Binary(Operator::Equals))
    };
    let as_list = |comparison: Comparison| {
        Edit::replace(
            comparison.node,
            format!("{} IN {}", comparison.left.written_as_operand(), node.written()),
        )
    };
    Some(Warning::with_fix(text, cx.comparisons().find(is_its_equality).map(as_list)))
}

pub const UNION_DROPS_AMOUNTS: Rule = Rule {
    name: "union-drops-amounts",
    finds: "The rows of a UNION are summed or averaged.",
    why: "UNION keeps only one of equal rows.",
    check: Check::EachExpression(union_drops_amounts),
    examples: "
        wrong: SELECT sum(n) FROM (SELECT stars n FROM reviews UNION SELECT units FROM revenue)
        warns: Use UNION ALL
        fixed: SELECT 62
        right: SELECT sum(freight) FROM (SELECT id, freight FROM orders WHERE id < 3 UNION SELECT id, freight FROM orders WHERE id > 1)",
};

fn union_drops_amounts(_: &SelectContext, node: &Expr) -> Option<Warning> {
    node.function().filter(|name| matches!(*name, "sum" | "total" | "avg"))?;
    let union =
        node.columns().find_map(|column| column.source.select().filter(|select| select.is_compound()))?;
    // Parts that read the same table may give the same row, which UNION is then meant to drop.
    let tables = |core: &Core| Vec::from_iter(core.sources().map(|source| source.full_name()));
    let overlaps = union
        .combined
        .iter()
        .any(|(_, core)| tables(core).iter().any(|name| tables(&union.first).contains(name)));
    if overlaps || union.combined.iter().any(|(operator, _)| *operator != CompoundOperator::Union) {
        return None;
    }
    let combined =
        union.combined.iter().map(|(_, core)| (CompoundOperator::UnionAll, core.clone())).collect();
    let fix = Edit::replace_query(union, Select { combined, ..union.clone() }.edited(&[]))?;
    let text = "UNION keeps only one of equal rows, so equal amounts count once. Use UNION ALL.";
    Some(Warning::if_fix_matters(text.into(), [fix]).suspected())
}
