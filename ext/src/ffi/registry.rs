//! The open connections that have loaded this library.
//!
//! `sqlite3_kv_readonly` looks here before it trusts a handle. The authorizer finds its policy here, because
//! SQLite gives an authorizer no destructor with which to free one.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use sqlite3ext_sys::sqlite3;

use super::Connection;
use super::authorizer::InstalledPolicy;

/// Each connection's address, with its policy once it has one.
static CONNECTIONS: RwLock<BTreeMap<usize, Option<Arc<InstalledPolicy>>>> = RwLock::new(BTreeMap::new());

/// Keeps a connection in the registry. Its owner must be something that SQLite drops when it closes the
/// connection, so that the entry is gone before the address can be used again.
pub struct Registration {
    pub(super) connection: Connection,
}

impl Registration {
    pub fn new(connection: Connection) -> Self {
        let registration = Self { connection };
        registration.set_policy(None);
        registration
    }

    pub(super) fn set_policy(&self, policy: Option<Arc<InstalledPolicy>>) {
        let mut connections = CONNECTIONS.write().unwrap_or_else(PoisonError::into_inner);
        connections.insert(self.connection.0.addr(), policy);
    }
}

impl Drop for Registration {
    /// It makes no call into SQLite, because the connection is usually half closed by now.
    fn drop(&mut self) {
        let mut connections = CONNECTIONS.write().unwrap_or_else(PoisonError::into_inner);
        connections.remove(&self.connection.0.addr());
    }
}

pub(super) fn contains(db: *mut sqlite3) -> bool {
    CONNECTIONS.read().unwrap_or_else(PoisonError::into_inner).contains_key(&db.addr())
}

pub(super) fn policy_of(db: *mut sqlite3) -> Option<Arc<InstalledPolicy>> {
    CONNECTIONS.read().unwrap_or_else(PoisonError::into_inner).get(&db.addr())?.clone()
}
