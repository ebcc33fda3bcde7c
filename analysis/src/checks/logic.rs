//! Conditions whose logic differs from their wording.

use std::rc::Rc;

use super::cleaning::is_marker;
use super::comparison::Comparison;
use super::keys;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::sql_text::identifier;
use crate::words::plain_words;

pub fn comparison_with_null(
    site: &Site,
    Comparison { node, left, operator, right }: Comparison,
) -> Option<Warning> {
    if !matches!(right.op, Op::Null) {
        return None;
    }
    let name = site.name(left);
    let text =
        format!("Comparing {name} with NULL by =, <> or IN is never true. Use IS NULL or IS NOT NULL.");
    let test = match (&node.op, operator) {
        (Op::Binary(_), Operator::Equals) => Some("IS NULL"),
        (Op::Binary(_), Operator::NotEquals) => Some("IS NOT NULL"),
        _ => None,
    };
    Some(Warning::new(
        text,
        test.map(|test| Edit::replace(node, format!("{} {test}", left.written_as_operand()))),
    ))
}

/// `a AND x = 1 OR x = 2` applies `a` to the first alternative alone.
pub fn or_without_parentheses(_: &Site, node: &Expr) -> Option<Warning> {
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
    Some(
        format!(
            "AND binds before OR, so the other conditions apply to only one of the alternatives for {}. \
         If they should apply to all, put the alternatives in parentheses or use IN.",
            identifier(&column.name)
        )
        .into(),
    )
}

fn only_column(term: &Expr) -> Option<&Column> {
    let first = term.columns().next()?;
    term.columns().all(|column| column.is(first)).then_some(first)
}

/// A name that the subquery's own tables lack is taken from the outer query, without complaint.
pub fn outer_column_as_the_list(_: &Site, node: &Expr) -> Option<Warning> {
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
    ).into())
}

/// In a subquery, both sides of `customer_id = customer_id` are the inner table's.
pub fn compared_with_itself(
    site: &Site,
    Comparison { left, operator, right, .. }: Comparison,
) -> Option<Warning> {
    if operator != Operator::Equals || !left.column()?.is(right.column()?) {
        return None;
    }
    let name = site.name(left);
    let text = format!(
        "Both sides of {name} = {name} are the same column, so it tests nothing. \
         Put each table's alias before its column."
    );
    Some(text.into())
}

pub fn null_in_not_in(site: &Site, node: &Expr) -> Option<Warning> {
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
    let text = format!(
        "The NOT IN list holds a NULL, so the test is never true. \
         Add WHERE {name} IS NOT NULL to the subquery, or use NOT EXISTS."
    );
    Some(Warning::new(
        text,
        Edit::add_condition(&list.first, format!("{} IS NOT NULL", item.written_as_operand())),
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

pub fn several_rows_for_one_value(site: &Site, node: &Expr) -> Option<Warning> {
    let Op::Scalar(select) = &node.op else { return None };
    // With an ORDER BY, the author has chosen which row is the first.
    if keys::has_at_most_one_row(select)
        || !select.order.is_empty()
        || keys::repeats_none_of(site, &select.first, &[])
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
    let text = format!(
        "The subquery {subquery} gives several values, and SQLite uses only the first. Use IN, or a join."
    );
    let is_its_equality =
        |made: &Comparison| made.right.id == node.id && matches!(made.node.op, Op::Binary(Operator::Equals));
    let as_list = |made: Comparison| {
        Edit::replace(made.node, format!("{} IN {}", made.left.written_as_operand(), node.written()))
    };
    Some(Warning::new(text, site.comparisons().find(is_its_equality).map(as_list)))
}

/// "Owners with no cat" written as `pet.kind <> 'cat'` keeps an owner of a cat and a dog. "Films never rented"
/// written as `rental.id IS NULL` keeps a film of which one copy was.
pub fn excluded_on_the_many_side(site: &Site) -> Vec<Warning> {
    if site.core.from.len() < 2 || site.core.is_aggregated() {
        return Vec::new();
    }
    site.core.filter.iter().flat_map(Expr::nodes).filter_map(|node| keeps_a_match(site, node)).collect()
}

fn keeps_a_match(site: &Site, node: &Expr) -> Option<Warning> {
    let core = site.core;
    let (tested, opposite, value) = match node.parts() {
        (Op::Binary(Operator::NotEquals), [tested, value @ Expr { op: Op::Text(_), .. }]) => {
            (tested, Operator::Equals, value)
        }
        (Op::Binary(Operator::Is), [tested, value @ Expr { op: Op::Null, .. }]) => {
            (tested, Operator::IsNot, value)
        }
        _ => return None,
    };
    let (many, one) = (&tested.column()?.source, only_source_shown(core)?);
    let is_anti_join = opposite == Operator::IsNot;
    let is_plausible = if is_anti_join {
        // With one LEFT JOIN, a row either has matches or has none.
        let is_left_joined =
            core.from.iter().any(|join| join.kind == JoinKind::Left && join.source.id == many.id);
        core.from.len() > 2 && is_left_joined && is_never_null(site, tested)
    } else {
        // Leaving out missing values asks for no more than that.
        !tested
            .origin()
            .is_some_and(|origin| site.markers(&origin).iter().any(|&(marker, _)| is_marker(value, marker)))
    };
    if !is_plausible || keys::determined(site, core, &[one.id], &[]).contains(&many.id) {
        return None;
    }
    // Is any row of the result also found with the opposite test in place of the conditions on the many side?
    let outputs = keys::row_key(one)?.into_iter().map(Output::of).collect();
    let kept = Core { outputs, ..site.base_rows() };
    let opposite = Expr::binary(tested.clone(), opposite, value.clone());
    let other_terms = core.filter_terms().into_iter().filter(|term| !term.reads(many)).cloned();
    let matching = Core { filter: Some(other_terms.fold(opposite.clone(), Expr::and)), ..kept.clone() };
    if !site.has_row(Select { combined: vec![(CompoundOperator::Intersect, matching)], ..kept.into() }) {
        return None;
    }
    let (test, what) = if is_anti_join {
        (format!("{} IS NULL", site.name(tested)), format!("have a match in {}", many.name))
    } else {
        (format!("{} <> {}", site.name(tested), site.name(value)), format!("match {}", site.name(value)))
    };
    let text = format!(
        "{test} only drops single rows of the join, so the result still has rows of {} that also {what}. \
         For those that have none, use NOT EXISTS or EXCEPT.",
        one.name
    );
    // "With a pet that is no cat" is as good a reading of `<>`, so only the question can call for the other.
    let asks_for_none = plain_words(site.question.unwrap_or_default())
        .iter()
        .any(|word| ["no", "none", "never", "without"].contains(&word.as_str()));
    let cure =
        keys::identifying_column(site, one).filter(|_| is_anti_join || asks_for_none).and_then(|key| {
            let matches =
                Core { outputs: vec![Output::of(key.clone())], filter: Some(opposite), ..site.base_rows() };
            Edit::add_condition(
                core,
                format!("{} NOT IN ({})", key.written(), Select::from(matches).edited(&[])),
            )
        });
    Some(Warning::new(text, cure))
}

fn is_never_null(site: &Site, column: &Expr) -> bool {
    column.origin().is_some_and(|origin| {
        origin.is_primary_key() || site.profile(&origin).is_some_and(|profile| profile.nulls == 0)
    })
}

/// The source of which every output is a column.
fn only_source_shown(core: &Core) -> Option<&Rc<Source>> {
    let source = &core.outputs.first()?.expr.column()?.source;
    let is_its_column =
        |output: &Output| output.expr.column().is_some_and(|column| column.source.id == source.id);
    core.outputs.iter().all(is_its_column).then_some(source)
}
