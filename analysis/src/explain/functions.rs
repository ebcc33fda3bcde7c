//! Describes a function call, with its DISTINCT, ORDER BY, FILTER and window.

use super::Explainer;
use super::expression::unambiguous_list;
use crate::parse::tree::*;

/// A function's name, its number of arguments, and its wording. `{0}` is the first argument.
const TEMPLATES: &[(&str, usize, &str)] = &[
    ("count", 0, "the number of rows"),
    ("count", 1, "the number of values of {0}"),
    ("sum", 1, "the total of {0}"),
    ("total", 1, "the total of {0}"),
    ("avg", 1, "the average of {0}"),
    ("median", 1, "the median of {0}"),
    ("stddev", 1, "the sample standard deviation of {0}"),
    ("stddev_samp", 1, "the sample standard deviation of {0}"),
    ("stddev_pop", 1, "the population standard deviation of {0}"),
    ("variance", 1, "the sample variance of {0}"),
    ("variance_samp", 1, "the sample variance of {0}"),
    ("var_samp", 1, "the sample variance of {0}"),
    ("variance_pop", 1, "the population variance of {0}"),
    ("var_pop", 1, "the population variance of {0}"),
    ("corr", 2, "the correlation of {0} with {1}"),
    ("min", 1, "the lowest value of {0}"),
    ("max", 1, "the highest value of {0}"),
    ("min", 2, "the lower of {0} and {1}"),
    ("max", 2, "the higher of {0} and {1}"),
    ("group_concat", 1, "a list of {0}"),
    ("group_concat", 2, "a list of {0}, separated by {1}"),
    ("string_agg", 2, "a list of {0}, separated by {1}"),
    ("row_number", 0, "the row's place (1, 2, 3 and so on)"),
    ("rank", 0, "the row's place"),
    ("dense_rank", 0, "the row's place"),
    ("percent_rank", 0, "the share of the other rows that come before this one"),
    ("cume_dist", 0, "the share of rows up to this one and its ties"),
    ("ntile", 1, "which of {0} equal parts the row falls in, counting from 1,"),
    ("lag", 1, "{0} in the previous row"),
    ("lead", 1, "{0} in the next row"),
    ("lag", 2, "{0} from {1} rows earlier"),
    ("lead", 2, "{0} from {1} rows later"),
    ("lag", 3, "{0} from {1} rows earlier, or else {2}"),
    ("lead", 3, "{0} from {1} rows later, or else {2}"),
    ("first_value", 1, "the first {0}"),
    ("last_value", 1, "the last {0}"),
    ("round", 2, "{0} rounded to {1} decimal places"),
    ("floor", 1, "{0} rounded down"),
    ("ceil", 1, "{0} rounded up"),
    ("abs", 1, "{0} without its sign"),
    ("sqrt", 1, "the square root of {0}"),
    ("pow", 2, "{0} to the power of {1}"),
    ("power", 2, "{0} to the power of {1}"),
    ("length", 1, "the length of {0}"),
    ("lower", 1, "{0} in lower case"),
    ("upper", 1, "{0} in capitals"),
    ("trim", 2, "{0} without any of the characters {1} at its ends"),
    ("ltrim", 1, "{0} without spaces at its start"),
    ("rtrim", 1, "{0} without spaces at its end"),
    ("ltrim", 2, "{0} without any of the characters {1} at its start"),
    ("rtrim", 2, "{0} without any of the characters {1} at its end"),
    ("trim", 1, "{0} without spaces at its ends"),
    ("substr", 2, "{0} from character {1} on"),
    ("substr", 3, "the part of {0} at position {1} (counting from 1) with length {2}"),
    ("substring", 2, "{0} from character {1} on"),
    ("substring", 3, "the part of {0} at position {1} (counting from 1) with length {2}"),
    ("replace", 3, "{0} with every {1} replaced by {2}"),
    ("instr", 2, "the position of {1} in {0}"),
    ("coalesce", 2, "{0}, or {1} if that is missing"),
    ("ifnull", 2, "{0}, or {1} if that is missing"),
    ("nullif", 2, "{0}, or no value if that is {1}"),
    ("typeof", 1, "the type of {0}"),
    ("random", 0, "a random number"),
    ("json_extract", 2, "the JSON field {1} of {0}"),
];

fn template(function: &str, arguments: usize) -> Option<&'static str> {
    let (_, _, template) =
        TEMPLATES.iter().find(|(name, count, _)| *name == function && *count == arguments)?;
    Some(template)
}

/// Whether this is a call whose wording has no clear end, and so needs parentheses inside another phrase.
pub fn is_open_ended_call(expr: &Expr) -> bool {
    let Op::Call(call) = &expr.op else { return false };
    let Some(template) = template(&call.name, expr.operands.len()) else { return true };
    let counts_rows =
        matches!(call.name.as_str(), "sum" | "avg") && expr.operands.iter().any(Expr::is_condition);
    let is_short = template.starts_with("the ") && (template.ends_with("of {0}") || expr.operands.is_empty());
    !is_short || counts_rows || call.filter.is_some() || call.window.is_some()
}

/// Fills a template in one pass, so that braces in an argument are not read as placeholders.
fn filled(template: &str, arguments: &[String]) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, placeholder)) = rest.split_once('{') {
        let (number, after) = placeholder.split_once('}').expect("a template closes its braces");
        text += before;
        text += &arguments[number.parse::<usize>().expect("a placeholder is a number")];
        rest = after;
    }
    text + rest
}

impl Explainer<'_> {
    pub(super) fn call(&self, call: &Call, arguments: &[Expr]) -> String {
        let mut text =
            self.special_call(call, arguments).unwrap_or_else(|| self.templated_call(call, arguments));
        if !call.order.is_empty() {
            text += &format!(", in order of {}", self.order(&call.order, &[]));
        }
        if let Some(filter) = &call.filter {
            text += &format!(" among rows where {}", self.condition(filter));
        }
        match &call.window {
            Some(window) => self.windowed(&text, call, window),
            None => text,
        }
    }

    /// Describes the calls that no template fits, because the wording depends on the arguments. `None` for the others.
    fn special_call(&self, call: &Call, arguments: &[Expr]) -> Option<String> {
        Some(match (&*call.name, arguments) {
            ("count", [value]) if call.distinct => {
                format!("the number of different values of {}", self.operand(value))
            }
            ("count", [Expr { op: Op::Number(number), .. }]) => {
                format!("the number of rows (a {number} for each)")
            }
            ("sum", [test]) if test.is_condition() && !call.distinct => {
                format!("the number of rows where {}", self.enclosed_condition(test))
            }
            ("avg", [test]) if test.is_condition() && !call.distinct => {
                format!("the share of rows where {}", self.enclosed_condition(test))
            }
            ("min", [date]) if self.is_time(date) => format!("the earliest value of {}", self.operand(date)),
            ("max", [date]) if self.is_time(date) => format!("the latest value of {}", self.operand(date)),
            ("min" | "max", [value]) if !self.text_order_note(value).is_empty() => {
                self.templated_call(call, arguments) + self.text_order_note(value)
            }
            ("printf" | "format", [format, values @ ..]) if !values.is_empty() => {
                format!("{}, written in the format {}", self.operands(values, "and"), self.operand(format))
            }
            ("round", [value]) => format!("{}, rounded to a whole number", self.phrase(value)),
            ("round", [value, Expr { op: Op::Number(places), .. }]) => {
                let plural = if places == "1" { "" } else { "s" };
                format!("{}, rounded to {places} decimal place{plural}", self.phrase(value))
            }
            ("percentile", [value, percent]) => {
                format!("the {} percentile of {}", ordinal(percent.number()?), self.operand(value))
            }
            ("percentile_cont" | "percentile_disc", [value, share]) => {
                let kind = if call.name == "percentile_disc" { ", as a value that occurs" } else { "" };
                let percentile = ordinal(100.0 * share.number()?);
                format!("the {percentile} percentile of {}{kind}", self.operand(value))
            }
            ("substr" | "substring", [text, start, length])
                if start.number() == Some(1.0) && length.number() > Some(1.0) =>
            {
                format!("the first {} characters of {}", self.operand(length), self.operand(text))
            }
            ("substr" | "substring", [text, start]) if start.number()? < -1.0 => {
                format!("the last {} characters of {}", -start.number()?, self.operand(text))
            }
            ("nullif", [value, marker]) if self.is_marker_of(value, marker) => {
                let marker = if marker.text() == Some("") { "a blank".into() } else { self.operand(marker) };
                format!("{}, with {marker} taken as missing", self.operand(value))
            }
            ("iif", [_, _, _]) => self.case(None, arguments),
            ("coalesce", [_, _, _, ..]) => {
                format!("the first of {} that is not missing", self.operands(arguments, "and"))
            }
            _ => return None,
        })
    }

    fn templated_call(&self, call: &Call, arguments: &[Expr]) -> String {
        let mut arguments: Vec<String> = arguments.iter().map(|argument| self.operand(argument)).collect();
        if call.distinct
            && let Some(first) = arguments.first_mut()
        {
            *first = format!("the different values of {first}");
        }
        match template(&call.name, arguments.len()) {
            Some(template) => filled(template, &arguments),
            None if arguments.is_empty() => format!("the function {}", call.name),
            None => format!("the function {} of {}", call.name, unambiguous_list(&arguments)),
        }
    }

    /// Adds the window to `plain`, which is the rest of the call in words.
    fn windowed(&self, plain: &str, call: &Call, window: &Window) -> String {
        let partition = self.operands(&window.partition, "and");
        let rows = if partition.is_empty() {
            "all rows".into()
        } else {
            format!("the rows with the same {partition}")
        };
        if window.order.is_empty() {
            let frame = window.frame.as_ref().map(|frame| self.frame(frame)).unwrap_or_default();
            let link = if ignores_frame(call) { "among" } else { "over" };
            return format!("{plain} {link} {rows}{frame}");
        }
        let sorted = format!("when {rows} are sorted by {}", self.order(&window.order, &[]));
        match (call.name.as_str(), &window.frame) {
            ("rank", _) => format!("{plain} {sorted}, with ties sharing a place"),
            ("dense_rank", _) => format!("{plain} {sorted}, with ties sharing a place and no place skipped"),
            _ if ignores_frame(call) => format!("{plain} {sorted}"),
            (_, Some(frame)) => format!("{plain}{}, {sorted}", self.frame(frame)),
            (_, None) => format!("{plain} so far, up to this row and its ties, {sorted}"),
        }
    }

    fn frame(&self, frame: &Frame) -> String {
        let (start, end) = (self.bound(&frame.start, frame.mode), self.bound(&frame.end, frame.mode));
        let excluded = match frame.excluded {
            FrameExclude::NoOthers => "",
            FrameExclude::CurrentRow => ", leaving out this row",
            FrameExclude::Group => ", leaving out this row and its ties",
            FrameExclude::Ties => ", leaving out this row's ties",
        };
        format!(", from {start} to {end}{excluded}")
    }

    fn bound(&self, bound: &Bound, mode: FrameMode) -> String {
        let distance = |distance: &Expr| match mode {
            FrameMode::Rows if distance.number() == Some(1.0) => "1 row".into(),
            FrameMode::Rows => format!("{} rows", self.operand(distance)),
            FrameMode::Groups => format!("{} sets of tied rows", self.operand(distance)),
            FrameMode::Range => format!("{} in value", self.operand(distance)),
        };
        match bound {
            Bound::First => "the first row".into(),
            Bound::Before(by) => format!("{} before", distance(by)),
            Bound::Current if mode == FrameMode::Rows => "this row".into(),
            Bound::Current => "this row and its ties".into(),
            Bound::After(by) => format!("{} after", distance(by)),
            Bound::Last => "the last row".into(),
        }
    }
}

/// Formats a number as `1st`, `95th` or `0.95th`.
fn ordinal(number: f64) -> String {
    let number = ((number * 1e6).round() / 1e6).to_string();
    let ending = match number.as_bytes() {
        digits if digits.contains(&b'.') => "th",
        [.., b'1', _] => "th",
        [.., b'1'] => "st",
        [.., b'2'] => "nd",
        [.., b'3'] => "rd",
        _ => "th",
    };
    number + ending
}

/// Whether this window function ignores the frame, and always uses the whole partition.
fn ignores_frame(call: &Call) -> bool {
    matches!(
        call.name.as_str(),
        "row_number" | "rank" | "dense_rank" | "percent_rank" | "cume_dist" | "ntile" | "lag" | "lead"
    )
}
