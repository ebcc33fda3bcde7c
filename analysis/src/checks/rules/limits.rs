//! Rules for a ranking that is cut at an arbitrary place.

use crate::checks::base::variations::{call, over};
use crate::checks::base::{Check, Comparison, Rule, SelectContext, Warning, keys};
use crate::parse::Edit;
use crate::parse::tree::*;

pub const ARBITRARY_LIMIT: Rule = Rule {
    name: "arbitrary-limit",
    finds: "A LIMIT cuts through a tie, or keeps only rows whose sort key is NULL.",
    why: "The rows that are kept are not the true top rows.",
    check: Check::EachSelect(arbitrary_limit),
    examples: "
        wrong: SELECT name FROM products ORDER BY price DESC LIMIT 1
        warns: cuts through a tie
        fixed: VALUES ('Crème brûlée'), ('Pie')
        right: SELECT name FROM products ORDER BY price DESC LIMIT 2
        wrong: SELECT name FROM products ORDER BY price LIMIT 1
        warns: NULL sorts lowest
        fixed: SELECT name FROM products ORDER BY price NULLS LAST LIMIT 1
        wrong: SELECT kind, count(*) n FROM products GROUP BY kind ORDER BY n DESC LIMIT 1
        warns: the next row also has 2
        fixed: VALUES ('drink', 2), ('sweet', 2)
        right: SELECT kind, count(*) n FROM products GROUP BY kind ORDER BY n DESC, kind LIMIT 1",
};

fn arbitrary_limit(cx: &SelectContext) -> Option<Warning> {
    let (select, outcome) = (cx.select, cx.outcome?);
    let limit = limit_on_sorted_rows(select)?;
    let is_below_limit = cx.is_outermost && outcome.all_rows.is_some_and(|rows| (rows as i64) < limit);
    // The cut is checked with the page that shows it.
    if is_below_limit || (cx.is_outermost && outcome.has_more_pages) || keys::are_unique(cx, &cx.sort_keys())
    {
        return None;
    }
    let width = cx.core.outputs.len();
    let rows = match &outcome.around_limit {
        // With USING, `*` gives fewer columns than the tree lists, so the caller's rows cannot be used.
        Some(known) if cx.is_outermost && known.iter().all(|row| row.len() == width) => known.clone(),
        _ => cx.run(&rows_around(select, limit))?,
    };
    let [last, next] = &rows[..] else { return None };

    // The column of each sort key. `rows_around` adds those that are not outputs after the outputs.
    let mut added = width..;
    let places: Vec<usize> =
        select.order.iter().filter_map(|term| term.output.or_else(|| added.next())).collect();
    let (first_key, value) = (&select.order[0], &last[places[0]]);
    let key = cx.name(&first_key.expr);
    if value.is_null() && !first_key.descending && first_key.nulls_first.is_none() {
        let fits_in_where =
            !cx.core.is_aggregated() && first_key.expr.nodes().all(|node| node.window().is_none());
        let test = format!("{} IS NOT NULL", first_key.expr.written_as_operand());
        let advice = if fits_in_where { format!("Add WHERE {test}") } else { "Sort with NULLS LAST".into() };
        let text =
            format!("NULL sorts lowest, so LIMIT {limit} keeps only rows with no value for {key}. {advice}.");
        return Some(Warning::with_fix(text, Edit::add_condition(cx.core, test).filter(|_| fits_in_where)));
    }
    let is_tie = places.iter().all(|&place| last[place] == next[place]);
    // A tie between rows that look the same changes nothing.
    if !is_tie || last[..width] == next[..width] {
        return None;
    }
    let text = format!(
        "LIMIT {limit} cuts through a tie: the next row also has {} for {key}, so which one is kept is arbitrary. \
         Keep all the tied rows, or add a column to ORDER BY.",
        cx.quote_result(&first_key.expr, value).unwrap_or_else(|| "the same value".into())
    );
    Some(Warning::with_fix(text, keeping_ties(cx, limit)))
}

/// The LIMIT, if the query asks for its top rows: it is sorted, not shuffled, and has no OFFSET.
fn limit_on_sorted_rows(select: &Select) -> Option<i64> {
    let Op::Number(limit) = &select.limit.as_ref()?.op else { return None };
    let skips_rows = select.offset.as_ref().is_some_and(|offset| !offset.is_same_as(&Expr::integer(0)));
    let is_shuffled =
        select.order.iter().flat_map(|term| term.expr.nodes()).any(|node| node.function() == Some("random"));
    if select.order.is_empty() || select.is_compound() || skips_rows || is_shuffled {
        return None;
    }
    limit.parse().ok().filter(|&limit| limit > 0)
}

/// Replaces the LIMIT by a comparison with the last value that it keeps.
fn keeping_ties(cx: &SelectContext, limit: i64) -> Option<Edit> {
    let (select, core) = (cx.select, cx.core);
    let [term] = &select.order[..] else { return None };
    // More rows would change a total, and a subquery that is used as one value must give one row.
    let is_only_listed =
        cx.statement.tree.outermost().is_some_and(|outermost| !outermost.first.is_aggregated());
    let gives_rows =
        cx.is_outermost || cx.statement.tree.steps.iter().any(|step| std::ptr::eq(&*step.select, select));
    if !gives_rows
        || !(cx.is_outermost || is_only_listed)
        || core.distinct
        || cx.windows().next().is_some()
        || term.nulls_first.is_some()
    {
        return None;
    }
    let key = Expr { enclosed: term.expr.has_operator(), ..term.expr.without_aliases() };
    let last_kept = Select {
        order: vec![Order { expr: key.clone(), ..term.clone() }],
        limit: Some(Expr::integer(1)),
        offset: (limit > 1).then(|| Expr::integer(limit - 1)),
        ..cx.showing([key.clone()]).into()
    };
    let operator = if term.descending { Operator::GreaterEquals } else { Operator::LessEquals };
    let is_kept = Expr::binary(key, operator, Expr::leaf(Op::Scalar(last_kept.into())));
    let mut first = core.clone();
    let clause = if core.is_aggregated() { &mut first.having } else { &mut first.filter };
    *clause = clause.take().into_iter().chain([is_kept]).reduce(Expr::and);
    Edit::replace_query(select, Select { first, limit: None, offset: None, ..select.clone() }.edited(&[]))
}

/// The query for the last row kept and the first row dropped. Sort keys that are not outputs are added at the end.
fn rows_around(select: &Select, limit: i64) -> Select {
    let mut around = select.clone();
    around.first.outputs.extend(select.extra_sort_keys().cloned().map(Output::of));
    around.limit = Some(Expr::integer(2));
    around.offset = Some(Expr::integer(limit - 1));
    around
}

pub const ROW_NUMBER_BREAKS_TIE: Rule = Rule {
    name: "row-number-breaks-tie",
    finds: "row_number() picks the top rows, and the next row ties with the last of them.",
    why: "Which one is kept is arbitrary.",
    check: Check::EachComparison(row_number_breaks_tie),
    examples: "
        wrong: SELECT month FROM (SELECT month, row_number() OVER (PARTITION BY country ORDER BY amount DESC) n FROM revenue) WHERE n = 1
        warns: Use rank()
        fixed: VALUES ('2024-02'), ('2024-03'), ('2024-04')
        right: SELECT amount FROM (SELECT *, row_number() OVER (PARTITION BY country ORDER BY amount DESC) n FROM revenue) WHERE n = 1",
};

fn row_number_breaks_tie(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let (number, last) = (comparison.left.underlying(), comparison.right.number()?);
    let window = number
        .window()
        .filter(|window| number.function() == Some("row_number") && !window.order.is_empty())?;
    let picks_the_top = match comparison.operator {
        Operator::Equals => last == 1.0,
        operator => matches!(operator, Operator::Less | Operator::LessEquals),
    };
    // Tied rows agree in these, so it does not matter which is kept if nothing else is shown.
    let keys = || window.partition.iter().chain(window.order.iter().map(|term| &term.expr)).chain([number]);
    let mut shown = cx.outputs().flat_map(Expr::columns).map(Column::definition);
    if shown.all(|value| value.is_some_and(|value| keys().any(|key| key.is_same_as(value)))) {
        return None;
    }
    let text = "row_number() cuts through a tie, so which row is kept is arbitrary. \
                Use rank() to keep all the tied rows, or add a column to the window's ORDER BY.";
    let fix = Edit::replace(number, over(&call("rank", []), window.clone()).written());
    // More rows would change a total, where the author may only want one row for each group.
    let is_meant = cx.is_outermost && !cx.core.is_aggregated();
    picks_the_top.then(|| Warning::if_fix_matters(text.into(), [fix]).with_fix_only_if(is_meant).suspected())
}
