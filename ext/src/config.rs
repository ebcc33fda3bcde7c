//! `kv_config`: the settings stored in the file.

use crate::error::{Error, Result};
use crate::ffi::{Datum, Value};
use crate::storage::{FORMAT_VERSION, Settings, Storage};
use crate::{arguments, history, search, store};

pub fn read(storage: &Storage, name: &str) -> Result<Datum<'static>> {
    let ledger = storage.read_ledger()?;
    let settings = ledger.unwrap_or_default().settings;
    match name {
        "history_days" if settings.history_days.fract() == 0.0 => Ok((settings.history_days as i64).into()),
        "history_days" => Ok(settings.history_days.into()),
        "search" => Ok(settings.search.into()),
        "format" if ledger.is_some() => Ok(FORMAT_VERSION.into()),
        "format" => Ok(Datum::Integer(0)),
        _ => Err(unknown(name)),
    }
}

pub fn set(storage: &Storage, name: &str, value: Value) -> Result<()> {
    match (name, arguments::number(value)) {
        ("history_days", Some(days @ 0.0..=1e6)) => change(storage, |settings| settings.history_days = days),
        ("history_days", _) => {
            Err(Error::invalid("history_days must be a number of days, from 0 (off) to 1000000"))
        }
        ("search", Some(on @ (0.0 | 1.0))) => change(storage, |settings| settings.search = on == 1.0),
        ("search", _) => Err(Error::invalid("search must be 0 or 1")),
        ("format", _) => Err(Error::invalid("format can only be read")),
        _ => Err(unknown(name)),
    }
}

fn change(storage: &Storage, edit: impl FnOnce(&mut Settings)) -> Result<()> {
    store::write(storage, |writer| {
        let old = writer.settings();
        let mut new = old;
        edit(&mut new);
        if new.keeps_history() && !old.keeps_history() {
            history::turn_on(writer)?;
        } else if old.keeps_history() && !new.keeps_history() {
            history::turn_off(writer)?;
        }
        if new.search && !old.search {
            search::turn_on(writer)?;
        } else if old.search && !new.search {
            search::turn_off(writer)?;
        }
        if new.follows_writes() && !old.follows_writes() {
            writer.storage.create_tables(include_str!("../../sql/recency.sql"))?;
        }
        writer.save_settings(new)
    })
}

fn unknown(name: &str) -> Error {
    Error::invalid(format!("there is no setting {name:?}; the settings are history_days and search"))
}
