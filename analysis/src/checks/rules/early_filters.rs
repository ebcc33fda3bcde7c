//! Rules for a WHERE that removes rows which a calculation still needs.

use std::collections::HashSet;

use crate::checks::base::variations::{call, count_distinct, is_more_than};
use crate::checks::base::{Check, Comparison, Period, Rule, SelectContext, Warning};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::sql_text::identifier;
use crate::words::plain_words;

const KEPT: &str = "is_kept";

pub const FILTER_BEFORE_WINDOW: Rule = Rule {
    name: "filter-before-window",
    finds: "WHERE removes rows that lag(), a moving window or a grand total should read.",
    why: "The first period has nothing before it, and a share is only of the rows that are shown.",
    check: Check::EachWindow(filter_before_window),
    examples: "
        wrong: SELECT id, freight - lag(freight) OVER (ORDER BY id) FROM orders WHERE id >= 3 ORDER BY id
        warns: sees only the rows that WHERE keeps
        fixed: VALUES (3, -15.0), (4, 2.0)
        right: SELECT amount - lag(amount) OVER (ORDER BY month) FROM revenue WHERE country = 'Kenya' AND month IN ('2024-01', '2024-03')
        wrong: SELECT lag(id) OVER (ORDER BY id), sum(freight) OVER (ORDER BY id) FROM orders WHERE id >= 3
        warns: Calculate it in a subquery
        advised: SELECT p, sum(freight) OVER (ORDER BY id) FROM (SELECT *, lag(id) OVER (ORDER BY id) p FROM orders) WHERE id >= 3
        gives: VALUES (2, 5.0), (3, 12.0)
        wrong: SELECT country, 100.0 * sum(units) / sum(sum(units)) OVER () FROM revenue WHERE country = 'Chile' GROUP BY 1
        asked: What share of all units is Chile's?
        warns: Calculate it in a subquery
        fixed: SELECT 'Chile', 20.0",
};

fn filter_before_window(cx: &SelectContext, node: &Expr, window: &Window) -> Option<Warning> {
    let function = node.function()?;
    let is_grand_total =
        function == "sum" && window.order.is_empty() && cx.question_has_any(&["all", "overall"]);
    let across: Vec<&Column> = match (reads_neighbours(node, window), is_grand_total) {
        (true, _) => window.order.iter().flat_map(|term| term.expr.columns()).collect(),
        (_, true) => cx.core.grouped_columns(),
        _ => return None,
    };
    let is_early = |term: &Expr| {
        // Other tests leave out rows that should not be read either, or pick the periods to compare.
        let picks = cx.picks_a_range(term)
            || (is_grand_total && matches!(term.op, Op::In | Op::Binary(Operator::Equals)));
        let is_across = |column: &Column| {
            across.iter().any(|other| other.is(column))
                && !window.partition.iter().any(|part| part.column().is_some_and(|other| other.is(column)))
        };
        picks && !term.is_constant() && term.columns().all(is_across)
    };
    let early = cx.core.filter_with_only(is_early)?;
    let text = format!(
        "{function}() sees only the rows that WHERE keeps, so it misses those outside {}. \
         Calculate it in a subquery, and apply that condition afterwards.",
        cx.name(&early)
    );
    // A condition that splits a group cannot be moved behind the grouping.
    let splits_a_group =
        || cx.has_row(Core { filter: None, ..cx.groups_having(is_more_than(count_distinct(&early), 1)) });
    let fix = filtered_afterwards(cx, &early, cx.core.filter_with_only(|term| !is_early(term)))?;
    // The fix gives the other rows to every window, and a rank or a year's total should not get them.
    let is_meant = cx.windows().all(|(other, over)| other.is_same_as(node) || reads_neighbours(other, over));
    (!cx.core.is_aggregated() || !splits_a_group())
        .then(|| Warning::if_fix_matters(text, [fix]).with_fix_only_if(is_meant).suspected())
}

fn reads_neighbours(call: &Expr, window: &Window) -> bool {
    matches!(call.function(), Some("lag" | "lead"))
        || window.frame.as_ref().is_some_and(|frame| matches!(frame.start, Bound::Before(_)))
}

/// Wraps the SELECT in another that applies `condition`. `None` unless its outputs have distinct names, and include
/// its sort keys.
fn filtered_afterwards(cx: &SelectContext, condition: &Expr, filter: Option<Expr>) -> Option<Edit> {
    let (select, core) = (cx.select, cx.core);
    let name_of = |output: &Output| output.name().map_or_else(|| output.expr.written(), String::from);
    let names: Vec<String> = core.outputs.iter().map(name_of).collect();
    if select.is_compound()
        || names.iter().map(|name| name.to_lowercase()).collect::<HashSet<_>>().len() < names.len()
    {
        return None;
    }
    let named = core.outputs.iter().zip(&names).map(|(output, name)| match output.name() {
        Some(_) => Output { from_star: false, ..output.clone() },
        None => Output::named(output.expr.clone(), name),
    });
    let outputs = named.chain([Output::named(condition.clone(), KEPT)]).collect();
    let inner = Select {
        with: select.with.clone(),
        ..Core { outputs, filter, distinct: false, ..core.clone() }.into()
    };

    let by_name = |name: &str| Expr::leaf(Op::Verbatim(identifier(name)));
    let sorted_by_name = |term: &Order| {
        let place = core.outputs.iter().position(|output| output.expr.is_same_as(&term.expr))?;
        Some(Order { expr: by_name(&names[place]), ..term.clone() })
    };
    let outer = Core {
        distinct: core.distinct,
        outputs: names.iter().map(|name| Output::of(by_name(name))).collect(),
        from: vec![Join::of(Source::subquery(0, None, inner))],
        filter: Some(by_name(KEPT)),
        ..Core::default()
    };
    let order = select.order.iter().map(sorted_by_name).collect::<Option<_>>()?;
    Edit::replace_query(
        select,
        Select { with: Vec::new(), first: outer, order, ..select.clone() }.edited(&[]),
    )
}

pub const FILTER_BEFORE_FIRST: Rule = Rule {
    name: "filter-before-first",
    finds: "The question is about who is new, and WHERE removes the earlier rows before min() finds each first time.",
    why: "Everyone looks new.",
    check: Check::EachExpression(filter_before_first),
    examples: "
        wrong: SELECT count(*) FROM (SELECT min(placed) FROM orders WHERE placed >= '1997-02-01' GROUP BY customer_id)
        asked: How many new customers have there been since February 1997?
        warns: Move that condition to HAVING
        fixed: SELECT 2",
};

fn filter_before_first(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Some("min"), [time]) = (node.function().filter(|_| node.is_aggregate()), &node.operands[..]) else {
        return None;
    };
    let is_a_time = || {
        cx.shape(time).is_some_and(Shape::is_date)
            || cx.numeric_time(time).is_some()
            || Period::of(cx, time).is_some()
    };
    let asks_who_is_new = cx.question_has_any(&["new", "first time", "debut", "cohort"])
        || (!cx.is_outermost && cx.question_has_any(&["their first"]));
    if cx.core.groups.is_empty() || !asks_who_is_new || !is_a_time() {
        return None;
    }
    let is_lower_bound = |term: &&Expr| {
        Comparison::made_by(term).first().is_some_and(|test| {
            test.left.id == term.operands[0].id
                && test.left.is_same_as(time)
                && matches!(test.operator, Operator::Greater | Operator::GreaterEquals)
        })
    };
    let bound = cx.core.filter_terms().into_iter().find(is_lower_bound)?;
    moved_to_having(
        cx,
        bound,
        "min",
        &format!("min() sees only the rows that WHERE keeps, so it misses any earlier {}", cx.name(time)),
    )
}

pub const FILTER_BEFORE_TOTAL: Rule = Rule {
    name: "filter-before-total",
    finds: "The question sets a bound on each group's total or average, and WHERE applies it to single rows.",
    why: "The wrong groups are kept, with only some of their rows.",
    check: Check::EachComparison(filter_before_total),
    examples: "
        wrong: SELECT country, sum(units) FROM revenue WHERE amount > 30 GROUP BY country
        asked: How many units were sold in each country whose average amount is over 30?
        warns: HAVING avg(amount) > 30
        fixed: SELECT 'Kenya', 40",
};

fn filter_before_total(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { node, left, right, .. } = comparison;
    let is_a_term =
        cx.core.filter_terms().iter().any(|term| term.id == node.id) && node.operands[0].id == left.id;
    if cx.core.groups.is_empty() || cx.core.having.is_some() || !is_a_term || !comparison.is_ordering() {
        return None;
    }
    // For example: "whose average amount is over 30".
    let (words, name) = (cx.question_words(), plain_words(&left.column()?.name).concat());
    let bound = right.number()?;
    let before_bound = &words[..words.iter().position(|word| word.parse() == Ok(bound))?];
    let place = before_bound.iter().rposition(|word| word == "average" || word == "total")?;
    let rest = before_bound[place + 1..].concat();
    let link = rest.strip_prefix(&name).filter(|_| !name.contains(before_bound[place].as_str()))?;
    let is_its_bound =
        link.len() <= "isgreaterthan".len() && !link.starts_with("for") && !link.starts_with("in");
    let (kind, function) = if before_bound[place] == "total" { ("total", "sum") } else { ("average", "avg") };
    let problem =
        format!("The question bounds the {kind} of {}, and WHERE bounds single rows", cx.name(left));
    moved_to_having(cx, node, function, &problem).filter(|_| is_its_bound)
}

/// Applies a term of WHERE to the aggregate of its left side.
fn moved_to_having(cx: &SelectContext, term: &Expr, function: &str, problem: &str) -> Option<Warning> {
    let mut moved = term.clone();
    moved.operands[0] = call(function, [term.operands[0].clone()]);
    let text = format!("{problem}. Move that condition to HAVING {}.", moved.written());
    let having = cx.core.having.iter().cloned().chain([moved]).reduce(Expr::and);
    let fixed =
        Core { having, filter: cx.core.filter_with_only(|other| other.id != term.id), ..cx.core.clone() };
    Some(Warning::if_fix_matters(text, [cx.replace_core(fixed)?]).suspected())
}
