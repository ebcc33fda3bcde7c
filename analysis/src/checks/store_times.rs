//! The store's times, which are Unix seconds, treated as dates or as another unit. No table is read for these.

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::inference::{DateCall, underlying};
use super::site::Site;
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};
use crate::sql_text::identifier;

/// A time of our era in milliseconds or microseconds. A larger number stands for "never".
const MILLISECONDS: std::ops::Range<f64> = 1e12..1e17;
/// A year, a Julian day, or a date written as 20250131. As seconds, all of them are in 1970.
const DATE_NUMBERS: std::ops::Range<f64> = 1900.0..3e7;

/// What stands where Unix seconds should.
enum Mismatch {
    /// With the call that gives the same moment in seconds.
    Text(String),
    JulianDay(String),
    Milliseconds,
    DateNumber,
}

pub fn compared_with_another_unit(
    site: &Site,
    Comparison { left, operator, right }: Comparison,
) -> Option<String> {
    let (column, seconds, other) = seconds_and_other(left, right)?;
    let mismatch = mismatch(site, other).or_else(|| unconverted_text(seconds, other))?;
    let is_equality = matches!(operator, Operator::Equals | Operator::NotEquals);
    let by_day = format!("date({column}, 'unixepoch')");
    let problem = match mismatch {
        Mismatch::Text(_) if is_equality => {
            format!("which never equal a date or other text. To match a day, compare {by_day}")
        }
        Mismatch::Text(right_form) => format!(
            "which are below every date or other text, so this test is the same for every row. \
             Compare with {right_form}, or for whole days compare {by_day}"
        ),
        Mismatch::JulianDay(right_form) => format!("not Julian days. Compare with {right_form}"),
        Mismatch::Milliseconds => "not milliseconds. Compare with seconds, as unixepoch() gives them".into(),
        Mismatch::DateNumber => {
            "so that number is a moment in 1970. Compare with unixepoch('YYYY-MM-DD')".into()
        }
    };
    Some(format!("{column} holds Unix seconds, {problem}."))
}

/// In a date function, a subtraction, a LIKE, or a division by 1000.
pub fn used_as_another_unit(site: &Site, node: &Expr) -> Option<String> {
    if let Some(call) = DateCall::of(node) {
        return misread_by_date_function(&call);
    }
    match node.parts() {
        (Op::Like(_), [tested, pattern, ..])
            if pattern.text()?.contains('-') || is_year_prefix(pattern.text()?) =>
        {
            let column = store_time(tested)?;
            Some(format!(
                "{column} holds Unix seconds, not text. Match datetime({column}, 'unixepoch') instead."
            ))
        }
        (Op::Binary(Operator::Subtract), [left, right]) => {
            let (column, _, other) = seconds_and_other(left, right)?;
            let right_form = match mismatch(site, other)? {
                Mismatch::Text(right_form) | Mismatch::JulianDay(right_form) => right_form,
                Mismatch::Milliseconds => "unixepoch()".into(),
                // Here it is a length of time.
                Mismatch::DateNumber => return None,
            };
            Some(format!(
                "{column} holds Unix seconds, and the other side of the - does not. Use {right_form} there."
            ))
        }
        _ => None,
    }
}

fn misread_by_date_function(call: &DateCall) -> Option<String> {
    let function = call.function;
    if let (Op::Binary(Operator::Divide), [dividend, divisor]) = underlying(call.moment).parts()
        && matches!(&divisor.op, Op::Number(number) if number.parse() == Ok(1000.0))
    {
        let column = store_time(dividend)?;
        return Some(format!("{column} holds Unix seconds, not milliseconds. Do not divide it by 1000."));
    }
    let column = store_time(call.moment)?;
    // SQLite takes these only as the first modifier.
    let first_modifier = call.modifiers.first().and_then(Expr::text).unwrap_or_default().to_ascii_lowercase();
    if matches!(first_modifier.as_str(), "unixepoch" | "auto") {
        return None;
    }
    let format = if function == "strftime" { "..., " } else { "" };
    Some(format!(
        "{column} holds Unix seconds, for which {function}() gives NULL. \
         Write {function}({format}{column}, 'unixepoch')."
    ))
}

/// As in `'2025%'`.
fn is_year_prefix(pattern: &str) -> bool {
    pattern.trim_matches(['%', '*']).parse().is_ok_and(|year: u16| (1970..2200).contains(&year))
}

/// The store's column, the side that it is on, and the other side.
fn seconds_and_other<'a>(left: &'a Expr, right: &'a Expr) -> Option<(String, &'a Expr, &'a Expr)> {
    match (store_time(left), store_time(right)) {
        (Some(column), None) => Some((column, left, right)),
        (None, Some(column)) => Some((column, right, left)),
        _ => None,
    }
}

/// The name of the store's column, if the expression is a moment in Unix seconds that comes from one.
fn store_time(expr: &Expr) -> Option<String> {
    match expr.parts() {
        (Op::Column(column), _) => store_time_in_column(column),
        (Op::Scalar(select), _) => store_time(select.first_output()?),
        (Op::Cast(type_name), [value]) if Affinity::of_type(type_name).is_numeric() => store_time(value),
        (Op::Prefix('+'), [value]) => store_time(value),
        // A moment that is moved is still a moment. The difference between two is not.
        (Op::Binary(Operator::Add | Operator::Subtract), [moment, shift]) if is_duration(shift) => {
            store_time(moment)
        }
        (Op::Binary(Operator::Add), [shift, moment]) if is_duration(shift) => store_time(moment),
        (Op::Call(call), arguments) if PASS_A_MOMENT_ON.contains(&call.name.as_str()) => {
            store_time(arguments.first()?)
        }
        _ => expr.branches()?.into_iter().find_map(store_time),
    }
}

const PASS_A_MOMENT_ON: [&str; 12] = [
    "min",
    "max",
    "avg",
    "median",
    "round",
    "floor",
    "ceil",
    "nullif",
    "lag",
    "lead",
    "first_value",
    "last_value",
];

/// Plain arithmetic on numbers, such as `90 * 86400`, that are too small to be moments.
fn is_duration(expr: &Expr) -> bool {
    expr.nodes().all(|node| match &node.op {
        Op::Number(number) => number.parse().is_ok_and(|seconds: f64| seconds < 1e9),
        _ => node.is_arithmetic(),
    })
}

/// The first SELECT of a compound speaks for the others.
fn store_time_in_column(column: &Column) -> Option<String> {
    let number = column.number?;
    match &column.source.relation {
        Relation::Stored(table, _) if table.holds_unix_seconds(number) => Some(identifier(&column.name)),
        _ => store_time(&column.source.select()?.first.outputs.get(number)?.expr),
    }
}

fn mismatch(site: &Site, other: &Expr) -> Option<Mismatch> {
    let other = match &underlying(other).op {
        Op::Scalar(select) => return mismatch(site, select.first_output()?),
        _ => underlying(other),
    };
    if let Some(call) = DateCall::of(other) {
        return match call.function {
            "unixepoch" => None,
            "strftime" if call.format == Some("%s") => None,
            "julianday" => Some(Mismatch::JulianDay(in_seconds(&call))),
            _ => Some(Mismatch::Text(in_seconds(&call))),
        };
    }
    match other.parts() {
        (Op::Current(_), _) => Some(Mismatch::Text("unixepoch('now')".into())),
        (Op::Call(call), []) if matches!(call.name.as_str(), "date" | "datetime") => {
            Some(Mismatch::Text("unixepoch('now')".into()))
        }
        (Op::Text(text), _) if text == "now" || Shape::of_text(text).is_date() => {
            Some(Mismatch::Text(format!("unixepoch({})", Sql(other))))
        }
        (Op::Binary(Operator::Add | Operator::Subtract), [moment, _])
            if moment.function() == Some("julianday") =>
        {
            Some(Mismatch::JulianDay("unixepoch('now','-N days')".into()))
        }
        _ if site.shape(other).is_some_and(Shape::is_date) => {
            Some(Mismatch::Text("unixepoch(...) of that date".into()))
        }
        _ => mismatch_of_constant(&site.constant(other)?),
    }
}

fn mismatch_of_constant(value: &Value) -> Option<Mismatch> {
    let number = match value {
        Value::Integer(integer) => *integer as f64,
        Value::Real(real) => *real,
        Value::Text(text) => match text.trim().parse() {
            Ok(number) => number,
            Err(_) if text.is_empty() => return None,
            Err(_) => return Some(Mismatch::Text("unixepoch('YYYY-MM-DD')".into())),
        },
        Value::Null | Value::Blob(_) => return None,
    };
    if MILLISECONDS.contains(&number) {
        Some(Mismatch::Milliseconds)
    } else if DATE_NUMBERS.contains(&number) {
        Some(Mismatch::DateNumber)
    } else {
        None
    }
}

/// `strftime('%s', ...)` is text. A column or a CAST turns it into a number, but a calculation does not.
fn unconverted_text(seconds: &Expr, other: &Expr) -> Option<Mismatch> {
    let call = DateCall::of(underlying(other)).filter(|call| call.format == Some("%s"))?;
    let converts = matches!(underlying(seconds).op, Op::Column(_) | Op::Cast(_) | Op::Scalar(_));
    if converts { None } else { Some(Mismatch::Text(in_seconds(&call))) }
}

/// The same moment as a call of unixepoch().
fn in_seconds(call: &DateCall) -> String {
    let mut arguments = Vec::new();
    for argument in std::iter::once(call.moment).chain(call.modifiers) {
        if argument.text().is_none() {
            return "unixepoch(...) of the same arguments".into();
        }
        arguments.push(Sql(argument).to_string());
    }
    format!("unixepoch({})", arguments.join(","))
}
