//! Runs a search, and yields its matches best first.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::by_meaning::Sample;
use super::by_words::WordMatch;
use super::forms::{Forms, expression};
use super::indexing::{has_passages, span_of};
use super::lookup::{KeyRange, ScopedLookup, StoreLookup};
use super::passage::Passage;
use super::query::Query;
use super::snippet::{excerpt, in_body, matching_spans, snippet};
use super::vectors::Vector;
use super::{by_meaning, by_words, matching_rowids, passage, search_is_off_error, vectors};
use crate::error::Result;
use crate::limits;
use crate::storage::{Entry, Storage, entry};

/// The bonus for an entry whose key ends with the whole query. It exceeds any score from words or meaning.
pub(super) const KEY_MATCH_BONUS: f32 = 2.0;

/// The matches not yet returned. They are in a heap, because most callers take only the first few.
pub struct Ranking {
    matches: BinaryHeap<Match>,
    weak_matches_left: usize,
    /// For each term of the query, the forms that the store has.
    forms: Vec<Forms>,
}

#[derive(Clone, Copy)]
pub struct Match {
    /// The entry's best passage.
    pub(super) passage: Passage,
    pub score: f64,
    /// It is only loosely related. Almost any query has some such matches, so their number is limited.
    pub(super) is_weak: bool,
    /// It has too few of the query's words to locate a snippet, so the whole passage is shown.
    pub(super) is_by_meaning: bool,
}

pub fn rank(storage: &Storage, query: &Query, vector: Option<&Vector>, keys: KeyRange) -> Result<Ranking> {
    if !storage.settings()?.search {
        return Err(search_is_off_error());
    }
    let vector = match vector {
        Some(vector) if vectors::check_dimensions(storage, vector)? => Some(vector),
        _ => None,
    };
    let dimensions = vector.map(|vector| vector.numbers().len());
    // `ids` are the sorted ids in the key range, or `None` for all. With no `sample`, the search is by words alone.
    let (mut words, sample, ids);
    if storage.scope.is_whole_store() {
        // Matches by meaning are limited in number, so entries outside the range must not take up places.
        ids = keys.ids(storage, if vector.is_some() { i64::MAX } else { limits::SEARCH_RANGE_KEYS })?;
        words = by_words::find(&StoreLookup::new(storage, ids.as_deref())?, query)?;
        sample = dimensions.map(|dimensions| Sample::of_store(storage, dimensions)).transpose()?;
    } else {
        let entries = keys.in_scope(storage)?;
        words = by_words::find(&ScopedLookup::new(storage, &entries)?, query)?;
        sample = dimensions
            .map_or(Ok(None), |dimensions| Sample::of_entries(storage, dimensions, &entries.all))?;
        ids = Some(entries.in_range);
    }
    mark_key_matches(storage, query, &mut words.entries)?;
    let mut matches: Vec<Match> = match vector.zip(sample) {
        Some((vector, sample)) => by_meaning::score(storage, vector, sample, &words.entries, ids.as_deref())?,
        None => words.entries.into_iter().map(by_words_alone).collect(),
    };
    // Many matches have equal scores. With the newest first, those are already in heap order.
    matches.reverse();
    Ok(Ranking { matches: matches.into(), weak_matches_left: limits::WEAK_MATCHES, forms: words.forms })
}

/// Sets `matches_key` on the entries whose key ends with the whole query. Only those with every word are checked.
fn mark_key_matches(storage: &Storage, query: &Query, entries: &mut [WordMatch]) -> Result<()> {
    let mut candidates: Vec<_> = entries.iter_mut().filter(|found| found.has_every_word).collect();
    if candidates.len() > limits::KEYS_READ_WITHOUT_INDEX {
        let words = query.terms.iter().filter(|term| term.is_word());
        let in_key: Vec<_> = words.map(|term| format!("key: {}", expression(&term.exact))).collect();
        let ids = matching_rowids(storage, &in_key.join(" AND "))?;
        candidates.retain(|found| ids.binary_search(&found.passage.entry()).is_ok());
    }
    for found in candidates {
        let sql = "SELECT key FROM main.kv_data WHERE id = ?1";
        let row = storage.statements.query(sql, &[found.passage.entry().into()])?;
        found.matches_key = query.matches_key(&row.column(0).text()?);
    }
    Ok(())
}

/// The integer part of the score is the number of words, and the fraction grows with their weight.
fn by_words_alone(found: WordMatch) -> Match {
    let share = f64::from(found.share + if found.matches_key { KEY_MATCH_BONUS } else { 0.0 });
    Match {
        passage: found.passage,
        score: f64::from(found.words) + share / (1.0 + share),
        is_weak: false,
        is_by_meaning: false,
    }
}

impl Ranking {
    /// The best match that is left and has not expired.
    pub fn next_entry(&mut self, storage: &Storage) -> Result<Option<(Entry, Match)>> {
        while let Some(found) = self.matches.pop() {
            let Some(entry) = entry::get_by_id(storage, found.passage.entry())? else { continue };
            if found.is_weak {
                self.weak_matches_left -= 1;
                if self.weak_matches_left == 0 {
                    self.matches.retain(|found| !found.is_weak);
                }
            }
            return Ok(Some((entry, found)));
        }
        Ok(None)
    }

    /// The part of the entry's value that shows best why it matched.
    pub fn snippet(&self, storage: &Storage, found: Match, value: &str) -> Result<String> {
        let passage = match span_of(storage, found.passage)? {
            Some(span) => span,
            // Only the key matched.
            None if passage::is_long(value) && has_passages(storage, found.passage.entry())? => 0..0,
            None => 0..value.len(),
        };
        let (body, passage) = in_body(value, passage);
        Ok(if found.is_by_meaning && !passage.is_empty() {
            excerpt(body, passage)
        } else {
            snippet(body, passage, &self.forms)
        })
    }

    /// Where the text has the search's words, as a JSON array of `[start, end]` in bytes of UTF-8.
    pub fn marks(&self, text: &str) -> String {
        let spans = matching_spans(text, &self.forms);
        let pairs: Vec<String> = spans.iter().map(|span| format!("[{},{}]", span.start, span.end)).collect();
        format!("[{}]", pairs.join(","))
    }
}

/// With equal scores, the newer entry is better.
impl Ord for Match {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then(self.passage.cmp(&other.passage))
    }
}

impl PartialOrd for Match {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Match {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Match {}
