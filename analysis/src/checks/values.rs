//! A condition on a value that is not stored.

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::dates::starts_as_iso;
use super::site::Site;
use super::spellings::lists_missed;
use super::suggestions::{Advice, advice};
use super::tested_column::TestedColumn;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::like_keyword;
use crate::parse::tree::*;
use crate::schema::{Marker, Shape};
use crate::text::is_iso_date;

/// Of the items of one IN or CASE.
const MOST_REPORTED_ITEMS: usize = 3;

pub fn not_stored(site: &Site) -> Vec<Warning> {
    let proven = proven_terms(site);
    let negated: Vec<&Expr> =
        site.nodes().filter(|node| matches!(node.op, Op::Not)).flat_map(|not| &not.operands).collect();
    let mut warnings = Vec::new();
    for node in site.nodes().filter(|node| !is_among(node, &proven)) {
        if let (Op::Like(operator), [tested, pattern]) = node.parts() {
            warnings.extend(unmatched_pattern(site, tested, *operator, pattern, is_among(node, &negated)));
            continue;
        }
        let equalities = Comparison::made_by(node).into_iter().filter(|comparison| !comparison.is_ordering());
        warnings
            .extend(equalities.filter_map(|equality| absent_value(site, equality)).take(MOST_REPORTED_ITEMS));
    }
    warnings
}

/// If the outermost query found rows, each equality and LIKE that its WHERE requires has been met.
fn proven_terms<'a>(site: &Site<'a>) -> Vec<&'a Expr> {
    if !site.is_outermost || site.select.is_compound() || !site.found_something() {
        return Vec::new();
    }
    let mut terms = site.core.filter_terms();
    terms.retain(|term| matches!(term.op, Op::Binary(Operator::Equals) | Op::Like(_)));
    terms
}

/// Whether it is that very node, and not only an equal one.
fn is_among(node: &Expr, nodes: &[&Expr]) -> bool {
    nodes.iter().any(|other| std::ptr::eq(*other, node))
}

fn absent_value(site: &Site, comparison: Comparison) -> Option<Warning> {
    let Comparison { node, left, operator, right } = comparison;
    let wanted = wanted_text(site, left, right)?;
    // Ruling out several markers of a missing value is a precaution.
    let is_among_others =
        matches!(node.op, Op::In) || site.nodes().any(|other| is_test_for_null(other, left));
    if Marker::word(&wanted).is_some()
        && (is_among_others || (operator == Operator::NotEquals && !has_other_gaps(site, left)))
    {
        return None;
    }
    let column = tested_column(left, &wanted)?;
    // `bounds` has better advice for a day compared with timestamps.
    let is_day_of_timestamp = is_iso_date(&wanted) && site.shape(left) == Some(Shape::Timestamp);
    if is_day_of_timestamp
        || is_in_another_date_form(site, left, &wanted)
        || column.has_match(site, "=", right)?
        || lists_missed(site, comparison).is_some()
    {
        return None;
    }
    let advice = advice(site, &column.origin, &wanted);
    // Inside lower(), the stored spelling would not match either.
    let meant = advice.as_ref().and_then(Advice::meant).filter(|_| column.function.is_none());
    let text = format!(
        "No value of {} is {}.{}",
        column.origin.qualified(),
        site.name(right),
        in_words(site, left, advice)
    );
    Some(Warning::new(text, meant.map(|literal| Edit::replace(right, literal))))
}

fn unmatched_pattern(
    site: &Site,
    tested: &Expr,
    operator: LikeOperator,
    pattern: &Expr,
    is_negated: bool,
) -> Option<Warning> {
    if !matches!(operator, LikeOperator::Like | LikeOperator::Glob) {
        return None;
    }
    let wanted = wanted_text(site, tested, pattern)?;
    let column = tested_column(tested, &wanted)?;
    if is_in_another_date_form(site, tested, &wanted)
        || column.has_match(site, like_keyword(operator), pattern)?
    {
        return None;
    }
    let advice = advice(site, &column.origin, wanted.trim_matches(['%', '*']));
    // NOT LIKE with no match is a precaution more often than a mistake.
    if is_negated && !matches!(advice, Some(Advice::Meant(_) | Advice::NearlyStored(_))) {
        return None;
    }
    let (column, pattern) = (column.origin.qualified(), site.name(pattern));
    Some(format!("No value of {column} matches {pattern}.{}", in_words(site, tested, advice)).into())
}

fn is_test_for_null(node: &Expr, tested: &Expr) -> bool {
    matches!(node.parts(), (Op::Binary(Operator::Is | Operator::IsNot), [value, Expr { op: Op::Null, .. }]) if value.is_same_as(tested))
}

fn has_other_gaps(site: &Site, tested: &Expr) -> bool {
    tested.origin().is_some_and(|origin| !site.markers(&origin).is_empty())
}

/// `dates` has the cure for that.
fn is_in_another_date_form(site: &Site, tested: &Expr, wanted: &str) -> bool {
    starts_as_iso(wanted) && site.shape(tested) == Some(Shape::ForeignDate)
}

/// The text that the author expects to find.
fn wanted_text(site: &Site, tested: &Expr, value: &Expr) -> Option<String> {
    let text = match &value.op {
        Op::Text(text) => text.clone(),
        Op::Binary(Operator::Concat) => match site.constant(value)? {
            Value::Text(text) => text,
            _ => return None,
        },
        // As in `is_active = 1` where 'yes' is stored, or `year = 2010` where '2010.0' is.
        Op::Number(number)
            if !site.found_something()
                && matches!(site.shape(tested), Some(Shape::Text | Shape::NumericText)) =>
        {
            number.clone()
        }
        _ => return None,
    };
    // Comparing with '' guards against a value; it does not expect one.
    if text.is_empty() { None } else { Some(text) }
}

fn tested_column<'a>(tested: &'a Expr, wanted: &str) -> Option<TestedColumn<'a>> {
    match (tested.function(), &tested.operands[..]) {
        (Some("coalesce" | "ifnull"), [column, default]) if default.text() != Some(wanted) => {
            TestedColumn::of(column, &[])
        }
        _ => TestedColumn::of(tested, &["lower", "upper", "trim"]),
    }
}

fn in_words(site: &Site, tested: &Expr, advice: Option<Advice>) -> String {
    match advice {
        Some(advice) => advice.in_words(),
        None => format!(" Check its spelling and form against stored values{}.", site.example_aside(tested)),
    }
}
