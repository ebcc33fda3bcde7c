//! `kv_search(words)`: the entries that share words with plain text, best first.
//!
//! ```sql
//! SELECT key, snippet FROM kv_search('when do we deploy?') LIMIT 5;
//! SELECT key FROM kv_search('deploy') WHERE key GLOB 'ops/*';  -- ranks only those keys
//! ```

use std::ffi::CStr;
use std::rc::Rc;

use super::affinity::Affinity;
use super::filter::Filter;
use super::plan::Plan;
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::ffi::{Comparison, Cursor, Datum, Planner, Reader, Table, Value, ValueType};
use crate::search::{self, KeyRange, Match, Query, Ranking};
use crate::storage::Storage;
use crate::store::{self, Entry};

const KEY: i32 = 0;
const VALUE: i32 = 1;
const SNIPPET: i32 = 2;
const SCORE: i32 = 3;
/// The hidden column that receives the function's argument.
const WORDS: i32 = 4;

pub struct SearchTable {
    pub storage: Rc<Storage>,
    pub caller: Rc<Caller>,
}

impl Table for SearchTable {
    fn name(&self) -> &'static CStr {
        c"kv_search"
    }

    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv_search(key TEXT, value, snippet TEXT, score REAL, words HIDDEN)"
    }

    /// The plan's arguments are the words, and then the bounds of the key.
    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        let Some(words) = planner.argument(WORDS) else {
            // Without its words the scan fails, so any other plan must look cheaper.
            planner.choose(0, 1 << 30, false);
            return Ok(true);
        };
        if !words.usable {
            return Ok(false);
        }
        planner.consume(words);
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
        planner.choose(plan.bits(), 100, false);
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
        let [words, bounds @ ..] = arguments else {
            return Err(Error::refused("give the words to look for: kv_search('some words')"));
        };
        let words = words.text()?.into_owned();
        let query = Query::new(&words)?;
        let Some(filter) = Filter::new(Plan::from_bits_truncate(plan), bounds, &self.affinity)? else {
            return Ok(None);
        };
        let keys = KeyRange { terms: &filter.terms, parameters: &filter.parameters };
        let mut ranking = search::rank(&self.storage, &query, keys)?;
        let Some(current) = next_alive(&self.storage, &mut ranking)? else { return Ok(None) };
        Ok(Some(Matches { storage: Rc::clone(&self.storage), words, ranking, current }.boxed()))
    }
}

struct Matches {
    storage: Rc<Storage>,
    words: String,
    ranking: Ranking,
    current: (Entry, Match),
}

fn next_alive(storage: &Storage, ranking: &mut Ranking) -> Result<Option<(Entry, Match)>> {
    while let Some(found) = ranking.pop_best() {
        if let Some(entry) = store::get_by_id(storage, found.entry())? {
            return Ok(Some((entry, found)));
        }
    }
    Ok(None)
}

impl Cursor for Matches {
    fn advance(&mut self) -> Result<bool> {
        let Some(next) = next_alive(&self.storage, &mut self.ranking)? else { return Ok(false) };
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
            _ => self.words.as_str().into(),
        })
    }

    fn rowid(&self) -> i64 {
        self.current.0.id()
    }
}
