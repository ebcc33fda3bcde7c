//! Which of a caller's `--hide` patterns go to which database, and that each of them matches something.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::call::Call;
use crate::engine::Database;
use crate::failure::Result;
use crate::query::{Pattern, Source, Task};
use crate::{LOG_TARGET, fail};

/// For each pattern that has been tried, as it was typed, the names of the databases in which it matched.
#[derive(Default)]
pub struct Matches(Mutex<HashMap<String, Vec<String>>>);

impl Matches {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Vec<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn for_database(call: &Call, database: &Database) -> Result<Vec<Pattern>> {
    let mut patterns = Vec::new();
    for text in &call.restrictions().hidden {
        let mut pattern = Pattern::parse(text)?;
        if pattern.is_for(&database.name) {
            let matches = call.engine.matches.lock();
            pattern.must_match = matches.get(text).is_some_and(|names| names.contains(&database.name));
            patterns.push(pattern);
        }
    }
    Ok(patterns)
}

/// For the server's own patterns, as it starts.
pub async fn check_patterns(call: &Call<'_>) -> Result<()> {
    if let Some(pattern) = first_unmatched(call).await? {
        let names: Vec<String> = call.engine.databases().into_iter().map(|database| database.name).collect();
        fail!(
            Invalid,
            "--hide {pattern:?} matches no table or column of {}; check its spelling, and write it as TABLE, \
             TABLE.COLUMN or DATABASE:TABLE.COLUMN",
            names.join(", ")
        );
    }
    Ok(())
}

/// A key is made without a server, so its patterns are tried on its first use. One with a typo would hide nothing,
/// and would nearly spell what it was meant to hide, so only the log has it.
pub async fn check_callers_patterns(call: &Call<'_>) -> Result<()> {
    if let Some(pattern) = first_unmatched(call).await? {
        tracing::error!(target: LOG_TARGET, "a key's --hide {pattern:?} matches no table or column; make the key again");
        fail!(
            Refused,
            "one of this key's --hide patterns matches nothing here, so it may use no database; the server's log \
             names the pattern, and its owner must make the key again"
        );
    }
    Ok(())
}

async fn first_unmatched<'a>(call: &'a Call<'_>) -> Result<Option<&'a String>> {
    let is_untried = |text: &&String| !call.engine.matches.lock().contains_key(*text);
    let untried: Vec<&String> = call.restrictions().hidden.iter().filter(is_untried).collect();
    if untried.is_empty() {
        return Ok(None);
    }
    let patterns: Vec<Pattern> = untried.iter().map(|text| Pattern::parse(text)).collect::<Result<_>>()?;
    let task = Task::Matching { patterns: patterns.clone() };
    let (mut found, mut unreadable): (HashMap<String, Vec<String>>, _) = Default::default();
    for database in call.engine.databases() {
        if !patterns.iter().any(|pattern| pattern.is_for(&database.name)) {
            continue;
        }
        let whole = Source { path: database.path, schema: None, hidden: Vec::new() };
        match call.query::<Vec<bool>>(vec![whole], &task, call.budget()).await {
            Ok(matching) => {
                for ((text, pattern), matches) in untried.iter().zip(&patterns).zip(matching.answer) {
                    if matches && pattern.is_for(&database.name) {
                        found.entry((*text).clone()).or_default().push(database.name.clone());
                    }
                }
            }
            Err(failure) => unreadable = Some(failure),
        }
    }
    let unmatched = untried.into_iter().find(|text| !found.contains_key(*text));
    call.engine.matches.lock().extend(found);
    match (unmatched, unreadable) {
        (Some(_), Some(failure)) if call.restrictions().databases.is_none() => Err(failure),
        // The failure may name a database that the caller is not to know of.
        (Some(_), Some(_)) => {
            fail!(Unavailable, "this key's --hide patterns cannot be checked now; try again later")
        }
        (unmatched, _) => Ok(unmatched),
    }
}
