//! A join that repeats the rows which are summed or counted.

use std::rc::Rc;

use super::fan_out_cures::{as_a_test, taken_once};
use super::keys;
use super::site::Site;
use super::variations::{count_rows, is_more_than};
use super::warning::Warning;
use crate::parse::tree::*;
use crate::words::{plain_words, stems};

#[derive(PartialEq)]
enum Tally {
    Count,
    /// A sum or an average.
    Sum,
}

/// What the node adds up, if a repeated row would change its result.
fn tally(site: &Site, node: &Expr) -> Option<Tally> {
    let Op::Call(call) = &node.op else { return None };
    // Beside a GROUP BY, a window function sees groups and not rows.
    if call.distinct || (call.window.is_some() && site.core.is_aggregated()) {
        return None;
    }
    match call.name.as_str() {
        "count" if call.window.is_none() => Some(Tally::Count),
        "sum" | "total" | "avg" => Some(Tally::Sum),
        _ => None,
    }
}

/// The amounts that an aggregate adds up, each as the columns that it comes from. A condition only picks rows.
fn amounts(expr: &Expr) -> Vec<Vec<&Column>> {
    if let Some(branches) = expr.branches() {
        return branches.into_iter().flat_map(amounts).collect();
    }
    if let (Op::Binary(Operator::Add), terms) = expr.parts() {
        return terms.iter().flat_map(amounts).collect();
    }
    let columns: Vec<&Column> = expr.columns().collect();
    if expr.is_condition() || columns.is_empty() { Vec::new() } else { vec![columns] }
}

pub fn multiplied_by_a_join(site: &Site, node: &Expr) -> Option<Warning> {
    // Where a join lacks a part of its key, that is the cause, and the advice below would mislead.
    if site.core.from.len() < 2 || site.examination.has_found_a_wrong_join() {
        return None;
    }
    let tally = tally(site, node)?;
    for sources in measured_sources(site, node, &tally) {
        let Some(culprit) = repeating_source(site, site.core, &sources, &site.core.groups) else { continue };
        let measured = sources[0];
        let key = keys::identifying_column(site, measured);
        let advice = match (&tally, &key) {
            (Tally::Count, Some(key)) => format!("Use count(DISTINCT {})", site.name(key)),
            (Tally::Count, None) => "Use count(DISTINCT ...)".into(),
            (Tally::Sum, _) => "Unless that is meant, drop that join".into(),
        };
        let cure = as_a_test(site, culprit).or_else(|| {
            taken_once(site, node, measured, key.as_ref(), source_named_in_question(site).is_some())
        });
        let culprit = &culprit.name;
        let text = format!(
            "The join to {culprit} repeats rows of {}, so {} takes them in more than once. \
             {advice}, or test {culprit} with EXISTS, or aggregate it in a subquery first.",
            measured.name,
            site.name(node)
        );
        return Some(Warning::new(text, cure.unwrap_or_default()));
    }
    None
}

/// For each amount in the aggregate, the sources whose rows it should take in once.
fn measured_sources<'a>(site: &Site<'a>, aggregate: &'a Expr, tally: &Tally) -> Vec<Vec<&'a Rc<Source>>> {
    let mut measured: Vec<Vec<&Rc<Source>>> = Vec::new();
    for amount in aggregate.operands.iter().flat_map(amounts) {
        measured.push(amount.into_iter().map(|column| &column.source).collect());
    }
    if *tally == Tally::Count {
        // Counting a group's own key counts the rows joined to it, as count(*) does.
        let one_per_group = keys::determined(site, site.core, &[], &site.core.grouped_columns());
        measured.retain(|sources| sources.iter().any(|source| !one_per_group.contains(&source.id)));
        if measured.is_empty()
            && let Some(counted) = source_named_in_question(site).or_else(|| source_counted_in_pairs(site))
            && !one_per_group.contains(&counted.id)
        {
            measured.push(vec![counted]);
        }
    }
    measured
}

/// The source that the question names after "how many" or "number of".
fn source_named_in_question<'a>(site: &Site<'a>) -> Option<&'a Rc<Source>> {
    if !site.is_outermost {
        return None;
    }
    let words = plain_words(site.question?);
    let asks_for_count =
        |[a, b, _]: &&[String; 3]| matches!((a.as_str(), b.as_str()), ("how", "many") | ("number", "of"));
    let [_, _, counted] = words.array_windows().find(asks_for_count)?;
    site.core.sources().find(|source| stems(&source.name) == stems(counted))
}

/// With two separate one-to-many joins, the rows are pairs, and a count of them is of no table's rows.
fn source_counted_in_pairs<'a>(site: &Site<'a>) -> Option<&'a Rc<Source>> {
    let core = site.core;
    let sources: Vec<&Rc<Source>> = core.sources().collect();
    let has_pairs = sources.len() > 2
        && sources.iter().all(|source| source.table().is_some_and(|table| !table.unique_keys.is_empty()))
        && !sources.iter().any(|source| keys::repeats_none_of(site, core, &[source.id]));
    if !has_pairs {
        return None;
    }
    let grouped = core.grouped_columns();
    sources.into_iter().rfind(|source| grouped.iter().all(|column| column.source.id != source.id))
}

/// Follows a summed column inwards through views and steps, and looks at the joins of each.
pub fn multiplied_inside_a_view(site: &Site, node: &Expr) -> Option<Warning> {
    if tally(site, node)? != Tally::Sum {
        return None;
    }
    let amounts = amounts(node.operands.first()?);
    let [summed] = amounts.first()?[..] else { return None };
    // A condition or a group on the repeating side may leave each row once, so their columns are followed too.
    let terms = site.core.conditions().into_iter().chain(&site.core.groups);
    let mut narrowing: Vec<&Column> = terms.flat_map(Expr::columns).collect();
    let mut column = summed;
    loop {
        let inner = rows_passed_on(&column.source)?;
        narrowing.retain(|other| other.source.id == column.source.id);
        narrowing = narrowing.into_iter().filter_map(Column::definition).flat_map(Expr::columns).collect();
        column = column.definition()?.column()?;
        let determined = keys::determined(site, inner, &[column.source.id], &[]);
        if narrowing.iter().any(|other| !determined.contains(&other.source.id)) {
            return None;
        }
        if let Some(culprit) = repeating_source(site, inner, &[&column.source], &[]) {
            let (view, measured, sum) = (&summed.source.name, &column.source.name, site.name(node));
            let culprit = &culprit.name;
            return Some(
                format!(
                    "Inside {view}, the join to {culprit} repeats rows of {measured}, \
                 so {sum} takes them in more than once. Aggregate {measured} itself."
                )
                .into(),
            );
        }
        narrowing.extend(inner.conditions().into_iter().flat_map(Expr::columns));
    }
}

/// The query behind a view or a step, if it gives one row for each row of its join.
fn rows_passed_on(source: &Source) -> Option<&Core> {
    let select = source.select()?;
    let merges_rows = select.is_compound() || select.first.distinct || select.first.is_aggregated();
    if merges_rows { None } else { Some(&select.first) }
}

/// The source that makes a row of the `measured` ones appear twice in a group, if one really does.
fn repeating_source<'c>(
    site: &Site,
    core: &'c Core,
    measured: &[&Rc<Source>],
    groups: &[Expr],
) -> Option<&'c Rc<Source>> {
    let ids: Vec<usize> = measured.iter().map(|source| source.id).collect();
    let determined = keys::determined(site, core, &ids, &[]);
    let culprit = core.sources().find(|source| !determined.contains(&source.id))?;

    let mut from = core.from.clone();
    let mut row_key = Vec::new();
    for join in from.iter_mut().filter(|join| ids.contains(&join.source.id)) {
        if let Some(key) = keys::row_key(&join.source) {
            row_key.extend(key);
        } else {
            join.source = with_row_numbers(&join.source)?;
            row_key.push(join.source.column(ROW_NUMBER)?.into());
        }
    }
    let is_matched = Expr::binary(row_key.first()?.clone(), Operator::IsNot, Expr::leaf(Op::Null));
    let repeated_rows = Core {
        from,
        filter: core.filter.iter().cloned().chain([is_matched]).reduce(Expr::and),
        groups: [groups, &row_key].concat(),
        having: Some(is_more_than(count_rows(), 1)),
        ..Core::default()
    };
    site.has_row(repeated_rows).then_some(culprit)
}

const ROW_NUMBER: &str = "row number";

/// A view or a subquery has no key, so it is wrapped in a step that adds the column [`ROW_NUMBER`].
fn with_row_numbers(source: &Rc<Source>) -> Option<Rc<Source>> {
    source.select()?;
    let (mut columns, mut outputs) = (Vec::new(), Vec::new());
    for name in source.column_names() {
        columns.push(name.to_owned());
        outputs.push(Output::of(source.column(name)?.into()));
    }
    columns.push(ROW_NUMBER.into());
    outputs.push(Output::of(Expr::leaf(Op::Verbatim("row_number() OVER ()".into()))));
    let numbered = Core { outputs, from: vec![Join::of(Rc::clone(source))], ..Core::default() };
    let step = Step {
        name: String::new(),
        columns,
        select: Rc::new(numbered.into()),
        form: StepForm::InFrom { has_alias: false },
        is_recursive: false,
        size: 0,
    };
    Some(Rc::new(Source {
        id: source.id,
        name: source.name.clone(),
        alias: None,
        database: None,
        relation: Relation::Step(Rc::new(step)),
        arguments: Vec::new(),
    }))
}
