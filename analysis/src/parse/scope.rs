//! The names that an expression can use.

use std::rc::Rc;

use sqlite3_parser::ast::{self, Literal};

use super::tree::{Column, Output, Relation, Source};

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub sources: &'a [Rc<Source>],
    pub outputs: &'a [Output],
    pub windows: &'a [ast::WindowDef<'a>],
    pub outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub fn of(sources: &'a [Rc<Source>], outer: Option<&'a Self>) -> Self {
        Self { sources, outputs: &[], windows: &[], outer }
    }

    pub fn sources_called(&self, name: &str) -> impl Iterator<Item = &'a Rc<Source>> {
        self.sources
            .iter()
            .filter(move |source| source.alias.as_ref().unwrap_or(&source.name).eq_ignore_ascii_case(name))
    }

    /// The output that a bare number stands for, in GROUP BY or ORDER BY.
    pub fn output_at(&self, term: &ast::Expr) -> Option<usize> {
        let ast::Expr::Literal(Literal::Numeric(number)) = term else { return None };
        number.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < self.outputs.len())
    }

    pub fn output_called(&self, name: &str) -> Option<usize> {
        self.outputs
            .iter()
            .position(|output| output.alias.as_ref().is_some_and(|alias| alias.eq_ignore_ascii_case(name)))
    }

    pub fn column(&self, table: Option<&str>, name: &str) -> Option<Column> {
        let sources: Vec<&Rc<Source>> = match table {
            Some(table) => self.sources_called(table).collect(),
            None => self.sources.iter().collect(),
        };
        if let Some(declared) = sources.iter().find_map(|source| source.column(name)) {
            return Some(declared);
        }
        // Any table has a rowid, and an unknown one may have any column.
        let is_rowid = ["rowid", "oid", "_rowid_"].iter().any(|rowid| name.eq_ignore_ascii_case(rowid));
        let source =
            sources.iter().find(|source| is_rowid || matches!(source.relation, Relation::Unknown))?;
        Some(Column::new(source, name, None))
    }

    /// Inside a function's ORDER BY, a number or an alias does not stand for an output.
    pub fn without_outputs(&self) -> Self {
        Self { outputs: &[], ..*self }
    }
}
