//! Function calls in words, with their DISTINCT, FILTER and window.

use super::phrase::{Wording, is_condition, series};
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

fn template(name: &str, arguments: usize) -> Option<&'static str> {
    TEMPLATES.iter().find(|it| it.0 == name && it.1 == arguments).map(|it| it.2)
}

/// Whether its words trail on, so that inside another phrase it needs parentheses.
pub fn is_wordy(expr: &Expr) -> bool {
    let Op::Call(call) = &expr.op else { return false };
    let is_tight = |it: &str| it.starts_with("the ") && (it.ends_with("of {0}") || !it.contains('{'));
    call.filter.is_some()
        || call.window.is_some()
        || !template(&call.name, expr.operands.len()).is_some_and(is_tight)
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
            ("sum", [test]) if is_condition(test) && !call.distinct => {
                format!("the number of rows where ({})", self.condition(test))
            }
            ("avg", [test]) if is_condition(test) && !call.distinct => {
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
                let (_, part) = DATE_PARTS.iter().find(|part| part.0 == format)?;
                format!("the {part} (\"{format}\") of {}", self.operand(date))
            }
            _ => return None,
        })
    }

    fn templated_call(&self, call: &Call, arguments: &[Expr]) -> String {
        let argument = |place: usize| match call.distinct && place == 0 {
            true => format!("the different values of {}", self.operand(&arguments[place])),
            false => self.operand(&arguments[place]),
        };
        let Some(template) = template(&call.name, arguments.len()) else {
            let arguments: Vec<String> = (0..arguments.len()).map(argument).collect();
            return format!(
                "the function {}{}{}",
                call.name,
                if arguments.is_empty() { "" } else { " of " },
                series(&arguments)
            );
        };
        // One pass, so that braces in a user's text stay text.
        let pieces = template.split(['{', '}']).enumerate();
        pieces
            .map(|(place, piece)| {
                piece.parse().ok().filter(|_| place % 2 == 1).map_or_else(|| piece.to_owned(), argument)
            })
            .collect()
    }

    fn window(&self, call: &Call, window: &Window) -> String {
        let mut text = match window.partition.is_empty() {
            true => " across all rows".to_owned(),
            false => format!(" among rows with the same {}", self.operands(&window.partition, "and")),
        };
        if !window.order.is_empty() {
            text += &format!(", in order of {}", self.order(&window.order, &[]));
        }
        let has_frame =
            !["row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile", "lag", "lead"]
                .contains(&&*call.name);
        match &window.frame {
            Some(frame) => text + &self.frame(frame),
            None if has_frame && !window.order.is_empty() => text + ", up to this row and its ties",
            None => text,
        }
    }

    fn frame(&self, frame: &Frame) -> String {
        let (unit, here) = match frame.unit {
            "ROWS" => ("rows", "this row"),
            "GROUPS" => ("sets of tied rows", "this row and its ties"),
            _ => ("in value", "this row and its ties"),
        };
        let bound = |bound: &Bound| match bound {
            Bound::First => "the first row".into(),
            Bound::Before(distance) => format!("{} {unit} before", self.operand(distance)),
            Bound::Current => here.into(),
            Bound::After(distance) => format!("{} {unit} after", self.operand(distance)),
            Bound::Last => "the last row".into(),
        };
        let excluded = match frame.excluded {
            Some("CURRENT ROW") => ", leaving out this row",
            Some("GROUP") => ", leaving out this row and its ties",
            Some(_) => ", leaving out this row's ties",
            None => "",
        };
        format!(", from {} to {}{excluded}", bound(&frame.start), bound(&frame.end))
    }
}
