//! The authorizer: SQLite asks it about each action while it compiles a statement.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use sqlite3ext_sys as sys;

use super::{Connection, OK, catch_panic};
use crate::error::{Error, Result};

pub enum Action<'a> {
    Read,
    Call { function: &'a str },
    Pragma { name: &'a str, has_argument: bool },
    ChangeRows { table: &'a str },
    Other,
}

type Policy = Box<dyn Fn(Action) -> bool>;

/// Owns the policy that SQLite points to, since an authorizer has no destructor of its own.
pub struct Authorizer {
    connection: Connection,
    policy: *mut Policy,
}

impl Authorizer {
    pub fn new(connection: Connection) -> Self {
        Self { connection, policy: ptr::null_mut() }
    }

    /// Replaces the connection's authorizer with `allows`.
    pub fn install(&mut self, allows: impl Fn(Action) -> bool + 'static) -> Result<()> {
        let policy: Policy = Box::new(allows);
        self.replace(Box::into_raw(Box::new(policy)))
    }

    fn replace(&mut self, policy: *mut Policy) -> Result<()> {
        // SAFETY: the connection is open, or is closing and not yet freed. The old policy came from
        // `Box::into_raw`, and is freed only once SQLite no longer points to it.
        unsafe {
            let code = api!(set_authorizer)(self.connection.0, Some(authorize), policy.cast());
            let old = std::mem::replace(&mut self.policy, policy);
            if !old.is_null() {
                drop(Box::from_raw(old));
            }
            if code == OK { Ok(()) } else { Err(Error::new(code as u32, "cannot set the authorizer")) }
        }
    }
}

impl Drop for Authorizer {
    /// Should the connection outlive its policy, it is left denying everything.
    fn drop(&mut self) {
        if !self.policy.is_null() {
            let _ = self.replace(ptr::null_mut());
        }
    }
}

unsafe extern "C" fn authorize(
    policy: *mut c_void,
    code: c_int,
    first: *const c_char,
    second: *const c_char,
    _database: *const c_char,
    _view_or_trigger: *const c_char,
) -> c_int {
    let text = |detail: *const c_char| {
        // SAFETY: each detail is null or a C string that lasts for the call.
        (!detail.is_null()).then(|| unsafe { CStr::from_ptr(detail) }.to_string_lossy())
    };
    let allowed = catch_panic(|| {
        let (first, second) = (text(first), text(second));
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
        // SAFETY: the pointer is null, or the policy that `Authorizer` keeps while it is installed.
        Ok(unsafe { policy.cast::<Policy>().as_ref() }.is_some_and(|allows| allows(action)))
    });
    if matches!(allowed, Ok(true)) { OK } else { sys::SQLITE_DENY as c_int }
}
