//! A column whose order matters, and whose text or markers sort out of place.

use super::cleaning::{Cleaned, markers_in_words};
use super::conversions::{UNREAD_NUMBER, strays};
use super::inference::affinity;
use super::json::Extraction;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Marker, Profile, Shape};
use crate::words::is_an_id;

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
    let mut values: Vec<Ordered> = telling_keys(site.sort_keys().into_iter())
        .map(|value| Ordered { only_sorts, ..picking(value) })
        .collect();
    for node in site.nodes() {
        let window_order = node.window().into_iter().flat_map(|window| &window.order);
        values.extend(telling_keys(window_order.map(|term| &term.expr)).map(picking));
        if matches!(node.function(), Some("min" | "max")) {
            values.extend(node.operands.iter().map(picking));
        }
    }
    // Comparing two ids takes each pair once, for which any order will do.
    for made in
        site.comparisons().filter(|made| made.is_ordering() && !(is_id(made.left) && is_id(made.right)))
    {
        values.push(Ordered { bound: Some(made.right), ..picking(made.left) });
        values.push(Ordered { bound: Some(made.left), ..picking(made.right) });
    }
    values
}

/// An id after another key only breaks ties, for which any order will do.
fn telling_keys<'a>(keys: impl Iterator<Item = &'a Expr>) -> impl Iterator<Item = &'a Expr> {
    keys.enumerate().filter(move |(place, key)| *place == 0 || !is_id(key)).map(|(_, key)| key)
}

fn is_id(value: &Expr) -> bool {
    value.column().is_some_and(|column| is_an_id(&column.name))
}

fn out_of_order(site: &Site, ordered: &Ordered) -> Option<Warning> {
    let value = ordered.value;
    if matches!(value.underlying().function(), Some("printf" | "format"))
        && site.shape(value) == Some(Shape::NumericText)
    {
        let text = "printf() gives text, in which '9.5' sorts after '10.5'. Sort by the number itself, or use round().";
        return Some(text.to_owned().into());
    }
    // Beside a bound, `mixed_types` tells of that.
    if ordered.bound.is_none()
        && Extraction::of(value.underlying()).and_then(|json| json.shape(site)) == Some(Shape::NumericText)
    {
        let number = format!("CAST({} AS REAL)", value.written());
        let text =
            format!("{} gives numbers as text, so '10' sorts before '9'. Use {number}.", site.name(value));
        return Some(Warning::suspicion(text, [Edit::replace(value, number)]));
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
    let mut dirt = cleaned.markers(site);
    dirt.markers
        .retain(|&(marker, _)| !ordered.bound.is_some_and(|bound| screens_out(bound, marker, profile)));
    if dirt.markers.is_empty() {
        return strays(site, &cleaned, profile, "sort above every number", -UNREAD_NUMBER);
    }
    let text = format!(
        "{}, which seems to stand for a missing value, but is compared like a real one here. Use {}.",
        markers_in_words(&cleaned.origin, &dirt.markers, profile),
        cleaned.written_without(&dirt, profile)
    );
    // nullif() has no affinity, so a bound that is a number would no longer be converted.
    let convert =
        |sql: &str| if profile.shape == Shape::NumericText { as_number(sql, profile) } else { sql.into() };
    Some(cleaned.suspicion(site, text, dirt, profile, convert))
}

/// A bound between the real values and a marker such as 999 is there to tell the two apart.
fn screens_out(bound: &Expr, marker: Marker, profile: &Profile) -> bool {
    let (Some(bound), Some(marker), Some([lowest, highest])) =
        (bound.number(), marker.number(), profile.number_range)
    else {
        return false;
    };
    (marker..=lowest).contains(&bound) || (highest..=marker).contains(&bound)
}

fn numbers_as_text(site: &Site, ordered: &Ordered, cleaned: &Cleaned, profile: &Profile) -> Option<Warning> {
    let dirt = cleaned.dirt(site, profile);
    let width = profile.numeric_text.common_width;
    let is_in_order = match ordered.bound {
        // SQLite converts the text for a column of numbers, or for a CAST.
        Some(bound) if affinity(bound).is_numeric() => dirt.symbols.is_empty(),
        Some(bound) if site.shape(bound).is_some_and(|shape| !shape.is_numeric()) => true,
        Some(bound) => {
            width.is_some() && width == constant_width(bound) && !profile.numeric_text.has_fractions
        }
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
        as_number(&cleaned.written_without(&dirt, profile), profile)
    );
    Some(cleaned.suspicion(site, text, dirt, profile, |sql| as_number(sql, profile)))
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
