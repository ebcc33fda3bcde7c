//! Values of one type treated as another. SQLite never objects: it holds every number to be below every text.

use super::{Comparison, Site};
use crate::analysis::parse::tree::*;
use crate::analysis::schema::{Affinity, Shape};

#[rustfmt::skip]
const GIVE_TEXT: [&str; 13] = [
    "strftime", "date", "time", "datetime", "substr", "substring", "lower", "upper", "trim", "replace", "printf", "format", "hex",
];
const GIVE_NUMBERS: [&str; 9] =
    ["count", "sum", "total", "avg", "round", "abs", "length", "julianday", "unixepoch"];

pub fn comparison_across_types(site: &Site) -> Vec<String> {
    site.comparisons().filter_map(|comparison| across_types(site, comparison)).collect()
}

fn across_types(site: &Site, Comparison { left, right, .. }: Comparison) -> Option<String> {
    let spells_a_number = match &right.op {
        Op::Number(_) => true,
        Op::Text(text) => text.trim().parse().is_ok_and(f64::is_finite),
        _ => false,
    };
    let (is_number, is_text) = (matches!(right.op, Op::Number(_)), matches!(right.op, Op::Text(_)));
    let constant = || site.name(right);
    let computed = computed(left);
    if let Some(function) = computed.function() {
        let is_moment = matches!(function, "min" | "max") && computed.operands.len() == 1;
        return match () {
            () if is_number && GIVE_TEXT.contains(&function) => Some(format!(
                "{function}() gives text, which never equals the number {0} and always counts as greater. \
                 Compare with the text '{0}', or use CAST(... AS INTEGER).",
                constant()
            )),
            () if is_text
                && (GIVE_NUMBERS.contains(&function)
                    || is_moment && is_numeric(site, &computed.operands[0])) =>
            {
                Some(format!(
                    "{function}() gives a number, which never equals the text {} and always counts as less. Compare with a number.",
                    constant()
                ))
            }
            () => None,
        };
    }

    let origin = left.origin()?;
    let affinity = Affinity::of(&origin.table.columns[origin.column].declared_type);
    let is_date =
        is_text && !spells_a_number && matches!(&right.op, Op::Text(text) if text.get(4..5) == Some("-"))
            || matches!(right.function(), Some("date" | "datetime"));
    // Most comparisons cannot be across types, and are spared the sample.
    let is_suspect = is_date || (spells_a_number && (affinity != Affinity::Text || is_number));
    let advice = match (is_suspect.then(|| site.shape(left))??, affinity) {
        (Shape::Date | Shape::Timestamp, Affinity::Numeric | Affinity::None)
            if is_number || (spells_a_number && affinity == Affinity::Numeric) =>
        {
            "dates as text, and {} is read as a number, which is below every text. Give a whole date, as in '1998-01-01', or use strftime('%Y', ...)"
        }
        (Shape::Integer | Shape::Real, _) if is_date => {
            "numbers, and {} is text, which is above every number. If they are Unix times, compare with unixepoch('...')"
        }
        (Shape::Integer | Shape::Real, Affinity::None) if is_text => {
            "numbers, and {} is text, which never equals one. Leave out the quotes"
        }
        (Shape::NumericText, Affinity::None) if is_number => {
            "text, which never equals the number {}. Use CAST(... AS REAL)"
        }
        _ => return None,
    };
    Some(format!(
        "{} holds {}. It has values{}.",
        origin.qualified(),
        advice.replacen("{}", &constant(), 1),
        site.example(left).trim_start_matches(',')
    ))
}

/// The expression behind a subquery's column, which has no affinity to convert the other side.
fn computed(expr: &Expr) -> &Expr {
    match expr.column().and_then(|column| column.source.select()?.first.outputs.get(column.number?)) {
        Some(output) => computed(&output.expr),
        None => expr,
    }
}

fn is_numeric(site: &Site, expr: &Expr) -> bool {
    matches!(site.shape(expr), Some(Shape::Integer | Shape::Real))
}

pub fn date_function_on_other_text(site: &Site) -> Vec<String> {
    let misread = |node: &Expr| {
        let (function, date, modifiers) = match (node.function()?, &node.operands[..]) {
            (function @ "strftime", [_, date, modifiers @ ..]) => (function, date, modifiers),
            (function @ ("date" | "datetime" | "julianday" | "unixepoch"), [date, modifiers @ ..]) => {
                (function, date, modifiers)
            }
            _ => return None,
        };
        let origin = date.origin()?;
        let sample = origin.table.sample(origin.column, &site.prober)?;
        // The last Julian day that SQLite reads is 5,373,484.
        let is_unix_time =
            matches!(sample.values.first(), Some(rusqlite::types::Value::Integer(10_000_000..)));
        let advice = match sample.shape {
            Shape::ForeignDate => "Take the parts out with substr() or LIKE",
            Shape::Integer if is_unix_time && modifiers.is_empty() => {
                "If those are Unix seconds, add the modifier 'unixepoch'"
            }
            _ => return None,
        };
        Some(format!(
            "{function}() gives NULL for {}, which holds values{} and not YYYY-MM-DD. {advice}.",
            origin.qualified(),
            site.example(date).trim_start_matches(',')
        ))
    };
    site.nodes().filter_map(misread).collect()
}
