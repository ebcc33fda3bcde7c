//! Which sources are in view, and so how fully a source or a column must be named.

use std::rc::Rc;

use crate::parse::tree::{Column, Core, Origin, Source};
use crate::probe::Prober;
use crate::schema::Profile;

const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
const SHORT_ALIAS: usize = 2;

pub struct Wording<'a> {
    pub(super) sources: Vec<Rc<Source>>,
    outer: Option<&'a Wording<'a>>,
    /// For what columns hold.
    pub(super) prober: &'a Prober<'a>,
}

impl<'a> Wording<'a> {
    /// With no source in view.
    pub fn new(prober: &'a Prober<'a>) -> Self {
        Self { sources: Vec::new(), outer: None, prober }
    }

    pub fn within(&self, core: &Core) -> Wording<'_> {
        Wording { sources: core.sources().cloned().collect(), outer: Some(self), prober: self.prober }
    }

    pub(super) fn of_table(&self, table: &Rc<Source>) -> Self {
        Self { sources: vec![Rc::clone(table)], ..Self::new(self.prober) }
    }

    /// Only the form of a column's values is put into words, and the sample has that.
    pub(super) fn sample<'o>(&self, origin: &'o Origin) -> Option<&'o Profile> {
        origin.table.sample(origin.column, self.prober)
    }

    pub(super) fn has_several_sources(&self) -> bool {
        self.sources.len() > 1
    }

    pub(super) fn column_name(&self, column: &Column) -> String {
        if self.has(&column.source) && !self.has_several_sources() {
            return column.name.clone();
        }
        let owner = self.source_name(&column.source);
        let possessive = if owner.ends_with('s') { "'" } else { "'s" };
        format!("{owner}{possessive} {}", column.name)
    }

    /// Its own name, with more words where the same table is used twice.
    pub(super) fn source_name(&self, source: &Source) -> String {
        let name = self.name_in_own_query(source);
        if !self.has(source) && self.has_namesake(source) {
            return format!("the outer {name}");
        }
        name
    }

    fn name_in_own_query(&self, source: &Source) -> String {
        if let Some(outer) = self.outer
            && !self.has(source)
        {
            return outer.name_in_own_query(source);
        }
        let name = source.full_name();
        if !self.has_namesake(source) {
            return name;
        }
        let place = self
            .sources
            .iter()
            .take_while(|other| other.id != source.id)
            .filter(|other| other.full_name() == name)
            .count();
        match (&source.alias, ORDINALS.get(place)) {
            // A longer alias, such as `manager`, says more than its place.
            (Some(alias), ordinal) if alias.len() > SHORT_ALIAS || ordinal.is_none() => {
                format!("{name} {alias}")
            }
            (_, Some(ordinal)) => format!("the {ordinal} {name}"),
            (_, None) => name,
        }
    }

    fn has(&self, source: &Source) -> bool {
        self.sources.iter().any(|own| own.id == source.id)
    }

    fn has_namesake(&self, source: &Source) -> bool {
        self.sources.iter().any(|other| other.id != source.id && other.full_name() == source.full_name())
    }
}
