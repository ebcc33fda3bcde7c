//! What unique keys and foreign keys say about a join, without running it.
//!
//! A source is one table, view or subquery in a FROM.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::select::SelectContext;
use crate::parse::tree::*;

/// The ids of the sources that can contribute at most one row, given one row of each of `sources` and one value
/// for each of `columns`. These are the functional dependencies that follow from unique keys and equalities.
pub fn determined(
    cx: &SelectContext,
    core: &Core,
    sources: &[usize],
    columns: &[&Column],
) -> BTreeSet<usize> {
    let own_sources: BTreeSet<usize> = core.sources().map(|source| source.id).collect();
    let mut known_sources: BTreeSet<usize> = sources.iter().copied().collect();
    // By source id and column number. A rowid has no number.
    let mut known_columns: BTreeSet<_> =
        columns.iter().map(|column| (column.source.id, column.number)).collect();
    let equalities = equalities(core);
    let mut keys: Vec<(usize, Vec<Vec<usize>>)> =
        core.sources().map(|source| (source.id, unique_keys(source))).collect();
    // An imported table declares no key, so look at whether its values are unique.
    for column in equalities.iter().map(|(column, _)| *column).chain(columns.iter().copied()) {
        if column.source.table().is_some_and(|table| table.unique_keys.is_empty())
            && let Some(origin) = column.origin()
            && cx.is_unique(&origin)
        {
            keys.push((column.source.id, vec![vec![origin.column]]));
        }
    }
    // Repeat until nothing changes: a column that equals a determined value is determined, and so is the whole
    // row of a determined key.
    loop {
        let mut has_grown = false;
        for (column, value) in &equalities {
            // A column of an outer query has one value throughout this query.
            let is_known = |used: &Column| {
                !own_sources.contains(&used.source.id)
                    || known_sources.contains(&used.source.id)
                    || known_columns.contains(&(used.source.id, used.number))
            };
            if value.columns().all(is_known) {
                has_grown |= known_columns.insert((column.source.id, column.number));
            }
        }
        for (source, keys) in &keys {
            let is_known = |number: Option<usize>| known_columns.contains(&(*source, number));
            let has_rowid = is_known(None);
            if has_rowid || keys.iter().any(|key| key.iter().all(|&number| is_known(Some(number)))) {
                has_grown |= known_sources.insert(*source);
            }
        }
        if !has_grown {
            return known_sources;
        }
    }
}

/// Each column that a condition sets equal to a value, with that value.
pub fn equalities(core: &Core) -> Vec<(&Column, &Expr)> {
    let mut equalities = Vec::new();
    for term in core.conditions() {
        let (Op::Binary(Operator::Equals), [left, right]) = term.parts() else { continue };
        for (side, other_side) in [(left, right), (right, left)] {
            if let Some(column) = side.column() {
                equalities.push((column, other_side));
            }
        }
    }
    equalities
}

/// Whether no row of `sources` can appear twice in the join.
pub fn repeats_none_of(cx: &SelectContext, core: &Core, sources: &[usize]) -> bool {
    let determined = determined(cx, core, sources, &[]);
    core.sources().all(|source| determined.contains(&source.id))
}

/// Whether no two rows of the SELECT, or no two of its groups, can agree in all of `values`.
pub fn are_unique(cx: &SelectContext, values: &[&Expr]) -> bool {
    let (core, columns) = (cx.core, Vec::from_iter(values.iter().filter_map(|value| value.column())));
    let determined = determined(cx, core, &[], &columns);
    let is_given = |group: &Expr| {
        values.iter().any(|value| value.is_same_as(group))
            || group.column().is_some_and(|column| determined.contains(&column.source.id))
    };
    core.sources().all(|source| determined.contains(&source.id))
        || (core.is_aggregated() && core.groups.iter().all(is_given))
}

/// Each key as column numbers. An empty key means that the source has at most one row.
fn unique_keys(source: &Source) -> Vec<Vec<usize>> {
    match (source.table(), source.select()) {
        (Some(table), _) => table.unique_keys.clone(),
        (_, Some(select)) => Vec::from_iter(key_of_query(select)),
        _ => Vec::new(),
    }
}

/// The outputs that form a unique key of the query's rows.
fn key_of_query(select: &Select) -> Option<Vec<usize>> {
    let core = &select.first;
    if select.is_compound() {
        None
    } else if has_at_most_one_row(select) {
        Some(Vec::new())
    } else if core.is_aggregated() {
        let place_of = |group| core.outputs.iter().position(|output| output.expr.is_same_as(group));
        core.groups.iter().map(place_of).collect()
    } else if core.distinct {
        Some((0..core.outputs.len()).collect())
    } else {
        None
    }
}

/// Decided from the syntax alone, without a probe.
pub fn has_at_most_one_row(select: &Select) -> bool {
    if matches!(&select.limit, Some(Expr { op: Op::Number(limit), .. }) if limit == "1") {
        return true;
    }
    let core = &select.first;
    let is_one_group = core.groups.is_empty() && core.is_aggregated();
    !select.is_compound()
        && (is_one_group || core.sources().all(|source| source.select().is_some_and(has_at_most_one_row)))
}

/// The primary key of a stored table, or else its rowid.
pub fn row_key(source: &Rc<Source>) -> Option<Vec<Expr>> {
    let table = source.table()?;
    let column = |name: &str, number| Expr::from(Column::new(source, name, number));
    if table.primary_key.is_empty() {
        return Some(vec![column("rowid", None)]);
    }
    Some(table.primary_key.iter().map(|&number| column(&table.columns[number].name, Some(number))).collect())
}

/// One column that identifies a row, for a warning to name. In a table with no primary key, a unique column from
/// the query's conditions is preferred to the rowid.
pub fn identifying_column(cx: &SelectContext, source: &Rc<Source>) -> Option<Expr> {
    if source.table()?.primary_key.is_empty() {
        let mut joined_on = cx.core.conditions().into_iter().flat_map(Expr::columns);
        let is_key = |column: &&Column| {
            column.source.id == source.id && column.origin().is_some_and(|origin| cx.is_unique(&origin))
        };
        if let Some(column) = joined_on.find(is_key) {
            return Some(source.column(&column.name)?.into());
        }
    }
    let [only] = row_key(source)?.try_into().ok()?;
    Some(only)
}

/// A join's ON, split into the equalities between its source and one other source, and the rest.
pub struct JoinEqualities<'a> {
    pub other: &'a Rc<Source>,
    /// The column of the join's own source, and the column of `other`.
    pub columns: Vec<(&'a Column, &'a Column)>,
    pub rest: Vec<&'a Expr>,
}

impl<'a> JoinEqualities<'a> {
    /// `None` if there is no such equality, or the equalities involve several other sources.
    pub fn of(join: &'a Join) -> Option<Self> {
        let (mut columns, mut rest) = (Vec::new(), Vec::new());
        let is_own = |column: &Column| column.source.id == join.source.id;
        for term in join.on.as_ref()?.terms(Operator::And) {
            match term.equated_columns() {
                Some((a, b)) if is_own(a) && !is_own(b) => columns.push((a, b)),
                Some((a, b)) if is_own(b) && !is_own(a) => columns.push((b, a)),
                _ => rest.push(term),
            }
        }
        let other = &columns.first()?.1.source;
        let has_one_other = columns.iter().all(|(_, theirs)| theirs.source.id == other.id);
        has_one_other.then_some(Self { other, columns, rest })
    }
}
