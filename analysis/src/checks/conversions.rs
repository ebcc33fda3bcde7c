//! A column that is used as a number, and loses something on the way: a marker counts, or text is read in part.

use std::collections::HashMap;
use std::iter::successors;

use super::cleaning::{Cleaned, markers_in_words};
use super::comparison::Comparison;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Affinity, Marker, Profile};
use crate::text::listed;

#[rustfmt::skip]
const TAKE_A_NUMBER: [&str; 9] =
    ["sum", "total", "avg", "median", "percentile", "percentile_cont", "percentile_disc", "round", "abs"];

/// Stands in a trial for a number that SQLite does not read, as in `'>500'`. A NULL would leave a sum or a
/// maximum as it is, and so hide the loss.
pub const UNREAD_NUMBER: f64 = 1e9;

pub fn lossy(site: &Site) -> Vec<Warning> {
    site.nodes().flat_map(used_as_numbers).filter_map(|value| loses_values(site, value)).collect()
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

fn loses_values(site: &Site, value: &Expr) -> Option<Warning> {
    let cleaned = Cleaned::of(value, site.core)?;
    let profile = site.profile(&cleaned.origin).filter(|profile| profile.shape.is_numeric())?;
    let mut dirt = cleaned.dirt(site, profile);
    dirt.markers.retain(|&(marker, _)| !may_count_as_zero(site, value, marker, profile));
    let name = cleaned.origin.qualified();
    let quoted = |symbols: &[char], link| {
        listed(&Vec::from_iter(symbols.iter().map(|symbol| format!("'{symbol}'"))), link)
    };
    let symbols: Vec<char> = dirt.symbols.iter().map(|(symbol, _)| *symbol).collect();
    let currencies = profile.numeric_text.currencies();
    let problem = if currencies.len() > 1 && !symbols.is_empty() {
        let text = format!(
            "{name} holds amounts in {}, as text that counts as 0. Take each currency apart.",
            quoted(&currencies, "and")
        );
        return Some(text.into());
    } else if !symbols.is_empty() {
        let example = site.example_aside(cleaned.column);
        format!(
            "{name} holds numbers as text{example}, and SQLite misreads one that has {}",
            quoted(&symbols, "or")
        )
    } else if dirt.markers.is_empty() {
        return strays(site, &cleaned, profile, "count as 0, or as their leading digits", UNREAD_NUMBER);
    } else if dirt.markers.iter().any(|(marker, _)| marker.number().is_some()) {
        let markers = markers_in_words(&cleaned.origin, &dirt.markers, profile);
        format!("{markers}, which seems to stand for a missing value, but counts as a number here")
    } else {
        format!(
            "{}, which counts as 0 here, even with a CAST",
            markers_in_words(&cleaned.origin, &dirt.markers, profile)
        )
    };
    let text = format!("{problem}. Use {}.", cleaned.written_without(&dirt, profile));
    Some(cleaned.suspicion(site, text, dirt, profile, str::to_owned))
}

/// A 0 leaves a plain sum as it is. And in a ledger a blank means nothing paid, or no discount, so a NULL for it
/// would wipe out the amount that it is added to.
fn may_count_as_zero(site: &Site, value: &Expr, marker: Marker, profile: &Profile) -> bool {
    let is_sum = |node: &Expr| matches!(node.function(), Some("sum" | "total"));
    let is_addition = |node: &Expr| matches!(node.op, Op::Binary(Operator::Add | Operator::Subtract));
    let around = calculations_around(site, value);
    let (is_summed, is_added) = (around.iter().copied().any(is_sum), around.iter().copied().any(is_addition));
    match marker {
        Marker::Word("" | "-") => {
            if is_added {
                !profile.looks_like_years() && site.moment(value).is_none()
            } else {
                is_summed
            }
        }
        Marker::Word(_) => is_summed && !is_added,
        Marker::Number(_) | Marker::NumberAsText(_) => false,
    }
}

/// Those that the value is an amount in, from the inside out. A condition ends them, as it only picks rows.
fn calculations_around<'a>(site: &Site<'a>, value: &Expr) -> Vec<&'a Expr> {
    let parents: HashMap<usize, &Expr> =
        site.nodes().flat_map(|node| node.operands.iter().map(move |part| (part.id, node))).collect();
    let parent = |node: &Expr| parents.get(&node.id).copied().filter(|parent| !parent.is_condition());
    successors(parent(value), |node| parent(node)).collect()
}

/// What a word among numbers stands for cannot be known, so this has no cure. In the trial, a value with
/// digits in it is `stand_in`, which should lie far from where it counts now.
pub fn strays(
    site: &Site,
    cleaned: &Cleaned,
    profile: &Profile,
    effect: &str,
    stand_in: f64,
) -> Option<Warning> {
    let (count, example) = profile.strays.as_ref().filter(|_| profile.shape.is_numeric())?;
    // The test for a number is itself a conversion.
    if site
        .comparisons()
        .any(|made| made.operator == Operator::Equals && is_cast_of(made.left, made.right, cleaned.value))
    {
        return None;
    }
    let example =
        site.quote(&cleaned.origin, example).map(|text| format!(", such as {text}")).unwrap_or_default();
    let value = cleaned.value.written();
    let is_number = format!("CAST({value} AS REAL) = {value}");
    let text = format!(
        "{count} of {} values of {} are text and no number{example}, and {effect}. \
         Leave them out with WHERE {is_number}, or map them with CASE.",
        profile.rows,
        cleaned.origin.qualified(),
    );
    let tried = format!(
        "CASE WHEN {is_number} THEN CAST({value} AS REAL) WHEN {value} GLOB '*[0-9]*' THEN {stand_in} END"
    );
    Some(Warning { test: vec![Edit::replace(cleaned.value, tried)], ..text.into() })
}

fn is_cast_of(left: &Expr, right: &Expr, value: &Expr) -> bool {
    matches!(left.parts(), (Op::Cast(_), [inner]) if inner.is_same_as(value)) && right.is_same_as(value)
}

/// `1 - discount`, where that is stored as `'10%'`.
pub fn percent_as_a_fraction(site: &Site, node: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::Add | Operator::Subtract), [one, rate]) = node.parts() else { return None };
    let value = if let (Op::Cast(_), [value]) = rate.parts() { value } else { rate };
    let origin = Cleaned::of(value, site.core).filter(|_| one.number() == Some(1.0))?.origin;
    if !site.sample(&origin)?.numeric_text.is_percent {
        return None;
    }
    let text = format!(
        "{} holds percentages, so '10%' counts as 10 and not as 0.1. Divide it by 100.0.",
        origin.qualified()
    );
    Some(Warning::new(text, [Edit::replace(rate, format!("{} / 100.0", rate.written()))]))
}

/// A CAST to INTEGER that is only meant to read text as a number also cuts off its fraction.
pub fn fractions_cut(site: &Site, node: &Expr) -> Option<Warning> {
    let is_tally =
        node.is_aggregate() && matches!(node.function(), Some("sum" | "total" | "avg" | "min" | "max"));
    if !is_tally && !Comparison::made_by(node).iter().any(Comparison::is_ordering) {
        return None;
    }
    let cast = node
        .operands
        .iter()
        .find(|cast| matches!(&cast.op, Op::Cast(name) if Affinity::of_type(name) == Affinity::Integer))?;
    let origin = Cleaned::of(&cast.operands[0], site.core)?.origin;
    site.profile(&origin).filter(|profile| profile.numeric_text.has_fractions)?;
    let mended = format!("CAST({} AS REAL)", cast.operands[0].written());
    let text =
        format!("{} has fractions, which a CAST to INTEGER cuts off. Use {mended}.", origin.qualified());
    Some(Warning::suspicion(text, [Edit::replace(cast, mended)]))
}
