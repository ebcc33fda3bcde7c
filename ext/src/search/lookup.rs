//! Finds the passages that have a form of a word.
//!
//! BM25 costs twenty times what finding a passage does. So it is worked out only for a word that few passages
//! have. Among those with a common word, all that counts is whether the key has it.

use super::forms::{Form, Forms, expression};
use super::passage::Passage;
use super::segments::indexed_passages;
use super::{advance, damage, query};
use crate::error::Result;
use crate::limits::COMMON_WORD_PASSAGES;
use crate::storage::{Rows, Storage};

/// FTS5 passes over about this many rows in the time that it takes to start a search.
const ROWS_PER_SEEK: i64 = 200;

/// The strength of a common word that is only in the value. A word counts twice in the key.
pub const IN_VALUE: f32 = 0.5;

#[derive(Default)]
pub struct Found {
    /// How many passages of the store, or of the scope, have it. For a common word, an estimate.
    pub passages: usize,
    /// The passages in the range, each with a strength: 1 for the best of all, and above 0.
    pub hits: Vec<(Passage, f32)>,
}

impl Found {
    pub fn is_common(&self) -> bool {
        self.passages >= COMMON_WORD_PASSAGES
    }
}

pub trait Lookup {
    /// How many passages there are.
    fn passages(&self) -> usize;

    /// Whether any passage has one of the forms.
    fn has(&self, forms: &Forms) -> Result<bool>;

    fn find(&self, forms: &Forms) -> Result<Found>;
}

/// For a connection with no scope.
pub struct StoreLookup<'a> {
    storage: &'a Storage,
    /// The entries that are wanted, in order. `None` for all.
    ids: Option<&'a [i64]>,
    passages: usize,
}

impl Lookup for StoreLookup<'_> {
    fn passages(&self) -> usize {
        self.passages
    }

    fn has(&self, forms: &Forms) -> Result<bool> {
        Ok(self.rows_from(0, &expression(forms))?.on_row())
    }

    fn find(&self, forms: &Forms) -> Result<Found> {
        if forms.is_empty() {
            return Ok(Found::default());
        }
        let expression = expression(forms);
        let sql = "SELECT count(*), max(rowid) FROM (SELECT rowid FROM main.kv_words WHERE kv_words MATCH ?1 LIMIT ?2)";
        let first =
            query(self.storage, sql, &[expression.as_str().into(), (COMMON_WORD_PASSAGES as i64).into()])?;
        let (passages, last) =
            (first.column(0).integer() as usize, Passage::from_rowid(first.column(1).integer()));
        drop(first);
        let mut hits = match passages {
            0 => Vec::new(),
            1 => vec![(last, 1.0)],
            COMMON_WORD_PASSAGES => {
                let hits = self.common_hits(forms)?;
                return Ok(Found { passages: self.estimate_passages(last)?, hits });
            }
            _ => self.ranked_hits(&expression)?,
        };
        if let Some(ids) = self.ids {
            hits.retain(|(passage, _)| ids.binary_search(&passage.entry()).is_ok());
        }
        Ok(Found { passages, hits })
    }
}

impl<'a> StoreLookup<'a> {
    pub fn new(storage: &'a Storage, ids: Option<&'a [i64]>) -> Result<Self> {
        Ok(Self { storage, ids, passages: indexed_passages(storage)? })
    }

    fn ranked_hits(&self, expression: &str) -> Result<Vec<(Passage, f32)>> {
        // A word counts twice in the key. FTS5 gives better matches lower numbers.
        let sql = "SELECT rowid, -bm25(kv_words, 2.0, 1.0) FROM main.kv_words WHERE kv_words MATCH ?1";
        let mut rows = query(self.storage, sql, &[expression.into()])?;
        let mut hits = Vec::new();
        while rows.on_row() {
            hits.push((Passage::from_rowid(rows.column(0).integer()), rows.column(1).real() as f32));
            advance(self.storage, &mut rows)?;
        }
        let best = hits.iter().map(|&(_, bm25)| bm25).fold(f32::MIN_POSITIVE, f32::max);
        Ok(hits.into_iter().map(|(passage, bm25)| (passage, bm25 / best)).collect())
    }

    fn common_hits(&self, forms: &Forms) -> Result<Vec<(Passage, f32)>> {
        let hit = |rowid, is_in_key| (Passage::from_rowid(rowid), if is_in_key { 1.0 } else { IN_VALUE });
        if let Some(ids) = self.ids {
            // To filter by column, FTS5 would go through the matches of the whole store.
            let rowids = self.rowids_of(ids, forms)?.into_iter();
            return rowids.map(|rowid| Ok(hit(rowid, self.key_has(rowid, forms)?))).collect();
        }
        let all = |expression: &str| {
            let sql = "SELECT rowid FROM main.kv_words WHERE kv_words MATCH ?1";
            query(self.storage, sql, &[expression.into()])?
                .integers()
                .map_err(|error| damage::explain(self.storage, error))
        };
        let expression = expression(forms);
        let mut in_key = all(&format!("key: ({expression})"))?.into_iter().peekable();
        Ok(all(&expression)?
            .into_iter()
            .map(|rowid| hit(rowid, in_key.next_if_eq(&rowid).is_some()))
            .collect())
    }

    fn key_has(&self, rowid: i64, forms: &Forms) -> Result<bool> {
        let row = query(
            self.storage,
            "SELECT ' ' || c0 FROM main.kv_words_content WHERE id = ?1",
            &[rowid.into()],
        )?;
        let key = row.column(0).text()?;
        Ok(forms.iter().any(|form| match form {
            Form::Phrase(tokens) => key.contains(&format!(" {tokens} ")),
            Form::Start(start) => key.contains(&format!(" {start}")),
        }))
    }

    /// The matching rows of some entries. It steps to an entry that is near, and seeks one that is not.
    fn rowids_of(&self, ids: &[i64], forms: &Forms) -> Result<Vec<i64>> {
        let Some(&first) = ids.first() else { return Ok(Vec::new()) };
        // For the start of a word, FTS5 gathers every match whenever a search begins.
        let may_seek = forms.iter().all(|form| matches!(form, Form::Phrase(_)));
        let expression = expression(forms);
        let (mut rows, mut rowids) = (self.rows_from(first, &expression)?, Vec::new());
        let heads = ids.iter().map(|&id| id..=id);
        for wanted in heads.chain(ids.iter().map(|&id| Passage::long_value_rowids(id))) {
            if may_seek && rows.on_row() && wanted.start() - rows.column(0).integer() > ROWS_PER_SEEK {
                drop(rows);
                rows = self.rows_from(*wanted.start(), &expression)?;
            }
            while rows.on_row() && rows.column(0).integer() <= *wanted.end() {
                let rowid = rows.column(0).integer();
                if wanted.contains(&rowid) {
                    rowids.push(rowid);
                }
                advance(self.storage, &mut rows)?;
            }
        }
        Ok(rowids)
    }

    fn rows_from(&self, rowid: i64, expression: &str) -> Result<Rows> {
        let sql = "SELECT rowid FROM main.kv_words WHERE kv_words MATCH ?1 AND rowid >= ?2";
        query(self.storage, sql, &[expression.into(), rowid.into()])
    }

    /// Takes a common word to be as frequent in the whole store as it is in the entries up to `last`.
    fn estimate_passages(&self, last: Passage) -> Result<usize> {
        let sql = "SELECT (SELECT min(id) FROM main.kv_data), (SELECT max(id) FROM main.kv_data)";
        let ids = self.storage.statements.query(sql, &[])?;
        let (oldest, newest) = (ids.column(0).integer(), ids.column(1).integer());
        let share_seen = (last.entry() - oldest + 1) as f64 / (newest - oldest + 1) as f64;
        Ok(((COMMON_WORD_PASSAGES as f64 / share_seen) as usize).max(COMMON_WORD_PASSAGES))
    }
}
