//! The log of writes: following it forwards from a moment, and reading its newest entries.

use std::collections::VecDeque;
use std::time::Duration;

use analysis::budget::Budget;
use rusqlite::{Connection, Row, params};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::{sleep, timeout};
use worker::cursor::PageRequest;
use worker::{Result, fail};

use super::{Moment, Time, integer, keeps_history, last_revision, migrate};
use crate::call::Call;
use crate::limits;
use crate::runtime::Work;

pub struct ListChanges {
    /// By default, now if the call waits, and otherwise as far back as history reaches.
    pub since: Option<Moment>,
    pub prefix: String,
    pub wait_seconds: Option<f64>,
    pub limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    pub changes: Vec<Change>,
    pub revision: i64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Change {
    pub revision: i64,
    pub key: String,
    pub change: String,
    pub at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
}

pub struct LatestChanges {
    /// A move is listed once, under its new name, unless that is outside the prefix.
    pub changes: Vec<Change>,
    /// Pass this as `before` to get the next page.
    pub older: Option<i64>,
    /// History is off or in an older format, so these are only the last writes of the present entries.
    pub is_partial: bool,
}

#[derive(Clone)]
struct ChangeQuery {
    prefix: String,
    limit: usize,
    budget: Budget,
}

/// The changes since a moment, oldest first, and the revision to continue from. If there is none yet, it can wait.
pub async fn changes(call: &Call<'_>, request: ListChanges) -> Result<Changes> {
    let ListChanges { since, prefix, wait_seconds, limit } = request;
    let limit = PageRequest { limit, cursor: None }.limit_or(limits::DEFAULT_ROWS)?;
    let query = ChangeQuery { prefix, limit, budget: call.budget() };
    let wait = match wait_seconds.unwrap_or(0.0) {
        seconds @ 0.0.. => Duration::from_secs_f64(seconds.min(limits::LONGEST_WATCH.as_secs_f64())),
        _ => fail!(Invalid, "wait_seconds must not be negative; leave it out to return at once"),
    };

    let mut latest = first_page(call, &query, since, !wait.is_zero()).await?;
    if latest.changes.is_empty() && !wait.is_zero() {
        let watching = call.engine.stopping.run_until_cancelled(watch(call, &query, &mut latest));
        if let Ok(Some(outcome)) = timeout(wait, watching).await {
            outcome?;
        }
    }
    Ok(latest)
}

async fn first_page(
    call: &Call<'_>,
    query: &ChangeQuery,
    since: Option<Moment>,
    waits: bool,
) -> Result<Changes> {
    let (query, may_migrate) = (query.clone(), call.engine.store.may_write());
    let read_if_migrated = move |connection: &Connection| {
        if may_migrate && needs_migration(connection)? {
            return Ok(None);
        }
        let since = match since {
            Some(moment) => Some(moment.revision(connection)?),
            None if waits => Some(last_revision(connection)?),
            None => None,
        };
        query.read(connection, since).map(Some)
    };
    loop {
        if let Some(changes) = call.renewed().read(Work::Read, read_if_migrated.clone()).await? {
            return Ok(changes);
        }
        call.write(migrate).await?;
    }
}

/// Format 1 does not record every change, so it must be migrated before changes are listed.
fn needs_migration(connection: &Connection) -> Result<bool> {
    Ok(integer(connection, "SELECT kv_config('format')", [])? == Some(1))
}

/// Polls until there is a change. Meanwhile it advances `latest.revision` past writes outside the prefix.
async fn watch(call: &Call<'_>, query: &ChangeQuery, latest: &mut Changes) -> Result<()> {
    let _turn = call.turn(Work::Watch).await?;
    while latest.changes.is_empty() {
        sleep(limits::WATCH_EVERY).await;
        let (call, query, since) = (call.renewed(), query.clone(), latest.revision);
        if call.look_up(last_revision).await? != since {
            *latest = call.read(Work::Read, move |connection| query.read(connection, Some(since))).await?;
        }
    }
    Ok(())
}

impl ChangeQuery {
    fn read(&self, connection: &Connection, since: Option<i64>) -> Result<Changes> {
        let mut select = connection.prepare_cached(Change::SELECT)?;
        let mut rows = select.query_map(params![since, self.prefix], Change::read)?;
        let mut found = Changes { changes: Vec::new(), revision: last_revision(connection)?, more: true };
        let mut budget = self.budget;
        budget.spend(&found);

        // A page has at least one change, or paging would never end.
        let Some(first) = rows.next().transpose()? else { return Ok(Changes { more: false, ..found }) };
        budget.spend(&first);
        let mut last_sent = first.revision;
        found.changes.push(first);
        for next in rows {
            match next {
                Ok(change) if found.changes.len() < self.limit && budget.take(&change) => {
                    last_sent = change.revision;
                    found.changes.push(change);
                }
                // The scan fails when it reaches a purge. Return the changes before it; the next call reports
                // the error.
                _ => return Ok(Changes { revision: last_sent, ..found }),
            }
        }
        Ok(Changes { more: false, ..found })
    }
}

impl Change {
    /// The changes after the revision `?1`, under the prefix `?2`.
    const SELECT: &str =
        "SELECT revision, key, change, at, author, moved_from, moved_to FROM kv_changes(?1, ?2)";

    /// A move takes two revisions, of which a change with `moved_from` has the second.
    pub fn revision_before(&self) -> i64 {
        self.revision - 1 - i64::from(self.moved_from.is_some())
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            revision: row.get(0)?,
            key: row.get(1)?,
            change: row.get(2)?,
            at: row.get(3)?,
            author: row.get(4)?,
            moved_from: row.get(5)?,
            moved_to: row.get(6)?,
        })
    }
}

/// The revision of the store's last write.
pub async fn revision(call: &Call<'_>) -> Result<i64> {
    call.look_up(last_revision).await
}

/// The store's revision at a moment.
pub async fn revision_at(call: &Call<'_>, moment: Moment) -> Result<i64> {
    call.read(Work::Read, move |connection| moment.revision(connection)).await
}

/// Changes of one kind and author that follow each other within this many seconds were one command's.
const BURST_GAP: f64 = 1.0;

/// The revision before the command that made the folder's last change up to `until`, such as a delete of many keys.
pub async fn before_burst(call: &Call<'_>, folder: String, until: i64) -> Result<i64> {
    let burst = call.read(Work::Read, move |connection| burst_up_to(connection, &folder, until)).await?;
    Ok(burst.map_or(until, |(before, _)| before))
}

/// As [`before_burst`], with the kind of its changes.
pub(super) fn burst_up_to(
    connection: &Connection,
    folder: &str,
    until: i64,
) -> Result<Option<(i64, String)>> {
    let mut select = connection.prepare_cached(&format!("{} WHERE allow_gaps = 1", Change::SELECT))?;
    let mut burst: Option<(i64, Change)> = None;
    for change in select.query_map(params![0, folder], Change::read)? {
        let change = change?;
        if change.revision > until {
            break;
        }
        let continued = burst.filter(|(_, last)| {
            (&last.change, &last.author) == (&change.change, &change.author)
                && change.at.0.duration_since(last.at.0).as_secs_f64() < BURST_GAP
        });
        burst = Some((continued.map_or(change.revision_before(), |(before, _)| before), change));
    }
    Ok(burst.map(|(before, last)| (before, last.change)))
}

/// The newest `limit` writes to keys with the prefix, before a revision, by anyone or by one author. Purged writes are skipped.
pub async fn latest_changes(
    call: &Call<'_>,
    prefix: String,
    author: Option<String>,
    before: Option<i64>,
    limit: usize,
) -> Result<LatestChanges> {
    call.read(Work::Read, move |connection| {
        let until = last_revision(connection)?.min(before.unwrap_or(i64::MAX).saturating_sub(1));
        let is_partial = needs_migration(connection)? || !keeps_history(connection)?;
        let read = if is_partial { last_writes } else { recorded_changes };
        let mut changes = read(connection, &prefix, author.as_deref(), until, limit.saturating_add(1))?;
        let older = changes.get(limit).map(|next| next.revision + 1);
        changes.truncate(limit);
        Ok(LatestChanges { changes, older, is_partial })
    })
    .await
}

fn last_writes(
    connection: &Connection,
    prefix: &str,
    author: Option<&str>,
    until: i64,
    count: usize,
) -> Result<Vec<Change>> {
    let mut select = connection.prepare_cached(concat!(
        "SELECT revision, key, 'set', updated_at, updated_by, NULL, NULL FROM kv WHERE ",
        in_key_range!(),
        " AND revision <= ?3 AND (?5 IS NULL OR updated_by = ?5) ORDER BY revision DESC LIMIT ?4"
    ))?;
    let count = i64::try_from(count).unwrap_or(i64::MAX);
    Ok(select
        .query_map(params![prefix, prefix, until, count, author], Change::read)?
        .collect::<rusqlite::Result<_>>()?)
}

/// `kv_changes` only goes forwards, so this works backwards through ranges of revisions that grow each time.
fn recorded_changes(
    connection: &Connection,
    prefix: &str,
    author: Option<&str>,
    mut until: i64,
    count: usize,
) -> Result<Vec<Change>> {
    let mut select = connection.prepare_cached(&format!("{} WHERE allow_gaps = 1", Change::SELECT))?;
    let (mut changes, mut range_length) = (Vec::new(), i64::try_from(count).unwrap_or(i64::MAX));
    while until > 0 && changes.len() < count {
        let (since, mut last_in_range) = ((until - range_length).max(0), VecDeque::new());
        for change in select.query_map(params![since, prefix], Change::read)? {
            let change = change?;
            if change.revision > until {
                break;
            }
            let is_wanted = author.is_none() || change.author.as_deref() == author;
            if is_wanted && !change.moved_to.as_ref().is_some_and(|key| key.starts_with(prefix)) {
                last_in_range.push_front(change);
                last_in_range.truncate(count - changes.len());
            }
        }
        changes.extend(last_in_range);
        (until, range_length) = (since, range_length.saturating_mul(8));
    }
    Ok(changes)
}
