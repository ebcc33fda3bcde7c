//! Rules for SQLite's date functions, which read only ISO dates (YYYY-MM-DD), and give NULL for anything else.

use crate::checks::base::variations::{count, count_rows};
use crate::checks::base::{Check, JsonExtraction, Rule, SelectContext, Warning, padded_parts, starts_as_iso};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::sql_text::string_literal;
use crate::times::DateCall;

pub const UNREADABLE_DATE: Rule = Rule {
    name: "unreadable-date",
    finds: "A date function, or a LIKE pattern for YYYY-MM-DD, is used on dates in another format.",
    why: "The function gives NULL, and the pattern matches nothing.",
    check: Check::EachExpression(unreadable_date),
    examples: "
        wrong: SELECT id, strftime('%Y', born) FROM customers
        warns: not YYYY-MM-DD
        fixed: SELECT id, substr(born, -4) FROM customers",
};

fn unreadable_date(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (date, effect) = match (DateCall::of(node), node.parts()) {
        (Some(call), _) => (call.time, format!("{}() gives NULL for", call.function)),
        (_, (Op::Like(_), [date, pattern])) if starts_as_iso(pattern.text()?) => {
            (date, format!("{} does not match", cx.name(pattern)))
        }
        _ => return None,
    };
    // min() or max() of such dates has the same format.
    let date = if date.is_min_or_max() { &date.operands[0] } else { date };
    let origin = date.origin()?;
    if cx.shape(date)? != Shape::NonIsoDate {
        return None;
    }
    let example = cx.example(date).map(|example| format!(" but has values {example}")).unwrap_or_default();
    let problem = format!("{effect} {origin}, which is not YYYY-MM-DD{example}");
    Some(match cx.as_iso_date(date) {
        Some(iso) => {
            Warning::with_fix(format!("{problem}. Use {iso} in its place."), [Edit::replace(date, iso)])
        }
        None => Warning::new(format!("{problem}. Extract the parts with substr() or LIKE.")),
    })
}

pub const SUBSTR_OF_UNPADDED_DATE: Rule = Rule {
    name: "substr-of-unpadded-date",
    finds: "substr() cuts at a fixed position in dates such as 1/2/2021 and 12/31/2021.",
    why: "It takes a different part of each date.",
    check: Check::EachExpression(substr_of_unpadded_date),
    examples: "
        wrong: SELECT substr(day, 7, 4) FROM flights
        warns: holds dates as M/D/YYYY
        advised: SELECT DISTINCT substr(day, -4) FROM flights
        gives: SELECT '2021'",
};

fn substr_of_unpadded_date(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Some("substr" | "substring"), [date, start, _]) = (node.function(), &node.operands[..]) else {
        return None;
    };
    let origin = date.origin().filter(|_| start.number() > Some(1.0))?;
    let form = cx.sample(&origin)?.date_form.filter(|form| form.has_variable_offsets())?;
    let advice = cx.as_iso_date(date).map_or("Find the separators with instr()".into(), |iso| {
        format!("Count from the end, or use strftime() on {iso}")
    });
    Some(Warning::new(format!(
        "{origin} holds dates as {}, so {} takes a different part of each. {advice}.",
        form.pattern(),
        cx.name(node)
    )))
}

pub const CAST_TO_DATE: Rule = Rule {
    name: "cast-to-date",
    finds: "A CAST to DATE, TIME or TIMESTAMP.",
    why: "SQLite has no such type, and gives the year as a number.",
    check: Check::EachExpression(cast_to_date),
    examples: "
        wrong: SELECT id, CAST(placed AS DATE) FROM orders
        warns: no date type
        fixed: SELECT id, date(placed) FROM orders",
};

fn cast_to_date(_: &SelectContext, cast: &Expr) -> Option<Warning> {
    let (Op::Cast(type_name, _), [value]) = cast.parts() else { return None };
    let function = match type_name.as_str() {
        "DATE" => "date",
        "TIME" => "time",
        name if name.starts_with("DATE") || name.starts_with("TIME") => "datetime",
        _ => return None,
    };
    let text = "SQLite has no date type, so that CAST gives only the year, as a number. \
                Use date(...) or datetime(...).";
    Some(Warning::with_fix(text.into(), [Edit::replace(cast, format!("{function}({})", value.written()))]))
}

pub const DATE_MOSTLY_NULL: Rule = Rule {
    name: "date-mostly-null",
    finds: "A date function gives NULL for most rows, or for dates built from unpadded parts.",
    why: "SQLite reports no error for a bad date or modifier.",
    check: Check::EachExpression(date_mostly_null),
    examples: "
        wrong: SELECT date(placed, 'next week') FROM orders
        warns: NULL for 4 of 4 rows
        advised: SELECT date(placed, '+7 days') FROM orders
        gives: SELECT date(julianday(placed) + 7) FROM orders
        wrong: SELECT date(placed, id || 'days') FROM orders
        warns: needs a space before its unit
        fixed: SELECT date(julianday(placed) + id) FROM orders
        wrong: SELECT date(body ->> 'at', 'unixepoch') FROM events
        warns: too large for seconds
        fixed: VALUES ('2023-11-14'), ('2023-11-16')
        wrong: SELECT date(1997 || '-' || id || '-01') FROM orders
        warns: needs two digits for its month
        fixed: SELECT date(printf('1997-%02d-01', id)) FROM orders",
};

fn date_mostly_null(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let call = DateCall::of(node)?;
    let shape = cx.shape(call.time);
    let is_from_json = call.time.nodes().any(|part| JsonExtraction::of(part.underlying()).is_some());
    let has_known_unit =
        (call.unit_modifier.is_some() && !is_from_json) || cx.numeric_time(call.time).is_some();
    let has_plain_modifiers = call.modifiers.iter().all(|modifier| is_valid_modifier(cx, modifier));
    let is_known = (shape.is_some_and(Shape::is_date) || has_known_unit) && has_plain_modifiers;
    let is_aggregated = node.nodes().any(|part| part.is_aggregate() || part.window().is_some());
    let is_unreadable = shape == Some(Shape::NonIsoDate) && call.time.origin().is_some();
    if is_known || is_unreadable || is_aggregated || node.is_constant() || cx.statement.reads_store {
        return None;
    }
    // If the call is in a condition, that condition drops the rows where it is NULL, so count the whole table.
    let rows = match call.time.columns().next() {
        Some(column) if cx.is_in_a_condition(node) => {
            Core { from: vec![Join::of(column.source.clone())], ..Core::default() }
        }
        _ => cx.base_rows(),
    };
    let is_given = Expr::binary(call.time.clone(), Operator::NotEquals, Expr::string(""));
    let filter = rows.filter.iter().cloned().chain([is_given]).reduce(Expr::and);
    let outputs = vec![Output::of(count_rows()), Output::of(count(node))];
    let [given, valid] = cx.counts(Core { outputs, filter, ..rows })?;
    if valid == given || (2 * valid > given && padded_parts(call.time).is_none()) {
        return None;
    }
    let output = cx.core.outputs.iter().find(|output| output.expr.id == node.id);
    let name =
        output.and_then(|output| output.alias.clone()).unwrap_or_else(|| format!("{}()", call.function));
    let problem = format!("{name} is NULL for {} of {given} rows", given - valid);
    Some(match known_cause(cx, &call) {
        Some((cause, part, fixed)) => Warning::if_fix_matters(
            format!("{problem}, as {cause}. Use {fixed}."),
            [Edit::replace(part, fixed)],
        ),
        None => Warning::new(format!(
            "{problem}. A date function reads only YYYY-MM-DD, or Unix seconds with 'unixepoch', \
             and modifiers such as '+7 days'; it is given {}{}.",
            cx.name(call.time),
            cx.example_suffix(call.time)
        )),
    })
}

/// Why the call gives NULL, the part that is at fault, and SQL to replace it.
fn known_cause<'a>(cx: &SelectContext, call: &DateCall<'a>) -> Option<(&'static str, &'a Expr, String)> {
    if let Some(padded) = padded_parts(call.time) {
        return Some(("a date needs two digits for its month and its day", call.time, padded));
    }
    if call.unit_modifier.as_deref() == Some("unixepoch") && cx.shape(call.time).is_some_and(Shape::is_number)
    {
        let seconds = format!("{} / 1000", call.time.written_as_operand());
        return call.modifiers.is_empty().then_some((
            "the numbers are too large for seconds",
            call.time,
            seconds,
        ));
    }
    let unit = call.modifiers.iter().filter_map(|modifier| modifier.operands.last()).find(|last| {
        last.text().is_some_and(|unit| !unit.is_empty() && unit.chars().all(char::is_alphabetic))
    })?;
    Some(("a modifier needs a space before its unit", unit, format!("' {}'", unit.text()?)))
}

/// False for anything but a string literal, since a calculated modifier may be invalid in some rows.
fn is_valid_modifier(cx: &SelectContext, modifier: &Expr) -> bool {
    let Some(text) = modifier.text() else { return false };
    cx.finds(&format!("SELECT 1 WHERE date('2000-01-01', {}) IS NOT NULL", string_literal(text)))
        == Some(true)
}
