//! Recognises a value that names a day, a month or a year.

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::select::SelectContext;
use super::variations::call;
use crate::parse::tree::*;
use crate::schema::{Affinity, Shape};
use crate::text::{is_iso_date, plain};
use crate::times::DateCall;
use crate::words::stems;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Day,
    Month,
    Year,
}

impl Period {
    pub fn of(cx: &SelectContext, label: &Expr) -> Option<Self> {
        let label = label.underlying();
        if cx.shape(label) == Some(Shape::Date) {
            return Some(Self::Day);
        }
        let format = DateCall::of(label).and_then(|call| call.format_text());
        match (label.parts(), label.function(), format) {
            (_, _, Some("%Y-%m")) => Some(Self::Month),
            (_, _, Some("%Y")) => Some(Self::Year),
            ((Op::Cast(..), [value]), ..) => Self::of(cx, value).filter(|&period| period == Self::Year),
            ((_, [date, start, length]), Some("substr" | "substring"), _)
                if start.number() == Some(1.0) && cx.shape(date)?.is_date() =>
            {
                [(7.0, Self::Month), (4.0, Self::Year)]
                    .into_iter()
                    .find_map(|(own, period)| (length.number() == Some(own)).then_some(period))
            }
            ((Op::Column(column), _), ..) => {
                let origin = column.origin()?;
                let sample = cx.sample(&origin)?;
                if sample.examples_are(|text| is_iso_date(&format!("{text}-01"))) {
                    return Some(Self::Month);
                }
                let is_called_year = !stems(&column.name).is_disjoint(&stems("year yr"));
                (is_called_year && sample.looks_like_years()).then_some(Self::Year)
            }
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Month => "month",
            Self::Year => "year",
        }
    }

    /// An expression that grows by 1 from each period to the next.
    pub fn number(self, label: &Expr) -> Expr {
        let part =
            |start, length| call("substr", [label.clone(), Expr::integer(start), Expr::integer(length)]);
        match self {
            Self::Day => call("julianday", [label.clone()]),
            Self::Month => {
                let months = Expr::binary(part(1, 4), Operator::Multiply, Expr::integer(12));
                Expr::binary(months, Operator::Add, part(6, 2))
            }
            Self::Year => Expr::new(Op::Cast("INTEGER".into(), Affinity::Integer), [label.clone()]),
        }
    }

    /// Whether the statement's result shows the label, with each period once and none missing. That needs no probe.
    pub fn is_shown_without_gaps(self, cx: &SelectContext, label: &Expr) -> bool {
        let shows_all = cx.is_outermost && cx.select.limit.is_none() && !cx.select.is_compound();
        let rows = cx.outcome.and_then(|outcome| outcome.values.as_ref()).filter(|_| shows_all);
        let column = cx.outputs().position(|output| output.is_same_as(label));
        let numbers = rows.zip(column).and_then(|(rows, column)| {
            rows.iter().map(|row| self.number_of(row.get(column)?)).collect::<Option<Vec<i64>>>()
        });
        numbers.is_some_and(|mut numbers| {
            numbers.sort_unstable();
            numbers.array_windows().all(|[earlier, later]| earlier + 1 == *later)
        })
    }

    fn number_of(self, label: &Value) -> Option<i64> {
        let label = plain(label.into());
        match self {
            Self::Day => Some(format!("{label}T00Z").parse::<jiff::Timestamp>().ok()?.as_second() / 86_400),
            Self::Month => {
                let (year, month) = label.split_once('-')?;
                Some(12 * i64::from(year.parse::<u16>().ok()?) + i64::from(month.parse::<u8>().ok()?))
            }
            Self::Year => label.parse::<u16>().ok().map(i64::from),
        }
    }
}

impl SelectContext<'_> {
    /// Whether the condition keeps one unbroken run of values, and not some here and there, such as every December.
    pub fn picks_a_range(&self, term: &Expr) -> bool {
        let is_whole = |value: &Expr| value.column().is_some() || Period::of(self, value).is_some();
        match term.parts() {
            (Op::Like(_), [_, pattern]) => {
                pattern.text().is_some_and(|text| !text.trim_end_matches('%').contains(['%', '_']))
            }
            (Op::In, _) => false,
            _ => Comparison::made_by(term).iter().any(|test| {
                is_whole(test.left) && (test.is_ordering() || matches!(term.op, Op::Binary(Operator::Equals)))
            }),
        }
    }
}
