//! Rules for days, months, quarters and years that are mixed up, or that are skipped because they have no row.

use crate::checks::base::variations::{call, count_distinct, is_more_than, over};
use crate::checks::base::{Check, Period, Rule, SelectContext, Warning};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Affinity, Stored};
use crate::times::DateCall;
use crate::words::stems;

/// Gaps are looked for in this many rows.
const MAX_STEPS: i64 = 20_000;

pub const WINDOW_OVER_GAPS: Rule = Rule {
    name: "window-over-gaps",
    finds: "lag(), lead() or a frame of ROWS runs over days, months or years, and some have no row.",
    why: "It counts rows, so it reads a period that is further away than was meant.",
    check: Check::EachWindow(window_over_gaps),
    examples: "
        wrong: SELECT amount - lag(amount) OVER (PARTITION BY country ORDER BY month) FROM revenue
        warns: from '2024-02' to '2024-04'
        fixed: VALUES (NULL), (10), (NULL), (NULL), (10), (0)
        right: SELECT month, lag(sum(amount)) OVER (ORDER BY month) FROM revenue GROUP BY month
        right: SELECT julianday(due) - julianday(lag(due) OVER (ORDER BY due)) FROM tickets
        wrong: SELECT count(*) OVER (ORDER BY due ROWS 1 PRECEDING) FROM tickets
        asked: How many tickets fall due in the two days up to each?
        warns: counts rows and not days
        fixed: VALUES (1), (2), (1)",
};

fn window_over_gaps(cx: &SelectContext, node: &Expr, window: &Window) -> Option<Warning> {
    let ([Order { expr: label, descending, .. }], function) = (&window.order[..], node.function()?) else {
        return None;
    };
    let period = Period::of(cx, label)?;
    // A partition by the month of the year, or a list of periods in WHERE, makes its gaps on purpose.
    let reads_label = |expr: &Expr| expr.columns().any(|column| label.columns().any(|own| own.is(column)));
    let picks_periods =
        |term: &&Expr| reads_label(term) && !cx.picks_a_range(term) && term.tested_for_null().is_none();
    if window.partition.iter().any(reads_label) || cx.core.filter_terms().iter().any(picks_periods) {
        return None;
    }
    let order = vec![Order { descending: *descending, ..Order::by(period.number(label)) }];
    let by_period = |start, end| Window {
        frame: Some(Frame::new(FrameMode::Range, start, end)),
        order: order.clone(),
        partition: window.partition.clone(),
    };
    let fixed = match (function, &node.operands[..], &window.frame) {
        // The previous label itself is read in order to measure the gaps.
        ("lag" | "lead", [value, rest @ ..], _) if !value.nodes().any(|part| part.is_same_as(label)) => {
            let distance = rest.first().cloned().unwrap_or(Expr::integer(1));
            let bound = if function == "lag" { Bound::Before(distance) } else { Bound::After(distance) };
            let neighbour = over(&call("first_value", [value.clone()]), by_period(bound.clone(), bound));
            match rest.get(1) {
                Some(default) => call("coalesce", [neighbour, default.clone()]),
                None => neighbour,
            }
        }
        (_, _, Some(Frame { mode: FrameMode::Rows, start: start @ Bound::Before(_), end, .. })) => {
            over(node, by_period(start.clone(), end.clone()))
        }
        _ => return None,
    };
    // Days with no row, such as weekends, are usual, and the row before is then often what is meant.
    if (period == Period::Day && !asks_for_calendar_days(cx, window))
        || period.is_shown_without_gaps(cx, label)
    {
        return None;
    }
    let [from, to] = first_gap(cx, period, label, window)?.map(|value| cx.quote_result(label, &value));
    let example = from.zip(to).map(|(from, to)| format!(", as from {from} to {to}")).unwrap_or_default();
    let (unit, fixed) = (period.name(), fixed.written());
    let text = format!(
        "Some {unit}s have no row, and {function}() counts rows and not {unit}s, so it skips them{example}. Use {fixed}."
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(node, fixed)]))
}

fn asks_for_calendar_days(cx: &SelectContext, window: &Window) -> bool {
    let is_number_of_days =
        |[number, unit]: &[String; 2]| number.parse::<u16>().is_ok() && unit.starts_with("day");
    let asks = cx.question_has_any(&["calendar day", "calendar days", "day before"])
        || (window.frame.is_some() && cx.question_words().array_windows().any(is_number_of_days));
    asks && !cx.question_has_any(&["trading", "business", "working", "recorded", "rows"])
}

/// The labels on both sides of a gap. `None` if a label repeats, or if no two are adjacent, as with Olympic years.
/// A series with no weekend counts in working days, and so has no gaps.
fn first_gap(cx: &SelectContext, period: Period, label: &Expr, window: &Window) -> Option<[Stored; 2]> {
    let previous = over(&call("lag", [label.clone()]), Window { frame: None, ..window.clone() });
    let earlier = Expr { enclosed: true, ..period.number(&previous) };
    let difference = call("abs", [Expr::binary(period.number(label), Operator::Subtract, earlier)]);
    let step = Expr::new(Op::Cast("INTEGER".into(), Affinity::Integer), [difference]);
    let weekday = call("strftime", [Expr::string("%w"), label.clone()]);
    let is_weekend = Expr::new(Op::In, [weekday, Expr::string("0"), Expr::string("6")]);
    let steps = Select {
        limit: Some(Expr::integer(MAX_STEPS)),
        ..cx.showing([step, previous, label.clone(), is_weekend]).into()
    };
    let rows = cx.run(&steps)?;
    if period == Period::Day && rows.iter().all(|row| row[3].as_count() != Some(1)) {
        return None;
    }
    let has_step = |length| rows.iter().any(|row| row[0].as_count() == Some(length));
    let gap = rows.iter().find(|row| row[0].as_count() > Some(1))?;
    (!has_step(0) && (has_step(1) || period != Period::Year)).then(|| [gap[1].clone(), gap[2].clone()])
}

pub const EMPTY_PERIODS_NOT_AVERAGED: Rule = Rule {
    name: "empty-periods-not-averaged",
    finds: "Counts for each month or year are averaged, and some months or years have no row.",
    why: "They are left out, although their count is 0.",
    check: Check::EachExpression(empty_periods_not_averaged),
    examples: "
        wrong: SELECT avg(n) FROM (SELECT count(*) n FROM revenue WHERE country = 'Chile' GROUP BY month)
        warns: Only 3 of the 4 months
        advised: SELECT count(*) / 4.0 FROM revenue WHERE country = 'Chile'
        gives: SELECT 0.75",
};

fn empty_periods_not_averaged(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Some("avg"), [averaged]) = (node.function().filter(|_| node.is_aggregate()), &node.operands[..])
    else {
        return None;
    };
    let (count, inner) = (averaged.column()?.definition()?, &averaged.column()?.source.select()?.first);
    let ([label], Some("count")) = (&inner.groups[..], count.function()) else { return None };
    let (unit, number) = match Period::of(cx, label) {
        Some(period) if period != Period::Day => (period.name(), period.number(label)),
        _ if is_month_of_year(label) => ("month", label.clone()),
        _ => return None,
    };
    let span = Expr::binary(call("max", [number.clone()]), Operator::Subtract, call("min", [number]));
    let outputs = [span, count_distinct(label)].map(Output::of).into();
    let [span, filled] = cx.counts(Core {
        outputs,
        from: inner.from.clone(),
        filter: inner.filter.clone(),
        ..Core::default()
    })?;
    let text = format!(
        "Only {filled} of the {} {unit}s from the first to the last have a row, so avg() leaves out the others, whose \
         count is 0. To include them, divide the total by the number of {unit}s.",
        span + 1
    );
    (filled <= span && inner.having.is_none()).then(|| Warning::new(text))
}

pub const YEARS_MERGED: Rule = Rule {
    name: "years-merged",
    finds: "The question asks for each month, and rows of several years are grouped by the month alone.",
    why: "January of one year is added to January of the next.",
    check: Check::EachSelect(years_merged),
    examples: "
        wrong: SELECT strftime('%m', d), count(*) FROM (SELECT placed d FROM orders UNION ALL SELECT '1998-01-09') GROUP BY 1
        asked: How many orders were there in each month?
        warns: Use '%Y-%m'
        fixed: VALUES ('1997-01', 1), ('1997-03', 1), ('1998-01', 1), ('1998-02', 1), ('1998-05', 1)",
};

fn is_month_of_year(expr: &Expr) -> bool {
    DateCall::of(expr).is_some_and(|call| call.format_text() == Some("%m"))
}

fn years_merged(cx: &SelectContext) -> Option<Warning> {
    let month = cx.core.groups.iter().find(|group| is_month_of_year(group))?;
    let asks_for_seasons =
        cx.question_has_any(&["year", "years", "calendar", "seasonal", "seasonality", "typically"]);
    if asks_for_seasons || !cx.question_has_any(&["each month", "per month", "by month", "monthly"]) {
        return None;
    }
    let mut year = month.clone();
    year.operands[0] = Expr::string("%Y");
    let formats =
        cx.nodes().chain([month]).filter(|node| node.is_same_as(month)).map(|node| &node.operands[0]);
    let text = "'%m' adds up the same month of different years. Use '%Y-%m' to keep them apart.";
    cx.has_row(cx.groups_having(is_more_than(count_distinct(&year), 1))).then(|| {
        Warning::with_fix(text.into(), formats.map(|format| Edit::replace(format, "'%Y-%m'".into())))
    })
}

pub const WRONG_QUARTER: Rule = Rule {
    name: "wrong-quarter",
    finds: "A quarter is calculated as month / 3.",
    why: "March falls into the second quarter, and December into a fifth.",
    check: Check::EachExpression(wrong_quarter),
    examples: "
        wrong: SELECT strftime('%m', placed) / 3 + 1 AS q, count(*) FROM orders GROUP BY q
        warns: - 1) / 3 + 1
        fixed: VALUES (1, 3), (2, 1)",
};

fn wrong_quarter(_: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Add), [division, one]) = node.parts() else { return None };
    let (Op::Binary(Operator::Divide), [month, three]) = division.parts() else { return None };
    let uncast =
        if let (Op::Cast(..), [value]) = month.underlying().parts() { value } else { month.underlying() };
    let is_month = is_month_of_year(uncast)
        || uncast.column().is_some_and(|column| stems(&column.name) == stems("month"));
    let fixed = format!("({} - 1) / 3 + 1", month.written());
    let text = format!("Months count from 1, so this puts March into the second quarter. Use {fixed}.");
    (is_month && three.number() == Some(3.0) && one.number() == Some(1.0))
        .then(|| Warning::with_fix(text, [Edit::replace(node, fixed)]))
}
