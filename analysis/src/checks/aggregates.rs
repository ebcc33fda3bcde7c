//! Groups that hold other rows than the author thought.

use std::collections::BTreeSet;

use super::keys;
use super::site::Site;
use super::variations::{count, count_distinct, is_more_than};
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::words::stems;

/// A name that this many rows share, on average, is a category and meant for grouping.
const ROWS_IN_A_CATEGORY: u64 = 5;

pub fn unmatched_rows_counted(site: &Site, join: &Join) -> Option<Warning> {
    let (core, source) = (site.core, &join.source);
    if join.kind != JoinKind::Left || !core.outputs.iter().any(|output| is_count_of_rows(&output.expr)) {
        return None;
    }
    let is_grouped_by_others =
        !core.groups.is_empty() && !core.groups.iter().any(|group| group.reads(source));
    let others: Vec<usize> = core.sources().map(|other| other.id).filter(|&id| id != source.id).collect();
    if !is_grouped_by_others || keys::repeats_none_of(site, core, &others) {
        return None;
    }
    let key = keys::identifying_column(site, source).or_else(|| keys::row_key(source)?.pop())?;
    let unmatched_groups = site.groups_having(Expr::binary(count(&key), Operator::Equals, Expr::integer(0)));
    let matched_groups = site.groups_having(is_more_than(count(&key), 0));
    // Groups that are all unmatched come from a deliberate search for the rows with no match.
    if !site.has_row(unmatched_groups) || !site.has_row(matched_groups) {
        return None;
    }
    let text = format!(
        "count(*) gives 1, not 0, for a group with no match in LEFT JOIN {}. Use count({}).",
        source.name,
        site.name(&key)
    );
    let counts = site.nodes().filter(|node| is_count_of_rows(node));
    Some(Warning::new(text, counts.map(|node| Edit::replace(node, format!("count({})", key.written())))))
}

fn is_count_of_rows(expr: &Expr) -> bool {
    expr.is_aggregate() && expr.function() == Some("count") && expr.operands.is_empty() && !expr.has_filter()
}

/// Grouping by a name merges different things that happen to share it.
pub fn grouped_by_a_shared_name(site: &Site) -> Vec<Warning> {
    if site.core.from.len() < 2 {
        return Vec::new();
    }
    site.core.groups.iter().filter_map(|group| merges_namesakes(site, group)).collect()
}

fn merges_namesakes(site: &Site, group: &Expr) -> Option<Warning> {
    let (core, column) = (site.core, group.column()?);
    let source = &column.source;
    if !is_a_name(&column.name)
        || keys::determined(site, core, &[], &core.grouped_columns()).contains(&source.id)
    {
        return None;
    }
    // Counting the table's own rows by name asks how often each name occurs.
    let mut aggregated_columns = site.nodes().filter(|node| node.is_aggregate()).flat_map(Expr::columns);
    let counts_own_rows = aggregated_columns.all(|used| used.source.id == source.id)
        && keys::repeats_none_of(site, core, &[source.id]);
    let origin = column.origin()?;
    if counts_own_rows || is_shared_by_many(site, &origin) {
        return None;
    }
    let key = &keys::identifying_column(site, source)?;
    let merged_groups = site.groups_having(is_more_than(count_distinct(key), 1));
    let shared_name =
        site.first_row(Core { outputs: vec![Output::of(group.clone())], ..merged_groups })?.pop()?;
    let example = site.quote(&origin, &shared_name).map(|name| format!(", such as those called {name}"));
    let text = format!(
        "{} is not unique, so grouping by it merges different rows of {}{}. Group by {} as well.",
        site.name(group),
        source.name,
        example.unwrap_or_default(),
        site.name(key)
    );
    Some(Warning::new(text, Edit::add_group(core, key.written())))
}

fn is_shared_by_many(site: &Site, name: &Origin) -> bool {
    site.sample(name).is_none_or(|sample| {
        sample.distinct.is_some_and(|distinct| ROWS_IN_A_CATEGORY * distinct <= sample.present())
    })
}

fn is_a_name(column: &str) -> bool {
    let words = stems(column);
    words.iter().any(|word| word.ends_with("name")) || words.is_superset(&stems("title"))
}

/// A column that is neither grouped nor aggregated comes from an arbitrary row of its group.
pub fn bare_column(site: &Site) -> Option<Warning> {
    // Beside one min() or max(), SQLite takes it from the row that has that value.
    if !site.core.is_aggregated() || site.nodes().filter(|node| node.is_extreme()).count() == 1 {
        return None;
    }
    let differs_in_a_group =
        |part: &&Expr| site.has_row(site.groups_having(is_more_than(count_distinct(part), 1)));
    let bare = bare_parts(site).into_iter().find(differs_in_a_group)?;
    Some(format!(
        "{} is neither grouped nor aggregated, and differs within a group, so its value comes from an arbitrary row. \
         Add it to GROUP BY, or aggregate it.",
        site.name(bare)
    ).into())
}

/// The largest parts that hold no aggregate, as one may be constant in a group though its columns are not.
fn bare_parts<'a>(site: &Site<'a>) -> Vec<&'a Expr> {
    let core = site.core;
    let mut pending: Vec<&Expr> =
        core.outputs.iter().map(|output| &output.expr).chain(&core.having).collect();
    if !site.select.is_compound() {
        pending.extend(site.select.extra_sort_keys());
    }
    pending.reverse();

    let grouping = Grouping {
        groups: &core.groups,
        determined: keys::determined(site, core, &[], &core.grouped_columns()),
    };
    let mut bare = Vec::new();
    while let Some(expr) = pending.pop() {
        if grouping.gives_one_value(expr) {
            continue;
        }
        if expr.nodes().any(|node| node.is_aggregate() || node.window().is_some()) {
            pending.extend(&expr.operands);
        } else {
            bare.push(expr);
        }
    }
    bare
}

struct Grouping<'a> {
    groups: &'a [Expr],
    /// The sources of which each group has one row.
    determined: BTreeSet<usize>,
}

impl Grouping<'_> {
    fn gives_one_value(&self, expr: &Expr) -> bool {
        expr.is_aggregate()
            || expr.columns().all(|column| self.fixes(column))
            || self.groups.iter().any(|group| group.is_same_as(expr))
    }

    fn fixes(&self, column: &Column) -> bool {
        self.determined.contains(&column.source.id)
            || self.groups.iter().filter_map(Expr::column).any(|grouped| grouped.is(column))
    }
}
