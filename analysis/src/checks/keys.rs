//! What unique keys prove about a join, without running it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::site::Site;
use crate::parse::tree::*;

/// The sources of which only one row can take part, once `columns` and a row of each of `sources` are given.
pub fn determined(site: &Site, core: &Core, sources: &[usize], columns: &[&Column]) -> BTreeSet<usize> {
    let mut known = Known {
        own_sources: core.sources().map(|source| source.id).collect(),
        sources: sources.iter().copied().collect(),
        columns: columns.iter().map(|column| (column.source.id, column.number)).collect(),
    };
    let equalities = equalities(core);
    let mut keys: Vec<(usize, Vec<Vec<usize>>)> =
        core.sources().map(|source| (source.id, unique_keys(source))).collect();
    // An imported table declares no key, so its data must tell.
    for column in equalities.iter().map(|(column, _)| *column).chain(columns.iter().copied()) {
        if column.source.table().is_some_and(|table| table.unique_keys.is_empty())
            && let Some(origin) = column.origin()
            && site.is_unique(&origin)
        {
            keys.push((column.source.id, vec![vec![origin.column]]));
        }
    }
    // A known value makes an equal column known, and a known key makes its whole row known.
    loop {
        let mut has_grown = false;
        for (column, value) in &equalities {
            if value.columns().all(|used| known.has_column(used)) {
                has_grown |= known.columns.insert((column.source.id, column.number));
            }
        }
        for (source, keys) in &keys {
            if known.has_a_key(*source, keys) {
                has_grown |= known.sources.insert(*source);
            }
        }
        if !has_grown {
            return known.sources;
        }
    }
}

/// What can have only one value.
struct Known {
    own_sources: BTreeSet<usize>,
    sources: BTreeSet<usize>,
    /// By source and column number. A rowid has no number.
    columns: BTreeSet<(usize, Option<usize>)>,
}

impl Known {
    fn has_column(&self, column: &Column) -> bool {
        let source = column.source.id;
        // A column of an outer query has one value throughout this one.
        !self.own_sources.contains(&source)
            || self.sources.contains(&source)
            || self.columns.contains(&(source, column.number))
    }

    fn has_a_key(&self, source: usize, keys: &[Vec<usize>]) -> bool {
        let has_rowid = self.columns.contains(&(source, None));
        has_rowid
            || keys.iter().any(|key| key.iter().all(|&number| self.columns.contains(&(source, Some(number)))))
    }
}

/// Each column that a condition sets equal to a value, with that value.
fn equalities(core: &Core) -> Vec<(&Column, &Expr)> {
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
pub fn repeats_none_of(site: &Site, core: &Core, sources: &[usize]) -> bool {
    let determined = determined(site, core, sources, &[]);
    core.sources().all(|source| determined.contains(&source.id))
}

/// An empty key means that the source has one row at most.
fn unique_keys(source: &Source) -> Vec<Vec<usize>> {
    match (source.table(), source.select()) {
        (Some(table), _) => table.unique_keys.clone(),
        (_, Some(select)) => Vec::from_iter(key_of_query(select)),
        _ => Vec::new(),
    }
}

/// The outputs that tell a query's rows apart.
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

/// By the form of the query, whatever the data.
pub fn has_at_most_one_row(select: &Select) -> bool {
    if matches!(&select.limit, Some(Expr { op: Op::Number(limit), .. }) if limit == "1") {
        return true;
    }
    let core = &select.first;
    let is_one_group = core.groups.is_empty() && core.is_aggregated();
    !select.is_compound()
        && (is_one_group || core.sources().all(|source| source.select().is_some_and(has_at_most_one_row)))
}

/// The columns that tell the rows of a real table apart.
pub fn row_key(source: &Rc<Source>) -> Option<Vec<Expr>> {
    let table = source.table()?;
    let column = |name: &str, number| Expr::from(Column::new(source, name, number));
    if table.primary_key.is_empty() {
        return Some(vec![column("rowid", None)]);
    }
    Some(table.primary_key.iter().map(|&number| column(&table.columns[number].name, Some(number))).collect())
}

/// One column that tells them apart, for a warning to name. In a table with no key, one that the query joins on.
pub fn identifying_column(site: &Site, source: &Rc<Source>) -> Option<Expr> {
    if source.table()?.primary_key.is_empty() {
        let mut joined_on = site.core.conditions().into_iter().flat_map(Expr::columns);
        let is_key = |column: &&Column| {
            column.source.id == source.id && column.origin().is_some_and(|origin| site.is_unique(&origin))
        };
        if let Some(column) = joined_on.find(is_key) {
            return Some(source.column(&column.name)?.into());
        }
    }
    let [only] = row_key(source)?.try_into().ok()?;
    Some(only)
}
