//! Rules for conditions that do not mean what they appear to.

use crate::checks::base::{Check, Comparison, Rule, SelectContext, Warning};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::sql_text::identifier;

pub const COMPARISON_WITH_NULL: Rule = Rule {
    name: "comparison-with-null",
    finds: "A value is compared with NULL by =, <> or IN.",
    why: "The test is never true.",
    check: Check::EachComparison(comparison_with_null),
    examples: "
        wrong: SELECT id FROM orders WHERE shipped = NULL
        warns: Use IS NULL
        fixed: SELECT id FROM orders WHERE shipped IS NULL",
};

fn comparison_with_null(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { node, left, operator, right } = comparison;
    if !matches!(right.op, Op::Null) {
        return None;
    }
    let name = cx.name(left);
    let text =
        format!("Comparing {name} with NULL by =, <> or IN is never true. Use IS NULL or IS NOT NULL.");
    let test = match (&node.op, operator) {
        (Op::Binary(_), Operator::Equals) => Some("IS NULL"),
        (Op::Binary(_), Operator::NotEquals) => Some("IS NOT NULL"),
        _ => None,
    };
    let fix = test.map(|test| Edit::replace(node, format!("{} {test}", left.written_as_operand())));
    Some(Warning::with_fix(text, fix))
}

pub const OR_WITHOUT_PARENTHESES: Rule = Rule {
    name: "or-without-parentheses",
    finds: "Alternatives for one column are joined by OR, beside an AND, with no parentheses.",
    why: "The other condition applies to only one alternative.",
    check: Check::EachExpression(or_without_parentheses),
    examples: "
        wrong: SELECT id FROM customers WHERE is_member = 'no' AND country = 'USA' OR country = 'France'
        warns: AND binds before OR
        fixed: SELECT id FROM customers WHERE is_member = 'no' AND (country = 'USA' OR country = 'France')
        right: SELECT id FROM customers WHERE (is_member = 'no' AND country = 'USA') OR country = 'France'",
};

fn or_without_parentheses(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Or), [left, right]) = node.parts() else { return None };
    let (before, after) = (left.terms(Operator::And), right.terms(Operator::And));
    // Warn only if one side of the OR is a single term, and the other is an AND with no parentheses.
    let longer_side = match (before.len(), after.len()) {
        (2.., 1) if !left.enclosed => &before,
        (1, 2..) if !right.enclosed => &after,
        _ => return None,
    };
    let column = only_column(before.last()?)?;
    let are_alternatives = only_column(after.first()?)?.is(column);
    let has_other_condition = longer_side.iter().any(|term| term.columns().all(|other| !other.is(column)));
    if !are_alternatives || !has_other_condition {
        return None;
    }
    let text = format!(
        "AND binds before OR, so the other conditions apply to only one of the alternatives for {}. \
         If they should apply to all, put the alternatives in parentheses.",
        identifier(&column.name)
    );
    // With more alternatives or several tests of the column, it is not clear where the parentheses go.
    let terms: Vec<&Expr> =
        node.terms(Operator::Or).into_iter().flat_map(|side| side.terms(Operator::And)).collect();
    let tests_it = |term: &&Expr| only_column(term).is_some_and(|other| other.is(column));
    let (alternatives, others): (Vec<&Expr>, Vec<&Expr>) = terms.into_iter().partition(tests_it);
    let joined =
        |terms: &[&Expr], by| Vec::from_iter(terms.iter().map(|term| term.written_as_term())).join(by);
    let fixed = format!("({}) AND {}", joined(&alternatives, " OR "), joined(&others, " AND "));
    let is_whole = !cx
        .nodes()
        .any(|outer| matches!(outer.op, Op::Binary(Operator::Or)) && outer.operands[0].id == node.id);
    let is_clear = is_whole && alternatives.len() == node.terms(Operator::Or).len();
    Some(Warning::with_fix(text, [Edit::replace(node, fixed)]).with_fix_only_if(is_clear))
}

fn only_column(term: &Expr) -> Option<&Column> {
    let first = term.columns().next()?;
    term.columns().all(|column| column.is(first)).then_some(first)
}

pub const SELF_COMPARISON: Rule = Rule {
    name: "self-comparison",
    finds: "Both sides of an equality are the same column, usually in a subquery that lacks an alias.",
    why: "The condition tests nothing.",
    check: Check::EachComparison(self_comparison),
    examples: "
        wrong: SELECT id, (SELECT count(*) FROM reviews WHERE customer_id = customer_id) FROM orders
        warns: the same column
        advised: SELECT id, (SELECT count(*) FROM reviews r WHERE r.customer_id = o.customer_id) FROM orders o
        gives: VALUES (1, 2), (2, 2), (3, 0), (4, 1)",
};

fn self_comparison(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, operator, right, .. } = comparison;
    if operator != Operator::Equals || !left.column()?.is(right.column()?) {
        return None;
    }
    let name = cx.name(left);
    let text = format!(
        "Both sides of {name} = {name} are the same column, so it tests nothing. \
         Put each table's alias before its column."
    );
    Some(Warning::new(text))
}

pub const WRITE_WITHOUT_WHERE: Rule = Rule {
    name: "write-without-where",
    finds: "An UPDATE or DELETE with no WHERE, in explain_sql.",
    why: "It changes every row.",
    check: Check::EachSelect(write_without_where),
    examples: "
        wrong: DELETE FROM orders
        warns: every row of orders
        right: DELETE FROM orders WHERE id = 1",
};

fn write_without_where(cx: &SelectContext) -> Option<Warning> {
    let (Action::Update(change) | Action::Delete(change)) = &cx.statement.tree.action else { return None };
    let table = &change.target.name;
    let text = format!("With no WHERE, this changes every row of {table}. Add one unless that is meant.");
    cx.core.filter.is_none().then(|| Warning::new(text))
}
