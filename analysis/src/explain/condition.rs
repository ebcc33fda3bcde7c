//! Describes a condition as a statement about a row. NOT is moved inwards, so that `NOT a IN (...)` reads "is none of".

use super::Explainer;
use crate::parse::tree::*;
use crate::schema::Marker;
use crate::schema::time_unit::{PLAUSIBLE_TIMES, day_of};
use crate::times::NumericTime;

impl Explainer<'_> {
    pub(super) fn condition(&self, expr: &Expr) -> String {
        self.assertion(expr, true)
    }

    /// Adds parentheses around an AND or an OR, so that the following words are not read as one more term.
    pub(super) fn enclosed_condition(&self, expr: &Expr) -> String {
        let has_terms = matches!(expr.op, Op::Binary(Operator::And | Operator::Or));
        if has_terms { format!("({})", self.condition(expr)) } else { self.condition(expr) }
    }

    /// Whether `text` is a missing-value marker, such as 'NA', and `column` holds numbers or dates.
    pub(super) fn is_marker_of(&self, column: &Expr, text: &Expr) -> bool {
        text.text().and_then(Marker::word).is_some()
            && self.is_column_where(column, |sample| {
                sample.shape.is_numeric() || sample.shape.is_date_in_any_form()
            })
    }

    /// For a number that is compared with a column of times, the date that it means: ` (on 2013-07-01)`.
    fn as_day(&self, column: &Expr, number: &Expr) -> Option<String> {
        let (number, time) = (number.number()?, NumericTime::of(column, self.prober)?);
        let seconds = Some(time.seconds_at(number)).filter(|seconds| PLAUSIBLE_TIMES.contains(seconds))?;
        Some(format!(" (on {})", day_of(seconds)?))
    }

    /// Describes the condition, or its negation if `holds` is false.
    fn assertion(&self, expr: &Expr, holds: bool) -> String {
        let is = is_or_is_not(holds);
        match expr.parts() {
            (Op::Not, [inner]) => self.assertion(inner, !holds),
            (Op::Binary(operator @ (Operator::And | Operator::Or)), _) => {
                self.combination(expr, *operator, holds)
            }
            (Op::Binary(operator), [left, right]) if expr.is_condition() => {
                self.comparison(left, *operator, right, holds)
            }
            (Op::Between, [value, low, high]) => {
                format!(
                    "{} {is} from {} to {} inclusive{}",
                    self.side(value),
                    self.side(low),
                    self.side(high),
                    self.comparison_note(value)
                )
            }
            (Op::Like(operator), [value, pattern, escape @ ..]) => {
                format!("{} {}", self.side(value), self.matching(*operator, pattern, escape.first(), holds))
            }
            (Op::In, [value]) => format!("{} {is} in an empty list", self.side(value)),
            (Op::In, [value, list @ ..]) => {
                let how_many = if holds { "one" } else { "none" };
                format!("{} is {how_many} of {}", self.side(value), self.operands(list, "or"))
            }
            (Op::InSelect(select), [value]) => {
                format!("{} {is} among ({})", self.side(value), self.clause(select))
            }
            (Op::Exists(select), _) => {
                let how_many = if holds { "a" } else { "no" };
                format!("there is {how_many} {}", self.exists_phrase(select))
            }
            _ => format!("{} {is} true", self.operand(expr)),
        }
    }

    /// Describes a chain of ANDs or of ORs.
    fn combination(&self, expr: &Expr, operator: Operator, holds: bool) -> String {
        let (opening, link) = if operator == Operator::And { ("both", " and ") } else { ("either", " or ") };
        let terms: Vec<String> =
            expr.terms(operator).iter().map(|term| self.enclosed_condition(term)).collect();
        let terms = terms.join(link);
        if holds { terms } else { format!("(it is not true that {opening} {terms})") }
    }

    fn comparison(&self, left: &Expr, operator: Operator, right: &Expr, holds: bool) -> String {
        let is_negative = matches!(operator, Operator::NotEquals | Operator::IsNot);
        let is = is_or_is_not(if is_negative { !holds } else { holds });
        let is_equality = matches!(operator, Operator::Equals | Operator::NotEquals);
        let (is_missing, day) = (is_equality && self.is_marker_of(left, right), self.as_day(left, right));
        let order = match right.number() {
            Some(_) if matches!(left.underlying().function(), Some("strftime" | "substr")) => {
                " (text against a number)"
            }
            Some(_) if self.is_column_where(left, |sample| sample.numeric_text.has_fractions) => {
                " (compared as text)"
            }
            Some(_) if !is_equality => self.comparison_note(left),
            _ => "",
        };
        let left = self.side(left);
        match (operator, &right.op) {
            (_, Op::Text(text)) if is_equality && text.is_empty() => format!("{left} {is} blank"),
            _ if is_missing => format!("{left} {is} {} (missing)", self.side(right)),
            (Operator::Is | Operator::IsNot, Op::Null) => format!("{left} {is} missing"),
            (_, Op::Null) => format!("{left} is compared with NULL (which is never true)"),
            _ => {
                let relation = relation(operator, day.is_some() || self.is_time(right));
                format!("{left} {is} {relation}{}{}{order}", self.side(right), day.unwrap_or_default())
            }
        }
    }

    fn comparison_note(&self, value: &Expr) -> &'static str {
        if self.text_order_note(value).is_empty() { "" } else { " (compared as text)" }
    }

    /// Describes one side of a comparison. Arithmetic needs no parentheses there, as it binds more tightly.
    fn side(&self, expr: &Expr) -> String {
        let is_a_choice = matches!(expr.function(), Some("nullif" | "coalesce" | "ifnull" | "iif" | "round"));
        if expr.is_condition() || is_a_choice || matches!(expr.op, Op::Case { .. }) {
            self.operand(expr)
        } else {
            self.phrase(expr)
        }
    }

    /// The words after the subject of a LIKE, GLOB, MATCH or REGEXP.
    fn matching(&self, operator: LikeOperator, pattern: &Expr, escape: Option<&Expr>, holds: bool) -> String {
        let written = self.operand(pattern);
        let matches = if holds { "matches" } else { "does not match" };
        // With ESCAPE, a wildcard may be a literal character, so the pattern is not interpreted.
        let text = if escape.is_none() { pattern.text() } else { None };
        let assertion = match operator {
            LikeOperator::Like => LIKE.in_words(text, &written, holds),
            LikeOperator::Glob => GLOB.in_words(text, &written, holds),
            LikeOperator::Match => format!("{matches} the search {written}"),
            LikeOperator::Regexp => format!("{matches} the regular expression {written}"),
        };
        match escape {
            Some(escape) => format!("{assertion}, with {} as its escape", self.operand(escape)),
            None => assertion,
        }
    }

    /// Describes the subquery of an EXISTS. For a simple query the outputs do not matter, and are left out.
    fn exists_phrase(&self, select: &Select) -> String {
        let core = &select.first;
        if core.from.is_empty() || core.is_aggregated() || select.is_compound() || select.limit.is_some() {
            return format!("result of ({})", self.clause(select));
        }
        let inside = self.within(core);
        let tables = inside.joins(&core.from);
        match &core.filter {
            Some(filter) => format!("row of {tables} (where {})", inside.condition(filter)),
            None => format!("row of {tables}"),
        }
    }
}

struct PatternSyntax {
    any_text: char,
    one_character: char,
    special: &'static [char],
    case: &'static str,
}

const LIKE: PatternSyntax =
    PatternSyntax { any_text: '%', one_character: '_', special: &['%', '_'], case: "ignoring case" };
const GLOB: PatternSyntax =
    PatternSyntax { any_text: '*', one_character: '?', special: &['*', '?', '['], case: "minding case" };

impl PatternSyntax {
    /// `text` is the pattern if that is a literal, and `written` is the pattern's expression in words.
    fn in_words(&self, text: Option<&str>, written: &str, holds: bool) -> String {
        let Self { any_text, one_character, special, case } = *self;
        let Some(text) = text.filter(|text| !text.trim_matches(any_text).contains(special)) else {
            let fits = if holds { "fits" } else { "does not fit" };
            return format!(
                "{fits} the pattern {written} ({any_text} stands for any text, {one_character} for one character, {case})"
            );
        };
        let (does, does_not) = match (text.starts_with(any_text), text.ends_with(any_text)) {
            (true, true) => ("contains", "does not contain"),
            (true, false) => ("ends with", "does not end with"),
            (false, true) => ("starts with", "does not start with"),
            (false, false) => return format!("{} {written} ({case})", is_or_is_not(holds)),
        };
        let verb = if holds { does } else { does_not };
        format!("{verb} \"{}\" (pattern {written}, {case})", text.trim_matches(any_text))
    }
}

fn is_or_is_not(holds: bool) -> &'static str {
    if holds { "is" } else { "is not" }
}

/// The words between "is" and the right side.
fn relation(operator: Operator, is_time: bool) -> &'static str {
    match operator {
        Operator::Less if is_time => "before ",
        Operator::LessEquals if is_time => "at or before ",
        Operator::Greater if is_time => "after ",
        Operator::GreaterEquals if is_time => "at or after ",
        Operator::Less => "less than ",
        Operator::LessEquals => "at most ",
        Operator::Greater => "more than ",
        Operator::GreaterEquals => "at least ",
        Operator::Is | Operator::IsNot => "the same as ",
        _ => "",
    }
}
