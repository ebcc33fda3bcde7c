//! Earlier versions: as pages for `kv_history`, and as one key's timeline of whole values, for showing differences.

use rusqlite::{Connection, Row, params};
use schemars::JsonSchema;
use serde::Serialize;
use worker::cell::Cell;
use worker::cursor::{Cursors, PageRequest};
use worker::{Failure, Kind, Result};

use super::paging::Paging;
use super::{Time, Value, keeps_history};
use crate::call::Call;
use crate::limits;
use crate::runtime::Work;

/// A page ends once its values have this many bytes.
const PAGE_BYTES: usize = 2 * limits::VALUE_BYTES;

#[derive(Serialize, JsonSchema)]
pub struct Versions {
    pub versions: Vec<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Version {
    pub key: String,
    pub value: Cell,
    pub revision: i64,
    pub updated_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_by: Option<String>,
    pub ended_at: Time,
    pub ended_by: String,
}

pub struct Timeline {
    /// Newest first.
    states: Vec<State>,
    /// Pass this as `from` to get the next page, which starts with the last of `states`.
    pub older: Option<i64>,
}

/// One version of a key.
pub struct State {
    /// `None` if it is over the limit on a value.
    pub value: Option<Value>,
    pub revision: i64,
    pub updated_at: Time,
    pub updated_by: Option<String>,
    pub expires_at: Option<Time>,
    /// `None` for the present state.
    pub ended_at: Option<Time>,
    /// This version was deleted or renamed, so the key was absent after it.
    pub was_removed: bool,
    pub removed_by: Option<String>,
    /// The key that the entry had, if it ended by a move.
    pub moved_from: Option<String>,
}

impl Timeline {
    /// `None` if the key has no value and no history.
    pub fn newest(&self) -> Option<&State> {
        self.states.first()
    }

    /// Each state, newest first, with the one that it replaced.
    pub fn steps(&self) -> impl Iterator<Item = (&State, Option<&State>)> {
        let count = self.states.len() - usize::from(self.older.is_some());
        let replaced = |index: usize| self.states.get(index + 1).filter(|earlier| !earlier.was_removed);
        (0..count).map(move |index| (&self.states[index], replaced(index)))
    }
}

/// The replaced and deleted versions of a key, or of the whole store, newest first.
pub async fn history(call: &Call<'_>, key: Option<String>, page: PageRequest) -> Result<Versions> {
    let mut budget = call.budget();
    budget.spend(&Versions { versions: Vec::new(), next_cursor: Some(String::new()) });
    let cursors = Cursors::of(("kv_history", &key));
    let paging = Paging { limit: page.limit_or(limits::DEFAULT_ROWS)?, budget, cursors };
    let before = cursors.read(&page)?.unwrap_or(i64::MAX);
    call.read(Work::Read, move |connection| read(connection, key.as_deref(), before, &paging)).await
}

fn read(connection: &Connection, key: Option<&str>, before: i64, paging: &Paging) -> Result<Versions> {
    let source = if key.is_some() { "kv_history(?1)" } else { "kv_history" };
    let mut select = connection.prepare_cached(&format!(
        "SELECT key, value, revision, updated_at, ended_at, ended_by, rowid, updated_by FROM {source} WHERE rowid < ?2"
    ))?;
    let (versions, next_cursor) = paging.fill(select.query(params![key, before])?, |row| {
        let rowid: i64 = row.get(6)?;
        let mut version = Version {
            key: row.get(0)?,
            value: Cell::Null,
            revision: row.get(2)?,
            updated_at: row.get(3)?,
            updated_by: row.get(7)?,
            ended_at: row.get(4)?,
            ended_by: row.get(5)?,
        };
        version.value = Cell::within(row.get_ref(1)?, paging.bytes_left_for_value(&version, &rowid));
        Ok((version, rowid))
    })?;
    Ok(Versions { versions, next_cursor })
}

/// Up to `limit` of a key's versions. With history off, there is only the present state.
pub async fn timeline(call: &Call<'_>, key: String, from: Option<i64>, limit: usize) -> Result<Timeline> {
    call.make_room_for_large_value().await?;
    call.read(Work::Read, move |connection| read_timeline(connection, &key, from, limit)).await
}

fn read_timeline(connection: &Connection, key: &str, from: Option<i64>, limit: usize) -> Result<Timeline> {
    let mut states = Vec::new();
    if from.is_none() {
        let mut select = connection.prepare_cached(
            "SELECT value, revision, updated_at, updated_by, expires_at, NULL, 0, NULL, NULL FROM kv WHERE key = ?1",
        )?;
        states.extend(select.query_map([key], State::read)?.next().transpose()?);
    }
    if !keeps_history(connection)? {
        return Ok(Timeline { states, older: None });
    }
    let mut select = connection.prepare_cached(
        "SELECT value, revision, updated_at, updated_by, expires_at, ended_at, ended_by IN ('delete', 'rename'),
                removed_by, iif(ended_by = 'move', written_key, NULL), rowid
         FROM kv_history(?1, 1) WHERE rowid < ?2",
    )?;
    let mut rows = select.query(params![key, from.unwrap_or(i64::MAX).saturating_add(1)])?;
    let mut bytes = 0;
    while let Some(row) = rows.next()? {
        let state = State::read(row)?;
        bytes += state.value.as_ref().map_or(0, Value::size);
        states.push(state);
        if states.len() > limit || bytes > PAGE_BYTES {
            return Ok(Timeline { states, older: Some(row.get(9)?) });
        }
    }
    Ok(Timeline { states, older: None })
}

/// What a key held at a revision, whatever has happened to its entry since.
pub enum Held {
    Nothing,
    Value(Value),
    /// History no longer has it, or it is too large.
    Unknown,
}

pub(crate) fn held_at(connection: &Connection, key: &str, revision: i64, most_bytes: usize) -> Result<Held> {
    let read = |row: &Row| {
        let bytes = row.get_ref(0)?.as_bytes().map_or(0, <[u8]>::len);
        if row.get(1)? || bytes > most_bytes {
            return Ok(Held::Unknown);
        }
        Ok(row.get::<_, Option<Value>>(0)?.map_or(Held::Nothing, Held::Value))
    };
    // A key that does not differ from what it was has no row in the first part.
    let mut select = connection.prepare_cached(
        "SELECT value, problem NOT NULL FROM kv_differences(?1, ?2) WHERE key = ?1
         UNION ALL SELECT kv_get(?1), 0 LIMIT 1",
    )?;
    match select.query_one(params![key, revision], read).map_err(Failure::from) {
        // History is off, or does not reach that far back.
        Err(failure) if matches!(failure.kind, Kind::Refused | Kind::Invalid) => Ok(Held::Unknown),
        held => held,
    }
}

/// What each write, given by its key and revision, replaced and wrote.
pub async fn before_and_after(call: &Call<'_>, writes: Vec<(String, i64)>) -> Result<Vec<[Held; 2]>> {
    call.make_room_for_large_value().await?;
    call.read(Work::Read, move |connection| {
        let most_bytes = 2 * PAGE_BYTES / writes.len().max(1);
        let held = |key, revision| held_at(connection, key, revision, most_bytes);
        writes.iter().map(|(key, revision)| Ok([held(key, revision - 1)?, held(key, *revision)?])).collect()
    })
    .await
}

impl State {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        let bytes = row.get_ref(0)?.as_bytes().map_or(0, <[u8]>::len);
        Ok(Self {
            value: if bytes > limits::VALUE_BYTES { None } else { row.get(0)? },
            revision: row.get(1)?,
            updated_at: row.get(2)?,
            updated_by: row.get(3)?,
            expires_at: row.get(4)?,
            ended_at: row.get(5)?,
            was_removed: row.get(6)?,
            removed_by: row.get(7)?,
            moved_from: row.get(8)?,
        })
    }
}
