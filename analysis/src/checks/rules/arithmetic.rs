//! Rules for arithmetic that gives an unexpected result without an error.

use crate::checks::base::variations::is_null;
use crate::checks::base::{
    Check, CleanedColumn, Rule, SelectContext, TRIAL_NUMBER, Warning, used_as_numbers,
};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};
use crate::times::DateCall;
use crate::words::stems;

pub const ARITHMETIC_ON_TEXT: Rule = Rule {
    name: "arithmetic-on-text",
    finds: "Arithmetic or a numeric CAST on dates or other text.",
    why: "SQLite uses only the leading digits, such as the year.",
    check: Check::EachExpression(arithmetic_on_text),
    examples: "
        wrong: SELECT avg(shipped - placed) FROM orders
        warns: julianday(a) - julianday(b)
        fixed: SELECT avg(julianday(shipped) - julianday(placed)) FROM orders
        wrong: SELECT b - a FROM (SELECT min(placed) a, max(placed) b FROM orders)
        warns: julianday
        fixed: SELECT julianday(max(placed)) - julianday(min(placed)) FROM orders
        wrong: SELECT sum(CAST(effort AS INTEGER)) FROM tickets
        warns: a CAST stops at that text
        advised: SELECT sum(60 * substr(effort, 0, instr(effort, 'h')) + substr(effort, instr(effort, 'h') + 1)) FROM tickets
        gives: SELECT 740",
};

fn arithmetic_on_text(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    if let (Op::Cast(..), [text]) = (&node.op, used_as_numbers(node)) {
        return cast_loses_digits(cx, text);
    }
    let (operand, advice) =
        used_as_numbers(node).iter().find_map(|operand| Some((operand, advice_on(cx, operand)?)))?;
    let (name, example) = (cx.name(operand), cx.example_suffix(operand));
    let text = format!("{name} is text{example}, and arithmetic uses only its leading digits. {advice}.");
    Some(Warning::with_fix(text, date_arithmetic(cx, node).map(|sql| Edit::replace(node, sql))))
}

/// Advice for an operand that is a date or other non-numeric text. `None` for any other operand.
fn advice_on(cx: &SelectContext, operand: &Expr) -> Option<&'static str> {
    match cx.shape(operand)? {
        Shape::Date | Shape::Timestamp => Some(
            "For days between dates use julianday(a) - julianday(b), and to shift a date use date(d, '+7 days')",
        ),
        // The result of a function such as replace() may be a number as text.
        Shape::Text | Shape::NonIsoDate if operand.underlying().function().is_none() => {
            Some("To join text use ||; to extract a number, clean it with replace() and CAST it")
        }
        _ => None,
    }
}

/// A CAST reads the number in `'12 kg'`, but gives 0 for `'USD 12'` and 1 for `'1h 30m'`.
fn cast_loses_digits(cx: &SelectContext, text: &Expr) -> Option<Warning> {
    let origin = text.origin().filter(|_| cx.shape(text) == Some(Shape::Text))?;
    // An author who takes the text apart elsewhere knows that it has more than its first number.
    let is_taken_apart = cx
        .nodes()
        .any(|node| matches!(node.function(), Some("instr" | "substr")) && node.operands[0].is_same_as(text));
    let skipped = if is_taken_apart || !cx.core.is_aggregated() { "" } else { "0123456789" };
    let has_prefix = |text: &str| format!("ltrim({text}, '+-. {skipped}') GLOB '[^0-9]*[0-9]*'");
    let (table, column) = origin.sql_names();
    let example = cx.value(&format!("SELECT {column} FROM {table} WHERE {} LIMIT 1", has_prefix(&column)))?;
    let example = cx.such_as(&origin, &example);
    let warning = format!(
        "Some values of {origin} have other text before a number{example}, and a CAST stops at that text. \
         Take them apart with replace() or substr() first."
    );
    let written = text.written();
    let tried = format!("CASE WHEN {} THEN {TRIAL_NUMBER} ELSE {written} END", has_prefix(&written));
    Some(Warning::if_edit_matters(warning, Edit::replace(text, tried)))
}

/// SQL for the same calculation in days. `None` if the question asks for another unit.
fn date_arithmetic(cx: &SelectContext, node: &Expr) -> Option<String> {
    let (Op::Binary(operator), [left, right]) = node.parts() else { return None };
    let asked = stems(cx.question.unwrap_or_default());
    if !asked.contains("day") && !asked.is_disjoint(&stems("second minute hour week month year age old")) {
        return None;
    }
    let (ours, theirs) = (cx.shape(left).filter(|shape| shape.is_date())?, cx.shape(right)?);
    let function = if ours == Shape::Date { "date" } else { "datetime" };
    let sign = match operator {
        Operator::Subtract if theirs.is_date() => {
            return Some(format!("(julianday({}) - julianday({}))", left.written(), right.written()));
        }
        Operator::Subtract if theirs.is_numeric() => "-",
        Operator::Add if theirs.is_numeric() => "",
        _ => return None,
    };
    Some(format!("{function}({}, {sign}{} || ' days')", left.written(), right.written_as_operand()))
}

pub const INTEGER_DIVISION: Rule = Rule {
    name: "integer-division",
    finds: "One integer is divided by another.",
    why: "The fraction is dropped, so a share comes out as 0.",
    check: Check::EachExpression(integer_division),
    examples: "
        wrong: SELECT sum(shipped IS NULL) / count(*) FROM orders
        warns: Integer division
        fixed: SELECT 1.0 * sum(shipped IS NULL) / count(*) FROM orders
        right: SELECT 1.0 * sum(shipped IS NULL) / count(*), max(id) / 10 * 10 FROM orders
        right: SELECT id, (CAST(strftime('%m', placed) AS INTEGER) + 2) / 3 FROM orders
        wrong: SELECT CAST(sum(id) AS DECIMAL(9, 2)) / count(*) FROM orders
        warns: Integer division
        fixed: SELECT avg(id) FROM orders
        right: SELECT last_seen / 60, last_seen % 60 FROM customers",
};

fn integer_division(cx: &SelectContext, division: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Divide), [dividend, divisor]) = division.parts() else { return None };
    if !may_be_integer(cx, dividend) || !may_be_integer(cx, divisor) || is_deliberate(cx, division) {
        return None;
    }
    let text = format!(
        "Integer division drops the fraction of {}. Multiply by 1.0 first, as in 1.0 * a / b.",
        cx.name(division)
    );
    let is_product =
        matches!(dividend.op, Op::Binary(Operator::Multiply)) && dividend.operands[0].operands.is_empty();
    let numerator = if is_product { dividend.written() } else { dividend.written_as_operand() };
    let fix = [Edit::replace(division, format!("1.0 * {numerator} / {}", divisor.written_as_operand()))];
    Some(if cx.outcome.is_some() { Warning::if_fix_matters(text, fix) } else { Warning::with_fix(text, fix) })
}

fn may_be_integer(cx: &SelectContext, expr: &Expr) -> bool {
    if cx.is_read_as_integer(expr) {
        return true;
    }
    // A NUMERIC column keeps 18 as an integer beside 18.5.
    let Some(origin) = expr.origin() else { return false };
    cx.sample(&origin).is_some_and(|sample| sample.has_integers)
}

/// Whether integer division is intended: to get a quarter, a median's row, a time or a bucket, or together with `%`.
fn is_deliberate(cx: &SelectContext, division: &Expr) -> bool {
    let (dividend, divisor) = (&division.operands[0], &division.operands[1]);
    let is_shifted = match dividend.parts() {
        (Op::Binary(Operator::Add | Operator::Subtract), [_, shift]) => shift.is_constant(),
        _ => false,
    };
    let is_middle_row =
        !cx.is_outermost && dividend.function() == Some("count") && divisor.is_same_as(&Expr::integer(2));
    (is_shifted && divisor.is_constant())
        || is_middle_row
        || cx.numeric_time(division).is_some()
        || cx
            .nodes()
            .filter_map(DateCall::of)
            .any(|call| call.time.nodes().any(|node| node.id == division.id))
        || cx.core.groups.iter().flat_map(Expr::nodes).any(|node| node.is_same_as(division))
        || cx.nodes().any(|node| wants_whole_quotient(node, division))
}

/// Whether `node` multiplies the quotient back, takes the remainder as well, or rounds the quotient down.
fn wants_whole_quotient(node: &Expr, division: &Expr) -> bool {
    let (dividend, divisor) = (&division.operands[0], &division.operands[1]);
    match node.parts() {
        (Op::Binary(Operator::Multiply), [value, factor]) => {
            value.is_same_as(division) && factor.is_same_as(divisor)
        }
        (Op::Binary(Operator::Modulus), [value, _]) => divisor.is_constant() || value.is_same_as(dividend),
        (Op::Cast(_, Affinity::Integer), [value]) => value.is_same_as(division),
        (Op::Call(call), [value]) => call.name == "floor" && value.is_same_as(division),
        _ => false,
    }
}

pub const PERCENT_AS_FRACTION: Rule = Rule {
    name: "percent-as-fraction",
    finds: "A percentage that is stored as '10%' is added to 1 or subtracted from it.",
    why: "It counts as 10, not as 0.1.",
    check: Check::EachExpression(percent_as_fraction),
    examples: "
        wrong: SELECT sum(hours * (1 - discount)) FROM flights
        warns: '10%' counts as 10
        fixed: SELECT sum(hours * (1 - discount / 100.0)) FROM flights",
};

fn percent_as_fraction(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Add | Operator::Subtract), [one, rate]) = node.parts() else { return None };
    let value = if let (Op::Cast(..), [value]) = rate.parts() { value } else { rate };
    let origin = CleanedColumn::of(value, cx.core).filter(|_| one.number() == Some(1.0))?.origin;
    if !cx.sample(&origin)?.numeric_text.is_percent {
        return None;
    }
    let text =
        format!("{origin} holds percentages, so '10%' counts as 10 and not as 0.1. Divide it by 100.0.");
    Some(Warning::with_fix(text, [Edit::replace(rate, format!("{} / 100.0", rate.written()))]))
}

pub const PERCENTILE_AS_FRACTION: Rule = Rule {
    name: "percentile-as-fraction",
    finds: "percentile() is given a fraction, as in other databases.",
    why: "SQLite takes 0 to 100, so it gives nearly the lowest value.",
    check: Check::EachExpression(percentile_as_fraction),
    examples: "
        wrong: SELECT percentile(freight, 0.95) FROM orders
        warns: Write 95
        fixed: SELECT percentile(freight, 95) FROM orders",
};

fn percentile_as_fraction(_: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Some("percentile"), [_, place]) = (node.function(), &node.operands[..]) else { return None };
    let fraction = place.number().filter(|&number| number > 0.0 && number < 1.0)?;
    let percent = (fraction * 1e8).round() / 1e6;
    let text = format!(
        "percentile() takes 0 to 100, so {fraction} gives nearly the lowest value. Write {percent}; \
         or if {fraction}% is meant, use percentile_cont(), which takes a fraction."
    );
    Some(Warning::with_fix(text, [Edit::replace(place, percent.to_string())]))
}

pub const AVERAGE_OF_RATIOS: Rule = Rule {
    name: "average-of-ratios",
    finds: "The question asks for an overall rate, and avg() takes the ratio of each row.",
    why: "A small row counts as much as a large one.",
    check: Check::EachExpression(average_of_ratios),
    examples: "
        wrong: SELECT avg(1.0 * amount / units) FROM revenue
        asked: What is the revenue per unit?
        warns: For the overall rate
        fixed: SELECT 7.8",
};

fn average_of_ratios(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Some("avg"), [ratio]) = (node.function(), &node.operands[..]) else { return None };
    let (scaled, factor) = match ratio.parts() {
        (Op::Binary(Operator::Multiply), [scaled, factor]) if factor.is_constant() => (scaled, Some(factor)),
        _ => (ratio, None),
    };
    let (Op::Binary(Operator::Divide), [part, whole]) = scaled.parts() else { return None };
    let asks_for_overall = cx.question.is_some()
        && (!cx.question_has_any(&["average", "avg", "mean", "typical"])
            || (cx.question_has_any(&["overall average", "weighted"])
                && !cx.question_has_any(&["average of"])));
    if !asks_for_overall
        || !node.is_aggregate()
        || node.has_filter()
        || part.is_constant()
        || whole.columns().next().is_none()
    {
        return None;
    }
    // A row that lacks one of the two values must be left out of both sums.
    let is_incomplete = is_null(Expr::binary(part.clone(), Operator::Add, whole.clone()));
    let filter = cx.core.filter.iter().cloned().chain([is_incomplete]).reduce(Expr::and);
    let only_complete = match cx.has_row(Core { filter, ..cx.base_rows() }) {
        true => format!(" FILTER (WHERE {} IS NOT NULL)", ratio.written_as_operand()),
        false => String::new(),
    };
    let factor = factor.map(|factor| format!(" * {}", factor.written_as_operand())).unwrap_or_default();
    let fixed =
        format!("total({}){only_complete} / sum({}){only_complete}{factor}", part.written(), whole.written());
    let text = format!(
        "avg() gives each row's ratio the same weight, however small the row. For the overall rate, use {fixed}."
    );
    Some(Warning::if_fix_matters(text, [Edit::replace(node, format!("({fixed})"))]).suspected())
}
