//! Resolves a SELECT: its steps, sources, joins and outputs.

use std::rc::Rc;

use sqlite3_parser::ast::{
    self, Cmd, JoinConstraint, JoinOperator, JoinType, OneSelect, ResultColumn, SelectTable, Stmt,
};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use super::expression::Scope;
use super::tree::*;
use super::{Resolver, Visible};
use crate::error::Result;
use crate::schema::{Kind, Table};
use crate::sql_text::{unquoted, with_explicit_offsets};

impl Resolver<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, outer: Option<&Scope>) -> Result<Rc<Select>> {
        self.deeper(|this| {
            let visible = this.visible.len();
            this.with(select.with.as_ref(), outer)?;
            let order = select.order_by.unwrap_or_default();
            let (mut cores, order) = this.cores(&select.body.select, order, outer)?;
            let mut resolved = Select { first: cores.remove(0), order, ..Select::default() };
            resolved.combined.extend(cores.into_iter().map(|row| (CompoundOperator::UnionAll, row)));
            for compound in select.body.compounds.iter().flatten() {
                let (cores, _) = this.cores(&compound.select, &[], outer)?;
                resolved.combined.extend(cores.into_iter().map(|core| (compound.operator, core)));
            }
            let nothing = Scope::of(&[], None);
            resolved.limit = this.optional(select.limit.map(|limit| &limit.expr), &nothing)?;
            resolved.offset =
                this.optional(select.limit.and_then(|limit| limit.offset.as_ref()), &nothing)?;
            this.visible.truncate(visible);
            Ok(this.record(resolved))
        })
    }

    pub(super) fn record(&mut self, select: Select) -> Rc<Select> {
        let select = Rc::new(select);
        self.found.selects.extend((!self.in_view).then(|| Rc::clone(&select)));
        select
    }

    pub(super) fn with(&mut self, with: Option<&ast::With>, outer: Option<&Scope>) -> Result<()> {
        for definition in with.iter().flat_map(|with| with.ctes) {
            let (name, place) = (unquoted(definition.tbl_name.0), self.visible.len());
            self.visible.push(Visible { name: name.clone(), step: None, used_by_itself: false });
            let mut step = self.step(name, definition.select, outer)?;
            step.is_recursive = self.visible[place].used_by_itself;
            if let Some(columns) = definition.columns {
                step.columns = columns.iter().map(|column| unquoted(column.col_name.0)).collect();
            }
            self.visible[place].step = Some(self.record_step(step));
        }
        Ok(())
    }

    fn step(&mut self, name: String, select: &ast::Select, outer: Option<&Scope>) -> Result<Step> {
        let before = self.nodes;
        let select = self.select(select, outer)?;
        let outputs = select.first.outputs.iter().zip(1..);
        let columns = outputs
            .map(|(output, place)| output.name().map_or(format!("column{place}"), str::to_owned))
            .collect();
        Ok(Step { name, columns, select, is_recursive: false, size: self.nodes - before })
    }

    fn record_step(&mut self, step: Step) -> Rc<Step> {
        let step = Rc::new(step);
        self.found.steps.extend((!self.in_view).then(|| Rc::clone(&step)));
        step
    }

    /// One core, or for VALUES one a row, with the ORDER BY that sees its names.
    fn cores(
        &mut self,
        select: &OneSelect,
        order: &[ast::SortedColumn],
        outer: Option<&Scope>,
    ) -> Result<(Vec<Core>, Vec<Order>)> {
        let (distinctness, columns, from, filter, groups, having, windows) = match select {
            OneSelect::Select {
                distinctness,
                columns,
                from,
                where_clause,
                group_by,
                having,
                window_clause,
            } => (distinctness, columns, from, where_clause, group_by, having, window_clause),
            OneSelect::Values(rows) => {
                let row = |values| {
                    Ok(self.list(values, &Scope::of(&[], outer))?.into_iter().map(Output::of).collect())
                };
                let rows = rows.iter().map(|row| &row[..]).map(row);
                return Ok((
                    rows.map(|outputs: Result<_>| Ok(Core { outputs: outputs?, ..Core::default() }))
                        .collect::<Result<_>>()?,
                    Vec::new(),
                ));
            }
        };
        let mut sources = Vec::new();
        let from = self.from(from.as_ref(), &mut sources, outer)?;
        let scope = Scope { windows: windows.unwrap_or_default(), ..Scope::of(&sources, outer) };
        let outputs = self.outputs(columns, &scope)?;
        let scope = Scope { outputs: &outputs, ..scope };
        let groups = groups.unwrap_or_default().iter().map(|term| match scope.output_at(term) {
            Some(place) => self.copy_of(&outputs[place]),
            None => self.expression(term, &scope),
        });
        let groups = groups.collect::<Result<_>>()?;
        let (filter, having) = (self.optional(*filter, &scope)?, self.optional(*having, &scope)?);
        let order = self.order(order, &scope)?;
        let distinct = *distinctness == Some(ast::Distinctness::Distinct);
        Ok((vec![Core { distinct, outputs, from, filter, groups, having }], order))
    }

    pub(super) fn outputs(&mut self, columns: &[ResultColumn], scope: &Scope) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for column in columns {
            let sources = match column {
                ResultColumn::Star => scope.sources.iter().collect(),
                ResultColumn::TableStar(name) => scope.sources_called(&unquoted(name.0)).collect::<Vec<_>>(),
                ResultColumn::Expr(expr, alias) => {
                    let before = self.nodes;
                    let expr = self.expression(expr, scope)?;
                    outputs.push(Output {
                        expr,
                        alias: alias.as_ref().map(alias_name),
                        from_star: false,
                        size: self.nodes - before,
                    });
                    continue;
                }
            };
            for source in sources {
                let names = source.column_names().into_iter().enumerate().filter(|(_, (_, shown))| *shown);
                let column = |(number, (name, _)): (usize, (&str, bool))| Column {
                    source: Rc::clone(source),
                    name: name.into(),
                    number: Some(number),
                };
                let mut columns: Vec<Op> = names.map(column).map(Op::Column).collect();
                columns.extend(columns.is_empty().then(|| Op::Verbatim("*".into())));
                self.grow(columns.len())?;
                outputs.extend(
                    columns
                        .into_iter()
                        .map(|column| Output { from_star: true, ..Output::of(Expr::leaf(column)) }),
                );
            }
        }
        Ok(outputs)
    }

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
        for joined in rest.iter().flatten() {
            joins.push(self.join(&joined.table, sources, outer)?);
        }
        // An ON may name a table that comes after it.
        for (join, joined) in joins[1..].iter_mut().zip(rest.iter().flatten()) {
            let flags = if let JoinOperator::TypedJoin(Some(flags)) = joined.operator {
                flags
            } else {
                JoinType::empty()
            };
            join.kind = match (flags.contains(JoinType::LEFT), flags.contains(JoinType::RIGHT)) {
                (true, true) => JoinKind::Full,
                (true, false) => JoinKind::Left,
                (false, true) => JoinKind::Right,
                _ if flags.contains(JoinType::CROSS) => JoinKind::Cross,
                _ => JoinKind::Inner,
            };
            let shared: Vec<String> = match &joined.constraint {
                Some(JoinConstraint::On(condition)) => {
                    join.on = Some(self.expression(condition, &Scope::of(sources, outer))?);
                    continue;
                }
                Some(JoinConstraint::Using(names)) => names.iter().map(|name| unquoted(name.0)).collect(),
                None if flags.contains(JoinType::NATURAL) => {
                    join.source.column_names().iter().map(|it| it.0.into()).collect()
                }
                None => continue,
            };
            self.grow(shared.len() * sources.len())?;
            join.on = equal_by_name(&shared, &join.source, sources);
        }
        Ok(joins)
    }

    fn join(
        &mut self,
        table: &SelectTable,
        sources: &mut Vec<Rc<Source>>,
        outer: Option<&Scope>,
    ) -> Result<Join> {
        let source = match table {
            SelectTable::Table(table, alias, _) => {
                self.named_source(&table.name, alias.as_ref().map(alias_token), Vec::new())?
            }
            SelectTable::TableCall(table, arguments, alias) => {
                let arguments = self.list(arguments.unwrap_or_default(), &Scope::of(sources, outer))?;
                self.named_source(&table.name, alias.as_ref().map(alias_token), arguments)?
            }
            SelectTable::Select(select, alias) => {
                let mut step = self.step(String::new(), select, outer)?;
                step.name =
                    alias.as_ref().map_or_else(|| format!("step {}", self.found.steps.len() + 1), alias_name);
                let step = self.record_step(step);
                self.source(step.name.clone(), None, Relation::Step(step), Vec::new())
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
        name: &ast::Name,
        alias: Option<&ast::Name>,
        arguments: Vec<Expr>,
    ) -> Result<Rc<Source>> {
        let (mut name, alias) = (unquoted(name.0), alias.map(|alias| unquoted(alias.0)));
        let relation =
            if let Some(visible) = self.visible.iter_mut().rfind(|it| it.name.eq_ignore_ascii_case(&name)) {
                visible.used_by_itself |= visible.step.is_none();
                let step = visible.step.clone();
                self.grow(step.as_ref().map_or(1, |step| step.size))?;
                step.map_or(Relation::Open, Relation::Step)
            } else if let Some(table) = self.subject.table(&name) {
                name.clone_from(&table.name);
                if !self.in_view && !self.found.tables.contains(&name) {
                    self.found.tables.push(name.clone());
                }
                let view = self.view(&table);
                Relation::Stored(table, view)
            } else {
                Relation::Open
            };
        self.found.aliases.extend(alias.clone().map(|alias| (alias, name.clone())));
        Ok(self.source(name, alias, relation, arguments))
    }

    pub(super) fn source(
        &mut self,
        name: String,
        alias: Option<String>,
        relation: Relation,
        arguments: Vec<Expr>,
    ) -> Rc<Source> {
        self.sources += 1;
        Rc::new(Source { id: self.sources, name, alias, relation, arguments })
    }

    /// A view that cannot be resolved is still a source. Its columns only have no known origin.
    fn view(&mut self, table: &Table) -> Option<Rc<Select>> {
        if table.kind != Kind::View {
            return None;
        }
        if let Some(known) = self.views.get(&table.name) {
            return known.clone();
        }
        self.views.insert(table.name.clone(), None);
        let (bump, sql) = (Bump::new(), with_explicit_offsets(&table.sql));
        let Cmd::Stmt(Stmt::CreateView { select, .. }) = Parser::new(&bump, sql.as_bytes()).next().ok()??
        else {
            return None;
        };
        let outside = (std::mem::take(&mut self.visible), std::mem::replace(&mut self.in_view, true));
        let resolved =
            self.select(select, None).ok().filter(|it| it.first.outputs.len() == table.columns.len());
        (self.visible, self.in_view) = outside;
        self.views.insert(table.name.clone(), resolved.clone());
        resolved
    }
}

/// The condition that USING or NATURAL stands for.
fn equal_by_name(names: &[String], right: &Rc<Source>, sources: &[Rc<Source>]) -> Option<Expr> {
    let equalities = names.iter().filter_map(|name| {
        let left = sources
            .iter()
            .take_while(|source| source.id != right.id)
            .find_map(|source| source.column(name))?;
        let [left, right] = [left, right.column(name)?].map(|column| Expr::leaf(Op::Column(column)));
        Some(Expr::binary(left, Operator::Equals, right))
    });
    equalities.reduce(|all, next| Expr::binary(all, Operator::And, next))
}

fn alias_token<'a, 'b>(alias: &'a ast::As<'b>) -> &'a ast::Name<'b> {
    let (ast::As::As(name) | ast::As::Elided(name)) = alias;
    name
}

fn alias_name(alias: &ast::As) -> String {
    unquoted(alias_token(alias).0)
}
