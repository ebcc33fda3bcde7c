//! Scalar functions.

use std::ffi::{CStr, c_int};

use sqlite_loadable::{FunctionFlags, ext};
use sqlite3ext_sys as sys;

use super::{Connection, Datum, Value, catch_panic, drop_box};
use crate::error::Result;

type Body = dyn for<'a> Fn(&[Value<'a>]) -> Result<Datum<'a>>;

struct Function {
    name: &'static CStr,
    body: Box<Body>,
}

impl Connection {
    /// Defines an SQL function. Its errors reach the caller as `name: message`.
    pub fn define_function(
        self,
        name: &'static CStr,
        arguments: c_int,
        flags: FunctionFlags,
        body: impl for<'a> Fn(&[Value<'a>]) -> Result<Datum<'a>> + 'static,
    ) -> Result<()> {
        let function = Box::into_raw(Box::new(Function { name, body: Box::new(body) }));
        // SAFETY: SQLite owns the box from here on, and calls `drop_box` even if the definition fails.
        self.check(unsafe {
            ext::sqlite3ext_create_function_v2(
                self.0,
                name.as_ptr(),
                arguments,
                (flags | FunctionFlags::UTF8).bits(),
                function.cast(),
                Some(call),
                None,
                None,
                Some(drop_box::<Function>),
            )
        })
    }
}

unsafe extern "C" fn call(
    context: *mut sys::sqlite3_context,
    count: c_int,
    values: *mut *mut sys::sqlite3_value,
) {
    // SAFETY: the user data is the box from `define_function`, which SQLite does not free while a
    // statement runs. The context and the values last for the call.
    unsafe {
        let function = &*ext::sqlite3ext_user_data(context).cast::<Function>();
        let outcome = catch_panic(|| {
            (function.body)(Value::slice(count, values))?.set_result(context);
            Ok(())
        });
        if let Err(error) = outcome {
            let error = error.within(function.name);
            ext::sqlite3ext_result_error(
                context,
                error.message.as_ptr().cast(),
                error.message.len() as c_int,
            );
            ext::sqlite3ext_result_error_code(context, error.code as c_int);
        }
    }
}
