//! Conditions whose logic differs from their wording.

use std::rc::Rc;

use super::comparison::Comparison;
use super::keys;
use super::site::Site;
use crate::parse::tree::*;
use crate::sql_text::identifier;

pub fn comparison_with_null(site: &Site, Comparison { left, right, .. }: Comparison) -> Option<String> {
    if !matches!(right.op, Op::Null) {
        return None;
    }
    let name = site.name(left);
    Some(format!("Comparing {name} with NULL by =, <> or IN is never true. Use IS NULL or IS NOT NULL."))
}

/// `a AND x = 1 OR x = 2` applies `a` to the first alternative alone.
pub fn or_without_parentheses(_: &Site, node: &Expr) -> Option<String> {
    let (Op::Binary(Operator::Or), [left, right]) = node.parts() else { return None };
    let (before, after) = (left.terms(Operator::And), right.terms(Operator::And));
    // Only an OR between one plain term and several that are not in parentheses is suspect.
    let longer_side = match (before.len(), after.len()) {
        (2.., 1) if !left.enclosed => &before,
        (1, 2..) if !right.enclosed => &after,
        _ => return None,
    };
    let column = only_column(before.last()?)?;
    let are_alternatives = only_column(after.first()?)?.is(column);
    let has_other_condition = longer_side.iter().any(|term| term.columns().all(|other| !other.is(column)));
    if !are_alternatives || !has_other_condition {
        return None;
    }
    Some(format!(
        "AND binds before OR, so the other conditions apply to only one of the alternatives for {}. \
         If they should apply to all, put the alternatives in parentheses or use IN.",
        identifier(&column.name)
    ))
}

fn only_column(term: &Expr) -> Option<&Column> {
    let first = term.columns().next()?;
    term.columns().all(|column| column.is(first)).then_some(first)
}

/// A name that the subquery's own tables lack is taken from the outer query, without complaint.
pub fn outer_column_as_the_list(_: &Site, node: &Expr) -> Option<String> {
    let (Op::InSelect(list), [value]) = node.parts() else { return None };
    let item = list.first_output()?.column()?;
    if !value.column()?.is(item) {
        return None;
    }
    let inner = &list.first.from.first()?.source.name;
    Some(format!(
        "{inner} has no column {}, so the subquery gives the outer row's own value, and IN tests nothing. \
         Select a column of {inner}, or join it to a table that has one.",
        item.name
    ))
}

pub fn null_in_not_in(site: &Site, node: &Expr) -> Option<String> {
    let (Op::Not, [Expr { op: Op::InSelect(list), .. }]) = node.parts() else { return None };
    let [Output { expr: item, .. }] = &list.first.outputs[..] else { return None };
    let has_null = match site.outcome {
        Some(_) => query_gives_null(site, list),
        None => whole_column_has_null(site, &list.first, item)?,
    };
    if !has_null {
        return None;
    }
    let name = item.column().map_or("...".into(), |column| identifier(&column.name));
    Some(format!(
        "The NOT IN list holds a NULL, so the test is never true. \
         Add WHERE {name} IS NOT NULL to the subquery, or use NOT EXISTS."
    ))
}

/// IN gives NULL, and not false, for a value that is not in the list exactly when the list holds a NULL.
fn query_gives_null(site: &Site, list: &Rc<Select>) -> bool {
    let unlikely_value = Expr::leaf(Op::Verbatim("x'00ff00'".into()));
    let is_listed = Expr::new(Op::InSelect(Rc::clone(list)), [unlikely_value]);
    let is_null = Expr::binary(is_listed, Operator::Is, Expr::leaf(Op::Null));
    site.has_row(Core { filter: Some(is_null), ..Core::default() })
}

/// For a list that may not be run. `None` unless it is all of one column.
fn whole_column_has_null(site: &Site, list: &Core, item: &Expr) -> Option<bool> {
    if list.filter.is_some() || list.from.len() != 1 {
        return None;
    }
    let (table, column) = item.origin()?.sql_names();
    site.finds(&format!("SELECT 1 FROM {table} WHERE {column} IS NULL"))
}

pub fn several_rows_for_one_value(site: &Site, node: &Expr) -> Option<String> {
    let Op::Scalar(select) = &node.op else { return None };
    // With an ORDER BY, the author has chosen which row is the first.
    if keys::has_at_most_one_row(select)
        || !select.order.is_empty()
        || keys::repeats_none_of(&select.first, &[])
    {
        return None;
    }
    let mut two_values = Select::clone(select);
    two_values.first.distinct = true;
    two_values.limit = Some(Expr::integer(2));
    if site.run(&two_values)?.len() < 2 {
        return None;
    }
    let subquery = site.name(node);
    Some(format!(
        "The subquery {subquery} gives several values, and SQLite uses only the first. Use IN, or a join."
    ))
}

/// "Owners with no cat" written as `pet.kind <> 'cat'` keeps an owner of a cat and a dog.
pub fn not_equal_on_the_many_side(site: &Site) -> Vec<String> {
    if site.core.from.len() < 2 {
        return Vec::new();
    }
    site.core.filter.iter().flat_map(Expr::nodes).filter_map(|node| keeps_a_match(site, node)).collect()
}

fn keeps_a_match(site: &Site, node: &Expr) -> Option<String> {
    let core = site.core;
    let (Op::Binary(Operator::NotEquals), [tested, value @ Expr { op: Op::Text(_), .. }]) = node.parts()
    else {
        return None;
    };
    let (many, one) = (&tested.column()?.source, only_source_shown(core)?);
    if core.is_aggregated() || keys::determined(core, &[one.id], &[]).contains(&many.id) {
        return None;
    }
    // Is any row of the result also found with `=` in place of the conditions on the many side?
    let outputs = keys::row_key(one)?.into_iter().map(Output::of).collect();
    let kept = Core { outputs, ..site.base_rows() };
    let equal = Expr::binary(tested.clone(), Operator::Equals, value.clone());
    let other_terms = core.filter_terms().into_iter().filter(|term| !term.reads(many)).cloned();
    let matching = Core { filter: Some(other_terms.fold(equal, Expr::and)), ..kept.clone() };
    if !site.has_row(Select { combined: vec![(CompoundOperator::Intersect, matching)], ..kept.into() }) {
        return None;
    }
    let (tested, value, many, one) = (site.name(tested), site.name(value), &many.name, &one.name);
    Some(format!(
        "{tested} <> {value} only drops single rows of {many}, so the result still has rows of {one} \
         that also match {value}. For those that have none, use NOT EXISTS or EXCEPT."
    ))
}

/// The source of which every output is a column.
fn only_source_shown(core: &Core) -> Option<&Rc<Source>> {
    let source = &core.outputs.first()?.expr.column()?.source;
    let is_its_column =
        |output: &Output| output.expr.column().is_some_and(|column| column.source.id == source.id);
    core.outputs.iter().all(is_its_column).then_some(source)
}
