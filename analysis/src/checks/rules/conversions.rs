//! Rules for conversions between text and numbers, which SQLite makes or skips without an error.

use std::collections::HashMap;
use std::iter::successors;

use crate::checks::base::{
    Check, CleanedColumn, Comparison, Rule, SelectContext, TRIAL_NUMBER, Warning, affinity, used_as_numbers,
};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Affinity, Marker, Profile, Shape, TimeStyle};
use crate::text::listed;

pub const TEXT_COMPARED_WITH_NUMBER: Rule = Rule {
    name: "text-compared-with-number",
    finds: "Text is compared with a number, and SQLite converts neither.",
    why: "Any text is greater than any number.",
    check: Check::EachComparison(text_compared_with_number),
    examples: "
        wrong: SELECT count(*) FROM orders WHERE strftime('%Y', placed) = 1997
        warns: Use CAST(strftime('%Y', placed) AS REAL)
        fixed: SELECT count(*) FROM orders WHERE strftime('%Y', placed) = '1997'
        wrong: SELECT * FROM (SELECT id, strftime('%Y', placed) y FROM orders) WHERE y > 1997
        warns: strftime() is text
        fixed: SELECT id, strftime('%Y', placed) FROM orders WHERE placed >= '1998-01-01'
        right: SELECT * FROM (SELECT id, CAST(strftime('%Y', placed) AS INTEGER) y FROM orders) WHERE y > 1997
        wrong: SELECT count(*) FROM orders WHERE placed >= '1998'
        warns: read as a number
        advised: SELECT count(*) FROM orders WHERE placed >= '1998-01-01'
        gives: SELECT 2
        wrong: SELECT id FROM orders WHERE substr(placed, 12, 2) < 10
        warns: Use CAST(substr(placed, 12, 2) AS REAL)
        fixed: SELECT 1
        right: SELECT id FROM orders WHERE placed > '1998-01-01' AND freight < '9'
        wrong: SELECT id FROM orders WHERE freight * 2 < '15'
        warns: Leave out the quotes
        fixed: SELECT id FROM orders WHERE freight * 2 < 15
        right: SELECT id FROM orders WHERE strftime('%Y', placed) - 1 = 1997",
};

fn text_compared_with_number(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, right, .. } = comparison;
    // `unquoted-date` has the fix for this.
    if right.is_constant() && right.terms(Operator::Subtract).len() == 3 {
        return None;
    }
    let (left_shape, right_shape) = (cx.shape(left)?, cx.shape(right)?);
    // `time-unit-mismatch` has better advice for a time that is stored as a number.
    let is_time_and_date = |time, date: Shape| date.is_date() && cx.numeric_time(time).is_some();
    if is_time_and_date(left, right_shape) || is_time_and_date(right, left_shape) {
        None
    } else if left_shape.is_date() && right_shape == Shape::NumericText && affinity(left).is_numeric() {
        // A DATETIME column turns '1998' into a number.
        Some(date_against_number(cx, left, right))
    } else if left_shape.is_text() && right_shape.is_number() {
        text_against_number(cx, left, left_shape, right)
    } else if left_shape.is_number() && right_shape.is_text() {
        text_against_number(cx, right, right_shape, left)
    } else {
        None
    }
}

fn text_against_number(cx: &SelectContext, text: &Expr, text_shape: Shape, number: &Expr) -> Option<Warning> {
    let number_is_literal = matches!(number.op, Op::Number(_));
    let number_becomes_text = affinity(text) == Affinity::Text && affinity(number) == Affinity::Blob;
    if text_shape.is_date() {
        if text.is_constant() {
            return Some(number_against_date(cx, number));
        }
        // In a TEXT column, `>= 1998` works as `>= '1998'` does.
        if number_becomes_text && number_is_literal {
            return None;
        }
        return Some(date_against_number(cx, text, number));
    }
    // SQLite converts one side here. If no row then has the value, `value-not-stored` reports that.
    if number_becomes_text || affinity(number).is_numeric() || text.text() == Some("") {
        return None;
    }
    let what = match text.underlying().function() {
        Some(function) => format!("The result of {function}()"),
        None => cx.name(text),
    };
    let problem = format!(
        "{what} is text, which never equals the number {} and always counts as greater",
        cx.name(number)
    );
    let (advice, fixed) = match text.text() {
        Some(digits) if digits.parse::<f64>().is_ok_and(f64::is_finite) => {
            ("Leave out the quotes".into(), digits.into())
        }
        _ => {
            let cast = format!("CAST({} AS REAL)", text.written());
            (format!("Use {cast}"), cast)
        }
    };
    let is_part_of_a_date = matches!(text.underlying().function(), Some("substr" | "substring"))
        && text.underlying().operands.get(2).and_then(Expr::number).is_some_and(|length| length <= 4.0)
        && cx.shape(&text.underlying().operands[0]).is_some_and(Shape::is_date_in_any_form);
    if text_shape == Shape::NumericText || is_part_of_a_date {
        return Some(Warning::with_fix(format!("{problem}. {advice}."), [Edit::replace(text, fixed)]));
    }
    Some(Warning::new(format!(
        "{problem}. Compare with text in quotes, or if it holds digits, CAST it to a number."
    )))
}

fn number_against_date(cx: &SelectContext, number: &Expr) -> Warning {
    let range = number.origin().and_then(|origin| cx.sample(&origin)?.number_range);
    let is_packed =
        range.is_some_and(|ends| ends.iter().all(|end| TimeStyle::of(&end.to_string()).is_some()));
    let advice = if is_packed {
        "Write the date as a number too, such as 20260131"
    } else {
        "If they are Unix times, compare with unixepoch(...)"
    };
    Warning::new(format!(
        "{} holds numbers{}, and a date is text, which is above every number. {advice}.",
        cx.name(number),
        cx.example_suffix(number)
    ))
}

fn date_against_number(cx: &SelectContext, date: &Expr, number: &Expr) -> Warning {
    Warning::new(format!(
        "{} holds dates as text{}, and {} is read as a number, which does not compare with them. \
         Give a whole date in quotes, as 'YYYY-MM-DD', or compare strftime('%Y', ...) with a year in quotes.",
        cx.name(date),
        cx.example_suffix(date),
        cx.name(number)
    ))
}

pub const LOSSY_CONVERSION: Rule = Rule {
    name: "lossy-conversion",
    finds: "A calculation uses a column that holds values such as 'NA', 999 for unknown, or '$1,200'.",
    why: "They count as 0, as a real number, or as their leading digits.",
    check: Check::Custom(lossy_conversion),
    examples: "
        wrong: SELECT avg(delay) FROM flights
        warns: 2 of the 6 values of flights.delay are 'NA', which counts as 0
        fixed: SELECT avg(delay) FROM flights WHERE delay <> 'NA'
        right: SELECT sum(delay) FROM flights
        wrong: SELECT 100.0 * sum(CAST(delay AS INTEGER) > 10) / count(*) FROM flights
        warns: out with WHERE delay <> 'NA'
        fixed: SELECT 50.0",
};

fn lossy_conversion(cx: &SelectContext) -> Vec<Warning> {
    cx.nodes().flat_map(used_as_numbers).filter_map(|value| loses_values(cx, value)).collect()
}

fn loses_values(cx: &SelectContext, value: &Expr) -> Option<Warning> {
    let cleaned = CleanedColumn::of(value, cx.core)?;
    let profile = cx.profile(&cleaned.origin).filter(|profile| profile.shape.is_numeric())?;
    let mut cleanup = cleaned.cleanup(cx, profile);
    cleanup.markers.retain(|&(marker, _)| !may_count_as_zero(cx, value, marker, profile));
    let name = &cleaned.origin;
    let quoted = |symbols: &[char], conjunction| {
        listed(&Vec::from_iter(symbols.iter().map(|symbol| format!("'{symbol}'"))), conjunction)
    };
    let symbols: Vec<char> = cleanup.symbols.iter().map(|(symbol, _)| *symbol).collect();
    let currencies = profile.numeric_text.currencies();
    let problem = if currencies.len() > 1 && !symbols.is_empty() {
        let text = format!(
            "{name} holds amounts in {}, as text that counts as 0. Handle each currency separately.",
            quoted(&currencies, "and")
        );
        return Some(Warning::new(text));
    } else if !symbols.is_empty() {
        let example = cx.example_suffix(cleaned.column);
        format!(
            "{name} holds numbers as text{example}, and SQLite misreads those that contain {}",
            quoted(&symbols, "or")
        )
    } else if cleanup.markers.is_empty() {
        let effect = "count as 0, or as their leading digits";
        return cleaned.stray_text_warning(cx, profile, effect, TRIAL_NUMBER);
    } else {
        let markers = cleaned.markers_in_words(&cleanup);
        if cleanup.markers.iter().any(|(marker, _)| marker.number().is_some()) {
            format!("{markers}, which seems to stand for a missing value, but counts as a number here")
        } else {
            format!("{markers}, which counts as 0 here, even with a CAST")
        }
    };
    let text = format!("{problem}. Use {}.", cleaned.cleaned_sql(&cleanup));
    Some(cleaned.warning(cx, text, cleanup, str::to_owned))
}

/// Whether reading the marker as 0 is harmless. A 0 does not change a plain sum. And a blank that is added or
/// subtracted usually means zero, as in a ledger, where NULL would make the whole result NULL.
fn may_count_as_zero(cx: &SelectContext, value: &Expr, marker: Marker, profile: &Profile) -> bool {
    let is_sum = |node: &Expr| matches!(node.function(), Some("sum" | "total"));
    let is_addition = |node: &Expr| matches!(node.op, Op::Binary(Operator::Add | Operator::Subtract));
    let around = calculations_around(cx, value);
    let (is_summed, is_added) = (around.iter().copied().any(is_sum), around.iter().copied().any(is_addition));
    match marker {
        Marker::Word("" | "-") => {
            if is_added {
                !profile.looks_like_years() && cx.numeric_time(value).is_none()
            } else {
                is_summed
            }
        }
        Marker::Word(_) => is_summed && !is_added,
        Marker::Number(_) | Marker::NumberAsText(_) => false,
    }
}

/// The expressions that enclose the value, innermost first, up to the first condition.
fn calculations_around<'a>(cx: &SelectContext<'a>, value: &Expr) -> Vec<&'a Expr> {
    let parents: HashMap<usize, &Expr> =
        cx.nodes().flat_map(|node| node.operands.iter().map(move |part| (part.id, node))).collect();
    let parent = |node: &Expr| parents.get(&node.id).copied().filter(|parent| !parent.is_condition());
    successors(parent(value), |node| parent(node)).collect()
}

pub const CAST_DROPS_FRACTION: Rule = Rule {
    name: "cast-drops-fraction",
    finds: "Text with fractions is cast to INTEGER, and then aggregated or compared.",
    why: "The CAST drops the fractions.",
    check: Check::EachExpression(cast_drops_fraction),
    examples: "
        wrong: SELECT sum(CAST(hours AS INTEGER)) FROM flights
        warns: has fractions
        fixed: SELECT sum(CAST(hours AS REAL)) FROM flights",
};

fn cast_drops_fraction(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let is_aggregated =
        node.is_aggregate() && matches!(node.function(), Some("sum" | "total" | "avg" | "min" | "max"));
    if !is_aggregated && !Comparison::made_by(node).iter().any(Comparison::is_ordering) {
        return None;
    }
    let cast = node.operands.iter().find(|cast| matches!(cast.op, Op::Cast(_, Affinity::Integer)))?;
    let origin = CleanedColumn::of(&cast.operands[0], cx.core)?.origin;
    cx.profile(&origin).filter(|profile| profile.numeric_text.has_fractions)?;
    let fixed = format!("CAST({} AS REAL)", cast.operands[0].written());
    let text = format!("{origin} has fractions, which a CAST to INTEGER cuts off. Use {fixed}.");
    Some(Warning::if_fix_matters(text, [Edit::replace(cast, fixed)]))
}
