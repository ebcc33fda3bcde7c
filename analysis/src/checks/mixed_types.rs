//! Values of one type treated as another. SQLite never objects: it holds every number to be below every text.

use super::comparison::Comparison;
use super::inference::{DateCall, affinity, underlying};
use super::site::Site;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape, time_separator};

pub fn comparison_across_types(site: &Site, Comparison { left, right, .. }: Comparison) -> Option<String> {
    let (left_shape, right_shape) = (site.shape(left)?, site.shape(right)?);
    if left_shape.is_date() && right_shape == Shape::NumericText && affinity(left).is_numeric() {
        // A DATETIME column turns '1998' into a number.
        Some(date_against_number(site, left, right))
    } else if left_shape.is_text() && right_shape.is_number() {
        text_against_number(site, left, left_shape, right)
    } else if left_shape.is_number() && right_shape.is_text() {
        text_against_number(site, right, right_shape, left)
    } else {
        None
    }
}

fn text_against_number(site: &Site, text: &Expr, text_shape: Shape, number: &Expr) -> Option<String> {
    let number_is_literal = matches!(number.op, Op::Number(_));
    let number_becomes_text = affinity(text) == Affinity::Text && affinity(number) == Affinity::Blob;
    if text_shape.is_date() {
        if text.is_constant() {
            return Some(number_against_date(site, number));
        }
        // In a TEXT column, `>= 1998` works as `>= '1998'` does.
        if number_becomes_text && number_is_literal {
            return None;
        }
        return Some(date_against_number(site, text, number));
    }
    // SQLite converts one side here. If the value is then not stored, `values` reports that.
    if number_becomes_text || affinity(number).is_numeric() || text.text() == Some("") {
        return None;
    }
    let what = match underlying(text).function() {
        Some(function) => format!("The result of {function}()"),
        None => site.name(text),
    };
    let number = site.name(number);
    let advice = if number_is_literal {
        format!("Compare with the text '{number}', or use CAST(... AS INTEGER)")
    } else if text.text().is_some() {
        "Leave out the quotes".into()
    } else {
        "Use CAST(... AS REAL)".into()
    };
    Some(format!(
        "{what} is text, which never equals the number {number} and always counts as greater. {advice}."
    ))
}

fn number_against_date(site: &Site, number: &Expr) -> String {
    format!(
        "{} holds numbers{}, and a date is text, which is above every number. \
         If they are Unix times, compare with unixepoch(...).",
        site.name(number),
        site.example_aside(number)
    )
}

fn date_against_number(site: &Site, date: &Expr, number: &Expr) -> String {
    format!(
        "{} holds dates as text{}, and {} is read as a number, which does not compare with them. \
         Give a whole date in quotes, as 'YYYY-MM-DD', or compare strftime('%Y', ...) with a year in quotes.",
        site.name(date),
        site.example_aside(date),
        site.name(number)
    )
}

/// Dates are compared letter by letter, so the constant must be written as the data is.
pub fn date_in_another_form(site: &Site, Comparison { left, right, .. }: Comparison) -> Option<String> {
    let constant = right.text()?;
    let tested = underlying(left);
    if tested.function() == Some("strftime") {
        return unpadded_field(tested.operands.first()?.text()?, constant);
    }
    let constant_shape = Shape::of_text(constant);
    if !matches!(constant_shape, Shape::ForeignDate | Shape::Timestamp) {
        return None;
    }
    let origin = left.origin()?;
    let sample = site.sample(&origin).filter(|sample| sample.shape.is_date())?;
    let has_other_separator =
        sample.time_separator().is_some_and(|own| time_separator(constant) != Some(own));
    if constant_shape == Shape::Timestamp && !has_other_separator {
        return None;
    }
    Some(format!(
        "{} is compared as text, so write {} in the same form as its values{}.",
        origin.qualified(),
        site.name(right),
        site.example_aside(left)
    ))
}

fn unpadded_field(format: &str, constant: &str) -> Option<String> {
    let has_two_digits = matches!(format, "%m" | "%d" | "%H" | "%M" | "%W");
    let is_one_digit = matches!(constant.as_bytes(), [b'0'..=b'9']);
    if !has_two_digits || !is_one_digit {
        return None;
    }
    Some(format!("strftime() gives two digits here, so write '0{constant}' and not '{constant}'."))
}

pub fn date_function_on_other_text(site: &Site, call: &Expr) -> Option<String> {
    let DateCall { function, moment: date, modifiers, .. } = DateCall::of(call)?;
    let origin = date.origin()?;
    let sample = site.sample(&origin)?;
    let advice = if sample.shape == Shape::ForeignDate {
        "Take the parts out with substr() or LIKE"
    } else if sample.looks_like_unix_times() && modifiers.is_empty() {
        "If those are Unix seconds, add the modifier 'unixepoch'"
    } else {
        return None;
    };
    let example = site.example(date).map(|example| format!(" but has values {example}")).unwrap_or_default();
    Some(format!(
        "{function}() gives NULL for {}, which is not YYYY-MM-DD{example}. {advice}.",
        origin.qualified()
    ))
}

pub fn cast_to_date(_: &Site, cast: &Expr) -> Option<String> {
    let Op::Cast(type_name) = &cast.op else { return None };
    if !type_name.starts_with("DATE") && !type_name.starts_with("TIME") {
        return None;
    }
    Some(
        "SQLite has no date type, so that CAST gives only the year, as a number. Use date(...) or datetime(...)."
            .into(),
    )
}
