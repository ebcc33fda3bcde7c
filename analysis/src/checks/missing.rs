//! Missing values that are taken for real ones: by a test that overlooks their marker, or as a group in a ranking.

use super::cleaning::{Cleaned, is_tested_for, markers_in_words, none_of};
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::text::listed;

pub fn overlooked(site: &Site, node: &Expr) -> Option<Warning> {
    let (tested, blank) = match (node.parts(), node.function()) {
        ((Op::Binary(Operator::Is | Operator::IsNot), [tested, Expr { op: Op::Null, .. }]), _) => {
            (tested, None)
        }
        ((Op::Binary(Operator::Equals | Operator::NotEquals), [tested, blank]), _)
            if blank.text() == Some("") =>
        {
            (tested, Some(blank))
        }
        ((_, [tested]), Some("count")) | ((_, [tested, ..]), Some("coalesce" | "ifnull")) => (tested, None),
        _ => return None,
    };
    let cleaned = Cleaned::of(tested, site.core)?;
    // There, NULL means that a row has no match.
    if cleaned.origin.is_primary_key()
        || tested.columns().any(|column| is_outer_joined(site.core, &column.source))
    {
        return None;
    }
    let mut dirt = cleaned.markers(site);
    dirt.markers.retain(|&(marker, _)| !is_tested_for(site, &cleaned.origin, marker));
    if dirt.markers.is_empty() {
        return None;
    }
    let profile = site.profile(&cleaned.origin)?;
    let has_blanks = profile.markers.iter().any(|(marker, _)| marker.is_blank());
    let cure = match (blank, &dirt.markers[..]) {
        (None, _) => Edit::replace(tested, cleaned.written_without(&dirt, profile)),
        (Some(blank), [(only, _)]) if !has_blanks => Edit::replace(blank, only.literal()),
        (Some(_), _) => return None,
    };
    let never: Vec<&str> = [("NULL", profile.nulls > 0), ("''", has_blanks)]
        .into_iter()
        .filter(|(_, occurs)| !occurs)
        .map(|(what, _)| what)
        .collect();
    let never =
        if never.is_empty() { String::new() } else { format!(" It is never {}.", listed(&never, "or")) };
    let text = format!(
        "{}, which seems to stand for a missing value, but is taken for a real one here.{never} Use {}.",
        markers_in_words(&cleaned.origin, &dirt.markers, profile),
        cleaned.written_without(&dirt, profile)
    );
    Some(Warning::suspicion(text, [cure]))
}

fn is_outer_joined(core: &Core, source: &Source) -> bool {
    let may_be_unmatched = |join: &&Join| match join.kind {
        JoinKind::Left => join.source.id == source.id,
        JoinKind::Right | JoinKind::Full => true,
        JoinKind::Inner | JoinKind::Cross => false,
    };
    core.joins().iter().any(may_be_unmatched)
}

/// The rows with no value are often the largest group, and then take a place among the top few.
pub fn among_the_top(site: &Site) -> Option<Warning> {
    let ([group], Some(first_key)) = (&site.core.groups[..], site.select.order.first()) else { return None };
    if site.select.limit.is_none()
        || site.select.is_compound()
        || !first_key.expr.nodes().any(Expr::is_aggregate)
    {
        return None;
    }
    let cleaned = Cleaned::of(group, site.core).filter(|cleaned| !cleaned.origin.is_primary_key())?;
    let markers = cleaned.markers(site).markers;
    let is_tested = |term: &&Expr| matches!(term.parts(), (Op::Binary(Operator::IsNot), [tested, _]) if tested.is_same_as(group));
    let (test, what) = if !markers.is_empty() {
        (none_of(&group.written(), &markers), markers[0].0.literal())
    } else if site.profile(&cleaned.origin)?.nulls > 0 && !site.core.filter_terms().iter().any(is_tested) {
        (format!("{} IS NOT NULL", group.written()), "NULL".into())
    } else {
        return None;
    };
    let text = format!(
        "The rows with no value ({what}) for {} form a group, which takes a place in the ranking. Add WHERE {test}.",
        site.name(group)
    );
    Some(Warning::suspicion(text, Edit::add_condition(site.core, test)))
}
