//! Resolves an expression, looking names up as SQLite does: in the FROM, then among aliases, then outwards.

use std::rc::Rc;

use sqlite3_parser::ast::{self, FrameBound, FrameExclude, FrameMode, Literal, UnaryOperator};

use super::Resolver;
use super::tree::*;
use crate::error::Result;
use crate::sql_text::unquoted;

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

    fn output_called(&self, name: &str) -> Option<usize> {
        self.outputs
            .iter()
            .position(|output| output.alias.as_ref().is_some_and(|alias| alias.eq_ignore_ascii_case(name)))
    }

    fn column(&self, table: Option<&str>, name: &str) -> Option<Column> {
        let sources: Vec<&Rc<Source>> =
            table.map_or_else(|| self.sources.iter().collect(), |table| self.sources_called(table).collect());
        let is_rowid = ["rowid", "oid", "_rowid_"].iter().any(|rowid| name.eq_ignore_ascii_case(rowid));
        sources.iter().find_map(|source| source.column(name)).or_else(|| {
            let source =
                sources.iter().find(|source| is_rowid || matches!(source.relation, Relation::Open))?;
            Some(Column { source: Rc::clone(source), name: name.into(), number: None })
        })
    }
}

impl Resolver<'_> {
    pub(super) fn expression(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<Expr> {
        self.deeper(|this| {
            let (resolved, negated) = this.positive(expr, scope)?;
            Ok(if negated { Expr::new(Op::Not, [resolved]) } else { resolved })
        })
    }

    pub(super) fn optional(&mut self, expr: Option<&ast::Expr>, scope: &Scope) -> Result<Option<Expr>> {
        expr.map(|expr| self.expression(expr, scope)).transpose()
    }

    pub(super) fn list<'e, 'b: 'e>(
        &mut self,
        list: impl IntoIterator<Item = &'e ast::Expr<'b>>,
        scope: &Scope,
    ) -> Result<Vec<Expr>> {
        list.into_iter().map(|expr| self.expression(expr, scope)).collect()
    }

    /// The expression without its NOT, as in NOT IN, and whether it had one.
    fn positive(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<(Expr, bool)> {
        use ast::Expr as Ast;
        const NULL: &ast::Expr = &Ast::Literal(Literal::Null);
        let (op, operands, negated): (Op, Vec<&ast::Expr>, bool) = match expr {
            Ast::Id(ast::Id(name)) | Ast::Name(ast::Name(name)) => {
                return Ok((self.name(None, name, scope)?, false));
            }
            Ast::Qualified(table, name) | Ast::DoublyQualified(_, table, name) => {
                return Ok((self.name(Some(&unquoted(table.0)), name.0, scope)?, false));
            }
            Ast::Parenthesized(inner) if inner.len() == 1 => {
                return Ok((Expr { enclosed: true, ..self.expression(&inner[0], scope)? }, false));
            }
            Ast::Parenthesized(row) => (Op::Row, row.iter().collect(), false),
            Ast::Literal(literal) => (literal_op(literal), vec![], false),
            Ast::Variable(name) if name.starts_with([':', '@', '$']) => {
                (Op::Verbatim((*name).into()), vec![], false)
            }
            Ast::Variable(number) => {
                (Op::Verbatim(format!("?{}", number.trim_start_matches('?'))), vec![], false)
            }
            Ast::Unary(UnaryOperator::Negative, Ast::Literal(Literal::Numeric(number))) => {
                (Op::Number(format!("-{number}")), vec![], false)
            }
            Ast::Unary(operator, operand) => (unary_op(*operator), vec![operand], false),
            Ast::Binary(left, operator, right) => (Op::Binary(*operator), vec![left, right], false),
            Ast::IsNull(value) => (Op::Binary(Operator::Is), vec![value, NULL], false),
            Ast::NotNull(value) => (Op::Binary(Operator::IsNot), vec![value, NULL], false),
            Ast::Between { lhs, not, start, end } => (Op::Between, vec![lhs, start, end], *not),
            Ast::Like { lhs, not, op, rhs, escape } => {
                (Op::Like(*op), [*lhs, rhs].into_iter().chain(*escape).collect(), *not)
            }
            Ast::InList { lhs, not, rhs } => {
                (Op::In, [*lhs].into_iter().chain(rhs.unwrap_or_default()).collect(), *not)
            }
            Ast::InSelect { lhs, not, rhs } => {
                (Op::InSelect(self.select(rhs, Some(scope))?), vec![lhs], *not)
            }
            Ast::InTable { lhs, not, rhs, args } => {
                (Op::InSelect(self.whole_table(rhs, *args, scope)?), vec![lhs], *not)
            }
            Ast::Exists(select) => (Op::Exists(self.select(select, Some(scope))?), vec![], false),
            Ast::Subquery(select) => (Op::Scalar(self.select(select, Some(scope))?), vec![], false),
            Ast::Case { base, when_then_pairs, else_expr } => {
                let branches = when_then_pairs.iter().flat_map(|(when, then)| [when, then]);
                let operands = base.iter().copied().chain(branches).chain([else_expr.unwrap_or(NULL)]);
                (Op::Case { has_base: base.is_some() }, operands.collect(), false)
            }
            Ast::Cast { expr, type_name } => {
                (Op::Cast(type_name.as_ref().map_or("", |it| it.name).to_uppercase()), vec![expr], false)
            }
            Ast::Collate(value, collation) => {
                (Op::Collate(unquoted(collation).to_uppercase()), vec![value], false)
            }
            Ast::FunctionCall { name, distinctness, args, order_by, filter_over } => {
                let mut call = self.call(name, filter_over.as_ref(), scope)?;
                call.distinct = *distinctness == Some(ast::Distinctness::Distinct);
                if let Some(ast::FunctionCallOrder::SortList(order)) = order_by {
                    call.order = self.order(order, &Scope { outputs: &[], ..*scope })?;
                }
                (Op::Call(Rc::new(call)), args.unwrap_or_default().iter().collect(), false)
            }
            Ast::FunctionCallStar { name, filter_over } => {
                (Op::Call(Rc::new(self.call(name, filter_over.as_ref(), scope)?)), vec![], false)
            }
            Ast::Raise(..) => (Op::Verbatim(expr.to_string()), vec![], false),
        };
        Ok((Expr::new(op, self.list(operands, scope)?), negated))
    }

    fn name(&mut self, table: Option<&str>, token: &str, scope: &Scope) -> Result<Expr> {
        let name = unquoted(token);
        for scope in std::iter::successors(Some(scope), |scope| scope.outer) {
            if let Some(column) = scope.column(table, &name) {
                return Ok(Expr::leaf(Op::Column(column)));
            }
            if let Some(place) = scope.output_called(&name).filter(|_| table.is_none()) {
                return self.copy_of(&scope.outputs[place]);
            }
        }
        let is_truth = token.eq_ignore_ascii_case("true") || token.eq_ignore_ascii_case("false");
        Ok(Expr::leaf(if is_truth { Op::Verbatim(token.to_lowercase()) } else { Op::Unresolved(name) }))
    }

    pub(super) fn copy_of(&mut self, output: &Output) -> Result<Expr> {
        self.grow(output.size).map(|()| output.expr.clone())
    }

    /// In ORDER BY alone, an alias comes before a column of the same name.
    pub(super) fn order(&mut self, terms: &[ast::SortedColumn], scope: &Scope) -> Result<Vec<Order>> {
        let order = |term: &ast::SortedColumn| {
            let aliased = if let ast::Expr::Id(name) = &term.expr {
                scope.output_called(&unquoted(name.0))
            } else {
                None
            };
            let output = aliased.or_else(|| scope.output_at(&term.expr));
            let expr = match output {
                Some(place) => self.copy_of(&scope.outputs[place])?,
                None => self.expression(&term.expr, scope)?,
            };
            let nulls_first = term.nulls.map(|nulls| nulls == ast::NullsOrder::First);
            Ok(Order { expr, output, descending: term.order == Some(ast::SortOrder::Desc), nulls_first })
        };
        terms.iter().map(order).collect()
    }

    /// `x IN table` is short for `x IN (SELECT * FROM table)`.
    fn whole_table(
        &mut self,
        table: &ast::QualifiedName,
        arguments: Option<&[ast::Expr]>,
        scope: &Scope,
    ) -> Result<Rc<Select>> {
        let arguments = self.list(arguments.unwrap_or_default(), scope)?;
        let source = self.named_source(&table.name, None, arguments)?;
        let outputs = self.outputs(&[ast::ResultColumn::Star], &Scope::of(&[Rc::clone(&source)], None))?;
        let from = vec![Join::of(source)];
        Ok(self.record(Core { outputs, from, ..Core::default() }.into()))
    }

    fn call(&mut self, name: &ast::Id, tail: Option<&ast::FunctionTail>, scope: &Scope) -> Result<Call> {
        let filter = self.optional(tail.and_then(|tail| tail.filter_clause), scope)?;
        let window = match tail.and_then(|tail| tail.over_clause) {
            Some(ast::Over::Window(window)) => Some(self.window(window, scope)?),
            Some(ast::Over::Name(name)) => Some(self.named_window(name, scope)?),
            None => None,
        };
        Ok(Call { name: unquoted(name.0).to_lowercase(), distinct: false, order: Vec::new(), filter, window })
    }

    fn named_window(&mut self, name: &ast::Name, scope: &Scope) -> Result<Window> {
        match scope.windows.iter().find(|it| unquoted(it.name.0).eq_ignore_ascii_case(&unquoted(name.0))) {
            Some(definition) => self.deeper(|this| this.window(&definition.window, scope)),
            None => Ok(Window::default()),
        }
    }

    fn window(&mut self, window: &ast::Window, scope: &Scope) -> Result<Window> {
        let mut resolved =
            window.base.as_ref().map_or(Ok(Window::default()), |base| self.named_window(base, scope))?;
        resolved.partition.extend(self.list(window.partition_by.unwrap_or_default(), scope)?);
        resolved
            .order
            .extend(self.order(window.order_by.unwrap_or_default(), &Scope { outputs: &[], ..*scope })?);
        if let Some(frame) = &window.frame_clause {
            let unit = match frame.mode {
                FrameMode::Rows => "ROWS",
                FrameMode::Range => "RANGE",
                FrameMode::Groups => "GROUPS",
            };
            let excluded = match frame.exclude {
                Some(FrameExclude::CurrentRow) => Some("CURRENT ROW"),
                Some(FrameExclude::Group) => Some("GROUP"),
                Some(FrameExclude::Ties) => Some("TIES"),
                Some(FrameExclude::NoOthers) | None => None,
            };
            let end = self.bound(frame.end.as_ref().unwrap_or(&FrameBound::CurrentRow), scope)?;
            resolved.frame = Some(Frame { unit, start: self.bound(&frame.start, scope)?, end, excluded });
        }
        Ok(resolved)
    }

    fn bound(&mut self, bound: &FrameBound, scope: &Scope) -> Result<Bound> {
        Ok(match bound {
            FrameBound::UnboundedPreceding => Bound::First,
            FrameBound::Preceding(distance) => Bound::Before(self.expression(distance, scope)?),
            FrameBound::CurrentRow => Bound::Current,
            FrameBound::Following(distance) => Bound::After(self.expression(distance, scope)?),
            FrameBound::UnboundedFollowing => Bound::Last,
        })
    }
}

fn literal_op(literal: &Literal) -> Op {
    match literal {
        Literal::Null => Op::Null,
        Literal::Numeric(number) => Op::Number((*number).into()),
        Literal::String(text) => Op::Text(unquoted(text)),
        Literal::Blob(hex) => Op::Verbatim(format!("x'{hex}'")),
        Literal::Keyword(word) => Op::Verbatim((*word).into()),
        Literal::CurrentDate => Op::Verbatim("CURRENT_DATE".into()),
        Literal::CurrentTime => Op::Verbatim("CURRENT_TIME".into()),
        Literal::CurrentTimestamp => Op::Verbatim("CURRENT_TIMESTAMP".into()),
    }
}

fn unary_op(operator: UnaryOperator) -> Op {
    match operator {
        UnaryOperator::Not => Op::Not,
        UnaryOperator::Negative => Op::Prefix('-'),
        UnaryOperator::Positive => Op::Prefix('+'),
        UnaryOperator::BitwiseNot => Op::Prefix('~'),
    }
}
