//! Assigns a caller's `--hide` patterns to databases, and checks that each pattern matches something.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};

use worker::task::MatchPatterns;
use worker::{Failure, Pattern, Result, Source, fail};

use crate::LOG_TARGET;
use crate::call::Call;
use crate::copies::Needs;
use crate::runtime::PatternMatches;
use crate::served::Database;

fn matched_patterns<'a>(call: &'a Call) -> MutexGuard<'a, HashMap<String, PatternMatches>> {
    call.engine.matched_patterns.lock().unwrap_or_else(PoisonError::into_inner)
}

pub async fn for_database(call: &Call<'_>, database: &Database) -> Result<Vec<Pattern>> {
    let (mut patterns, served) =
        (Vec::new(), if database.is_in_folder() { &call.databases().await[..] } else { &[] });
    for text in &call.restrictions().hidden {
        let mut pattern = Pattern::parse(text)?;
        let matches = matched_patterns(call);
        let matched = matches.get(text).map(|tried| &tried.matched);
        // A file that has left a folder's list may be this one, renamed.
        let is_gone = |name: &String| served.iter().all(|other| other.name != *name);
        if database.is_subject_to(&pattern)
            || (database.is_in_folder() && matched.is_some_and(|names| names.iter().any(is_gone)))
        {
            pattern.must_match = matched.is_none_or(|names| names.contains(&database.name));
            patterns.push(pattern);
        }
    }
    Ok(patterns)
}

/// Whether the database could not be read when one of the caller's patterns was tried. If so, the pattern may match
/// something in it.
pub fn was_unreadable(call: &Call, database: &Database) -> bool {
    let matches = matched_patterns(call);
    let mut tried = call.restrictions().hidden.iter().filter_map(|text| matches.get(text));
    tried.any(|tried| tried.unreadable.contains(&database.name))
}

/// Checks the server's own patterns at startup. A pattern that may match in an unreadable database is tried again
/// later.
pub async fn check_patterns(call: &Call<'_>) -> Result<()> {
    if let Some(Trial { text, .. }) = unmatched(call).await?.iter().find(|trial| trial.failure.is_none()) {
        let names: Vec<&str> = call.databases().await.iter().map(|database| database.name.as_str()).collect();
        fail!(
            Invalid,
            "--hide {text:?} matches no table or column of {}; check its spelling, and write it as TABLE, \
             TABLE.COLUMN or DATABASE:TABLE.COLUMN",
            names.join(", ")
        );
    }
    Ok(())
}

/// Checks an API key's patterns on its first use, because a key is made without a server. A mistyped pattern would
/// reveal the name that it was meant to hide, so it is logged and not shown to the caller.
pub async fn check_callers_patterns(call: &Call<'_>) -> Result<()> {
    for Trial { text, pattern, failure, .. } in unmatched(call).await? {
        let databases = call.databases().await.iter().filter(|database| database.is_subject_to(&pattern));
        match failure {
            // The pattern is only for the unreadable database, whose own calls will fail with the reason.
            Some(_) if databases.count() == 1 => {}
            // The failure may name a database that the caller must not know of.
            Some(_) if call.restrictions().databases.is_some() => {
                fail!(Unavailable, "this key's --hide patterns cannot be checked now; try again later")
            }
            Some(failure) => fail!(
                Unavailable,
                "{failure}. Until it can be read, a --hide pattern that matches nothing else may be a typo, so no \
                 database can be used; its owner can put DATABASE: before that pattern"
            ),
            None => {
                tracing::error!(target: LOG_TARGET, "--hide {text:?} matches no table or column; correct it");
                fail!(
                    Refused,
                    "one of your --hide patterns matches nothing here, so you may use no database; the server's log \
                     names the pattern, and its owner must correct it, or make your key again"
                );
            }
        }
    }
    Ok(())
}

/// The result of trying one pattern on every database that it applies to.
struct Trial<'a> {
    text: &'a String,
    pattern: Pattern,
    found: PatternMatches,
    /// The failure of a database that could not be read.
    failure: Option<Failure>,
}

/// Tries the caller's patterns that have never matched, and returns those that still match nothing.
async fn unmatched<'a>(call: &'a Call<'_>) -> Result<Vec<Trial<'a>>> {
    let mut trials = Vec::new();
    for text in &call.restrictions().hidden {
        if !matched_patterns(call).contains_key(text) {
            let pattern = Pattern::parse(text)?;
            trials.push(Trial { text, pattern, found: PatternMatches::default(), failure: None });
        }
    }
    if trials.is_empty() {
        return Ok(trials);
    }
    for database @ Database { name, .. } in call.databases().await.iter() {
        let applicable: Vec<_> =
            trials.iter_mut().filter(|trial| database.is_subject_to(&trial.pattern)).collect();
        if applicable.is_empty() {
            continue;
        }
        let patterns = applicable.iter().map(|trial| trial.pattern.clone()).collect();
        let outcome = matches_in(call, Source::new(database.path.clone(), patterns)).await;
        for (index, trial) in applicable.into_iter().enumerate() {
            match &outcome {
                Ok(matches) => trial.found.matched.extend(matches[index].then(|| name.clone())),
                Err(failure) => {
                    trial.found.unreadable.push(name.clone());
                    trial.failure = Some(failure.clone());
                }
            }
        }
    }
    // A pattern that matches nothing is not recorded, so the next call tries it again: its table may be created later.
    let matched = trials.extract_if(.., |trial| !trial.found.matched.is_empty());
    matched_patterns(call).extend(matched.map(|trial| (trial.text.clone(), trial.found)));
    Ok(trials)
}

/// Tells for each of the source's patterns whether it matches. In a folder, one for an unreadable file is taken to.
async fn matches_in(call: &Call<'_>, mut source: Source) -> Result<Vec<bool>> {
    source.hidden.iter_mut().for_each(|pattern| pattern.must_match = true);
    let mut ready =
        call.prepare(&source, &Needs::default()).await?.map_or(source, |prepared| prepared.source);
    let task = MatchPatterns { patterns: std::mem::take(&mut ready.hidden) };
    let found = call.inspect(ready, &task, call.budget()).await?;
    Ok(found.into_iter().zip(task.patterns).map(|(found, pattern)| found || !pattern.must_match).collect())
}
