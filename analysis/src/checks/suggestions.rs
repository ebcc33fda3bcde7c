//! What was probably meant by a value that is not stored.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::site::Site;
use crate::parse::tree::Origin;
use crate::schema::{Quotable, Shape};
use crate::sql_text::string_literal;
use crate::text::{did_you_mean, folded, listed, shortened};
use crate::words::{is_abbreviation, plain_words};

const MOST_SUGGESTIONS: usize = 3;
const MOST_TABLES_TRIED: usize = 40;
const SMALL_SET: usize = 10;
/// Scores of likeness, which run from 0 to 1.
const SIMILAR: f64 = 0.6;
const NEARLY_THE_SAME: f64 = 0.8;
/// A suggestion must score within this of the best one.
const MARGIN: f64 = 0.2;

/// From the most convincing to the least.
pub enum Advice {
    NearlyStored(Vec<Quotable>),
    /// The value is a name in another table, and this is its code.
    CodeOfName {
        name: Quotable,
        column: Origin,
        code: Quotable,
    },
    InOtherColumn(Origin),
    WholeSet(Vec<Quotable>),
    Similar(Vec<Quotable>),
}

impl Advice {
    /// A sentence, with a space before it.
    pub fn in_words(&self) -> String {
        match self {
            Self::NearlyStored(values) | Self::Similar(values) => did_you_mean(&in_full(values)),
            Self::CodeOfName { name, column, code } => {
                format!(
                    " Did you mean {}? That stands for {} in {}.",
                    code.shown(usize::MAX),
                    name.shown(usize::MAX),
                    column.qualified()
                )
            }
            Self::InOtherColumn(other) => {
                format!(" It is stored in {}; compare that column instead.", other.qualified())
            }
            Self::WholeSet(values) => format!(" Use one that is stored: {}.", listed(&in_full(values), "or")),
        }
    }

    /// The literal that was meant, if there is little doubt.
    pub fn meant(&self, wanted: &str) -> Option<String> {
        let literal = match self {
            Self::NearlyStored(values) if values.len() == 1 => values[0].shown(usize::MAX),
            Self::CodeOfName { code, .. } => return Some(code.shown(usize::MAX)),
            _ => return None,
        };
        // Another day or another order number is no slip of the pen.
        (numbers_in(&literal) == numbers_in(wanted)).then_some(literal)
    }
}

fn numbers_in(text: &str) -> Vec<&str> {
    let runs = text.split(|character: char| !character.is_ascii_digit()).filter(|run| !run.is_empty());
    runs.map(|run| run.trim_start_matches('0')).collect()
}

/// A suggestion is meant to be copied, so it is not cut.
fn in_full(values: &[Quotable]) -> Vec<String> {
    values.iter().map(|value| value.shown(usize::MAX)).collect()
}

pub fn advice(site: &Site, origin: &Origin, wanted: &str) -> Option<Advice> {
    let Survey { nearest, whole_set } = survey(site, origin, &Wanted::new(wanted)).unwrap_or_default();
    let best = nearest.first().map_or(0.0, |(score, _)| *score);
    // Beside the same value in other capitals, nothing else comes into question.
    let near_best = nearest
        .into_iter()
        .filter(|(score, _)| if best == 1.0 { *score == best } else { *score > best - MARGIN });
    let suggested: Vec<Quotable> = near_best.map(|(_, value)| value).collect();
    if best >= NEARLY_THE_SAME {
        Some(Advice::NearlyStored(suggested))
    } else if let Some(other) = other_column_holding(site, origin, wanted) {
        Some(Advice::InOtherColumn(other))
    } else if let Some(code) = code_of_name(site, origin, wanted) {
        Some(code)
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
    /// With their scores, best first.
    nearest: Vec<(f64, Quotable)>,
    /// Empty unless the column has few values.
    whole_set: Vec<Quotable>,
}

fn survey(site: &Site, origin: &Origin, wanted: &Wanted) -> Option<Survey> {
    // Asked for first, as the scan may use up the time.
    let disclosure = site.disclosure(origin)?;
    let mut nearest: Vec<(f64, String)> = Vec::new();
    let mut distinct = BTreeSet::new();
    let is_complete = site.scan_texts(origin, |stored| {
        if distinct.len() <= SMALL_SET {
            distinct.insert(stored.to_owned());
        }
        let score = wanted.likeness(stored);
        if score >= SIMILAR && nearest.iter().all(|(_, earlier)| earlier != stored) {
            nearest.push((score, stored.to_owned()));
            nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
            nearest.truncate(MOST_SUGGESTIONS);
        }
    });
    if !is_complete || distinct.len() > SMALL_SET {
        distinct.clear();
    }
    let clear = |text: &String| disclosure.clear(&text.as_str().into());
    Some(Survey {
        nearest: nearest.iter().filter_map(|(score, text)| Some((*score, clear(text)?))).collect(),
        whole_set: distinct.iter().filter_map(clear).collect(),
    })
}

/// The value that the author wrote, in the forms in which it is compared.
struct Wanted<'a> {
    text: &'a str,
    folded: String,
    words: Vec<String>,
}

impl<'a> Wanted<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, folded: folded(&shortened(text.trim(), 100)), words: plain_words(text) }
    }

    fn likeness(&self, stored: &str) -> f64 {
        let (ours, theirs) = (&self.folded, &folded(stored.trim()));
        let (shorter, longer) = (ours.len().min(theirs.len()), ours.len().max(theirs.len()));
        let is_same_number = ours.parse::<f64>().is_ok_and(|number| theirs.parse() == Ok(number));
        if ours == theirs || is_same_number {
            1.0
        } else if shorter >= 3 && (theirs.contains(ours) || ours.starts_with(theirs)) {
            0.8 + 0.1 * shorter as f64 / longer as f64
        } else if self.is_long_or_short_form_of(stored) {
            0.85
        } else if longer - shorter <= 3 {
            0.95 * strsim::normalized_damerau_levenshtein(ours, theirs)
        } else {
            0.0
        }
    }

    fn is_long_or_short_form_of(&self, stored: &str) -> bool {
        (stored.len() <= 6 && is_abbreviation(stored, &self.words))
            || (self.text.len() <= 6 && is_abbreviation(self.text, &plain_words(stored)))
    }
}

/// Looks for the value among the names in a table that the column refers to, as 'Delta' for the carrier 'DL'.
fn code_of_name(site: &Site, origin: &Origin, wanted: &str) -> Option<Advice> {
    let wanted = Wanted::new(wanted);
    let names = site.subject.table_names().ok()?;
    for parent in names.iter().take(MOST_TABLES_TRIED).filter_map(|name| site.subject.table(name)) {
        let mut links = site.links(&origin.table, &parent).into_iter();
        let Some(link) = links.find(|link| link.columns.len() == 1 && link.columns[0].0 == origin.column)
        else {
            continue;
        };
        let key = Origin { table: Rc::clone(&parent), column: link.columns[0].1 };
        for column in parent.probed_columns().into_iter().filter(|&column| column != key.column) {
            let column = Origin { table: Rc::clone(&parent), column };
            if site.shape_of_column(&column) != Some(Shape::Text) {
                continue;
            }
            let mut nearest = survey(site, &column, &wanted)?.nearest;
            nearest.retain(|(score, _)| *score >= NEARLY_THE_SAME);
            let Ok([(_, name)]) = <[_; 1]>::try_from(nearest) else { continue };
            let ((table, key_name), (_, column_name)) = (key.sql_names(), column.sql_names());
            let codes = site.rows(&format!(
                "SELECT {key_name} FROM {table} WHERE {column_name} = {} LIMIT 2",
                name.shown(usize::MAX)
            ))?;
            if let [code] = &codes[..] {
                let code = site.disclosure(&key)?.clear(&code[0])?;
                return Some(Advice::CodeOfName { name, column, code });
            }
        }
    }
    None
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
