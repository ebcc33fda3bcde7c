//! `kv`: behaves as an ordinary `kv(key TEXT PRIMARY KEY NOT NULL, value NOT NULL)`.
//!
//! ```sql
//! INSERT OR REPLACE INTO kv VALUES ('colour', 'blue');
//! UPDATE kv SET expires_at = strftime('%s', 'now') + 60 WHERE key GLOB 'session/*';
//! SELECT key, revision FROM kv ORDER BY revision DESC LIMIT 10;
//! ```
//!
//! A row is checked before anything changes, so SQLite can apply any conflict mode to our error.

use std::ffi::CStr;
use std::rc::Rc;

use super::plan::Plan;
use super::scan::Scan;
use crate::arguments;
use crate::error::{Error, Result};
use crate::ffi::{Change, Cursor, Datum, Event, NewRow, Planner, Table, Value};
use crate::history::Ending;
use crate::storage::Storage;
use crate::store::{self, Entry, Writer};

pub const KEY: i32 = 0;
pub const VALUE: i32 = 1;
pub const REVISION: i32 = 2;
pub const UPDATED_AT: i32 = 3;
pub const EXPIRES_AT: i32 = 4;

pub struct KvTable(pub Rc<Storage>);

impl Table for KvTable {
    fn name(&self) -> &'static CStr {
        c"kv"
    }

    /// It has a rowid, the storage's id. Without one, `UPDATE OR REPLACE` of keys would lose rows.
    fn declaration(&self) -> &'static CStr {
        c"CREATE TABLE kv(key TEXT, value, revision INTEGER HIDDEN, updated_at REAL HIDDEN, expires_at REAL HIDDEN)"
    }

    fn plan(&self, planner: &mut Planner) -> Result<bool> {
        Plan::choose(planner);
        Ok(true)
    }

    fn scan(&self, plan: i32, arguments: &[Value]) -> Result<Option<Box<dyn Cursor>>> {
        Ok(Scan::start(&self.0, Plan::from_bits_truncate(plan), arguments)?.map(Cursor::boxed))
    }

    fn write(&self, change: Change) -> Result<()> {
        let storage = &*self.0;
        let apply = |writer: &mut Writer| match change {
            Change::Insert(row) => insert(writer, row),
            Change::Update { rowid, to } => update(writer, rowid, to),
            Change::Delete { rowid } => writer.remove(rowid, Some(Ending::Delete)),
        };
        // Inside a transaction, SQLite keeps no journal for some statements, so a write that takes
        // several steps brings its own.
        let several_steps = storage.ledger_for_writing()?.settings.follows_writes()
            || matches!(change, Change::Update { .. });
        if several_steps && storage.connection.in_transaction() {
            store::write(storage, apply)
        } else {
            apply(&mut Writer::begin(storage)?)
        }
    }

    fn notify(&self, event: Event) -> Result<()> {
        match event {
            Event::Connected => self.0.statements.table_connected(),
            Event::Disconnected => self.0.statements.table_disconnected(),
            _ => {}
        }
        self.0.notify(event)
    }
}

fn insert(writer: &mut Writer, row: NewRow) -> Result<()> {
    let (key, value, expires_at) = writable_columns(row)?;
    if !(row.rowid.is_null() && column(row, REVISION).is_null() && column(row, UPDATED_AT).is_null()) {
        return Err(not_writable());
    }
    if row.replace {
        writer.set(key, &value, expires_at)?;
    } else if !writer.insert(key, &value, expires_at)? {
        return Err(Error::duplicate_key());
    }
    Ok(())
}

fn update(writer: &mut Writer, id: i64, row: NewRow) -> Result<()> {
    // An earlier row of this statement may have replaced this one.
    let Some(old) = store::get_by_id(writer.storage, id)? else { return Ok(()) };
    let (key, value, expires_at) = writable_columns(row)?;
    if sets_read_only_column(row, &old) {
        return Err(not_writable());
    }
    let same_key = old.key().bytes()? == key.as_bytes();
    let same_value = writer.settings().keeps_history() && is_identical(writer, old.value(), &value)?;
    drop(old);

    if same_key {
        // If only the expiry changes, history has nothing to keep.
        let ending = if same_value { None } else { Some(Ending::Set) };
        return writer.overwrite(key, &value, expires_at, ending);
    }
    match writer.find(key)? {
        Some(displaced) if row.replace => writer.remove(displaced.id, Some(Ending::Set))?,
        Some(_) => return Err(Error::duplicate_key()),
        None => {}
    }
    writer.set(key, &value, expires_at)?;
    writer.remove(id, Some(Ending::Rename))
}

/// An UPDATE passes every column, so the ones that it does not set have the values that it read.
fn sets_read_only_column(row: NewRow, old: &Entry) -> bool {
    if row.rowid.integer() != old.id() {
        return true;
    }
    let revision = column(row, REVISION).integer();
    if revision == old.revision() {
        return column(row, UPDATED_AT).real() != old.updated_at();
    }
    // The statement may have written the row since it read it, so an earlier revision of the row is fine.
    !(old.id()..old.revision()).contains(&revision)
}

fn writable_columns(row: NewRow<'_>) -> Result<(&str, Datum<'_>, Option<f64>)> {
    for (index, name) in [(KEY, "key"), (VALUE, "value")] {
        if column(row, index).is_null() {
            return Err(Error::null_in(name));
        }
    }
    Ok((
        arguments::key(column(row, KEY))?,
        column(row, VALUE).into(),
        arguments::expiry_at(column(row, EXPIRES_AT))?,
    ))
}

fn column(row: NewRow<'_>, index: i32) -> Value<'_> {
    row.columns[index as usize]
}

fn is_identical(writer: &Writer, old: Value, new: &Datum) -> Result<bool> {
    let answer = writer.query("SELECT ?1 = ?2 AND typeof(?1) = typeof(?2)", &[old.into(), new.borrowed()])?;
    Ok(answer.column(0).integer() != 0)
}

fn not_writable() -> Error {
    Error::refused("the store sets revision, rowid and updated_at; write only key, value and expires_at")
}
