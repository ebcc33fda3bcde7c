//! An expression: one kind of node, so that any walk over it is short.

use std::rc::Rc;

use super::{Column, LikeOperator, Operator, Order, Origin, Select};

#[derive(Clone)]
pub struct Expr {
    pub op: Op,
    pub operands: Vec<Expr>,
    /// The author put it in parentheses.
    pub enclosed: bool,
}

#[derive(Clone)]
pub enum Op {
    Column(Column),
    /// A name that is no column.
    Unresolved(String),
    Null,
    Number(String),
    Text(String),
    /// A blob, a parameter or a keyword such as CURRENT_DATE, as written.
    Verbatim(String),
    Not,
    /// `-`, `+` or `~`
    Prefix(char),
    Binary(Operator),
    /// The value, the lower bound and the upper bound.
    Between,
    /// The value, the pattern and perhaps the escape character.
    Like(LikeOperator),
    /// The value, and then the list.
    In,
    InSelect(Rc<Select>),
    Exists(Rc<Select>),
    Scalar(Rc<Select>),
    /// The base if there is one, pairs of WHEN and THEN, and last the ELSE.
    Case {
        has_base: bool,
    },
    Cast(String),
    Collate(String),
    Row,
    Call(Rc<Call>),
}

pub struct Call {
    /// In lower case.
    pub name: String,
    pub distinct: bool,
    pub order: Vec<Order>,
    pub filter: Option<Expr>,
    pub window: Option<Window>,
}

#[derive(Default)]
pub struct Window {
    pub partition: Vec<Expr>,
    pub order: Vec<Order>,
    pub frame: Option<Frame>,
}

pub struct Frame {
    /// ROWS, RANGE or GROUPS
    pub unit: &'static str,
    pub start: Bound,
    pub end: Bound,
    /// What follows EXCLUDE.
    pub excluded: Option<&'static str>,
}

pub enum Bound {
    First,
    Before(Expr),
    Current,
    After(Expr),
    Last,
}

#[rustfmt::skip]
const AGGREGATES: [&str; 14] = [
    "avg", "count", "sum", "total", "group_concat", "string_agg", "median", "percentile", "percentile_cont",
    "percentile_disc", "json_group_array", "json_group_object", "jsonb_group_array", "jsonb_group_object",
];

impl Expr {
    pub fn new(op: Op, operands: impl Into<Vec<Self>>) -> Self {
        Self { op, operands: operands.into(), enclosed: false }
    }

    pub fn leaf(op: Op) -> Self {
        Self::new(op, [])
    }

    pub fn binary(left: Self, operator: Operator, right: Self) -> Self {
        Self::new(Op::Binary(operator), [left, right])
    }

    /// For matching: `(Op::Between, [value, low, high])`.
    pub fn parts(&self) -> (&Op, &[Self]) {
        (&self.op, &self.operands)
    }

    pub fn column(&self) -> Option<&Column> {
        if let Op::Column(column) = &self.op { Some(column) } else { None }
    }

    pub fn origin(&self) -> Option<Origin> {
        self.column()?.origin()
    }

    pub fn function(&self) -> Option<&str> {
        if let Op::Call(call) = &self.op { Some(&call.name) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Op::Text(text) = &self.op { Some(text) } else { None }
    }

    /// The values among which a CASE, iif() or coalesce() chooses.
    pub fn branches(&self) -> Option<Vec<&Self>> {
        let pairs = match (&self.op, self.function()) {
            (Op::Case { has_base }, _) => &self.operands[usize::from(*has_base)..],
            (_, Some("iif")) => &self.operands,
            (_, Some("coalesce" | "ifnull")) => return Some(self.operands.iter().collect()),
            _ => return None,
        };
        Some(pairs.chunks(2).filter_map(<[_]>::last).collect())
    }

    pub fn is_aggregate(&self) -> bool {
        let Op::Call(call) = &self.op else { return false };
        let is_extreme = matches!(&*call.name, "min" | "max") && self.operands.len() == 1;
        call.window.is_none() && (is_extreme || AGGREGATES.contains(&&*call.name))
    }

    /// This expression and all within it, but not within its subqueries.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.operands.iter().rev());
            if let Op::Call(call) = &node.op {
                pending.extend(&call.filter);
            }
            Some(node)
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.nodes().filter_map(Self::column)
    }

    /// It has one value, whatever the row.
    pub fn is_constant(&self) -> bool {
        self.nodes().all(|node| match &node.op {
            Op::Column(_) | Op::Unresolved(_) | Op::InSelect(_) | Op::Exists(_) | Op::Scalar(_) => false,
            Op::Verbatim(text) => !text.starts_with(['?', ':', '@', '$', '*']),
            Op::Call(call) => !node.is_aggregate() && call.window.is_none() && call.name != "random",
            _ => true,
        })
    }

    /// The terms that `operator`, AND or OR, joins at the top of this expression.
    pub fn terms(&self, operator: Operator) -> Vec<&Self> {
        let (mut terms, mut pending) = (Vec::new(), vec![self]);
        while let Some(next) = pending.pop() {
            match &next.op {
                Op::Binary(found) if *found == operator => pending.extend(next.operands.iter().rev()),
                _ => terms.push(next),
            }
        }
        terms
    }
}
