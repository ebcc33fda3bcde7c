//! The folders that a connection is kept to. Outside them a write is refused, and everything else is absent.
//!
//! ```sql
//! SELECT kv_scope('work/', 'shared/');  -- for good; `guard` also shuts the storage tables
//! SELECT kv_within('work/plans/');      -- until the next such call
//! ```
//!
//! Each reader of the storage asks here: `store` for entries, `history` for states and writes, the scan of `kv`,
//! and `search`. What a write reclaims on its way may be anywhere, as nobody can see that go.

use std::cell::RefCell;

use crate::arguments;
use crate::error::{Error, Result};
use crate::ffi::{Datum, Value};
use crate::storage::Storage;
use crate::store::folders::not_a_folder;

/// Each ends in `/`, and none is inside another. With none, no key is covered.
#[derive(Clone)]
pub struct Folders(Vec<String>);

impl Folders {
    pub fn from_arguments(values: &[Value]) -> Result<Self> {
        let mut names = Vec::new();
        for &value in values {
            match arguments::text("each folder", value)? {
                // Elsewhere this is the whole store. Here it is more likely a setting that was left blank.
                "" => return Err(Error::invalid("a folder must not be empty; give one such as \"work/\"")),
                name if name.ends_with('/') => names.push(name.to_owned()),
                name => return Err(not_a_folder(name)),
            }
        }
        Ok(Self::outermost(names))
    }

    fn outermost(mut names: Vec<String>) -> Self {
        names.sort();
        names.dedup_by(|later, earlier| later.starts_with(earlier.as_str()));
        Self(names)
    }

    fn covers(&self, key: &[u8]) -> bool {
        self.0.iter().any(|folder| key.starts_with(folder.as_bytes()))
    }

    /// Prefixes for the covered keys that start with `prefix`.
    fn parts_of(&self, prefix: &str) -> Vec<String> {
        if self.covers(prefix.as_bytes()) {
            return vec![prefix.to_owned()];
        }
        self.0.iter().filter(|folder| folder.starts_with(prefix)).cloned().collect()
    }

    fn inside(self, outer: Option<&Self>) -> Self {
        let Some(outer) = outer else { return self };
        Self::outermost(self.0.iter().flat_map(|folder| outer.parts_of(folder)).collect())
    }

    /// It is the same whether or not anything has that name.
    fn refusal(&self, name: &str) -> Error {
        let folders = if self.0.is_empty() { "no folder".to_owned() } else { self.0.join(", ") };
        Error::refused(format!("{name:?} is outside your scope; you may write under {folders}"))
    }
}

/// In both fields, `None` is the whole store.
#[derive(Default)]
pub struct Scope {
    /// What `kv_scope` has left.
    lasting: RefCell<Option<Folders>>,
    /// That, or less after `kv_within`.
    current: RefCell<Option<Folders>>,
}

impl Scope {
    pub fn narrow_for_good(&self, folders: &Folders) {
        for field in [&self.lasting, &self.current] {
            field.replace(Some(folders.clone().inside(field.take().as_ref())));
        }
    }

    /// Replaces what an earlier call gave.
    pub fn narrow_for_now(&self, folders: Option<Folders>) {
        let lasting = self.lasting.borrow();
        self.current.replace(match folders {
            Some(folders) => Some(folders.inside(lasting.as_ref())),
            None => lasting.clone(),
        });
    }

    pub fn is_whole_store(&self) -> bool {
        self.current.borrow().is_none()
    }

    /// Whether `kv_scope` has been called.
    pub fn is_lasting(&self) -> bool {
        self.lasting.borrow().is_some()
    }

    /// `None` for the whole store.
    pub fn folder_count(&self) -> Option<i64> {
        self.current.borrow().as_ref().map(|folders| folders.0.len() as i64)
    }

    pub fn covers(&self, key: &str) -> bool {
        self.current.borrow().as_ref().is_none_or(|folders| folders.covers(key.as_bytes()))
    }

    /// As [`Self::covers`], for a key in a row. With no scope, the key is not read.
    pub fn covers_stored(&self, key: Value) -> Result<bool> {
        match &*self.current.borrow() {
            Some(folders) => Ok(folders.covers(key.bytes()?)),
            None => Ok(true),
        }
    }

    /// Prefixes for the keys in the scope that start with `prefix`. No key has two of them.
    pub fn parts_of(&self, prefix: &str) -> Vec<String> {
        match &*self.current.borrow() {
            Some(folders) => folders.parts_of(prefix),
            None => vec![prefix.to_owned()],
        }
    }

    /// Refuses a write to a key outside the scope.
    pub fn check_key(&self, key: &str) -> Result<()> {
        match &*self.current.borrow() {
            Some(folders) if !folders.covers(key.as_bytes()) => Err(folders.refusal(key)),
            _ => Ok(()),
        }
    }

    /// Refuses a write to a folder of which no part is in the scope.
    pub fn check_folder(&self, folder: &str) -> Result<()> {
        match &*self.current.borrow() {
            Some(folders) if folders.parts_of(folder).is_empty() => Err(folders.refusal(folder)),
            _ => Ok(()),
        }
    }

    /// Refuses what changes, or tells of, the store as a whole.
    pub fn check_whole_store(&self) -> Result<()> {
        if self.is_whole_store() {
            return Ok(());
        }
        Err(Error::refused("this concerns the whole store; use a connection that has no scope"))
    }
}

/// [`Scope::parts_of`] in the order of their keys, which depends on the database's encoding.
pub fn ordered_parts_of(storage: &Storage, prefix: &str) -> Result<Vec<String>> {
    let parts = storage.scope.parts_of(prefix);
    if parts.len() < 2 {
        return Ok(parts);
    }
    let sql = format!("SELECT column1 FROM (VALUES {}) ORDER BY 1", vec!["(?)"; parts.len()].join(", "));
    let parameters: Vec<Datum> = parts.iter().map(|part| part.as_str().into()).collect();
    // This read also tells the connection the file's encoding.
    match storage.read(&sql, &parameters)? {
        Some(rows) => rows.texts(),
        None => Ok(Vec::new()),
    }
}
