//! Orders that are not the expected ones, and limits that cut them at an arbitrary place.

use std::num::NonZeroU32;

use rusqlite::types::Value;

use super::typing::computed;
use super::{Site, keys, number};
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};
use crate::sql_text::{TokenType, shown, tokens};

pub fn text_that_sorts_wrongly(site: &Site) -> Vec<String> {
    let windows = site
        .nodes()
        .filter_map(|node| if let Op::Call(call) = &node.op { call.window.as_ref() } else { None });
    let sorted =
        site.select.order.iter().chain(windows.flat_map(|window| &window.order)).map(|term| &term.expr);
    let extremes =
        site.nodes().filter(|node| node.is_aggregate() && matches!(node.function(), Some("min" | "max")));
    let bounded = site.comparisons().filter(|it| it.is_ordering()).map(|it| it.left);
    let misordered = |expr: &Expr| {
        if matches!(computed(expr).function(), Some("printf" | "format"))
            && site.shape(expr) == Some(Shape::NumericText)
        {
            return Some("printf() gives text, in which '9.5' sorts after '10.5'. Sort by the number itself, or use round().".into());
        }
        let origin = expr.origin()?;
        let column = &origin.table.columns[origin.column];
        if origin.table.primary_key == [origin.column]
            && Affinity::of(&column.declared_type) == Affinity::Numeric
        {
            return None;
        }
        let sample = origin.table.sample(origin.column, &site.prober)?;
        let name = origin.qualified();
        match sample.shape {
            Shape::NumericText => {
                let texts = sample
                    .values
                    .iter()
                    .filter_map(|it| if let Value::Text(text) = it { Some(text) } else { None });
                let mut numbers: Vec<(&String, f64)> =
                    texts.filter_map(|text| Some((text, text.trim().parse().ok()?))).collect();
                numbers.sort_by_key(|(text, _)| *text);
                let [(first, _), (second, _)] = numbers.array_windows().find(|[a, b]| a.1 > b.1)?;
                Some(format!(
                    "{name} holds numbers as text, so '{first}' sorts before '{second}'. Use CAST({} AS REAL).",
                    origin.names().1
                ))
            }
            Shape::ForeignDate => Some(format!(
                "{name} holds dates as text{}, which does not sort by time. Rebuild them as YYYY-MM-DD with substr() first.",
                site.example(expr)
            )),
            _ => None,
        }
    };
    sorted.chain(extremes.map(|node| &node.operands[0])).chain(bounded).filter_map(misordered).collect()
}

/// A query with its LIMIT raised by one, so that [`arbitrary_cut`] need not run it a second time.
pub struct OneRowMore {
    pub sql: String,
    /// The author's own.
    pub limit: u64,
}

impl OneRowMore {
    /// Only for groups sorted by an aggregate. All of those are worked out anyway, so the row is free.
    pub fn of(statement: &Statement, sql: &str) -> Option<Self> {
        let select = statement
            .selects
            .last()
            .filter(|_| matches!(statement.action, Action::Select) && !statement.only_planned)?;
        let sorts_groups =
            !select.first.groups.is_empty() && select.order.first()?.expr.nodes().any(Expr::is_aggregate);
        if !sorts_groups
            || !select.combined.is_empty()
            || select.order.iter().any(|term| term.output.is_none())
        {
            return None;
        }
        let tokens: Vec<_> = tokens(sql).filter(|(_, kind)| *kind != TokenType::TK_SEMI).collect();
        let [.., (_, TokenType::TK_LIMIT), (count, TokenType::TK_INTEGER)] = &tokens[..] else { return None };
        let limit = u64::from(sql[count.clone()].parse::<NonZeroU32>().ok()?.get());
        Some(Self { sql: format!("{}{}{}", &sql[..count.start], limit + 1, &sql[count.end..]), limit })
    }
}

/// The last row kept ties with the first one dropped, or is there only because NULL sorts lowest.
pub fn arbitrary_cut(site: &Site) -> Vec<String> {
    cut(site).into_iter().collect()
}

fn cut(site: &Site) -> Option<String> {
    let (select, core) = (site.select, site.core);
    let Op::Number(limit) = &select.limit.as_ref()?.op else { return None };
    let limit: i64 = limit.parse().ok().filter(|&limit| limit > 0)?;
    let is_short = site.is_outermost && site.outcome?.all_rows.is_some_and(|rows| (rows as i64) < limit);
    let is_random =
        select.order.iter().flat_map(|term| term.expr.nodes()).any(|node| node.function() == Some("random"));
    if select.order.is_empty()
        || select.offset.as_ref().is_some_and(|offset| Sql(offset).to_string() != "0")
        || !select.combined.is_empty()
        || is_short
        || is_random
    {
        return None;
    }
    let sorted: Vec<&Column> = select.order.iter().filter_map(|term| term.expr.column()).collect();
    let fixed = keys::determined(core, &[], &sorted);
    let is_sorted_by =
        |group: &Expr| select.order.iter().any(|term| Sql(&term.expr).to_string() == Sql(group).to_string());
    if core.joins().iter().all(|join| fixed.contains(&join.source.id))
        || (core.aggregates() && core.groups.iter().all(is_sorted_by))
    {
        return None;
    }

    let (shown_count, mut around) = (core.outputs.len(), select.clone());
    around.first.outputs.extend(
        select.order.iter().filter(|term| term.output.is_none()).map(|term| Output::of(term.expr.clone())),
    );
    (around.limit, around.offset) = (Some(number(2)), Some(number(limit - 1)));
    let known = site.outcome?.around_limit.clone().filter(|_| site.is_outermost);
    let rows = known.or_else(|| site.rows(&around))?;
    let [last, next] = &rows[..] else { return None };
    let mut appended = shown_count..;
    let places: Vec<usize> =
        select.order.iter().filter_map(|term| term.output.or_else(|| appended.next())).collect();
    let key = site.name(&select.order[0].expr);
    if last[places[0]] == Value::Null && !select.order[0].descending && select.order[0].nulls_first.is_none()
    {
        return Some(format!(
            "NULL sorts lowest, so LIMIT {limit} keeps only rows with no value for {key}. Add IS NOT NULL, or NULLS LAST."
        ));
    }
    // A tie between rows that look the same changes nothing.
    let is_tie =
        places.iter().all(|&place| last[place] == next[place]) && last[..shown_count] != next[..shown_count];
    is_tie.then(|| {
        format!(
            "LIMIT {limit} cuts through a tie: the next row also has {} for {key}, so which one is kept is arbitrary. \
             Keep all tied rows (compare with max() or min(), or use rank()), or add a column to ORDER BY.",
            shown(&last[places[0]], 40)
        )
    })
}
