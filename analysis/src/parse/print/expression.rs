//! Prints expressions.

use std::fmt::{self, Formatter};

use super::{Edit, Print, Style, clause};
use crate::parse::tree::*;
use crate::sql_text::{identifier, strict_name, string_literal};

impl Print for Expr {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        let is_enclosed = if style.is_authors() { self.enclosed } else { self.has_operator() };
        out.write_str(if is_enclosed { "(" } else { "" })?;
        match (&self.output_name, self.replacement(style)) {
            // An edit of this node is made in the output that it stands for.
            (Some(name), _) if style.is_authors() => out.write_str(name)?,
            (_, Some(sql)) => out.write_str(sql)?,
            _ => self.print_bare(style, out)?,
        }
        out.write_str(if is_enclosed { ")" } else { "" })
    }
}

impl Expr {
    pub(super) fn has_operator(&self) -> bool {
        use Op::*;
        matches!(self.op, Not | Prefix(_) | Binary(_) | Between | Like(_) | In | InSelect(_) | Collate(_))
    }

    pub(super) fn replacement<'a>(&self, style: Style<'a>) -> Option<&'a str> {
        style.edits().find_map(|edit| match edit {
            Edit::Replace { node, sql } if *node == self.id && self.id != Self::NOT_WRITTEN => {
                Some(sql.as_str())
            }
            _ => None,
        })
    }

    fn print_bare(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        let operand = |place: usize| style.of(&self.operands[place]);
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
            (Op::Not, [test]) if test.takes_not_inside(style) => test.print_test("NOT ", style, out),
            (Op::Not, _) => write!(out, "NOT {}", operand(0)),
            (Op::Between | Op::Like(_) | Op::In | Op::InSelect(_), _) => self.print_test("", style, out),
            // Without the space, two minus signs would start a comment.
            (Op::Prefix(sign), _) => write!(out, "{sign} {}", operand(0)),
            (Op::Binary(operator), _) => write!(out, "{} {} {}", operand(0), symbol(*operator), operand(1)),
            (Op::Exists(select), _) => write!(out, "EXISTS ({})", style.of(&**select)),
            (Op::Scalar(select), _) => write!(out, "({})", style.of(&**select)),
            (Op::Case { has_base }, _) => self.print_case(*has_base, style, out),
            (Op::Cast(kind), _) => write!(out, "CAST({} AS {kind})", operand(0)),
            (Op::Collate(collation), _) => write!(out, "{} COLLATE {}", operand(0), identifier(collation)),
            (Op::Row, operands) => write!(out, "({})", style.of(operands)),
            (Op::Call(call), arguments) => call.print(arguments, style, out),
        }
    }

    /// As in `a NOT IN b`.
    fn takes_not_inside(&self, style: Style) -> bool {
        matches!(self.op, Op::Between | Op::Like(_) | Op::In | Op::InSelect(_))
            && !self.enclosed
            && self.output_name.is_none()
            && self.replacement(style).is_none()
    }

    fn print_test(&self, not: &str, style: Style, out: &mut Formatter) -> fmt::Result {
        let operand = |place: usize| style.of(&self.operands[place]);
        write!(out, "{} {not}", operand(0))?;
        match &self.op {
            Op::Between => write!(out, "BETWEEN {} AND {}", operand(1), operand(2)),
            Op::Like(operator) => {
                write!(out, "{} {}", like_keyword(*operator), operand(1))?;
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

impl Print for Column {
    fn print(&self, style: Style, out: &mut Formatter) -> fmt::Result {
        match (style, &self.written) {
            (Style::Standalone, _) => {
                write!(out, "{}.{}", self.source.printed_alias(), strict_name(&self.name))
            }
            (Style::Authors(_), Some(written)) => out.write_str(written),
            (Style::Authors(_), None) => {
                let source = self.source.alias.as_ref().unwrap_or(&self.source.name);
                write!(out, "{}.{}", identifier(source), identifier(&self.name))
            }
        }
    }
}

impl Call {
    fn print(&self, arguments: &[Expr], style: Style, out: &mut Formatter) -> fmt::Result {
        let is_word = self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = if style.is_authors() && is_word { self.name.clone() } else { strict_name(&self.name) };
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
        let mode = match self.mode {
            FrameMode::Rows => "ROWS",
            FrameMode::Range => "RANGE",
            FrameMode::Groups => "GROUPS",
        };
        let excluded = match self.excluded {
            FrameExclude::NoOthers => None,
            FrameExclude::CurrentRow => Some("CURRENT ROW"),
            FrameExclude::Group => Some("GROUP"),
            FrameExclude::Ties => Some("TIES"),
        };
        write!(out, "{mode} BETWEEN {} AND {}", style.of(&self.start), style.of(&self.end))?;
        clause(out, "EXCLUDE", excluded)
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
