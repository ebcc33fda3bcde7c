//! Parses SQL with SQLite's own grammar, and resolves its aliases, steps, views and subqueries to real columns.

mod as_selects;
mod expression;
mod print;
mod select;
pub mod tree;

pub use as_selects::AsSelects;
pub use print::{Sql, symbol};

use std::collections::HashMap;
use std::rc::Rc;

use sqlite3_parser::ast::{self, Cmd, Stmt};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use crate::error::{Error, Result};
use crate::schema::Subject;
use crate::sql_text::{unquoted, with_explicit_offsets};
use expression::Scope;
use tree::*;

/// Nodes in the tree, counting a name as all that it stands for. Whatever reads the tree is bounded by this.
const MOST_NODES: usize = 200_000;
/// A little above what SQLite itself allows.
const DEEPEST: usize = 1100;

pub fn parse(subject: Subject, sql: &str) -> Result<Statement> {
    let (bump, sql) = (Bump::new(), &with_explicit_offsets(sql));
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
    let found = Statement {
        action: Action::Select,
        selects: Vec::new(),
        steps: Vec::new(),
        tables: Vec::new(),
        aliases: Vec::new(),
        only_planned,
    };
    let mut resolver = Resolver {
        subject,
        found,
        visible: Vec::new(),
        views: HashMap::new(),
        in_view: false,
        sources: 0,
        nodes: 0,
        depth: 0,
    };
    resolver.found.action = resolver.statement(&statement, sql)?;
    Ok(resolver.found)
}

struct Resolver<'a> {
    subject: Subject<'a>,
    found: Statement,
    /// The WITH names in scope, innermost last.
    visible: Vec<Visible>,
    views: HashMap<String, Option<Rc<Select>>>,
    /// What is inside a view is not the author's, so it is neither explained nor checked.
    in_view: bool,
    sources: usize,
    nodes: usize,
    depth: usize,
}

struct Visible {
    name: String,
    /// `None` while its own query is being resolved.
    step: Option<Rc<Step>>,
    used_by_itself: bool,
}

impl Resolver<'_> {
    fn statement(&mut self, statement: &Stmt, sql: &str) -> Result<Action> {
        match statement {
            Stmt::Select(select) => self.select(select, None).map(|_| Action::Select),
            Stmt::Insert { with, or_conflict, tbl_name, columns, body, returning } => {
                self.with(with.as_ref(), None)?;
                let change = self.change(tbl_name, *or_conflict, *returning)?;
                let columns =
                    columns.iter().flat_map(|names| names.iter()).map(|name| unquoted(name.0)).collect();
                let ast::InsertBody::Select(select, upsert) = body else {
                    return Ok(Action::Insert { change, columns, has_rows: false, upserts: Vec::new() });
                };
                let upserts = std::iter::successors(*upsert, |upsert| upsert.next);
                let upserts =
                    upserts.map(|upsert| self.upsert(upsert, &change.target)).collect::<Result<_>>()?;
                self.select(select, None)?;
                Ok(Action::Insert { change, columns, has_rows: true, upserts })
            }
            Stmt::Update { with, or_conflict, tbl_name, sets, from, where_clause, returning, .. } => {
                self.with(with.as_ref(), None)?;
                let change = self.change(tbl_name, *or_conflict, *returning)?;
                self.changed_rows(&change, sets, from.as_ref(), where_clause.as_ref())?;
                Ok(Action::Update(change))
            }
            Stmt::Delete { with, tbl_name, where_clause, returning, .. } => {
                self.with(with.as_ref(), None)?;
                let change = self.change(tbl_name, None, *returning)?;
                self.changed_rows(&change, &[], None, where_clause.as_ref())?;
                Ok(Action::Delete(change))
            }
            Stmt::Pragma(..) => Ok(Action::Pragma(sql.trim().trim_end_matches(';').into())),
            _ => Err(Error::invalid(
                "only SELECT, INSERT, UPDATE and DELETE can be explained; send one of those",
            )),
        }
    }

    fn change(
        &mut self,
        table: &ast::QualifiedName,
        on_conflict: Option<ast::ResolveType>,
        returning: Option<&[ast::ResultColumn]>,
    ) -> Result<Change> {
        let target = self.named_source(&table.name, table.alias.as_ref(), Vec::new())?;
        let returning =
            self.outputs(returning.unwrap_or_default(), &Scope::of(&[Rc::clone(&target)], None))?;
        Ok(Change { target, on_conflict, returning })
    }

    fn changed_rows(
        &mut self,
        change: &Change,
        sets: &[ast::Set],
        from: Option<&ast::FromClause>,
        filter: Option<&ast::Expr>,
    ) -> Result<()> {
        let mut sources = vec![Rc::clone(&change.target)];
        let mut joins = vec![Join::of(Rc::clone(&change.target))];
        joins.extend(self.from(from, &mut sources, None)?);
        let scope = Scope::of(&sources, None);
        let core = Core {
            outputs: self.assignments(sets, &scope)?,
            from: joins,
            filter: self.optional(filter, &scope)?,
            ..Core::default()
        };
        self.found.selects.push(Rc::new(core.into()));
        Ok(())
    }

    fn assignments(&mut self, sets: &[ast::Set], scope: &Scope) -> Result<Vec<Output>> {
        let mut assignments = Vec::new();
        for set in sets {
            let value = self.expression(&set.expr, scope)?;
            let names: Vec<String> = set.col_names.iter().map(|name| unquoted(name.0)).collect();
            let assign = |name, value| Output { alias: Some(name), ..Output::of(value) };
            match value.op {
                Op::Row if value.operands.len() == names.len() => {
                    assignments.extend(
                        names.into_iter().zip(value.operands).map(|(name, value)| assign(name, value)),
                    );
                }
                _ => assignments.push(assign(names.join(" and "), value)),
            }
        }
        Ok(assignments)
    }

    fn upsert(&mut self, upsert: &ast::Upsert, target: &Rc<Source>) -> Result<Upsert> {
        let sources = [
            Rc::clone(target),
            self.source("the new row".into(), Some("excluded".into()), Relation::Open, Vec::new()),
        ];
        let scope = Scope::of(&sources, None);
        let clashing = upsert
            .index
            .iter()
            .flat_map(|index| index.targets.iter().map(|it| &it.expr).chain(&index.where_clause));
        let clashing = clashing.map(|column| self.expression(column, &scope)).collect::<Result<_>>()?;
        let ast::UpsertDo::Set { sets, where_clause } = &upsert.do_clause else {
            return Ok(Upsert { clashing, assignments: Vec::new(), filter: None });
        };
        Ok(Upsert {
            clashing,
            assignments: self.assignments(sets, &scope)?,
            filter: self.optional(where_clause.as_ref(), &scope)?,
        })
    }

    /// Counts nodes against the limit.
    fn grow(&mut self, nodes: usize) -> Result<()> {
        self.nodes += nodes;
        if self.nodes > MOST_NODES {
            return Err(Error::invalid(
                "the SQL is too large to put into words; split it into smaller statements",
            ));
        }
        Ok(())
    }

    fn deeper<T>(&mut self, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.grow(1)?;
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
