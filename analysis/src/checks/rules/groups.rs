//! Rules for a GROUP BY that merges different things, or leaves a column's value arbitrary.

use crate::checks::base::variations::{count_distinct, is_more_than};
use crate::checks::base::{Check, Rule, SelectContext, Warning, keys};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::words::stems;

/// If this many rows share each name on average, the name is a category, and grouping by it is intended.
const ROWS_IN_A_CATEGORY: u64 = 5;

pub const GROUP_BY_SHARED_NAME: Rule = Rule {
    name: "group-by-shared-name",
    finds: "A join is grouped by a name or a title that is not unique.",
    why: "Different things with the same name are merged.",
    check: Check::Custom(group_by_shared_name),
    examples: r#"
        wrong: SELECT name, sum(quantity) FROM products p JOIN "order lines" ON product_id = p.id GROUP BY name
        warns: those called 'Tea'. Group by products.id
        fixed: SELECT name, sum(quantity) FROM products p JOIN "order lines" ON product_id = p.id GROUP BY p.id"#,
};

fn group_by_shared_name(cx: &SelectContext) -> Vec<Warning> {
    if cx.core.from.len() < 2 {
        return Vec::new();
    }
    cx.core.groups.iter().filter_map(|group| merges_rows_by_name(cx, group)).collect()
}

fn merges_rows_by_name(cx: &SelectContext, group: &Expr) -> Option<Warning> {
    let (core, column) = (cx.core, group.column()?);
    let source = &column.source;
    if !is_a_name(&column.name)
        || keys::determined(cx, core, &[], &core.grouped_columns()).contains(&source.id)
    {
        return None;
    }
    // Counting the table's own rows by name asks how often each name occurs.
    let mut aggregated_columns = cx.nodes().filter(|node| node.is_aggregate()).flat_map(Expr::columns);
    let counts_own_rows = aggregated_columns.all(|used| used.source.id == source.id)
        && keys::repeats_none_of(cx, core, &[source.id]);
    let origin = column.origin()?;
    if counts_own_rows
        || cx.sample(&origin).is_none_or(|sample| sample.repeats_on_average(ROWS_IN_A_CATEGORY))
    {
        return None;
    }
    let key = &keys::identifying_column(cx, source)?;
    let merged_groups = cx.groups_having(is_more_than(count_distinct(key), 1));
    let shared_name =
        cx.first_row(Core { outputs: vec![Output::of(group.clone())], ..merged_groups })?.pop()?;
    let example = cx.quote(&origin, &shared_name).map(|name| format!(", such as those called {name}"));
    let text = format!(
        "{} is not unique, so grouping by it merges different rows of {}{}. Group by {} as well.",
        cx.name(group),
        source.name,
        example.unwrap_or_default(),
        cx.name(key)
    );
    Some(Warning::with_fix(text, Edit::add_group(core, key.written())))
}

fn is_a_name(column: &str) -> bool {
    let words = stems(column);
    words.iter().any(|word| word.ends_with("name")) || words.is_superset(&stems("title"))
}

pub const BARE_COLUMN: Rule = Rule {
    name: "bare-column",
    finds: "A column is neither grouped nor aggregated, and differs within a group.",
    why: "Its value comes from an arbitrary row.",
    check: Check::EachSelect(bare_column),
    examples: "
        wrong: SELECT kind, name, count(*) FROM products GROUP BY kind
        warns: arbitrary row
        advised: SELECT kind, min(name), count(*) FROM products GROUP BY kind
        gives: VALUES ('drink', 'Tea', 2), ('savoury', 'Pie', 1), ('sweet', 'Crème brûlée', 2)
        right: SELECT kind, name, max(price) FROM products GROUP BY kind
        wrong: SELECT customer_id, sum(freight) AS freight FROM orders GROUP BY 1 HAVING freight > 25
        warns: Use sum(freight)
        fixed: SELECT 1, 30.0
        wrong: SELECT sum(amount) OVER (ORDER BY month) FROM revenue GROUP BY month
        warns: Use sum(amount)
        fixed: VALUES (110), (240), (350), (390)",
};

fn bare_column(cx: &SelectContext) -> Option<Warning> {
    // With exactly one min() or max(), SQLite takes bare columns from the row that has that value.
    if !cx.core.is_aggregated() || cx.nodes().filter(|node| node.is_min_or_max()).count() == 1 {
        return None;
    }
    let differs_in_a_group =
        |part: &&Expr| cx.has_row(cx.groups_having(is_more_than(count_distinct(part), 1)));
    let bare = bare_parts(cx).into_iter().find(differs_in_a_group)?;
    let problem = format!(
        "{} is neither grouped nor aggregated, and differs within a group, so its value comes from an arbitrary row",
        cx.name(bare)
    );
    Some(match aggregate_meant(cx, bare) {
        Some(meant) => Warning::with_fix(format!("{problem}. Use {meant}."), [Edit::replace(bare, meant)]),
        None => Warning::new(format!("{problem}. Add it to GROUP BY, or aggregate it.")),
    })
}

/// In HAVING, that is the one output that aggregates the column. In a running total, it is the group's sum.
fn aggregate_meant(cx: &SelectContext, bare: &Expr) -> Option<String> {
    if cx.windows().any(|(call, _)| call.function() == Some("sum") && call.operands[0].id == bare.id) {
        return Some(format!("sum({})", bare.written()));
    }
    let column = bare
        .column()
        .filter(|_| cx.core.having.iter().flat_map(Expr::nodes).any(|node| node.id == bare.id))?;
    let aggregates_it =
        |output: &&Expr| output.is_aggregate() && output.columns().any(|other| other.is(column));
    let [only] = cx.outputs().filter(aggregates_it).collect::<Vec<_>>()[..] else { return None };
    Some(only.written())
}

/// The largest subexpressions that have no aggregate and are not fixed by the grouping. They are not split into
/// columns, because `date(t)` may be constant within a group although `t` is not.
fn bare_parts<'a>(cx: &SelectContext<'a>) -> Vec<&'a Expr> {
    let core = cx.core;
    let mut pending: Vec<&Expr> = cx.outputs().chain(&core.having).collect();
    if !cx.select.is_compound() {
        pending.extend(cx.select.extra_sort_keys());
    }
    pending.reverse();

    let grouped = core.grouped_columns();
    let one_per_group = keys::determined(cx, core, &[], &grouped);
    let is_fixed = |column: &Column| {
        one_per_group.contains(&column.source.id) || grouped.iter().any(|other| other.is(column))
    };
    let mut bare = Vec::new();
    while let Some(expr) = pending.pop() {
        if expr.is_aggregate()
            || expr.columns().all(is_fixed)
            || core.groups.iter().any(|group| group.is_same_as(expr))
        {
            continue;
        }
        let is_in_having =
            expr.is_condition() && core.having.iter().flat_map(Expr::nodes).any(|node| node.id == expr.id);
        if is_in_having || expr.nodes().any(|node| node.is_aggregate() || node.window().is_some()) {
            pending.extend(&expr.operands);
        } else {
            bare.push(expr);
        }
    }
    bare
}
