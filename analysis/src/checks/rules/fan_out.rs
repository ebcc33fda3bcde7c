//! Rules for fan-out: a one-to-many join repeats the rows that are summed or counted.

use std::rc::Rc;

use crate::checks::base::variations::{call, count_distinct, count_rows, is_more_than, over};
use crate::checks::base::{Check, Rule, SelectContext, Warning, keys, unrepeat};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;

pub const JOIN_REPEATS_ROWS: Rule = Rule {
    name: "join-repeats-rows",
    finds: "A join repeats the rows that are summed, averaged or counted.",
    why: "Each row is included once for each of its matches.",
    check: Check::EachExpression(join_repeats_rows),
    examples: r#"
        wrong: SELECT sum(freight) FROM orders o JOIN "order lines" l ON l.order_id = o.id
        warns: The join to order lines repeats rows of orders, so sum(orders.freight)
        fixed: SELECT sum(freight) FROM orders
        right: SELECT sum(quantity * price) FROM "order lines" l JOIN products p ON l.product_id = p.id JOIN orders o ON o.id = order_id
        wrong: SELECT country, count(c.id) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY country
        warns: test orders with IN
        fixed: VALUES ('France', 1), ('USA', 2)
        right: SELECT c.name, count(c.id) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.id
        wrong: SELECT c.id, count(*) FROM customers c JOIN orders o ON o.customer_id = c.id JOIN reviews r ON r.customer_id = c.id GROUP BY 1
        warns: repeats rows of reviews
        advised: SELECT c.id, count(DISTINCT r.id) FROM customers c JOIN orders o ON o.customer_id = c.id JOIN reviews r ON r.customer_id = c.id GROUP BY 1
        gives: VALUES (1, 2), (3, 1)
        wrong: SELECT sum(freight) FROM orders o JOIN "order lines" ON order_id = o.id JOIN products p ON p.id = product_id WHERE price < 5
        warns: with IN
        fixed: SELECT sum(freight) FROM orders
        wrong: SELECT sum(freight), avg(quantity), count(l.order_id) FROM orders o JOIN "order lines" l ON l.order_id = o.id
        warns: aggregate order lines in a subquery
        fixed: SELECT 42.0, 2.5, 6
        wrong: WITH o AS (SELECT * FROM orders WHERE freight > 0) SELECT sum(freight + quantity) FROM o JOIN "order lines" ON order_id = id
        warns: repeats rows of o,
        advised: SELECT sum(freight + n) FROM orders JOIN (SELECT order_id, sum(quantity) n FROM "order lines" GROUP BY 1) ON order_id = id
        gives: SELECT 57.0
        right: SELECT sum(CASE WHEN kind = 'drink' THEN quantity END), sum(kind = 'sweet') FROM "order lines" JOIN products ON product_id = id"#,
};

fn join_repeats_rows(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    // If a join condition is wrong, that is the cause, and the advice below would mislead.
    if cx.core.from.len() < 2 || cx.statement.has_wrong_join.get() || !is_changed_by_repeats(cx, node) {
        return None;
    }
    if cx.nodes().filter_map(|outer| MatchedShare::of(cx, outer)).any(|share| share.whole.id == node.id) {
        return None;
    }
    for sources in measured_sources(cx, node) {
        let Some(culprit) = repeating_source(cx, cx.core, &sources, &cx.core.groups) else { continue };
        let measured = sources[0];
        let (advice, fix) = remedy(cx, node, &sources, culprit);
        let text = format!(
            "The join to {} repeats rows of {}, so {} includes them more than once. {advice}.",
            culprit.name,
            measured.name,
            cx.name(node)
        );
        return Some(Warning::with_fix(text, fix));
    }
    None
}

/// The advice, with the edit that follows it if there is one.
fn remedy(
    cx: &SelectContext,
    aggregate: &Expr,
    measured: &[&Rc<Source>],
    culprit: &Rc<Source>,
) -> (String, Option<Edit>) {
    let (name, ids) = (&culprit.name, Vec::from_iter(measured.iter().map(|source| source.id)));
    // Only the question can tell which rows count(*) is meant to count.
    let counts_rows = |node: &Expr| is_count(node) && node.operands.iter().all(Expr::is_constant);
    let is_asked_about = source_named_in_question(cx).is_some_and(|source| source.id == measured[0].id);
    let is_clear = is_asked_about || !cx.nodes().any(counts_rows);
    // An author who starts from the many side may want a value once for each of its rows, as seats for each flight.
    let kept = keys::determined(cx, cx.core, &ids, &[]);
    let starts_from_it = kept.contains(&cx.core.from[0].source.id);
    if is_clear
        && starts_from_it
        && let Some(fix) = unrepeat::test_with_in(cx, &kept)
    {
        return (
            format!("Unless that is meant, drop that join, and test {name} with IN if it picks rows"),
            Some(fix),
        );
    }
    let key = keys::identifying_column(cx, measured[0]);
    if let Some(once) = key.as_ref().and_then(|key| aggregate_once(cx, aggregate, measured[0], key)) {
        return (
            format!("Use {once}"),
            Some(Edit::replace(aggregate, once)).filter(|_| is_asked_about || !counts_rows(aggregate)),
        );
    }
    // That fix makes count(*) count the rows of the many side, which is sure only if it is shown by itself.
    let counts_the_many = |count: &Expr| !is_asked_about && cx.outputs().any(|output| output.id == count.id);
    let is_sure = starts_from_it
        && !counts_rows(aggregate)
        && cx.nodes().filter(|node| counts_rows(node)).all(counts_the_many);
    let fix = unrepeat::aggregate_first(cx, culprit).filter(|_| is_sure);
    (format!("Unless that is meant, aggregate {name} in a subquery before the join"), fix)
}

/// For each amount in the aggregate, the sources whose rows should be included only once.
fn measured_sources<'a>(cx: &SelectContext<'a>, aggregate: &'a Expr) -> Vec<Vec<&'a Rc<Source>>> {
    let mut measured: Vec<Vec<&Rc<Source>>> = Vec::new();
    for amount in aggregate.operands.iter().flat_map(amounts) {
        measured.push(amount.into_iter().map(|column| &column.source).collect());
    }
    if is_count(aggregate) {
        // Counting a group's own key counts the rows joined to it, as count(*) does.
        let one_per_group = keys::determined(cx, cx.core, &[], &cx.core.grouped_columns());
        measured.retain(|sources| sources.iter().any(|source| !one_per_group.contains(&source.id)));
        if measured.is_empty()
            && let Some(counted) = source_named_in_question(cx).or_else(|| source_in_double_fan_out(cx))
            && !one_per_group.contains(&counted.id)
        {
            measured.push(vec![counted]);
        }
    }
    measured
}

/// The source that the question names after "how many" or "number of".
fn source_named_in_question<'a>(cx: &SelectContext<'a>) -> Option<&'a Rc<Source>> {
    cx.core.sources().find(|source| cx.is_outermost && cx.question_counts_rows_of(source))
}

/// With two separate one-to-many joins, each row is a pair, so count(*) is not the count of any table's rows.
/// Returns the last source that is not grouped by, as the one that was probably meant.
fn source_in_double_fan_out<'a>(cx: &SelectContext<'a>) -> Option<&'a Rc<Source>> {
    let core = cx.core;
    let sources: Vec<&Rc<Source>> = core.sources().collect();
    let has_pairs = sources.len() > 2
        && sources.iter().all(|source| source.table().is_some_and(|table| !table.unique_keys.is_empty()))
        && !sources.iter().any(|source| keys::repeats_none_of(cx, core, &[source.id]));
    if !has_pairs {
        return None;
    }
    let grouped = core.grouped_columns();
    sources.into_iter().rfind(|source| grouped.iter().all(|column| column.source.id != source.id))
}

/// SQL for the aggregate that includes each row of `measured` once: count(DISTINCT key) for a count, and max() for a
/// sum if each group has only one such row.
fn aggregate_once(cx: &SelectContext, aggregate: &Expr, measured: &Source, key: &Expr) -> Option<String> {
    if !aggregate.is_aggregate() || aggregate.has_filter() {
        return None;
    }
    let counts_every_row =
        |value: &Expr| value.is_constant() || value.is_same_as(key) || cx.is_never_null(value);
    match (aggregate.function()?, &aggregate.operands[..]) {
        ("count", counted) if counted.iter().all(counts_every_row) => Some(count_distinct(key).written()),
        ("sum", [amount])
            if amount.columns().all(|column| column.source.id == measured.id)
                && cx.run(&cx.groups_having(is_more_than(count_distinct(key), 1)).into())?.is_empty() =>
        {
            // Adding 0 converts text to a number, as sum() does.
            let is_text = cx.shape(amount).is_some_and(Shape::is_text);
            Some(format!("max({}{})", amount.written_as_operand(), if is_text { " + 0" } else { "" }))
        }
        _ => None,
    }
}

pub const SHARE_OF_REPEATED_ROWS: Rule = Rule {
    name: "share-of-repeated-rows",
    finds: "The share of rows that have a match in a LEFT JOIN is calculated, and some have several.",
    why: "Such a row counts several times in the numerator.",
    check: Check::EachExpression(share_of_repeated_rows),
    examples: "
        wrong: SELECT 100.0 * count(r.id) / count(c.id) FROM customers c LEFT JOIN reviews r ON r.customer_id = c.id
        warns: several rows of reviews
        fixed: SELECT 50.0
        wrong: SELECT 100.0 * count(r.id) / count(DISTINCT c.id) FROM customers c LEFT JOIN reviews r ON r.customer_id = c.id
        warns: several rows of reviews
        fixed: SELECT 50.0
        right: SELECT 1.0 * count(r.id) / count(DISTINCT c.id) FROM customers c LEFT JOIN reviews r ON r.customer_id = c.id",
};

/// `count(matches) / count(rows)`, where the matches come from a LEFT JOIN.
struct MatchedShare<'a> {
    part: &'a Expr,
    whole: &'a Expr,
    many: &'a Rc<Source>,
}

impl<'a> MatchedShare<'a> {
    fn of(cx: &SelectContext<'a>, node: &'a Expr) -> Option<Self> {
        let (Op::Binary(Operator::Divide), [scaled, whole]) = node.parts() else { return None };
        let part = scaled.nodes().find(|part| is_count(part) && part.is_aggregate() && !part.has_filter())?;
        let many = &part.operands.first()?.column()?.source;
        let is_distinct = |count: &Expr| matches!(&count.op, Op::Call(call) if call.distinct);
        // Over distinct rows, it may be the average number of matches.
        let is_percent = cx
            .nodes()
            .filter_map(Expr::multiplied_by_100)
            .any(|value| [part.id, node.id].contains(&value.id));
        let is_left_joined = matches!(&cx.core.from[..], [_, join] if join.kind == JoinKind::Left && join.source.id == many.id);
        let is_a_share = is_count(whole)
            && !whole.reads(many)
            && !whole.has_filter()
            && !is_distinct(part)
            && (is_percent || !is_distinct(whole));
        (is_left_joined && is_a_share).then_some(Self { part, whole, many })
    }
}

fn share_of_repeated_rows(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let MatchedShare { part, whole, many } = MatchedShare::of(cx, node)?;
    let one = &cx.core.from[0].source;
    repeating_source(cx, cx.core, &[one], &cx.core.groups)?;
    let key = match whole.parts() {
        (Op::Call(call), [counted]) if call.distinct => counted.clone(),
        _ => keys::identifying_column(cx, one)?,
    };
    let all = count_distinct(&key).written();
    let matched = format!("{all} FILTER (WHERE {} IS NOT NULL)", part.operands[0].written());
    let text = format!(
        "A row of {} that matches several rows of {} is counted once for each. For the share that have a match, divide {matched} by {all}.",
        one.name, many.name
    );
    Some(Warning::with_fix(text, [Edit::replace(part, matched), Edit::replace(whole, all)]))
}

pub const VIEW_REPEATS_ROWS: Rule = Rule {
    name: "view-repeats-rows",
    finds: "A join inside a view or a subquery repeats the rows that are summed or averaged.",
    why: "Each row is included once for each of its matches.",
    check: Check::EachExpression(view_repeats_rows),
    examples: "
        wrong: SELECT sum(freight) FROM sales
        warns: Inside sales, the join to order lines
        advised: SELECT sum(freight) FROM orders
        gives: SELECT 42.0
        right: SELECT land, sum(quantity) FROM sales GROUP BY land
        wrong: WITH s AS (SELECT * FROM sales) SELECT sum(coalesce(freight, 0)) FROM s
        warns: Aggregate orders itself
        advised: SELECT sum(coalesce(freight, 0)) FROM orders
        gives: SELECT 42.0
        right: SELECT sum(freight) FROM sales WHERE quantity = 6",
};

fn view_repeats_rows(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    if is_count(node) || !is_changed_by_repeats(cx, node) {
        return None;
    }
    let amounts = amounts(node.operands.first()?);
    let [summed] = amounts.first()?[..] else { return None };
    // Follow the summed column inwards through each view. A filter or a group on the many side may leave each
    // row only once, so follow their columns too.
    let terms = cx.core.conditions().into_iter().chain(&cx.core.groups);
    let mut filtered: Vec<&Column> = terms.flat_map(Expr::columns).collect();
    let mut column = summed;
    loop {
        let inner = ungrouped_query(&column.source)?;
        filtered.retain(|other| other.source.id == column.source.id);
        filtered = filtered.into_iter().filter_map(Column::definition).flat_map(Expr::columns).collect();
        column = column.definition()?.column()?;
        let determined = keys::determined(cx, inner, &[column.source.id], &[]);
        if filtered.iter().any(|other| !determined.contains(&other.source.id)) {
            return None;
        }
        if let Some(culprit) = repeating_source(cx, inner, &[&column.source], &[]) {
            let (view, measured, sum) = (&summed.source.name, &column.source.name, cx.name(node));
            let culprit = &culprit.name;
            return Some(Warning::new(format!(
                "Inside {view}, the join to {culprit} repeats rows of {measured}, \
                 so {sum} includes them more than once. Aggregate {measured} itself."
            )));
        }
        filtered.extend(inner.conditions().into_iter().flat_map(Expr::columns));
    }
}

/// The query behind a view or a subquery, if it gives one row for each row of its join.
fn ungrouped_query(source: &Source) -> Option<&Core> {
    let select = source.select()?;
    let merges_rows = select.is_compound() || select.first.distinct || select.first.is_aggregated();
    if merges_rows { None } else { Some(&select.first) }
}

fn is_count(node: &Expr) -> bool {
    node.function() == Some("count")
}

/// Whether the node is a count, a sum or an average whose result a repeated row would change.
fn is_changed_by_repeats(cx: &SelectContext, node: &Expr) -> bool {
    let Op::Call(call) = &node.op else { return false };
    match call.name.as_str() {
        _ if call.distinct => false,
        "count" => call.window.is_none(),
        // In an aggregated query, a window function sees groups, not rows.
        "sum" | "total" | "avg" => call.window.is_none() || !cx.core.is_aggregated(),
        _ => false,
    }
}

/// The amounts that an aggregate adds up, each as the columns that it comes from. A condition is not an amount.
fn amounts(expr: &Expr) -> Vec<Vec<&Column>> {
    if let Some(branches) = expr.branches() {
        return branches.into_iter().flat_map(amounts).collect();
    }
    if let (Op::Binary(Operator::Add), terms) = expr.parts() {
        return terms.iter().flat_map(amounts).collect();
    }
    let columns: Vec<&Column> = expr.columns().collect();
    if expr.is_condition() || columns.is_empty() { Vec::new() } else { vec![columns] }
}

/// The source that makes a row of the `measured` sources appear twice in a group, if a probe confirms that.
fn repeating_source<'c>(
    cx: &SelectContext,
    core: &'c Core,
    measured: &[&Rc<Source>],
    groups: &[Expr],
) -> Option<&'c Rc<Source>> {
    let ids: Vec<usize> = measured.iter().map(|source| source.id).collect();
    let determined = keys::determined(cx, core, &ids, &[]);
    let culprit = core.sources().find(|source| !determined.contains(&source.id))?;

    cx.statement.expect_a_warning();
    let mut from = core.from.clone();
    let mut row_key = Vec::new();
    for join in from.iter_mut().filter(|join| ids.contains(&join.source.id)) {
        if let Some(key) = keys::row_key(&join.source) {
            row_key.extend(key);
        } else {
            join.source = with_row_numbers(&join.source)?;
            row_key.push(join.source.column(ROW_NUMBER)?.into());
        }
    }
    let is_matched = Expr::binary(row_key.first()?.clone(), Operator::IsNot, Expr::leaf(Op::Null));
    let repeated_rows = Core {
        from,
        filter: core.filter.iter().cloned().chain([is_matched]).reduce(Expr::and),
        groups: [groups, &row_key].concat(),
        having: Some(is_more_than(count_rows(), 1)),
        ..Core::default()
    };
    cx.has_row(repeated_rows).then_some(culprit)
}

const ROW_NUMBER: &str = "row number";

/// A view or a subquery has no key, so this wraps it in a subquery that adds the column [`ROW_NUMBER`].
fn with_row_numbers(source: &Rc<Source>) -> Option<Rc<Source>> {
    source.select()?;
    let mut outputs: Vec<Output> =
        source.star_columns().into_iter().map(|column| Output::of(column.into())).collect();
    outputs.push(Output::named(over(&call("row_number", []), Window::default()), ROW_NUMBER));
    let numbered = Core { outputs, from: vec![Join::of(Rc::clone(source))], ..Core::default() };
    Some(Source::subquery(source.id, Some(&source.name), numbered.into()))
}
