//! A date or a time that is given as text, and the SQL that turns it into the form of SQLite's date functions.

use rusqlite::types::Value;

use super::select::SelectContext;
use crate::parse::tree::*;
use crate::schema::{DateForm, Shape, TimeStyle};

#[derive(Clone, Copy)]
pub enum TextTime {
    Iso(TimeStyle),
    /// Such as `1/2/2026`. `None` if the values have several forms.
    Other(Option<DateForm>),
    /// A constant with spaces around it.
    Spaced,
    /// Built by `||` from parts that may have one digit.
    Unpadded,
}

impl TextTime {
    pub fn of(cx: &SelectContext, expr: &Expr) -> Option<Self> {
        if expr.is_constant()
            && let Some(Value::Text(text)) = cx.constant(expr)
        {
            return match Shape::of_text(text.trim()) {
                shape if shape.is_date() && text.trim() != text => Some(Self::Spaced),
                Shape::NonIsoDate => Some(Self::Other(DateForm::of(&text))),
                _ => TimeStyle::of(&text).map(Self::Iso),
            };
        }
        let expr = expr.underlying();
        match (expr.parts(), expr.origin()) {
            ((Op::Scalar(select), _), _) => Self::of(cx, select.first_output()?),
            ((_, [value]), _) if expr.is_min_or_max() => Self::of(cx, value),
            (_, Some(origin)) => match cx.sample(&origin)? {
                sample if sample.shape == Shape::NonIsoDate => {
                    Some(Self::Other(cx.profile(&origin)?.date_form))
                }
                sample if sample.shape.is_date() => Some(Self::Iso(sample.time_style.unwrap_or_default())),
                sample => sample.time_style.map(Self::Iso),
            },
            _ if padded_parts(expr).is_some() => Some(Self::Unpadded),
            _ => {
                let shape = cx.shape(expr).filter(|shape| shape.is_date())?;
                let separator = (expr.function() == Some("datetime")
                    || matches!(expr.op, Op::Current(TimePart::Timestamp)))
                .then_some(' ');
                Some(Self::Iso(TimeStyle {
                    has_time: shape == Shape::Timestamp,
                    separator,
                    ..TimeStyle::default()
                }))
            }
        }
    }

    pub fn sorts_by_time(self) -> bool {
        match self {
            Self::Iso(style) => !style.is_mixed,
            Self::Other(form) => form.is_some_and(DateForm::sorts_by_time),
            Self::Spaced | Self::Unpadded => false,
        }
    }

    /// SQL for `expr` as date() or datetime() would write it. A time with an offset becomes UTC only if `to_utc`.
    pub fn converted(self, expr: &Expr, to_utc: bool) -> Option<String> {
        let text = expr.written();
        match self {
            Self::Iso(style) if style.is_packed => {
                let part = |start, length| format!("substr({text}, {start}, {length})");
                let date = [part(1, 4), part(5, 2), part(7, 2)].join(", ");
                if !style.is_mixed && !style.has_time {
                    return Some(format!("date(printf('%s-%s-%s', {date}))"));
                }
                let time = [part(9, 2), part(11, 2), part(13, 2)].join(", ");
                let unpacked = format!("printf('%s-%s-%s %02d:%02d:%02d', {date}, {time})");
                Some(format!("datetime(iif(instr({text}, '-'), {text}, {unpacked}))"))
            }
            Self::Iso(style) if style.offset.is_some() && !to_utc => {
                Some(format!("datetime(substr({text}, 1, 19))"))
            }
            Self::Iso(_) => Some(format!("datetime({text})")),
            Self::Other(form) => form?.as_iso(&text),
            Self::Spaced => Some(format!("trim({text})")),
            Self::Unpadded => padded_parts(expr),
        }
    }
}

/// Rewrites `y || '-' || m || '-' || d` as a printf() that pads each part with zeros.
pub fn padded_parts(time: &Expr) -> Option<String> {
    let terms = time.terms(Operator::Concat);
    let is_dash = |term: &Expr| term.text() == Some("-");
    let (year, month, day) = match terms[..] {
        [year, a, month, b, day] if is_dash(a) && is_dash(b) => (year, month, day.written()),
        [year, a, month, first] if is_dash(a) && first.text() == Some("-01") => (year, month, "1".into()),
        _ => return None,
    };
    Some(format!("printf('%04d-%02d-%02d', {}, {}, {day})", year.written(), month.written()))
}
