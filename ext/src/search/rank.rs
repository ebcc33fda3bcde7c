//! Puts the matches of a search in order.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::by_words::{self, WordMatch};
use super::forms::Forms;
use super::indexing::span_of;
use super::lookup::Lookup;
use super::passage::Passage;
use super::snippet::snippet;
use super::{KeyRange, Query};
use crate::error::{Error, Result};
use crate::limits;
use crate::storage::Storage;

/// The matches that are still to come. It is a heap, because most callers take only the first few.
pub struct Ranking {
    matches: BinaryHeap<Match>,
    forms: Vec<Forms>,
}

#[derive(Clone, Copy)]
pub struct Match {
    /// The entry's best passage.
    pub(super) passage: Passage,
    pub score: f64,
}

pub fn rank(storage: &Storage, query: &Query, keys: KeyRange) -> Result<Ranking> {
    if !storage.settings()?.search {
        return Err(Error::refused("search is off; turn it on with SELECT kv_config('search', 1)"));
    }
    let ids = keys.ids(storage, limits::SEARCH_RANGE_KEYS)?;
    let found = by_words::find(&Lookup::new(storage, ids.as_deref())?, query)?;
    Ok(Ranking { matches: found.entries.into_iter().map(by_words_alone).collect(), forms: found.forms })
}

/// The whole part of the score is the number of words, and the fraction grows with their weight.
fn by_words_alone(found: WordMatch) -> Match {
    let share = f64::from(found.share);
    Match { passage: found.passage, score: f64::from(found.words) + share / (1.0 + share) }
}

impl Ranking {
    pub fn pop_best(&mut self) -> Option<Match> {
        self.matches.pop()
    }

    /// The part of the entry's value that shows best why it matched.
    pub fn snippet(&self, storage: &Storage, found: Match, value: &str) -> Result<String> {
        Ok(snippet(value, span_of(storage, found.passage)?, &self.forms))
    }
}

impl Match {
    pub fn entry(self) -> i64 {
        self.passage.entry()
    }
}

/// Of two with the same score, the newer entry is better.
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
