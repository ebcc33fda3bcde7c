//! Dates as text, in a form that SQLite does not read, or compared with a date in another form.

use super::comparison::Comparison;
use super::site::Site;
use super::variations::{count, count_rows};
use super::warning::Warning;
use crate::moments::DateCall;
use crate::parse::Edit;
use crate::parse::tree::*;
use crate::schema::{DateForm, Shape, time_separator};
use crate::sql_text::string_literal;
use crate::text::is_iso_date;

impl Site<'_> {
    /// SQL for a column of dates in another form as YYYY-MM-DD, if one expression reads them all.
    pub fn as_iso_date(&self, column: &Expr) -> Option<String> {
        self.profile(&column.origin()?)?.date_form?.as_iso(&column.written())
    }
}

/// Dates are compared letter by letter, so both sides must be written alike.
pub fn compared_in_another_form(site: &Site, comparison: Comparison) -> Option<Warning> {
    let Comparison { left, right, .. } = comparison;
    if let Some(call) = DateCall::of(left.underlying())
        && call.function == "strftime"
    {
        return unpadded_field(call.format_text()?, right);
    }
    match (site.shape(left)?, site.shape(right)?) {
        (Shape::ForeignDate, _) => foreign_column(site, comparison, left, right),
        (_, Shape::ForeignDate) if !right.is_constant() => foreign_column(site, comparison, right, left),
        (Shape::Date | Shape::Timestamp, Shape::ForeignDate | Shape::Timestamp) => {
            foreign_constant(site, left, right)
        }
        _ => None,
    }
}

fn foreign_column(site: &Site, comparison: Comparison, column: &Expr, other: &Expr) -> Option<Warning> {
    let origin = column.origin()?;
    let form = site.profile(&origin)?.date_form;
    let other_is_foreign = site.shape(other) == Some(Shape::ForeignDate);
    let is_misordered = comparison.is_ordering() && !form.is_some_and(DateForm::sorts_by_time);
    let other_is_iso =
        site.shape(other).is_some_and(Shape::is_date) || other.text().is_some_and(starts_as_iso);
    if !other_is_iso && !is_misordered {
        return None;
    }
    let problem = format!(
        "{} holds dates as text{}, so comparing it with {} goes by the letters and not by time",
        origin.qualified(),
        site.example_aside(column),
        site.name(other)
    );
    let Some(iso) = site.as_iso_date(column) else {
        return Some(format!("{problem}. Rebuild both as YYYY-MM-DD with substr() first.").into());
    };
    let mut cure = vec![Edit::replace(column, iso.clone())];
    if other_is_foreign {
        let shared_form =
            other.text().and_then(DateForm::of).zip(form).and_then(|(own, form)| own.shared_with(form));
        match site.as_iso_date(other).or_else(|| shared_form?.as_iso(&other.written())) {
            Some(other_iso) => cure.push(Edit::replace(other, other_iso)),
            None => cure.clear(),
        }
    }
    Some(Warning::new(format!("{problem}. Compare {iso} with a date as YYYY-MM-DD."), cure))
}

/// As `2014-07`, `2014-%` or a whole date.
pub fn starts_as_iso(text: &str) -> bool {
    text.get(..5).is_some_and(|start| is_iso_date(&format!("{start}01-01")))
}

fn foreign_constant(site: &Site, column: &Expr, constant: &Expr) -> Option<Warning> {
    let (origin, text) = (column.origin()?, constant.text()?);
    let cure = if Shape::of_text(text) == Shape::Timestamp {
        let own = site.profile(&origin)?.time_separator().filter(|&own| time_separator(text) != Some(own))?;
        // datetime() also takes away a Z, which would make an equal time compare as later.
        let with_t = if own == 'T' { column } else { constant };
        Some(Edit::replace(with_t, format!("datetime({})", with_t.written())))
    } else {
        DateForm::of(text)?.as_iso(&constant.written()).map(|iso| Edit::replace(constant, iso))
    };
    let text = format!(
        "{} is compared as text, so write {} in the same form as its values{}, or compare datetime() of both.",
        origin.qualified(),
        site.name(constant),
        site.example_aside(column)
    );
    Some(Warning::new(text, cure))
}

fn unpadded_field(format: &str, constant: &Expr) -> Option<Warning> {
    let digit = constant.text().filter(|text| matches!(text.as_bytes(), [b'0'..=b'9']))?;
    if !matches!(format, "%m" | "%d" | "%H" | "%M" | "%W") {
        return None;
    }
    let text = format!("strftime() gives two digits here, so write '0{digit}' and not '{digit}'.");
    Some(Warning::new(text, [Edit::replace(constant, format!("'0{digit}'"))]))
}

/// A date function, or a pattern for YYYY-MM-DD, on a column of dates in another form.
pub fn unreadable(site: &Site, node: &Expr) -> Option<Warning> {
    let (date, effect) = match (DateCall::of(node), node.parts()) {
        (Some(call), _) => (call.moment, format!("{}() gives NULL for", call.function)),
        (_, (Op::Like(_), [date, pattern])) if starts_as_iso(pattern.text()?) => {
            (date, format!("{} does not fit", site.name(pattern)))
        }
        _ => return None,
    };
    // The highest of such dates is one of them.
    let date = if date.is_extreme() { &date.operands[0] } else { date };
    let origin = date.origin()?;
    if site.shape(date)? != Shape::ForeignDate {
        return None;
    }
    let example = site.example(date).map(|example| format!(" but has values {example}")).unwrap_or_default();
    let problem = format!("{effect} {}, which is not YYYY-MM-DD{example}", origin.qualified());
    Some(match site.as_iso_date(date) {
        Some(iso) => Warning::new(format!("{problem}. Use {iso} in its place."), [Edit::replace(date, iso)]),
        None => format!("{problem}. Take the parts out with substr() or LIKE.").into(),
    })
}

/// Where days and months have one digit or two, the later parts move.
pub fn cut_at_a_fixed_place(site: &Site, node: &Expr) -> Option<Warning> {
    let (Some("substr" | "substring"), [date, start, _]) = (node.function(), &node.operands[..]) else {
        return None;
    };
    let origin = date.origin().filter(|_| start.number() > Some(1.0))?;
    let form = site.sample(&origin)?.date_form.filter(|form| form.has_moving_parts())?;
    let advice = site
        .as_iso_date(date)
        .map_or("Find the separators with instr()".into(), |iso| format!("Use strftime() on {iso}"));
    Some(
        format!(
            "{} holds dates as {}, so {} cuts each at another part. {advice}.",
            origin.qualified(),
            form.pattern(),
            site.name(node)
        )
        .into(),
    )
}

pub fn cast_to_date(_: &Site, cast: &Expr) -> Option<Warning> {
    let (Op::Cast(type_name), [value]) = cast.parts() else { return None };
    let function = match type_name.as_str() {
        "DATE" => "date",
        "TIME" => "time",
        name if name.starts_with("DATE") || name.starts_with("TIME") => "datetime",
        _ => return None,
    };
    let text = "SQLite has no date type, so that CAST gives only the year, as a number. \
                Use date(...) or datetime(...).";
    Some(Warning::new(text.into(), [Edit::replace(cast, format!("{function}({})", value.written()))]))
}

/// A date function that gives NULL for most rows, whatever the reason.
pub fn mostly_null(site: &Site, node: &Expr) -> Option<Warning> {
    let call = DateCall::of(node)?;
    let shape = site.shape(call.moment);
    let has_a_reading = call.reading.is_some() || site.moment(call.moment).is_some();
    let has_plain_modifiers = call.modifiers.iter().all(|modifier| site.is_valid_modifier(modifier));
    let is_known = (shape.is_some_and(Shape::is_date) || has_a_reading) && has_plain_modifiers;
    let is_of_groups = node.nodes().any(|part| part.is_aggregate() || part.window().is_some());
    let is_unreadable = shape == Some(Shape::ForeignDate) && call.moment.origin().is_some();
    if is_known || is_unreadable || is_of_groups || node.is_constant() || site.examination.reads_store {
        return None;
    }
    // With the WHERE, a NULL in a condition would hide the very rows that have it.
    let is_in_a_condition =
        site.core.conditions().into_iter().flat_map(Expr::nodes).any(|part| part.id == node.id);
    let rows = match call.moment.columns().next() {
        Some(column) if is_in_a_condition => {
            Core { from: vec![Join::of(column.source.clone())], ..Core::default() }
        }
        _ => site.base_rows(),
    };
    let is_given =
        Expr::binary(call.moment.clone(), Operator::NotEquals, Expr::leaf(Op::Text(String::new())));
    let filter = rows.filter.iter().cloned().chain([is_given]).reduce(Expr::and);
    let outputs = vec![Output::of(count_rows()), Output::of(count(node))];
    let [given, valid] = site.counts(Core { outputs, filter, ..rows })?;
    let padded = padded_parts(call.moment);
    if valid == given || (2 * valid > given && padded.is_none()) {
        return None;
    }
    let output = site.core.outputs.iter().find(|output| output.expr.id == node.id);
    let name =
        output.and_then(|output| output.alias.clone()).unwrap_or_else(|| format!("{}()", call.function));
    let problem = format!("{name} is NULL for {} of {given} rows", given - valid);
    Some(match padded {
        Some(padded) => Warning::suspicion(
            format!("{problem}, as a date needs two digits for its month and its day. Use {padded}."),
            [Edit::replace(call.moment, padded)],
        ),
        None => format!(
            "{problem}. A date function reads only YYYY-MM-DD, or Unix seconds with 'unixepoch', \
             and modifiers such as '+7 days'; it is given {}{}.",
            site.name(call.moment),
            site.example_aside(call.moment)
        )
        .into(),
    })
}

/// `y || '-' || m || '-' || d` as a printf() that pads its parts.
fn padded_parts(moment: &Expr) -> Option<String> {
    let terms = moment.terms(Operator::Concat);
    let is_dash = |term: &Expr| term.text() == Some("-");
    let (year, month, day) = match terms[..] {
        [year, a, month, b, day] if is_dash(a) && is_dash(b) => (year, month, day.written()),
        [year, a, month, first] if is_dash(a) && first.text() == Some("-01") => (year, month, "1".into()),
        _ => return None,
    };
    Some(format!("printf('%04d-%02d-%02d', {}, {}, {day})", year.written(), month.written()))
}

impl Site<'_> {
    /// One that depends on the row may not be.
    fn is_valid_modifier(&self, modifier: &Expr) -> bool {
        let Some(text) = modifier.text() else { return false };
        self.finds(&format!("SELECT 1 WHERE date('2000-01-01', {}) IS NOT NULL", string_literal(text)))
            == Some(true)
    }
}
