//! Withholds from a caller the lessons that mention a hidden table or column, or a database that it may not use.
//!
//! For such a caller, the extension withholds the lesson folders, and each call releases only the keys that are safe in
//! every version that the store still has. Finding those keys means opening the databases, which is slow. So a write or
//! a lookup first runs with nothing released, and runs again only if it touched a lesson.
//!
//! Each method here is one way to use the store. For a caller with nothing withheld, it only applies the scope.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};

use analysis::budget::Budget;
use analysis::text::plain;
use rusqlite::Connection;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use worker::lessons::{self, LessonKey, withhold_lessons};
use worker::task::Task;
use worker::{QueryResult, Result, Source};

use super::hidden_names::HiddenNames;
use super::names::LessonNames;
use crate::call::Call;
use crate::runtime::Work;
use crate::served::Database;
use crate::store::{Keys, Snapshot};
use crate::workers::Checked;
use crate::{LOG_TARGET, limits, sources};

/// The keys in the lesson folders that a caller may see.
struct SafeKeys {
    keys: BTreeSet<String>,
    has_every_lesson: bool,
    /// The store's revision when the keys were found.
    revision: i64,
}

impl Call<'_> {
    /// Runs our own SQL in a transaction, and returns once that is synced.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write_to(Keys::Any, work).await
    }

    /// Like [`Self::write`], for work that changes only these keys.
    pub(crate) async fn write_to<T: Send + 'static>(
        &self,
        keys: Keys,
        work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if !self.restrictions().withholds_lessons() {
            return self.write_in_scope(keys, work).await;
        }
        let (work, mut safe) = (Arc::new(Mutex::new(work)), None::<SafeKeys>);
        loop {
            let work = Arc::clone(&work);
            let attempt = move |connection: &Connection| {
                let mut work = work.lock().unwrap_or_else(PoisonError::into_inner);
                match &safe {
                    None => write_unless_a_lesson_is_touched(connection, &mut *work),
                    Some(safe) if safe.has_changed(connection)? => Ok(None),
                    Some(safe) => {
                        let _withheld = Withheld::except(connection, &safe.keys)?;
                        work(connection).map(Some)
                    }
                }
            };
            if let Some(outcome) = self.write_in_scope(keys.clone(), attempt).await? {
                return Ok(outcome);
            }
            safe = Some(self.safe_keys().await?);
        }
    }

    /// Runs our own SQL to read a few entries.
    pub(crate) async fn look_up<T: Send + 'static>(
        &self,
        work: impl Fn(&Connection) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        self.look_up_in(Keys::Any, work).await
    }

    /// Like [`Self::look_up`], for work that reads only these keys. It does not wait for writes to other keys.
    pub(crate) async fn look_up_in<T: Send + 'static>(
        &self,
        keys: Keys,
        work: impl Fn(&Connection) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        if !self.restrictions().withholds_lessons() {
            return self.look_up_in_scope(keys, work).await;
        }
        let work = Arc::new(work);
        let first = Arc::clone(&work);
        let attempt = move |connection: &Connection| unless_a_lesson_is_touched(connection, &*first);
        match self.look_up_in_scope(keys, attempt).await? {
            Some(outcome) => Ok(outcome),
            None => self.read(Work::Read, move |connection| work(connection)).await,
        }
    }

    /// Runs our own SQL to read many entries, on a connection of its own and within the deadline.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        kind: Work,
        work: impl Fn(&Connection) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let work = Arc::new(work);
        self.with_snapshot(kind, |snapshot| {
            let work = Arc::clone(&work);
            snapshot.read(move |connection| work(connection))
        })
        .await
    }

    /// Like [`Self::read`], for a read that must await something after its snapshot is taken. It may run again.
    pub(crate) async fn with_snapshot<T, Read: Future<Output = Result<T>>>(
        &self,
        kind: Work,
        read: impl Fn(Snapshot) -> Read,
    ) -> Result<T> {
        self.with_unscoped_snapshot(kind, |snapshot| async {
            let snapshot = self.withhold_from(snapshot, kind).await?;
            read(snapshot.within(self.restrictions().scope.as_ref())?).await
        })
        .await
    }

    /// The lessons stay withheld until the snapshot is dropped.
    async fn withhold_from(&self, snapshot: Snapshot, kind: Work) -> Result<Snapshot> {
        if !self.restrictions().withholds_lessons() {
            return Ok(snapshot);
        }
        let (mut snapshot, safe) = find_safe_keys(self, snapshot).await?;
        snapshot.look_up(|connection| {
            connection.query_one("SELECT kv_within(NULL)", [], |_| Ok(()))?;
            // A search reads no history, and is much faster with nothing withheld.
            let can_skip = safe.has_every_lesson && matches!(kind, Work::Search);
            if can_skip { Ok(()) } else { withhold_lessons(connection, &safe.keys) }
        })?;
        Ok(snapshot)
    }

    /// Runs a caller's SQL in a worker. The worker reads a later state of the store than the one in which the safe keys
    /// were found, so the SQL runs again if one of those keys has changed meanwhile.
    pub(crate) async fn run_sql<T: Task>(
        &self,
        sources: Vec<Source>,
        task: &T,
        budget: Budget,
    ) -> QueryResult<Checked<T::Answer>> {
        if !self.restrictions().withholds_lessons() || !self.engine.is_store(&sources[0].path) {
            return self.run_in_worker(sources, BTreeSet::new(), task, budget).await;
        }
        loop {
            let safe = self.safe_keys().await?;
            let outcome = self.run_in_worker(sources.clone(), safe.keys.clone(), task, budget).await;
            if !self.look_up_in_scope(Keys::Any, move |connection| safe.has_changed(connection)).await? {
                return outcome;
            }
        }
    }

    async fn safe_keys(&self) -> Result<SafeKeys> {
        let (_, safe) =
            self.with_unscoped_snapshot(Work::Read, |snapshot| find_safe_keys(self, snapshot)).await?;
        Ok(safe)
    }
}

/// Withholds lessons on a connection until it is dropped, also after a panic.
struct Withheld<'a>(&'a Connection);

impl<'a> Withheld<'a> {
    fn except(connection: &'a Connection, released: &BTreeSet<String>) -> Result<Self> {
        let withheld = Self(connection);
        withhold_lessons(connection, released).map(|()| withheld)
    }

    /// Stops withholding, and returns whether any SQL touched a withheld key.
    fn end(&self) -> Result<bool> {
        Ok(self.0.prepare_cached("SELECT kv_withhold()")?.query_one([], |row| row.get(0))?)
    }
}

impl Drop for Withheld<'_> {
    fn drop(&mut self) {
        if let Err(failure) = self.end() {
            tracing::error!(target: LOG_TARGET, "cannot stop withholding lessons: {failure}");
        }
    }
}

/// Runs the work with every lesson withheld. Returns `None` if the work touched one.
fn unless_a_lesson_is_touched<T>(
    connection: &Connection,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<Option<T>> {
    let withheld = Withheld::except(connection, &BTreeSet::new())?;
    let outcome = work(connection);
    if withheld.end()? { Ok(None) } else { outcome.map(Some) }
}

/// Like [`unless_a_lesson_is_touched`], and also undoes the work in that case.
fn write_unless_a_lesson_is_touched<T>(
    connection: &Connection,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<Option<T>> {
    connection.execute_batch("SAVEPOINT lessons")?;
    let outcome = unless_a_lesson_is_touched(connection, work)?;
    if outcome.is_none() {
        connection.execute_batch("ROLLBACK TO lessons")?;
    }
    connection.execute_batch("RELEASE lessons")?;
    Ok(outcome)
}

impl SafeKeys {
    /// Whether one of the keys has been written since, and so may no longer be safe.
    fn has_changed(&self, connection: &Connection) -> Result<bool> {
        let mut select = connection.prepare_cached("SELECT key FROM kv WHERE revision > ?1")?;
        for key in select.query_map([self.revision], |row| row.get::<_, String>(0))? {
            if self.keys.contains(&key?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

type SafeKeysFuture<'a> = Pin<Box<dyn Future<Output = Result<(Snapshot, SafeKeys)>> + Send + 'a>>;

/// Returns the snapshot with its scope still set to the lesson folders. The future is large and rarely needed, so it is
/// boxed.
fn find_safe_keys<'a>(call: &'a Call<'_>, snapshot: Snapshot) -> SafeKeysFuture<'a> {
    Box::pin(async move {
        let has_databases = !call.engine.options.databases.is_empty();
        let databases = if has_databases { Arc::clone(call.databases().await) } else { Arc::default() };
        let snapshot = snapshot.within(Some(&lessons::folders()))?;
        let (snapshot, given_names) =
            on_a_thread(snapshot, move |connection| given_names(connection, &databases)).await?;

        // A database that the caller may not use, or that cannot be read now, gets no entry and so has no safe key.
        // The lessons on a database that this server does not have are tested against the default database.
        let mut hidden = HashMap::new();
        for given in given_names.values().cloned().collect::<BTreeSet<_>>() {
            let about = async {
                let database = sources::pick(&sources::allowed(call).await?, given.as_deref())?;
                HiddenNames::about(call, &database).await
            };
            if let Ok(Ok(names)) = timeout(limits::HINT_WAIT, about).await {
                hidden.insert(given, names);
            }
        }

        on_a_thread(snapshot, move |connection| {
            let mut is_safe = BTreeMap::new();
            for_each_version(connection, "value", |key, lesson, value| {
                let names =
                    given_names.get(lesson.database).and_then(|given| Some((given, hidden.get(given)?)));
                *is_safe.entry(key.to_owned()).or_insert(true) &= names.is_some_and(|(given, names)| {
                    let unknown_database = if given.is_some() { "" } else { lesson.database };
                    !names.could_be_revealed_by(&format!("{unknown_database} {}", lesson.subject), value)
                });
            })?;
            let has_every_lesson = is_safe.values().all(|&is_safe| is_safe);
            let keys = is_safe.into_iter().filter_map(|(key, is_safe)| is_safe.then_some(key)).collect();
            let revision: Option<i64> =
                connection.prepare_cached("SELECT kv_revision()")?.query_one([], |row| row.get(0))?;
            Ok(SafeKeys { keys, has_every_lesson, revision: revision.unwrap_or(0) })
        })
        .await
    })
}

/// Maps each DATABASE in a lesson's key to that database's given name, or to `None` if this server does not have it.
fn given_names(connection: &Connection, databases: &[Database]) -> Result<HashMap<String, Option<String>>> {
    let owners = LessonNames::read(connection, databases)?.owners;
    let mut given_names = HashMap::new();
    for_each_version(connection, "NULL", |_, lesson, _| {
        let is_named = |name: &str| name.eq_ignore_ascii_case(lesson.database);
        let mut pairs = databases.iter().zip(&owners);
        let found = pairs.find(|(database, owner)| is_named(&database.name) || is_named(&owner.name));
        given_names.insert(lesson.database.to_owned(), found.map(|(database, _)| database.name.clone()));
    })?;
    Ok(given_names)
}

/// Calls `visit` for each present and earlier version of each lesson. `value` is the SQL expression that gives `visit`
/// its text: `value`, or `NULL` if the text is not needed.
fn for_each_version(
    connection: &Connection,
    value: &str,
    mut visit: impl FnMut(&str, LessonKey, &str),
) -> Result<()> {
    let mut sql = format!("SELECT key, {value} FROM kv");
    let mut keeps_history = connection.prepare_cached("SELECT 1 WHERE kv_config('history_days') > 0")?;
    if keeps_history.exists([])? {
        sql += &format!(" UNION ALL SELECT key, {value} FROM kv_history");
    }
    let mut select = connection.prepare_cached(&sql)?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let key = plain(row.get_ref(0)?);
        // A blob may hold text too.
        let value = String::from_utf8_lossy(row.get_ref(1)?.as_bytes().unwrap_or_default());
        if let Some(lesson) = LessonKey::of(&key) {
            visit(&key, lesson, &value);
        }
    }
    Ok(())
}

async fn on_a_thread<T: Send + 'static>(
    mut snapshot: Snapshot,
    work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
) -> Result<(Snapshot, T)> {
    let done = spawn_blocking(move || snapshot.look_up(work).map(|outcome| (snapshot, outcome))).await;
    done.map_err(std::io::Error::from)?
}
