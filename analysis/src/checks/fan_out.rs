//! A join that repeats the rows which are summed or counted.

use std::rc::Rc;

use super::{Site, and, call, keys, several};
use crate::explain::is_condition;
use crate::parse::tree::*;
use crate::words::{plain_words, stems};

/// The function's name, if a repeated row would change its result.
fn sensitive<'e>(site: &Site, node: &'e Expr) -> Option<&'e str> {
    let Op::Call(function) = &node.op else { return None };
    let name = function.name.as_str();
    let sees_rows = function.window.is_none() || (name != "count" && !site.core.aggregates());
    (sees_rows && !function.distinct && matches!(name, "sum" | "total" | "avg" | "count")).then_some(name)
}

/// The amounts that an aggregate adds up, each as the columns that it comes from. A condition only picks rows.
fn amounts(expr: &Expr) -> Vec<Vec<&Column>> {
    match (expr.branches(), expr.parts()) {
        (Some(branches), _) => branches.into_iter().flat_map(amounts).collect(),
        (_, (Op::Binary(Operator::Add), terms)) => terms.iter().flat_map(amounts).collect(),
        _ if is_condition(expr) || expr.columns().next().is_none() => Vec::new(),
        _ => vec![expr.columns().collect()],
    }
}

pub fn multiplied_by_a_join(site: &Site) -> Vec<String> {
    let core = site.core;
    let grouped: Vec<&Column> = core.groups.iter().filter_map(Expr::column).collect();
    let inflated = |node: &Expr| {
        let is_count = sensitive(site, node)? == "count";
        let amounts = node.operands.iter().flat_map(amounts);
        let mut candidates: Vec<Vec<&Rc<Source>>> =
            amounts.map(|columns| columns.into_iter().map(|it| &it.source).collect()).collect();
        if is_count {
            // Counting a group's own key counts the rows joined to it, as count(*) does.
            let per_group = keys::determined(core, &[], &grouped);
            candidates.retain(|sources| sources.iter().any(|source| !per_group.contains(&source.id)));
            if candidates.is_empty() {
                candidates.push(vec![
                    counted_source(site, &grouped).filter(|source| !per_group.contains(&source.id))?,
                ]);
            }
        }
        let (measured, culprit) = candidates
            .iter()
            .find_map(|sources| Some((sources[0], repeater(site, core, sources, &core.groups)?)))?;
        let advice = match is_count {
            true => format!(
                "Use count(DISTINCT {})",
                keys::identity(measured).map_or("...".into(), |key| site.name(&key[0]))
            ),
            false => "Drop that join".into(),
        };
        Some(format!(
            "The join to {culprit} repeats rows of {}, so {} takes them in more than once. \
             {advice}, or test {culprit} with EXISTS, or aggregate it in a subquery first.",
            measured.name,
            site.name(node)
        ))
    };
    site.nodes().filter(|_| core.from.len() > 1).filter_map(inflated).collect()
}

pub fn multiplied_inside_a_view(site: &Site) -> Vec<String> {
    let inflated = |node: &Expr| {
        let amounts = amounts(
            node.operands.first().filter(|_| sensitive(site, node).is_some_and(|name| name != "count"))?,
        );
        let [outer] = amounts.first()?[..] else { return None };
        // A condition or a group on the repeating side may leave each row once, so those are followed inwards too.
        let mut narrowing: Vec<&Column> =
            site.core.conditions().into_iter().chain(&site.core.groups).flat_map(Expr::columns).collect();
        let mut column = outer;
        loop {
            let inner = &column
                .source
                .select()
                .filter(|it| it.combined.is_empty() && !it.first.distinct && !it.first.aggregates())?
                .first;
            let behind = |it: &Column| inner.outputs.get(it.number?).map(|output| &output.expr);
            narrowing = narrowing
                .into_iter()
                .filter(|it| it.source.id == column.source.id)
                .filter_map(behind)
                .flat_map(Expr::columns)
                .collect();
            column = behind(column)?.column()?;
            let fixed = keys::determined(inner, &[column.source.id], &[]);
            if narrowing.iter().any(|it| !fixed.contains(&it.source.id)) {
                return None;
            }
            if let Some(culprit) = repeater(site, inner, &[&column.source], &[]) {
                return Some(format!(
                    "Inside {}, the join to {culprit} repeats rows of {1}, so {2} takes them in more than once. Aggregate {1} itself.",
                    outer.source.name,
                    column.source.name,
                    site.name(node)
                ));
            }
            narrowing.extend(inner.conditions().into_iter().flat_map(Expr::columns));
        }
    };
    site.nodes().filter_map(inflated).collect()
}

/// The source that makes a row of the `measured` ones appear twice in a group, if one really does.
fn repeater<'c>(site: &Site, core: &'c Core, measured: &[&Rc<Source>], groups: &[Expr]) -> Option<&'c str> {
    let ids: Vec<usize> = measured.iter().map(|source| source.id).collect();
    let fixed = keys::determined(core, &ids, &[]);
    let culprit = core.joins().into_iter().find(|join| !fixed.contains(&join.source.id))?;
    let (mut from, mut identity) = (core.from.clone(), Vec::new());
    for join in from.iter_mut().filter(|join| ids.contains(&join.source.id)) {
        identity.extend(keys::identity(&join.source).or_else(|| number_rows(join))?);
    }
    let is_matched = Expr::binary(identity.first()?.clone(), Operator::IsNot, Expr::leaf(Op::Null));
    site.first_row(Core {
        from,
        filter: and(core.filter.clone(), is_matched),
        groups: [groups, &identity].concat(),
        having: several(call("count", false, [])),
        ..Core::default()
    })?;
    Some(&culprit.source.name)
}

/// A view or a subquery has no key, so it is wrapped in one that numbers its rows. Gives that number.
fn number_rows(join: &mut Join) -> Option<Vec<Expr>> {
    const ROW: &str = "row number";
    let source = Some(&join.source).filter(|source| source.select().is_some())?;
    let mut columns: Vec<String> = source.column_names().into_iter().map(|(name, _)| name.into()).collect();
    let values = columns.iter().filter_map(|name| source.column(name)).map(Op::Column);
    let outputs =
        values.chain([Op::Verbatim("row_number() OVER ()".into())]).map(Expr::leaf).map(Output::of).collect();
    let select = Rc::new(Core { outputs, from: vec![Join::of(Rc::clone(source))], ..Core::default() }.into());
    columns.push(ROW.into());
    let relation =
        Relation::Step(Rc::new(Step { name: String::new(), columns, select, is_recursive: false, size: 0 }));
    join.source = Rc::new(Source {
        id: source.id,
        name: source.name.clone(),
        alias: None,
        relation,
        arguments: Vec::new(),
    });
    Some(vec![Expr::leaf(Op::Column(join.source.column(ROW)?))])
}

/// What a `count(*)` is meant to count, where that can be told.
fn counted_source<'a>(site: &Site<'a>, grouped: &[&Column]) -> Option<&'a Rc<Source>> {
    let sources: Vec<&Rc<Source>> = site.core.joins().into_iter().map(|join| &join.source).collect();
    let words = site.question.filter(|_| site.is_outermost).map(plain_words).unwrap_or_default();
    let asked =
        words.windows(3).find(|run| matches!([&*run[0], &*run[1]], ["how", "many"] | ["number", "of"]));
    let named = asked.and_then(|run| sources.iter().find(|source| stems(&source.name) == stems(&run[2])));
    // With two separate one-to-many joins, the rows are pairs, and no table's rows are being counted.
    let counts_pairs = sources.len() > 2
        && sources.iter().all(|source| source.table().is_some_and(|table| !table.unique_keys.is_empty()))
        && !sources.iter().any(|source| keys::repeats_none_of(site.core, &[source.id]));
    let ungrouped = sources.iter().rfind(|source| grouped.iter().all(|column| column.source.id != source.id));
    named.or(ungrouped.filter(|_| counts_pairs)).copied()
}
