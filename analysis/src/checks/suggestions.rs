//! What was probably meant by a value that is not stored.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::rc::Rc;

use super::site::Site;
use crate::parse::tree::Origin;
use crate::sql_text::string_literal;
use crate::text::{did_you_mean, folded, listed, shortened};
use crate::words::{is_abbreviation, plain_words};

const MOST_SUGGESTIONS: usize = 3;
const SMALL_SET: usize = 10;
/// Longer text is prose, which no query compares with a constant.
const LONGEST_VALUE: usize = 200;
/// Scores of likeness, which run from 0 to 1.
const SIMILAR: f64 = 0.6;
const NEARLY_THE_SAME: f64 = 0.8;
/// A suggestion must score within this of the best one.
const MARGIN: f64 = 0.2;

/// From the most convincing to the least. The values are SQL literals.
pub enum Advice {
    NearlyStored(Vec<String>),
    InOtherColumn(Origin),
    WholeSet(Vec<String>),
    Similar(Vec<String>),
}

impl Advice {
    /// A sentence, with a space before it.
    pub fn in_words(&self) -> String {
        match self {
            Self::NearlyStored(values) | Self::Similar(values) => did_you_mean(values),
            Self::InOtherColumn(other) => {
                format!(" It is stored in {}; compare that column instead.", other.qualified())
            }
            Self::WholeSet(values) => format!(" Use one that is stored: {}.", listed(values, "or")),
        }
    }
}

pub fn advice(site: &Site, origin: &Origin, wanted: &str) -> Option<Advice> {
    let Survey { nearest, whole_set } = survey(site, origin, &Wanted::new(wanted));
    let best = nearest.first().map_or(0.0, |(score, _)| *score);
    let near_best = nearest.iter().filter(|(score, _)| *score > best - MARGIN);
    let suggested: Vec<String> = near_best.map(|(_, stored)| string_literal(stored)).collect();
    if best >= NEARLY_THE_SAME {
        Some(Advice::NearlyStored(suggested))
    } else if let Some(other) = other_column_holding(site, origin, wanted) {
        Some(Advice::InOtherColumn(other))
    } else if let Some(set) = whole_set {
        Some(Advice::WholeSet(set.iter().map(|stored| string_literal(stored)).collect()))
    } else if !suggested.is_empty() {
        Some(Advice::Similar(suggested))
    } else {
        None
    }
}

/// What one pass over a column finds.
struct Survey {
    /// With their scores, best first.
    nearest: Vec<(f64, String)>,
    /// Every value, if there are few.
    whole_set: Option<BTreeSet<String>>,
}

fn survey(site: &Site, origin: &Origin, wanted: &Wanted) -> Survey {
    let (table, column) = origin.sql_names();
    let sql = format!(
        "SELECT {column} FROM {table} WHERE typeof({column}) = 'text' AND octet_length({column}) <= {LONGEST_VALUE}"
    );
    let mut nearest: Vec<(f64, String)> = Vec::new();
    let mut distinct = BTreeSet::new();
    let finished = site.prober.scan(&sql, |row| {
        let Ok(stored) = row.get_ref_unwrap(0).as_str() else { return ControlFlow::Continue(()) };
        if distinct.len() <= SMALL_SET {
            distinct.insert(stored.to_owned());
        }
        let score = wanted.likeness(stored);
        if score >= SIMILAR && nearest.iter().all(|(_, earlier)| earlier != stored) {
            nearest.push((score, stored.to_owned()));
            nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
            nearest.truncate(MOST_SUGGESTIONS);
        }
        ControlFlow::Continue(())
    });
    let is_small_set = finished.is_some() && (1..=SMALL_SET).contains(&distinct.len());
    Survey { nearest, whole_set: is_small_set.then_some(distinct) }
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
    let wanted = string_literal(wanted);
    let tables = site.core.sources().filter_map(|source| source.table());
    for table in tables.chain([&origin.table]) {
        for column in (0..table.columns.len()).filter(|&column| table.can_be_probed(column)) {
            let (table_name, name) = table.sql_names(column);
            let sql =
                format!("SELECT 1 FROM {table_name} WHERE {name} = {wanted} AND typeof({name}) = 'text'");
            if site.prober.finds(&sql) == Some(true) {
                return Some(Origin { table: Rc::clone(table), column });
            }
        }
    }
    None
}
