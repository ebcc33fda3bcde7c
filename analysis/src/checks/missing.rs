//! A test for a missing value that overlooks the way in which the column marks one.

use super::cleaning::{Cleaned, markers_in_words};
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::sql_text::string_literal;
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
    let mut markers = cleaned.markers(site);
    markers.retain(|(marker, _)| !is_tested_for(site, &cleaned.origin, marker));
    if markers.is_empty() {
        return None;
    }
    let profile = site.profile(&cleaned.origin)?;
    let has_blanks = profile.markers.iter().any(|(marker, _)| marker.is_empty());
    let cure = match (blank, &markers[..]) {
        (None, _) => Edit::replace(tested, cleaned.written_without(&markers, &[])),
        (Some(blank), [(only, _)]) if !has_blanks => Edit::replace(blank, string_literal(only)),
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
        "{}, which stands for a missing value, but is taken for a real one here.{never} Use {}.",
        markers_in_words(&cleaned.origin, &markers, profile),
        cleaned.written_without(&markers, &[])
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

fn is_tested_for(site: &Site, origin: &Origin, marker: &str) -> bool {
    site.comparisons()
        .any(|made| made.right.text() == Some(marker) && made.left.origin().as_ref() == Some(origin))
}
