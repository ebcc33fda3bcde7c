//! A join that looks up one row of another table: by less or more than its key, or where some rows have none.

use std::rc::Rc;

use super::cleaning::none_of;
use super::keys;
use super::site::Site;
use super::warning::Warning;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::Link;
use crate::sql_text::identifier;
use crate::text::listed;

/// With more unmatched rows than this share, the join itself is in doubt.
const MOSTLY: f64 = 0.7;

/// The equalities in a join's ON between its own source and one other.
struct Matching<'a> {
    other: &'a Rc<Source>,
    /// The column of the join's own source, and the other's.
    columns: Vec<(&'a Column, &'a Column)>,
    /// The other terms of the ON.
    rest: Vec<&'a Expr>,
}

impl<'a> Matching<'a> {
    fn of(join: &'a Join) -> Option<Self> {
        let (mut columns, mut rest) = (Vec::new(), Vec::new());
        for term in join.on.as_ref()?.terms(Operator::And) {
            let sides = match term.parts() {
                (Op::Binary(Operator::Equals), [left, right]) => left.column().zip(right.column()),
                _ => None,
            };
            match sides {
                Some((a, b)) if a.source.id == join.source.id && b.source.id != a.source.id => {
                    columns.push((a, b))
                }
                Some((a, b)) if b.source.id == join.source.id && b.source.id != a.source.id => {
                    columns.push((b, a))
                }
                _ => rest.push(term),
            }
        }
        let other = &columns.first()?.1.source;
        columns.iter().all(|(_, theirs)| theirs.source.id == other.id).then_some(Self {
            other,
            columns,
            rest,
        })
    }
}

/// A link between the two sources of a join.
struct Key<'a> {
    link: Link,
    child: &'a Rc<Source>,
    parent: &'a Rc<Source>,
}

impl Key<'_> {
    /// The child's column, and the parent's.
    fn columns(&self) -> Vec<(Column, Column)> {
        let column = |source: &Rc<Source>, number: usize| {
            Column::new(source, source.column_names()[number], Some(number))
        };
        self.link
            .columns
            .iter()
            .map(|&(ours, theirs)| (column(self.child, ours), column(self.parent, theirs)))
            .collect()
    }

    fn has(&self, (a, b): (&Column, &Column)) -> bool {
        self.columns()
            .iter()
            .any(|(ours, theirs)| (ours.is(a) && theirs.is(b)) || (ours.is(b) && theirs.is(a)))
    }

    /// In the author's names.
    fn condition(&self) -> String {
        let equality = |(ours, theirs): (Column, Column)| {
            format!("{} = {}", Expr::from(ours).written(), Expr::from(theirs).written())
        };
        self.columns().into_iter().map(equality).collect::<Vec<_>>().join(" AND ")
    }

    fn in_words(&self) -> String {
        let kind = if self.link.is_inferred { "the key that the data bears out" } else { "the declared key" };
        format!("{kind}, {}", self.condition())
    }

    fn cure(&self, join: &Join, matching: &Matching) -> Edit {
        let columns = self.columns();
        if !join.using.is_empty()
            && columns.iter().all(|(ours, theirs)| ours.name.eq_ignore_ascii_case(&theirs.name))
        {
            let names: Vec<String> = columns.iter().map(|(ours, _)| identifier(&ours.name)).collect();
            return Edit::ChangeJoinCondition {
                source: join.source.id,
                sql: format!("USING ({})", names.join(", ")),
            };
        }
        let rest = matching.rest.iter().map(|term| format!(" AND {}", term.written_as_term()));
        Edit::join_on(&join.source, &(self.condition() + &rest.collect::<String>()))
    }
}

/// The one link between the two sources, if they are different tables.
fn only_key<'a>(site: &Site, a: &'a Rc<Source>, b: &'a Rc<Source>) -> Option<Key<'a>> {
    if Rc::ptr_eq(a.table()?, b.table()?) {
        return None;
    }
    for (child, parent) in [(a, b), (b, a)] {
        let mut links = site.links(child.table()?, parent.table()?);
        match links.len() {
            0 => {}
            1 => return Some(Key { link: links.pop()?, child, parent }),
            _ => return None,
        }
    }
    None
}

/// SQL for the one way to join the two, in the author's names.
pub fn only_condition(site: &Site, a: &Rc<Source>, b: &Rc<Source>) -> Option<String> {
    Some(only_key(site, a, b)?.condition())
}

pub fn not_by_its_key(site: &Site, join: &Join) -> Option<Warning> {
    let matching = Matching::of(join)?;
    if join.is_natural {
        return on_more_than_its_key(site, join, &matching);
    }
    let finds_one =
        |from: &Source, to: &Source| keys::determined(site, site.core, &[from.id], &[]).contains(&to.id);
    if finds_one(&join.source, matching.other) || finds_one(matching.other, &join.source) {
        return None;
    }
    let key = only_key(site, &join.source, matching.other)?;
    // An author who tests the rest of the key in some other way knows of it.
    let mut tested = site.core.conditions().into_iter().flat_map(Expr::columns);
    let unmatched: Vec<Column> = key
        .columns()
        .into_iter()
        .map(|(_, theirs)| theirs)
        .filter(|theirs| !matching.columns.iter().any(|(a, b)| a.is(theirs) || b.is(theirs)))
        .collect();
    if unmatched.is_empty() || tested.any(|column| unmatched.iter().any(|theirs| theirs.is(column))) {
        return None;
    }
    // Pairing each row with all those of the same customer, say, may be meant, unless the pairs are added up.
    let is_part_of_key = matching.columns.iter().all(|&pair| key.has(pair));
    let adds_up = site
        .nodes()
        .any(|node| matches!(node.function(), Some("sum" | "total" | "avg")) && node.reads(key.child));
    if !is_part_of_key && !adds_up {
        return None;
    }
    let names: Vec<String> = matching.columns.iter().map(|(own, _)| identifier(&own.name)).collect();
    let (child, parent) = (&key.child.name, &key.parent.name);
    let text = format!(
        "Joined on {} alone, each row of {child} is paired with several rows of {parent}, and is taken in \
         once for each. Join on {}.",
        listed(&names, "and"),
        key.in_words()
    );
    Some(Warning::suspicion(text, [key.cure(join, &matching)]))
}

/// A NATURAL JOIN also matches columns that only happen to share a name.
fn on_more_than_its_key(site: &Site, join: &Join, matching: &Matching) -> Option<Warning> {
    let key = only_key(site, &join.source, matching.other)?;
    let extra = matching.columns.iter().filter(|&&pair| !key.has(pair));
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
    Some(Warning::suspicion(text, [key.cure(join, matching)]))
}

/// An inner join that is there only to label rows, and loses those that have no label.
pub fn drops_rows(site: &Site, join: &Join) -> Option<Warning> {
    let matching =
        Matching::of(join).filter(|matching| join.kind == JoinKind::Inner && matching.rest.is_empty())?;
    let [(own, other)] = matching.columns[..] else { return None };
    // Where nothing is left, keeping the unmatched rows is no cure.
    if site.outcome.is_some() && !site.found_something() {
        return None;
    }
    let (child, parent, kind) = if only_labels(site, &own.source) && site.is_unique(&own.origin()?) {
        (other, own, JoinKind::Left)
    } else if site.core.from.len() == 2
        && only_labels(site, &other.source)
        && site.is_unique(&other.origin()?)
    {
        (own, other, JoinKind::Right)
    } else {
        return None;
    };
    parent.source.table()?;
    let (ours, theirs) = (child.origin()?, parent.origin()?);
    // Of two tables with a row each for the same things, one may well be meant to pick from the other.
    if site.is_unique(&ours) && ours.table.references(ours.column).is_empty() {
        return None;
    }
    let profile = site.profile(&ours).filter(|profile| profile.is_whole)?;
    let ((table, column), (parent_table, key)) = (ours.sql_names(), theirs.sql_names());
    let mut test = format!("{column} NOT IN (SELECT {key} FROM {parent_table} WHERE {key} IS NOT NULL)");
    // A row that names nothing has no label to lose.
    if !profile.markers.is_empty() {
        test += &format!(" AND {}", none_of(&column, &profile.markers));
    }
    let unmatched = site.count_once(&ours, &format!("SELECT count(*) FROM {table} WHERE {test}"))?;
    let is_notable = unmatched as f64 > notable_share(site, child, parent) * profile.rows as f64;
    if !is_notable || unmatched == profile.present() {
        return None;
    }
    if unmatched as f64 > MOSTLY * profile.present() as f64 {
        let (rows, key) = (profile.rows, theirs.qualified());
        let text = format!(
            "{unmatched} of the {rows} rows of {table} have no match for {column} in {key}. Check that \
             these are the columns to join on."
        );
        return Some(Warning {
            test: vec![Edit::ChangeJoinKind { source: join.source.id, kind }],
            ..text.into()
        });
    }
    let keyword = if kind == JoinKind::Left { "LEFT" } else { "RIGHT" };
    let text = format!(
        "{unmatched} of the {} rows of {table} have no match for {column} in {}, and the join drops them. \
         Use {keyword} JOIN to keep them.",
        profile.rows,
        theirs.qualified()
    );
    Some(Warning::suspicion(text, [Edit::ChangeJoinKind { source: join.source.id, kind }]))
}

/// The share of unmatched rows that is worth a warning. Grouped by their label alone, they would only be one
/// more group, which is seldom missed where the label is a category.
fn notable_share(site: &Site, child: &Column, parent: &Column) -> f64 {
    let grouped = site.core.grouped_columns();
    if grouped.is_empty() || grouped.iter().any(|column| column.is(child)) {
        return 0.0;
    }
    // In a ranking, that group would take the place of a real one.
    if site.select.limit.is_some() {
        return 1.0;
    }
    let labels = grouped.iter().filter(|column| column.source.id == parent.source.id);
    if labels.filter_map(|label| label.origin()).all(|label| site.is_category(&label)) { 0.25 } else { 0.01 }
}

/// Its columns are shown as they are, and nothing is picked or calculated by them.
fn only_labels(site: &Site, source: &Source) -> bool {
    let core = site.core;
    let shown: Vec<&Expr> =
        core.outputs.iter().map(|output| &output.expr).filter(|expr| expr.reads(source)).collect();
    let picks_rows = core.filter.iter().chain(&core.having).any(|clause| clause.reads(source));
    !shown.is_empty() && !picks_rows && shown.iter().all(|expr| expr.column().is_some())
}
