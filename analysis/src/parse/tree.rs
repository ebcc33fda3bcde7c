//! The syntax tree of a statement, with every name resolved. The restatement and the checks both read it.

use std::fmt;
use std::rc::Rc;

use sqlite3_parser::ast::ResolveType;
pub(crate) use sqlite3_parser::ast::{CompoundOperator, FrameExclude, FrameMode, LikeOperator, Operator};

use crate::schema::{Affinity, Kind, Table};

#[derive(Default)]
pub struct Statement {
    pub action: Action,
    /// Every SELECT in the statement, outermost last. For UPDATE and DELETE, the last selects the affected rows.
    pub selects: Vec<Rc<Select>>,
    /// The WITH queries and the subqueries in FROM. Each comes after the steps that it uses.
    pub steps: Vec<Rc<Step>>,
    /// The full names of the tables and views that the statement names.
    pub tables: Vec<String>,
    pub aliases: Aliases,
    /// The statement starts with EXPLAIN.
    pub is_explain: bool,
}

/// Pairs of an alias and the name that it stands for.
pub type Aliases = Vec<(String, String)>;

#[derive(Default)]
pub enum Action {
    #[default]
    Select,
    Insert {
        change: Change,
        columns: Vec<String>,
        has_rows: bool,
        upserts: Vec<Upsert>,
    },
    /// The outputs of the outermost SELECT are the new values.
    Update(Change),
    Delete(Change),
    Pragma(String),
}

pub struct Change {
    pub target: Rc<Source>,
    /// The SET of an UPDATE.
    pub assignments: Vec<Assignment>,
    pub on_conflict: Option<ResolveType>,
    pub returning: Vec<Output>,
}

pub struct Assignment {
    /// More than one in `SET (a, b) = (SELECT ...)`.
    pub columns: Vec<String>,
    pub value: Expr,
}

pub struct Upsert {
    /// The conflict target: its columns, and then its WHERE if it has one.
    pub conflict_target: Vec<Expr>,
    /// Empty for DO NOTHING.
    pub assignments: Vec<Assignment>,
    pub filter: Option<Expr>,
}

impl Statement {
    pub(crate) fn outermost(&self) -> Option<&Select> {
        self.selects.last().map(Rc::as_ref)
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Rc<Source>> {
        self.selects.iter().flat_map(|select| select.cores()).flat_map(Core::sources)
    }

    /// The rows that an INSERT adds. `None` for DEFAULT VALUES and for other statements.
    pub(crate) fn inserted(&self) -> Option<&Select> {
        match self.action {
            Action::Insert { has_rows: true, .. } => self.outermost(),
            _ => None,
        }
    }
}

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

/// A result column.
#[derive(Clone)]
pub struct Output {
    pub expr: Expr,
    pub alias: Option<String>,
    /// The output comes from expanding a `*`.
    pub from_star: bool,
    /// The `*` or `name.*` as written. Only the first output of an expansion has it.
    pub written_star: Option<String>,
    /// The number of nodes in the expression, subqueries included.
    pub size: usize,
}

#[derive(Clone)]
pub struct Order {
    pub expr: Expr,
    /// The index of the output that this term refers to by alias or number.
    pub output: Option<usize>,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Clone)]
pub struct Join {
    pub source: Rc<Source>,
    pub kind: JoinKind,
    /// The ON condition, or the equalities that USING or NATURAL stands for.
    pub on: Option<Expr>,
    /// The columns that USING or NATURAL matches.
    pub using: Vec<String>,
    pub is_natural: bool,
    /// The joins inside parentheses that start with this source: `b` in `x JOIN (a JOIN b)`.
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

impl Order {
    pub fn by(expr: Expr) -> Self {
        Self { expr, output: None, descending: false, nulls_first: None }
    }
}

impl Output {
    pub fn named(expr: Expr, alias: &str) -> Self {
        Self { alias: Some(alias.into()), ..Self::of(expr) }
    }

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

    /// True for UNION, INTERSECT, EXCEPT, and VALUES with several rows.
    pub fn is_compound(&self) -> bool {
        !self.combined.is_empty()
    }

    /// The terms of ORDER BY that are not outputs.
    pub fn extra_sort_keys(&self) -> impl Iterator<Item = &Expr> {
        self.order.iter().filter(|term| term.output.is_none()).map(|term| &term.expr)
    }

    /// The expression whose value a scalar subquery returns.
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
    /// The id of the first source, which identifies the core. `None` without a FROM.
    pub fn id(&self) -> Option<usize> {
        Some(self.from.first()?.source.id)
    }

    /// The terms of WHERE for which `keep` is true, as one condition.
    pub fn filter_with_only(&self, keep: impl Fn(&Expr) -> bool) -> Option<Expr> {
        self.filter_terms().into_iter().filter(|term| keep(term)).cloned().reduce(Expr::and)
    }

    /// Every join, nested ones included.
    pub fn joins(&self) -> Vec<&Join> {
        let mut all = Vec::new();
        add_with_nested(&self.from, &mut all);
        all
    }

    pub fn sources(&self) -> impl Iterator<Item = &Rc<Source>> {
        self.joins().into_iter().map(|join| &join.source)
    }

    /// Whether an outer join may give NULL for every column of the source.
    pub fn is_outer_joined(&self, source: &Source) -> bool {
        self.joins().iter().any(|join| match join.kind {
            JoinKind::Left => join.source.id == source.id,
            JoinKind::Right | JoinKind::Full => true,
            JoinKind::Inner | JoinKind::Cross => false,
        })
    }

    /// The WHERE clause, split at AND.
    pub fn filter_terms(&self) -> Vec<&Expr> {
        self.filter.iter().flat_map(|filter| filter.terms(Operator::And)).collect()
    }

    /// The terms of GROUP BY that are plain columns.
    pub fn grouped_columns(&self) -> Vec<&Column> {
        self.groups.iter().filter_map(Expr::column).collect()
    }

    /// The WHERE clause and every ON clause, split at AND.
    pub fn conditions(&self) -> Vec<&Expr> {
        let clauses = self.joins().into_iter().filter_map(|join| join.on.as_ref()).chain(&self.filter);
        clauses.flat_map(|clause| clause.terms(Operator::And)).collect()
    }

    /// True with a GROUP BY, or with an aggregate among the outputs.
    pub fn is_aggregated(&self) -> bool {
        !self.groups.is_empty()
            || self.outputs.iter().any(|output| output.expr.nodes().any(Expr::is_aggregate))
    }

    pub fn is_left_joined(&self, source: &Source) -> bool {
        self.from.iter().any(|join| join.kind == JoinKind::Left && join.source.id == source.id)
    }
}

fn add_with_nested<'a>(joins: &'a [Join], all: &mut Vec<&'a Join>) {
    for join in joins {
        all.push(join);
        add_with_nested(&join.nested, all);
    }
}

/// One use of a table, view or subquery in a FROM.
pub struct Source {
    pub id: usize,
    pub name: String,
    pub alias: Option<String>,
    /// The database name written before the table name.
    pub database: Option<String>,
    pub relation: Relation,
    /// The arguments of a table-valued function.
    pub arguments: Vec<Expr>,
}

pub enum Relation {
    /// A table, or a view with its query.
    Stored(Rc<Table>, Option<Rc<Select>>),
    Step(Rc<Step>),
    /// A recursive step's reference to itself, or a table that does not exist.
    Unknown,
}

/// A WITH query, or a subquery in a FROM.
pub struct Step {
    pub name: String,
    pub columns: Vec<String>,
    pub select: Rc<Select>,
    pub form: StepForm,
    pub is_recursive: bool,
    /// The number of nodes in the query.
    pub size: usize,
}

#[derive(PartialEq)]
pub enum StepForm {
    With { lists_columns: bool },
    InFrom { has_alias: bool },
}

/// A reference to a column of a source.
#[derive(Clone)]
pub struct Column {
    pub source: Rc<Source>,
    pub name: String,
    /// The column's index in the source. `None` for a rowid, and for a column of an unknown relation.
    pub number: Option<usize>,
    /// The reference as the author wrote it, with any quotes and table name.
    pub written: Option<Rc<str>>,
}

/// A column of a real table.
#[derive(Clone)]
pub struct Origin {
    pub table: Rc<Table>,
    pub column: usize,
}

impl Column {
    pub fn new(source: &Rc<Source>, name: &str, number: Option<usize>) -> Self {
        Self { source: Rc::clone(source), name: name.into(), number, written: None }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.source.id == other.source.id && self.name.eq_ignore_ascii_case(&other.name)
    }

    /// The table column behind this reference, through any views and subqueries that pass it on unchanged.
    pub fn origin(&self) -> Option<Origin> {
        match self.source.table() {
            Some(table) => Some(Origin { table: Rc::clone(table), column: self.number? }),
            None => self.definition()?.origin(),
        }
    }

    /// The number of nodes in the definition of a view's or step's column. Checks walk those too, so they count
    /// towards the size limit.
    pub fn size_of_definition(&self) -> usize {
        let output = self.source.select().and_then(|select| select.first.outputs.get(self.number?));
        output.map_or(0, |output| output.size)
    }

    /// The expression that defines a view's or step's column. `None` in a compound, which has several.
    pub fn definition(&self) -> Option<&Expr> {
        let select = self.source.select().filter(|select| !select.is_compound())?;
        Some(&select.first.outputs.get(self.number?)?.expr)
    }
}

impl From<Column> for Expr {
    fn from(column: Column) -> Self {
        Self::leaf(Op::Column(column))
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.table, &other.table) && self.column == other.column
    }
}

/// `Table.Column`, as SQL.
impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.table.qualified(self.column))
    }
}

impl Origin {
    /// The table's name and the column's, as SQL.
    pub fn sql_names(&self) -> (String, String) {
        self.table.sql_names(self.column)
    }

    /// The parent table and column of each foreign key that includes this column.
    pub fn references(&self) -> Vec<(&str, &str)> {
        self.table.references(self.column)
    }

    pub fn is_primary_key(&self) -> bool {
        self.table.primary_key == [self.column]
    }
}

impl Source {
    /// A subquery in a FROM that the author did not write.
    pub fn subquery(id: usize, alias: Option<&str>, select: Select) -> Rc<Self> {
        let (name, outputs) = (alias.unwrap_or_default(), &select.first.outputs);
        let step = Step {
            name: name.into(),
            columns: outputs.iter().map(|output| output.name().unwrap_or_default().into()).collect(),
            select: Rc::new(select),
            form: StepForm::InFrom { has_alias: alias.is_some() },
            is_recursive: false,
            size: 0,
        };
        let relation = Relation::Step(Rc::new(step));
        Rc::new(Self { id, name: name.into(), alias: None, database: None, relation, arguments: Vec::new() })
    }

    /// The name, after the database name unless that is the main database.
    pub fn full_name(&self) -> String {
        self.stored().map_or_else(|| self.name.clone(), |table| table.full_name())
    }

    /// The table, view or virtual table that this source reads.
    pub fn stored(&self) -> Option<&Rc<Table>> {
        if let Relation::Stored(table, _) = &self.relation { Some(table) } else { None }
    }

    /// Like [`Self::stored`], for ordinary tables only.
    pub fn table(&self) -> Option<&Rc<Table>> {
        self.stored().filter(|table| table.kind == Kind::Table)
    }

    /// The query behind a view or a step.
    pub fn select(&self) -> Option<&Select> {
        match &self.relation {
            Relation::Stored(_, select) => select.as_deref(),
            Relation::Step(step) => Some(&step.select),
            Relation::Unknown => None,
        }
    }

    pub fn column_names(&self) -> Vec<&str> {
        match &self.relation {
            Relation::Stored(table, _) => table.columns.iter().map(|column| column.name.as_str()).collect(),
            Relation::Step(step) => step.columns.iter().map(String::as_str).collect(),
            Relation::Unknown => Vec::new(),
        }
    }

    pub fn column(self: &Rc<Self>, name: &str) -> Option<Column> {
        let names = self.column_names();
        let number = names.iter().position(|own| own.eq_ignore_ascii_case(name))?;
        Some(Column::new(self, names[number], Some(number)))
    }

    /// The columns that `*` expands to.
    pub fn star_columns(self: &Rc<Self>) -> Vec<Column> {
        let is_hidden = |number: usize| self.stored().is_some_and(|table| table.columns[number].hidden);
        let visible = self.column_names().into_iter().enumerate().filter(|&(number, _)| !is_hidden(number));
        visible.map(|(number, name)| Column::new(self, name, Some(number))).collect()
    }
}

/// An expression node. Every kind of node has the same fields, so one loop can walk any expression.
#[derive(Clone)]
pub struct Expr {
    pub op: Op,
    pub operands: Vec<Expr>,
    /// The author wrote parentheses around the expression.
    pub enclosed: bool,
    /// Identifies the node for an edit. A copy of an output keeps that output's ids.
    pub id: usize,
    /// For a copy of an output, the alias or column number that the author wrote.
    pub output_name: Option<Rc<str>>,
}

#[derive(Clone)]
pub enum Op {
    Column(Column),
    /// A name that matches no column.
    Unresolved(String),
    Null,
    Number(String),
    Text(String),
    /// `?1` or `:name`
    Parameter(String),
    /// CURRENT_DATE, CURRENT_TIME or CURRENT_TIMESTAMP
    Current(TimePart),
    /// A `*` whose columns are not known.
    Star,
    /// A blob or a keyword such as `true`, as written.
    Verbatim(String),
    Not,
    /// `-`, `+` or `~`
    Prefix(char),
    Binary(Operator),
    /// Operands: the value, the lower bound and the upper bound.
    Between,
    /// Operands: the value, the pattern and an optional escape character.
    Like(LikeOperator),
    /// Operands: the value, and then the items of the list.
    In,
    InSelect(Rc<Select>),
    Exists(Rc<Select>),
    Scalar(Rc<Select>),
    /// Operands: the optional base, the WHEN and THEN pairs, and the ELSE, which is NULL if none was written.
    Case {
        has_base: bool,
    },
    /// The name of the type, and the affinity that it stands for.
    Cast(String, Affinity),
    Collate(String),
    Row,
    Call(Rc<Call>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum TimePart {
    Date,
    Time,
    Timestamp,
}

#[derive(Clone, Default)]
pub struct Call {
    /// In lower case.
    pub name: String,
    pub distinct: bool,
    pub order: Vec<Order>,
    pub filter: Option<Expr>,
    pub window: Option<Window>,
}

impl Call {
    /// The expressions in the call's ORDER BY, FILTER and window.
    pub fn clauses(&self) -> impl Iterator<Item = &Expr> {
        let window_order = self.window.iter().flat_map(|window| &window.order);
        let partition = self.window.iter().flat_map(|window| &window.partition);
        self.order.iter().chain(window_order).map(|term| &term.expr).chain(&self.filter).chain(partition)
    }
}

#[derive(Clone, Default)]
pub struct Window {
    pub partition: Vec<Expr>,
    pub order: Vec<Order>,
    pub frame: Option<Frame>,
}

#[derive(Clone)]
pub struct Frame {
    pub mode: FrameMode,
    pub start: Bound,
    pub end: Bound,
    pub excluded: FrameExclude,
}

impl Frame {
    pub fn new(mode: FrameMode, start: Bound, end: Bound) -> Self {
        Self { mode, start, end, excluded: FrameExclude::NoOthers }
    }
}

#[derive(Clone)]
pub enum Bound {
    First,
    Before(Expr),
    Current,
    After(Expr),
    Last,
}

#[rustfmt::skip]
const AGGREGATES: [&str; 23] = [
    "avg", "count", "sum", "total", "group_concat", "string_agg", "median", "percentile", "percentile_cont",
    "percentile_disc", "json_group_array", "json_group_object", "jsonb_group_array", "jsonb_group_object",
    "stddev", "stddev_pop", "stddev_samp", "variance", "variance_pop", "variance_samp", "var_pop", "var_samp", "corr",
];

impl Expr {
    /// The id of a node that the author did not write.
    pub const NOT_WRITTEN: usize = 0;

    pub fn new(op: Op, operands: impl Into<Vec<Self>>) -> Self {
        Self { op, operands: operands.into(), enclosed: false, id: Self::NOT_WRITTEN, output_name: None }
    }

    pub fn leaf(op: Op) -> Self {
        Self::new(op, [])
    }

    pub fn binary(left: Self, operator: Operator, right: Self) -> Self {
        Self::new(Op::Binary(operator), [left, right])
    }

    pub fn integer(value: i64) -> Self {
        Self::leaf(Op::Number(value.to_string()))
    }

    pub fn string(text: &str) -> Self {
        Self::leaf(Op::Text(text.into()))
    }

    /// `self AND other`
    pub fn and(self, other: Self) -> Self {
        let enclosed = |term: Self| Self {
            enclosed: term.enclosed || matches!(term.op, Op::Binary(Operator::Or)),
            ..term
        };
        Self::binary(enclosed(self), Operator::And, enclosed(other))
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

    pub fn number(&self) -> Option<f64> {
        if let Op::Number(number) = &self.op { number.parse().ok() } else { None }
    }

    /// Follows a column of a view or subquery to its defining expression. Returns any other expression unchanged.
    pub fn underlying(&self) -> &Self {
        match self.column().and_then(Column::definition) {
            Some(definition) => definition.underlying(),
            None => self,
        }
    }

    /// The possible results of a CASE, iif() or coalesce(). `None` for any other expression.
    pub fn branches(&self) -> Option<Vec<&Self>> {
        let choices = match (&self.op, self.function()) {
            (Op::Case { has_base }, _) => self.case_parts(*has_base).1,
            (_, Some("iif")) => &self.operands,
            (_, Some("coalesce" | "ifnull")) => return Some(self.operands.iter().collect()),
            _ => return None,
        };
        // The operands are (condition, result) pairs, and then the ELSE alone.
        Some(choices.chunks(2).filter_map(|choice| choice.last()).collect())
    }

    /// The base of a CASE, and its other operands.
    pub fn case_parts(&self, has_base: bool) -> (Option<&Self>, &[Self]) {
        if has_base { (self.operands.first(), &self.operands[1..]) } else { (None, &self.operands) }
    }

    /// For `a = b`, where both are columns, returns the two.
    pub fn equated_columns(&self) -> Option<(&Column, &Column)> {
        let (Op::Binary(Operator::Equals), [left, right]) = self.parts() else { return None };
        left.column().zip(right.column())
    }

    /// For `x IS NULL` or `x IS NOT NULL`, returns `x`.
    pub fn tested_for_null(&self) -> Option<&Self> {
        let (Op::Binary(Operator::Is | Operator::IsNot), [value, right]) = self.parts() else { return None };
        matches!(right.op, Op::Null).then_some(value)
    }

    /// For `100 * x` or `x * 100`, returns `x`.
    pub fn multiplied_by_100(&self) -> Option<&Self> {
        let (Op::Binary(Operator::Multiply), [left, right]) = self.parts() else { return None };
        if left.number() == Some(100.0) {
            Some(right)
        } else {
            (right.number() == Some(100.0)).then_some(left)
        }
    }

    pub fn window(&self) -> Option<&Window> {
        if let Op::Call(call) = &self.op { call.window.as_ref() } else { None }
    }

    /// Whether this is `'now'` or a keyword such as CURRENT_DATE.
    pub fn is_now(&self) -> bool {
        self.text() == Some("now") || matches!(self.op, Op::Current(_))
    }

    pub fn has_filter(&self) -> bool {
        matches!(&self.op, Op::Call(call) if call.filter.is_some())
    }

    pub fn subquery(&self) -> Option<&Select> {
        match &self.op {
            Op::Exists(select) | Op::InSelect(select) | Op::Scalar(select) => Some(select),
            _ => None,
        }
    }

    /// Whether the expression is a comparison or a logical operation.
    pub fn is_condition(&self) -> bool {
        use Operator::*;
        match self.op {
            Op::Not | Op::Between | Op::Like(_) | Op::In | Op::InSelect(_) | Op::Exists(_) => true,
            Op::Binary(operator) => matches!(
                operator,
                And | Or | Equals | NotEquals | Is | IsNot | Less | LessEquals | Greater | GreaterEquals
            ),
            _ => false,
        }
    }

    /// `+`, `-`, `*` or `/`
    pub fn is_arithmetic(&self) -> bool {
        matches!(
            self.op,
            Op::Binary(Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide)
        )
    }

    /// Whether this is the aggregate min() or max(). With several arguments, those are scalar functions.
    pub fn is_min_or_max(&self) -> bool {
        matches!(self.function(), Some("min" | "max")) && self.operands.len() == 1 && self.window().is_none()
    }

    pub fn is_aggregate(&self) -> bool {
        let Some(name) = self.function() else { return false };
        self.is_min_or_max() || (AGGREGATES.contains(&name) && self.window().is_none())
    }

    /// `count(*)` with no FILTER and no window.
    pub fn is_count_of_rows(&self) -> bool {
        self.is_aggregate()
            && self.function() == Some("count")
            && self.operands.is_empty()
            && !self.has_filter()
    }

    /// This node and its descendants, without entering subqueries.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        // The root stays off the stack, so the common case of a leaf allocates nothing.
        let (mut first, mut pending) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let node = first.take().or_else(|| pending.pop())?;
            pending.extend(node.operands.iter().rev());
            if let Op::Call(call) = &node.op {
                pending.extend(call.clauses());
            }
            Some(node)
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.nodes().filter_map(Self::column)
    }

    /// Whether the expression uses a column of `source`.
    pub fn reads(&self, source: &Source) -> bool {
        self.columns().any(|column| column.source.id == source.id)
    }

    /// Whether the expression has the same value in every row.
    pub fn is_constant(&self) -> bool {
        self.nodes().all(|node| match &node.op {
            Op::Column(_) | Op::Unresolved(_) | Op::InSelect(_) | Op::Exists(_) | Op::Scalar(_) => false,
            Op::Parameter(_) | Op::Star => false,
            Op::Call(call) => !node.is_aggregate() && call.window.is_none() && call.name != "random",
            _ => true,
        })
    }

    /// Splits the top of the expression at `operator`: `a AND b AND c` gives three terms for AND.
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
