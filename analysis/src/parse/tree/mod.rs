//! A statement with every name resolved: what the explanation and the checks both read.

mod expr;

use std::rc::Rc;

pub use expr::*;
pub use sqlite3_parser::ast::{CompoundOperator, LikeOperator, Operator};

use crate::schema::{Kind, Table};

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
    /// The outermost SELECT gives the new values, each under its column's name.
    Update(Change),
    Delete(Change),
    Pragma(String),
}

pub struct Change {
    pub target: Rc<Source>,
    pub on_conflict: Option<sqlite3_parser::ast::ResolveType>,
    pub returning: Vec<Output>,
}

pub struct Upsert {
    pub clashing: Vec<Expr>,
    /// Empty for DO NOTHING.
    pub assignments: Vec<Output>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Default)]
pub struct Select {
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
    pub on: Option<Expr>,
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

/// One use of a table, view or subquery in a FROM.
pub struct Source {
    pub id: usize,
    pub name: String,
    pub alias: Option<String>,
    pub relation: Relation,
    /// The arguments of a table-valued function.
    pub arguments: Vec<Expr>,
}

pub enum Relation {
    /// With its query, if it is a view.
    Stored(Rc<Table>, Option<Rc<Select>>),
    Step(Rc<Step>),
    /// A recursive step inside itself, or a table that does not exist.
    Open,
}

pub struct Step {
    pub name: String,
    pub columns: Vec<String>,
    pub select: Rc<Select>,
    pub is_recursive: bool,
    pub size: usize,
}

#[derive(Clone)]
pub struct Column {
    pub source: Rc<Source>,
    pub name: String,
    /// `None` for a rowid, and in an open relation.
    pub number: Option<usize>,
}

/// A column of a real table.
#[derive(Clone)]
pub struct Origin {
    pub table: Rc<Table>,
    pub column: usize,
}

impl Column {
    pub fn is(&self, other: &Self) -> bool {
        self.source.id == other.source.id && self.name.eq_ignore_ascii_case(&other.name)
    }

    /// The real column behind this one, through any views and subqueries that pass it on unchanged.
    pub fn origin(&self) -> Option<Origin> {
        match (&self.source.relation, self.source.select()) {
            (Relation::Stored(table, _), _) if table.kind == Kind::Table => {
                Some(Origin { table: Rc::clone(table), column: self.number? })
            }
            (_, Some(select)) if select.combined.is_empty() => {
                select.first.outputs.get(self.number?)?.expr.origin()
            }
            _ => None,
        }
    }
}

impl Source {
    /// The real table, if it is one.
    pub fn table(&self) -> Option<&Rc<Table>> {
        if let Relation::Stored(table, _) = &self.relation {
            Some(table).filter(|it| it.kind == Kind::Table)
        } else {
            None
        }
    }

    /// The query behind a view or a step.
    pub fn select(&self) -> Option<&Select> {
        match &self.relation {
            Relation::Stored(_, select) => select.as_deref(),
            Relation::Step(step) => Some(&step.select),
            Relation::Open => None,
        }
    }

    /// Each column's name, and whether a `*` includes it.
    pub fn column_names(&self) -> Vec<(&str, bool)> {
        match &self.relation {
            Relation::Stored(table, _) => {
                table.columns.iter().map(|column| (&*column.name, !column.hidden)).collect()
            }
            Relation::Step(step) => step.columns.iter().map(|name| (&**name, true)).collect(),
            Relation::Open => Vec::new(),
        }
    }

    pub fn column(self: &Rc<Self>, name: &str) -> Option<Column> {
        let names = self.column_names();
        let number = names.iter().position(|(it, _)| it.eq_ignore_ascii_case(name))?;
        Some(Column { source: Rc::clone(self), name: names[number].0.into(), number: Some(number) })
    }
}

impl Join {
    pub fn of(source: Rc<Source>) -> Self {
        Self { source, kind: JoinKind::Inner, on: None, nested: Vec::new() }
    }
}

impl Output {
    pub fn of(expr: Expr) -> Self {
        Self { expr, alias: None, from_star: false, size: 1 }
    }

    pub fn name(&self) -> Option<&str> {
        self.alias.as_deref().or_else(|| Some(&self.expr.column()?.name))
    }
}

impl Select {
    pub fn cores(&self) -> impl Iterator<Item = &Core> {
        std::iter::once(&self.first).chain(self.combined.iter().map(|(_, core)| core))
    }
}

impl From<Core> for Select {
    fn from(first: Core) -> Self {
        Self { first, ..Self::default() }
    }
}

impl Core {
    /// Every join, nested ones included.
    pub fn joins(&self) -> Vec<&Join> {
        fn flattened(joins: &[Join]) -> Vec<&Join> {
            joins.iter().flat_map(|join| std::iter::once(join).chain(flattened(&join.nested))).collect()
        }
        flattened(&self.from)
    }

    /// The terms of WHERE and of every ON.
    pub fn conditions(&self) -> Vec<&Expr> {
        let clauses = self.joins().into_iter().filter_map(|join| join.on.as_ref()).chain(&self.filter);
        clauses.flat_map(|clause| clause.terms(Operator::And)).collect()
    }

    /// It gives a row for each group, or one for all its rows.
    pub fn aggregates(&self) -> bool {
        !self.groups.is_empty()
            || self.outputs.iter().any(|output| output.expr.nodes().any(Expr::is_aggregate))
    }
}

impl Statement {
    /// The rows that an INSERT adds, unless it adds DEFAULT VALUES.
    pub fn inserted(&self) -> Option<&Select> {
        self.selects
            .last()
            .filter(|_| matches!(self.action, Action::Insert { has_rows: true, .. }))
            .map(|rows| &**rows)
    }
}
