//! What was probably meant by a value that is not stored.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::site::Site;
use crate::parse::tree::Origin;
use crate::schema::Quotable;
use crate::sql_text::string_literal;
use crate::text::{did_you_mean, folded, listed, shortened};
use crate::words::{is_abbreviation, plain_words};

const MOST_SUGGESTIONS: usize = 3;
const SMALL_SET: usize = 10;
/// Scores of likeness, which run from 0 to 1.
const SIMILAR: f64 = 0.6;
const NEARLY_THE_SAME: f64 = 0.8;
/// A suggestion must score within this of the best one.
const MARGIN: f64 = 0.2;

/// From the most convincing to the least.
pub enum Advice {
    NearlyStored(Vec<Quotable>),
    InOtherColumn(Origin),
    WholeSet(Vec<Quotable>),
    Similar(Vec<Quotable>),
}

impl Advice {
    /// A sentence, with a space before it.
    pub fn in_words(&self) -> String {
        match self {
            Self::NearlyStored(values) | Self::Similar(values) => did_you_mean(&in_full(values)),
            Self::InOtherColumn(other) => {
                format!(" It is stored in {}; compare that column instead.", other.qualified())
            }
            Self::WholeSet(values) => format!(" Use one that is stored: {}.", listed(&in_full(values), "or")),
        }
    }
}

/// A suggestion is meant to be copied, so it is not cut.
fn in_full(values: &[Quotable]) -> Vec<String> {
    values.iter().map(|value| value.shown(usize::MAX)).collect()
}

pub fn advice(site: &Site, origin: &Origin, wanted: &str) -> Option<Advice> {
    let Survey { nearest, whole_set } = survey(site, origin, &Wanted::new(wanted)).unwrap_or_default();
    let best = nearest.first().map_or(0.0, |(score, _)| *score);
    let near_best = nearest.into_iter().filter(|(score, _)| *score > best - MARGIN);
    let suggested: Vec<Quotable> = near_best.map(|(_, value)| value).collect();
    if best >= NEARLY_THE_SAME {
        Some(Advice::NearlyStored(suggested))
    } else if let Some(other) = other_column_holding(site, origin, wanted) {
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
        if ours == theirs {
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

/// The value may be right, and the column wrong.
fn other_column_holding(site: &Site, origin: &Origin, wanted: &str) -> Option<Origin> {
    let tables = site.core.sources().filter_map(|source| source.table());
    for table in tables.chain([&origin.table]) {
        for column in (0..table.columns.len()).filter(|&column| table.can_be_probed(column)) {
            let other = Origin { table: Rc::clone(table), column };
            if holds(site, &other, wanted) && site.disclosure(&other)?.may_confirm(wanted) {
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
