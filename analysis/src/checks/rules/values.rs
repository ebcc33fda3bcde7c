//! Rules for a condition on a value that is not stored as written.

use rusqlite::types::Value;

use crate::checks::base::meant_value::{LIST_SEPARATORS, advice};
use crate::checks::base::{Check, Comparison, Rule, SelectContext, TestedColumn, Warning, starts_as_iso};
use crate::parse::tree::*;
use crate::parse::{Edit, keyword};
use crate::schema::{Marker, Shape, Texts};
use crate::sql_text::string_literal;
use crate::text::is_iso_date;

/// How many items of one IN or CASE get a warning.
const MAX_REPORTED_ITEMS: usize = 3;

pub const VALUE_INSIDE_LIST: Rule = Rule {
    name: "value-inside-list",
    finds: "= looks for one item in a column of lists, such as 'wifi;meal'.",
    why: "It misses the rows that have other items too.",
    check: Check::EachComparison(value_inside_list),
    examples: "
        wrong: SELECT dest, day FROM flights WHERE extras = 'wifi'
        warns: holds lists, such as 'wifi;meal'
        fixed: SELECT dest, day FROM flights WHERE extras LIKE '%wifi%'",
};

fn value_inside_list(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let (origin, wanted) = comparison
        .column_and_text()
        .filter(|_| matches!(comparison.node.op, Op::Binary(Operator::Equals)))?;
    let sample = cx.sample(&origin).filter(|sample| sample.shape == Shape::Text)?;
    let is_an_item =
        |list: &str, separator| list != wanted && list.split(separator).any(|item| item.trim() == wanted);
    let is_in_a_list = |&separator: &char| match &sample.texts {
        Some(texts) if sample.is_whole => texts.iter().any(|list| is_an_item(list, separator)),
        _ => sample.often_has(separator),
    };
    let separator =
        LIST_SEPARATORS.into_iter().filter(|&separator| !wanted.contains(separator)).find(is_in_a_list)?;
    let has_item = |list: &str| {
        let item = string_literal(&format!("{separator}{wanted}{separator}"));
        let mut list = list.to_owned();
        for spaced in [format!(" {separator}"), format!("{separator} ")] {
            if sample
                .texts
                .as_ref()
                .is_none_or(|texts| !sample.is_whole || texts.iter().any(|text| text.contains(&spaced)))
            {
                list = format!("replace({list}, '{spaced}', '{separator}')");
            }
        }
        format!("instr('{separator}' || {list} || '{separator}', {item}) > 0")
    };
    let (table, column) = origin.sql_names();
    let lists = format!(
        "SELECT {column} FROM {table} WHERE instr({column}, '{separator}') AND {}",
        has_item(&column)
    );
    // 'Paris, Texas' is not a list. So with commas, some item must come first in one row and later in another.
    let is_first = |item: &str| {
        sample
            .texts
            .iter()
            .flat_map(Texts::iter)
            .any(|list| list.split(',').next().map(str::trim) == Some(item))
    };
    let later_items = |list| str::split(list, ',').skip(1).map(str::trim);
    let mut own_lists = sample.texts.iter().flat_map(Texts::iter).filter(|list| is_an_item(list, ','));
    if separator == ',' && !own_lists.any(|list| later_items(list).any(is_first)) {
        return None;
    }
    let list = cx.quote(&origin, &cx.value(&format!("{lists} LIMIT 1"))?)?;
    let fixed = has_item(&comparison.left.written());
    let text = format!("{origin} holds lists, such as {list}, and = compares the whole list. Use {fixed}.");
    Some(Warning::if_fix_matters(text, [Edit::replace(comparison.node, format!("({fixed})"))]))
}

pub const VALUE_NOT_STORED: Rule = Rule {
    name: "value-not-stored",
    finds: "No row has the value or matches the pattern.",
    why: "The condition matches nothing, or excludes nothing. The warning names the nearest stored value.",
    check: Check::Custom(value_not_stored),
    examples: "
        wrong: SELECT id FROM customers WHERE country = 'United States'
        warns: Did you mean 'USA'?
        fixed: SELECT id FROM customers WHERE country = 'USA'
        wrong: WITH s AS (SELECT id, land AS l FROM sales) SELECT DISTINCT id FROM s WHERE l IN ('Peru', 'france')
        warns: No value of customers.country is 'france'. Did you mean 'France'?
        fixed: WITH s AS (SELECT id, land AS l FROM sales) SELECT DISTINCT id FROM s WHERE l IN ('Peru', 'France')
        wrong: SELECT id FROM products WHERE name LIKE '%creme%'
        warns: 'Crème brûlée'
        advised: SELECT id FROM products WHERE name LIKE '%Crème%'
        gives: SELECT 1
        right: SELECT id FROM customers WHERE name NOT LIKE '%test%'
        wrong: SELECT id FROM products WHERE name <> 'drink'
        warns: stored in products.kind
        fixed: SELECT id FROM products WHERE kind <> 'drink'
        wrong: SELECT id FROM products WHERE name = 'Brulee, Creme'
        warns: Did you mean 'Crème brûlée'?
        fixed: SELECT 1
        wrong: SELECT id FROM customers WHERE is_member = 1
        warns: 'no' or 'yes'
        advised: SELECT id FROM customers WHERE is_member = 'yes'
        gives: VALUES (1), (3)",
};

fn value_not_stored(cx: &SelectContext) -> Vec<Warning> {
    let proven = terms_known_to_match(cx);
    let negated: Vec<&Expr> =
        cx.nodes().filter(|node| matches!(node.op, Op::Not)).flat_map(|not| &not.operands).collect();
    let mut warnings = Vec::new();
    for node in cx.nodes().filter(|node| !is_among(node, &proven)) {
        if let (Op::Like(operator), [tested, pattern]) = node.parts() {
            warnings.extend(unmatched_pattern(cx, tested, *operator, pattern, is_among(node, &negated)));
            continue;
        }
        let equalities = Comparison::made_by(node).into_iter().filter(|comparison| !comparison.is_ordering());
        warnings
            .extend(equalities.filter_map(|equality| absent_value(cx, equality)).take(MAX_REPORTED_ITEMS));
    }
    warnings
}

/// The terms that need no probe: if the query found rows, each equality and LIKE that WHERE requires has a match.
fn terms_known_to_match<'a>(cx: &SelectContext<'a>) -> Vec<&'a Expr> {
    if !cx.is_outermost || cx.select.is_compound() || !cx.found_something() {
        return Vec::new();
    }
    let mut terms = cx.core.filter_terms();
    terms.retain(|term| matches!(term.op, Op::Binary(Operator::Equals) | Op::Like(_)));
    terms
}

/// Compares by identity, not by value.
fn is_among(node: &Expr, nodes: &[&Expr]) -> bool {
    nodes.iter().any(|other| std::ptr::eq(*other, node))
}

fn absent_value(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { node, left, operator, right } = comparison;
    let wanted = wanted_text(cx, left, right)?;
    // Testing for a missing-value marker such as 'NA' is often just a precaution.
    let is_tested_for_null = cx.nodes().filter_map(Expr::tested_for_null).any(|value| value.is_same_as(left));
    let is_among_others = matches!(node.op, Op::In) || is_tested_for_null;
    if Marker::word(&wanted).is_some()
        && (is_among_others || (operator == Operator::NotEquals && !has_markers(cx, left)))
    {
        return None;
    }
    let column = tested_column(left, &wanted)?;
    // `last-day-cut-off` has better advice for a day that is compared with timestamps.
    let is_day_of_timestamp = is_iso_date(&wanted) && cx.shape(left) == Some(Shape::Timestamp);
    if is_day_of_timestamp
        || is_in_another_date_form(cx, left, &wanted)
        || column.has_match(cx, "=", right)?
        || value_inside_list(cx, comparison).is_some()
    {
        return None;
    }
    let advice = advice(cx, left, &column.origin, &wanted);
    // Inside lower(), the stored spelling would not match either.
    let meant = advice.meant.map(|literal| match column.function {
        Some(function) => Edit::replace(right, format!("{function}({literal})")),
        None => Edit::replace(right, literal),
    });
    let other_column = advice.other_column.filter(|_| matches!(node.op, Op::Binary(_)));
    let text = format!("No value of {} is {}.{}", column.origin, cx.name(right), advice.text);
    Some(Warning::with_fix(text, meant.or_else(|| in_place_of(left, &other_column?))))
}

fn unmatched_pattern(
    cx: &SelectContext,
    tested: &Expr,
    operator: LikeOperator,
    pattern: &Expr,
    is_negated: bool,
) -> Option<Warning> {
    if !matches!(operator, LikeOperator::Like | LikeOperator::Glob) {
        return None;
    }
    let wanted = wanted_text(cx, tested, pattern)?;
    let column = tested_column(tested, &wanted)?;
    if is_in_another_date_form(cx, tested, &wanted) || column.has_match(cx, &keyword(operator), pattern)? {
        return None;
    }
    let advice = advice(cx, tested, &column.origin, wanted.trim_matches(['%', '*']));
    // NOT LIKE with no match is a precaution more often than a mistake.
    if is_negated && !advice.is_near_miss {
        return None;
    }
    let text = format!("No value of {} matches {}.{}", column.origin, cx.name(pattern), advice.text);
    let same_words = advice.meant.filter(|_| advice.is_same && column.function.is_none());
    let fix = same_words.map(|literal| Edit::replace(pattern, literal));
    Some(Warning::with_fix(text, fix.or_else(|| in_place_of(tested, &advice.other_column?))))
}

/// Replaces a column by another of the same table.
fn in_place_of(tested: &Expr, other: &Origin) -> Option<Edit> {
    let source = &tested.column()?.source;
    let other = source
        .column(&other.table.columns[other.column].name)
        .filter(|own| own.origin().as_ref() == Some(other))?;
    Some(Edit::replace(tested, Expr::from(other).written()))
}

fn has_markers(cx: &SelectContext, tested: &Expr) -> bool {
    tested.origin().is_some_and(|origin| !cx.markers(&origin).is_empty())
}

/// The rules in `dates` report this case, and have a fix for it.
fn is_in_another_date_form(cx: &SelectContext, tested: &Expr, wanted: &str) -> bool {
    starts_as_iso(wanted) && cx.shape(tested) == Some(Shape::NonIsoDate)
}

/// The text that the author expects to find.
fn wanted_text(cx: &SelectContext, tested: &Expr, value: &Expr) -> Option<String> {
    let text = match &value.op {
        Op::Text(text) => text.clone(),
        Op::Binary(Operator::Concat) => match cx.constant(value)? {
            Value::Text(text) => text,
            _ => return None,
        },
        // As in `is_active = 1` where 'yes' is stored, or `year = 2010` where '2010.0' is.
        Op::Number(number)
            if !cx.found_something()
                && matches!(cx.shape(tested), Some(Shape::Text | Shape::NumericText)) =>
        {
            number.clone()
        }
        _ => return None,
    };
    // A comparison with '' is a precaution, so it need not match.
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
