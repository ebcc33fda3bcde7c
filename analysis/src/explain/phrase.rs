//! An expression in words. Parentheses appear wherever the words alone could be read in two ways.

use std::rc::Rc;

use crate::parse::symbol;
use crate::parse::tree::*;
use crate::schema::is_iso_date;
use crate::text::listed;

/// Knows which sources are in view, and so how fully a column must be named.
#[derive(Default)]
pub struct Wording<'a> {
    sources: Vec<Rc<Source>>,
    outer: Option<&'a Wording<'a>>,
}

/// `a, b and c`, with semicolons where an "and" or a comma could be taken as a part of an item.
pub fn series(items: &[String]) -> String {
    let is_long = |item: &String| {
        [", ", " and ", " plus ", " minus ", " times ", " divided "].iter().any(|it| item.contains(it))
    };
    match items.split_last() {
        Some((last, others @ [.., before]))
            if items.iter().any(is_long) || (before.contains(" of ") && !last.starts_with("the ")) =>
        {
            format!("{}; and {last}", others.join("; "))
        }
        _ => listed(items, "and"),
    }
}

impl Wording<'_> {
    pub fn within(&self, core: &Core) -> Wording<'_> {
        Wording {
            sources: core.joins().into_iter().map(|join| Rc::clone(&join.source)).collect(),
            outer: Some(self),
        }
    }

    pub(super) fn within_table(&self, table: &Rc<Source>) -> Wording<'_> {
        Wording { sources: vec![Rc::clone(table)], outer: Some(self) }
    }

    pub(super) fn sources(&self) -> &[Rc<Source>] {
        &self.sources
    }

    pub(super) fn has_several_sources(&self) -> bool {
        self.sources.len() > 1
    }

    /// Its own name, unless the same table is used twice here.
    pub fn source_name(&self, source: &Source) -> String {
        let has_namesake =
            self.sources.iter().any(|other| other.id != source.id && other.name == source.name);
        match self.outer {
            Some(outer) if self.sources.iter().all(|own| own.id != source.id) => {
                format!(
                    "{}{}",
                    if has_namesake { "the outer " } else { "" },
                    outer.source_name(source).trim_start_matches("the outer ")
                )
            }
            _ => match &source.alias {
                Some(alias) if has_namesake => format!("{} {alias}", source.name),
                _ => source.name.clone(),
            },
        }
    }

    pub(super) fn introduce(&self, source: &Source) -> String {
        match source.arguments.is_empty() {
            true => self.source_name(source),
            false => format!("{} of {}", self.source_name(source), self.operands(&source.arguments, "and")),
        }
    }

    pub(super) fn order(&self, order: &[Order], outputs: &[Output]) -> String {
        let terms = order.iter().map(|term| {
            let named = term.output.and_then(|place| outputs.get(place)?.alias.clone());
            let position =
                term.output.filter(|_| named.is_none()).map(|place| format!("column {}, ", place + 1));
            let nulls = term
                .nulls_first
                .map(|first| if first { ", missing values first" } else { ", missing values last" });
            format!(
                "{} ({}{}{})",
                named.unwrap_or_else(|| self.phrase(&term.expr)),
                position.unwrap_or_default(),
                if term.descending { "highest first" } else { "lowest first" },
                nulls.unwrap_or_default()
            )
        });
        terms.collect::<Vec<_>>().join(", then by ")
    }

    /// An expression as a thing.
    pub fn phrase(&self, expr: &Expr) -> String {
        match expr.parts() {
            (Op::Column(column), _) if matches!(&self.sources[..], [only] if only.id == column.source.id) => {
                column.name.clone()
            }
            (Op::Column(column), _) => {
                let owner = self.source_name(&column.source);
                format!("{owner}{} {}", if owner.ends_with('s') { "'" } else { "'s" }, column.name)
            }
            (Op::Null, _) => "no value (NULL)".into(),
            (Op::Text(text), _) => format!("\"{text}\""),
            (Op::Number(text) | Op::Unresolved(text), _) => text.clone(),
            (Op::Verbatim(text), _) => verbatim(text),
            (Op::Prefix('+'), [value]) => self.phrase(value),
            (Op::Prefix('-'), [value]) => format!("minus {}", self.operand(value)),
            (Op::Prefix(_), [value]) => format!("the bitwise complement of {}", self.operand(value)),
            (Op::Binary(operator), [left, right]) if !is_condition(expr) => {
                self.calculation(left, *operator, right)
            }
            (Op::Scalar(select), _) => format!("({})", self.clause(select)),
            (Op::Case { has_base }, operands) => self.case(operands.split_at((*has_base).into())),
            (Op::Cast(kind), [value]) => format!("{} as {}", self.operand(value), type_in_words(kind)),
            (Op::Collate(name), [value]) if name == "NOCASE" => {
                format!("{} (ignoring case)", self.operand(value))
            }
            (Op::Collate(name), [value]) => format!("{} (compared as {name})", self.operand(value)),
            (Op::Row, values) => format!("({})", self.operands(values, "and")),
            (Op::Call(call), arguments) => self.call(call, arguments),
            _ => format!("whether {}", self.condition(expr)),
        }
    }

    /// A phrase that stands inside another.
    pub(super) fn operand(&self, expr: &Expr) -> String {
        let is_compound =
            is_condition(expr) || matches!(expr.op, Op::Binary(_) | Op::Case { .. } | Op::Cast(_));
        if is_compound || super::functions::is_wordy(expr) {
            format!("({})", self.phrase(expr))
        } else {
            self.phrase(expr)
        }
    }

    pub(super) fn operands(&self, operands: &[Expr], conjunction: &str) -> String {
        listed(&operands.iter().map(|operand| self.operand(operand)).collect::<Vec<_>>(), conjunction)
    }

    fn calculation(&self, left: &Expr, operator: Operator, right: &Expr) -> String {
        // A chain of one operator reads from left to right, as it runs.
        let is_chain = matches!(left.op, Op::Binary(inner) if inner == operator);
        let left = match left.function() {
            _ if is_chain => self.phrase(left),
            // "The total of x plus 1" could be read as a total of sums.
            Some(_) if !left.operands.is_empty() => format!("({})", self.phrase(left)),
            _ => self.operand(left),
        };
        let right = self.operand(right);
        match operator {
            Operator::Add => format!("{left} plus {right}"),
            Operator::Subtract => format!("{left} minus {right}"),
            Operator::Multiply => format!("{left} times {right}"),
            Operator::Divide => format!("{left} divided by {right}"),
            Operator::Modulus => format!("the remainder of {left} divided by {right}"),
            Operator::Concat => format!("{left} followed by {right}"),
            Operator::ArrowRight | Operator::ArrowRightShift => format!("the JSON field {right} of {left}"),
            bitwise => format!("{left} {} {right} (bit by bit)", symbol(bitwise)),
        }
    }

    fn case(&self, (base, branches): (&[Expr], &[Expr])) -> String {
        let pairs = branches.chunks_exact(2);
        let otherwise = self.operands(pairs.remainder(), "and");
        let choices = pairs.map(|pair| match base {
            [base] => {
                format!("{} if {} is {}", self.operand(&pair[1]), self.operand(base), self.operand(&pair[0]))
            }
            _ => format!("{} if {}", self.operand(&pair[1]), self.condition(&pair[0])),
        });
        format!("{}, and otherwise {otherwise}", choices.collect::<Vec<_>>().join(", else "))
    }

    /// An expression as a claim about a row.
    pub fn condition(&self, expr: &Expr) -> String {
        self.claim(expr, true)
    }

    fn claim(&self, expr: &Expr, holds: bool) -> String {
        let (is, side) = (if holds { "is" } else { "is not" }, |expr| self.side(expr));
        match expr.parts() {
            (Op::Not, [inner]) => self.claim(inner, !holds),
            (Op::Binary(Operator::And | Operator::Or), _) if !holds => {
                format!(
                    "(it is not true that {} {})",
                    if matches!(expr.op, Op::Binary(Operator::And)) { "both" } else { "either" },
                    self.condition(expr)
                )
            }
            (Op::Binary(operator @ (Operator::And | Operator::Or)), _) => {
                let terms = expr.terms(*operator).into_iter().map(|term| match term.op {
                    Op::Binary(Operator::And | Operator::Or) => format!("({})", self.condition(term)),
                    _ => self.condition(term),
                });
                terms.collect::<Vec<_>>().join(if *operator == Operator::And { " and " } else { " or " })
            }
            (Op::Binary(operator @ (Operator::Is | Operator::IsNot)), [value, Expr { op: Op::Null, .. }]) => {
                format!(
                    "{} {}",
                    side(value),
                    if holds == (*operator == Operator::Is) { "is missing" } else { "is not missing" }
                )
            }
            (Op::Binary(_), [value, Expr { op: Op::Null, .. }]) if is_condition(expr) => {
                format!("{} is compared with NULL (which is never true)", side(value))
            }
            (Op::Binary(operator), [left, right]) if is_condition(expr) => {
                let (relation, affirms) = relation(*operator, right);
                format!(
                    "{} {} {relation}{}",
                    side(left),
                    if holds == affirms { "is" } else { "is not" },
                    side(right)
                )
            }
            (Op::Between, [value, low, high]) => {
                format!("{} {is} from {} to {} inclusive", side(value), side(low), side(high))
            }
            (Op::Like(operator), [value, pattern, escape @ ..]) => {
                let escape =
                    escape.first().map(|escape| format!(", with {} as its escape", self.operand(escape)));
                format!(
                    "{} {}{}",
                    side(value),
                    self.likeness(*operator, pattern, escape.is_none(), holds),
                    escape.unwrap_or_default()
                )
            }
            (Op::In, [value]) => format!("{} {is} in an empty list", side(value)),
            (Op::In, [value, list @ ..]) => {
                format!(
                    "{} is {} of {}",
                    side(value),
                    if holds { "one" } else { "none" },
                    self.operands(list, "or")
                )
            }
            (Op::InSelect(select), [value]) => {
                format!("{} {is} among ({})", side(value), self.clause(select))
            }
            (Op::Exists(select), _) => {
                format!("there is {} {}", if holds { "a" } else { "no" }, self.any_row(select))
            }
            _ => format!("{} {is} true", self.operand(expr)),
        }
    }

    /// One side of a comparison, which binds more loosely than any calculation.
    fn side(&self, expr: &Expr) -> String {
        if is_condition(expr) || matches!(expr.op, Op::Case { .. }) {
            self.operand(expr)
        } else {
            self.phrase(expr)
        }
    }

    fn likeness(&self, operator: LikeOperator, pattern: &Expr, is_plain: bool, holds: bool) -> String {
        let written = self.operand(pattern);
        let verb =
            |does: &str, does_not: &str| if holds { does.to_owned() } else { format!("does not {does_not}") };
        let (wildcard, others, case) = match operator {
            LikeOperator::Like => ('%', &['%', '_'][..], "ignoring case"),
            LikeOperator::Glob => ('*', &['*', '?', '['][..], "minding case"),
            LikeOperator::Match => return format!("{} the search {written}", verb("matches", "match")),
            LikeOperator::Regexp => {
                return format!("{} the regular expression {written}", verb("matches", "match"));
            }
        };
        if let Op::Text(text) = &pattern.op
            && let inner = text.trim_matches(wildcard)
            && is_plain
            && !inner.contains(others)
        {
            let verb = match (text.starts_with(wildcard), text.ends_with(wildcard)) {
                (true, true) => verb("contains", "contain"),
                (true, false) => verb("ends with", "end with"),
                (false, true) => verb("starts with", "start with"),
                (false, false) => {
                    return format!("{} {written} ({case})", if holds { "is" } else { "is not" });
                }
            };
            return format!("{verb} \"{inner}\" (pattern {written}, {case})");
        }
        format!(
            "{} the pattern {written} ({wildcard} stands for any text, {} for one character, {case})",
            verb("fits", "fit"),
            others[1]
        )
    }

    /// What an EXISTS selects makes no difference, unless it aggregates.
    fn any_row(&self, select: &Select) -> String {
        let core = &select.first;
        if core.from.is_empty() || core.aggregates() || !select.combined.is_empty() || select.limit.is_some()
        {
            return format!("result of ({})", self.clause(select));
        }
        let inside = self.within(core);
        let proviso = core.filter.as_ref().map(|filter| format!(" (where {})", inside.condition(filter)));
        format!("row of {}{}", inside.joins(&core.from), proviso.unwrap_or_default())
    }
}

pub fn is_condition(expr: &Expr) -> bool {
    use Operator::*;
    matches!(expr.op, Op::Not | Op::Between | Op::Like(_) | Op::In | Op::InSelect(_) | Op::Exists(_))
        || matches!(
            expr.op,
            Op::Binary(
                And | Or | Equals | NotEquals | Is | IsNot | Less | LessEquals | Greater | GreaterEquals
            )
        )
}

/// The words after "is", and whether they are meant as they stand or with "not".
fn relation(operator: Operator, right: &Expr) -> (&'static str, bool) {
    let is_time = matches!(&right.op, Op::Text(text) if text.get(..10).is_some_and(is_iso_date))
        || matches!(right.function(), Some("date" | "datetime"));
    match (operator, is_time) {
        (Operator::Less, true) => ("before ", true),
        (Operator::LessEquals, true) => ("at or before ", true),
        (Operator::Greater, true) => ("after ", true),
        (Operator::GreaterEquals, true) => ("at or after ", true),
        (Operator::Less, _) => ("less than ", true),
        (Operator::LessEquals, _) => ("at most ", true),
        (Operator::Greater, _) => ("more than ", true),
        (Operator::GreaterEquals, _) => ("at least ", true),
        (Operator::Is, _) => ("the same as ", true),
        (Operator::IsNot, _) => ("the same as ", false),
        (other, _) => ("", other == Operator::Equals),
    }
}

fn verbatim(text: &str) -> String {
    match text {
        "CURRENT_DATE" => "today's date".into(),
        "CURRENT_TIME" => "the time now".into(),
        "CURRENT_TIMESTAMP" => "the date and time now".into(),
        _ if text.starts_with(['?', ':', '@', '$']) => format!("the value given for {text}"),
        _ => text.into(),
    }
}

fn type_in_words(kind: &str) -> &str {
    match kind {
        _ if kind.contains("INT") => "a whole number",
        _ if ["CHAR", "CLOB", "TEXT"].iter().any(|part| kind.contains(part)) => "text",
        _ if kind.contains("BLOB") => "bytes",
        _ if ["REAL", "FLOA", "DOUB"].iter().any(|part| kind.contains(part)) => "a decimal number",
        _ => "a number",
    }
}
