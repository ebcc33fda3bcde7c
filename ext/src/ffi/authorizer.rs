//! The authorizer: SQLite asks it about each action while it compiles a statement.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;

use sqlite3ext_sys as sys;

use super::{OK, Registration, catch_panic, registry};
use crate::error::Result;

pub enum Action<'a> {
    Read,
    Call { function: &'a str },
    Pragma { name: &'a str, has_argument: bool },
    ChangeRows { table: &'a str },
    Other,
}

pub trait Policy: Send + Sync {
    fn allows(&self, action: Action) -> bool;
}

impl Registration {
    /// Replaces the connection's authorizer. If the registration is dropped while the connection is still
    /// open, everything is denied from then on.
    pub fn set_authorizer(&self, policy: impl Policy + 'static) -> Result<()> {
        self.set_policy(Some(Arc::new(policy)));
        let db = self.connection.0;
        // SAFETY: the connection is open. `authorize` uses its argument only as a key, so it cannot dangle.
        self.connection.check(unsafe { api!(set_authorizer)(db, Some(authorize), db.cast()) })
    }
}

unsafe extern "C" fn authorize(
    db: *mut c_void,
    code: c_int,
    first: *const c_char,
    second: *const c_char,
    _database: *const c_char,
    _view_or_trigger: *const c_char,
) -> c_int {
    let allowed = catch_panic(|| {
        // SAFETY: SQLite passes each detail as null or as a C string that lasts for the call.
        let (first, second) = unsafe { (optional_text(first), optional_text(second)) };
        let action = match (code as u32, first.as_deref(), second.as_deref()) {
            (sys::SQLITE_SELECT | sys::SQLITE_READ | sys::SQLITE_RECURSIVE, ..) => Action::Read,
            (sys::SQLITE_FUNCTION, _, Some(function)) => Action::Call { function },
            (sys::SQLITE_PRAGMA, Some(name), argument) => {
                Action::Pragma { name, has_argument: argument.is_some() }
            }
            (sys::SQLITE_INSERT | sys::SQLITE_UPDATE | sys::SQLITE_DELETE, Some(table), _) => {
                Action::ChangeRows { table }
            }
            _ => Action::Other,
        };
        Ok(registry::policy_of(db.cast()).is_some_and(|policy| policy.allows(action)))
    });
    if matches!(allowed, Ok(true)) { OK } else { sys::SQLITE_DENY as c_int }
}

/// # Safety
/// `text` is null, or a C string that lasts for `'a`.
unsafe fn optional_text<'a>(text: *const c_char) -> Option<Cow<'a, str>> {
    if text.is_null() {
        return None;
    }
    // SAFETY: the caller vouches for the string.
    Some(unsafe { CStr::from_ptr(text) }.to_string_lossy())
}
