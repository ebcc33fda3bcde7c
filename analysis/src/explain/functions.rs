//! Function calls in words, with their DISTINCT, FILTER and window.

use super::Wording;
use super::phrase::series;
use crate::parse::tree::*;

/// By name and number of arguments. `{0}` is the first argument.
const TEMPLATES: &[(&str, usize, &str)] = &[
    ("count", 0, "the number of rows"),
    ("count", 1, "the number of values of {0}"),
    ("sum", 1, "the total of {0}"),
    ("total", 1, "the total of {0}"),
    ("avg", 1, "the average of {0}"),
    ("median", 1, "the median of {0}"),
    ("min", 1, "the lowest value of {0}"),
    ("max", 1, "the highest value of {0}"),
    ("min", 2, "the lower of {0} and {1}"),
    ("max", 2, "the higher of {0} and {1}"),
    ("group_concat", 1, "a list of {0}"),
    ("group_concat", 2, "a list of {0}, separated by {1}"),
    ("string_agg", 2, "a list of {0}, separated by {1}"),
    ("row_number", 0, "the row's number"),
    ("rank", 0, "the row's rank"),
    ("dense_rank", 0, "the row's rank without gaps"),
    ("ntile", 1, "which of {0} equal parts the row is in"),
    ("lag", 1, "the previous row's {0}"),
    ("lead", 1, "the next row's {0}"),
    ("lag", 2, "{0} from {1} rows earlier"),
    ("lead", 2, "{0} from {1} rows later"),
    ("lag", 3, "{0} from {1} rows earlier, or else {2}"),
    ("lead", 3, "{0} from {1} rows later, or else {2}"),
    ("first_value", 1, "the first {0}"),
    ("last_value", 1, "the last {0}"),
    ("round", 1, "{0} rounded to a whole number"),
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
    ("date", 1, "the date of {0}"),
    ("datetime", 1, "the date and time of {0}"),
    ("julianday", 1, "the day number of {0}"),
    ("unixepoch", 1, "{0} in seconds"),
    ("strftime", 2, "{1} written in the format {0}"),
    ("json_extract", 2, "the JSON field {1} of {0}"),
];

const DATE_PARTS: &[(&str, &str)] = &[
    ("%Y", "year"),
    ("%m", "month"),
    ("%d", "day of the month"),
    ("%H", "hour"),
    ("%w", "weekday, from 0 for Sunday"),
    ("%Y-%m", "year and month"),
];

/// The window functions that look at the whole partition, whatever the frame.
const IGNORE_THE_FRAME: [&str; 8] =
    ["row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead"];

fn template(function: &str, arguments: usize) -> Option<&'static str> {
    let (_, _, template) =
        TEMPLATES.iter().find(|(name, count, _)| *name == function && *count == arguments)?;
    Some(template)
}

/// Whether it is a call whose words trail on, so that inside another phrase it needs parentheses.
pub fn is_wordy(expr: &Expr) -> bool {
    let Op::Call(call) = &expr.op else { return false };
    let Some(template) = template(&call.name, expr.operands.len()) else { return true };
    let is_short = template.starts_with("the ") && (template.ends_with("of {0}") || expr.operands.is_empty());
    !is_short || call.filter.is_some() || call.window.is_some()
}

/// Fills a template in one pass, so that braces in an argument stay text.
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

impl Wording<'_> {
    pub(super) fn call(&self, call: &Call, arguments: &[Expr]) -> String {
        let mut text =
            self.special_call(call, arguments).unwrap_or_else(|| self.templated_call(call, arguments));
        if !call.order.is_empty() {
            text += &format!(", in order of {}", self.order(&call.order, &[]));
        }
        if let Some(filter) = &call.filter {
            text += &format!(" among rows where {}", self.condition(filter));
        }
        if let Some(window) = &call.window {
            text += &self.window(call, window);
        }
        text
    }

    fn special_call(&self, call: &Call, arguments: &[Expr]) -> Option<String> {
        Some(match (&*call.name, arguments) {
            ("count", [value]) if call.distinct => {
                format!("the number of different values of {}", self.operand(value))
            }
            ("count", [Expr { op: Op::Number(number), .. }]) => {
                format!("the number of rows (a {number} for each)")
            }
            ("sum", [test]) if test.is_condition() && !call.distinct => {
                format!("the number of rows where ({})", self.condition(test))
            }
            ("avg", [test]) if test.is_condition() && !call.distinct => {
                format!("the share of rows where ({})", self.condition(test))
            }
            ("round", [value, Expr { op: Op::Number(places), .. }]) if places == "1" => {
                format!("{} rounded to 1 decimal place", self.operand(value))
            }
            ("date" | "datetime", [moment, modifiers @ ..]) if !modifiers.is_empty() => {
                let start = self.templated_call(call, std::slice::from_ref(moment));
                format!("{start} adjusted by {}", self.operands(modifiers, "and then"))
            }
            ("iif", [test, yes, no]) => format!(
                "{} if {}, and otherwise {}",
                self.operand(yes),
                self.condition(test),
                self.operand(no)
            ),
            ("coalesce", [_, _, _, ..]) => {
                format!("the first of {} that is not missing", self.operands(arguments, "and"))
            }
            ("strftime", [Expr { op: Op::Text(format), .. }, date]) => {
                let (_, part) = DATE_PARTS.iter().find(|(code, _)| code == format)?;
                format!("the {part} (\"{format}\") of {}", self.operand(date))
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
            None => format!("the function {} of {}", call.name, series(&arguments)),
        }
    }

    fn window(&self, call: &Call, window: &Window) -> String {
        let mut text = if window.partition.is_empty() {
            " across all rows".to_owned()
        } else {
            format!(" among rows with the same {}", self.operands(&window.partition, "and"))
        };
        if !window.order.is_empty() {
            text += &format!(", in order of {}", self.order(&window.order, &[]));
        }
        if let Some(frame) = &window.frame {
            text += &self.frame(frame);
        } else if !window.order.is_empty() && !IGNORE_THE_FRAME.contains(&call.name.as_str()) {
            text += ", up to this row and its ties";
        }
        text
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
        let unit = match mode {
            FrameMode::Rows => "rows",
            FrameMode::Groups => "sets of tied rows",
            FrameMode::Range => "in value",
        };
        match bound {
            Bound::First => "the first row".into(),
            Bound::Before(distance) => format!("{} {unit} before", self.operand(distance)),
            Bound::Current if mode == FrameMode::Rows => "this row".into(),
            Bound::Current => "this row and its ties".into(),
            Bound::After(distance) => format!("{} {unit} after", self.operand(distance)),
            Bound::Last => "the last row".into(),
        }
    }
}
