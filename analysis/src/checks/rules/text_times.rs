//! Rules for dates and times that are compared as text, which is how SQLite compares them.

use rusqlite::types::Value;

use crate::checks::base::variations::call;
use crate::checks::base::{Check, Comparison, Rule, SelectContext, TextTime, Warning, starts_as_iso};
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{Shape, TimeStyle};
use crate::text::is_iso_date;

pub const TIMES_COMPARED_AS_TEXT: Rule = Rule {
    name: "times-compared-as-text",
    finds: "Dates or times in different forms or time zones are compared, joined or sorted.",
    why: "Their order as text is not their order in time.",
    check: Check::Custom(times_compared_as_text),
    examples: "
        wrong: SELECT due FROM tickets WHERE opened > datetime('2026-05-06 12:00:00')
        warns: Compare datetime(opened) with datetime('2026-05-06 12:00:00')
        fixed: SELECT '2026-05-10'
        right: SELECT state FROM tickets WHERE opened > '2026-05-06T12:00:00' AND opened >= '2026-05-06'
        wrong: SELECT id FROM orders WHERE placed > '31/01/1998'
        warns: compared as text
        fixed: SELECT id FROM orders WHERE placed > '1998-01-31'
        wrong: SELECT id FROM orders WHERE placed > '02/03/1998'
        warns: as YYYY-MM-DD
        advised: SELECT id FROM orders WHERE placed > '1998-03-02'
        gives: SELECT 4
        wrong: SELECT due FROM tickets WHERE due >= '2026-05-10 00:00:00'
        warns: Compare datetime(due)
        fixed: VALUES ('2026-05-10'), ('2026-05-12')
        wrong: SELECT due FROM tickets WHERE due > ' 2026-05-10'
        warns: trim(
        fixed: SELECT '2026-05-12'
        wrong: SELECT count(*) FROM tickets WHERE due = 2026 || '-' || (rowid + 4) || '-' || '09'
        warns: printf(
        fixed: SELECT 1
        wrong: SELECT state FROM tickets ORDER BY closed DESC LIMIT 1
        warns: does not sort by time
        fixed: SELECT 'open'
        right: SELECT min(closed) FROM tickets
        wrong: SELECT min(born) FROM customers
        warns: does not sort by time
        fixed: SELECT '1970-03-09'
        right: SELECT min(placed) FROM orders",
};

fn times_compared_as_text(cx: &SelectContext) -> Vec<Warning> {
    let sorted = cx.ordered_values().into_iter().filter(|ordered| ordered.bound.is_none());
    let compared = cx.comparisons().filter_map(|comparison| compared_as_text(cx, comparison));
    compared.chain(sorted.filter_map(|ordered| sorted_as_text(cx, ordered.value))).collect()
}

fn compared_as_text(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, right, .. } = comparison;
    // `time-unit-mismatch` reports a time that is stored as a number.
    let ours = TextTime::of(cx, left).filter(|_| cx.numeric_time(left).is_none())?;
    let theirs = match (ours, TextTime::of(cx, right)) {
        // The stored dates tell whether 1/2/2026 has its day or its month first.
        (TextTime::Other(Some(stored)), Some(TextTime::Other(Some(own)))) if right.is_constant() => {
            TextTime::Other(Some(own.in_order_of(stored)))
        }
        (TextTime::Other(_), None) if right.text().is_some_and(starts_as_iso) => {
            TextTime::Iso(TimeStyle::default())
        }
        (_, theirs) => theirs?,
    };
    // A time with no offset may be local, so it is not compared with UTC.
    let has_zone = |side: &Expr, time| {
        matches!(time, TextTime::Iso(style) if style.offset.is_some()) || side.nodes().any(Expr::is_now)
    };
    let to_utc = has_zone(left, ours) && has_zone(right, theirs);
    let [convert_left, convert_right] = sides_to_convert(comparison, ours, theirs, to_utc)?;

    let example = cx.example(left).map(|example| format!(" ({example})")).unwrap_or_default();
    let problem =
        format!("{}{example} and {} are compared as text, not as times", cx.name(left), cx.name(right));
    let mut fix = Vec::new();
    let mut side = |expr: &Expr, time: TextTime, converts| {
        let sql = if converts { time.converted(expr, to_utc)? } else { expr.written_as_operand() };
        fix.extend(converts.then(|| Edit::replace(expr, sql.clone())));
        Some(sql)
    };
    let (Some(left), Some(right)) = (side(left, ours, convert_left), side(right, theirs, convert_right))
    else {
        return Some(Warning::new(format!(
            "{problem}. Write both as YYYY-MM-DD, rebuilding stored ones with substr()."
        )));
    };
    let text = format!("{problem}. Compare {left} with {right}.");
    let is_certain = [ours, theirs].iter().any(|time| matches!(time, TextTime::Other(_)));
    Some(if is_certain { Warning::with_fix(text, fix) } else { Warning::if_fix_matters(text, fix) })
}

/// `None` if the two sides compare correctly as they are.
fn sides_to_convert(
    comparison: Comparison,
    ours: TextTime,
    theirs: TextTime,
    to_utc: bool,
) -> Option<[bool; 2]> {
    match (ours, theirs) {
        (TextTime::Iso(a), TextTime::Iso(b)) => {
            let differ_in_zone = to_utc && (a.is_mixed || b.is_mixed || a.offset != b.offset);
            let clash =
                a.clashes_with(b) || (a.is_mixed && a.offset.is_none() && (b.has_time || a.is_packed));
            let midnight =
                comparison.right.text().filter(|text| !a.has_time && text.get(11..16) == Some("00:00"));
            // A time that ends in Z is above the same time without it.
            let lacks_z = a.ends_in_z
                && b.has_time
                && !b.ends_in_z
                && !matches!(comparison.operator, Operator::Less | Operator::GreaterEquals);
            let is_unusual = |style: TimeStyle| {
                style.is_packed
                    || style.is_mixed
                    || style.offset.is_some()
                    || style.ends_in_z
                    || style.separator == Some('T')
            };
            let lacks_seconds = midnight.is_some_and(|text| text.len() != "YYYY-MM-DD hh:mm:ss".len());
            (differ_in_zone || clash || lacks_z || midnight.is_some())
                .then_some([is_unusual(a) || midnight.is_some(), is_unusual(b) || lacks_seconds])
        }
        (TextTime::Other(_), TextTime::Other(_))
            if !comparison.is_ordering() || (ours.sorts_by_time() && theirs.sorts_by_time()) =>
        {
            None
        }
        _ => Some([ours, theirs].map(|time| !matches!(time, TextTime::Iso(style) if !style.is_packed))),
    }
}

fn sorted_as_text(cx: &SelectContext, value: &Expr) -> Option<Warning> {
    let origin = value.origin()?;
    let time = TextTime::of(cx, value).filter(|time| !time.sorts_by_time())?;
    let problem =
        format!("{origin} holds times as text{}, which does not sort by time", cx.example_suffix(value));
    let Some(converted) = time.converted(value, true) else {
        return Some(Warning::new(format!("{problem}. Rebuild them as YYYY-MM-DD with substr() first.")));
    };
    let (text, fix) = (format!("{problem}. Use {converted}."), [Edit::replace(value, converted)]);
    let extreme = cx.nodes().find(|node| node.is_min_or_max() && node.operands[0].id == value.id);
    match (time, extreme) {
        // The fix writes the result in another way, so a trial would always differ.
        (TextTime::Iso(style), Some(extreme)) if !style.is_packed => {
            let as_time = |text: &Expr| call("datetime", [text.clone()]);
            let by_time = call(extreme.function()?, [as_time(value)]);
            let differs = Expr::binary(as_time(extreme), Operator::IsNot, by_time);
            cx.has_row(cx.groups_having(differs)).then(|| Warning::with_fix(text, fix))
        }
        (TextTime::Iso(_), None) => Some(Warning::if_fix_matters(text, fix)),
        _ => Some(Warning::with_fix(text, fix)),
    }
}

pub const LAST_DAY_CUT_OFF: Rule = Rule {
    name: "last-day-cut-off",
    finds: "Timestamps are compared with a day or a month by <=, = or BETWEEN.",
    why: "As text, '2025-03-31 10:00' is above '2025-03-31', so that day is left out.",
    check: Check::EachComparison(last_day_cut_off),
    examples: "
        wrong: SELECT count(*) FROM orders WHERE placed BETWEEN '1997-01-01' AND '1997-03-31'
        warns: leaves out the rows of that day
        fixed: SELECT count(*) FROM orders WHERE date(placed) BETWEEN '1997-01-01' AND '1997-03-31'
        wrong: SELECT id FROM orders WHERE placed BETWEEN '1997-01-05 08:00' AND '1997-03-31'
        warns: Compare date(placed) instead.
        fixed: VALUES (1), (2)
        wrong: SELECT count(*) FROM tickets WHERE closed BETWEEN '2026-05-07' AND '2026-05-07'
        warns: Compare substr(closed, 1, 10)
        fixed: SELECT 1
        wrong: SELECT id FROM orders WHERE placed <= '1997-03'
        warns: that month
        fixed: SELECT id FROM orders WHERE placed < '1997-04'
        wrong: SELECT id FROM orders WHERE placed <= date('1997-04-01', '-1 day')
        warns: that day
        fixed: SELECT id FROM orders WHERE placed <= date('1997-04-02')
        wrong: SELECT id FROM orders WHERE placed > '1998-02-01'
        asked: Which orders were placed after 1 February 1998?
        warns: takes in the rows of that day
        fixed: SELECT 4",
};

fn last_day_cut_off(cx: &SelectContext, comparison: Comparison) -> Option<Warning> {
    let has_time = |side: &Expr| cx.shape(side) == Some(Shape::Timestamp);
    let comparison = if !comparison.right.is_constant() && has_time(comparison.right) {
        comparison.mirrored()
    } else {
        comparison
    };
    let Comparison { left, operator, right, .. } = comparison;
    let effect = match operator {
        Operator::LessEquals | Operator::Equals => "leaves out",
        Operator::Greater if right.text().is_some() && cx.question_has_any(&["after"]) => "takes in",
        _ => return None,
    };
    if !cx.shape(left)?.is_date() || left.is_constant() {
        return None;
    }
    let bound = match cx.constant(right) {
        Some(Value::Text(bound)) => Some(bound),
        _ => None,
    };
    let time = left.written();
    // A date function would move a time with an offset to its day in UTC.
    let is_zoned = matches!(TextTime::of(cx, left), Some(TextTime::Iso(style)) if style.offset.is_some());
    let day = if is_zoned { format!("substr({time}, 1, 10)") } else { format!("date({time})") };
    let (period, whole_period) = match &bound {
        Some(month) if is_iso_date(&format!("{month}-01")) => ("month", format!("substr({time}, 1, 7)")),
        Some(bound) if is_iso_date(bound) => ("day", day),
        None if cx.shape(right)? == Shape::Date => ("day", day),
        _ => return None,
    };
    let text = format!(
        "{} holds longer values{}, so comparing it with {} {effect} the rows of that {period}. Compare {whole_period} instead.",
        cx.name(left),
        cx.example_suffix(left),
        cx.name(right)
    );
    let fix = comparison.with_sides(&whole_period, &right.written_as_operand());
    let (Some(origin), Some(bound)) = (left.origin(), bound) else {
        return (period == "month" || has_time(left)).then(|| Warning::if_fix_matters(text, fix));
    };
    // `~` sorts after every character of a date, so this finds the values that start with the bound.
    let (table, name) = origin.sql_names();
    let longer_values = format!("SELECT 1 FROM {table} WHERE {name} > '{bound}' AND {name} < '{bound}~'");
    let may_have_them = period == "month" || has_time(left) || !cx.sample(&origin)?.is_whole;
    (may_have_them && cx.finds(&longer_values)?).then(|| Warning::with_fix(text, fix))
}
