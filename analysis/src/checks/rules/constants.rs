//! Rules for a constant that does not fit what it is compared with.

use crate::checks::base::{Check, Comparison, QUOTED_CHARS, Rule, SelectContext, TestedColumn, Warning};
use crate::parse::tree::*;
use crate::parse::{Edit, keyword};
use crate::schema::Shape;
use crate::sql_text::shown;
use crate::text::is_iso_date;
use crate::times::DateCall;
use crate::words::stems;

/// The fields of strftime() that give a number: the lowest value, the highest, and the number of digits.
#[rustfmt::skip]
const FIELDS: [(&str, u16, u16, usize); 8] = [
    ("%w", 0, 6, 1), ("%u", 1, 7, 1), ("%m", 1, 12, 2), ("%d", 1, 31, 2), ("%H", 0, 23, 2), ("%M", 0, 59, 2),
    ("%W", 0, 53, 2), ("%j", 1, 366, 3),
];

pub const UNQUOTED_DATE: Rule = Rule {
    name: "unquoted-date",
    finds: "A date is written without quotes.",
    why: "It is a subtraction, so 2020-05-22 is 1993.",
    check: Check::EachExpression(unquoted_date),
    examples: "
        wrong: SELECT id FROM orders WHERE placed >= date(1998-02-01)
        warns: Write '1998-02-01'
        fixed: VALUES (3), (4)",
};

fn unquoted_date(_: &SelectContext, node: &Expr) -> Option<Warning> {
    let [year, month, day] = node.terms(Operator::Subtract)[..] else { return None };
    let (year, month, day) = (year.number()?, month.number()?, day.number()?);
    let date = format!("{year:04}-{month:02}-{day:02}");
    let text = format!("Without quotes, {date} is a subtraction. Write '{date}'.");
    (year >= 1000.0 && is_iso_date(&date))
        .then(|| Warning::with_fix(text, [Edit::replace(node, format!("'{date}'"))]))
}

pub const IMPOSSIBLE_CONSTANT: Rule = Rule {
    name: "impossible-constant",
    finds: "A part of a date is compared with a value that it never has, or a BETWEEN has its higher bound first.",
    why: "The test is never true.",
    check: Check::EachComparison(impossible_constant),
    examples: "
        wrong: SELECT id FROM orders WHERE strftime('%w', placed) IN ('6', '7')
        warns: 0 for Sunday
        fixed: VALUES (1), (3)
        wrong: SELECT id FROM orders WHERE strftime('%m', placed) IN ('1', '02')
        warns: write '01'
        fixed: SELECT id FROM orders WHERE strftime('%m', placed) IN ('01', '02')
        right: SELECT id FROM orders WHERE strftime('%w', placed) = '0'
        wrong: SELECT id FROM orders WHERE strftime('%m', placed) = 'March'
        warns: '01' to '12'
        advised: SELECT id FROM orders WHERE strftime('%m', placed) = '03'
        gives: SELECT 2
        wrong: SELECT id FROM orders WHERE freight BETWEEN 10 AND 6
        warns: Put the lower bound first
        fixed: VALUES (1), (4)",
};

fn impossible_constant(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { node, left, right, .. } = comparison;
    if let (Op::Between, [_, low, high]) = node.parts()
        && low.number().zip(high.number()).is_some_and(|(low, high)| low > high)
    {
        let (first, second) = (low.written(), high.written());
        let text = format!(
            "No number is BETWEEN {first} AND {second}. Put the lower bound first, or for a range that wraps around use OR."
        );
        let wraps_around = left.nodes().any(|part| DateCall::of(part.underlying()).is_some())
            || !stems(&left.written()).is_disjoint(&stems("hour month day"));
        let swapped = [Edit::replace(low, second), Edit::replace(high, first)];
        return Some(Warning::with_fix(text, swapped).with_fix_only_if(!wraps_around));
    }
    let field = match left.underlying().parts() {
        (Op::Cast(..), [field]) => field,
        _ => left.underlying(),
    };
    let format = DateCall::of(field)?.format_text()?;
    let (_, lowest, highest, width) = FIELDS.into_iter().find(|field| field.0 == format)?;
    let (Op::Text(written) | Op::Number(written)) = &right.op else { return None };
    let is_text = right.text().is_some();
    let literal = |number: u16| if is_text { format!("'{number:0width$}'") } else { number.to_string() };
    let fixed = |text: String, number| Some(Warning::with_fix(text, [Edit::replace(right, literal(number))]));
    match written.parse::<u16>() {
        Ok(number) if (lowest..=highest).contains(&number) => {
            let text = format!(
                "strftime() gives {width} digits here, so write {} and not '{written}'.",
                literal(number)
            );
            fixed(text, number)
                .filter(|_| is_text && written.len() != width && cx.shape(left).is_some_and(Shape::is_text))
        }
        _ if comparison.is_ordering() => None,
        Ok(7) if format == "%w" => {
            fixed(format!("strftime('%w') gives 0 for Sunday, and never 7. Write {}.", literal(0)), 0)
        }
        _ => Some(Warning::new(format!(
            "strftime('{format}') gives {} to {}, and never {}. Compare with one of those.",
            literal(lowest),
            literal(highest),
            right.written()
        ))),
    }
}

pub const BOUND_OUTSIDE_DATA: Rule = Rule {
    name: "bound-outside-data",
    finds: "No row of the table meets a bound.",
    why: "The bound may be in the wrong unit, or count back from today in old data.",
    check: Check::EachComparison(bound_outside_data),
    examples: "
        wrong: SELECT id FROM orders WHERE placed > date('now', '-1 year')
        warns: its values run from '1997-01-05 09:00:00' to '1998-05-06 18:00:00'
        fixed: SELECT id FROM orders WHERE placed > '1997-05-06'
        wrong: SELECT state FROM tickets WHERE share > 60
        asked: Which tickets are over 60% done?
        warns: write 0.6
        fixed: SELECT 'done'",
};

fn bound_outside_data(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, operator, right, .. } = comparison;
    // If the query found rows, warn only about a bound that counts back from today.
    if cx.found_something() && !right.nodes().any(Expr::is_now) {
        return None;
    }
    if !comparison.is_ordering() && !equals_a_number(cx, comparison) {
        return None;
    }
    let tested = TestedColumn::of(left, &["date", "datetime"])?;
    // Other rules explain bounds on numbers or dates as text, where min() and max() would mislead.
    let is_text = matches!(cx.shape(left), Some(Shape::NumericText | Shape::NonIsoDate));
    let bound = cx.constant(right).filter(|_| !is_text)?;
    let operator = keyword(operator);
    if tested.has_match(cx, &operator, right)? {
        return None;
    }
    let (table, column) = tested.origin.sql_names();
    let sql = format!("SELECT min({column}), max({column}) FROM {table} HAVING count({column}) > 0");
    let range = cx.rows(&sql)?.pop()?;
    let extent = match (cx.quote(&tested.origin, &range[0]), cx.quote(&tested.origin, &range[1])) {
        (Some(lowest), Some(highest)) => format!(": its values run from {lowest} to {highest}"),
        _ => String::new(),
    };
    let problem = format!("No row has {} {operator} {}{extent}", tested.origin, shown(&bound, QUOTED_CHARS));
    let is_a_lower_bound = matches!(comparison.operator, Operator::Greater | Operator::GreaterEquals);
    if let Some(now) = right.nodes().find(|node| node.is_now()).filter(|_| is_a_lower_bound) {
        let latest = format!("(SELECT max({column}) FROM {table})");
        let text = format!("{problem}. To count back from the latest row and not from today, use {latest}.");
        let counts_back = cx.shape(left).is_some_and(Shape::is_date) && right.operands.len() > 1;
        return Some(Warning::with_fix(text, [Edit::replace(now, latest)]).with_fix_only_if(counts_back));
    }
    let range = cx.profile(&tested.origin).and_then(|profile| profile.number_range);
    let holds_fractions =
        cx.shape(left) == Some(Shape::Real) && range.is_some_and(|[low, high]| low >= 0.0 && high <= 1.0);
    let is_asked_in_percent =
        cx.question.is_some_and(|question| question.contains('%') || question.contains("percent"));
    match right.number().filter(|percent| holds_fractions && (2.0..=100.0).contains(percent)) {
        Some(percent) => {
            let fraction = (percent / 100.0).to_string();
            let text = format!("{problem}. If that is {percent}%, write {fraction}.");
            Some(
                Warning::with_fix(text, [Edit::replace(right, fraction)])
                    .with_fix_only_if(is_asked_in_percent),
            )
        }
        None => Some(Warning::new(format!("{problem}. Check the bound and its unit."))),
    }
}

fn equals_a_number(cx: &SelectContext, Comparison { left, operator, right, .. }: Comparison) -> bool {
    operator == Operator::Equals
        && matches!(right.op, Op::Number(_))
        && cx.shape(left).is_some_and(Shape::is_number)
}
