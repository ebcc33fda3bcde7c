//! Describes an SQLite database, and explains and checks the SQL that runs on it. All of it is synchronous.
//!
//! `schema` describes tables. `parse` resolves a statement's names once, and from that tree `explain` writes
//! English and `checks` look for mistakes. `context` picks what a model needs to answer a question, and
//! `overview` fits a whole schema into one reply. `privacy` says which stored values must not be shown unasked.

pub mod budget;
pub mod checks;
pub mod context;
mod error;
pub mod explain;
mod overview;
pub mod parallel;
pub mod parse;
mod privacy;
mod probe;
pub mod report;
pub mod schema;
pub mod sql_text;
pub mod text;
mod times;
pub mod words;

pub use error::{Error, Result};
pub use overview::{Overview, overview};
pub use privacy::{holds_credential, redacted};
pub use probe::{Clock, allow_probes};
pub use report::Report;
pub use schema::Subject;
