//! The tree as SQL again, so that a check can run a part of a query, or a variation on it.
//!
//! Each source is called `s` and its id, and each step is written out where it is used.

use std::fmt::{self, Display, Formatter};

use super::tree::*;
use crate::sql_text::{strict_name, string_literal};

/// Displays a part of the tree as SQL.
pub struct Sql<'a, T: ?Sized>(pub &'a T);

impl<T> Display for Sql<'_, [T]>
where
    for<'a> Sql<'a, T>: Display,
{
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (place, item) in self.0.iter().enumerate() {
            let separator = if place == 0 { "" } else { ", " };
            write!(out, "{separator}{}", Sql::<T>(item))?;
        }
        Ok(())
    }
}

/// Writes nothing for a clause that is absent.
fn clause(out: &mut Formatter, keyword: &str, content: Option<impl Display>) -> fmt::Result {
    match content {
        Some(content) => write!(out, " {keyword} {content}"),
        None => Ok(()),
    }
}

fn unless_empty<T>(items: &[T]) -> Option<Sql<'_, [T]>> {
    if items.is_empty() { None } else { Some(Sql(items)) }
}

impl Expr {
    /// Whether the two are the same expression on the same sources.
    pub fn is_same_as(&self, other: &Self) -> bool {
        Sql(self).to_string() == Sql(other).to_string()
    }
}

impl Source {
    /// What it is called in printed SQL.
    pub(super) fn printed_alias(&self) -> String {
        format!("s{}", self.id)
    }
}

impl Display for Sql<'_, Select> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let select = self.0;
        Sql(&select.first).fmt(out)?;
        for (operator, core) in &select.combined {
            write!(out, " {operator} {}", Sql(core))?;
        }
        clause(out, "ORDER BY", unless_empty(&select.order))?;
        clause(out, "LIMIT", select.limit.as_ref().map(Sql))?;
        clause(out, "OFFSET", select.offset.as_ref().map(Sql))
    }
}

impl Display for Sql<'_, Core> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let core = self.0;
        out.write_str(if core.distinct { "SELECT DISTINCT " } else { "SELECT " })?;
        match unless_empty(&core.outputs) {
            Some(outputs) => outputs.fmt(out)?,
            None => out.write_str("1")?,
        }
        if let Some((first, rest)) = core.from.split_first() {
            out.write_str(" FROM ")?;
            source_with_nested(out, first)?;
            joins(out, rest)?;
        }
        clause(out, "WHERE", core.filter.as_ref().map(Sql))?;
        clause(out, "GROUP BY", unless_empty(&core.groups))?;
        clause(out, "HAVING", core.having.as_ref().map(Sql))
    }
}

fn joins(out: &mut Formatter, joins: &[Join]) -> fmt::Result {
    for join in joins {
        out.write_str(match join.kind {
            JoinKind::Inner => " JOIN ",
            JoinKind::Cross => " CROSS JOIN ",
            JoinKind::Left => " LEFT JOIN ",
            JoinKind::Right => " RIGHT JOIN ",
            JoinKind::Full => " FULL JOIN ",
        })?;
        source_with_nested(out, join)?;
        clause(out, "ON", join.on.as_ref().map(Sql))?;
    }
    Ok(())
}

fn source_with_nested(out: &mut Formatter, join: &Join) -> fmt::Result {
    if join.nested.is_empty() {
        return Sql(&*join.source).fmt(out);
    }
    write!(out, "({}", Sql(&*join.source))?;
    joins(out, &join.nested)?;
    out.write_str(")")
}

impl Display for Sql<'_, Source> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let source = self.0;
        let name = match &source.relation {
            Relation::Stored(table, _) => table.sql_name(),
            _ => strict_name(&source.name),
        };
        match &source.relation {
            Relation::Step(step) => {
                // Under its own name, a step that reads a table of that name would be reading itself.
                let name = if step.is_recursive { name } else { format!("step_{}", source.id) };
                let columns: Vec<String> = step.columns.iter().map(|column| strict_name(column)).collect();
                let (columns, select) = (columns.join(", "), Sql(&*step.select));
                write!(out, "(WITH {name}({columns}) AS ({select}) SELECT * FROM {name})")?;
            }
            _ if source.arguments.is_empty() => out.write_str(&name)?,
            _ => write!(out, "{name}({})", Sql(&source.arguments[..]))?,
        }
        write!(out, " AS {}", source.printed_alias())
    }
}

impl Display for Sql<'_, Output> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Sql(&self.0.expr).fmt(out)
    }
}

impl Display for Sql<'_, Order> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.0.output {
            Some(place) => write!(out, "{}", place + 1)?,
            None => Sql(&self.0.expr).fmt(out)?,
        }
        out.write_str(if self.0.descending { " DESC" } else { "" })?;
        clause(out, "NULLS", self.0.nulls_first.map(|first| if first { "FIRST" } else { "LAST" }))
    }
}

impl Display for Sql<'_, Expr> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let operand = |place: usize| Sql(&self.0.operands[place]);
        match self.0.parts() {
            (Op::Column(column), _) => {
                write!(out, "{}.{}", column.source.printed_alias(), strict_name(&column.name))
            }
            (Op::Unresolved(unknown), _) => out.write_str(&strict_name(unknown)),
            (Op::Null, _) => out.write_str("NULL"),
            (Op::Number(text) | Op::Parameter(text) | Op::Verbatim(text), _) => out.write_str(text),
            (Op::Current(TimePart::Date), _) => out.write_str("CURRENT_DATE"),
            (Op::Current(TimePart::Time), _) => out.write_str("CURRENT_TIME"),
            (Op::Current(TimePart::Timestamp), _) => out.write_str("CURRENT_TIMESTAMP"),
            (Op::Star, _) => out.write_str("*"),
            (Op::Text(text), _) => out.write_str(&string_literal(text)),
            (Op::Not, _) => write!(out, "(NOT {})", operand(0)),
            (Op::Prefix(sign), _) => write!(out, "({sign} {})", operand(0)),
            (Op::Binary(operator), _) => write!(out, "({} {} {})", operand(0), symbol(*operator), operand(1)),
            (Op::Between, _) => write!(out, "({} BETWEEN {} AND {})", operand(0), operand(1), operand(2)),
            (Op::Like(operator), operands) => {
                write!(out, "({} {} {}", operand(0), like_keyword(*operator), operand(1))?;
                clause(out, "ESCAPE", operands.get(2).map(Sql))?;
                out.write_str(")")
            }
            (Op::In, operands) => write!(out, "({} IN ({}))", operand(0), Sql(&operands[1..])),
            (Op::InSelect(select), _) => write!(out, "({} IN ({}))", operand(0), Sql(&**select)),
            (Op::Exists(select), _) => write!(out, "EXISTS ({})", Sql(&**select)),
            (Op::Scalar(select), _) => write!(out, "({})", Sql(&**select)),
            (Op::Case { has_base }, operands) => {
                let (base, branches) = self.0.case_parts(*has_base);
                out.write_str("CASE ")?;
                if let Some(base) = base {
                    Sql(base).fmt(out)?;
                }
                for pair in branches.chunks_exact(2) {
                    write!(out, " WHEN {} THEN {}", Sql(&pair[0]), Sql(&pair[1]))?;
                }
                write!(out, " ELSE {} END", operand(operands.len() - 1))
            }
            (Op::Cast(kind), _) => write!(out, "CAST({} AS {kind})", operand(0)),
            (Op::Collate(collation), _) => write!(out, "({} COLLATE {})", operand(0), strict_name(collation)),
            (Op::Row, operands) => write!(out, "({})", Sql(operands)),
            (Op::Call(call), arguments) => {
                let distinct = if call.distinct { "DISTINCT " } else { "" };
                write!(out, "{}({distinct}{}", strict_name(&call.name), Sql(arguments))?;
                clause(out, "ORDER BY", unless_empty(&call.order))?;
                out.write_str(")")?;
                clause(out, "FILTER", call.filter.as_ref().map(|filter| format!("(WHERE {})", Sql(filter))))?;
                clause(out, "OVER", call.window.as_ref().map(Sql))
            }
        }
    }
}

impl Display for Sql<'_, Window> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let window = self.0;
        out.write_str("(")?;
        clause(out, "PARTITION BY", unless_empty(&window.partition))?;
        clause(out, "ORDER BY", unless_empty(&window.order))?;
        if let Some(frame) = &window.frame {
            write!(out, " {}", Sql(frame))?;
        }
        out.write_str(")")
    }
}

impl Display for Sql<'_, Frame> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let frame = self.0;
        let mode = match frame.mode {
            FrameMode::Rows => "ROWS",
            FrameMode::Range => "RANGE",
            FrameMode::Groups => "GROUPS",
        };
        let excluded = match frame.excluded {
            FrameExclude::NoOthers => "NO OTHERS",
            FrameExclude::CurrentRow => "CURRENT ROW",
            FrameExclude::Group => "GROUP",
            FrameExclude::Ties => "TIES",
        };
        write!(out, "{mode} BETWEEN {} AND {} EXCLUDE {excluded}", Sql(&frame.start), Sql(&frame.end))
    }
}

impl Display for Sql<'_, Bound> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.0 {
            Bound::First => out.write_str("UNBOUNDED PRECEDING"),
            Bound::Before(distance) => write!(out, "{} PRECEDING", Sql(distance)),
            Bound::Current => out.write_str("CURRENT ROW"),
            Bound::After(distance) => write!(out, "{} FOLLOWING", Sql(distance)),
            Bound::Last => out.write_str("UNBOUNDED FOLLOWING"),
        }
    }
}

pub fn like_keyword(operator: LikeOperator) -> &'static str {
    match operator {
        LikeOperator::Like => "LIKE",
        LikeOperator::Glob => "GLOB",
        LikeOperator::Match => "MATCH",
        LikeOperator::Regexp => "REGEXP",
    }
}

pub fn symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "+",
        Operator::And => "AND",
        Operator::ArrowRight => "->",
        Operator::ArrowRightShift => "->>",
        Operator::BitwiseAnd => "&",
        Operator::BitwiseOr => "|",
        Operator::Concat => "||",
        Operator::Divide => "/",
        Operator::Equals => "=",
        Operator::Greater => ">",
        Operator::GreaterEquals => ">=",
        Operator::Is => "IS",
        Operator::IsNot => "IS NOT",
        Operator::LeftShift => "<<",
        Operator::Less => "<",
        Operator::LessEquals => "<=",
        Operator::Modulus => "%",
        Operator::Multiply => "*",
        Operator::NotEquals => "<>",
        Operator::Or => "OR",
        Operator::RightShift => ">>",
        Operator::Subtract => "-",
    }
}
