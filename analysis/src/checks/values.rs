//! A condition on a value that is not stored, with the stored values that were probably meant.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use rusqlite::types::Value;

use super::Site;
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::schema::{Shape, is_iso_date};
use crate::sql_text::string_literal;
use crate::text::{did_you_mean, folded, listed, shortened};
use crate::words::{is_abbreviation, plain_words};

const SUGGESTIONS: usize = 3;
const SMALL_SET: usize = 10;

pub fn not_stored(site: &Site) -> Vec<String> {
    // If the outermost query found rows, each of its own equalities has been met.
    let proven: Vec<&Expr> = site
        .core
        .filter
        .iter()
        .filter(|_| site.is_outermost && site.select.combined.is_empty() && site.found_something())
        .flat_map(|filter| filter.terms(Operator::And))
        .filter(|term| matches!(term.op, Op::Binary(Operator::Equals) | Op::Like(_)))
        .collect();
    // NOT LIKE with no match is a precaution more often than a mistake.
    let negated = site.nodes().filter(|node| matches!(node.op, Op::Not)).map(|node| &node.operands[0]);
    let precautions: Vec<&Expr> = negated.filter(|inner| matches!(inner.op, Op::Like(_))).collect();
    let mut warnings = Vec::new();
    for node in site.nodes().filter(|node| proven.iter().all(|term| !std::ptr::eq(*term, *node))) {
        match node.parts() {
            (Op::Like(operator @ (LikeOperator::Like | LikeOperator::Glob)), [column, pattern]) => {
                let is_precaution = precautions.iter().any(|it| std::ptr::eq(*it, node));
                let warning = absent(site, column, &format!("{operator:?}").to_uppercase(), pattern);
                warnings.extend(
                    warning.filter(|(_, is_near)| *is_near || !is_precaution).map(|(warning, _)| warning),
                );
            }
            _ => {
                let equalities = super::Comparison::within(node).into_iter().filter(|it| !it.is_ordering());
                warnings.extend(
                    equalities
                        .filter_map(|it| Some(absent(site, it.left, "=", it.right)?.0))
                        .take(SUGGESTIONS),
                );
            }
        }
    }
    warnings
}

/// The warning, and whether a stored value is nearly the one asked for.
fn absent(site: &Site, tested: &Expr, operator: &str, value: &Expr) -> Option<(String, bool)> {
    let built = matches!(value.op, Op::Binary(Operator::Concat)).then(|| site.value(value)).flatten();
    let text = match &value.op {
        Op::Text(text) => text,
        _ if let Some(Value::Text(text)) = &built => text,
        // As in `is_active = 1`, where 'yes' is stored.
        Op::Number(number) if !site.found_something() && site.shape(tested) == Some(Shape::Text) => number,
        _ => return None,
    };
    let (origin, function) = match (tested.function(), &tested.operands[..]) {
        (Some(function @ ("lower" | "upper" | "trim")), [column]) => (column.origin()?, function),
        (Some("coalesce" | "ifnull"), [column, default]) if default.text() != Some(text) => {
            (column.origin()?, "")
        }
        _ => (tested.origin()?, ""),
    };
    let (table, column) = origin.names();
    // Comparing with '' guards against a value; it does not expect one.
    if text.is_empty()
        || site
            .prober
            .finds(&format!("SELECT 1 FROM {table} WHERE {function}({column}) {operator} {}", Sql(value)))?
    {
        return None;
    }
    // `bounds` has better advice for a day compared with timestamps.
    if is_iso_date(text) && site.shape(tested) == Some(Shape::Timestamp) && operator == "=" {
        return None;
    }
    let wanted = if operator == "=" { text } else { text.trim_matches(['%', '*']) };
    let (advice, is_near) = suggestions(site, &origin, wanted);
    let advice = advice.unwrap_or_else(|| {
        format!(" Check its spelling and form against stored values{}.", site.example(tested))
    });
    let verb = if operator == "=" { "is" } else { "matches" };
    Some((format!("No value of {} {verb} {}.{advice}", origin.qualified(), site.name(value)), is_near))
}

fn suggestions(site: &Site, origin: &Origin, wanted: &str) -> (Option<String>, bool) {
    let (table, column) = origin.names();
    let (plain, words) = (folded(&shortened(wanted.trim(), 100)), plain_words(wanted));
    let (mut near, mut all): (Vec<(f64, String)>, _) = (Vec::new(), BTreeSet::new());
    let sql = format!(
        "SELECT {column} FROM {table} WHERE typeof({column}) = 'text' AND octet_length({column}) <= 200"
    );
    let finished = site.prober.scan(&sql, |row| {
        let Ok(stored) = row.get_ref_unwrap(0).as_str() else { return ControlFlow::Continue(()) };
        if all.len() <= SMALL_SET {
            all.insert(stored.to_owned());
        }
        let score = likeness(&plain, &words, wanted, stored);
        if score >= 0.6 && near.iter().all(|(_, earlier)| earlier != stored) {
            near.push((score, stored.to_owned()));
            near.sort_by(|a, b| b.0.total_cmp(&a.0));
            near.truncate(SUGGESTIONS);
        }
        ControlFlow::Continue(())
    });
    let literal = |stored: &String| string_literal(stored);
    let best = near.first().map_or(0.0, |(score, _)| *score);
    let near: Vec<String> =
        near.iter().filter(|(score, _)| *score > best - 0.2).map(|(_, stored)| literal(stored)).collect();
    if best >= 0.8 {
        return (Some(did_you_mean(&near)), true);
    }
    let is_small_set = finished.is_some() && (1..=SMALL_SET).contains(&all.len());
    let whole_set = || {
        format!(" Use one that is stored: {}.", listed(&all.iter().map(literal).collect::<Vec<_>>(), "or"))
    };
    let advice = other_column(site, origin, wanted).or_else(|| is_small_set.then(whole_set));
    (advice.or_else(|| (!near.is_empty()).then(|| did_you_mean(&near))), false)
}

fn likeness(plain: &str, words: &[String], wanted: &str, stored: &str) -> f64 {
    let other = folded(stored.trim());
    if other == plain {
        1.0
    } else if plain.len().min(other.len()) >= 3 && (other.contains(plain) || plain.starts_with(&other)) {
        0.8 + 0.1 * plain.len().min(other.len()) as f64 / plain.len().max(other.len()) as f64
    } else if (stored.len() <= 6 && is_abbreviation(stored, words))
        || (wanted.len() <= 6 && is_abbreviation(wanted, &plain_words(stored)))
    {
        0.85
    } else if plain.len().abs_diff(other.len()) <= 3 {
        0.95 * strsim::normalized_damerau_levenshtein(plain, &other)
    } else {
        0.0
    }
}

/// The value may be right, and the column wrong.
fn other_column(site: &Site, origin: &Origin, wanted: &str) -> Option<String> {
    let tables = site
        .core
        .joins()
        .into_iter()
        .filter_map(|join| join.source.table().cloned())
        .chain([origin.table.clone()]);
    let mut columns = tables.flat_map(|table| {
        (0..table.columns.len()).map(move |column| Origin { table: table.clone(), column })
    });
    let holder = columns.find(|other| {
        let (table, column) = other.names();
        let sql = format!(
            "SELECT 1 FROM {table} WHERE {column} = {} AND typeof({column}) = 'text'",
            string_literal(wanted)
        );
        other.table.can_be_probed(other.column) && site.prober.finds(&sql) == Some(true)
    })?;
    Some(format!(" It is stored in {}; compare that column instead.", holder.qualified()))
}
