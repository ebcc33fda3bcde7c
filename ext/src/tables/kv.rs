//! `kv`: behaves as an ordinary `kv(key TEXT PRIMARY KEY NOT NULL, value NOT NULL)`.
//!
//! ```sql
//! INSERT OR REPLACE INTO kv VALUES ('colour', 'blue');
//! UPDATE kv SET expires_at = strftime('%s', 'now') + 60 WHERE key GLOB 'session/*';
//! SELECT key, revision FROM kv ORDER BY revision DESC LIMIT 10;
//! ```

use std::ffi::CStr;
use std::rc::Rc;

use sqlite3ext_sys::SQLITE_CONSTRAINT;

use super::affinity::Affinity;
use super::equality::PlainEqualities;
use super::filter::Filter;
use super::folder_scans::FolderScans;
use super::in_list::InList;
use super::partial_update::PartialUpdate;
use super::plan::Plan;
use super::rows;
use super::scan::Scan;
use crate::caller::{Caller, Facts};
use crate::error::{Error, Result};
use crate::ffi::{Change, Cursor, Event, OnConflict, Planner, Reader, Table, Value};
use crate::scope;
use crate::storage::Storage;
use crate::store::{self, Writer};

pub const KEY: i32 = 0;
pub const VALUE: i32 = 1;
pub const REVISION: i32 = 2;
pub const UPDATED_AT: i32 = 3;
pub const EXPIRES_AT: i32 = 4;
pub const UPDATED_BY: i32 = 5;

const KEYS_EQUAL_TO_NUMBER: &str = concat!(
    "SELECT key FROM main.kv_data WHERE id IN (",
    include_str!("../../../sql/keys_equal_to_number.sql"),
    ")"
);

pub struct KvTable {
    storage: Rc<Storage>,
    caller: Rc<Caller>,
    equalities: Rc<PlainEqualities>,
    partial_update: PartialUpdate,
}

impl KvTable {
    pub fn new(storage: Rc<Storage>, caller: Rc<Caller>) -> Self {
        Self { storage, caller, equalities: Rc::default(), partial_update: PartialUpdate::default() }
    }

    fn write_row(&self, change: Change, on_conflict: OnConflict) -> Result<()> {
        let storage = &*self.storage;
        // Inside a transaction, SQLite keeps no journal for some statements, so a write that takes
        // several steps brings its own. A DELETE always has one.
        let several_steps = match change {
            Change::Insert(_) => storage.has_side_tables(storage.ledger_for_writing()?),
            Change::Update { .. } => true,
            Change::Delete { .. } => false,
        };
        let apply = |writer: &mut Writer| rows::apply(writer, change, on_conflict);
        if several_steps && storage.connection.in_transaction() {
            store::write(storage, apply)
        } else {
            store::write_in_statement(storage, apply)
        }
    }

    fn insert_row(&self, change: Change, on_conflict: OnConflict, facts: Facts) -> Result<()> {
        let written = self.write_row(change, on_conflict);
        // SQLite would return the row as if it had been stored.
        if let Err(error) = &written
            && error.is(SQLITE_CONSTRAINT)
            && on_conflict == OnConflict::Ignore
            && facts.contains(Facts::RETURNS_INSERTED_ROWS)
        {
            return Err(Error::refused(format!(
                "INSERT OR IGNORE cannot skip a row when it has RETURNING ({}); \
                 leave RETURNING out and read changes(), or use kv_cas(key, 0, value)",
                error.message
            )));
        }
        written
    }
}

impl Table for KvTable {
    fn name(&self) -> &'static CStr {
        c"kv"
    }

    /// It has a rowid, the storage's id. Without one, `UPDATE OR REPLACE` of keys would lose rows.
    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv(key TEXT, value, revision INTEGER HIDDEN, updated_at REAL HIDDEN, expires_at REAL HIDDEN, \
          updated_by TEXT HIDDEN)"
    }

    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        Plan::choose(planner, &self.equalities);
        Ok(true)
    }

    fn open(&self) -> Result<Box<dyn Reader>> {
        self.partial_update.start_statement();
        let affinity = Affinity::new(Rc::clone(&self.storage), self.caller.check()?);
        Ok(Box::new(KvReader {
            storage: Rc::clone(&self.storage),
            affinity: Rc::new(affinity),
            equalities: Rc::clone(&self.equalities),
        }))
    }

    fn write(&self, change: Change, on_conflict: OnConflict) -> Result<()> {
        if let Change::Insert(row) = change {
            return self.caller.check_insert(row, |facts| self.insert_row(change, on_conflict, facts));
        }
        // The caller was checked when it opened the table to find its rows.
        let written = self.write_row(change, on_conflict);
        self.partial_update.record_row(&written, on_conflict);
        written
    }

    fn notify(&self, event: Event) -> Result<()> {
        match event {
            Event::Connected => self.storage.statements.table_connected(),
            Event::Disconnected => {
                self.storage.statements.table_disconnected();
                self.caller.release();
            }
            _ => {}
        }
        self.partial_update.notify(event)?;
        self.storage.notify(event)
    }
}

#[derive(Clone)]
struct KvReader {
    storage: Rc<Storage>,
    affinity: Rc<Affinity>,
    equalities: Rc<PlainEqualities>,
}

impl Reader for KvReader {
    fn scan(&self, number: i32, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        let plan = Plan::from_bits_truncate(number);
        if plan.contains(Plan::KEY_IN) {
            let reader = self.clone();
            return InList::start(arguments[0], move |key| reader.start(plan, &[key]));
        }
        if plan.contains(Plan::KEY_EQUAL) && !self.equalities.contains(number) {
            self.affinity.check_split_in(arguments[0], KEYS_EQUAL_TO_NUMBER)?;
        }
        self.start(plan, arguments)
    }
}

impl KvReader {
    fn start(&self, plan: Plan, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        let Some(filter) = Filter::new(plan, arguments, &self.affinity)? else { return Ok(None) };
        if self.storage.scope.is_whole_store() || filter.used.intersects(Plan::EQUAL) {
            return Ok(Scan::start(&self.storage, plan, &filter)?.map(Cursor::boxed));
        }
        // A scan passes over what is outside the scope, but then it would cost what the whole store holds.
        let mut scans = Vec::new();
        for folder in scope::ordered_parts_of(&self.storage, "")? {
            if let Some(filter) = Filter::in_folder(&folder, plan, arguments, &self.affinity)? {
                scans.extend(Scan::start(&self.storage, plan, &filter)?);
            }
        }
        Ok(FolderScans::merge(scans, plan).map(Cursor::boxed))
    }
}
