//! A statement with every name resolved: what the explanation and the checks both read.

mod expr;
mod query;
mod source;

use std::rc::Rc;

use sqlite3_parser::ast::ResolveType;
pub(crate) use sqlite3_parser::ast::{CompoundOperator, FrameExclude, FrameMode, LikeOperator, Operator};

use crate::schema::Table;
pub(crate) use expr::*;
pub(crate) use query::*;
pub(crate) use source::*;

pub struct Statement {
    pub action: Action,
    /// Every SELECT that the author wrote, with the outermost last. For UPDATE and DELETE, that one selects
    /// the rows that would change.
    pub selects: Vec<Rc<Select>>,
    /// The WITH clauses and the subqueries in FROM, each after those that it uses.
    pub steps: Vec<Rc<Step>>,
    /// The tables and views that are named.
    pub tables: Vec<String>,
    pub aliases: Aliases,
    /// It starts with EXPLAIN.
    pub only_planned: bool,
}

/// Each alias, and the name that it stands for.
pub type Aliases = Vec<(String, String)>;

pub enum Action {
    Select,
    Insert {
        change: Change,
        columns: Vec<String>,
        has_rows: bool,
        upserts: Vec<Upsert>,
    },
    /// The outermost SELECT also gives the new values.
    Update(Change),
    Delete(Change),
    Pragma(String),
}

pub struct Change {
    pub target: Rc<Source>,
    /// The SET of an UPDATE.
    pub assignments: Vec<Assignment>,
    pub on_conflict: Option<ResolveType>,
    pub returning: Vec<Output>,
}

pub struct Assignment {
    /// More than one in `SET (a, b) = (SELECT ...)`.
    pub columns: Vec<String>,
    pub value: Expr,
}

pub struct Upsert {
    pub clashing: Vec<Expr>,
    /// Empty for DO NOTHING.
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

impl Statement {
    pub(crate) fn outermost(&self) -> Option<&Select> {
        self.selects.last().map(Rc::as_ref)
    }

    /// The tables and views that it names, each as often as it does.
    pub(crate) fn stored_tables(&self) -> impl Iterator<Item = &Rc<Table>> {
        let sources = self.selects.iter().flat_map(|select| select.cores()).flat_map(Core::sources);
        sources.filter_map(
            |source| if let Relation::Stored(table, _) = &source.relation { Some(table) } else { None },
        )
    }

    /// The rows that an INSERT adds, unless it adds DEFAULT VALUES.
    pub(crate) fn inserted(&self) -> Option<&Select> {
        match self.action {
            Action::Insert { has_rows: true, .. } => self.outermost(),
            _ => None,
        }
    }
}
