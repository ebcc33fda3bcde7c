//! Values of one type treated as another. SQLite never objects: it holds every number to be below every text.

use super::comparison::Comparison;
use super::inference::affinity;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};

pub fn comparison_across_types(site: &Site, Comparison { left, right, .. }: Comparison) -> Option<Warning> {
    let (left_shape, right_shape) = (site.shape(left)?, site.shape(right)?);
    // `times` has better advice for a moment that is stored as a number.
    let is_moment_and_date = |moment, date: Shape| date.is_date() && site.moment(moment).is_some();
    if is_moment_and_date(left, right_shape) || is_moment_and_date(right, left_shape) {
        None
    } else if left_shape.is_date() && right_shape == Shape::NumericText && affinity(left).is_numeric() {
        // A DATETIME column turns '1998' into a number.
        Some(date_against_number(site, left, right).into())
    } else if left_shape.is_text() && right_shape.is_number() {
        text_against_number(site, left, left_shape, right)
    } else if left_shape.is_number() && right_shape.is_text() {
        text_against_number(site, right, right_shape, left)
    } else {
        None
    }
}

fn text_against_number(site: &Site, text: &Expr, text_shape: Shape, number: &Expr) -> Option<Warning> {
    let number_is_literal = matches!(number.op, Op::Number(_));
    let number_becomes_text = affinity(text) == Affinity::Text && affinity(number) == Affinity::Blob;
    if text_shape.is_date() {
        if text.is_constant() {
            return Some(number_against_date(site, number).into());
        }
        // In a TEXT column, `>= 1998` works as `>= '1998'` does.
        if number_becomes_text && number_is_literal {
            return None;
        }
        return Some(date_against_number(site, text, number).into());
    }
    // SQLite converts one side here. If the value is then not stored, `values` reports that.
    if number_becomes_text || affinity(number).is_numeric() || text.text() == Some("") {
        return None;
    }
    let what = match text.underlying().function() {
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
    let warning = format!(
        "{what} is text, which never equals the number {number} and always counts as greater. {advice}."
    );
    let cure = (text_shape == Shape::NumericText)
        .then(|| Edit::replace(text, format!("CAST({} AS REAL)", text.written())));
    Some(Warning::new(warning, cure))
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
