//! Groups that hold other rows than the author thought.

use std::collections::HashSet;

use rusqlite::types::Value;

use super::{Site, call, keys, number, several};
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::sql_text::shown;
use crate::words::stems;

pub fn unmatched_rows_counted(site: &Site) -> Vec<String> {
    let counts_rows = site.core.outputs.iter().any(|it| {
        it.expr.is_aggregate() && it.expr.function() == Some("count") && it.expr.operands.is_empty()
    });
    let miscounted = |join: &Join| {
        let is_grouped_by_other =
            site.core.groups.iter().flat_map(Expr::columns).all(|column| column.source.id != join.source.id);
        let others: Vec<usize> =
            site.core.joins().iter().map(|it| it.source.id).filter(|&id| id != join.source.id).collect();
        if join.kind != JoinKind::Left || !is_grouped_by_other || keys::repeats_none_of(site.core, &others) {
            return None;
        }
        let key = keys::identity(&join.source)?.remove(0);
        // Groups that are all unmatched come from a deliberate search for the rows with no match.
        let group_with = |operator| {
            let having = Some(Expr::binary(call("count", false, [key.clone()]), operator, number(0)));
            site.first_row(Core { groups: site.core.groups.clone(), having, ..site.base_rows() })
        };
        group_with(Operator::Equals).and_then(|_| group_with(Operator::Greater))?;
        Some(format!(
            "count(*) gives 1, not 0, for a group with no match in LEFT JOIN {}. Use count({}).",
            join.source.name,
            site.name(&key)
        ))
    };
    site.core
        .from
        .iter()
        .filter(|_| counts_rows && !site.core.groups.is_empty())
        .filter_map(miscounted)
        .collect()
}

/// Grouping by a name merges different things that happen to share it.
pub fn grouped_by_a_shared_name(site: &Site) -> Vec<String> {
    let core = site.core;
    let grouped: Vec<&Column> = core.groups.iter().filter_map(Expr::column).collect();
    let merges = |group: &Expr| {
        let (source, origin) = (&group.column()?.source, group.origin()?);
        let is_name =
            stems(&group.column()?.name).iter().any(|word| word.ends_with("name") || word == "titl");
        if !is_name || keys::determined(core, &[], &grouped).contains(&source.id) {
            return None;
        }
        // Counting the table's own rows by name asks how often each name occurs.
        let sums_others = site
            .nodes()
            .any(|node| node.is_aggregate() && node.columns().any(|it| it.source.id != source.id));
        let values = &origin.table.sample(origin.column, &site.prober)?.values;
        let distinct: HashSet<String> = values.iter().map(|value| shown(value, usize::MAX)).collect();
        if distinct.len() * 2 <= values.len() || (!sums_others && keys::repeats_none_of(core, &[source.id])) {
            return None;
        }
        let [key] = &keys::identity(source)?[..] else { return None };
        let outputs = vec![Output::of(group.clone())];
        let having = several(call("count", true, [key.clone()]));
        let example: Vec<Value> =
            site.first_row(Core { outputs, groups: core.groups.clone(), having, ..site.base_rows() })?;
        Some(format!(
            "{} is not unique, so grouping by it merges different rows of {}, such as those called {}. Group by {} as well.",
            site.name(group),
            source.name,
            shown(&example[0], 60),
            site.name(key)
        ))
    };
    core.groups.iter().filter(|_| core.from.len() > 1).filter_map(merges).collect()
}

/// A column that is neither grouped nor aggregated comes from an arbitrary row of its group.
pub fn bare_column(site: &Site) -> Vec<String> {
    let core = site.core;
    // Beside min() or max(), SQLite takes it from the row that has that value.
    if !core.aggregates()
        || site
            .nodes()
            .filter(|node| node.is_aggregate() && matches!(node.function(), Some("min" | "max")))
            .count()
            == 1
    {
        return Vec::new();
    }
    let grouped: Vec<&Column> = core.groups.iter().filter_map(Expr::column).collect();
    let (fixed, groups) = (
        keys::determined(core, &[], &grouped),
        core.groups.iter().map(|it| Sql(it).to_string()).collect::<Vec<_>>(),
    );
    let is_settled = |expr: &Expr| {
        let is_fixed =
            |column: &Column| fixed.contains(&column.source.id) || grouped.iter().any(|it| it.is(column));
        expr.is_aggregate() || expr.column().is_some_and(is_fixed) || groups.contains(&Sql(expr).to_string())
    };
    let varies = |expr: &Expr| {
        let having = several(call("count", true, [expr.clone()]));
        let outputs = vec![Output::of(call("count", false, []))];
        site.first_row(Core { outputs, groups: core.groups.clone(), having, ..site.base_rows() })?;
        Some(format!(
            "{} is neither grouped nor aggregated, and differs within a group, so its value comes from an arbitrary row. \
             Add it to GROUP BY, or aggregate it.",
            site.name(expr)
        ))
    };
    let order = site
        .select
        .order
        .iter()
        .filter(|term| term.output.is_none() && site.select.combined.is_empty())
        .map(|term| &term.expr);
    let mut pending: Vec<&Expr> =
        core.outputs.iter().map(|output| &output.expr).chain(&core.having).chain(order).collect();
    pending.reverse();
    // The largest parts that hold no aggregate: one may be constant in a group though its columns are not.
    let mut bare = std::iter::from_fn(|| {
        while let Some(expr) = pending.pop() {
            let has_aggregate = expr.nodes().any(|node| {
                node.is_aggregate() || matches!(&node.op, Op::Call(call) if call.window.is_some())
            });
            match () {
                () if is_settled(expr)
                    || expr.nodes().all(|node| node.column().is_none() || is_settled(node)) => {}
                () if has_aggregate => pending.extend(&expr.operands),
                () => return Some(expr),
            }
        }
        None
    });
    bare.find_map(varies).into_iter().collect()
}
