//! One connection's access to the `kv_*` tables: running statements on them, reading the store's metadata, and
//! making a write atomic. It knows nothing of history or search.

pub mod entry;
mod format;
mod statements;
mod write_context;

pub use entry::Entry;
pub use format::FORMAT_VERSION;
pub use statements::Rows;
pub use write_context::WriteContext;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use sqlite3ext_sys::{SQLITE_AUTH, SQLITE_ERROR, SQLITE_SCHEMA};

use crate::error::{Error, Result};
use crate::ffi::{Connection, Datum, Event, JobSlot, Statement};
use crate::scope::Scope;
use statements::{QueryAdapter, Statements};

pub struct Storage {
    pub connection: Connection,
    pub statements: Rc<Statements>,
    /// The name recorded as the author of this connection's writes.
    pub author: RefCell<Option<String>>,
    pub scope: Scope,
    /// Whether the schema has been inspected since the cached statements were compiled.
    is_inspected: Cell<bool>,
    /// Cached between the writes of one transaction, during which no other connection can change it.
    metadata: Cell<Option<Metadata>>,
    changed_schema: Cell<bool>,
    has_written: Cell<bool>,
    job: JobSlot,
    /// Each open scan of `kv` holds a clone, so the reference count is the number of scans plus one.
    scans: Rc<()>,
}

/// The state of the store that every write needs.
#[derive(Clone, Copy, Default)]
pub struct Metadata {
    pub format: i64,
    pub last_revision: i64,
    /// No entry expires before this.
    pub next_expiry: Option<f64>,
    pub settings: Settings,
    /// Whether any entry may have a row in `kv_provenance`.
    pub has_provenance: bool,
}

impl Metadata {
    /// False for an older store that no write has migrated yet.
    pub fn is_current_format(self) -> bool {
        self.format == FORMAT_VERSION
    }
}

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub history_days: f64,
    pub search: bool,
}

impl Settings {
    pub fn keeps_history(self) -> bool {
        self.history_days > 0.0
    }

    /// Whether each write must also update history or the search index.
    pub fn tracks_writes(self) -> bool {
        self.keeps_history() || self.search
    }
}

impl Storage {
    pub fn new(connection: Connection, adapt_query: QueryAdapter) -> Rc<Self> {
        Rc::new(Self {
            connection,
            statements: Statements::new(connection, adapt_query),
            author: RefCell::default(),
            scope: Scope::default(),
            is_inspected: Cell::new(false),
            metadata: Cell::new(None),
            changed_schema: Cell::new(false),
            has_written: Cell::new(false),
            job: JobSlot::default(),
            scans: Rc::default(),
        })
    }

    /// The scan counts as open until the result is dropped.
    pub fn open_scan(&self) -> Rc<()> {
        Rc::clone(&self.scans)
    }

    pub fn has_open_scan(&self) -> bool {
        Rc::strong_count(&self.scans) > 1
    }

    /// Runs a query on the store. Returns `None` if the file holds no store yet.
    ///
    /// The schema is inspected only when SQLite had to compile the query, so a usual read is one statement.
    pub fn read(&self, sql: &str, parameters: &[Datum]) -> Result<Option<Rows>> {
        if self.is_inspected.get() {
            match self.statements.query(sql, parameters) {
                Ok(rows) if !rows.just_compiled => return Ok(Some(rows)),
                Err(error) if !error.is(SQLITE_ERROR) => return Err(error),
                _ => self.is_inspected.set(false),
            }
        }
        let format = format::inspect(self.connection)?;
        self.is_inspected.set(format.is_some());
        self.statements.format.set(format.unwrap_or(FORMAT_VERSION));
        format.map(|_| self.statements.query(sql, parameters)).transpose()
    }

    /// Returns `None` if the file holds no store yet.
    pub fn read_metadata(&self) -> Result<Option<Metadata>> {
        let Some(row) = self.read(include_str!("../../../sql/metadata.sql"), &[])? else { return Ok(None) };
        let format = row.column(0).integer();
        format::check_version(format)?;
        Ok(Some(Metadata {
            format,
            last_revision: row.column(1).integer(),
            next_expiry: row.column(2).optional_real(),
            settings: Settings { history_days: row.column(3).real(), search: row.column(4).boolean() },
            has_provenance: row.column(5).boolean(),
        }))
    }

    /// Whether two values have the same type and bytes.
    pub fn are_equal(&self, a: Datum, b: Datum) -> Result<bool> {
        Ok(self.statements.query("SELECT ?1 = ?2 AND typeof(?1) = typeof(?2)", &[a, b])?.column(0).boolean())
    }

    /// Whether the store has this table. An application's table of the same name lacks our comment, and does not
    /// count.
    pub fn has_table(&self, name: &str) -> Result<bool> {
        let sql =
            "SELECT 1 FROM main.sqlite_master WHERE name = ?1 AND instr(sql, '/* sqlite-kv storage */')";
        Ok(self.statements.query(sql, &[name.into()])?.on_row())
    }

    /// [`Scope::parts_of`] in key order, which depends on the database's text encoding.
    pub fn ordered_parts_of(&self, prefix: &str) -> Result<Vec<String>> {
        let parts = self.scope.parts_of(prefix);
        if parts.len() < 2 {
            return Ok(parts);
        }
        let sql = format!("SELECT column1 FROM (VALUES {}) ORDER BY 1", vec!["(?)"; parts.len()].join(", "));
        let parameters: Vec<Datum> = parts.iter().map(|part| part.as_str().into()).collect();
        // `read` loads the schema, from which the connection learns the file's encoding.
        self.read(&sql, &parameters)?.map_or(Ok(Vec::new()), Rows::texts)
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(self.read_metadata()?.unwrap_or_default().settings)
    }

    /// The metadata, for a caller that holds the write lock. Creates the store if there is none.
    pub fn metadata_for_writing(&self) -> Result<Metadata> {
        if let Some(metadata) = self.metadata.get() {
            return Ok(metadata);
        }
        let metadata = match self.read_metadata()? {
            Some(metadata) => metadata,
            None => {
                self.schema_is_changing();
                self.atomically(|| format::create(self.connection))?;
                Metadata { format: FORMAT_VERSION, ..Metadata::default() }
            }
        };
        self.metadata.set(Some(metadata));
        Ok(metadata)
    }

    /// Whether a write touches more than `kv_data` and `kv_meta`.
    pub fn writes_side_tables(&self, metadata: Metadata) -> bool {
        metadata.settings.tracks_writes() || metadata.has_provenance || self.author.borrow().is_some()
    }

    /// Returns true at the first call in a transaction, and at the first call after a rollback to a savepoint.
    pub fn is_first_write(&self) -> bool {
        !self.has_written.replace(true)
    }

    /// Call before changing the store's schema. It drops what is cached about the store.
    pub fn schema_is_changing(&self) {
        self.changed_schema.set(true);
        self.is_inspected.set(false);
        self.metadata.set(None);
    }

    /// Runs `work` under the write lock, all or nothing, as a part of the caller's transaction if there is one.
    ///
    /// SQLite refuses SAVEPOINT while a statement writes, but it rolls back a statement that fails. So `work` runs
    /// inside an INSERT into the virtual table `kv_atomic`. It is an INSERT ... SELECT, because SQLite keeps no
    /// statement journal for an INSERT of one row.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut work = Some(work);
        let mut outcome = None;
        let mut job = || {
            let result = work.take().expect("a job runs once")();
            // The INSERT needs only the code in order to fail. The caller gets the whole error.
            let status = match &result {
                Ok(_) => Ok(()),
                Err(error) => Err(Error::new(error.code, "")),
            };
            outcome = Some(result);
            status
        };
        let inserted = self.job.lend(&mut job, || {
            self.statements.execute("INSERT INTO main.kv_atomic(sqlite_kv_job) SELECT NULL", &[])
        });
        let Some(result) = outcome else {
            // The job never ran: the lock was refused, or a table of the application hides ours.
            inserted.map_err(format::explain_name_clash)?;
            return Err(format::explain_name_clash(Error::refused("kv_atomic")));
        };
        let value = result?;
        // The commit can still fail after the work has succeeded.
        inserted?;
        Ok(value)
    }

    /// Called by the INSERT of [`Self::atomically`], to run its work.
    pub fn run_job(&self) -> Result<()> {
        self.job.run().unwrap_or_else(|| Err(Error::refused("this table is internal; write to kv instead")))
    }

    /// Receives the transaction events of our virtual tables.
    pub fn notify(&self, event: Event) -> Result<()> {
        match event {
            // A CREATE that a failed statement rolled back stays in SQLite's schema cache. After the commit, a
            // write to that table could land in whichever table took its pages. Any read makes SQLite reload.
            Event::Committing if self.changed_schema.take() => {
                match Statement::prepare(self.connection, "SELECT 1 FROM main.sqlite_master LIMIT 1")?.step()
                {
                    // SQLite has noticed, and will reload once the committing statement has ended.
                    Err(error) if error.is(SQLITE_SCHEMA) => {}
                    Err(error) => return Err(error),
                    Ok(_) => {}
                }
            }
            Event::RolledBackTo(_) | Event::Ended => {
                self.metadata.set(None);
                self.has_written.set(false);
                if self.changed_schema.get() {
                    self.is_inspected.set(false);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Runs `work` with `secure_delete` on, so that deleted text is overwritten, and then restores the host's
    /// setting.
    pub fn with_secure_delete<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // SQLite applies this pragma while compiling it, so the statement must not be cached.
        let pragma =
            |assignment| self.connection.first_row(&format!("PRAGMA main.secure_delete{assignment}"));
        let restore = pragma("").and_then(|[setting]| match setting {
            1 => Ok(None),
            0 => pragma(" = ON").map(|_| Some(" = OFF")),
            _ => pragma(" = ON").map(|_| Some(" = FAST")),
        });
        let restore = match restore {
            // The host's own authorizer may deny the pragma. The host's setting then applies.
            Err(error) if error.is(SQLITE_AUTH) => None,
            restore => restore?,
        };
        let result = work();
        // The work may be committed, so a failure to restore must not fail it. An interrupt leaves the setting on.
        let _ = restore.map(pragma);
        result
    }
}
