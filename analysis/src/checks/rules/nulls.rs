//! Rules for NULLs that fall out of a test or a sum, and for rows with no value that count as 0.

use crate::checks::base::{Check, Comparison, Rule, SelectContext, Warning};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Marker, Shape};
use crate::sql_text::string_literal;
use crate::text::listed;
use crate::words::stems;

const LABELS_OF_THE_REST: &str = "other unknown missing none rest n";

pub const NULL_FAILS_TEST: Rule = Rule {
    name: "null-fails-test",
    finds: "<>, NOT IN or NOT LIKE tests a column that has NULLs, or a CASE gives those rows the label of its ELSE.",
    why: "A NULL passes neither a test nor its opposite.",
    check: Check::EachExpression(null_fails_test),
    examples: "
        wrong: SELECT count(*) FROM tickets WHERE state <> 'done'
        warns: state IS NOT 'done'
        fixed: SELECT 2
        right: SELECT count(*) FROM tickets WHERE state <> 'done' AND state IS NOT NULL
        wrong: SELECT count(*) FROM tickets WHERE state NOT IN ('done', 'open')
        warns: OR state IS NULL
        fixed: SELECT 1
        wrong: SELECT CASE WHEN price < 4 THEN 'cheap' ELSE 'dear' END, count(*) FROM products GROUP BY 1
        warns: get the label 'dear'
        fixed: VALUES ('cheap', 2), ('dear', 2)",
};

fn null_fails_test(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (tested, excluded) = match node.parts() {
        (Op::Binary(Operator::NotEquals), [tested, value]) => (tested, std::slice::from_ref(value)),
        (Op::Not, [Expr { op: Op::In | Op::Like(_), operands, .. }]) => operands.split_first()?,
        (Op::Case { has_base: false }, _) => return null_falls_into_else(cx, node),
        _ => return None,
    };
    // An author who leaves out '' or 0 wants only real values.
    let is_real_value = |value: &Expr| match &value.op {
        Op::Text(text) => Marker::word(text).is_none() && !text.eq_ignore_ascii_case("unknown"),
        _ => value.number().is_some_and(|number| number > 0.0),
    };
    // The NULLs would only add a group of their own.
    let is_grouped = cx.core.groups.iter().any(|group| group.is_same_as(tested));
    let wants_a_value = cx.question_has_any(&["other than", "different", "another"]);
    if wants_a_value || !excluded.iter().all(is_real_value) || is_grouped || !has_unhandled_nulls(cx, tested)
    {
        return None;
    }
    let fixed = match (&node.op, excluded) {
        (Op::Binary(_), [value]) => format!("{} IS NOT {}", tested.written(), value.written()),
        _ => format!("({} OR {} IS NULL)", node.written(), tested.written()),
    };
    let text = format!(
        "{} also leaves out the rows where {} is NULL. To keep them, write {fixed}.",
        cx.name(node),
        cx.name(tested)
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(node, fixed)]).suspected())
}

fn null_falls_into_else(cx: &SelectContext, case: &Expr) -> Option<Warning> {
    let (otherwise, branches) = case.operands.split_last()?;
    let label = otherwise.text().filter(|label| stems(label).is_disjoint(&stems(LABELS_OF_THE_REST)))?;
    let tests: Vec<Comparison> =
        branches.iter().step_by(2).map(|when| Comparison::made_by(when).pop()).collect::<Option<_>>()?;
    let tested = tests.first()?.left;
    let is_banded = tests.iter().all(|test| test.is_ordering() && test.left.is_same_as(tested));
    if !is_banded
        || !cx.core.groups.iter().any(|group| group.is_same_as(case))
        || !has_unhandled_nulls(cx, tested)
    {
        return None;
    }
    let (name, test) = (cx.name(tested), format!("{} IS NOT NULL", tested.written()));
    let text = format!(
        "The rows where {name} is NULL pass no WHEN, so they get the label {}. Add WHERE {test}.",
        string_literal(label)
    );
    Some(Warning::if_fix_matters(text, [Edit::add_condition(cx.core, test)?]).suspected())
}

/// Whether the column has NULLs, and the SELECT does not test for them.
fn has_unhandled_nulls(cx: &SelectContext, column: &Expr) -> bool {
    let is_handled = cx.nodes().filter_map(Expr::tested_for_null).any(|value| value.is_same_as(column));
    !is_handled
        && !column.columns().any(|column| cx.core.is_outer_joined(&column.source))
        && column.origin().is_some_and(|origin| cx.profile(&origin).is_some_and(|profile| profile.nulls > 0))
}

pub const NULL_IN_CALCULATION: Rule = Rule {
    name: "null-in-calculation",
    finds: "A column with NULLs is added to another inside sum(), or its share is taken of all rows.",
    why: "The first drops the other value too, and the second counts an unknown as a no.",
    check: Check::EachExpression(null_in_calculation),
    examples: "
        wrong: SELECT sum(id + price) FROM products
        warns: Use coalesce(price, 0)
        fixed: SELECT 29.0
        wrong: SELECT 100.0 * sum(price > 4) / count(*) FROM products
        warns: divide by count(price)
        fixed: SELECT 50.0",
};

fn null_in_calculation(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    match (node.parts(), node.function()) {
        ((_, [sum @ Expr { op: Op::Binary(Operator::Add), .. }]), Some("sum" | "total")) => {
            let terms = sum.terms(Operator::Add);
            let is_all_columns = terms.iter().all(|term| term.column().is_some());
            let nullable: Vec<&Expr> =
                terms.into_iter().filter(|term| is_all_columns && has_unhandled_nulls(cx, term)).collect();
            let as_zero = |term: &Expr| format!("coalesce({}, 0)", term.written());
            let fixes: Vec<String> = nullable.iter().map(|term| as_zero(term)).collect();
            let text = format!(
                "A sum with a NULL in it is NULL, so {} loses the row's other values too. Use {}.",
                cx.name(node),
                listed(&fixes, "and")
            );
            let fix = nullable.iter().map(|term| Edit::replace(term, as_zero(term)));
            (!nullable.is_empty()).then(|| Warning::if_fix_matters(text, fix).suspected())
        }
        ((Op::Binary(Operator::Divide), [part, whole]), _) => {
            // A NULL in a test for equality often means "none", but one in a test of size means "unknown".
            let [test] = part.nodes().flat_map(Comparison::made_by).collect::<Vec<_>>()[..] else {
                return None;
            };
            let is_a_measure = cx.shape(test.left).is_some_and(Shape::is_number) && test.right.is_constant();
            if !whole.is_count_of_rows()
                || !test.is_ordering()
                || !is_a_measure
                || !has_unhandled_nulls(cx, test.left)
            {
                return None;
            }
            let fixed = format!("count({})", test.left.written());
            let text = format!(
                "count(*) includes the rows where {} is NULL, which cannot pass the test. To leave them out, divide by {fixed}.",
                cx.name(test.left)
            );
            let asks_about_all = cx.question_has_any(&["all", "every"]);
            (!asks_about_all)
                .then(|| Warning::if_fix_matters(text, [Edit::replace(whole, fixed)]).suspected())
        }
        _ => None,
    }
}

pub const ZEROS_IN_AVERAGE: Rule = Rule {
    name: "zeros-in-average",
    finds: "avg() is given a CASE that picks some rows' values, and has ELSE 0.",
    why: "The other rows are averaged too, as 0.",
    check: Check::EachExpression(zeros_in_average),
    examples: "
        wrong: SELECT avg(CASE WHEN kind = 'drink' THEN price ELSE 0 END) FROM products
        warns: Write ELSE NULL
        fixed: SELECT 2.5
        right: SELECT avg(CASE WHEN kind = 'drink' THEN 1 ELSE 0 END), avg(CASE WHEN price > 3 THEN price ELSE 0 END) FROM products",
};

fn zeros_in_average(_: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Some("avg"), [choice]) = (node.function(), &node.operands[..]) else { return None };
    let ([value, otherwise], [test, ..]) = (&choice.branches()?[..], &choice.operands[..]) else {
        return None;
    };
    // A test of the value itself replaces some of its values by 0 on purpose.
    let tests_the_value = test.columns().any(|tested| value.columns().any(|column| column.is(tested)));
    let text = "With ELSE 0, avg() also counts the rows that fail the test, as 0. Write ELSE NULL to leave them out.";
    (otherwise.number() == Some(0.0) && !value.is_constant() && !tests_the_value)
        .then(|| Warning::if_fix_matters(text.into(), [Edit::replace(otherwise, "NULL".into())]).suspected())
}
