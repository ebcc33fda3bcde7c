//! A row of `kv_timeline`, without its value. `sql/history.sql` explains each field.

use crate::clock;
use crate::error::{Error, Result};
use crate::ffi::Value;
use crate::scope::Scope;
use crate::storage::Rows;

/// The columns that [`State::read`] reads.
pub const COLUMNS: &str = "id, key, revision, change, updated_at, updated_by, expires_at, repeats, \
                           ended_revision, ended_at, ended_by, erase_at, entry_key, is_moved, holds, base, length";

pub struct State {
    pub id: i64,
    pub key: String,
    pub revision: i64,
    pub change: Change,
    pub updated_at: f64,
    pub updated_by: Option<String>,
    pub expires_at: Option<f64>,
    repeats: Option<i64>,
    pub ended_revision: i64,
    pub ended_at: f64,
    pub ended_by: Option<String>,
    pub erase_at: Option<f64>,
    pub entry_key: Option<String>,
    is_moved: bool,
    pub holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Create,
    Set,
    Delete,
    Depart,
    Arrive,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Value,
    Prefix { base: Option<i64>, length: usize },
    Nothing,
    Lost,
}

impl State {
    /// `None` if there is no row.
    pub fn read(row: &Rows) -> Result<Option<Self>> {
        if !row.on_row() {
            return Ok(None);
        }
        let holds = match &*row.column(14).text()? {
            "value" => Holds::Value,
            "prefix" => Holds::Prefix {
                base: row.column(15).optional_integer(),
                length: row.column(16).integer() as usize,
            },
            "nothing" => Holds::Nothing,
            _ => Holds::Lost,
        };
        Ok(Some(Self {
            id: row.column(0).integer(),
            key: row.column(1).text()?.into_owned(),
            revision: row.column(2).integer(),
            change: Change::read(row.column(3))?,
            updated_at: row.column(4).real(),
            updated_by: row.column(5).optional_text()?,
            expires_at: row.column(6).optional_real(),
            repeats: row.column(7).optional_integer(),
            ended_revision: row.column(8).integer(),
            ended_at: row.column(9).real(),
            ended_by: row.column(10).optional_text()?,
            erase_at: row.column(11).optional_real(),
            entry_key: row.column(12).optional_text()?,
            is_moved: row.column(13).integer() != 0,
            holds,
        }))
    }

    /// Whether the key would be absent now, had nothing followed this state.
    pub fn is_absence(&self) -> bool {
        self.holds == Holds::Nothing || clock::has_expired(self.expires_at)
    }

    /// The revision from which an undo goes further back: its own, unless an undo made it.
    pub fn origin(&self) -> i64 {
        self.repeats.unwrap_or(self.revision)
    }

    /// What an entry held under a name outside the scope stays outside, and one that leaves takes its past along.
    pub fn is_in(&self, scope: &Scope) -> bool {
        scope.covers(&self.key) && self.entry_key.as_deref().is_none_or(|key| scope.covers(key))
    }

    pub fn listed_key(&self) -> &str {
        match &self.entry_key {
            Some(entry_key) if self.is_moved => entry_key,
            _ => &self.key,
        }
    }
}

impl Change {
    pub fn read(stored: Value) -> Result<Self> {
        match &*stored.text()? {
            "create" => Ok(Self::Create),
            "set" => Ok(Self::Set),
            "delete" => Ok(Self::Delete),
            "depart" => Ok(Self::Depart),
            "arrive" => Ok(Self::Arrive),
            other => Err(Error::refused(format!(
                "history has the unknown change {other:?}; restore this store from a backup"
            ))),
        }
    }

    /// As `kv_changes` gives it.
    pub fn public_name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Set => "set",
            Self::Delete => "delete",
            Self::Depart | Self::Arrive => "move",
        }
    }
}
