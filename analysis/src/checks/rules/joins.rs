//! Rules for join conditions that are missing or use the wrong columns.

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::checks::base::keys::{self, JoinEqualities};
use crate::checks::base::{Check, Rule, SelectContext, Warning};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Shape;
use crate::sql_text::identifier;
use crate::text::listed;
use crate::words::stems;

pub const MISSING_JOIN_CONDITION: Rule = Rule {
    name: "missing-join-condition",
    finds: "No condition connects two tables.",
    why: "Every row is paired with every row.",
    check: Check::EachSelect(missing_join_condition),
    examples: "
        wrong: SELECT name, freight FROM customers, orders
        warns: Add orders.customer_id = customers.id
        fixed: SELECT name, freight FROM customers c JOIN orders ON customer_id = c.id
        right: SELECT id, freight / whole FROM orders, (SELECT sum(freight) whole FROM orders)
        right: SELECT c.id, p.id FROM customers c CROSS JOIN products p",
};

fn missing_join_condition(cx: &SelectContext) -> Option<Warning> {
    let core = cx.core;
    let joins = core.joins();
    if joins.len() < 2 {
        return None;
    }
    // No condition is needed for a source with one row, a CROSS JOIN, or a table-valued function.
    let single_rows = keys::determined(cx, core, &[], &[]);
    let needs_a_condition = |join: &&Join| {
        join.kind != JoinKind::Cross
            && join.source.arguments.is_empty()
            && !single_rows.contains(&join.source.id)
    };
    let mut sources = joins.into_iter().filter(needs_a_condition).map(|join| &join.source);
    let first = sources.next()?;
    let connected = connected_to(core, first);
    let unconnected = sources.find(|source| !connected.contains(&source.id))?;

    let others = core.sources().filter(|source| connected.contains(&source.id));
    let conditions: Vec<String> = others
        .filter_map(|source| JoinKey::between(cx, unconnected, source))
        .map(|key| key.condition())
        .collect();
    let fix = if let [only] = &conditions[..] { Edit::add_condition(core, only.clone()) } else { None };
    let condition = if conditions.is_empty() { "a join condition".into() } else { listed(&conditions, "or") };
    let text = format!(
        "No condition joins {} to {}, so every row is paired with every row. \
         Add {condition}, or write CROSS JOIN if that is meant.",
        unconnected.name, first.name
    );
    Some(Warning::with_fix(text, fix))
}

/// The sources that conditions or a function's arguments connect to `start`, directly or through other sources.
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

/// The sources that a term reads. That includes its subqueries' conditions, which may connect two outer sources.
fn sources_in(term: &Expr) -> BTreeSet<usize> {
    let subqueries = term.nodes().filter_map(Expr::subquery);
    let inner_terms = subqueries.flat_map(Select::cores).flat_map(Core::conditions);
    inner_terms.chain([term]).flat_map(Expr::columns).map(|column| column.source.id).collect()
}

pub const WRONG_JOIN_COLUMNS: Rule = Rule {
    name: "wrong-join-columns",
    finds: "A join goes against a declared foreign key, or its two columns have no value in common.",
    why: "It pairs unrelated rows, or none.",
    check: Check::Custom(wrong_join_columns),
    examples: "
        wrong: SELECT name, freight FROM customers c JOIN orders o ON o.id = c.id
        warns: Join on orders.customer_id = customers.id
        fixed: SELECT name, freight FROM customers c JOIN orders o ON o.customer_id = c.id
        right: SELECT a.name, b.name FROM customers a JOIN customers b ON a.referred_by = b.id
        wrong: SELECT name, stars FROM products p JOIN reviews r ON r.customer_id = p.id
        warns: reviews.customer_id refers to customers.id
        advised: SELECT name, stars FROM customers c JOIN reviews r ON r.customer_id = c.id WHERE stars = 4
        gives: SELECT 'Cai', 4
        right: SELECT o.id, r.id FROM orders o JOIN reviews r USING (customer_id)
        wrong: SELECT count(*) FROM weather JOIN airports ON city = dest
        warns: no value in common. Join on
        fixed: SELECT 5",
};

fn wrong_join_columns(cx: &SelectContext) -> Vec<Warning> {
    let pairs = cx.core.conditions().into_iter().flat_map(Expr::nodes).filter_map(ColumnPair::matched_by);
    let (on_keys, others): (Vec<ColumnPair>, Vec<ColumnPair>) = pairs.partition(|pair| pair.follows_keys(cx));
    let mut warnings = Vec::new();
    for pair in &others {
        // If the two tables are also joined on their key, another equality is only a filter.
        let is_filter = on_keys.iter().any(|proper| proper.has_same_tables(pair));
        if !is_filter && let Some(text) = foreign_key_conflict(pair) {
            warnings.push(Warning::with_fix(text, pair.by_key(cx).and_then(|key| pair.replaced_by(&key))));
        } else if let Some(warning) = no_common_value(cx, pair) {
            warnings.push(warning.with_fix_only_if(!is_filter));
        }
    }
    warnings
}

/// Two stored columns that the query matches, by `=` or by IN with a subquery.
struct ColumnPair<'a> {
    node: &'a Expr,
    left: Origin,
    right: Origin,
}

impl<'a> ColumnPair<'a> {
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

    /// Whether the two are the same column, or foreign keys lead from both to the same column.
    fn follows_keys(&self, cx: &SelectContext) -> bool {
        let (of_left, of_right) = (with_parents(cx, &self.left), with_parents(cx, &self.right));
        of_left.iter().any(|column| of_right.contains(column))
    }

    fn has_same_tables(&self, other: &Self) -> bool {
        let ours = [&self.left.table.name, &self.right.table.name];
        let (left, right) = (&other.left.table.name, &other.right.table.name);
        ours == [left, right] || ours == [right, left]
    }

    /// The condition for the foreign key between the two tables.
    fn by_key(&self, cx: &SelectContext) -> Option<String> {
        let [left, right] = &self.node.operands[..] else { return None };
        Some(JoinKey::between(cx, &left.column()?.source, &right.column()?.source)?.condition())
    }

    /// The condition with one side changed to the only other text column of its table that shares values with the
    /// other side.
    fn by_values(&self, cx: &SelectContext) -> Option<String> {
        let [left, right] = &self.node.operands[..] else { return None };
        let mut conditions = Vec::new();
        for (kept, changed) in [(left, right), (right, left)] {
            let ours = kept.origin().filter(|origin| cx.shape_of_column(origin) == Some(Shape::Text))?;
            for column in changed.column()?.source.star_columns() {
                if column.origin().is_some_and(|theirs| {
                    cx.shape_of_column(&theirs) == Some(Shape::Text)
                        && overlap(cx, &ours, &theirs) == Some(true)
                }) {
                    conditions.push(format!("{} = {}", kept.written(), Expr::from(column).written()));
                }
            }
        }
        conditions.pop().filter(|_| conditions.is_empty())
    }

    fn replaced_by(&self, condition: &str) -> Option<Edit> {
        let sql = if condition.contains(" AND ") { format!("({condition})") } else { condition.into() };
        // The equality behind a USING is not in the SQL, so it cannot be replaced.
        if self.node.id == Expr::NOT_WRITTEN { None } else { Some(Edit::replace(self.node, sql)) }
    }

    fn as_sql(&self) -> String {
        format!("{} = {}", self.left, self.right)
    }
}

fn foreign_key_conflict(pair: &ColumnPair) -> Option<String> {
    let (ColumnPair { left, right, .. }, join) = (pair, pair.as_sql());
    let declared = left.table.declared_joins(&right.table);
    if !declared.is_empty() && (is_key(left) || is_key(right)) {
        let instead = listed(&declared, "or");
        return Some(format!("The join {join} goes against the declared foreign key. Join on {instead}."));
    }
    for (column, other) in [(left, right), (right, left)] {
        if is_key(other)
            && let Some((table, name)) = column.references().first()
        {
            return Some(format!(
                "The join {join} goes against a declared foreign key: {column} refers to {table}.{name}. Join \
                 through that."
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

fn no_common_value(cx: &SelectContext, pair: &ColumnPair) -> Option<Warning> {
    let shapes = [cx.shape_of_column(&pair.left)?, cx.shape_of_column(&pair.right)?];
    // Dates in different forms may be the right columns. Other rules convert them.
    let are_other_dates = shapes.iter().all(|shape| shape.is_date_in_any_form()) && shapes[0] != shapes[1];
    if are_other_dates || shapes.contains(&Shape::Unknown) || overlap(cx, &pair.left, &pair.right)? {
        return None;
    }
    let problem =
        format!("The join {} matches nothing, as the two columns have no value in common", pair.as_sql());
    // A column of dates is not a mistake for a key.
    let other_condition = || pair.by_key(cx).or_else(|| pair.by_values(cx));
    Some(match if shapes[0].is_date_in_any_form() { None } else { other_condition() } {
        Some(condition) => {
            Warning::with_fix(format!("{problem}. Join on {condition}."), pair.replaced_by(&condition))
        }
        None => Warning::new(format!("{problem}. get_schema shows what each column holds.")),
    })
}

fn overlap(cx: &SelectContext, ours: &Origin, theirs: &Origin) -> Option<bool> {
    let ((left, left_column), (right, right_column)) = (ours.sql_names(), theirs.sql_names());
    let shared = format!("SELECT 1 FROM {left} WHERE {left_column} IN (SELECT {right_column} FROM {right})");
    Some(cx.cached_count(ours, &format!("SELECT EXISTS ({shared})"))? > 0)
}

fn is_key(origin: &Origin) -> bool {
    origin.is_primary_key() || !origin.references().is_empty()
}

/// Whether the column is a primary key that is named after its own table, as `Track.TrackId` is.
fn is_own_id(origin: &Origin) -> bool {
    let (table, name) = (stems(&origin.table.name), stems(&origin.table.columns[origin.column].name));
    origin.is_primary_key() && name.len() > table.len() && table.is_subset(&name)
}

/// The column, and all the columns that it refers to through a chain of foreign keys.
fn with_parents(cx: &SelectContext, origin: &Origin) -> Vec<Origin> {
    let (mut found, mut pending) = (Vec::new(), vec![origin.clone()]);
    while let Some(child) = pending.pop() {
        if found.contains(&child) {
            continue;
        }
        for (table, name) in child.references() {
            if let Some(table) = cx.statement.subject.sibling_table(&child.table, table)
                && let Some(column) = table.column_number(name)
            {
                pending.push(Origin { table, column });
            }
        }
        found.push(child);
    }
    found
}

pub const JOIN_NOT_ON_KEY: Rule = Rule {
    name: "join-not-on-key",
    finds: "A join uses only a part of the key between two tables, or a NATURAL JOIN uses more than the key.",
    why: "The first repeats rows, and the second drops them.",
    check: Check::EachJoin(join_not_on_key),
    examples: "
        wrong: SELECT sky, sum(hours) FROM flights JOIN weather USING (day) GROUP BY sky
        warns: Joined on day alone
        fixed: SELECT sky, sum(hours) FROM flights JOIN weather USING (dest, day) GROUP BY sky
        wrong: SELECT a.country, a.amount - b.amount FROM revenue a JOIN revenue b ON b.month = '2024-01' WHERE a.month = '2024-02' AND a.amount > b.amount
        warns: Add b.country = a.country
        fixed: VALUES ('Chile', 10), ('Kenya', 10)",
};

fn join_not_on_key(cx: &SelectContext, join: &Join) -> Option<Warning> {
    part_of_a_link(cx, join).or_else(|| shared_column_left_out(cx, join))
}

fn either_determines_the_other(cx: &SelectContext, a: &Source, b: &Source) -> bool {
    let determines =
        |from: &Source, to: &Source| keys::determined(cx, cx.core, &[from.id], &[]).contains(&to.id);
    determines(a, b) || determines(b, a)
}

/// Two tables share a column that the join does not mention, and that would make it match single rows.
fn shared_column_left_out(cx: &SelectContext, join: &Join) -> Option<Warning> {
    let (core, on) = (cx.core, join.on.as_ref().filter(|_| join.using.is_empty())?);
    let reads_both = |other: &&Rc<Source>| {
        other.id != join.source.id
            && core.conditions().iter().any(|term| term.reads(other) && term.reads(&join.source))
    };
    let other = core.sources().find(reads_both)?;
    if either_determines_the_other(cx, &join.source, other) {
        return None;
    }
    let equated = keys::equalities(core);
    let completes_key = |column: &Column| {
        let is_mentioned = core.conditions().into_iter().flat_map(Expr::columns).any(|used| used.is(column));
        let origin = column.origin().filter(|origin| !is_mentioned && cx.is_category(origin))?;
        let own = equated.iter().filter(|(own, _)| own.source.id == column.source.id);
        let names: Vec<String> = own.map(|(own, _)| identifier(&own.name)).collect();
        let (table, name) = (column.source.table()?.sql_name(), origin.sql_names().1);
        let repeats = |key: String| {
            cx.cached_count(
                &origin,
                &format!("SELECT EXISTS (SELECT 1 FROM {table} GROUP BY {key} HAVING count(*) > 1)"),
            )
        };
        let (key, is_a_measure) = (names.join(", "), cx.shape_of_column(&origin)? == Shape::Real);
        Some(!is_a_measure && !key.is_empty() && repeats(format!("{key}, {name}"))? == 0 && repeats(key)? > 0)
    };
    // Pairs that differ in a column are what the query is after, if it shows that column of both.
    let is_shown = |column: &Column| {
        cx.outputs().chain(&core.groups).flat_map(Expr::columns).any(|shown| shown.is(column))
    };
    let mut shared =
        join.source.star_columns().into_iter().filter_map(|ours| Some((other.column(&ours.name)?, ours)));
    let (theirs, ours) = shared.find(|(theirs, ours)| {
        !(is_shown(ours) && is_shown(theirs))
            && [ours, theirs].into_iter().any(|column| completes_key(column) == Some(true))
    })?;
    let name = identifier(&ours.name);
    let equality = format!("{} = {}", Expr::from(ours).written(), Expr::from(theirs).written());
    let text = format!(
        "The join to {} also pairs rows that differ in {name}. Add {equality}, unless that is meant.",
        join.source.name
    );
    let fix = Edit::join_on(&join.source, &format!("{} AND {equality}", on.written_as_term()));
    Some(Warning::if_fix_matters(text, [fix]).suspected())
}

fn part_of_a_link(cx: &SelectContext, join: &Join) -> Option<Warning> {
    let equalities = JoinEqualities::of(join)?;
    if join.is_natural {
        return natural_join_beyond_key(cx, join, &equalities);
    }
    if either_determines_the_other(cx, &join.source, equalities.other) {
        return None;
    }
    let key = JoinKey::between(cx, &join.source, equalities.other)?;
    // If a condition mentions the rest of the key, the author knows about it.
    let mut tested = cx.core.conditions().into_iter().flat_map(Expr::columns);
    let is_joined_on = |column: &Column| equalities.columns.iter().any(|(a, b)| a.is(column) || b.is(column));
    let unmatched: Vec<&Column> =
        key.columns.iter().map(|(_, theirs)| theirs).filter(|theirs| !is_joined_on(theirs)).collect();
    if unmatched.is_empty() || tested.any(|column| unmatched.iter().any(|theirs| theirs.is(column))) {
        return None;
    }
    // A join on other columns, such as a shared customer, may be intended unless the pairs are added up.
    let is_part_of_key = equalities.columns.iter().all(|&pair| key.has(pair));
    let adds_up = cx
        .nodes()
        .any(|node| matches!(node.function(), Some("sum" | "total" | "avg")) && node.reads(key.child));
    if !is_part_of_key && !adds_up {
        return None;
    }
    let names: Vec<String> = equalities.columns.iter().map(|(own, _)| identifier(&own.name)).collect();
    let (child, parent) = (&key.child.name, &key.parent.name);
    let text = format!(
        "Joined on {} alone, each row of {child} is paired with several rows of {parent}, and is included \
         once for each. Join on {}.",
        listed(&names, "and"),
        key.in_words()
    );
    Some(Warning::if_fix_matters(text, [key.fix(join, &equalities)]))
}

/// A NATURAL JOIN also matches columns that only happen to share a name.
fn natural_join_beyond_key(cx: &SelectContext, join: &Join, equalities: &JoinEqualities) -> Option<Warning> {
    let key = JoinKey::between(cx, &join.source, equalities.other)?;
    let extra = equalities.columns.iter().filter(|&&pair| !key.has(pair));
    let extra: Vec<String> = extra.map(|(own, _)| identifier(&own.name)).collect();
    if extra.is_empty() {
        return None;
    }
    let text = format!(
        "NATURAL JOIN {} also requires {} to be equal, which drops rows. Join on {}.",
        join.source.name,
        listed(&extra, "and"),
        key.in_words()
    );
    Some(Warning::if_fix_matters(text, [key.fix(join, equalities)]))
}

/// The foreign key, declared or inferred, between two sources of a query.
struct JoinKey<'a> {
    child: &'a Rc<Source>,
    parent: &'a Rc<Source>,
    /// Each column of the child, with the parent's column that it refers to.
    columns: Vec<(Column, Column)>,
    is_inferred: bool,
}

impl<'a> JoinKey<'a> {
    /// `None` unless the sources are different tables with exactly one foreign key between them.
    fn between(cx: &SelectContext, a: &'a Rc<Source>, b: &'a Rc<Source>) -> Option<Self> {
        if Rc::ptr_eq(a.table()?, b.table()?) {
            return None;
        }
        let column = |source: &Rc<Source>, number: usize| {
            Column::new(source, source.column_names()[number], Some(number))
        };
        for (child, parent) in [(a, b), (b, a)] {
            let links = cx.links(child.table()?, parent.table()?);
            let link = match &links[..] {
                [] => continue,
                [only] => only,
                _ => return None,
            };
            let columns =
                link.columns.iter().map(|&(ours, theirs)| (column(child, ours), column(parent, theirs)));
            return Some(Self { child, parent, columns: columns.collect(), is_inferred: link.is_inferred });
        }
        None
    }

    fn has(&self, (a, b): (&Column, &Column)) -> bool {
        self.columns.iter().any(|(ours, theirs)| (ours.is(a) && theirs.is(b)) || (ours.is(b) && theirs.is(a)))
    }

    /// SQL for the join condition, with the author's aliases.
    fn condition(&self) -> String {
        let written = |column: &Column| Expr::from(column.clone()).written();
        let equalities =
            self.columns.iter().map(|(ours, theirs)| format!("{} = {}", written(ours), written(theirs)));
        Vec::from_iter(equalities).join(" AND ")
    }

    fn in_words(&self) -> String {
        let kind = if self.is_inferred { "the key inferred from the data" } else { "the declared key" };
        format!("{kind}, {}", self.condition())
    }

    /// Replaces the join's equalities by this key. A USING stays a USING if the names allow it.
    fn fix(&self, join: &Join, equalities: &JoinEqualities) -> Edit {
        let has_same_names =
            self.columns.iter().all(|(ours, theirs)| ours.name.eq_ignore_ascii_case(&theirs.name));
        if !join.using.is_empty() && has_same_names {
            let names: Vec<String> = self.columns.iter().map(|(ours, _)| identifier(&ours.name)).collect();
            let sql = format!("USING ({})", names.join(", "));
            return Edit::ChangeJoinCondition { source: join.source.id, sql };
        }
        let rest = equalities.rest.iter().map(|term| format!(" AND {}", term.written_as_term()));
        Edit::join_on(&join.source, &(self.condition() + &rest.collect::<String>()))
    }
}
