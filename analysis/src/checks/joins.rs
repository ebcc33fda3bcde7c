//! Joins that are missing, on the wrong columns, or undone by a later condition.

use std::collections::BTreeSet;

use super::comparison::Comparison;
use super::site::Site;
use super::warning::Warning;
use super::{keys, lookups};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::text::listed;
use crate::words::stems;

pub fn missing(site: &Site) -> Option<Warning> {
    let core = site.core;
    let joins = core.joins();
    if joins.len() < 2 {
        return None;
    }
    // Pairing with a single row multiplies nothing, and CROSS JOIN or a function says that every pair is meant.
    let single_rows = keys::determined(site, core, &[], &[]);
    let needs_a_condition = |join: &&Join| {
        join.kind != JoinKind::Cross
            && join.source.arguments.is_empty()
            && !single_rows.contains(&join.source.id)
    };
    let mut sources = joins.into_iter().filter(needs_a_condition).map(|join| &join.source);
    let first = sources.next()?;
    let connected = connected_to(core, first);
    let apart = sources.find(|source| !connected.contains(&source.id))?;

    let others = core.sources().filter(|source| connected.contains(&source.id));
    let conditions: Vec<String> =
        others.filter_map(|source| lookups::only_condition(site, apart, source)).collect();
    let cure = if let [only] = &conditions[..] { Edit::add_condition(core, only.clone()) } else { None };
    let condition = if conditions.is_empty() { "a join condition".into() } else { listed(&conditions, "or") };
    let text = format!(
        "No condition joins {} to {}, so every row is paired with every row. \
         Add {condition}, or write CROSS JOIN if that is meant.",
        apart.name, first.name
    );
    Some(Warning::new(text, cure))
}

/// The sources that conditions or a function's arguments tie to `start`, at any remove.
fn connected_to(core: &Core, start: &Source) -> BTreeSet<usize> {
    let mut links: Vec<BTreeSet<usize>> = core.conditions().into_iter().map(sources_in).collect();
    for source in core.sources() {
        links.push(source.arguments.iter().flat_map(sources_in).chain([source.id]).collect());
    }
    let mut connected = BTreeSet::from([start.id]);
    while let Some(place) = links.iter().position(|link| !link.is_disjoint(&connected)) {
        connected.extend(links.swap_remove(place));
    }
    connected
}

/// Those in the conditions of its subqueries count too, as a subquery may be what ties two sources together.
fn sources_in(term: &Expr) -> BTreeSet<usize> {
    let subqueries = term.nodes().filter_map(Expr::subquery);
    let inner_terms = subqueries.flat_map(Select::cores).flat_map(Core::conditions);
    inner_terms.chain([term]).flat_map(Expr::columns).map(|column| column.source.id).collect()
}

/// Two real columns that the query matches with each other.
struct Pair<'a> {
    node: &'a Expr,
    left: Origin,
    right: Origin,
}

impl<'a> Pair<'a> {
    fn matched_by(node: &'a Expr) -> Option<Self> {
        let (left, right) = match node.parts() {
            (Op::Binary(Operator::Equals), [left, right]) if !right.reads(&left.column()?.source) => {
                (left, right)
            }
            (Op::InSelect(list), [value]) => (value, list.first_output()?),
            _ => return None,
        };
        Some(Self { node, left: left.origin()?, right: right.origin()? })
    }

    /// The two are one column, or refer to one.
    fn follows_keys(&self, site: &Site) -> bool {
        let (of_left, of_right) = (with_parents(site, &self.left), with_parents(site, &self.right));
        of_left.iter().any(|column| of_right.contains(column))
    }

    fn has_same_tables(&self, other: &Self) -> bool {
        let ours = [&self.left.table.name, &self.right.table.name];
        let (left, right) = (&other.left.table.name, &other.right.table.name);
        ours == [left, right] || ours == [right, left]
    }

    /// The one way to join the two tables, in its place.
    fn cure(&self, site: &Site) -> Option<Edit> {
        let [left, right] = &self.node.operands[..] else { return None };
        let condition = lookups::only_condition(site, &left.column()?.source, &right.column()?.source)?;
        let sql = if condition.contains(" AND ") { format!("({condition})") } else { condition };
        // USING has no node of its own.
        if self.node.id == Expr::NOT_WRITTEN { None } else { Some(Edit::replace(self.node, sql)) }
    }

    fn as_sql(&self) -> String {
        format!("{} = {}", self.left.qualified(), self.right.qualified())
    }
}

pub fn on_the_wrong_columns(site: &Site) -> Vec<Warning> {
    let pairs = site.core.conditions().into_iter().flat_map(Expr::nodes).filter_map(Pair::matched_by);
    let (sound, suspect): (Vec<Pair>, Vec<Pair>) = pairs.partition(|pair| pair.follows_keys(site));
    let mut warnings = Vec::new();
    for pair in &suspect {
        // Beside a proper join of the two tables, another equality is only a filter.
        let is_filter = sound.iter().any(|proper| proper.has_same_tables(pair));
        if !is_filter && let Some(text) = against_the_keys(pair) {
            warnings.push(Warning::new(text, pair.cure(site)));
        } else if let Some(text) = no_common_value(site, pair) {
            warnings.push(Warning::new(text, if is_filter { None } else { pair.cure(site) }));
        }
    }
    warnings
}

fn against_the_keys(pair: &Pair) -> Option<String> {
    let (Pair { left, right, .. }, join) = (pair, pair.as_sql());
    let declared = left.table.declared_joins(&right.table);
    if !declared.is_empty() && (is_key(left) || is_key(right)) {
        let instead = listed(&declared, "or");
        return Some(format!("The join {join} goes against the declared foreign key. Join on {instead}."));
    }
    for (column, other) in [(left, right), (right, left)] {
        if is_key(other)
            && let Some((table, name)) = references(column).first()
        {
            return Some(format!(
                "The join {join} goes against a declared foreign key: {} refers to {table}.{name}. Join \
                 through that.",
                column.qualified()
            ));
        }
    }
    if is_own_id(left) && is_own_id(right) && left.table.name != right.table.name {
        return Some(format!(
            "The join {join} matches the ids of two unrelated tables. \
             Join through the foreign keys that get_schema shows."
        ));
    }
    None
}

fn no_common_value(site: &Site, pair: &Pair) -> Option<String> {
    let (left, left_column) = pair.left.sql_names();
    let (right, right_column) = pair.right.sql_names();
    let overlap = format!("SELECT 1 FROM {left} WHERE {left_column} IN (SELECT {right_column} FROM {right})");
    let has_rows = |table| site.finds(&format!("SELECT 1 FROM {table}"));
    if site.count_once(&pair.left, &format!("SELECT EXISTS ({overlap})"))? > 0
        || !has_rows(&left)?
        || !has_rows(&right)?
    {
        return None;
    }
    let declared = pair.left.table.declared_joins(&pair.right.table);
    let advice = if declared.is_empty() {
        "get_schema shows what each column holds".into()
    } else {
        format!("Join on {}", listed(&declared, "or"))
    };
    let join = pair.as_sql();
    Some(format!("The join {join} matches nothing, as the two columns have no value in common. {advice}."))
}

fn references(origin: &Origin) -> Vec<(&str, &str)> {
    origin.table.references(origin.column)
}

fn is_key(origin: &Origin) -> bool {
    origin.is_primary_key() || !references(origin).is_empty()
}

/// A primary key that is named after its own table, as `Track.TrackId` is, and so refers to no other.
fn is_own_id(origin: &Origin) -> bool {
    let (table, name) = (stems(&origin.table.name), stems(&origin.table.columns[origin.column].name));
    origin.is_primary_key() && name.len() > table.len() && table.is_subset(&name)
}

/// The column, and those that it refers to at any remove.
fn with_parents(site: &Site, origin: &Origin) -> Vec<Origin> {
    let (mut found, mut pending) = (Vec::new(), vec![origin.clone()]);
    while let Some(child) = pending.pop() {
        if found.contains(&child) {
            continue;
        }
        for (table, name) in references(&child) {
            if let Some(table) = site.subject.table_beside(&child.table, table)
                && let Some(column) = table.column_number(name)
            {
                pending.push(Origin { table, column });
            }
        }
        found.push(child);
    }
    found
}

pub fn outer_join_undone(site: &Site) -> Vec<Warning> {
    site.core.filter_terms().into_iter().filter_map(|term| drops_unmatched_rows(site, term)).collect()
}

fn drops_unmatched_rows(site: &Site, term: &Expr) -> Option<Warning> {
    let core = site.core;
    let tested = Comparison::made_by(term).first()?.left;
    let source = &tested.column()?.source;
    let join = core.from.iter().find(|join| join.kind == JoinKind::Left && join.source.id == source.id)?;
    // Only a query that counts or sums it for each row of another table is sure to want the unmatched rows.
    let is_grouped_by_other =
        core.groups.iter().flat_map(Expr::columns).any(|column| column.source.id != source.id);
    let mut output_nodes = core.outputs.iter().flat_map(|output| output.expr.nodes());
    if !is_grouped_by_other || !output_nodes.any(|node| node.is_aggregate() && node.reads(source)) {
        return None;
    }
    let text = format!(
        "The WHERE condition on {} drops the unmatched rows that LEFT JOIN {} would keep, so no group shows 0. \
         Move it into ON, or use a plain JOIN.",
        site.name(tested),
        source.name
    );
    let on = join.on.as_ref().filter(|_| join.using.is_empty());
    let moved = on
        .map(|on| Edit::join_on(source, &format!("{} AND {}", on.written_as_term(), term.written_as_term())));
    Some(Warning::new(
        text,
        moved.into_iter().flat_map(|moved| [moved, Edit::DropCondition { node: term.id }]),
    ))
}
