//! `kv_search(words [, vector])`: the entries that share words or meaning with plain text, best first.
//!
//! ```sql
//! SELECT key, snippet FROM kv_search('when do we deploy?') LIMIT 5;
//! SELECT key FROM kv_search('deploy') WHERE key GLOB 'ops/*';  -- ranks only those keys
//! SELECT key FROM kv_search('going live', my_model('going live'));
//! ```

use std::ffi::CStr;
use std::rc::Rc;

use super::affinity::Affinity;
use super::filter::Filter;
use super::plan::Plan;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::ffi::{Comparison, Cursor, Datum, Planner, Reader, Table, Value, ValueType};
use crate::search::{self, KeyRange, Match, Query, Ranking, Vector};
use crate::storage::Storage;
use crate::store::Entry;

const KEY: i32 = 0;
const VALUE: i32 = 1;
const SNIPPET: i32 = 2;
const SCORE: i32 = 3;
/// The hidden columns that receive the function's arguments.
const WORDS: i32 = 4;
const VECTOR: i32 = 5;

/// A bit of the plan's number that [`Plan`] does not use.
const HAS_VECTOR: i32 = 1 << 30;

pub struct SearchTable {
    pub storage: Rc<Storage>,
    pub caller: Rc<Caller>,
}

impl Table for SearchTable {
    fn name(&self) -> &'static CStr {
        c"kv_search"
    }

    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv_search(key TEXT, value, snippet TEXT, score REAL, words HIDDEN, vector HIDDEN)"
    }

    /// The plan's arguments are the words, the vector if there is one, and then the bounds of the key.
    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        let Some(words) = planner.argument(WORDS) else {
            // Without its words the scan fails, so any other plan must look cheaper.
            planner.choose(0, 1 << 30, false);
            return Ok(true);
        };
        let vector = planner.argument(VECTOR);
        if !words.usable || vector.is_some_and(|vector| !vector.usable) {
            return Ok(false);
        }
        planner.consume(words);
        if let Some(vector) = vector {
            planner.consume(vector);
        }
        let mut plan = Plan::empty();
        for (condition, comparison) in [
            (Plan::KEY_FROM, Comparison::Above),
            (Plan::KEY_TO, Comparison::Below),
            (Plan::KEY_GLOB, Comparison::Glob),
        ] {
            if let Some(bound) = planner.usable(KEY, comparison) {
                planner.pass(bound);
                plan |= condition;
            }
        }
        // Bounds do not lower the estimate, or a join would search again for each of its rows.
        planner.choose(plan.bits() | if vector.is_some() { HAS_VECTOR } else { 0 }, 100, false);
        Ok(true)
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        let affinity = Affinity::new(Rc::clone(&self.storage), self.caller.check()?);
        Ok(Box::new(SearchReader { storage: Rc::clone(&self.storage), affinity }))
    }
}

struct SearchReader {
    storage: Rc<Storage>,
    affinity: Affinity,
}

impl Reader for SearchReader {
    fn scan(&self, plan: i32, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        let [words, rest @ ..] = arguments else {
            return Err(Error::refused("give the words to look for: kv_search('some words')"));
        };
        let words = words.text()?.into_owned();
        let query = Query::new(&words)?;
        let (given, bounds) = rest.split_at(usize::from(plan & HAS_VECTOR != 0));
        let given = given.first().copied().filter(|vector| !vector.is_null());
        let vector = given.map(Vector::from_argument).transpose()?;
        let Some(filter) = Filter::new(Plan::from_bits_truncate(plan), bounds, &self.affinity)? else {
            return Ok(None);
        };
        let keys = KeyRange { terms: &filter.terms, parameters: &filter.parameters };
        let mut ranking = search::rank(&self.storage, &query, vector.as_ref(), keys)?;
        let Some(current) = ranking.next_entry(&self.storage)? else { return Ok(None) };
        let vector = given.map_or(Ok(Datum::Null), Value::copy)?;
        Ok(Some(Matches { storage: Rc::clone(&self.storage), words, vector, ranking, current }.boxed()))
    }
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
        Ok(match index {
            KEY => entry.key().into(),
            VALUE => entry.value().into(),
            SNIPPET if entry.value().kind() == ValueType::Blob => "".into(),
            SNIPPET => self.ranking.snippet(&self.storage, *found, &entry.value().text()?)?.into(),
            SCORE => found.score.into(),
            WORDS => self.words.as_str().into(),
            _ => self.vector.borrowed(),
        })
    }

    fn rowid(&self) -> i64 {
        self.current.0.id()
    }
}
