//! Moments that are stored as numbers, treated as dates or as another unit.

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::site::Site;
use super::warning::Warning;
use crate::moments::{DateCall, Moment, TYPICAL_MOMENT};
use crate::parse::tree::*;
use crate::parse::{Edit, Sql};
use crate::schema::Shape;
use crate::schema::time_unit::{BELIEVABLE, JULIAN_DAYS, TimeUnit, UNIX_SECONDS, day_of};

/// A year, a Julian day, or a date written as 20250131. As seconds, all of them are in 1970.
const DATE_NUMBERS: std::ops::Range<f64> = 1900.0..3e7;
/// Nothing that is compared with a date is meant to be further from it than this many seconds.
const DECADES: f64 = 6e8;

/// What stands where a number in the moment's unit should.
enum Mismatch {
    /// With the arguments for which a date function gives the same moment.
    Text(String),
    Unit(TimeUnit, String),
    DateNumber,
}

impl Moment<'_> {
    fn holds(&self) -> String {
        format!(
            "{} {} {}",
            self.column,
            if self.is_certain { "holds" } else { "seems to hold" },
            self.unit.name
        )
    }

    fn as_date(&self, function: &str) -> String {
        format!("{function}({})", self.unit.date_arguments(&self.column))
    }
}

pub fn compared_with_another_unit(site: &Site, comparison: Comparison) -> Option<Warning> {
    let (moment, side, other) = moment_and_other(site, comparison.left, comparison.right)?;
    let mismatch = mismatch(site, &moment, other).or_else(|| unconverted_text(side, other))?;
    let (by_day, unit) = (moment.as_date("date"), moment.unit);
    let problem = match &mismatch {
        Mismatch::Text(_) if !comparison.is_ordering() => {
            format!("which never equal a date or other text. To match a day, compare {by_day}")
        }
        Mismatch::Text(arguments) => format!(
            "which are below every date or other text, so this test is the same for every row. \
             Compare with {}, or for whole days compare {by_day}",
            unit.value_of(arguments)
        ),
        Mismatch::Unit(theirs, arguments) => {
            format!(
                "not {}{}. Compare with {}",
                theirs.short_name(),
                factor(*theirs, &moment),
                unit.value_of(arguments)
            )
        }
        Mismatch::DateNumber => {
            format!(
                "so that number is a moment in {}. Compare with {}",
                unit.first_year(),
                unit.value_of("'YYYY-MM-DD'")
            )
        }
    };
    let cure = cure(site, &moment, side, other, &mismatch);
    Some(Warning::new(format!("{}, {problem}.", moment.holds()), cure))
}

/// As `, so the bound is 1000 times too small`.
fn factor(theirs: TimeUnit, moment: &Moment) -> String {
    if !theirs.counts_from_1970() || !moment.unit.counts_from_1970() || moment.is_shifted() {
        return String::new();
    }
    let ratio = moment.typical_value() / theirs.value_at(TYPICAL_MOMENT);
    let (times, fault) = if ratio > 1.0 { (ratio, "small") } else { (1.0 / ratio, "large") };
    format!(", so the bound is {times:.0} times too {fault}")
}

fn cure(site: &Site, moment: &Moment, side: &Expr, other: &Expr, mismatch: &Mismatch) -> Option<Edit> {
    let own = moment.in_own_unit?;
    match mismatch {
        Mismatch::Text(_) => {
            let function = match site.shape(other)? {
                Shape::Date => "date",
                Shape::Timestamp => "datetime",
                _ => return None,
            };
            Some(Edit::replace(
                side,
                format!("{function}({})", moment.unit.date_arguments(&own.written_as_operand())),
            ))
        }
        Mismatch::Unit(theirs, _) if own.id == side.id => {
            let other_sql = other.written_as_operand();
            let seconds = if *theirs == UNIX_SECONDS {
                other_sql
            } else {
                format!("unixepoch({})", theirs.date_arguments(&other_sql))
            };
            Some(Edit::replace(other, moment.unit.value_of_seconds(&seconds)))
        }
        _ => None,
    }
}

/// In a date function, a subtraction or a LIKE.
pub fn used_as_another_unit(site: &Site, node: &Expr) -> Option<Warning> {
    if let Some(call) = DateCall::of(node) {
        return misread_by_date_function(site, node, &call);
    }
    let text = match node.parts() {
        (Op::Like(_), [tested, pattern, ..])
            if pattern.text()?.contains('-') || is_year_prefix(pattern.text()?) =>
        {
            let moment = site.moment(tested)?;
            format!("{}, not text. Match {} instead.", moment.holds(), moment.as_date("datetime"))
        }
        (Op::Binary(Operator::Subtract), [left, right]) => {
            let (moment, _, other) = moment_and_other(site, left, right)?;
            // A plain number is a length of time here, or the distance between two epochs.
            if other.number().is_some() {
                return None;
            }
            let (Mismatch::Text(arguments) | Mismatch::Unit(_, arguments)) = mismatch(site, &moment, other)?
            else {
                return None;
            };
            let right_form = moment.unit.value_of(&arguments);
            format!(
                "{}, and the other side of the - does not. Use {right_form} there, and mind that the \
                 difference is then in that unit too.",
                moment.holds()
            )
        }
        _ => return None,
    };
    Some(text.into())
}

fn misread_by_date_function(site: &Site, node: &Expr, call: &DateCall) -> Option<Warning> {
    let moment = site.moment(call.moment)?;
    let read = call.reads_number_as(moment.typical_value());
    // An author who adds an epoch, by a number or a modifier, may know better than a guess.
    let has_own_epoch = moment.is_shifted() || !call.modifiers.is_empty();
    if (read - TYPICAL_MOMENT).abs() < DECADES || (has_own_epoch && BELIEVABLE.contains(&read)) {
        return None;
    }
    // What is left of a moment after another is taken from it is a length of time.
    if moment.is_shifted() && call.function == "time" {
        return None;
    }
    let (function, unit) = (call.function, moment.unit);
    let effect = match day_of(read) {
        Some(day) => format!("{function}() gives dates near the year {}", &day[..day.len() - "-MM-DD".len()]),
        None => format!("{function}() gives NULL"),
    };
    let format = if function == "strftime" { "..., " } else { "" };
    let taken_for =
        TimeUnit::of_number(TYPICAL_MOMENT * unit.value_at(TYPICAL_MOMENT) / moment.typical_value());
    let correction = match taken_for {
        Some(other) if moment.is_scaled() && !unit.short_name().starts_with(other.short_name()) => {
            format!(", not {}", other.short_name())
        }
        _ => String::new(),
    };
    let text = format!(
        "{}{correction}, so {effect}. Write {function}({format}{}).",
        moment.holds(),
        unit.date_arguments(&moment.column)
    );
    let mended =
        moment.in_own_unit.map(|own| call.written_with(&unit.date_arguments(&own.written_as_operand())));
    Some(Warning::new(text, mended.map(|sql| Edit::replace(node, sql))))
}

/// As in `'2025%'`.
fn is_year_prefix(pattern: &str) -> bool {
    pattern.trim_matches(['%', '*']).parse().is_ok_and(|year: u16| (1970..2200).contains(&year))
}

/// The moment, the side that it is on, and the other side.
fn moment_and_other<'a>(
    site: &Site,
    left: &'a Expr,
    right: &'a Expr,
) -> Option<(Moment<'a>, &'a Expr, &'a Expr)> {
    match site.moment(left) {
        Some(moment) => Some((moment, left, right)),
        None => Some((site.moment(right)?, right, left)),
    }
}

fn mismatch(site: &Site, moment: &Moment, other: &Expr) -> Option<Mismatch> {
    let other = match &other.underlying().op {
        Op::Scalar(select) => return mismatch(site, moment, select.first_output()?),
        _ => other.underlying(),
    };
    let in_unit = |value: f64, arguments: &str| {
        let unit = TimeUnit::of_number(value).filter(|_| !BELIEVABLE.contains(&moment.giving(value)))?;
        Some(Mismatch::Unit(unit, arguments.into()))
    };
    let now = || Some(Mismatch::Text("'now'".into()));
    if let Some(call) = DateCall::of(other) {
        return match call.function {
            _ if call.gives_unix_seconds() => in_unit(TYPICAL_MOMENT, &arguments_of(&call)),
            "julianday" => in_unit(JULIAN_DAYS.value_at(TYPICAL_MOMENT), &arguments_of(&call)),
            _ => Some(Mismatch::Text(arguments_of(&call))),
        };
    }
    if let Some(theirs) = site.moment(other) {
        return in_unit(theirs.typical_value(), &theirs.unit.date_arguments(&theirs.column));
    }
    match other.parts() {
        (Op::Current(_), _) => now(),
        (Op::Call(call), []) if matches!(call.name.as_str(), "date" | "datetime") => now(),
        (Op::Text(text), _) if text == "now" || Shape::of_text(text).is_date() => {
            Some(Mismatch::Text(Sql(other).to_string()))
        }
        _ if site.shape(other).is_some_and(Shape::is_date) => Some(Mismatch::Text("...".into())),
        _ => {
            let number = match site.constant(other)? {
                Value::Integer(integer) => integer as f64,
                Value::Real(real) => real,
                Value::Text(text) => match text.trim().parse() {
                    Ok(number) => number,
                    // Comparing with a word looks for a marker of a missing value.
                    Err(_) if !text.starts_with(|first: char| first.is_ascii_digit()) => return None,
                    Err(_) => return Some(Mismatch::Text("'YYYY-MM-DD'".into())),
                },
                Value::Null | Value::Blob(_) => return None,
            };
            let is_date_number = DATE_NUMBERS.contains(&number)
                && !moment.is_scaled()
                && !BELIEVABLE.contains(&moment.giving(number));
            in_unit(number, "'YYYY-MM-DD'").or(is_date_number.then_some(Mismatch::DateNumber))
        }
    }
}

/// `strftime('%s', ...)` is text. A column or a CAST turns it into a number, but a calculation does not.
fn unconverted_text(side: &Expr, other: &Expr) -> Option<Mismatch> {
    let call = DateCall::of(other.underlying()).filter(|call| call.format_text() == Some("%s"))?;
    let converts = matches!(side.underlying().op, Op::Column(_) | Op::Cast(_) | Op::Scalar(_));
    if converts { None } else { Some(Mismatch::Text(arguments_of(&call))) }
}

/// Its moment and its modifiers, if they are all written out.
fn arguments_of(call: &DateCall) -> String {
    let arguments: Option<Vec<String>> = std::iter::once(call.moment)
        .chain(call.modifiers)
        .map(|argument| argument.text().map(|_| argument.written()))
        .collect();
    arguments.map_or_else(|| "...".into(), |arguments| arguments.join(","))
}
