//! Resolves a FROM: its joins, and the table, view or step that each name stands for.

use std::mem;
use std::rc::Rc;

use sqlite3_parser::ast::{self, Cmd, JoinConstraint, JoinOperator, JoinType, SelectTable, Stmt};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use super::Resolver;
use super::scope::Scope;
use super::select::alias_token;
use super::tree::*;
use crate::error::Result;
use crate::schema::{Kind, Table};
use crate::sql_text::{unquoted, with_explicit_offsets};

impl Resolver<'_> {
    /// Adds the clause's sources to `sources`, and gives its joins.
    pub(super) fn from(
        &mut self,
        from: Option<&ast::FromClause>,
        sources: &mut Vec<Rc<Source>>,
        outer: Option<&Scope>,
    ) -> Result<Vec<Join>> {
        let Some(ast::FromClause { select: Some(first), joins: rest, .. }) = from else {
            return Ok(Vec::new());
        };
        let mut joins = vec![self.join(first, sources, outer)?];
        for written in rest.iter().flatten() {
            joins.push(self.join(&written.table, sources, outer)?);
        }
        // The conditions come second, as an ON may name a table that stands after it.
        for (join, written) in joins[1..].iter_mut().zip(rest.iter().flatten()) {
            join.kind = join_kind(keywords(written));
            join.is_natural = keywords(written).contains(JoinType::NATURAL);
            self.add_condition(join, written, &Scope::of(sources, outer))?;
        }
        Ok(joins)
    }

    fn add_condition(
        &mut self,
        join: &mut Join,
        written: &ast::JoinedSelectTable,
        scope: &Scope,
    ) -> Result<()> {
        let shared: Vec<String> = match &written.constraint {
            Some(JoinConstraint::On(condition)) => {
                join.on = Some(self.expression(condition, scope)?);
                return Ok(());
            }
            Some(JoinConstraint::Using(names)) => names.iter().map(|name| unquoted(name.0)).collect(),
            None if join.is_natural => join.source.column_names().into_iter().map(String::from).collect(),
            None => return Ok(()),
        };
        self.count_nodes(shared.len() * scope.sources.len())?;
        let mut equalities = Vec::new();
        for name in shared {
            if let Some(equality) = equal_by_name(&name, &join.source, scope.sources) {
                equalities.push(equality);
                join.using.push(name);
            }
        }
        join.on = equalities.into_iter().reduce(Expr::and);
        Ok(())
    }

    /// A join whose kind and condition are not yet filled in.
    fn join(
        &mut self,
        table: &SelectTable,
        sources: &mut Vec<Rc<Source>>,
        outer: Option<&Scope>,
    ) -> Result<Join> {
        let source = match table {
            SelectTable::Table(table, alias, _) => {
                self.named_source(table, alias.as_ref().map(alias_token), Vec::new())?
            }
            SelectTable::TableCall(table, arguments, alias) => {
                let arguments = self.list(arguments.unwrap_or_default(), &Scope::of(sources, outer))?;
                self.named_source(table, alias.as_ref().map(alias_token), arguments)?
            }
            SelectTable::Select(select, alias) => {
                let mut step =
                    self.step(String::new(), StepForm::InFrom { has_alias: alias.is_some() }, select, outer)?;
                // Named afterwards, so that its number follows those of the steps inside it.
                step.name = match alias {
                    Some(alias) => unquoted(alias_token(alias).0),
                    None => format!("step {}", self.found.steps.len() + 1),
                };
                let step = self.record_step(step);
                Rc::new(self.source(step.name.clone(), None, Relation::Step(step)))
            }
            SelectTable::Sub(inner, _) => {
                let mut nested = self.deeper(|this| this.from(Some(inner), sources, outer))?;
                let mut first = nested.remove(0);
                first.nested.extend(nested);
                return Ok(first);
            }
        };
        sources.push(Rc::clone(&source));
        Ok(Join::of(source))
    }

    pub(super) fn named_source(
        &mut self,
        name: &ast::QualifiedName,
        alias: Option<&ast::Name>,
        arguments: Vec<Expr>,
    ) -> Result<Rc<Source>> {
        let (database, written) =
            (name.db_name.as_ref().map(|database| unquoted(database.0)), unquoted(name.name.0));
        let relation = match &database {
            Some(database) => self.stored(self.subject.table_in(Some(database), &written)),
            None => self.relation(&written)?,
        };
        let name = match &relation {
            Relation::Stored(table, _) => table.name.clone(),
            _ => written,
        };
        let alias = alias.map(|alias| unquoted(alias.0));
        if let Some(alias) = &alias {
            self.found.aliases.push((alias.clone(), name.clone()));
        }
        Ok(Rc::new(Source { database, arguments, ..self.source(name, alias, relation) }))
    }

    pub(super) fn source(&mut self, name: String, alias: Option<String>, relation: Relation) -> Source {
        self.source_count += 1;
        Source { id: self.source_count, name, alias, database: None, relation, arguments: Vec::new() }
    }

    /// A WITH name hides a table of the same name.
    fn relation(&mut self, name: &str) -> Result<Relation> {
        if let Some(with) = self.with_names.iter_mut().rfind(|with| with.name.eq_ignore_ascii_case(name)) {
            let Some(step) = with.step.clone() else {
                with.used_by_itself = true;
                self.count_nodes(1)?;
                return Ok(Relation::Unknown);
            };
            self.count_nodes(step.size)?;
            return Ok(Relation::Step(step));
        }
        let beside_the_view = self.in_view.as_ref().and_then(|view| self.subject.table_beside(view, name));
        Ok(self.stored(beside_the_view.or_else(|| self.subject.table(name))))
    }

    fn stored(&mut self, table: Option<Rc<Table>>) -> Relation {
        let Some(table) = table else { return Relation::Unknown };
        let name = table.full_name();
        if self.in_view.is_none() && !self.found.tables.contains(&name) {
            self.found.tables.push(name);
        }
        let query = if table.kind == Kind::View { self.view(&table) } else { None };
        Relation::Stored(table, query)
    }

    /// A view that cannot be resolved is still a source, but its columns have no known origin.
    fn view(&mut self, view: &Rc<Table>) -> Option<Rc<Select>> {
        if let Some(known) = self.views.get(&view.sql_name()) {
            return known.clone();
        }
        // A view that reads itself finds this entry, and so goes no deeper.
        self.views.insert(view.sql_name(), None);
        let query = self.query_of_view(view);
        self.views.insert(view.sql_name(), query.clone());
        query
    }

    fn query_of_view(&mut self, view: &Rc<Table>) -> Option<Rc<Select>> {
        let sql = with_explicit_offsets(&view.sql);
        let bump = Bump::new();
        let parsed = Parser::new(&bump, sql.as_bytes()).next();
        let Ok(Some(Cmd::Stmt(Stmt::CreateView { select, .. }))) = parsed else { return None };

        let outer_names = mem::take(&mut self.with_names);
        let outer_view = self.in_view.replace(Rc::clone(view));
        let query = self.select(select, None);
        self.with_names = outer_names;
        self.in_view = outer_view;
        query.ok().filter(|query| query.first.outputs.len() == view.columns.len())
    }
}

/// The words before JOIN.
fn keywords(written: &ast::JoinedSelectTable) -> JoinType {
    match written.operator {
        JoinOperator::TypedJoin(Some(keywords)) => keywords,
        _ => JoinType::empty(),
    }
}

fn join_kind(keywords: JoinType) -> JoinKind {
    match (keywords.contains(JoinType::LEFT), keywords.contains(JoinType::RIGHT)) {
        (true, true) => JoinKind::Full,
        (true, false) => JoinKind::Left,
        (false, true) => JoinKind::Right,
        (false, false) if keywords.contains(JoinType::CROSS) => JoinKind::Cross,
        (false, false) => JoinKind::Inner,
    }
}

/// The equality that USING or NATURAL stands for, with the first earlier source that has the column.
fn equal_by_name(name: &str, joined: &Rc<Source>, sources: &[Rc<Source>]) -> Option<Expr> {
    let mut earlier = sources.iter().take_while(|source| source.id != joined.id);
    let left = earlier.find_map(|source| source.column(name))?;
    Some(Expr::binary(left.into(), Operator::Equals, joined.column(name)?.into()))
}
