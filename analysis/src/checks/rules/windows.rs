//! Rules for a window that has other rows than the author expects.

use crate::checks::base::variations::{count_rows, is_more_than, over};
use crate::checks::base::{Check, Period, Rule, SelectContext, Warning, keys};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::words::{is_an_id, stems};

const RANKINGS: [&str; 6] = ["row_number", "rank", "dense_rank", "ntile", "percent_rank", "cume_dist"];
const PARTS_OF_A_TIME: &str = "year yr quarter month week day date hour minute time";
const MAX_PARTITIONS_TRIED: usize = 3;

pub const WINDOW_WITHOUT_ORDER: Rule = Rule {
    name: "window-without-order",
    finds: "lag(), lead(), first_value() or last_value() has no ORDER BY in its window.",
    why: "It reads an arbitrary row.",
    check: Check::EachWindow(window_without_order),
    examples: "
        wrong: SELECT id, lag(freight) OVER () FROM orders ORDER BY placed DESC
        warns: an arbitrary row
        advised: SELECT id, lag(freight) OVER (ORDER BY placed) FROM orders ORDER BY placed DESC
        gives: VALUES (4, 5.0), (3, 20.0), (2, 10.0), (1, NULL)",
};

fn window_without_order(_: &SelectContext, call: &Expr, window: &Window) -> Option<Warning> {
    let function =
        call.function().filter(|name| matches!(*name, "lag" | "lead" | "first_value" | "last_value"))?;
    let text = format!("With no ORDER BY inside OVER, {function}() reads an arbitrary row. Add one there.");
    window.order.is_empty().then(|| Warning::new(text))
}

pub const WINDOW_CROSSES_GROUPS: Rule = Rule {
    name: "window-crosses-groups",
    finds: "A window runs over several series, such as countries, and has no PARTITION BY for them.",
    why: "A row of one is compared with, or added to, a row of another.",
    check: Check::EachWindow(window_crosses_groups),
    examples: "
        wrong: SELECT lag(amount) OVER (ORDER BY country, month) FROM revenue WHERE units < 20 AND units <> 5
        warns: Add PARTITION BY country
        fixed: VALUES (NULL), (10), (NULL), (100)
        wrong: SELECT country, sum(amount) OVER (ORDER BY month) FROM revenue
        warns: Add PARTITION BY country
        fixed: SELECT country, sum(amount) OVER (PARTITION BY country ORDER BY month) FROM revenue
        right: SELECT month, sum(sum(amount)) OVER (ORDER BY month) FROM revenue GROUP BY month",
};

fn window_crosses_groups(cx: &SelectContext, call: &Expr, window: &Window) -> Option<Warning> {
    let function = call.function().filter(|name| !RANKINGS.contains(name))?;
    if function == "sum" && cx.question_has_any(&["overall", "combined", "across", "wide"]) {
        return None;
    }
    let series = series_in_sort_keys(cx, window).or_else(|| series_in_outputs(cx, window))?;
    let mut fixed = window.clone();
    fixed.partition.push(series.clone());
    fixed.order.retain(|term| !term.expr.is_same_as(series));
    let name = series.written();
    let text = format!(
        "{function}() also reads the rows of other values of {name}. Add PARTITION BY {name} to keep them apart."
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(call, over(call, fixed).written())]).suspected())
}

/// The first of several sort keys, if it names a series and is not the larger part of a time.
fn series_in_sort_keys<'a>(cx: &SelectContext, window: &'a Window) -> Option<&'a Expr> {
    let [first, _, ..] = &window.order[..] else { return None };
    let (column, shape) = (first.expr.column()?, cx.shape(&first.expr)?);
    let is_a_time =
        Period::of(cx, &first.expr).is_some() || !stems(&column.name).is_disjoint(&stems(PARTS_OF_A_TIME));
    // A number may be the larger part of one sequence, as a season is of its episodes.
    let is_a_name =
        shape == Shape::Text || is_an_id(&column.name) || cx.question_has_any(&["same", "within"]);
    (is_a_name && !is_a_time && cx.is_category(&column.origin()?)).then_some(&first.expr)
}

/// An output that tells apart the rows that tie in the window's order.
fn series_in_outputs<'a>(cx: &SelectContext<'a>, window: &'a Window) -> Option<&'a Expr> {
    let sort_keys = window.order.iter().map(|term| &term.expr);
    let used: Vec<&Expr> = window.partition.iter().chain(sort_keys).collect();
    let is_in_time_order = |term: &Order| {
        Period::of(cx, &term.expr).is_some() || cx.shape(&term.expr).is_some_and(Shape::is_date_in_any_form)
    };
    if !window.order.iter().any(is_in_time_order) || keys::are_unique(cx, &used) {
        return None;
    }
    let may_name_series = |output: &&Expr| {
        let is_a_name = output.column().is_some_and(|column| is_an_id(&column.name))
            || cx.shape(output) == Some(Shape::Text);
        is_a_name
            && output.origin().is_some_and(|origin| cx.is_category(&origin))
            && !used.iter().any(|key| key.is_same_as(output))
    };
    let candidates: Vec<&Expr> = cx.outputs().filter(may_name_series).take(MAX_PARTITIONS_TRIED).collect();
    let has_ties = |extra: Option<&Expr>| {
        let partition = used.iter().copied().chain(extra).cloned().collect();
        cx.is_true_in_any_row(is_more_than(over(&count_rows(), Window { partition, ..Window::default() }), 1))
    };
    if candidates.is_empty() || !has_ties(None)? {
        return None;
    }
    candidates.into_iter().find(|candidate| has_ties(Some(candidate)) == Some(false))
}

pub const LAST_VALUE_IS_OWN_ROW: Rule = Rule {
    name: "last-value-is-own-row",
    finds: "last_value() has an ORDER BY and no frame.",
    why: "The frame ends at the current row, so that is the last one.",
    check: Check::EachWindow(last_value_is_own_row),
    examples: "
        wrong: SELECT DISTINCT country, last_value(amount) OVER (PARTITION BY country ORDER BY month) FROM revenue
        warns: UNBOUNDED FOLLOWING
        fixed: VALUES ('Chile', 40), ('Kenya', 110)",
};

fn last_value_is_own_row(_: &SelectContext, call: &Expr, window: &Window) -> Option<Warning> {
    if call.function() != Some("last_value") || window.order.is_empty() || window.frame.is_some() {
        return None;
    }
    let whole =
        Window { frame: Some(Frame::new(FrameMode::Rows, Bound::First, Bound::Last)), ..window.clone() };
    let text = "A window ends at the current row by default, so last_value() gives that row's own value. \
                Add ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING.";
    Some(Warning::with_fix(text.into(), [Edit::replace(call, over(call, whole).written())]))
}

pub const FRAME_ONE_TOO_LONG: Rule = Rule {
    name: "frame-one-too-long",
    finds: "The question asks for a moving window of N periods, and the frame has N before the current one.",
    why: "That makes N + 1.",
    check: Check::EachWindow(frame_one_too_long),
    examples: "
        wrong: SELECT sum(amount) OVER (ORDER BY month ROWS 2 PRECEDING) FROM revenue WHERE country = 'Kenya'
        asked: What is Kenya's rolling two-month revenue?
        warns: covers 3
        fixed: VALUES (100), (210), (220)",
};

fn frame_one_too_long(cx: &SelectContext, call: &Expr, window: &Window) -> Option<Warning> {
    let Frame { start: Bound::Before(distance), end: Bound::Current, .. } = window.frame.as_ref()? else {
        return None;
    };
    let (before, words) = (distance.number().filter(|&before| before > 1.0)?, cx.question_words());
    let place = words.iter().position(|word| *word == before.to_string())?;
    let nearby = &words[place.saturating_sub(1)..words.len().min(place + 3)];
    let counts_back =
        |word: &String| matches!(word.as_str(), "previous" | "preceding" | "prior" | "before" | "earlier");
    let is_a_period = |word: &String| !stems(word).is_disjoint(&stems(PARTS_OF_A_TIME));
    if words.contains(&(before + 1.0).to_string())
        || nearby.iter().any(counts_back)
        || !nearby.iter().any(is_a_period)
    {
        return None;
    }
    let mut fixed = window.clone();
    fixed.frame.as_mut()?.start = Bound::Before(Expr::integer(before as i64 - 1));
    let text = format!(
        "With the current row, {before} PRECEDING covers {}, and the question asks for {before}. Write {} PRECEDING.",
        before + 1.0,
        before - 1.0
    );
    Some(Warning::with_fix(text, [Edit::replace(call, over(call, fixed).written())]))
}
