//! Finds the passages of a scope that have a form of a word, as if the store held nothing else.
//!
//! FTS5's counts and its BM25 are of the whole store, so they would let other folders decide what is rare, and
//! what is a typo. Here all that is worked out from the words that the index keeps for the scope's own passages.
//! FTS5 at most says which of them to read.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;

use super::forms::{Form, Forms, expression};
use super::lookup::{Found, IN_VALUE, Lookup};
use super::passage::Passage;
use super::range::ScopedEntries;
use super::segments::indexed_passages;
use super::{advance, has_passages, query};
use crate::error::Result;
use crate::limits::{COMMON_WORD_PASSAGES, INDEX_SHARE_OF_A_SCOPE};
use crate::storage::{Rows, Storage};

/// BM25's two constants, as FTS5 has them.
const K1: f32 = 1.2;
const B: f32 = 0.75;

pub struct ScopedLookup<'a> {
    storage: &'a Storage,
    entries: &'a ScopedEntries,
    passages: usize,
    /// The passages that have each token. `None` if the scope is so much of the store that FTS5 is quicker.
    vocabulary: Option<BTreeMap<String, Vec<Passage>>>,
}

/// How often a passage has the forms, and how many tokens it has.
struct Occurrences {
    passage: Passage,
    in_key: usize,
    in_value: usize,
    tokens: usize,
}

impl<'a> ScopedLookup<'a> {
    pub fn new(storage: &'a Storage, entries: &'a ScopedEntries) -> Result<Self> {
        let mut passages = passages_of_long_values(storage, &entries.all)?;
        passages.extend(entries.all.iter().map(|&id| Passage::head(id)));
        let is_small = passages.len() * INDEX_SHARE_OF_A_SCOPE < indexed_passages(storage)?;
        let vocabulary = if is_small { Some(read_vocabulary(storage, &passages)?) } else { None };
        Ok(Self { storage, entries, passages: passages.len(), vocabulary })
    }

    /// In order, the passages of the scope that may have one of the forms.
    fn candidates(&self, forms: &Forms) -> Result<Vec<Passage>> {
        let mut candidates = match &self.vocabulary {
            Some(vocabulary) => forms.iter().flat_map(|form| with_first_token(vocabulary, form)).collect(),
            None => self.candidates_from_index(forms)?,
        };
        candidates.sort_unstable();
        candidates.dedup();
        Ok(candidates)
    }

    fn candidates_from_index(&self, forms: &Forms) -> Result<Vec<Passage>> {
        let sql = "SELECT rowid FROM main.kv_words WHERE kv_words MATCH ?1";
        let (mut rows, mut candidates) = (query(self.storage, sql, &[expression(forms).into()])?, Vec::new());
        while rows.on_row() {
            let passage = Passage::from_rowid(rows.column(0).integer());
            if self.entries.all.binary_search(&passage.entry()).is_ok() {
                candidates.push(passage);
            }
            advance(self.storage, &mut rows)?;
        }
        Ok(candidates)
    }

    /// `None` if the passage has none of the forms.
    fn occurrences(&self, passage: Passage, patterns: &[String]) -> Result<Option<Occurrences>> {
        let words = words_of(self.storage, passage)?;
        let (key, value) = (words.column(0).text()?, words.column(1).text()?);
        let (in_key, in_value) = (count(&key, patterns), count(&value, patterns));
        let tokens = key.split_ascii_whitespace().count() + value.split_ascii_whitespace().count();
        Ok((in_key + in_value > 0).then_some(Occurrences { passage, in_key, in_value, tokens }))
    }
}

impl Lookup for ScopedLookup<'_> {
    fn passages(&self) -> usize {
        self.passages
    }

    fn has(&self, forms: &Forms) -> Result<bool> {
        let patterns = patterns(forms);
        for passage in self.candidates(forms)? {
            if self.occurrences(passage, &patterns)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn find(&self, forms: &Forms) -> Result<Found> {
        if forms.is_empty() {
            return Ok(Found::default());
        }
        let (patterns, mut all) = (patterns(forms), Vec::new());
        for passage in self.candidates(forms)? {
            all.extend(self.occurrences(passage, &patterns)?);
        }
        let mut hits = if all.len() < COMMON_WORD_PASSAGES { by_bm25(&all) } else { by_key(&all) };
        hits.retain(|(passage, _)| self.entries.in_range.binary_search(&passage.entry()).is_ok());
        Ok(Found { passages: all.len(), hits })
    }
}

/// A word counts twice in the key. The usual length is taken from the passages that have the word.
fn by_bm25(all: &[Occurrences]) -> Vec<(Passage, f32)> {
    let usual_length = all.iter().map(|found| found.tokens).sum::<usize>() as f32 / all.len() as f32;
    let bm25 = |found: &Occurrences| {
        let frequency = (2 * found.in_key + found.in_value) as f32;
        frequency / (frequency + K1 * (1.0 - B + B * found.tokens as f32 / usual_length))
    };
    let best = all.iter().map(bm25).fold(f32::MIN_POSITIVE, f32::max);
    all.iter().map(|found| (found.passage, bm25(found) / best)).collect()
}

fn by_key(all: &[Occurrences]) -> Vec<(Passage, f32)> {
    all.iter().map(|found| (found.passage, if found.in_key > 0 { 1.0 } else { IN_VALUE })).collect()
}

/// Each form as the text that starts at a matching token, sorted.
fn patterns(forms: &Forms) -> Vec<String> {
    let pattern = |form: &Form| match form {
        Form::Phrase(tokens) => format!("{tokens} "),
        Form::Start(start) => start.clone(),
    };
    let mut patterns: Vec<String> = forms.iter().map(pattern).collect();
    patterns.sort();
    // With none the start of another, they can be searched by halving.
    patterns.dedup_by(|later, earlier| later.starts_with(earlier.as_str()));
    patterns
}

/// How many tokens of the text start one of the patterns. A space follows each token.
fn count(text: &str, patterns: &[String]) -> usize {
    let (mut rest, mut count) = (text, 0);
    while let Some((_, after_token)) = rest.split_once(' ') {
        let not_later = &patterns[..patterns.partition_point(|pattern| pattern.as_str() <= rest)];
        count += usize::from(not_later.last().is_some_and(|pattern| rest.starts_with(pattern.as_str())));
        rest = after_token;
    }
    count
}

fn with_first_token(vocabulary: &BTreeMap<String, Vec<Passage>>, form: &Form) -> Vec<Passage> {
    match form {
        Form::Phrase(tokens) => {
            let first = tokens.split_once(' ').map_or(tokens.as_str(), |(first, _)| first);
            vocabulary.get(first).cloned().unwrap_or_default()
        }
        Form::Start(start) => vocabulary
            .range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded))
            .take_while(|(token, _)| token.starts_with(start))
            .flat_map(|(_, passages)| passages.iter().copied())
            .collect(),
    }
}

fn read_vocabulary(storage: &Storage, passages: &[Passage]) -> Result<BTreeMap<String, Vec<Passage>>> {
    let mut vocabulary: HashMap<String, Vec<Passage>> = HashMap::new();
    for &passage in passages {
        let words = words_of(storage, passage)?;
        let (key, value) = (words.column(0).text()?, words.column(1).text()?);
        for token in key.split_ascii_whitespace().chain(value.split_ascii_whitespace()) {
            match vocabulary.get_mut(token) {
                Some(with_token) if with_token.last() == Some(&passage) => {}
                Some(with_token) => with_token.push(passage),
                None => drop(vocabulary.insert(token.to_owned(), vec![passage])),
            }
        }
    }
    Ok(vocabulary.into_iter().collect())
}

/// The tokens of the key, and those of the value, each with a space after it.
fn words_of(storage: &Storage, passage: Passage) -> Result<Rows> {
    query(storage, "SELECT c0, c1 FROM main.kv_words_content WHERE id = ?1", &[passage.rowid().into()])
}

/// One query passes over all the entries up to the next that has a long value.
fn passages_of_long_values(storage: &Storage, mut ids: &[i64]) -> Result<Vec<Passage>> {
    let mut passages = Vec::new();
    if !has_passages(storage)? {
        return Ok(passages);
    }
    while let Some(&id) = ids.first() {
        let sql = "SELECT passage FROM main.kv_search_passages WHERE passage >= ?1 ORDER BY passage";
        let mut rows = query(storage, sql, &[Passage::head(id).0.into()])?;
        while rows.on_row() && Passage(rows.column(0).integer()).entry() == id {
            passages.push(Passage(rows.column(0).integer()));
            advance(storage, &mut rows)?;
        }
        if !rows.on_row() {
            break;
        }
        let next_long = Passage(rows.column(0).integer()).entry();
        ids = &ids[ids.partition_point(|&id| id < next_long)..];
    }
    Ok(passages)
}
