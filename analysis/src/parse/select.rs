//! Resolves a SELECT: its steps, outputs, groups and limits.

use std::rc::Rc;

use sqlite3_parser::ast::{self, OneSelect, ResultColumn};

use super::scope::Scope;
use super::tree::*;
use super::{Resolver, WithName};
use crate::error::Result;
use crate::sql_text::unquoted;

impl Resolver<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, outer: Option<&Scope>) -> Result<Rc<Select>> {
        let outer_names = self.with_names.len();
        let resolved = self.deeper(|this| this.clauses(select, outer))?;
        self.with_names.truncate(outer_names);
        Ok(self.record_select(resolved))
    }

    fn clauses(&mut self, select: &ast::Select, outer: Option<&Scope>) -> Result<Select> {
        let with = self.with(select.with.as_ref(), outer)?;
        let (mut cores, order) =
            self.cores(&select.body.select, select.order_by.unwrap_or_default(), outer)?;
        let mut resolved = Select { with, first: cores.remove(0), order, ..Select::default() };
        resolved.combined.extend(cores.into_iter().map(|row| (CompoundOperator::UnionAll, row)));
        for compound in select.body.compounds.iter().flatten() {
            let (cores, _) = self.cores(&compound.select, &[], outer)?;
            resolved.combined.extend(cores.into_iter().map(|core| (compound.operator, core)));
        }
        if let Some(limit) = select.limit {
            let no_names = Scope::of(&[], None);
            resolved.limit = Some(self.expression(&limit.expr, &no_names)?);
            resolved.offset = self.optional(limit.offset.as_ref(), &no_names)?;
        }
        Ok(resolved)
    }

    pub(super) fn record_select(&mut self, select: Select) -> Rc<Select> {
        let select = Rc::new(select);
        if self.in_view.is_none() {
            self.found.selects.push(Rc::clone(&select));
        }
        select
    }

    pub(super) fn with(&mut self, with: Option<&ast::With>, outer: Option<&Scope>) -> Result<Vec<Rc<Step>>> {
        let mut steps = Vec::new();
        for definition in with.iter().flat_map(|with| with.ctes) {
            let name = unquoted(definition.tbl_name.0);
            let place = self.with_names.len();
            self.with_names.push(WithName { name: name.clone(), step: None, used_by_itself: false });
            let form = StepForm::With { lists_columns: definition.columns.is_some() };
            let mut step = self.step(name, form, definition.select, outer)?;
            step.is_recursive = self.with_names[place].used_by_itself;
            if let Some(columns) = definition.columns {
                step.columns = columns.iter().map(|column| unquoted(column.col_name.0)).collect();
            }
            let step = self.record_step(step);
            self.with_names[place].step = Some(Rc::clone(&step));
            steps.push(step);
        }
        Ok(steps)
    }

    pub(super) fn step(
        &mut self,
        name: String,
        form: StepForm,
        select: &ast::Select,
        outer: Option<&Scope>,
    ) -> Result<Step> {
        let nodes_before = self.node_count;
        let select = self.select(select, outer)?;
        let mut columns = Vec::new();
        for (output, number) in select.first.outputs.iter().zip(1..) {
            columns.push(output.name().map_or_else(|| format!("column{number}"), str::to_owned));
        }
        Ok(Step { name, columns, select, form, is_recursive: false, size: self.node_count - nodes_before })
    }

    pub(super) fn record_step(&mut self, step: Step) -> Rc<Step> {
        let step = Rc::new(step);
        if self.in_view.is_none() {
            self.found.steps.push(Rc::clone(&step));
        }
        step
    }

    /// One core, or for VALUES one for each row. The ORDER BY is resolved here, as it uses the core's names.
    fn cores(
        &mut self,
        select: &OneSelect,
        order: &[ast::SortedColumn],
        outer: Option<&Scope>,
    ) -> Result<(Vec<Core>, Vec<Order>)> {
        match select {
            OneSelect::Values(rows) => {
                let cores = rows.iter().map(|row| self.row_of_values(row, outer)).collect::<Result<_>>()?;
                Ok((cores, Vec::new()))
            }
            OneSelect::Select {
                distinctness,
                columns,
                from,
                where_clause,
                group_by,
                having,
                window_clause,
            } => {
                let mut sources = Vec::new();
                let from = self.from(from.as_ref(), &mut sources, outer)?;
                let scope =
                    Scope { windows: window_clause.unwrap_or_default(), ..Scope::of(&sources, outer) };
                let outputs = self.outputs(columns, &scope)?;
                let scope = Scope { outputs: &outputs, ..scope };
                let groups = self.groups(group_by.unwrap_or_default(), &scope)?;
                let filter = self.optional(*where_clause, &scope)?;
                let having = self.optional(*having, &scope)?;
                let order = self.order(order, &scope)?;
                let distinct = *distinctness == Some(ast::Distinctness::Distinct);
                Ok((vec![Core { distinct, outputs, from, filter, groups, having }], order))
            }
        }
    }

    fn row_of_values(&mut self, row: &[ast::Expr], outer: Option<&Scope>) -> Result<Core> {
        let values = self.list(row, &Scope::of(&[], outer))?;
        Ok(Core { outputs: values.into_iter().map(Output::of).collect(), ..Core::default() })
    }

    fn groups(&mut self, terms: &[ast::Expr], scope: &Scope) -> Result<Vec<Expr>> {
        let mut groups = Vec::new();
        for term in terms {
            groups.push(match scope.output_at(term) {
                Some(place) => self.copy_of(scope.outputs, place, &term.to_string())?,
                None => self.expression(term, scope)?,
            });
        }
        Ok(groups)
    }

    pub(super) fn outputs(&mut self, columns: &[ResultColumn], scope: &Scope) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for column in columns {
            match column {
                ResultColumn::Expr(expr, alias) => outputs.push(self.output(expr, alias.as_ref(), scope)?),
                ResultColumn::Star => outputs.extend(self.star("*".into(), scope.sources.iter())?),
                ResultColumn::TableStar(name) => {
                    outputs
                        .extend(self.star(format!("{}.*", name.0), scope.sources_called(&unquoted(name.0)))?);
                }
            }
        }
        Ok(outputs)
    }

    fn output(&mut self, expr: &ast::Expr, alias: Option<&ast::As>, scope: &Scope) -> Result<Output> {
        let nodes_before = self.node_count;
        let expr = self.expression(expr, scope)?;
        let alias = alias.map(|alias| unquoted(alias_token(alias).0));
        Ok(Output { alias, size: self.node_count - nodes_before, ..Output::of(expr) })
    }

    fn star<'s>(
        &mut self,
        written: String,
        sources: impl Iterator<Item = &'s Rc<Source>>,
    ) -> Result<Vec<Output>> {
        let mut written_star = Some(written);
        let mut outputs = Vec::new();
        for source in sources {
            let mut columns: Vec<Expr> = source.star_columns().into_iter().map(Expr::from).collect();
            if columns.is_empty() {
                columns.push(Expr::leaf(Op::Star));
            }
            self.count_nodes(columns.len())?;
            for column in columns {
                let size = 1 + column.column().map_or(0, Column::size_of_definition);
                outputs.push(Output {
                    from_star: true,
                    written_star: written_star.take(),
                    size,
                    ..Output::of(column)
                });
            }
        }
        Ok(outputs)
    }
}

/// The name, whether or not AS stands before it.
pub fn alias_token<'a, 'b>(alias: &'a ast::As<'b>) -> &'a ast::Name<'b> {
    let (ast::As::As(name) | ast::As::Elided(name)) = alias;
    name
}
