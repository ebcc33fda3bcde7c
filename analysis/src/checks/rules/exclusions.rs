//! The rule for a test of single rows where the question is about things that have no such row.

use std::rc::Rc;

use crate::checks::base::{Check, Rule, SelectContext, Warning, is_marker, keys};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Marker;

const WORDS_FOR_NONE: [&str; 4] = ["no", "none", "never", "without"];

pub const EXCLUSION_ON_MANY_SIDE: Rule = Rule {
    name: "exclusion-on-many-side",
    finds: "<> or IS NULL on single rows is used to find the things that have no such row.",
    why: "It tests each row alone, so an order of a drink and a cake passes as having no drink.",
    check: Check::Custom(exclusion_on_many_side),
    examples: r#"
        wrong: SELECT DISTINCT o.id FROM orders o JOIN "order lines" ON order_id = o.id JOIN products p ON p.id = product_id WHERE kind <> 'drink'
        warns: NOT EXISTS
        advised: SELECT id FROM orders EXCEPT SELECT order_id FROM "order lines" JOIN products p ON p.id = product_id WHERE kind = 'drink'
        gives: SELECT 4
        right: SELECT o.id FROM orders o JOIN customers c ON c.id = customer_id WHERE country <> 'USA'
        wrong: SELECT DISTINCT c.name FROM customers c JOIN orders o ON o.customer_id = c.id WHERE o.placed <> '1997-01-05 09:00:00'
        asked: Which customers placed no order at that time?
        warns: NOT EXISTS
        fixed: VALUES ('Ben'), ('Cai')
        wrong: SELECT DISTINCT basket_id FROM scans WHERE aisle <> 'deli'
        asked: Which baskets had no deli item?
        warns: only drops single rows
        fixed: VALUES (3), (4)"#,
};

fn exclusion_on_many_side(cx: &SelectContext) -> Vec<Warning> {
    if cx.core.from.len() > 1 && !cx.core.is_aggregated() {
        cx.core
            .filter
            .iter()
            .flat_map(Expr::nodes)
            .filter_map(|node| incomplete_exclusion(cx, node))
            .collect()
    } else if cx.question_has_any(&WORDS_FOR_NONE) || cx.question_has_any(&["are not"]) {
        cx.core
            .filter_terms()
            .into_iter()
            .filter_map(|term| excluded_from_distinct_values(cx, term))
            .collect()
    } else {
        Vec::new()
    }
}

fn incomplete_exclusion(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let core = cx.core;
    let (tested, opposite, value) = match node.parts() {
        (Op::Binary(Operator::NotEquals), [tested, value @ Expr { op: Op::Text(_), .. }]) => {
            (tested, Operator::Equals, value)
        }
        (Op::Binary(Operator::Is), [tested, value @ Expr { op: Op::Null, .. }]) => {
            (tested, Operator::IsNot, value)
        }
        _ => return None,
    };
    let (many, one) = (&tested.column()?.source, only_source_shown(core)?);
    let is_anti_join = opposite == Operator::IsNot;
    let is_plausible = if is_anti_join {
        // With a single LEFT JOIN, IS NULL is a correct anti-join. With a chain of two, it is not.
        core.from.len() > 2 && core.is_left_joined(many) && cx.is_never_null(tested)
    } else {
        // `<> 'NA'` is only meant to leave out missing values.
        !tested
            .origin()
            .is_some_and(|origin| cx.markers(&origin).iter().any(|&(marker, _)| is_marker(value, marker)))
    };
    if !is_plausible || keys::determined(cx, core, &[one.id], &[]).contains(&many.id) {
        return None;
    }
    // Probe for a row of the result that also passes the opposite test on the many side.
    let outputs = keys::row_key(one)?.into_iter().map(Output::of).collect();
    let kept = Core { outputs, ..cx.base_rows() };
    let opposite = Expr::binary(tested.clone(), opposite, value.clone());
    let other_terms = core.filter_terms().into_iter().filter(|term| !term.reads(many)).cloned();
    let matching = Core { filter: Some(other_terms.fold(opposite.clone(), Expr::and)), ..kept.clone() };
    if !cx.has_row(Select { combined: vec![(CompoundOperator::Intersect, matching)], ..kept.into() }) {
        return None;
    }
    let (test, what) = if is_anti_join {
        (format!("{} IS NULL", cx.name(tested)), format!("have a match in {}", many.name))
    } else {
        (format!("{} <> {}", cx.name(tested), cx.name(value)), format!("match {}", cx.name(value)))
    };
    let text = format!(
        "{test} only drops single rows of the join, so the result still has rows of {} that also {what}. \
         For those that have none, use NOT IN, NOT EXISTS or EXCEPT.",
        one.name
    );
    // `<>` may also mean "has something that is not a drink", so fix it only if the question asks for none.
    let asks_for_none = cx.question_has_any(&WORDS_FOR_NONE);
    let fix = keys::identifying_column(cx, one).filter(|_| is_anti_join || asks_for_none).and_then(|key| {
        let matches =
            Core { outputs: vec![Output::of(key.clone())], filter: Some(opposite), ..cx.base_rows() };
        let matches = Select::from(matches).edited(&[]);
        Edit::add_condition(core, format!("{} NOT IN ({matches})", key.written()))
    });
    Some(Warning::with_fix(text, fix))
}

/// The one source that all the outputs are columns of.
fn only_source_shown(core: &Core) -> Option<&Rc<Source>> {
    let source = &core.outputs.first()?.expr.column()?.source;
    let is_its_column =
        |output: &Output| output.expr.column().is_some_and(|column| column.source.id == source.id);
    core.outputs.iter().all(is_its_column).then_some(source)
}

/// The same mistake with no join, where the things are the distinct values of a column.
fn excluded_from_distinct_values(cx: &SelectContext, term: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::NotEquals), [tested, value @ Expr { op: Op::Text(_), .. }]) = term.parts()
    else {
        return None;
    };
    let [Output { expr: output, .. }] = &cx.core.outputs[..] else { return None };
    let thing = match output.parts() {
        (Op::Call(call), [counted]) if call.name == "count" && call.distinct => counted,
        _ if cx.core.distinct => output,
        _ => return None,
    };
    if thing.column()?.is(tested.column()?)
        || Marker::word(value.text()?).is_some()
        || !cx.core.groups.is_empty()
    {
        return None;
    }
    let equality = Expr::binary(tested.clone(), Operator::Equals, value.clone());
    let is_present = Expr::binary(thing.clone(), Operator::IsNot, Expr::leaf(Op::Null));
    let filter =
        cx.core.filter_with_only(|other| other.id != term.id).into_iter().chain([equality, is_present]);
    let matches =
        Core { outputs: vec![Output::of(thing.clone())], filter: filter.reduce(Expr::and), ..cx.base_rows() };
    let fixed = format!("{} NOT IN ({})", thing.written(), Select::from(matches).edited(&[]));
    let text = format!(
        "{} only drops single rows, so a value of {} that also has {} is kept. For those that never have it, use {fixed}.",
        cx.name(term),
        cx.name(thing),
        cx.name(value)
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(term, fixed)]).suspected())
}
