//! Values of one type treated as another. SQLite never objects: it holds every number to be below every text.

use rusqlite::types::Value;

use super::typing::{affinity, computed};
use super::{Comparison, Site};
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};

pub fn comparison_across_types(site: &Site) -> Vec<String> {
    let across = |Comparison { left, right, .. }| {
        let (a, b) = (site.shape(left)?, site.shape(right)?);
        if a.is_date() && b == Shape::NumericText && affinity(left) == Affinity::Numeric {
            return Some(date_against_number(site, left, right));
        }
        let ((text, shape), number) = match () {
            () if a.is_text() && b.is_number() => ((left, a), right),
            () if a.is_number() && b.is_text() => ((right, b), left),
            () => return None,
        };
        let is_literal = matches!(number.op, Op::Number(_));
        let number_becomes_text = affinity(text) == Affinity::Text && affinity(number) == Affinity::None;
        let text_becomes_number = affinity(number) == Affinity::Numeric && !shape.is_date();
        match () {
            () if shape.is_date() && text.is_constant() => Some(format!(
                "{} holds numbers{}, and a date is text, which is above every number. \
                 If they are Unix times, compare with unixepoch(...).",
                site.name(number),
                site.example(number)
            )),
            () if shape.is_date() && !(number_becomes_text && is_literal) => {
                Some(date_against_number(site, text, number))
            }
            // A stored value that is not what was asked for is for `values` to report.
            () if number_becomes_text || text_becomes_number || text.text() == Some("") => None,
            () => Some(format!(
                "{} is text, which never equals the number {} and always counts as greater. {}",
                computed(text)
                    .function()
                    .map_or_else(|| site.name(text), |function| format!("The result of {function}()")),
                site.name(number),
                match (is_literal, text.text()) {
                    (true, _) =>
                        format!("Compare with the text '{}', or use CAST(... AS INTEGER).", site.name(number)),
                    (_, Some(_)) => "Leave out the quotes.".into(),
                    _ => "Use CAST(... AS REAL).".into(),
                }
            )),
        }
    };
    site.comparisons().filter_map(across).collect()
}

fn date_against_number(site: &Site, date: &Expr, number: &Expr) -> String {
    format!(
        "{} holds dates as text{}, and {} is read as a number, which does not compare with them. \
         Give a whole date in quotes, as 'YYYY-MM-DD', or compare strftime('%Y', ...) with a year in quotes.",
        site.name(date),
        site.example(date),
        site.name(number)
    )
}

/// Dates are compared letter by letter, so the constant must be written as the data is.
pub fn date_in_another_form(site: &Site) -> Vec<String> {
    let mismatched = |Comparison { left, right, .. }| {
        let constant = Expr::text(right)?;
        if let (Some("strftime"), [format, ..]) = (computed(left).function(), &computed(left).operands[..]) {
            let is_unpadded = matches!(format.text()?, "%m" | "%d" | "%H" | "%M" | "%W")
                && constant.parse::<u8>().is_ok()
                && constant.len() == 1;
            return is_unpadded.then(|| {
                format!("strftime() gives two digits here, so write '0{constant}' and not '{constant}'.")
            });
        }
        let origin = left
            .origin()
            .filter(|_| matches!(Shape::of_text(constant), Shape::ForeignDate | Shape::Timestamp))?;
        let sample =
            origin.table.sample(origin.column, &site.prober).filter(|sample| sample.shape.is_date())?;
        let Value::Text(stored) = sample.values.first()? else { return None };
        let other_separator =
            stored.get(10..11).is_some_and(|separator| constant.get(10..11) != Some(separator));
        (Shape::of_text(constant) == Shape::ForeignDate || other_separator).then(|| {
            format!(
                "{} is compared as text, so write {} in the same form as its values{}.",
                origin.qualified(),
                site.name(right),
                site.example(left)
            )
        })
    };
    site.comparisons().filter_map(mismatched).collect()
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
        let is_unix_time = matches!(sample.values.first(), Some(Value::Integer(10_000_000..)));
        let advice = match sample.shape {
            Shape::ForeignDate => "Take the parts out with substr() or LIKE",
            Shape::Integer if is_unix_time && modifiers.is_empty() => {
                "If those are Unix seconds, add the modifier 'unixepoch'"
            }
            _ => return None,
        };
        Some(format!(
            "{function}() gives NULL for {}, which is not YYYY-MM-DD but has values{}. {advice}.",
            origin.qualified(),
            &site.example(date)[1..]
        ))
    };
    site.nodes().filter_map(misread).collect()
}

pub fn cast_to_date(site: &Site) -> Vec<String> {
    let casts = site.nodes().filter(
        |node| matches!(&node.op, Op::Cast(kind) if kind.starts_with("DATE") || kind.starts_with("TIME")),
    );
    casts.map(|_| "SQLite has no date type, so that CAST gives only the year, as a number. Use date(...) or datetime(...).".into()).collect()
}
