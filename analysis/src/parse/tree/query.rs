//! A SELECT and its clauses.

use std::rc::Rc;

use super::{Column, CompoundOperator, Expr, Operator, Source, Step};

#[derive(Clone, Default)]
pub struct Select {
    pub with: Vec<Rc<Step>>,
    pub first: Core,
    pub combined: Vec<(CompoundOperator, Core)>,
    pub order: Vec<Order>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
}

/// One SELECT of a compound, or one row of a VALUES.
#[derive(Clone, Default)]
pub struct Core {
    pub distinct: bool,
    pub outputs: Vec<Output>,
    pub from: Vec<Join>,
    pub filter: Option<Expr>,
    pub groups: Vec<Expr>,
    pub having: Option<Expr>,
}

#[derive(Clone)]
pub struct Output {
    pub expr: Expr,
    pub alias: Option<String>,
    /// It stands here for a `*`.
    pub from_star: bool,
    /// That `*` or `name.*`, in the first output that it stands for.
    pub written_star: Option<String>,
    /// How many nodes it holds, subqueries included.
    pub size: usize,
}

#[derive(Clone)]
pub struct Order {
    pub expr: Expr,
    /// Which output it is, if it is one.
    pub output: Option<usize>,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Clone)]
pub struct Join {
    pub source: Rc<Source>,
    pub kind: JoinKind,
    /// Also for a USING or a NATURAL JOIN.
    pub on: Option<Expr>,
    /// The columns of those.
    pub using: Vec<String>,
    pub is_natural: bool,
    /// What is joined to this source first, inside parentheses.
    pub nested: Vec<Join>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Cross,
    Left,
    Right,
    Full,
}

impl Join {
    pub fn of(source: Rc<Source>) -> Self {
        Self {
            source,
            kind: JoinKind::Inner,
            on: None,
            using: Vec::new(),
            is_natural: false,
            nested: Vec::new(),
        }
    }
}

impl Output {
    pub fn of(expr: Expr) -> Self {
        Self { expr, alias: None, from_star: false, written_star: None, size: 1 }
    }

    pub fn name(&self) -> Option<&str> {
        self.alias.as_deref().or_else(|| Some(&self.expr.column()?.name))
    }
}

impl Select {
    pub fn cores(&self) -> impl Iterator<Item = &Core> {
        std::iter::once(&self.first).chain(self.combined.iter().map(|(_, core)| core))
    }

    /// It has a UNION, INTERSECT or EXCEPT, or several rows of VALUES.
    pub fn is_compound(&self) -> bool {
        !self.combined.is_empty()
    }

    /// The terms of ORDER BY that are not outputs.
    pub fn extra_sort_keys(&self) -> impl Iterator<Item = &Expr> {
        self.order.iter().filter(|term| term.output.is_none()).map(|term| &term.expr)
    }

    /// The value that it gives as a subquery.
    pub fn first_output(&self) -> Option<&Expr> {
        Some(&self.first.outputs.first()?.expr)
    }
}

impl From<Core> for Select {
    fn from(first: Core) -> Self {
        Self { first, ..Self::default() }
    }
}

impl Core {
    /// That of its first source.
    pub fn id(&self) -> Option<usize> {
        Some(self.from.first()?.source.id)
    }

    /// Every join, nested ones included.
    pub fn joins(&self) -> Vec<&Join> {
        let mut all = Vec::new();
        add_with_nested(&self.from, &mut all);
        all
    }

    /// The source of each join.
    pub fn sources(&self) -> impl Iterator<Item = &Rc<Source>> {
        self.joins().into_iter().map(|join| &join.source)
    }

    /// The terms that AND joins in WHERE.
    pub fn filter_terms(&self) -> Vec<&Expr> {
        self.filter.iter().flat_map(|filter| filter.terms(Operator::And)).collect()
    }

    /// The terms of GROUP BY that are plain columns.
    pub fn grouped_columns(&self) -> Vec<&Column> {
        self.groups.iter().filter_map(Expr::column).collect()
    }

    /// The terms of WHERE and of every ON.
    pub fn conditions(&self) -> Vec<&Expr> {
        let clauses = self.joins().into_iter().filter_map(|join| join.on.as_ref()).chain(&self.filter);
        clauses.flat_map(|clause| clause.terms(Operator::And)).collect()
    }

    /// It gives a row for each group, or one for all its rows.
    pub fn is_aggregated(&self) -> bool {
        !self.groups.is_empty()
            || self.outputs.iter().any(|output| output.expr.nodes().any(Expr::is_aggregate))
    }
}

fn add_with_nested<'a>(joins: &'a [Join], all: &mut Vec<&'a Join>) {
    for join in joins {
        all.push(join);
        add_with_nested(&join.nested, all);
    }
}
