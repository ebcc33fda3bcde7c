//! Which sources are in view, and so how fully a source or a column must be named.

use std::rc::Rc;

use crate::parse::tree::{Column, Core, Source};

#[derive(Default)]
pub struct Wording<'a> {
    pub(super) sources: Vec<Rc<Source>>,
    outer: Option<&'a Wording<'a>>,
}

impl Wording<'_> {
    pub fn within(&self, core: &Core) -> Wording<'_> {
        Wording { sources: core.sources().cloned().collect(), outer: Some(self) }
    }

    pub(super) fn of_table(table: &Rc<Source>) -> Self {
        Self { sources: vec![Rc::clone(table)], outer: None }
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
        match &source.alias {
            Some(alias) if self.has_namesake(source) => format!("{} {alias}", source.name),
            _ => source.name.clone(),
        }
    }

    fn has(&self, source: &Source) -> bool {
        self.sources.iter().any(|own| own.id == source.id)
    }

    fn has_namesake(&self, source: &Source) -> bool {
        self.sources.iter().any(|other| other.id != source.id && other.name == source.name)
    }
}
