//! How the rows of one table find a row of another: by a declared key, or by columns that the data bears out.

use super::Table;
use super::inferred_links::inferred_links;
use crate::probe::Prober;

/// Each row of the child has at most one row of the parent that is equal in these columns.
#[derive(Clone)]
pub struct Link {
    /// The child's column, and the parent's.
    pub columns: Vec<(usize, usize)>,
    pub is_inferred: bool,
}

impl Link {
    pub fn condition(&self, child: &Table, parent: &Table) -> String {
        let equality = |&(ours, theirs)| format!("{} = {}", child.qualified(ours), parent.qualified(theirs));
        self.columns.iter().map(equality).collect::<Vec<_>>().join(" AND ")
    }
}

impl Table {
    /// The declared links to `parent`. If the two tables declare none, those that the data bears out.
    pub fn links_to(&self, parent: &Self, prober: &Prober) -> Vec<Link> {
        if !self.declared_joins(parent).is_empty() || std::ptr::eq(self, parent) {
            return self.declared_links(parent);
        }
        if let Some(known) = self.learnt.inferred_links.borrow().get(&parent.sql_name()) {
            return known.clone();
        }
        let links = inferred_links(self, parent, prober);
        // What was not found for lack of time may yet be.
        if prober.may_read_a_whole_table() {
            self.learnt.inferred_links.borrow_mut().insert(parent.sql_name(), links.clone());
        }
        links
    }

    /// The condition of each inferred link between the two tables, in either direction.
    pub fn inferred_joins(&self, other: &Self, prober: &Prober) -> Vec<String> {
        let inferred = |child: &Self, parent: &Self| {
            child.links_to(parent, prober).into_iter().filter(|link| link.is_inferred)
        };
        let ours: Vec<Link> = inferred(self, other).collect();
        let mut joins: Vec<String> = ours.iter().map(|link| link.condition(self, other)).collect();
        for link in inferred(other, self) {
            let is_mirrored = |our: &Link| link.columns.iter().all(|&(a, b)| our.columns.contains(&(b, a)));
            if !ours.iter().any(is_mirrored) {
                joins.push(link.condition(other, self));
            }
        }
        // As a comment, the mark does no harm where the condition is copied into SQL.
        joins.into_iter().map(|join| format!("{join} /* inferred */")).collect()
    }

    fn declared_links(&self, parent: &Self) -> Vec<Link> {
        let mut links = Vec::new();
        for key in self.foreign_keys.iter().filter(|key| key.parent.eq_ignore_ascii_case(&parent.name)) {
            let theirs: Option<Vec<usize>> =
                key.parent_columns.iter().map(|name| parent.column_number(name)).collect();
            if let Some(theirs) = theirs {
                links.push(Link {
                    columns: key.columns.iter().copied().zip(theirs).collect(),
                    is_inferred: false,
                });
            }
        }
        links
    }

    /// By a declared key, or by its data.
    pub fn is_unique(&self, column: usize, prober: &Prober) -> bool {
        if self.unique_keys.iter().any(|key| key[..] == [column]) {
            return true;
        }
        // The sample rules out most columns, with no need to read the rest.
        if self.sample(column, prober).is_none_or(|sample| sample.distinct != Some(sample.rows)) {
            return false;
        }
        let Some(profile) = self.profile(column, prober).filter(|profile| profile.is_whole) else {
            return false;
        };
        if profile.distinct.is_some() {
            return profile.is_unique();
        }
        let (table, name) = self.sql_names(column);
        self.count_once(&format!("SELECT count(DISTINCT {name}) FROM {table}"), prober)
            == Some(profile.rows as i64)
    }
}
