//! What was probably meant by a value that is not stored.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::likeness::{Likeness, NEARLY_THE_SAME, Resemblance, SIMILAR, Wanted};
use super::site::Site;
use crate::parse::tree::Origin;
use crate::schema::{Quotable, Shape};
use crate::sql_text::string_literal;
use crate::text::{did_you_mean, listed};

const MOST_SUGGESTIONS: usize = 3;
const MOST_TABLES_TRIED: usize = 40;
const SMALL_SET: usize = 10;
/// A suggestion must score within this of the best one.
const MARGIN: f64 = 0.2;

/// From the most convincing to the least.
pub enum Advice {
    /// There is little doubt that this was meant.
    Meant(Quotable),
    /// The value is a name in a table that the column refers to. It has a code if it names only one row there.
    Named {
        name: Quotable,
        column: Origin,
        code: Option<Quotable>,
    },
    NearlyStored(Vec<Quotable>),
    InOtherColumn(Origin),
    WholeSet(Vec<Quotable>),
    Similar(Vec<Quotable>),
}

impl Advice {
    /// A sentence, with a space before it.
    pub fn in_words(&self) -> String {
        let all = |values: &[Quotable]| Vec::from_iter(values.iter().map(in_full));
        match self {
            Self::Meant(value) => did_you_mean(&[in_full(value)]),
            Self::NearlyStored(values) | Self::Similar(values) => did_you_mean(&all(values)),
            Self::Named { name, column, code: Some(code) } => {
                format!(
                    " Did you mean {}? That stands for {} in {}.",
                    in_full(code),
                    in_full(name),
                    column.qualified()
                )
            }
            Self::Named { name, column, code: None } => {
                format!(
                    " Several rows have {} in {}; join that table and compare that column.",
                    in_full(name),
                    column.qualified()
                )
            }
            Self::InOtherColumn(other) => {
                format!(" It is stored in {}; compare that column instead.", other.qualified())
            }
            Self::WholeSet(values) => format!(" Use one that is stored: {}.", listed(&all(values), "or")),
        }
    }

    /// The literal to write in its place.
    pub fn meant(&self) -> Option<String> {
        match self {
            Self::Meant(value) | Self::Named { code: Some(value), .. } => Some(in_full(value)),
            _ => None,
        }
    }
}

/// A suggestion is meant to be copied, so it is not cut.
fn in_full(value: &Quotable) -> String {
    value.shown(usize::MAX)
}

pub fn advice(site: &Site, origin: &Origin, wanted: &str) -> Option<Advice> {
    let wanted = Wanted::new(wanted);
    let Survey { mut nearest, whole_set } = survey(site, origin, &wanted).unwrap_or_default();
    let best = nearest.first().map_or(0.0, |found| found.likeness.score);
    // Beside the same value in other capitals, nothing else comes into question.
    nearest.retain(|found| {
        if best == 1.0 { found.likeness.score == best } else { found.likeness.score > best - MARGIN }
    });
    // In a column of codes, some code has nearly any initials.
    let initials_tell = !site.sample(origin).is_some_and(|sample| sample.has_only_short_codes());
    if let [only] = &nearest[..]
        && (only.is_sure || (only.likeness.kind == Resemblance::Initials && initials_tell))
    {
        return Some(Advice::Meant(only.value.clone()));
    }
    let suggested: Vec<Quotable> = nearest.into_iter().map(|found| found.value).collect();
    if let Some(named) = name_in_a_parent(site, origin, &wanted) {
        Some(named)
    } else if best >= NEARLY_THE_SAME {
        Some(Advice::NearlyStored(suggested))
    } else if let Some(other) = other_column_holding(site, origin, wanted.text) {
        Some(Advice::InOtherColumn(other))
    } else if !whole_set.is_empty() {
        Some(Advice::WholeSet(whole_set))
    } else if !suggested.is_empty() {
        Some(Advice::Similar(suggested))
    } else {
        None
    }
}

/// What one pass over a column finds, apart from its private values.
#[derive(Default)]
struct Survey {
    /// Best first.
    nearest: Vec<Found>,
    /// Empty unless the column has few values.
    whole_set: Vec<Quotable>,
}

struct Found {
    value: Quotable,
    likeness: Likeness,
    /// It names the same thing, unless another value does too.
    is_sure: bool,
}

fn survey(site: &Site, origin: &Origin, wanted: &Wanted) -> Option<Survey> {
    let disclosure = site.disclosure(origin)?;
    let mut nearest: Vec<(Likeness, String)> = Vec::new();
    let mut distinct = BTreeSet::new();
    let is_complete = site.scan_texts(origin, |stored| {
        if distinct.len() <= SMALL_SET {
            distinct.insert(stored.to_owned());
        }
        let likeness = wanted.likeness(stored);
        if likeness.score >= SIMILAR && nearest.iter().all(|(_, earlier)| earlier != stored) {
            nearest.push((likeness, stored.to_owned()));
            nearest.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
            nearest.truncate(MOST_SUGGESTIONS);
        }
    });
    if !is_complete || distinct.len() > SMALL_SET {
        distinct.clear();
    }
    let clear = |text: &String| disclosure.clear(&text.as_str().into());
    let found = |(likeness, text): &(Likeness, String)| {
        let is_sure = match likeness.kind {
            Resemblance::Same => true,
            Resemblance::WholeWords | Resemblance::Misspelt => {
                likeness.score >= NEARLY_THE_SAME && wanted.has_the_numbers_of(text)
            }
            Resemblance::Initials | Resemblance::Part => false,
        };
        Some(Found { value: clear(text)?, likeness: *likeness, is_sure })
    };
    Some(Survey {
        nearest: nearest.iter().filter_map(found).collect(),
        whole_set: distinct.iter().filter_map(clear).collect(),
    })
}

/// Looks for the value among the names in a table that the column refers to, as 'Delta' for the carrier 'DL'.
fn name_in_a_parent(site: &Site, origin: &Origin, wanted: &Wanted) -> Option<Advice> {
    let names = site.subject.table_names().ok()?;
    let mut parents = names.iter().take(MOST_TABLES_TRIED).filter_map(|name| site.subject.table(name));
    parents.find_map(|table| {
        let links = site.links(&origin.table, &table);
        let (_, column) = links
            .iter()
            .filter(|link| link.columns.len() == 1)
            .map(|link| link.columns[0])
            .find(|(own, _)| *own == origin.column)?;
        name_beside(site, &Origin { table, column }, wanted)
    })
}

/// In the other columns of the key's table.
fn name_beside(site: &Site, key: &Origin, wanted: &Wanted) -> Option<Advice> {
    let mut candidates = Vec::new();
    for column in key.table.probed_columns().into_iter().filter(|&column| column != key.column) {
        let column = Origin { table: Rc::clone(&key.table), column };
        if site.shape_of_column(&column) == Some(Shape::Text) {
            let sure = survey(site, &column, wanted)?.nearest.into_iter().filter(|found| found.is_sure);
            candidates.extend(sure.map(|found| (column.clone(), found)));
        }
    }
    let (column, found) =
        match candidates.iter().position(|(_, found)| found.likeness.kind == Resemblance::Same) {
            Some(same) => candidates.swap_remove(same),
            None if candidates.len() == 1 => candidates.pop()?,
            None => return None,
        };
    let ((table, key_name), (_, name)) = (key.sql_names(), column.sql_names());
    let code = match &site
        .rows(&format!("SELECT {key_name} FROM {table} WHERE {name} = {} LIMIT 2", in_full(&found.value)))?[..]
    {
        [only] => Some(site.disclosure(key)?.clear(&only[0])?),
        _ => None,
    };
    Some(Advice::Named { name: found.value, column, code })
}

/// The value may be right, and the column wrong.
fn other_column_holding(site: &Site, origin: &Origin, wanted: &str) -> Option<Origin> {
    let tables = site.core.sources().filter_map(|source| source.table());
    for table in tables.chain([&origin.table]) {
        for column in table.probed_columns() {
            let other = Origin { table: Rc::clone(table), column };
            // Some column of numbers has any given number.
            let is_of_words = site.sample(&other).is_some_and(|sample| !sample.shape.is_numeric());
            if other != *origin
                && is_of_words
                && holds(site, &other, wanted)
                && site.disclosure(&other)?.may_confirm(wanted)
            {
                return Some(other);
            }
        }
    }
    None
}

fn holds(site: &Site, origin: &Origin, text: &str) -> bool {
    let ((table, column), text) = (origin.sql_names(), string_literal(text));
    site.finds(&format!("SELECT 1 FROM {table} WHERE {column} = {text} AND typeof({column}) = 'text'"))
        == Some(true)
}
