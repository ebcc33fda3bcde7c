//! One caller's request. Every use of the store or of a worker passes through a [`Call`], which orders the caller's
//! work, and applies its turns, its deadline and its scope. So no operation has to filter for itself.
//!
//! Operations use the store through `write`, `look_up` and `read`, which are in `lessons/withholding.rs`. Those also
//! withhold lessons, and the `_in_scope` methods here do not.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use analysis::budget::Budget;
use analysis::text::shortened;
use rusqlite::Connection;
use tokio::sync::{OnceCell, RwLock, RwLockReadGuard};
use tokio::time::{Instant, sleep, timeout_at};
use worker::data_files::DataFile;
use worker::protocol::Target;
use worker::restrictions::Restrictions;
use worker::task::Task;
use worker::{QueryFailure, QueryResult, Result, Source, UnknownName, fail};

use crate::copies::{Needs, Prepared};
use crate::limits;
use crate::runtime::{Engine, Turn, Turns, Work};
use crate::served::{self, Contents, Database};
use crate::store::{Keys, Snapshot, within};
use crate::workers::Checked;

/// A read that blocks a write gets this long to finish before it is restarted. Each restart quadruples the time, up to
/// `LONGEST_GRACE`, so that a stream of writes cannot starve the read.
const FIRST_GRACE: Duration = Duration::from_millis(50);
const LONGEST_GRACE: Duration = Duration::from_secs(3);

/// Dropping an operation's future cancels it. A write that has begun still takes place.
pub struct Call<'a> {
    pub(crate) engine: &'a Engine,
    /// One deadline covers all that a call does, except a write that already has its lock.
    pub(crate) deadline: Instant,
    sender: Sender<'a>,
    restrictions: Restrictions,
    author: Option<String>,
    progress: Mutex<Progress>,
    /// A folder is listed once for each call.
    databases: OnceCell<Arc<[Database]>>,
}

#[derive(Clone)]
pub enum Sender<'a> {
    /// The only caller. Its calls on the store take effect in the order in which they are first polled.
    Alone(&'a Order),
    /// One caller of several, with its share of the turns. A call sees the writes that were acknowledged before it.
    Sharing(&'a Turns, Arc<ReplyRoom>),
}

/// Keeps a lone caller's calls in order. A write holds the lock exclusively while it joins the store's queue. A read
/// shares it until no later write can change what the read will see. The lock is fair, so each call waits only for
/// those before it.
#[derive(Default)]
pub struct Order(RwLock<()>);

/// Holds the permit for a large value in a reply, to bound memory. Keep this until the reply has been sent.
#[derive(Default)]
pub struct ReplyRoom(Mutex<Turn>);

#[derive(Clone)]
pub enum Progress {
    Started,
    /// A query has gone through this many rows.
    Rows(u64),
    /// This many rows of a data file have been read.
    Reading {
        file: String,
        rows: u64,
    },
    AskingModel {
        attempt: usize,
    },
}

impl<'a> Call<'a> {
    pub fn new(engine: &'a Engine, sender: Sender<'a>) -> Self {
        let deadline = Instant::now() + engine.options.timeout;
        let restrictions = engine.options.restrictions.clone();
        let (progress, databases) = (Mutex::new(Progress::Started), OnceCell::new());
        Self { engine, deadline, sender, restrictions, author: None, progress, databases }
    }

    /// Adds the caller's own restrictions to the server's.
    pub fn restricted_by(self, more: &Restrictions) -> Self {
        Self { restrictions: self.restrictions.intersection(more), ..self }
    }

    /// Sets the author that history records for the call's writes.
    pub fn signed_by(self, author: Option<&str>) -> Self {
        Self { author: author.map(|name| shortened(name, limits::AUTHOR_CHARS)), ..self }
    }

    pub fn restrictions(&self) -> &Restrictions {
        &self.restrictions
    }

    /// The same call with no restrictions. This is for lessons, which belong to a database and not to a folder. The
    /// code that uses it must decide what the caller may see of the result.
    pub(crate) fn beyond_scope(&self) -> Self {
        let restrictions = Restrictions::default();
        Self { restrictions, deadline: self.deadline, ..Self::new(self.engine, self.sender.clone()) }
    }

    /// The same caller and restrictions, with a new deadline, for a read that follows a wait.
    pub(crate) fn renewed(&self) -> Self {
        Self { restrictions: self.restrictions.clone(), ..Self::new(self.engine, self.sender.clone()) }
    }

    /// The size limit of a result, with nothing spent yet.
    pub fn budget(&self) -> Budget {
        Budget::new(self.engine.options.max_bytes)
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn report(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = progress;
    }

    /// Runs work in a transaction of the writer, and returns once that is synced.
    pub(crate) async fn write_in_scope<T: Send + 'static>(
        &self,
        keys: Keys,
        mut work: impl FnMut(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // All callers share the connection that writes, so each write sets its own author and scope.
        let (author, scope) = (self.author.clone(), self.restrictions.scope.clone());
        let work = move |connection: &Connection| {
            connection.prepare_cached("SELECT kv_author(?1)")?.query_one([&author], |_| Ok(()))?;
            within(connection, scope.as_ref(), &mut work)
        };
        let order_guard = match self.sender {
            Sender::Alone(order) => Some(order.0.write().await),
            Sender::Sharing(..) => None,
        };
        let queued = self.engine.store.write_entries(keys, self.deadline.into_std(), work);
        drop(order_guard);
        queued.await
    }

    /// Resolves once a write is waiting for another program's lock.
    pub async fn until_locked_out(&self) {
        self.engine.store.until_locked_out().await;
    }

    /// For a hint, which is not worth waiting for another program's lock. It is then empty.
    pub(crate) async fn unless_locked_out<T: Default>(
        &self,
        hint: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            hint = hint => hint,
            () = self.until_locked_out() => Ok(T::default()),
        }
    }

    /// Runs a short read, on whichever connection can do it soonest.
    pub(crate) async fn look_up_in_scope<T: Send + 'static>(
        &self,
        keys: Keys,
        work: impl Fn(&Connection) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (store, scope) = (&self.engine.store, self.restrictions.scope.clone());
        let work = move |connection: &Connection| within(connection, scope.as_ref(), &work);
        let order_guard = self.wait_for_earlier_writes().await;
        store.check_in_place()?;
        if let Some(outcome) = store.look_up_if_idle(&work) {
            return outcome;
        }
        if order_guard.is_some() && store.may_change(&keys) {
            let queued = store.look_up_in_order(work);
            drop(order_guard);
            return queued.await;
        }
        if let Some(outcome) = store.look_up_on_a_reader(&work) {
            return outcome;
        }
        let advice = "try again when the other programs that use the store have finished";
        self.by_deadline(store.snapshot(), "the call", advice).await?.look_up(work)
    }

    /// Gives `read` a snapshot of the whole store, to which `read` must apply the scope. Starts again if the read is
    /// interrupted for a write.
    pub(crate) async fn with_unscoped_snapshot<T, Read: Future<Output = Result<T>>>(
        &self,
        kind: Work,
        read: impl Fn(Snapshot) -> Read,
    ) -> Result<T> {
        let store = &self.engine.store;
        let attempts = async {
            let mut grace = FIRST_GRACE;
            loop {
                let attempt = async {
                    let (snapshot, _turn) = self.snapshot_in_turn(kind).await?;
                    read(snapshot).await
                };
                let interrupted = async {
                    store.read_interrupted().await;
                    sleep(grace).await;
                };
                tokio::select! {
                    biased;
                    outcome = attempt => return outcome,
                    () = interrupted => {}
                }
                grace = LONGEST_GRACE.min(grace * 4);
                store.wait_for_writer().await?;
            }
        };
        self.by_deadline(attempts, "the call", "ask for less, with a prefix or fewer words").await
    }

    async fn snapshot_in_turn(&self, kind: Work) -> Result<(Snapshot, Turn)> {
        let store = &self.engine.store;
        if let Some(order_guard) = self.wait_for_earlier_writes().await {
            // The snapshot comes first, so that later writes need not wait for this call's turn.
            store.wait_for_pending_writes().await?;
            let snapshot = store.snapshot().await?;
            drop(order_guard);
            return Ok((snapshot, self.turn(kind).await?));
        }
        let turn = self.turn(kind).await?;
        if matches!(kind, Work::Search) {
            // The writer may still be turning search on.
            store.wait_for_pending_writes().await?;
        }
        Ok((store.snapshot().await?, turn))
    }

    /// Whether to call [`Self::make_room_for_large_value`] before reading a large value. A lone caller need not,
    /// because its transport limits the replies in memory.
    pub(crate) fn limits_large_values(&self) -> bool {
        matches!(self.sender, Sender::Sharing(..))
    }

    pub(crate) async fn make_room_for_large_value(&self) -> Result<()> {
        if let Sender::Sharing(_, room) = &self.sender {
            // A reply that needs two values must not hold one turn while it waits for another.
            *room.0.lock().unwrap_or_else(PoisonError::into_inner) = Turn::default();
            let waiting = self.turn(Work::LargeValue);
            let turn =
                self.by_deadline(waiting, "the call", "read the replies to earlier calls first").await?;
            *room.0.lock().unwrap_or_else(PoisonError::into_inner) = turn;
        }
        Ok(())
    }

    /// All of the server's databases, whatever the caller may use.
    pub(crate) async fn databases(&self) -> &Arc<[Database]> {
        let list = async || {
            let (given, excluded) = (self.engine.given_databases(), Arc::clone(&self.engine.excluded));
            if !served::has_folder(&given) {
                return served::list(&given, &excluded);
            }
            tokio::task::spawn_blocking(move || served::list(&given, &excluded))
                .await
                .expect("listing does not panic")
        };
        self.databases.get_or_init(list).await
    }

    /// Has the data files read that are needed. Returns `None` for an SQLite file.
    pub(crate) async fn prepare(&self, source: &Source, needs: &Needs) -> Result<Option<Prepared>> {
        if source.is_copy || self.engine.is_store(&source.path) {
            return Ok(None);
        }
        let contents = match self.databases().await.iter().find(|database| database.path == source.path) {
            Some(database) => database.contents.clone(),
            None => served::contents_of_file(&source.path, &self.engine.excluded),
        };
        let files = match contents {
            Contents::Sqlite => return Ok(None),
            Contents::Unlisted(failure) => return Err(failure),
            Contents::Files(files) => files,
        };
        let report = |file: &str, rows| self.report(Progress::Reading { file: file.into(), rows });
        let preparing = self.engine.copies.prepare(source, &files, needs, &report);
        let Ok(prepared) = self.unless_stopping(timeout_at(self.deadline, preparing)).await? else {
            let what = match self.progress() {
                Progress::Reading { file, rows } => {
                    format!("{file} is still being read ({rows} rows so far)")
                }
                _ => "the files are still being read".into(),
            };
            fail!(Busy, "{what}; that goes on, and is done only once, so send this call again");
        };
        self.report(Progress::Started);
        prepared.map(Some)
    }

    /// Runs a task on one database. The task must hold no SQL from the caller. The answer fits the budget.
    pub(crate) async fn inspect<T: Task>(
        &self,
        source: Source,
        task: &T,
        budget: Budget,
    ) -> Result<T::Answer> {
        let outcome = self.run_in_worker(vec![source], BTreeSet::new(), task, budget).await;
        outcome.map(|checked| checked.answer).map_err(|error| error.failure)
    }

    /// If the caller's restrictions withhold lessons, the worker shows only the `released` ones.
    pub(crate) async fn run_in_worker<T: Task>(
        &self,
        sources: Vec<Source>,
        released: BTreeSet<String>,
        task: &T,
        budget: Budget,
    ) -> QueryResult<Checked<T::Answer>> {
        let mut needs = task.clone().into().sql().map_or_else(Needs::outlines, Needs::of_sql);
        let mut may_look_further = true;
        loop {
            let (mut ready, mut unreadable) = (Vec::new(), Vec::new());
            for source in &sources {
                let prepared = self.prepare(source, &needs).await?;
                ready.push(prepared.as_ref().map_or(source, |prepared| &prepared.source).clone());
                unreadable.extend(prepared.into_iter().flat_map(|prepared| prepared.unreadable));
            }
            may_look_further &= ready.iter().any(|source| source.is_copy);
            let outcome = self.run_when_ready(ready, released.clone(), task, budget).await;
            let Err(QueryFailure { unknown_name: Some(UnknownName::Table { name, .. }), .. }) = &outcome
            else {
                return outcome;
            };
            let is_meant = |file: &DataFile| {
                file.could_have(name) || name.split_once('.').is_some_and(|(_, name)| file.could_have(name))
            };
            if let Some((_, failure)) = unreadable.into_iter().find(|(file, _)| is_meant(file)) {
                return Err(failure.into());
            }
            // The advice on an unknown table needs the names of all the others.
            if !std::mem::take(&mut may_look_further) {
                return outcome;
            }
            needs = needs.with_outlines();
        }
    }

    async fn run_when_ready<T: Task>(
        &self,
        sources: Vec<Source>,
        released: BTreeSet<String>,
        task: &T,
        budget: Budget,
    ) -> QueryResult<Checked<T::Answer>> {
        let (restrictions, extensions) = (self.restrictions.clone(), self.engine.options.extensions.clone());
        let target = Target { sources, restrictions, released, extensions };
        let running = async { Ok(self.run_in_turn(&target, task, budget).await) };
        let advice = "narrow it with WHERE or LIMIT, and check that each join and recursion has a condition";
        self.unless_stopping(self.by_deadline(running, "the query", advice)).await??
    }

    async fn run_in_turn<T: Task>(
        &self,
        target: &Target,
        task: &T,
        budget: Budget,
    ) -> QueryResult<Checked<T::Answer>> {
        drop(self.wait_for_earlier_writes().await);
        let _turn = self.turn(Work::Query).await?;
        let Engine { pool, store, .. } = self.engine;
        let report_rows = |rows| self.report(Progress::Rows(rows));
        if !target.sources.iter().any(|source| self.engine.is_store(&source.path)) {
            return pool.run(target, task, budget, self.deadline, &report_rows).await;
        }
        store.wait_for_pending_writes().await?;
        loop {
            store.check_in_place()?;
            tokio::select! {
                outcome = pool.run(target, task, budget, self.deadline, &report_rows) => return outcome,
                () = store.worker_read_interrupted() => {}
            }
            store.wait_for_writer().await?;
        }
    }

    /// Stops the work when the server shuts down. Use this for queries and the model. Calls on the store are left to
    /// finish.
    pub(crate) async fn unless_stopping<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        match self.engine.stopping.run_until_cancelled(work).await {
            Some(outcome) => Ok(outcome),
            None => fail!(Stopped, "the call was stopped, because the server is shutting down"),
        }
    }

    async fn by_deadline<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        what: &str,
        advice: &str,
    ) -> Result<T> {
        let Ok(outcome) = timeout_at(self.deadline, work).await else {
            let seconds = self.engine.options.timeout.as_secs_f64();
            fail!(Stopped, "{what} was stopped at the time limit of {seconds} s; {advice}");
        };
        outcome
    }

    /// Waits until a lone caller's earlier writes are in the store's queue. The guard holds back its later writes.
    async fn wait_for_earlier_writes(&self) -> Option<RwLockReadGuard<'a, ()>> {
        match self.sender {
            Sender::Alone(order) => Some(order.0.read().await),
            Sender::Sharing(..) => None,
        }
    }

    pub(crate) async fn turn(&self, kind: Work) -> Result<Turn> {
        let mut turn = Turn::default();
        if let Sender::Sharing(turns, _) = self.sender {
            turns.wait(kind, &mut turn).await?;
        }
        self.engine.turns.wait(kind, &mut turn).await?;
        Ok(turn)
    }
}
