//! Text that is used as a number or a date, and loses something on the way: it counts as 0, or sorts out of place.

use super::cleaning::{Cleaned, markers_in_words};
use super::inference::affinity;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Affinity, Profile, Shape};
use crate::text::listed;
use crate::words::is_an_id;

#[rustfmt::skip]
const TAKE_A_NUMBER: [&str; 9] =
    ["sum", "total", "avg", "median", "percentile", "percentile_cont", "percentile_disc", "round", "abs"];

pub fn lossy(site: &Site) -> Vec<Warning> {
    // A 0 in place of a missing value leaves a sum as it is.
    let summed: Vec<usize> = site.nodes().filter_map(summand).map(|value| value.id).collect();
    let used = site.nodes().flat_map(used_as_numbers);
    used.filter_map(|value| loses_values(site, value, summed.contains(&value.id))).collect()
}

/// The operands that SQLite reads a number from, taking 0 where there is none.
pub fn used_as_numbers(node: &Expr) -> &[Expr] {
    match node.parts() {
        (Op::Binary(Operator::Modulus) | Op::Prefix('-'), operands) => operands,
        (_, operands) if node.is_arithmetic() => operands,
        (Op::Cast(type_name), value) if Affinity::of_type(type_name).is_numeric() => value,
        (Op::Call(call), [value, ..]) if TAKE_A_NUMBER.contains(&call.name.as_str()) => {
            std::slice::from_ref(value)
        }
        _ => &[],
    }
}

fn summand(node: &Expr) -> Option<&Expr> {
    let (Some("sum" | "total"), [value]) = (node.function(), &node.operands[..]) else { return None };
    Some(if let (Op::Cast(_), [inner]) = value.parts() { inner } else { value })
}

fn loses_values(site: &Site, value: &Expr, is_summed: bool) -> Option<Warning> {
    let cleaned = Cleaned::of(value, site.core)?;
    let profile = site.profile(&cleaned.origin).filter(|profile| profile.shape.is_numeric())?;
    let markers = if is_summed { Vec::new() } else { cleaned.markers(site) };
    let symbols = cleaned.symbols(profile);
    let problem = if !symbols.is_empty() {
        let symbols: Vec<String> = symbols.iter().map(|symbol| format!("'{symbol}'")).collect();
        let (name, symbols) = (cleaned.origin.qualified(), listed(&symbols, "or"));
        format!(
            "{name} holds numbers as text{}, and SQLite stops reading one at {symbols}",
            site.example_aside(value)
        )
    } else if !markers.is_empty() {
        format!(
            "{}, which counts as 0 here, even with a CAST",
            markers_in_words(&cleaned.origin, &markers, profile)
        )
    } else {
        return strays(site, &cleaned, profile, "count as 0, or as their leading digits");
    };
    let text = format!("{problem}. Use {}.", cleaned.written_without(&markers, &symbols));
    Some(Warning::suspicion(text, cleaned.cure(site, &markers, &symbols, str::to_owned)))
}

/// What a word among numbers stands for cannot be known, so this has no cure.
fn strays(site: &Site, cleaned: &Cleaned, profile: &Profile, effect: &str) -> Option<Warning> {
    let (count, example) = profile.strays.as_ref().filter(|_| profile.shape.is_numeric())?;
    let example =
        site.quote(&cleaned.origin, example).map(|text| format!(", such as {text}")).unwrap_or_default();
    let value = cleaned.value.written();
    let is_number = format!("CAST({value} AS REAL) = {value}");
    let text = format!(
        "{count} of {} values of {} are text and no number{example}, and {effect}. Leave them out with WHERE {is_number}, or map them with CASE.",
        profile.rows,
        cleaned.origin.qualified(),
    );
    // The test for a number is itself a conversion.
    let is_tested = site
        .comparisons()
        .any(|made| made.operator == Operator::Equals && is_cast_of(made.left, made.right, cleaned.value));
    let test = Edit::replace(cleaned.value, format!("CASE WHEN {is_number} THEN CAST({value} AS REAL) END"));
    (!is_tested).then(|| Warning { test: vec![test], ..text.into() })
}

fn is_cast_of(left: &Expr, right: &Expr, value: &Expr) -> bool {
    matches!(left.parts(), (Op::Cast(_), [inner]) if inner.is_same_as(value)) && right.is_same_as(value)
}

/// A value whose order matters.
struct Ordered<'a> {
    value: &'a Expr,
    /// What it is compared with.
    bound: Option<&'a Expr>,
    /// It only sorts the rows, and picks none.
    only_sorts: bool,
}

pub fn misordered(site: &Site) -> Vec<Warning> {
    ordered_values(site).into_iter().filter_map(|ordered| out_of_order(site, &ordered)).collect()
}

/// All that the query sorts by, takes the lowest or highest of, or compares with a bound.
fn ordered_values<'a>(site: &Site<'a>) -> Vec<Ordered<'a>> {
    let picking = |value| Ordered { value, bound: None, only_sorts: false };
    let only_sorts = site.select.limit.is_none();
    let mut values: Vec<Ordered> =
        telling_keys(site.sort_keys()).map(|value| Ordered { only_sorts, ..picking(value) }).collect();
    for node in site.nodes() {
        let window_order = node.window().into_iter().flat_map(|window| &window.order);
        values.extend(telling_keys(window_order.map(|term| &term.expr)).map(picking));
        if matches!(node.function(), Some("min" | "max")) {
            values.extend(node.operands.iter().map(picking));
        }
    }
    for made in site.comparisons().filter(|made| made.is_ordering()) {
        values.push(Ordered { bound: Some(made.right), ..picking(made.left) });
        values.push(Ordered { bound: Some(made.left), ..picking(made.right) });
    }
    values
}

/// An id after another key only breaks ties, for which any order will do.
fn telling_keys<'a>(keys: impl Iterator<Item = &'a Expr>) -> impl Iterator<Item = &'a Expr> {
    let is_id = |key: &Expr| key.column().is_some_and(|column| is_an_id(&column.name));
    keys.enumerate().filter(move |(place, key)| *place == 0 || !is_id(key)).map(|(_, key)| key)
}

fn out_of_order(site: &Site, ordered: &Ordered) -> Option<Warning> {
    let value = ordered.value;
    if matches!(value.underlying().function(), Some("printf" | "format"))
        && site.shape(value) == Some(Shape::NumericText)
    {
        let text = "printf() gives text, in which '9.5' sorts after '10.5'. Sort by the number itself, or use round().";
        return Some(text.to_owned().into());
    }
    let cleaned = Cleaned::of(value, site.core)?;
    // Sorting by an id is common, and not worth a look at the data.
    if cleaned.origin.is_primary_key() && affinity(value).is_numeric() {
        return None;
    }
    let shape = site.shape_of_column(&cleaned.origin)?;
    if !shape.is_numeric() && !shape.is_date_in_any_form() {
        return None;
    }
    let profile = site.profile(&cleaned.origin)?;
    let as_text = match profile.shape {
        Shape::NumericText => numbers_as_text(site, ordered, &cleaned, profile),
        Shape::ForeignDate if ordered.bound.is_none() => dates_as_text(site, &cleaned, profile),
        _ => None,
    };
    if as_text.is_some() || ordered.only_sorts {
        return as_text;
    }
    let markers = cleaned.markers(site);
    if markers.is_empty() {
        return strays(site, &cleaned, profile, "sort above every number");
    }
    let text = format!(
        "{}, which is compared like a real value here. Use {}.",
        markers_in_words(&cleaned.origin, &markers, profile),
        cleaned.written_without(&markers, &[])
    );
    // nullif() has no affinity, so a bound that is a number would no longer be converted.
    let convert =
        |sql: &str| if profile.shape == Shape::NumericText { as_number(sql, profile) } else { sql.into() };
    Some(Warning::suspicion(text, cleaned.cure(site, &markers, &[], convert)))
}

fn numbers_as_text(site: &Site, ordered: &Ordered, cleaned: &Cleaned, profile: &Profile) -> Option<Warning> {
    let (markers, symbols) = (cleaned.markers(site), cleaned.symbols(profile));
    let width = profile.numeric_text.common_width;
    let is_in_order = match ordered.bound {
        // SQLite converts the text for a column of numbers, or for a CAST.
        Some(bound) if affinity(bound).is_numeric() => symbols.is_empty(),
        Some(bound) if site.shape(bound).is_some_and(|shape| !shape.is_numeric()) => true,
        Some(bound) => width.is_some() && width == constant_width(bound),
        None => width.is_some(),
    };
    if is_in_order {
        return None;
    }
    let pair = profile.numeric_text.pair_out_of_order.as_ref();
    let quoted = pair.and_then(|[first, second]| {
        site.quote(&cleaned.origin, first).zip(site.quote(&cleaned.origin, second))
    });
    let (first, second) = quoted.unwrap_or_else(|| ("'10'".into(), "'9'".into()));
    let text = format!(
        "{} holds numbers as text, so {first} sorts before {second}. Use {}.",
        cleaned.origin.qualified(),
        as_number(&cleaned.written_without(&markers, &symbols), profile)
    );
    Some(Warning::suspicion(text, cleaned.cure(site, &markers, &symbols, |sql| as_number(sql, profile))))
}

/// How many characters stand before the decimal point of a literal.
fn constant_width(bound: &Expr) -> Option<usize> {
    let (Op::Number(text) | Op::Text(text)) = &bound.op else { return None };
    Some(text.split('.').next()?.len())
}

fn as_number(sql: &str, profile: &Profile) -> String {
    format!("CAST({sql} AS {})", if profile.numeric_text.has_fractions { "REAL" } else { "INTEGER" })
}

fn dates_as_text(site: &Site, cleaned: &Cleaned, profile: &Profile) -> Option<Warning> {
    if profile.date_form.is_some_and(|form| form.sorts_by_time()) {
        return None;
    }
    let (name, example) = (cleaned.origin.qualified(), site.example_aside(cleaned.value));
    let problem = format!("{name} holds dates as text{example}, which does not sort by time");
    Some(match site.as_iso_date(cleaned.value) {
        Some(iso) => Warning::new(format!("{problem}. Use {iso}."), [Edit::replace(cleaned.value, iso)]),
        None => format!("{problem}. Rebuild them as YYYY-MM-DD with substr() first.").into(),
    })
}
