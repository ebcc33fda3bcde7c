//! `kv_config` and `kv_configured`: the settings stored in the file.

use crate::error::{Error, Result};
use crate::ffi::{Datum, Value};
use crate::storage::{FORMAT_VERSION, Settings, Storage};
use crate::store::{self, Writer};
use crate::{arguments, history, search, tidy};

pub fn read(storage: &Storage, name: &str) -> Result<Datum<'static>> {
    let ledger = storage.read_ledger()?;
    let settings = ledger.unwrap_or_default().settings;
    match name {
        "history_days" if settings.history_days.fract() == 0.0 => Ok((settings.history_days as i64).into()),
        "history_days" => Ok(settings.history_days.into()),
        "search" => Ok(settings.search.into()),
        "format" if ledger.is_some() => Ok(FORMAT_VERSION.into()),
        "format" => Ok(Datum::Integer(0)),
        "tidy_due" => Ok(tidy::is_due(storage)?.into()),
        _ => Err(unknown(name)),
    }
}

/// Whether anyone has ever set the setting in this file.
pub fn is_configured(storage: &Storage, name: &str) -> Result<bool> {
    let ledger = storage.read_ledger()?.unwrap_or_default();
    // sqlite-kv 0.1.0 records no choice, but a setting's table stays once it has been on.
    let has_been_on = match name {
        "history_days" => ledger.settings.keeps_history() || ledger.tables.versions,
        "search" => ledger.settings.search || ledger.tables.words,
        _ => return Err(unknown(name)),
    };
    if has_been_on || !ledger.tables.chosen {
        return Ok(has_been_on);
    }
    Ok(storage.statements.query("SELECT 1 FROM main.kv_chosen WHERE setting = ?1", &[name.into()])?.on_row())
}

pub fn set(storage: &Storage, name: &str, value: Value) -> Result<()> {
    match (name, arguments::number(value)) {
        ("history_days", Some(days @ 0.0..=1e6)) => change(storage, name, |writer| set_history(writer, days)),
        ("history_days", _) => {
            Err(Error::invalid("history_days must be a number of days, from 0 (off) to 1000000"))
        }
        ("search", Some(on @ (0.0 | 1.0))) => change(storage, name, |writer| set_search(writer, on == 1.0)),
        ("search", _) => Err(Error::invalid("search must be 0 or 1")),
        ("format" | "tidy_due", _) => Err(Error::invalid(format!("{name} can only be read"))),
        _ => Err(unknown(name)),
    }
}

fn change(storage: &Storage, name: &str, apply: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
    store::write_without_reclaiming(storage, |writer| {
        if !writer.tables().chosen {
            writer.create_tables(include_str!("../../sql/chosen.sql"))?;
        }
        writer.execute("INSERT OR IGNORE INTO main.kv_chosen(setting) VALUES (?1)", &[name.into()])?;
        apply(writer)
    })
}

fn set_history(writer: &mut Writer, history_days: f64) -> Result<()> {
    let old = writer.settings();
    let new = Settings { history_days, ..old };
    if new.keeps_history() && !old.keeps_history() {
        history::turn_on(writer)?;
    } else if old.keeps_history() && !new.keeps_history() {
        writer.storage.with_secure_delete(|| history::turn_off(writer))?;
    }
    save(writer, new)
}

fn set_search(writer: &mut Writer, search: bool) -> Result<()> {
    let old = writer.settings();
    save(writer, Settings { search, ..old })?;
    if search && !old.search {
        search::turn_on(writer)?;
    } else if !search && (old.search || writer.tables().words) {
        // Even if search was off already, since this is the cure for an index that is too damaged to turn on.
        writer.storage.with_secure_delete(|| search::turn_off(writer))?;
    }
    Ok(())
}

fn save(writer: &mut Writer, new: Settings) -> Result<()> {
    if new.follows_writes() && !writer.settings().follows_writes() {
        writer.create_tables(include_str!("../../sql/recency.sql"))?;
    }
    writer.save_settings(new)
}

fn unknown(name: &str) -> Error {
    Error::invalid(format!("there is no setting {name:?}; the settings are history_days and search"))
}
