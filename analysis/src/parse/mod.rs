//! Parses SQL with SQLite's own grammar, and resolves its aliases, steps, views and subqueries to real columns.
//!
//! The result is a [`tree`]. `statement`, `select`, `from` and `expression` each resolve that part of the
//! grammar, and `print` writes a tree as SQL again.

mod as_selects;
mod expression;
mod from;
mod print;
mod scope;
mod select;
mod statement;
pub mod tree;

pub use as_selects::AsSelects;
pub(crate) use print::{Edit, Sql, like_keyword, symbol};

use std::collections::HashMap;
use std::rc::Rc;

use sqlite3_parser::ast::Cmd;
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use crate::error::{Error, Result};
use crate::schema::{Subject, Table};
use crate::sql_text::with_explicit_offsets;
use tree::{Action, Select, Statement, Step};

/// Nodes in the tree, counting a name as all that it stands for. Whatever reads the tree is bounded by this.
const MOST_NODES: usize = 200_000;
/// A little above what SQLite itself allows.
const DEEPEST: usize = 1100;

pub fn parse(subject: Subject, sql: &str) -> Result<Statement> {
    let sql = with_explicit_offsets(sql);
    let bump = Bump::new();
    let mut parser = Parser::new(&bump, sql.as_bytes());
    let syntax = |error| Error::invalid(format!("syntax error: {error}; write SQLite's dialect"));
    let (statement, only_planned) = match parser.next().map_err(syntax)? {
        Some(Cmd::Stmt(statement)) => (statement, false),
        Some(Cmd::Explain(statement) | Cmd::ExplainQueryPlan(statement)) => (statement, true),
        None => return Err(Error::invalid("the SQL is empty; send one statement")),
    };
    if parser.next().map_err(syntax)?.is_some() {
        return Err(Error::invalid("send one statement at a time; this SQL has several"));
    }
    let mut resolver = Resolver::new(subject);
    let action = resolver.statement(&statement, &sql)?;
    Ok(Statement { action, only_planned, ..resolver.found })
}

struct Resolver<'a> {
    subject: Subject<'a>,
    /// The parts of the statement that have been met so far.
    found: Statement,
    /// The WITH names in scope, innermost last.
    with_names: Vec<WithName>,
    /// The query of each view that has been met. `None` if it cannot be resolved.
    views: HashMap<String, Option<Rc<Select>>>,
    /// The view being resolved. What is inside it is not the author's, so it is neither explained nor checked.
    in_view: Option<Rc<Table>>,
    source_count: usize,
    expression_count: usize,
    node_count: usize,
    depth: usize,
}

struct WithName {
    name: String,
    /// `None` while its own query is being resolved.
    step: Option<Rc<Step>>,
    used_by_itself: bool,
}

impl<'a> Resolver<'a> {
    fn new(subject: Subject<'a>) -> Self {
        let found = Statement {
            action: Action::Select,
            selects: Vec::new(),
            steps: Vec::new(),
            tables: Vec::new(),
            aliases: Vec::new(),
            only_planned: false,
        };
        Self {
            subject,
            found,
            with_names: Vec::new(),
            views: HashMap::new(),
            in_view: None,
            source_count: 0,
            expression_count: 0,
            node_count: 0,
            depth: 0,
        }
    }

    /// Counts nodes against the limit.
    fn count_nodes(&mut self, nodes: usize) -> Result<()> {
        self.node_count += nodes;
        if self.node_count > MOST_NODES {
            return Err(Error::invalid(
                "the SQL is too large to put into words; split it into smaller statements",
            ));
        }
        Ok(())
    }

    /// Resolves a nested part, within the limit on depth.
    fn deeper<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.count_nodes(1)?;
        if self.depth == DEEPEST {
            return Err(Error::invalid(
                "the SQL is nested too deeply to put into words; flatten it, or name its parts with WITH",
            ));
        }
        self.depth += 1;
        let resolved = resolve(self);
        self.depth -= 1;
        resolved
    }
}
