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
        self.0.iter().enumerate().try_for_each(|(place, item)| {
            write!(out, "{}{}", if place > 0 { ", " } else { "" }, Sql::<T>(item))
        })
    }
}

fn clause(out: &mut Formatter, keyword: &str, content: Option<impl Display>) -> fmt::Result {
    content.map_or(Ok(()), |content| write!(out, " {keyword} {content}"))
}

fn some<T>(items: &[T]) -> Option<Sql<'_, [T]>> {
    (!items.is_empty()).then_some(Sql(items))
}

impl Display for Sql<'_, Select> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let select = self.0;
        Sql(&select.first).fmt(out)?;
        select.combined.iter().try_for_each(|(operator, core)| write!(out, " {operator} {}", Sql(core)))?;
        clause(out, "ORDER BY", some(&select.order))?;
        clause(out, "LIMIT", select.limit.as_ref().map(Sql))?;
        clause(out, "OFFSET", select.offset.as_ref().map(Sql))
    }
}

impl Display for Sql<'_, Core> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let core = self.0;
        out.write_str(if core.distinct { "SELECT DISTINCT " } else { "SELECT " })?;
        some(&core.outputs).map_or(Ok(()), |outputs| outputs.fmt(out))?;
        out.write_str(if core.outputs.is_empty() { "1" } else { "" })?;
        if let Some((first, rest)) = core.from.split_first() {
            out.write_str(" FROM ")?;
            joined(out, first)?;
            joins(out, rest)?;
        }
        clause(out, "WHERE", core.filter.as_ref().map(Sql))?;
        clause(out, "GROUP BY", some(&core.groups))?;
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
        joined(out, join)?;
        clause(out, "ON", join.on.as_ref().map(Sql))?;
    }
    Ok(())
}

fn joined(out: &mut Formatter, join: &Join) -> fmt::Result {
    if join.nested.is_empty() {
        return Sql(&*join.source).fmt(out);
    }
    write!(out, "({}", Sql(&*join.source))?;
    joins(out, &join.nested)?;
    out.write_str(")")
}

impl Display for Sql<'_, Source> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (source, called) = (self.0, strict_name(&self.0.name));
        match &source.relation {
            Relation::Step(step) => {
                // Under its own name, a step that reads a table of that name would be reading itself.
                let called = if step.is_recursive { called } else { format!("step_{}", source.id) };
                let columns: Vec<String> = step.columns.iter().map(|column| strict_name(column)).collect();
                write!(
                    out,
                    "(WITH {called}({}) AS ({}) SELECT * FROM {called})",
                    columns.join(", "),
                    Sql(&*step.select)
                )?;
            }
            _ if source.arguments.is_empty() => out.write_str(&called)?,
            _ => write!(out, "{called}({})", Sql(&source.arguments[..]))?,
        }
        write!(out, " AS s{}", source.id)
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
            (Op::Column(column), _) => write!(out, "s{}.{}", column.source.id, strict_name(&column.name)),
            (Op::Unresolved(unknown), _) => out.write_str(&strict_name(unknown)),
            (Op::Null, _) => out.write_str("NULL"),
            (Op::Number(text) | Op::Verbatim(text), _) => out.write_str(text),
            (Op::Text(text), _) => out.write_str(&string_literal(text)),
            (Op::Not, _) => write!(out, "(NOT {})", operand(0)),
            (Op::Prefix(sign), _) => write!(out, "({sign} {})", operand(0)),
            (Op::Binary(operator), _) => write!(out, "({} {} {})", operand(0), symbol(*operator), operand(1)),
            (Op::Between, _) => write!(out, "({} BETWEEN {} AND {})", operand(0), operand(1), operand(2)),
            (Op::Like(operator), operands) => {
                write!(out, "({} {operator:?} {}", operand(0), operand(1))?;
                clause(out, "ESCAPE", operands.get(2).map(Sql))?;
                out.write_str(")")
            }
            (Op::In, operands) => write!(out, "({} IN ({}))", operand(0), Sql(&operands[1..])),
            (Op::InSelect(select), _) => write!(out, "({} IN ({}))", operand(0), Sql(&**select)),
            (Op::Exists(select), _) => write!(out, "EXISTS ({})", Sql(&**select)),
            (Op::Scalar(select), _) => write!(out, "({})", Sql(&**select)),
            (Op::Case { has_base }, operands) => {
                let (base, branches) = operands.split_at((*has_base).into());
                write!(out, "CASE {}", Sql(base))?;
                branches
                    .chunks_exact(2)
                    .try_for_each(|pair| write!(out, " WHEN {} THEN {}", Sql(&pair[0]), Sql(&pair[1])))?;
                write!(out, " ELSE {} END", operand(operands.len() - 1))
            }
            (Op::Cast(kind), _) => write!(out, "CAST({} AS {kind})", operand(0)),
            (Op::Collate(collation), _) => write!(out, "({} COLLATE {})", operand(0), strict_name(collation)),
            (Op::Row, operands) => write!(out, "({})", Sql(operands)),
            (Op::Call(call), arguments) => {
                write!(
                    out,
                    "{}({}{}",
                    strict_name(&call.name),
                    if call.distinct { "DISTINCT " } else { "" },
                    Sql(arguments)
                )?;
                clause(out, "ORDER BY", some(&call.order))?;
                out.write_str(")")?;
                clause(out, "FILTER", call.filter.as_ref().map(|filter| format!("(WHERE {})", Sql(filter))))?;
                clause(out, "OVER", call.window.as_ref().map(Sql))
            }
        }
    }
}

impl Display for Sql<'_, Window> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let bound = |bound: &Bound| match bound {
            Bound::First => "UNBOUNDED PRECEDING".into(),
            Bound::Before(distance) => format!("{} PRECEDING", Sql(distance)),
            Bound::Current => "CURRENT ROW".into(),
            Bound::After(distance) => format!("{} FOLLOWING", Sql(distance)),
            Bound::Last => "UNBOUNDED FOLLOWING".into(),
        };
        out.write_str("(")?;
        clause(out, "PARTITION BY", some(&self.0.partition))?;
        clause(out, "ORDER BY", some(&self.0.order))?;
        if let Some(frame) = &self.0.frame {
            write!(out, " {} BETWEEN {} AND {}", frame.unit, bound(&frame.start), bound(&frame.end))?;
            clause(out, "EXCLUDE", frame.excluded)?;
        }
        out.write_str(")")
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
