//! `kv_search(words [, vector])`: the entries that share words or meaning with plain text, best first.
//!
//! ```sql
//! SELECT key, snippet FROM kv_search('when do we deploy?') LIMIT 5;
//! SELECT key FROM kv_search('deploy') WHERE key GLOB 'ops/*';  -- ranks only those keys
//! SELECT key FROM kv_search('going live', my_model('going live'));
//! ```

use std::rc::Rc;

use super::ROWS_OF_A_FAILING_PLAN;
use super::affinity::TableReader;
use super::read_only::TableDefinition;
use super::scan::{Filter, ScanPlan};
use crate::error::{Error, Result};
use crate::ffi::{Comparison, Cursor, Datum, IndexInfo, Value, ValueType};
use crate::search;
use crate::search::{KeyRange, Match, Query, Ranking, Vector};
use crate::storage::{Entry, Storage};

const KEY: i32 = 0;
const VALUE: i32 = 1;
const SNIPPET: i32 = 2;
const SCORE: i32 = 3;
/// The hidden columns that receive the function's arguments.
const WORDS: i32 = 4;
const VECTOR: i32 = 5;
const IS_LOOSE: i32 = 6;
const VALUE_MARKS: i32 = 7;
const SNIPPET_MARKS: i32 = 8;

/// A bit of the plan's number that [`ScanPlan`] does not use.
const HAS_VECTOR: i32 = 1 << 30;

pub const KV_SEARCH: TableDefinition = TableDefinition {
    name: c"kv_search",
    declaration:
        c"CREATE TABLE kv_search(key TEXT, value, snippet TEXT, score REAL, words HIDDEN, vector HIDDEN, \
 is_loose HIDDEN, value_marks TEXT HIDDEN, snippet_marks TEXT HIDDEN)",
    plan,
    scan,
};

/// The scan's arguments are the words, the vector if there is one, and then the bounds of the key.
fn plan(index: &mut IndexInfo) -> bool {
    if index.argument(WORDS).is_none() {
        index.choose(0, ROWS_OF_A_FAILING_PLAN, false);
        return true;
    }
    let Some(given) = index.take_arguments([WORDS, VECTOR]) else { return false };
    let mut plan = ScanPlan::empty();
    plan.set(ScanPlan::KEY_FROM, index.take_constraint(KEY, Comparison::Above).is_some());
    plan.set(ScanPlan::KEY_TO, index.take_constraint(KEY, Comparison::Below).is_some());
    plan.set(ScanPlan::KEY_GLOB, index.take_constraint(KEY, Comparison::Glob).is_some());
    // Bounds do not lower the estimate. If they did, a join would search again for each of its rows.
    index.choose(plan.bits() | if given.count_ones() == 2 { HAS_VECTOR } else { 0 }, 100, false);
    true
}

fn scan(reader: &TableReader, plan: i32, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
    let [words, rest @ ..] = arguments else {
        return Err(Error::refused("give the words to look for: kv_search('some words')"));
    };
    let (storage, words) = (Rc::clone(&reader.storage), words.text()?.into_owned());
    let query = Query::new(&words)?;
    let (given, bounds) = rest.split_at(usize::from(plan & HAS_VECTOR != 0));
    let given = given.first().copied().filter(|vector| !vector.is_null());
    let vector = given.map(Vector::from_argument).transpose()?;
    let Some(filter) = Filter::new(ScanPlan::from_bits_truncate(plan), bounds, reader, None)? else {
        return Ok(None);
    };
    let keys = KeyRange { terms: &filter.terms, parameters: &filter.parameters };
    let mut ranking = search::rank(&storage, &query, vector.as_ref(), keys)?;
    let Some(current) = ranking.next_entry(&storage)? else { return Ok(None) };
    let vector = given.map_or(Ok(Datum::Null), Value::copy)?;
    Ok(Some(Matches { storage, words, vector, ranking, current }.boxed()))
}

struct Matches {
    storage: Rc<Storage>,
    words: String,
    vector: Datum<'static>,
    ranking: Ranking,
    current: (Entry, Match),
}

impl Cursor for Matches {
    fn advance(&mut self) -> Result<bool> {
        let Some(next) = self.ranking.next_entry(&self.storage)? else { return Ok(false) };
        self.current = next;
        Ok(true)
    }

    fn column(&self, index: i32) -> Result<Datum<'_>> {
        let (entry, found) = &self.current;
        let text =
            || if entry.value().kind() == ValueType::Blob { Ok("".into()) } else { entry.value().text() };
        let snippet = || self.ranking.snippet(&self.storage, *found, &text()?);
        Ok(match index {
            KEY => entry.key().into(),
            VALUE => entry.value().into(),
            SNIPPET => snippet()?.into(),
            VALUE_MARKS => self.ranking.marks(&text()?).into(),
            SNIPPET_MARKS => self.ranking.marks(&snippet()?).into(),
            SCORE => found.score.into(),
            IS_LOOSE => (found.score < search::LOOSE_SCORE).into(),
            WORDS => self.words.as_str().into(),
            _ => self.vector.borrowed(),
        })
    }

    fn rowid(&self) -> i64 {
        self.current.0.id()
    }
}
