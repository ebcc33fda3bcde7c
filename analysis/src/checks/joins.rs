//! Joins that are missing, on the wrong columns, or undone by a later condition.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Comparison, Site, keys};
use crate::parse::tree::*;
use crate::schema::Table;
use crate::text::listed;
use crate::words::stems;

pub fn missing(site: &Site) -> Vec<String> {
    let joins = site.core.joins();
    if joins.len() < 2 {
        return Vec::new();
    }
    // A subquery in a condition may tie sources together in ways that are not followed here.
    let conditions = site.core.conditions();
    let sources_in = |term: &Expr| -> BTreeSet<usize> {
        let nested = term.nodes().filter_map(|node| match &node.op {
            Op::Exists(select) | Op::InSelect(select) | Op::Scalar(select) => {
                Some(select.cores().flat_map(Core::conditions))
            }
            _ => None,
        });
        nested.flatten().chain([term]).flat_map(Expr::columns).map(|column| column.source.id).collect()
    };
    let mut links: Vec<BTreeSet<usize>> = conditions.into_iter().map(sources_in).collect();
    links.extend(
        joins
            .iter()
            .map(|join| join.source.arguments.iter().flat_map(sources_in).chain([join.source.id]).collect()),
    );

    // Pairing with a single row multiplies nothing, and CROSS JOIN or a function says that every pair is meant.
    let single = keys::determined(site.core, &[], &[]);
    let mut many = joins.iter().filter(|join| {
        join.kind != JoinKind::Cross && join.source.arguments.is_empty() && !single.contains(&join.source.id)
    });
    let Some(first) = many.next() else { return Vec::new() };
    let mut reached = BTreeSet::from([first.source.id]);
    while let Some(place) = links.iter().position(|link| !link.is_disjoint(&reached)) {
        reached.extend(links.swap_remove(place));
    }
    let warn = |apart: &&Join| {
        let tables = joins
            .iter()
            .filter(|join| reached.contains(&join.source.id))
            .filter_map(|join| join.source.table());
        let declared: Vec<String> = tables
            .flat_map(|table| apart.source.table().map(|apart| table.declared_joins(apart)))
            .flatten()
            .collect();
        format!(
            "No condition joins {} to {}, so every row is paired with every row. Add {}, or write CROSS JOIN if that is meant.",
            apart.source.name,
            first.source.name,
            if declared.is_empty() { "a join condition".into() } else { listed(&declared, "or") }
        )
    };
    many.filter(|join| !reached.contains(&join.source.id)).take(1).map(warn).collect()
}

pub fn on_the_wrong_columns(site: &Site) -> Vec<String> {
    let matched = |node: &Expr| match node.parts() {
        (Op::Binary(Operator::Equals), [a, b]) if a.column()?.source.id != b.column()?.source.id => {
            a.origin().zip(b.origin())
        }
        (Op::InSelect(list), [value]) => value.origin().zip(list.first.outputs.first()?.expr.origin()),
        _ => None,
    };
    let pairs: Vec<(Origin, Origin)> =
        site.core.conditions().into_iter().flat_map(Expr::nodes).filter_map(matched).collect();
    let is_sound = |(a, b): &(Origin, Origin)| {
        let of_b = meanings(site, b);
        meanings(site, a).iter().any(|meaning| of_b.contains(meaning))
    };
    let suspect = |(a, b): &(Origin, Origin)| {
        let declared = a.table.declared_joins(&b.table);
        let same_tables = |(c, d): &&(Origin, Origin)| {
            [(c, d), (d, c)]
                .iter()
                .any(|(c, d)| Rc::ptr_eq(&a.table, &c.table) && Rc::ptr_eq(&b.table, &d.table))
        };
        let has_proper_join = pairs.iter().filter(same_tables).any(is_sound);
        let (joined, instead) = (format!("{} = {}", a.qualified(), b.qualified()), listed(&declared, "or"));
        if !declared.is_empty() && !has_proper_join && (is_key(a) || is_key(b)) {
            return Some(format!(
                "The join {joined} goes against the declared foreign key. Join on {instead}."
            ));
        }
        let elsewhere = [(a, b), (b, a)]
            .into_iter()
            .find_map(|(it, other)| reference(it).filter(|_| is_key(other)).map(|to| (it, to)));
        if let Some((column, (table, name))) = elsewhere.filter(|_| !has_proper_join) {
            return Some(format!(
                "The join {joined} goes against a declared foreign key: {} refers to {table}.{name}. Join through that.",
                column.qualified()
            ));
        }
        if is_own_number(a) && is_own_number(b) && a.table.name != b.table.name && !has_proper_join {
            return Some(format!(
                "The join {joined} matches the ids of two unrelated tables. Join through the foreign keys that get_schema shows."
            ));
        }
        let ((left, left_column), (right, right_column)) = (a.names(), b.names());
        let overlap =
            format!("SELECT 1 FROM {left} WHERE {left_column} IN (SELECT {right_column} FROM {right})");
        let has_rows = |table| site.prober.finds(&format!("SELECT 1 FROM {table}"));
        (!site.prober.finds(&overlap)? && has_rows(&left)? && has_rows(&right)?).then(|| {
            let advice = if declared.is_empty() {
                "get_schema shows what each column holds".into()
            } else {
                format!("Join on {instead}")
            };
            format!(
                "The join {joined} matches nothing, as the two columns have no value in common. {advice}."
            )
        })
    };
    pairs.iter().filter(|pair| !is_sound(pair)).filter_map(suspect).collect()
}

/// The table and column that a foreign key makes this one refer to.
fn reference(column: &Origin) -> Option<(&str, &str)> {
    references(column).next()
}

fn references(column: &Origin) -> impl Iterator<Item = (&str, &str)> {
    column.table.foreign_keys.iter().filter_map(|key| {
        Some((&*key.parent, &*key.parent_columns[key.columns.iter().position(|&it| it == column.column)?]))
    })
}

fn is_key(column: &Origin) -> bool {
    column.table.primary_key == [column.column] || reference(column).is_some()
}

/// A primary key that is named after its own table, as `Track.TrackId` is, and so refers to no other.
fn is_own_number(column: &Origin) -> bool {
    let (table, name) = (stems(&column.table.name), stems(&column.table.columns[column.column].name));
    column.table.primary_key == [column.column] && name.len() > table.len() && table.is_subset(&name)
}

/// The column, and those that it refers to at any remove. Two columns that share one can be joined.
fn meanings(site: &Site, column: &Origin) -> Vec<(*const Table, usize)> {
    let (mut found, mut pending) = (Vec::new(), vec![column.clone()]);
    while let Some(next) = pending.pop() {
        let identity = (Rc::as_ptr(&next.table), next.column);
        if !found.contains(&identity) {
            found.push(identity);
            pending.extend(references(&next).filter_map(|(table, name)| {
                let table = site.subject.table(table)?;
                Some(Origin { column: table.column_number(name)?, table })
            }));
        }
    }
    found
}

pub fn outer_join_undone(site: &Site) -> Vec<String> {
    let outer: Vec<&Join> = site.core.from.iter().filter(|join| join.kind == JoinKind::Left).collect();
    // Only a query that counts or sums per row is sure to have wanted the unmatched rows.
    let undoes = |term: &Expr| {
        let tested = Comparison::within(term).first()?.left.column()?.clone();
        let join = outer.iter().find(|join| join.source.id == tested.source.id)?;
        let is_grouped_by_other =
            site.core.groups.iter().flat_map(Expr::columns).any(|it| it.source.id != join.source.id);
        let counts_it =
            |node: &Expr| node.is_aggregate() && node.columns().any(|it| it.source.id == join.source.id);
        (is_grouped_by_other && site.core.outputs.iter().flat_map(|it| it.expr.nodes()).any(counts_it)).then(|| {
            format!(
                "The WHERE condition on {} drops the unmatched rows that LEFT JOIN {} would keep, so no group shows 0. \
                 Move it into ON, or use a plain JOIN.",
                site.name(&Expr::leaf(Op::Column(tested))),
                join.source.name
            )
        })
    };
    site.core
        .filter
        .iter()
        .filter(|_| !outer.is_empty())
        .flat_map(|it| it.terms(Operator::And))
        .filter_map(undoes)
        .collect()
}
