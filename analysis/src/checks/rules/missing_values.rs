//! Rules for missing values that are treated as real ones.

use crate::checks::base::{Check, CleanedColumn, Rule, SelectContext, Warning, is_tested_for, none_of};
use crate::parse::Edit;
use crate::parse::tree::*;

pub const MISSING_VALUE_OVERLOOKED: Rule = Rule {
    name: "missing-value-overlooked",
    finds: "IS NULL, = '', count() or coalesce() on a column that marks missing values another way.",
    why: "A marker such as 'NA' passes as a real value.",
    check: Check::EachExpression(missing_value_overlooked),
    examples: "
        wrong: SELECT count(delay) FROM flights
        warns: seems to stand for a missing value
        fixed: SELECT count(*) FROM flights WHERE delay <> 'NA'",
};

fn missing_value_overlooked(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (tested, blank) = match (node.parts(), node.function()) {
        ((Op::Binary(Operator::Equals | Operator::NotEquals), [tested, blank]), _)
            if blank.text() == Some("") =>
        {
            (tested, Some(blank))
        }
        ((_, [tested]), Some("count")) | ((_, [tested, ..]), Some("coalesce" | "ifnull")) => (tested, None),
        _ => (node.tested_for_null()?, None),
    };
    let cleaned = CleanedColumn::of(tested, cx.core)?;
    // For a primary key or an outer join, NULL means that the row has no match.
    if cleaned.origin.is_primary_key()
        || tested.columns().any(|column| cx.core.is_outer_joined(&column.source))
    {
        return None;
    }
    let profile = cx.profile(&cleaned.origin)?;
    let mut cleanup = cleaned.markers(cx, profile);
    cleanup.markers.retain(|&(marker, _)| !is_tested_for(cx, &cleaned.origin, marker));
    if cleanup.markers.is_empty() {
        return None;
    }
    let has_blanks = profile.markers.iter().any(|(marker, _)| marker.is_blank());
    let fix = match (blank, &cleanup.markers[..]) {
        (None, _) => Edit::replace(tested, cleaned.cleaned_sql(&cleanup)),
        (Some(blank), [(only, _)]) if !has_blanks => Edit::replace(blank, only.literal()),
        (Some(_), _) => return None,
    };
    let never = match (profile.nulls > 0, has_blanks) {
        (false, false) => " It is never NULL or ''.",
        (false, true) => " It is never NULL.",
        (true, false) => " It is never ''.",
        (true, true) => "",
    };
    let text = format!(
        "{}, which seems to stand for a missing value, but is treated as a real one here.{never} Use {}.",
        cleaned.markers_in_words(&cleanup),
        cleaned.cleaned_sql(&cleanup)
    );
    Some(Warning::if_fix_matters(text, [fix]))
}

pub const MISSING_VALUE_RANKED: Rule = Rule {
    name: "missing-value-ranked",
    finds: "The rows with no value form one of the top groups in a ranking.",
    why: "That group takes the place of a real one.",
    check: Check::EachSelect(missing_value_ranked),
    examples: "
        wrong: SELECT delay FROM flights GROUP BY delay ORDER BY count(*) DESC, sum(hours) DESC LIMIT 1
        warns: takes a place in the ranking
        fixed: SELECT delay FROM flights WHERE delay <> 'NA' GROUP BY delay ORDER BY sum(hours) DESC LIMIT 1",
};

fn missing_value_ranked(cx: &SelectContext) -> Option<Warning> {
    let ([group], Some(first_key)) = (&cx.core.groups[..], cx.select.order.first()) else { return None };
    if cx.select.limit.is_none() || cx.select.is_compound() || !first_key.expr.nodes().any(Expr::is_aggregate)
    {
        return None;
    }
    let cleaned = CleanedColumn::of(group, cx.core).filter(|cleaned| !cleaned.origin.is_primary_key())?;
    let profile = cx.profile(&cleaned.origin)?;
    let markers = cleaned.markers(cx, profile).markers;
    let is_tested =
        |term: &&Expr| matches!(term.op, Op::Binary(Operator::IsNot)) && term.operands[0].is_same_as(group);
    let (test, what) = if !markers.is_empty() {
        (none_of(&group.written(), &markers), markers[0].0.literal())
    } else if profile.nulls > 0 && !cx.core.filter_terms().iter().any(is_tested) {
        (format!("{} IS NOT NULL", group.written()), "NULL".into())
    } else {
        return None;
    };
    let text = format!(
        "The rows with no value ({what}) for {} form a group, which takes a place in the ranking. Add WHERE {test}.",
        cx.name(group)
    );
    Some(Warning::if_fix_matters(text, Edit::add_condition(cx.core, test)))
}

pub const BLANK_PASSES_TEST: Rule = Rule {
    name: "blank-passes-test",
    finds: "The question asks for known values, and <> lets through a blank or a value such as 'NA'.",
    why: "An unknown counts as the opposite of what is excluded.",
    check: Check::EachExpression(blank_passes_test),
    examples: "
        wrong: SELECT count(*) FROM flights WHERE delay <> '5'
        asked: How many flights are known to have had another delay than 5?
        warns: delay <> 'NA'
        fixed: SELECT 3",
};

fn blank_passes_test(cx: &SelectContext, node: &Expr) -> Option<Warning> {
    let (Op::Binary(Operator::NotEquals), [tested, Expr { op: Op::Text(_), .. }]) = node.parts() else {
        return None;
    };
    let cleaned = CleanedColumn::of(tested, cx.core)
        .filter(|_| cx.question_has_any(&["known", "recorded", "reported"]))?;
    let mut cleanup = cleaned.markers(cx, cx.profile(&cleaned.origin)?);
    cleanup.markers.retain(|&(marker, _)| !is_tested_for(cx, &cleaned.origin, marker));
    if cleanup.markers.is_empty()
        || cx.question_has_any(&["not known", "not recorded", "not reported", "exclude", "excluding"])
    {
        return None;
    }
    let is_present = none_of(&tested.written(), &cleanup.markers);
    let text = format!(
        "{}, which passes {} too. Add {is_present}.",
        cleaned.markers_in_words(&cleanup),
        cx.name(node)
    );
    Some(
        Warning::if_fix_matters(
            text,
            [Edit::replace(node, format!("({} AND {is_present})", node.written()))],
        )
        .suspected(),
    )
}
