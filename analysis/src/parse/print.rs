//! Prints a tree as SQL, in one of two styles.
//!
//! [`standalone`] prints any part so that it runs on its own, for probes. [`Select::edited`] and the `written` methods keep
//! the author's names and parentheses, for warnings and suggested fixes.

use std::fmt::{self, Display, Formatter};

use sqlite3_parser::ast::fmt::ToTokens;

use super::tree::*;
use crate::sql_text::{identifier, strict_name, string_literal};

/// A change that is applied while a statement is printed. Its SQL uses the author's names.
#[derive(Clone, PartialEq)]
pub enum Edit {
    /// If two edits replace one node, the first wins. If one replaces an ancestor of the other, the ancestor's wins.
    Replace { node: usize, sql: String },
    /// Adds a WHERE term. `core` is a [`Core::id`].
    AddCondition { core: usize, sql: String },
    /// Removes a WHERE term.
    DropCondition { node: usize },
    /// Adds a GROUP BY term.
    AddGroup { core: usize, sql: String },
    /// `source` is the id of the joined source, here and below.
    ChangeJoinKind { source: usize, kind: JoinKind },
    /// Replaces the join condition. `sql` starts with ON or USING.
    ChangeJoinCondition { source: usize, sql: String },
    /// Replaces the whole query that starts with this core. Other edits of that query are then lost.
    ReplaceQuery { core: usize, sql: String },
}

impl Edit {
    /// No parentheses are added, so `sql` must bind at least as tightly as the node that it replaces.
    pub fn replace(node: &Expr, sql: String) -> Self {
        Self::Replace { node: node.id, sql }
    }

    pub fn add_condition(core: &Core, sql: String) -> Option<Self> {
        Some(Self::AddCondition { core: core.id()?, sql })
    }

    pub fn add_group(core: &Core, sql: String) -> Option<Self> {
        Some(Self::AddGroup { core: core.id()?, sql })
    }

    pub fn replace_query(select: &Select, sql: String) -> Option<Self> {
        Some(Self::ReplaceQuery { core: select.first.id()?, sql })
    }

    pub fn replaces_same_node_as(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Replace { node: ours, .. }, Self::Replace { node: theirs, .. }) if ours == theirs)
    }

    /// False if two of the edits replace the same part in different ways, so that one would be lost.
    pub fn are_independent(edits: &[Self]) -> bool {
        let hides = |ours: &Self, theirs| {
            ours.replaces_same_node_as(theirs) || matches!(ours, Self::ReplaceQuery { .. })
        };
        edits.iter().all(|ours| edits.iter().all(|theirs| ours == theirs || !hides(ours, theirs)))
    }

    /// Whether the edit may change which rows the other clauses see, and in what order.
    pub fn changes_a_join(&self) -> bool {
        matches!(
            self,
            Self::ChangeJoinKind { .. } | Self::ChangeJoinCondition { .. } | Self::ReplaceQuery { .. }
        )
    }

    pub fn join_on(source: &Source, condition: &str) -> Self {
        Self::ChangeJoinCondition { source: source.id, sql: format!("ON {condition}") }
    }
}

/// A part of the tree as SQL that runs on its own.
pub fn standalone(part: &impl Print) -> String {
    Style::Standalone.of(part).to_string()
}

#[derive(Clone, Copy)]
pub enum Style<'a> {
    /// Each source gets the alias `s<id>`, and each step is inlined where it is used.
    Standalone,
    /// Keeps the author's names, steps and parentheses, and applies these edits.
    AsWritten(&'a [Edit]),
}

pub trait Print {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result;
}

impl<T: Print> Print for [T] {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        for (index, item) in self.iter().enumerate() {
            out.write_str(if index == 0 { "" } else { ", " })?;
            item.print(style, out)?;
        }
        Ok(())
    }
}

impl<'a> Style<'a> {
    fn of<T: Print + ?Sized>(self, part: &T) -> impl Display {
        fmt::from_fn(move |out| part.print(self, out))
    }

    fn unless_empty<T: Print>(self, items: &[T]) -> Option<impl Display> {
        if items.is_empty() { None } else { Some(self.of(items)) }
    }

    fn is_as_written(self) -> bool {
        matches!(self, Self::AsWritten(_))
    }

    fn edits(self) -> std::slice::Iter<'a, Edit> {
        match self {
            Self::Standalone => [].iter(),
            Self::AsWritten(edits) => edits.iter(),
        }
    }
}

/// Writes ` KEYWORD content`, or nothing if there is no content.
fn clause(out: &mut Formatter, keyword: &str, content: Option<impl Display>) -> fmt::Result {
    match content {
        Some(content) => write!(out, " {keyword} {content}"),
        None => Ok(()),
    }
}

impl Select {
    /// The query as the author wrote it, with the edits applied. Spacing and comments are not kept.
    pub fn edited(&self, edits: &[Edit]) -> String {
        Style::AsWritten(edits).of(self).to_string()
    }
}

impl Expr {
    /// Whether both are the same expression on the same sources.
    pub fn is_same_as(&self, other: &Self) -> bool {
        standalone(self) == standalone(other)
    }

    /// The expression as the author wrote it, without outer parentheses. An output alias is expanded.
    pub fn written(&self) -> String {
        let bare = Self { enclosed: false, output_name: None, ..self.clone() };
        Style::AsWritten(&[]).of(&bare).to_string()
    }

    /// A copy that has each output's own expression in place of its alias or number.
    pub fn without_aliases(&self) -> Self {
        let enclosed = self.enclosed || (self.output_name.is_some() && self.has_operator());
        let operands = self.operands.iter().map(Self::without_aliases).collect();
        Self { op: self.op.clone(), operands, enclosed, id: self.id, output_name: None }
    }

    /// Like [`Self::written`], but safe as an operand of AND.
    pub fn written_as_term(&self) -> String {
        if matches!(self.op, Op::Binary(Operator::Or)) { self.written_as_operand() } else { self.written() }
    }

    /// Like [`Self::written`], but safe as an operand of any operator.
    pub fn written_as_operand(&self) -> String {
        if self.has_operator() { format!("({})", self.written()) } else { self.written() }
    }

    pub fn has_operator(&self) -> bool {
        use Op::*;
        matches!(self.op, Not | Prefix(_) | Binary(_) | Between | Like(_) | In | InSelect(_) | Collate(_))
    }

    fn replacement<'a>(&self, style: Style<'a>) -> Option<&'a str> {
        style.edits().find_map(|edit| match edit {
            Edit::Replace { node, sql } if *node == self.id && self.id != Self::NOT_WRITTEN => {
                Some(sql.as_str())
            }
            _ => None,
        })
    }

    fn print_bare(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        let operand = |index: usize| style.of(&self.operands[index]);
        match self.parts() {
            (Op::Column(column), _) => column.print(style, out),
            (Op::Unresolved(unknown), _) => out.write_str(&strict_name(unknown)),
            (Op::Null, _) => out.write_str("NULL"),
            (Op::Number(text) | Op::Parameter(text) | Op::Verbatim(text), _) => out.write_str(text),
            (Op::Current(TimePart::Date), _) => out.write_str("CURRENT_DATE"),
            (Op::Current(TimePart::Time), _) => out.write_str("CURRENT_TIME"),
            (Op::Current(TimePart::Timestamp), _) => out.write_str("CURRENT_TIMESTAMP"),
            (Op::Star, _) => out.write_str("*"),
            (Op::Text(text), _) => out.write_str(&string_literal(text)),
            (Op::Not, [test]) if test.prints_not_inside(style) => test.print_test("NOT ", style, out),
            (Op::Not, _) => write!(out, "NOT {}", operand(0)),
            (Op::Between | Op::Like(_) | Op::In | Op::InSelect(_), _) => self.print_test("", style, out),
            // Without the space, two minus signs would start a comment.
            (Op::Prefix(sign), _) => write!(out, "{sign} {}", operand(0)),
            (Op::Binary(operator), _) => write!(out, "{} {} {}", operand(0), keyword(*operator), operand(1)),
            (Op::Exists(select), _) => write!(out, "EXISTS ({})", style.of(&**select)),
            (Op::Scalar(select), _) => write!(out, "({})", style.of(&**select)),
            (Op::Case { has_base }, _) => self.print_case(*has_base, style, out),
            (Op::Cast(type_name, _), _) => write!(out, "CAST({} AS {type_name})", operand(0)),
            (Op::Collate(collation), _) => write!(out, "{} COLLATE {}", operand(0), identifier(collation)),
            (Op::Row, operands) => write!(out, "({})", style.of(operands)),
            (Op::Call(call), arguments) => call.print(arguments, style, out),
        }
    }

    /// Whether a NOT around this node is printed inside it, as in `a NOT IN b`.
    fn prints_not_inside(&self, style: Style) -> bool {
        matches!(self.op, Op::Between | Op::Like(_) | Op::In | Op::InSelect(_))
            && !self.enclosed
            && self.output_name.is_none()
            && self.replacement(style).is_none()
    }

    fn print_test(&self, not: &str, style: Style, out: &mut Formatter) -> fmt::Result {
        let operand = |index: usize| style.of(&self.operands[index]);
        write!(out, "{} {not}", operand(0))?;
        match &self.op {
            Op::Between => write!(out, "BETWEEN {} AND {}", operand(1), operand(2)),
            Op::Like(operator) => {
                write!(out, "{} {}", keyword(*operator), operand(1))?;
                clause(out, "ESCAPE", self.operands.get(2).map(|escape| style.of(escape)))
            }
            Op::InSelect(select) => write!(out, "IN ({})", style.of(&**select)),
            _ => write!(out, "IN ({})", style.of(&self.operands[1..])),
        }
    }

    fn print_case(&self, has_base: bool, style: Style, out: &mut Formatter) -> fmt::Result {
        let (base, branches) = self.case_parts(has_base);
        let (pairs, otherwise) = branches.as_chunks();
        out.write_str("CASE")?;
        if let Some(base) = base {
            write!(out, " {}", style.of(base))?;
        }
        for [when, then] in pairs {
            write!(out, " WHEN {} THEN {}", style.of(when), style.of(then))?;
        }
        let otherwise = otherwise.first().filter(|value| !matches!(value.op, Op::Null));
        clause(out, "ELSE", otherwise.map(|value| style.of(value)))?;
        out.write_str(" END")
    }
}

impl Source {
    /// The source's alias in standalone SQL.
    pub(super) fn printed_alias(&self) -> String {
        format!("s{}", self.id)
    }

    /// The source as the author wrote it in the FROM.
    pub fn written(&self) -> String {
        Style::AsWritten(&[]).of(self).to_string()
    }
}

impl Print for Select {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        for edit in style.edits() {
            if let Edit::ReplaceQuery { core, sql } = edit
                && self.first.id() == Some(*core)
            {
                return out.write_str(sql);
            }
        }
        if style.is_as_written() && !self.with.is_empty() {
            let recursive = if self.with.iter().any(|step| step.is_recursive) { "RECURSIVE " } else { "" };
            let steps: Vec<String> = self.with.iter().map(|step| definition(step, style)).collect();
            write!(out, "WITH {recursive}{} ", steps.join(", "))?;
        }
        self.first.print(style, out)?;
        for (operator, core) in &self.combined {
            write!(out, " {operator} {}", style.of(core))?;
        }
        clause(out, "ORDER BY", style.unless_empty(&self.order))?;
        clause(out, "LIMIT", self.limit.as_ref().map(|limit| style.of(limit)))?;
        clause(out, "OFFSET", self.offset.as_ref().map(|offset| style.of(offset)))
    }
}

fn definition(step: &Step, style: Style) -> String {
    let mut name = identifier(&step.name);
    if step.form == (StepForm::With { lists_columns: true }) {
        name += &format!("({})", with_commas(&step.columns, identifier));
    }
    format!("{name} AS ({})", style.of(&*step.select))
}

fn with_commas(names: &[String], quote: fn(&str) -> String) -> String {
    names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ")
}

impl Print for Core {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        let outputs: Vec<String> = self.outputs.iter().filter_map(|output| output.printed(style)).collect();
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        write!(out, "SELECT {distinct}{}", if outputs.is_empty() { "1".into() } else { outputs.join(", ") })?;
        if let Some((first, rest)) = self.from.split_first() {
            out.write_str(" FROM ")?;
            source_with_nested(first, style, out)?;
            joins(rest, style, out)?;
        }

        let is_kept =
            |term: &&Expr| !style.edits().any(|edit| *edit == Edit::DropCondition { node: term.id });
        let terms: Vec<&Expr> = self.filter_terms().into_iter().filter(is_kept).collect();
        let mut conditions: Vec<String> = terms.iter().map(|term| style.of(*term).to_string()).collect();
        let mut groups: Vec<String> = self.groups.iter().map(|group| style.of(group).to_string()).collect();
        for edit in style.edits() {
            match edit {
                Edit::AddCondition { core, sql } if self.id() == Some(*core) => conditions.push(sql.clone()),
                Edit::AddGroup { core, sql } if self.id() == Some(*core) => groups.push(sql.clone()),
                _ => {}
            }
        }
        // AND binds more tightly than OR, so a WHERE that is one OR needs parentheses when a term is added.
        if let [only @ Expr { op: Op::Binary(Operator::Or), enclosed: false, .. }] = terms[..]
            && conditions.len() > 1
        {
            conditions[0] = format!("({})", style.of(only));
        }
        clause(out, "WHERE", (!conditions.is_empty()).then(|| conditions.join(" AND ")))?;
        clause(out, "GROUP BY", (!groups.is_empty()).then(|| groups.join(", ")))?;
        clause(out, "HAVING", self.having.as_ref().map(|having| style.of(having)))
    }
}

impl Output {
    /// `None` for all but the first column of a `*` that is printed as `*`.
    fn printed(&self, style: Style) -> Option<String> {
        let value = style.of(&self.expr);
        if !style.is_as_written() {
            return Some(value.to_string());
        }
        if self.from_star {
            return self.written_star.clone();
        }
        // A replaced column keeps its name through an alias, because other parts of the statement may use the name.
        let name = if self.expr.replacement(style).is_some() { self.name() } else { self.alias.as_deref() };
        Some(match name {
            Some(name) => format!("{value} AS {}", identifier(name)),
            None => value.to_string(),
        })
    }
}

fn joins(joins: &[Join], style: Style, out: &mut Formatter) -> fmt::Result {
    for join in joins {
        let (mut kind, mut condition) = (join.kind, None);
        for edit in style.edits() {
            match edit {
                Edit::ChangeJoinKind { source, kind: other } if *source == join.source.id => kind = *other,
                Edit::ChangeJoinCondition { source, sql } if *source == join.source.id => {
                    condition = Some(sql)
                }
                _ => {}
            }
        }
        out.write_str(match kind {
            JoinKind::Inner => " JOIN ",
            JoinKind::Cross => " CROSS JOIN ",
            JoinKind::Left => " LEFT JOIN ",
            JoinKind::Right => " RIGHT JOIN ",
            JoinKind::Full => " FULL JOIN ",
        })?;
        source_with_nested(join, style, out)?;
        if let Some(condition) = condition {
            write!(out, " {condition}")?;
        } else if style.is_as_written() && !join.using.is_empty() {
            write!(out, " USING ({})", with_commas(&join.using, identifier))?;
        } else {
            clause(out, "ON", join.on.as_ref().map(|on| style.of(on)))?;
        }
    }
    Ok(())
}

fn source_with_nested(join: &Join, style: Style, out: &mut Formatter) -> fmt::Result {
    if join.nested.is_empty() {
        return join.source.print(style, out);
    }
    write!(out, "({}", style.of(&*join.source))?;
    joins(&join.nested, style, out)?;
    out.write_str(")")
}

impl Print for Source {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        match &self.relation {
            Relation::Step(step) if !style.is_as_written() => {
                // Rename the step. Otherwise, a step that reads a table of the same name would become recursive.
                let name =
                    if step.is_recursive { strict_name(&self.name) } else { format!("step_{}", self.id) };
                let (columns, select) = (with_commas(&step.columns, strict_name), style.of(&*step.select));
                write!(out, "(WITH {name}({columns}) AS ({select}) SELECT * FROM {name})")?;
            }
            Relation::Step(step) if matches!(step.form, StepForm::InFrom { .. }) => {
                write!(out, "({})", style.of(&*step.select))?;
                if step.form == (StepForm::InFrom { has_alias: true }) {
                    write!(out, " AS {}", identifier(&step.name))?;
                }
            }
            Relation::Stored(table, _) if !style.is_as_written() => out.write_str(&table.sql_name())?,
            _ => {
                if let Some(database) = &self.database {
                    write!(out, "{}.", identifier(database))?;
                }
                out.write_str(&identifier(&self.name))?;
            }
        }
        if let Some(arguments) = style.unless_empty(&self.arguments) {
            write!(out, "({arguments})")?;
        }
        match style {
            Style::Standalone => write!(out, " AS {}", self.printed_alias()),
            Style::AsWritten(_) => {
                self.alias.iter().try_for_each(|alias| write!(out, " {}", identifier(alias)))
            }
        }
    }
}

impl Print for Order {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        match self.output {
            Some(index) if !style.is_as_written() => write!(out, "{}", index + 1)?,
            _ => self.expr.print(style, out)?,
        }
        out.write_str(if self.descending { " DESC" } else { "" })?;
        clause(out, "NULLS", self.nulls_first.map(|first| if first { "FIRST" } else { "LAST" }))
    }
}

impl Print for Expr {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        let is_enclosed = if style.is_as_written() { self.enclosed } else { self.has_operator() };
        out.write_str(if is_enclosed { "(" } else { "" })?;
        match (&self.output_name, self.replacement(style)) {
            // Print the alias. An edit of this node is applied where the output is defined.
            (Some(name), _) if style.is_as_written() => out.write_str(name)?,
            (_, Some(sql)) => out.write_str(sql)?,
            _ => self.print_bare(style, out)?,
        }
        out.write_str(if is_enclosed { ")" } else { "" })
    }
}

impl Print for Column {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        match (style, &self.written) {
            (Style::Standalone, _) => {
                write!(out, "{}.{}", self.source.printed_alias(), strict_name(&self.name))
            }
            (Style::AsWritten(_), Some(written)) => out.write_str(written),
            (Style::AsWritten(_), None) => {
                let source = self.source.alias.as_ref().unwrap_or(&self.source.name);
                write!(out, "{}.{}", identifier(source), identifier(&self.name))
            }
        }
    }
}

impl Call {
    fn print(&self, arguments: &[Expr], style: Style, out: &mut Formatter) -> fmt::Result {
        let is_word = self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = if style.is_as_written() && is_word { self.name.clone() } else { strict_name(&self.name) };
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        let star = if self.name == "count" && arguments.is_empty() { "*" } else { "" };
        write!(out, "{name}({distinct}{star}{}", style.of(arguments))?;
        clause(out, "ORDER BY", style.unless_empty(&self.order))?;
        out.write_str(")")?;
        clause(out, "FILTER", self.filter.as_ref().map(|filter| format!("(WHERE {})", style.of(filter))))?;
        clause(out, "OVER", self.window.as_ref().map(|window| style.of(window)))
    }
}

impl Print for Window {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        let parts = [
            style.unless_empty(&self.partition).map(|terms| format!("PARTITION BY {terms}")),
            style.unless_empty(&self.order).map(|terms| format!("ORDER BY {terms}")),
            self.frame.as_ref().map(|frame| style.of(frame).to_string()),
        ];
        write!(out, "({})", parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

impl Print for Frame {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        write!(out, "{} BETWEEN {} AND {}", keyword(self.mode), style.of(&self.start), style.of(&self.end))?;
        clause(out, "EXCLUDE", (self.excluded != FrameExclude::NoOthers).then(|| keyword(&self.excluded)))
    }
}

impl Print for Bound {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::First => out.write_str("UNBOUNDED PRECEDING"),
            Self::Before(distance) => write!(out, "{} PRECEDING", style.of(distance)),
            Self::Current => out.write_str("CURRENT ROW"),
            Self::After(distance) => write!(out, "{} FOLLOWING", style.of(distance)),
            Self::Last => out.write_str("UNBOUNDED FOLLOWING"),
        }
    }
}

/// The SQL text of one of the parser's operators or keywords.
pub fn keyword(token: impl ToTokens) -> String {
    fmt::from_fn(|out| token.to_fmt(out)).to_string()
}
