//! The rule for values that are sorted or compared in an unexpected order.

use crate::checks::base::{
    Check, CleanedColumn, JsonExtraction, OrderedValue, Rule, SelectContext, TRIAL_NUMBER, Warning, affinity,
};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Marker, Profile, Shape};
use crate::words::is_an_id;

pub const WRONG_SORT_ORDER: Rule = Rule {
    name: "wrong-sort-order",
    finds: "ORDER BY, min(), max(), < or > on numbers as text, or on values such as 'NA'.",
    why: "'10' sorts before '9', and a missing value ranks as a real one.",
    check: Check::Custom(wrong_sort_order),
    examples: "
        wrong: SELECT name FROM customers ORDER BY points
        warns: sorts before
        fixed: SELECT name FROM customers ORDER BY CAST(points AS INTEGER)
        wrong: SELECT max(body -> '$.app.build') FROM events
        warns: Use ->>
        fixed: SELECT 10
        wrong: SELECT effort FROM tickets ORDER BY effort DESC LIMIT 1 OFFSET 1
        warns: compared alphabetically
        advised: SELECT effort FROM tickets ORDER BY iif(effort LIKE '%h%', 60, 1) * substr(effort, 1) DESC LIMIT 1 OFFSET 1
        gives: SELECT '1h 30m'
        wrong: SELECT printf('%.2f', freight) f FROM orders ORDER BY f
        warns: Sort by the number
        advised: SELECT printf('%.2f', freight) FROM orders ORDER BY freight
        gives: SELECT printf('%.2f', column1) FROM (VALUES (5), (7), (10), (20)) ORDER BY column1",
};

fn wrong_sort_order(cx: &SelectContext) -> Vec<Warning> {
    cx.ordered_values().into_iter().filter_map(|ordered| out_of_order(cx, &ordered)).collect()
}

fn out_of_order(cx: &SelectContext, ordered: &OrderedValue) -> Option<Warning> {
    let value = ordered.value;
    if matches!(value.underlying().function(), Some("printf" | "format"))
        && cx.shape(value) == Some(Shape::NumericText)
    {
        let text = "printf() gives text, in which '9.5' sorts after '10.5'. Sort by the number itself, or use round().";
        return Some(Warning::new(text.into()));
    }
    if let Some(json) =
        JsonExtraction::of(value.underlying()).filter(|json| json.gives_json && ordered.bound.is_none())
    {
        let fixed = json.as_value();
        let text = "-> gives JSON text, in which '10' sorts before '9'. Use ->>.".into();
        return Some(Warning::if_fix_matters(text, [Edit::replace(value.underlying(), fixed)]));
    }
    // In a comparison, `text-compared-with-number` reports this.
    if ordered.bound.is_none()
        && JsonExtraction::of(value.underlying()).and_then(|json| json.shape(cx)) == Some(Shape::NumericText)
    {
        let number = format!("CAST({} AS REAL)", value.written());
        let text =
            format!("{} gives numbers as text, so '10' sorts before '9'. Use {number}.", cx.name(value));
        return Some(Warning::if_fix_matters(text, [Edit::replace(value, number)]));
    }
    let cleaned = CleanedColumn::of(value, cx.core)?;
    // Sorting by a numeric primary key is common and safe, so skip the profile.
    if cleaned.origin.is_primary_key() && affinity(value).is_numeric() {
        return None;
    }
    let shape = cx.shape_of_column(&cleaned.origin)?;
    if shape == Shape::Text {
        return quantities_as_text(cx, ordered, &cleaned.origin);
    }
    if !shape.is_numeric() && !shape.is_date_in_any_form() {
        return None;
    }
    let profile = cx.profile(&cleaned.origin)?;
    let is_text = profile.shape == Shape::NumericText;
    let as_text = if is_text { numbers_as_text(cx, ordered, &cleaned, profile) } else { None };
    if as_text.is_some() || ordered.only_sorts {
        return as_text;
    }
    let mut cleanup = cleaned.markers(cx, profile);
    cleanup
        .markers
        .retain(|&(marker, _)| !ordered.bound.is_some_and(|bound| separates_marker(bound, marker, profile)));
    if cleanup.markers.is_empty() {
        return cleaned.stray_text_warning(cx, profile, "sort above every number", -TRIAL_NUMBER);
    }
    let text = format!(
        "{}, which seems to stand for a missing value, but is compared like a real one here. Use {}.",
        cleaned.markers_in_words(&cleanup),
        cleaned.cleaned_sql(&cleanup)
    );
    // nullif() has no affinity, so the fix needs a CAST for numbers as text to compare with a number.
    let convert =
        |sql: &str| if profile.shape == Shape::NumericText { as_number(sql, profile) } else { sql.into() };
    Some(cleaned.warning(cx, text, cleanup, convert))
}

/// Whether the bound lies between the real values and a marker such as 999, and so is meant to separate them.
fn separates_marker(bound: &Expr, marker: Marker, profile: &Profile) -> bool {
    let (Some(bound), Some(marker), Some([lowest, highest])) =
        (bound.number(), marker.number(), profile.number_range)
    else {
        return false;
    };
    (marker..=lowest).contains(&bound) || (highest..=marker).contains(&bound)
}

fn numbers_as_text(
    cx: &SelectContext,
    ordered: &OrderedValue,
    cleaned: &CleanedColumn,
    profile: &Profile,
) -> Option<Warning> {
    let cleanup = cleaned.cleanup(cx, profile);
    let width = profile.numeric_text.common_width;
    let is_in_order = match ordered.bound {
        // SQLite converts the text for a column of numbers, or for a CAST.
        Some(bound) if affinity(bound).is_numeric() => cleanup.symbols.is_empty(),
        Some(bound) if cx.shape(bound).is_some_and(|shape| !shape.is_numeric()) => true,
        Some(bound) => {
            width.is_some() && width == constant_width(bound) && !profile.numeric_text.has_fractions
        }
        None => width.is_some(),
    };
    if is_in_order || profile.time_style.is_some() {
        return None;
    }
    let pair = profile.numeric_text.pair_out_of_order.as_ref();
    let quoted = pair
        .and_then(|[first, second]| cx.quote(&cleaned.origin, first).zip(cx.quote(&cleaned.origin, second)));
    let (first, second) = quoted.unwrap_or_else(|| ("'10'".into(), "'9'".into()));
    let text = format!(
        "{} holds numbers as text, so {first} sorts before {second}. Use {}.",
        cleaned.origin,
        as_number(&cleaned.cleaned_sql(&cleanup), profile)
    );
    Some(cleaned.warning(cx, text, cleanup, |sql| as_number(sql, profile)))
}

/// The number of characters before the decimal point of a literal.
fn constant_width(bound: &Expr) -> Option<usize> {
    let (Op::Number(text) | Op::Text(text)) = &bound.op else { return None };
    Some(text.split('.').next()?.len())
}

fn as_number(sql: &str, profile: &Profile) -> String {
    format!("CAST({sql} AS {})", if profile.numeric_text.has_fractions { "REAL" } else { "INTEGER" })
}

/// For values such as `'15-24K'` and `'1h 30m'`. What they mean is unknown, so there is no fix.
fn quantities_as_text(cx: &SelectContext, ordered: &OrderedValue, origin: &Origin) -> Option<Warning> {
    let value = ordered.value;
    let is_against_text = ordered.bound.is_some_and(|bound| !cx.shape(bound).is_some_and(Shape::is_numeric));
    if is_against_text
        || is_an_id(&origin.table.columns[origin.column].name)
        || !cx.sample(origin)?.holds_quantities()
    {
        return None;
    }
    let text = format!(
        "{origin} holds text that starts with a number{}, and is compared alphabetically, so '100' is below '15'. \
         Turn it into a number first, with CASE or substr().",
        cx.example_suffix(value)
    );
    let by_leading_number = Edit::replace(value, format!("CAST({} AS REAL)", value.written()));
    Some(match ordered.bound {
        Some(_) => Warning::new(text),
        None => Warning::if_edit_matters(text, by_leading_number).suspected(),
    })
}
