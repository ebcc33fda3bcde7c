//! What unique keys prove about a join, with no look at the data.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::parse::Sql;
use crate::parse::tree::*;

/// The sources of which only one row can take part, once `columns` and the rows of `sources` are given.
pub fn determined(core: &Core, sources: &[usize], columns: &[&Column]) -> BTreeSet<usize> {
    let joins = core.joins();
    let mut fixed: BTreeSet<usize> = sources.iter().copied().collect();
    let mut known: BTreeSet<(usize, Option<usize>)> =
        columns.iter().map(|column| (column.source.id, column.number)).collect();
    let equalities = core.conditions().into_iter().filter_map(|term| match term.parts() {
        (Op::Binary(Operator::Equals), [a, b]) => Some([(a, b), (b, a)]),
        _ => None,
    });
    let equalities: Vec<(&Expr, &Expr)> = equalities.flatten().collect();
    let keys: Vec<(usize, Vec<Vec<usize>>)> =
        joins.iter().map(|join| (join.source.id, unique_keys(&join.source))).collect();
    loop {
        let before = (fixed.len(), known.len());
        for (target, value) in &equalities {
            // A column of an outer query has one value throughout this one.
            let is_known = |it: &Column| {
                let id = it.source.id;
                fixed.contains(&id)
                    || known.contains(&(id, it.number))
                    || keys.iter().all(|(own, _)| *own != id)
            };
            if let Some(target) = target.column().filter(|_| value.columns().all(is_known)) {
                known.insert((target.source.id, target.number));
            }
        }
        for (id, keys) in &keys {
            let is_known = |key: &Vec<usize>| key.iter().all(|&column| known.contains(&(*id, Some(column))));
            fixed.extend((known.contains(&(*id, None)) || keys.iter().any(is_known)).then_some(*id));
        }
        if before == (fixed.len(), known.len()) {
            return fixed;
        }
    }
}

/// Whether no row of `sources` can appear twice in the join.
pub fn repeats_none_of(core: &Core, sources: &[usize]) -> bool {
    let fixed = determined(core, sources, &[]);
    core.joins().iter().all(|join| fixed.contains(&join.source.id))
}

/// An empty key means that the source has one row at most.
fn unique_keys(source: &Source) -> Vec<Vec<usize>> {
    if let Some(table) = source.table() {
        return table.unique_keys.clone();
    }
    let Some(select) = source.select().filter(|select| select.combined.is_empty()) else { return Vec::new() };
    let core = &select.first;
    let place =
        |group: &Expr| core.outputs.iter().position(|it| Sql(&it.expr).to_string() == Sql(group).to_string());
    match () {
        () if has_one_row(select) => vec![Vec::new()],
        () if core.aggregates() => core.groups.iter().map(place).collect::<Option<_>>().into_iter().collect(),
        () if core.distinct => vec![(0..core.outputs.len()).collect()],
        () => Vec::new(),
    }
}

/// At most one, by the form of the query.
pub fn has_one_row(select: &Select) -> bool {
    let core = &select.first;
    let from_single_rows = core.joins().iter().all(|join| join.source.select().is_some_and(has_one_row));
    let is_single = from_single_rows || (core.groups.is_empty() && core.aggregates());
    matches!(&select.limit, Some(Expr { op: Op::Number(limit), .. }) if limit == "1")
        || (select.combined.is_empty() && is_single)
}

/// The columns that tell the rows of a real table apart.
pub fn identity(source: &Rc<Source>) -> Option<Vec<Expr>> {
    let table = source.table()?;
    let column = |name: &str, number| {
        Expr::leaf(Op::Column(Column { source: Rc::clone(source), name: name.into(), number }))
    };
    let key: Vec<Expr> =
        table.primary_key.iter().map(|&number| column(&table.columns[number].name, Some(number))).collect();
    Some(if key.is_empty() { vec![column("rowid", None)] } else { key })
}
