//! Finding entries by their words, and by their meaning while that is on.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use analysis::budget::Budget;
use rusqlite::types::{FromSqlError, ValueRef};
use rusqlite::{Connection, OptionalExtension, Row};
use schemars::JsonSchema;
use serde::Serialize;
use worker::Result;
use worker::cursor::PageRequest;
use worker::scope::Scope;

use super::Time;
use crate::call::Call;
use crate::embedding::{TURN_ON_COMMAND, Vector};
use crate::project::{Project, USER_FOLDER};
use crate::runtime::Work;
use crate::{embedding, limits, meaning};

/// Added to the score of a match in the project or in `user/`. It is less than one more word of the search is worth.
const PROJECT_BONUS: f64 = 0.1;

#[derive(Serialize, JsonSchema)]
pub struct Matches {
    pub matches: Vec<Match>,
    /// What to try next, when there is no good match or the search may have missed one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Why search by meaning may have missed entries. If set, it is also the hint.
    #[serde(skip)]
    pub limitation: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Match {
    pub key: String,
    pub snippet: String,
    /// The snippet is the whole value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
    pub updated_at: Time,
    /// Where the snippet has the search's words. Only [`search_page`] finds that.
    #[serde(skip)]
    pub marks: Marks,
    #[serde(skip)]
    is_loose: bool,
    #[serde(skip)]
    score: f64,
}

/// Ranges of bytes in a text, in order.
pub type Marks = Vec<Range<usize>>;

#[derive(Clone)]
struct Search {
    words: String,
    prefix: String,
    skip: usize,
    with_marks: bool,
    limit: usize,
    budget: Budget,
    project: Option<Arc<Project>>,
    scope: Option<Scope>,
}

/// The best matches among the keys that start with `prefix`. The best is returned even if it is over the budget.
///
/// With no prefix, the project's and the user's matches come before equally good ones.
pub async fn search(call: &Call<'_>, words: String, prefix: String, limit: Option<usize>) -> Result<Matches> {
    let limit = PageRequest { limit, cursor: None }.limit_or(limits::DEFAULT_MATCHES)?;
    let (project, scope) = (call.engine.options.project.clone(), call.restrictions().scope.clone());
    let budget = call.budget();
    find(call, &Search { words, prefix, skip: 0, with_marks: false, limit, budget, project, scope }).await
}

/// For people: the `limit` matches that follow the best `skip`, each with its marks.
pub async fn search_page(call: &Call<'_>, words: String, skip: usize, limit: usize) -> Result<Matches> {
    let (prefix, budget) = (String::new(), Budget::new(usize::MAX));
    find(call, &Search { words, prefix, skip, with_marks: true, limit, budget, project: None, scope: None })
        .await
}

/// Where the key's value has the words of a search, if it is still at this revision.
pub async fn marks_in(call: &Call<'_>, key: String, revision: i64, words: String) -> Result<Marks> {
    call.read(Work::Search, move |connection| {
        let mut select = connection.prepare_cached(
            "SELECT value_marks FROM kv_search(?3) WHERE key >= ?1 AND key <= ?1
             AND (SELECT revision FROM kv WHERE key = ?1) = ?2",
        )?;
        Ok(select
            .query_one((&key, revision, &words), |row| read_marks(row, 0))
            .optional()?
            .unwrap_or_default())
    })
    .await
}

async fn find(call: &Call<'_>, search: &Search) -> Result<Matches> {
    call.with_snapshot(Work::Search, |mut snapshot| async move {
        let vector = meaning::query_vector(call, &mut snapshot, &search.words).await?;
        let search = search.clone();
        snapshot.read(move |connection| search.run(connection, vector.as_ref())).await
    })
    .await
}

impl Search {
    fn run(&self, connection: &Connection, vector: Option<&Vector>) -> Result<Matches> {
        let limitation = meaning::limitation(connection, &self.words, vector)?;
        let mut found = Matches { matches: Vec::new(), hint: limitation.map(Into::into), limitation };
        let mut budget = self.budget;
        budget.spend(&found);
        for next in self.best_matches(connection, vector)? {
            if self.skip == 0
                && found.matches.is_empty()
                && limitation.is_none()
                && vector.is_some()
                && next.is_loose
            {
                found.hint = Some(self.hint_for_loose_matches(connection)?.into());
                budget.spend(&found);
            }
            let fits = budget.take(&next);
            if fits || found.matches.is_empty() {
                found.matches.push(next);
            }
            if !fits {
                break;
            }
        }
        if found.matches.is_empty() && limitation.is_none() {
            found.hint = Some(self.hint_for_no_match());
        }
        Ok(found)
    }

    fn best_matches(&self, connection: &Connection, vector: Option<&Vector>) -> Result<Vec<Match>> {
        let mut matches = self.matches_under(connection, &self.prefix, vector)?;
        let Some(project) = self.project.as_ref().filter(|_| self.prefix.is_empty()) else {
            return Ok(matches);
        };
        let folders =
            project.folder(connection, self.scope.as_ref())?.into_iter().chain([USER_FOLDER.into()]);
        let preferred = Scope::outermost(folders.collect());
        if matches.iter().all(|found| preferred.covers(&found.key)) {
            return Ok(matches);
        }
        for folder in preferred.folders() {
            let more = self.matches_under(connection, folder, vector)?;
            matches.extend(more.into_iter().filter(|found| !found.is_loose));
        }
        let score =
            |found: &Match| found.score + if preferred.covers(&found.key) { PROJECT_BONUS } else { 0.0 };
        matches.sort_by(|a, b| score(b).total_cmp(&score(a)));
        let mut seen = HashSet::new();
        Ok(matches.into_iter().filter(|found| seen.insert(found.key.clone())).take(self.limit).collect())
    }

    /// Best first, up to the first that is over the budget.
    fn matches_under(
        &self,
        connection: &Connection,
        prefix: &str,
        vector: Option<&Vector>,
    ) -> Result<Vec<Match>> {
        let mut select = connection.prepare_cached(concat!(
            "SELECT key, snippet, value, is_loose, (SELECT updated_at FROM kv WHERE kv.key = kv_search.key), score,
                    iif(?5, snippet_marks, '[]')
             FROM kv_search(?3, ?4) WHERE ",
            in_key_range!(),
            " LIMIT -1 OFFSET +?6"
        ))?;
        let skip = i64::try_from(self.skip).unwrap_or(i64::MAX);
        let rows =
            select.query_map((prefix, prefix, &self.words, vector, self.with_marks, skip), read_match)?;
        let (mut matches, mut budget) = (Vec::new(), self.budget);
        for row in rows.filter_map(rusqlite::Result::transpose).take(self.limit) {
            if !budget.take(matches.push_mut(row?)) {
                break;
            }
        }
        Ok(matches)
    }

    fn hint_for_loose_matches(&self, connection: &Connection) -> Result<&'static str> {
        let mut by_words =
            connection.prepare_cached(concat!("SELECT 1 FROM kv_search(?3) WHERE ", in_key_range!()))?;
        Ok(if by_words.exists((&self.prefix, &self.prefix, &self.words))? {
            "These are only loosely related, and no entry has more than a part of the search. Try other words."
        } else {
            "These are only loosely related, so what you want may never have been stored."
        })
    }

    fn hint_for_no_match(&self) -> String {
        let wider = if self.prefix.is_empty() { "" } else { " or no prefix" };
        let hint = format!("Nothing matched. Try other words{wider}, or look through the keys with kv_list.");
        if embedding::is_on() {
            return hint;
        }
        format!("{hint} Search by meaning is off; the user can turn it on by running: {TURN_ON_COMMAND}")
    }
}

/// `None` if the entry has expired since it was ranked.
fn read_match(row: &Row) -> rusqlite::Result<Option<Match>> {
    let Some(updated_at) = row.get(4)? else { return Ok(None) };
    let snippet: String = row.get(1)?;
    let whole = match row.get_ref(2)? {
        ValueRef::Text(value) => value == snippet.as_bytes(),
        ValueRef::Blob(_) => false,
        _ => true,
    };
    Ok(Some(Match {
        key: row.get(0)?,
        snippet,
        whole,
        updated_at,
        marks: read_marks(row, 6)?,
        is_loose: row.get(3)?,
        score: row.get(5)?,
    }))
}

fn read_marks(row: &Row, column: usize) -> rusqlite::Result<Marks> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(FromSqlError::other)?)
}
