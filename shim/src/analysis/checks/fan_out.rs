//! A join that repeats the rows which are summed or counted.

use std::rc::Rc;

use super::{Site, and, call, keys, several};
use crate::analysis::parse::tree::*;
use crate::analysis::words::{plain_words, stems};

/// The aggregate's name, if a repeated row would change its result.
fn sensitive(node: &Expr) -> Option<&str> {
    let Op::Call(function) = &node.op else { return None };
    let name = function.name.as_str();
    (node.is_aggregate() && !function.distinct && matches!(name, "sum" | "total" | "avg" | "count"))
        .then_some(name)
}

pub fn multiplied_by_a_join(site: &Site) -> Vec<String> {
    let core = site.core;
    let grouped: Vec<&Column> = core.groups.iter().filter_map(Expr::column).collect();
    let inflated = |node: &Expr| {
        let is_count = sensitive(node)? == "count";
        let mut measured: Vec<&Rc<Source>> =
            node.operands.iter().flat_map(Expr::columns).map(|column| &column.source).collect();
        if is_count {
            // Counting a group's own key counts the rows joined to it, as count(*) does.
            let per_group = keys::determined(core, &[], &grouped);
            measured.retain(|source| !per_group.contains(&source.id));
            if measured.is_empty() {
                measured
                    .push(counted_source(site, &grouped).filter(|source| !per_group.contains(&source.id))?);
            }
        }
        let culprit = repeater(site, core, &measured, &core.groups)?;
        let advice = match is_count {
            true => format!("Use count(DISTINCT {})", site.name(&keys::identity(measured[0])?[0])),
            false => "Drop that join".into(),
        };
        Some(format!(
            "The join to {culprit} repeats rows of {}, so {} takes them in more than once. \
             {advice}, or test {culprit} with EXISTS, or aggregate it in a subquery first.",
            measured[0].name,
            site.name(node)
        ))
    };
    site.nodes().filter(|_| core.from.len() > 1).filter_map(inflated).collect()
}

pub fn multiplied_inside_a_view(site: &Site) -> Vec<String> {
    let inflated = |node: &Expr| {
        let column = node
            .operands
            .first()
            .filter(|_| sensitive(node).is_some_and(|name| name != "count"))?
            .column()?;
        let inner = &column.source.select().filter(|select| select.combined.is_empty())?.first;
        let behind = |column: &Column| inner.outputs.get(column.number?)?.expr.column();
        let measured = &behind(column).filter(|_| !inner.distinct && !inner.aggregates())?.source;
        // A condition or a group on the repeating side may leave each row once.
        let fixed = keys::determined(inner, &[measured.id], &[]);
        let mut others = site.core.conditions().into_iter().chain(&site.core.groups).flat_map(Expr::columns);
        if others.any(|it| {
            it.source.id == column.source.id && behind(it).is_none_or(|it| !fixed.contains(&it.source.id))
        }) {
            return None;
        }
        let culprit = repeater(site, inner, &[measured], &[])?;
        Some(format!(
            "Inside {}, the join to {culprit} repeats rows of {1}, so {2} takes them in more than once. Aggregate {1} itself.",
            column.source.name,
            measured.name,
            site.name(node)
        ))
    };
    site.nodes().filter_map(inflated).collect()
}

/// The source that makes a row of the `measured` ones appear twice in a group, if one really does.
fn repeater<'c>(site: &Site, core: &'c Core, measured: &[&Rc<Source>], groups: &[Expr]) -> Option<&'c str> {
    let ids: Vec<usize> = measured.iter().map(|source| source.id).collect();
    let fixed = keys::determined(core, &ids, &[]);
    let culprit = core.joins().into_iter().find(|join| !fixed.contains(&join.source.id))?;
    let identity = measured.iter().map(|source| keys::identity(source)).collect::<Option<Vec<_>>>()?.concat();
    let is_matched = Expr::binary(identity.first()?.clone(), Operator::IsNot, Expr::leaf(Op::Null));
    site.first_row(Core {
        from: core.from.clone(),
        filter: and(core.filter.clone(), is_matched),
        groups: [groups, &identity].concat(),
        having: several(call("count", false, [])),
        ..Core::default()
    })?;
    Some(&culprit.source.name)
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
