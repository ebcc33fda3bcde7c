//! Rewrites a SELECT so that a one-to-many join no longer repeats its rows.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::keys::JoinEqualities;
use super::select::SelectContext;
use super::variations::call;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::sql_text::identifier;

/// Moves every source but the `kept` ones into an IN. `None` unless those sources only pick rows.
pub fn test_with_in(cx: &SelectContext, kept: &BTreeSet<usize>) -> Option<Edit> {
    let core = cx.core;
    let is_moved = |column: &Column| {
        core.sources().any(|source| source.id == column.source.id) && !kept.contains(&column.source.id)
    };
    let reads_moved = |expr: &Expr| expr.columns().any(is_moved);
    let is_shown = |node: &Expr| node.column().is_some_and(is_moved) && !cx.is_in_a_condition(node);
    if cx.nodes().any(|node| is_shown(node) || node.subquery().is_some())
        || core.joins().len() > core.from.len()
    {
        return None;
    }
    let (mut outer, mut inner, mut terms) = (Vec::new(), Vec::new(), core.filter_terms());
    for join in &core.from {
        let is_kept = kept.contains(&join.source.id);
        let is_read_elsewhere = || {
            core.conditions().iter().filter(|term| term.reads(&join.source)).count()
                > join.on.iter().flat_map(|on| on.terms(Operator::And)).count()
        };
        match join.kind {
            _ if is_kept && !outer.is_empty() && !join.on.iter().any(reads_moved) => outer.push(join.clone()),
            JoinKind::Left if !is_kept && !is_read_elsewhere() => {}
            JoinKind::Inner => {
                terms.extend(join.on.iter().flat_map(|on| on.terms(Operator::And)));
                (if is_kept { &mut outer } else { &mut inner }).push(Join::of(Rc::clone(&join.source)));
            }
            _ => return None,
        }
    }
    let (mut outer_terms, mut inner_terms, mut ours, mut theirs) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for term in terms {
        if !reads_moved(term) {
            outer_terms.push(term.clone());
        } else if term.columns().all(is_moved) {
            inner_terms.push(term.clone());
        } else {
            let (a, b) = term.equated_columns()?;
            let (own, other) = if is_moved(a) { (b, a) } else { (a, b) };
            ours.push(Expr::from(own.clone()));
            theirs.push(Output::of(other.clone().into()));
        }
    }
    if !inner.is_empty() {
        let list = Core {
            outputs: theirs,
            from: inner,
            filter: inner_terms.into_iter().reduce(Expr::and),
            ..Core::default()
        };
        let tested = if ours.len() > 1 { Expr::new(Op::Row, ours) } else { ours.pop()? };
        outer_terms.push(Expr::new(Op::InSelect(Rc::new(list.into())), [tested]));
    }
    cx.replace_core(Core { from: outer, filter: outer_terms.into_iter().reduce(Expr::and), ..core.clone() })
}

/// Replaces `many` by a subquery with one row for each value of its join columns. `None` unless its other columns
/// are used only by aggregates that can be done in two steps.
pub fn aggregate_first(cx: &SelectContext, many: &Rc<Source>) -> Option<Edit> {
    let core = cx.core;
    let place = core.from.iter().position(|join| join.source.id == many.id).filter(|&place| place > 0)?;
    let join = &core.from[place];
    let equalities = JoinEqualities::of(join).filter(|equalities| equalities.rest.is_empty())?;
    let name = many.alias.as_ref().unwrap_or(&many.name);
    let is_own = |expr: &Expr| expr.reads(many) && expr.columns().all(|column| column.source.id == many.id);

    let groups: Vec<Expr> = equalities.columns.iter().map(|(own, _)| (*own).clone().into()).collect();
    let mut outputs: Vec<Output> = groups.iter().cloned().map(Output::of).collect();
    let (mut edits, mut covered) = (Vec::new(), BTreeSet::new());
    let is_inner = join.kind == JoinKind::Inner;
    for node in
        cx.nodes().filter(|node| node.is_aggregate() && (node.reads(many) || node.operands.is_empty()))
    {
        let is_plain = matches!(&node.op, Op::Call(call) if !call.distinct && call.filter.is_none());
        // A row with no match never reaches the subquery, so it must be one that the aggregate ignores.
        let ignores_unmatched = matches!(&node.operands[..], [value] if value.nodes().all(|part| {
            part.operands.is_empty() || part.is_arithmetic() || matches!(part.op, Op::Cast(..))
        }));
        if !is_plain || !(is_own(node) || node.operands.is_empty()) || !(is_inner || ignores_unmatched) {
            return None;
        }
        let mut part = |function: &str| {
            let alias = format!("{function}_{}", outputs.len());
            outputs.push(Output::named(call(function, node.operands.clone()), &alias));
            format!("{}.{alias}", identifier(name))
        };
        let combined = match node.function()? {
            "count" => format!("coalesce(sum({}), 0)", part("count")),
            "avg" => format!("(total({}) / sum({}))", part("sum"), part("count")),
            function @ ("sum" | "total" | "min" | "max") => format!("{function}({})", part(function)),
            _ => return None,
        };
        edits.push(Edit::replace(node, combined));
        covered.extend(node.nodes().map(|part| part.id));
    }
    let filter = core.filter_with_only(|term| is_inner && is_own(term));
    covered.extend(filter.iter().flat_map(Expr::nodes).map(|part| part.id));
    let is_lost = |node: &Expr| {
        node.column().is_some()
            && node.reads(many)
            && !covered.contains(&node.id)
            && !groups.iter().any(|key| key.is_same_as(node))
    };
    if cx.nodes().any(|node| is_lost(node) || node.subquery().is_some()) || cx.select.is_compound() {
        return None;
    }
    let grouped = Core { outputs, from: vec![Join::of(Rc::clone(many))], filter, groups, ..Core::default() };
    let mut first =
        Core { filter: core.filter_with_only(|term| !(is_inner && is_own(term))), ..core.clone() };
    first.from[place].source = Source::subquery(many.id, Some(name), grouped.into());
    Edit::replace_query(cx.select, Select { first, ..cx.select.clone() }.edited(&edits))
}
