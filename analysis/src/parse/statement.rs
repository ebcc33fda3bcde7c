//! Resolves a whole statement, and the clauses that only INSERT, UPDATE and DELETE have.

use std::iter::successors;
use std::rc::Rc;

use sqlite3_parser::ast::{self, Stmt};

use super::Resolver;
use super::scope::Scope;
use super::tree::*;
use crate::error::{Error, Result};
use crate::sql_text::unquoted;

impl Resolver<'_> {
    pub(super) fn statement(&mut self, statement: &Stmt, sql: &str) -> Result<Action> {
        match statement {
            Stmt::Select(select) => {
                self.select(select, None)?;
                Ok(Action::Select)
            }
            Stmt::Insert { with, or_conflict, tbl_name, columns, body, returning } => {
                self.with(with.as_ref(), None)?;
                let change = self.change(tbl_name, *or_conflict, *returning)?;
                let columns = columns.iter().flat_map(|names| names.iter()).map(|name| unquoted(name.0));
                self.insert(change, columns.collect(), body)
            }
            Stmt::Update { with, or_conflict, tbl_name, sets, from, where_clause, returning, .. } => {
                self.with(with.as_ref(), None)?;
                let mut change = self.change(tbl_name, *or_conflict, *returning)?;
                self.changed_rows(&mut change, sets, from.as_ref(), where_clause.as_ref())?;
                Ok(Action::Update(change))
            }
            Stmt::Delete { with, tbl_name, where_clause, returning, .. } => {
                self.with(with.as_ref(), None)?;
                let mut change = self.change(tbl_name, None, *returning)?;
                self.changed_rows(&mut change, &[], None, where_clause.as_ref())?;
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
        let target = self.named_source(table, table.alias.as_ref(), Vec::new())?;
        let sources = [Rc::clone(&target)];
        let returning = self.outputs(returning.unwrap_or_default(), &Scope::of(&sources, None))?;
        Ok(Change { target, assignments: Vec::new(), on_conflict, returning })
    }

    fn insert(&mut self, change: Change, columns: Vec<String>, body: &ast::InsertBody) -> Result<Action> {
        let ast::InsertBody::Select(rows, first_upsert) = body else {
            return Ok(Action::Insert { change, columns, has_rows: false, upserts: Vec::new() });
        };
        let mut upserts = Vec::new();
        for upsert in successors(*first_upsert, |upsert| upsert.next) {
            upserts.push(self.upsert(upsert, &change.target)?);
        }
        // Resolved last, so that it is the statement's outermost SELECT.
        self.select(rows, None)?;
        Ok(Action::Insert { change, columns, has_rows: true, upserts })
    }

    fn upsert(&mut self, upsert: &ast::Upsert, target: &Rc<Source>) -> Result<Upsert> {
        let new_row = Rc::new(self.source("the new row".into(), Some("excluded".into()), Relation::Unknown));
        let sources = [Rc::clone(target), new_row];
        let scope = Scope::of(&sources, None);
        let mut resolved = Upsert { clashing: Vec::new(), assignments: Vec::new(), filter: None };
        if let Some(index) = &upsert.index {
            let columns = index.targets.iter().map(|target| &target.expr);
            resolved.clashing = self.list(columns.chain(&index.where_clause), &scope)?;
        }
        if let ast::UpsertDo::Set { sets, where_clause } = &upsert.do_clause {
            resolved.assignments = self.assignments(sets, &scope)?;
            resolved.filter = self.optional(where_clause.as_ref(), &scope)?;
        }
        Ok(resolved)
    }

    /// Fills in the assignments, and records the SELECT of their values from the rows that would change.
    fn changed_rows(
        &mut self,
        change: &mut Change,
        sets: &[ast::Set],
        from: Option<&ast::FromClause>,
        filter: Option<&ast::Expr>,
    ) -> Result<()> {
        let mut sources = vec![Rc::clone(&change.target)];
        let mut joins = vec![Join::of(Rc::clone(&change.target))];
        joins.extend(self.from(from, &mut sources, None)?);
        let scope = Scope::of(&sources, None);
        change.assignments = self.assignments(sets, &scope)?;
        let outputs = change.assignments.iter().map(as_output).collect();
        let filter = self.optional(filter, &scope)?;
        self.record_select(Core { outputs, from: joins, filter, ..Core::default() }.into());
        Ok(())
    }

    fn assignments(&mut self, sets: &[ast::Set], scope: &Scope) -> Result<Vec<Assignment>> {
        let mut assignments = Vec::new();
        for set in sets {
            let value = self.expression(&set.expr, scope)?;
            let columns: Vec<String> = set.col_names.iter().map(|name| unquoted(name.0)).collect();
            if matches!(value.op, Op::Row) && value.operands.len() == columns.len() {
                for (column, value) in columns.into_iter().zip(value.operands) {
                    assignments.push(Assignment { columns: vec![column], value });
                }
            } else {
                assignments.push(Assignment { columns, value });
            }
        }
        Ok(assignments)
    }
}

/// A subquery that fills several columns cannot be an output. As an EXISTS it still has its names and its plan.
fn as_output(assignment: &Assignment) -> Output {
    match &assignment.value.op {
        Op::Scalar(select) if assignment.columns.len() > 1 => {
            Output::of(Expr::leaf(Op::Exists(Rc::clone(select))))
        }
        _ => Output::of(assignment.value.clone()),
    }
}
