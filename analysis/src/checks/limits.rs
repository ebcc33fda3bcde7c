//! A LIMIT that cuts the rows at an arbitrary place.

use std::num::NonZeroU32;

use super::keys;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::sql_text::{TokenType, tokens};

/// A query with its LIMIT raised by one, so that the check for a tie need not run it a second time.
pub struct OneRowMore {
    pub sql: String,
    /// The author's own.
    pub limit: u64,
}

impl OneRowMore {
    /// Only for groups sorted by an aggregate. All of those are worked out anyway, so the row is free.
    pub fn of(statement: &Statement, sql: &str) -> Option<Self> {
        if !matches!(statement.action, Action::Select) || statement.only_planned {
            return None;
        }
        let select = statement.outermost()?;
        let sorts_groups =
            !select.first.groups.is_empty() && select.order.first()?.expr.nodes().any(Expr::is_aggregate);
        let shows_its_sort_keys = select.order.iter().all(|term| term.output.is_some());
        if !sorts_groups || !shows_its_sort_keys || select.is_compound() {
            return None;
        }
        let tokens: Vec<_> = tokens(sql).filter(|(_, kind)| *kind != TokenType::TK_SEMI).collect();
        let [.., (_, TokenType::TK_LIMIT), (count, TokenType::TK_INTEGER)] = &tokens[..] else { return None };
        let limit: NonZeroU32 = sql[count.clone()].parse().ok()?;
        let limit = u64::from(limit.get());
        let mut sql = sql.to_owned();
        sql.replace_range(count.clone(), &(limit + 1).to_string());
        Some(Self { sql, limit })
    }
}

/// The last row kept ties with the first one dropped, or is there only because NULL sorts lowest.
pub fn arbitrary_cut(site: &Site) -> Option<Warning> {
    let (select, outcome) = (site.select, site.outcome?);
    let limit = limit_on_sorted_rows(select)?;
    let is_below_limit = site.is_outermost && outcome.all_rows.is_some_and(|rows| (rows as i64) < limit);
    if is_below_limit || cannot_tie(site) {
        return None;
    }
    let rows = match &outcome.around_limit {
        Some(known) if site.is_outermost => known.clone(),
        _ => site.run(&rows_around(select, limit))?,
    };
    let [last, next] = &rows[..] else { return None };

    let places = places_of_sort_keys(select);
    let (first_key, value) = (&select.order[0], &last[places[0]]);
    let key = site.name(&first_key.expr);
    if value.is_null() && !first_key.descending && first_key.nulls_first.is_none() {
        let text = format!(
            "NULL sorts lowest, so LIMIT {limit} keeps only rows with no value for {key}. \
             Add IS NOT NULL, or NULLS LAST."
        );
        let is_of_rows =
            !site.core.is_aggregated() && first_key.expr.nodes().all(|node| node.window().is_none());
        let test = format!("{} IS NOT NULL", first_key.expr.written_as_operand());
        return Some(Warning::new(
            text,
            if is_of_rows { Edit::add_condition(site.core, test) } else { None },
        ));
    }
    let is_tie = places.iter().all(|&place| last[place] == next[place]);
    // A tie between rows that look the same changes nothing.
    let width = site.core.outputs.len();
    if !is_tie || last[..width] == next[..width] {
        return None;
    }
    Some(format!(
        "LIMIT {limit} cuts through a tie: the next row also has {} for {key}, so which one is kept is arbitrary. \
         Keep all tied rows (compare with max() or min(), or use rank()), or add a column to ORDER BY.",
        site.quote_result(&first_key.expr, value).unwrap_or_else(|| "the same value".into())
    ).into())
}

/// The LIMIT of a query that asks for its top rows.
fn limit_on_sorted_rows(select: &Select) -> Option<i64> {
    let Op::Number(limit) = &select.limit.as_ref()?.op else { return None };
    let skips_rows = select.offset.as_ref().is_some_and(|offset| !offset.is_same_as(&Expr::integer(0)));
    let is_shuffled =
        select.order.iter().flat_map(|term| term.expr.nodes()).any(|node| node.function() == Some("random"));
    if select.order.is_empty() || select.is_compound() || skips_rows || is_shuffled {
        return None;
    }
    limit.parse().ok().filter(|&limit| limit > 0)
}

/// The sort keys include a key of every source, or everything that is grouped by.
fn cannot_tie(site: &Site) -> bool {
    let (core, order) = (site.core, &site.select.order);
    let sorted_columns: Vec<&Column> = order.iter().filter_map(|term| term.expr.column()).collect();
    let determined = keys::determined(site, core, &[], &sorted_columns);
    let is_sorted_by = |group| order.iter().any(|term| term.expr.is_same_as(group));
    core.sources().all(|source| determined.contains(&source.id))
        || (core.is_aggregated() && core.groups.iter().all(is_sorted_by))
}

/// The query for the last row kept and the first one dropped, with any other sort keys after its outputs.
fn rows_around(select: &Select, limit: i64) -> Select {
    let mut around = select.clone();
    around.first.outputs.extend(select.extra_sort_keys().cloned().map(Output::of));
    around.limit = Some(Expr::integer(2));
    around.offset = Some(Expr::integer(limit - 1));
    around
}

/// Where each sort key is in a row of [`rows_around`].
fn places_of_sort_keys(select: &Select) -> Vec<usize> {
    let mut next_extra = select.first.outputs.len();
    let mut places = Vec::new();
    for term in &select.order {
        places.push(term.output.unwrap_or(next_extra));
        if term.output.is_none() {
            next_extra += 1;
        }
    }
    places
}
