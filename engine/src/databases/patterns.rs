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
    let is_unknown = |text: &&String| !call.engine.matches.lock().contains_key(*text);
    let untried: Vec<&String> = call.restrictions().hidden.iter().filter(is_unknown).collect();
    if untried.is_empty() {
        return Ok(None);
    }
    let (mut found, mut unreadable) = (HashMap::<String, Vec<String>>::new(), None);
    for database in call.engine.databases() {
        match matching_in(call, &database, &untried).await {
            Ok(texts) => {
                texts.into_iter().for_each(|text| found.entry(text).or_default().push(database.name.clone()))
            }
            Err(failure) => unreadable = Some(failure),
        }
    }
    // One that matches nothing is tried again on the next call, since its table may yet be made.
    call.engine.matches.lock().extend(found);
    match (untried.into_iter().find(is_unknown), unreadable) {
        (Some(_), Some(failure)) if call.restrictions().databases.is_none() => Err(failure),
        // The failure may name a database that the caller is not to know of.
        (Some(_), Some(_)) => {
            fail!(Unavailable, "this key's --hide patterns cannot be checked now; try again later")
        }
        (unmatched, _) => Ok(unmatched),
    }
}

async fn matching_in(call: &Call<'_>, database: &Database, texts: &[&String]) -> Result<Vec<String>> {
    let (mut for_it, mut patterns) = (Vec::new(), Vec::new());
    for &text in texts {
        let pattern = Pattern::parse(text)?;
        if pattern.is_for(&database.name) {
            for_it.push(text.clone());
            patterns.push(pattern);
        }
    }
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let whole = Source { path: database.path.clone(), schema: None, hidden: Vec::new() };
    let matching: Vec<bool> =
        call.query(vec![whole], &Task::Matching { patterns }, call.budget()).await?.answer;
    Ok(for_it.into_iter().zip(matching).filter_map(|(text, matches)| matches.then_some(text)).collect())
}
