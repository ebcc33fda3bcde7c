//! Describes date expressions: a part of a date, the distance between two dates, and a date with modifiers.

use super::Explainer;
use crate::parse::tree::*;
use crate::text::is_iso_date;
use crate::times::{DateCall, NumericTime, TYPICAL_TIME};

/// The strftime() formats that have a name.
const NAMED_FORMATS: &[(&str, &str)] = &[
    ("%Y", "the year"),
    ("%m", "the month (01 to 12)"),
    ("%d", "the day of the month"),
    ("%j", "the day of the year"),
    ("%H", "the hour (00 to 23)"),
    ("%M", "the minute"),
    ("%w", "the weekday (0 for Sunday to 6 for Saturday)"),
    ("%u", "the weekday (1 for Monday to 7 for Sunday)"),
    ("%W", "the week of the year (from Monday)"),
    ("%V", "the ISO week"),
    ("%Y-%m", "the year and month"),
    ("%Y-%W", "the year and week (from Monday)"),
    ("%Y-%m-%d", "the date"),
    ("%Y-%m-01", "the first day of the month"),
    ("%m-%d", "the month and day"),
    ("%H:%M", "the hour and minute"),
    ("%Y-%m-%d %H", "the date and hour"),
];

const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const UNITS: [&str; 6] = ["second", "minute", "hour", "day", "month", "year"];

impl Explainer<'_> {
    /// `None` if the expression is not about dates.
    pub(super) fn date_phrase(&self, expr: &Expr) -> Option<String> {
        if let Some(call) = DateCall::of(expr) {
            return Some(self.date_call(&call));
        }
        match (expr.parts(), expr.function()) {
            ((Op::Binary(Operator::Subtract), [later, earlier]), _) => self.distance(later, earlier),
            ((_, [date, start, length @ ..]), Some("substr" | "substring")) => {
                self.part_of_text(date, start, length)
            }
            ((_, [format, parts @ ..]), Some("printf" | "format")) if parts.len() == 3 => {
                let is_date = format.text() == Some("%04d-%02d-%02d");
                is_date.then(|| format!("the date made of {}", self.operands(parts, "and")))
            }
            _ => None,
        }
    }

    /// Whether the values are dates, or parts of dates that sort chronologically.
    pub(super) fn is_time(&self, expr: &Expr) -> bool {
        let expr = expr.underlying();
        match DateCall::of(expr) {
            Some(call) => call.format_text().is_none_or(|format| format.starts_with("%Y")),
            _ if expr.column().is_some() => self.is_column_where(expr, |sample| sample.shape.is_date()),
            _ if expr.is_min_or_max() => self.is_time(&expr.operands[0]),
            _ => expr.text().and_then(|text| text.get(..10)).is_some_and(is_iso_date),
        }
    }

    /// Whether the expression reads like "the year of x", which needs no parentheses inside another phrase.
    pub(super) fn is_part_of_a_date_column(&self, expr: &Expr) -> bool {
        match (DateCall::of(expr), &expr.operands[..]) {
            (Some(call), _) => {
                let is_named = call.function == "date" || part_name(&call).is_some();
                let is_unmodified = call.unit_modifier.is_none() && call.modifiers.is_empty();
                is_named && is_unmodified && call.time.column().is_some()
            }
            (_, [date, start, length @ ..]) if expr.function() == Some("substr") => {
                self.part_of_text(date, start, length).is_some()
            }
            _ => false,
        }
    }

    fn date_call(&self, call: &DateCall) -> String {
        let time = self.time_phrase(call);
        let is_moved = !call.modifiers.is_empty() && !time.starts_with("the ");
        let part = match (call.function, call.format) {
            ("date", _) if time == "now" => return "today's date".into(),
            ("date", _) => "the date",
            ("time", _) => "the time of day",
            ("datetime", _) => "the date and time",
            ("julianday", _) => return format!("{time}, as a count of days with fractions"),
            (_, Some(format)) if !call.gives_unix_seconds() => match part_name(call) {
                Some(part) => part,
                None => return format!("{time}, written in the format {}", self.operand(format)),
            },
            _ => return format!("{time}, in Unix seconds"),
        };
        // Leave out "of" before a shifted date: "the date 5 years after x", but "the date of x".
        if is_moved || time == "now" { format!("{part} {time}") } else { format!("{part} of {time}") }
    }

    /// Describes the call's time argument with its modifiers applied.
    fn time_phrase(&self, call: &DateCall) -> String {
        let mut time = self.start(call);
        for (index, modifier) in call.modifiers.iter().enumerate() {
            if index > 0 {
                time = format!("({time})");
            }
            time = self.modified(&time, modifier);
        }
        time
    }

    /// Describes the call's time argument before any modifier, with its unit if it is a number.
    fn start(&self, call: &DateCall) -> String {
        if let Some(stored) = NumericTime::of(call.time, self.prober)
            && (call.reads_number_as(stored.typical_value()) - TYPICAL_TIME).abs() < 1.0
        {
            let is_shifted = |own| NumericTime::of(own, self.prober).is_some_and(|own| own.is_shifted());
            let unshifted = stored.in_own_unit.filter(|own| !is_shifted(own));
            let value = unshifted.map_or(stored.column, |own| self.operand(own));
            return format!("{value} ({})", stored.unit.name);
        }
        match (call.time.parts(), call.unit_modifier.as_deref()) {
            ((Op::Text(text), _), _) if text == "now" => "now".into(),
            ((Op::Binary(Operator::Concat), [month, day]), _) if day.text() == Some("-01") => {
                format!("the first day of {}", self.operand(month))
            }
            (_, Some("unixepoch")) => format!("{} (read as Unix seconds)", self.operand(call.time)),
            (_, Some(unit)) => format!("{} (read as \"{unit}\")", self.operand(call.time)),
            (_, None) => self.operand(call.time),
        }
    }

    fn modified(&self, time: &str, modifier: &Expr) -> String {
        if let [amount, unit] = modifier.terms(Operator::Concat)[..]
            && let Some(unit) =
                unit.text().and_then(|unit| unit.strip_prefix(' ')).filter(|unit| is_unit(unit))
        {
            return format!("{} {unit} after {time}", self.operand(amount));
        }
        let text = modifier.text().unwrap_or_default().to_ascii_lowercase();
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["start", "of", period] => format!("the start of the {period} of {time}"),
            ["weekday", day]
                if let Some(name) = day.parse().ok().and_then(|day: usize| WEEKDAYS.get(day)) =>
            {
                format!("the first {name} on or after {time}")
            }
            ["localtime"] => format!("the local time of {time}"),
            ["utc"] => format!("the UTC time of {time}"),
            [amount, unit] if amount.parse::<f64>().is_ok() && is_unit(unit) => {
                let direction = if amount.starts_with('-') { "before" } else { "after" };
                format!("{} {unit} {direction} {time}", amount.trim_start_matches(['+', '-']))
            }
            _ => format!("the result of adjusting {time} by {}", self.operand(modifier)),
        }
    }

    fn distance(&self, later: &Expr, earlier: &Expr) -> Option<String> {
        let (later, earlier) = (DateCall::of(later)?, DateCall::of(earlier)?);
        let unit = match (later.function, earlier.function) {
            ("julianday", "julianday") => "days, with fractions,",
            _ if later.gives_unix_seconds() && earlier.gives_unix_seconds() => "seconds",
            _ => return None,
        };
        Some(format!("the {unit} from {} to {}", self.time_phrase(&earlier), self.time_phrase(&later)))
    }

    /// Describes a substr() that extracts a whole part, such as the year, from a column of dates.
    fn part_of_text(&self, date: &Expr, start: &Expr, length: &[Expr]) -> Option<String> {
        let origin = date.origin()?;
        let sample = origin
            .table
            .sample(origin.column, self.prober)
            .filter(|sample| sample.shape.is_date_in_any_form())?;
        let form = sample.date_form;
        let starts_with_date =
            sample.shape.is_date() || form.is_some_and(|form| form.starts_with_padded_date());
        let length = match length {
            [] => None,
            [length] => Some(length.number()? as i64),
            _ => return None,
        };
        let part = match (start.number()? as i64, length) {
            (1, Some(4)) if starts_with_date => "the year",
            (1, Some(7)) if starts_with_date => "the year and month",
            (1, Some(10)) if starts_with_date => "the day",
            (6, Some(2)) if starts_with_date => "the month (01 to 12)",
            (-4, None | Some(4)) if form?.ends_in_the_year() => "the year",
            _ => return None,
        };
        Some(format!("{part} of {}", self.operand(date)))
    }
}

/// The name of the part of a date that a strftime() call extracts, if its format is a well-known one.
fn part_name(call: &DateCall) -> Option<&'static str> {
    NAMED_FORMATS.iter().find(|(format, _)| Some(*format) == call.format_text()).map(|&(_, name)| name)
}

fn is_unit(word: &str) -> bool {
    UNITS.contains(&word.trim_end_matches('s'))
}
