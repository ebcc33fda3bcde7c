//! The types and constants of `sqlite3ext.h`, as `generate.sh` writes them.
//!
//! This crate stands in for the published one of the same name, which sqlite-loadable depends on.
//! It links nothing: an extension reaches SQLite only through the table that its host hands over.

#![allow(non_camel_case_types, non_snake_case, clippy::type_complexity)]

use std::ffi::{c_char, c_int, c_longlong, c_uchar, c_uint, c_ulonglong, c_void};

include!("bindings.rs");
