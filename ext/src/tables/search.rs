//! `kv_search(words)`: the entries that share words with plain text, best first.
//!
//! ```sql
//! SELECT key, snippet FROM kv_search('when do we deploy?') LIMIT 5;
//! ```

use std::ffi::CStr;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::ffi::{Cursor, Datum, Planner, Table, Value, ValueType};
use crate::search::{self, Query, Ranking};
use crate::storage::Storage;
use crate::store::{self, Entry};

const KEY: i32 = 0;
const VALUE: i32 = 1;
const SNIPPET: i32 = 2;
const SCORE: i32 = 3;
/// The hidden column that receives the function's argument.
const WORDS: i32 = 4;

pub struct SearchTable(pub Rc<Storage>);

impl Table for SearchTable {
    fn name(&self) -> &'static CStr {
        c"kv_search"
    }

    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv_search(key TEXT, value, snippet TEXT, score REAL, words HIDDEN)"
    }

    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        let words = planner.argument(WORDS);
        match words {
            Some(words) if !words.usable => return Ok(false),
            Some(words) => planner.consume(words),
            None => {}
        }
        // Without its words the scan fails, so any other plan must look cheaper.
        planner.choose(0, if words.is_some() { 100 } else { 1 << 30 }, false);
        Ok(true)
    }

    fn scan(&self, _plan: i32, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        let words = arguments
            .first()
            .ok_or_else(|| Error::refused("give the words to look for: kv_search('some words')"))?;
        let words = words.text()?.into_owned();
        let query = Query::new(&words)?;
        let mut ranking = search::rank(&self.0, &query)?;
        let Some(current) = next_alive(&self.0, &mut ranking)? else { return Ok(None) };
        Ok(Some(Box::new(Matches { storage: Rc::clone(&self.0), words, query, ranking, current })))
    }
}

struct Matches {
    storage: Rc<Storage>,
    words: String,
    query: Query,
    ranking: Ranking,
    current: (Entry, f64),
}

fn next_alive(storage: &Storage, ranking: &mut Ranking) -> Result<Option<(Entry, f64)>> {
    for (id, score) in ranking {
        if let Some(entry) = store::get_by_id(storage, id)? {
            return Ok(Some((entry, score)));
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
        let (entry, score) = &self.current;
        Ok(match index {
            KEY => entry.key().into(),
            VALUE => entry.value().into(),
            SNIPPET if entry.value().kind() == ValueType::Blob => "".into(),
            SNIPPET => search::snippet(&entry.value().text()?, &self.query).into(),
            SCORE => (*score).into(),
            _ => self.words.as_str().into(),
        })
    }

    fn rowid(&self) -> i64 {
        self.current.0.id()
    }
}
