//! Lessons: notes, definitions and example queries about a database, kept in the store under ordinary keys.
//!
//! | Key                              | Holds                                |
//! |----------------------------------|--------------------------------------|
//! | `schema/DATABASE`                | a note on the whole database         |
//! | `schema/DATABASE/TABLE[/COLUMN]` | a note on a table or a column        |
//! | `term/DATABASE/TERM`             | a definition                         |
//! | `query/DATABASE/QUESTION`        | SQL that the user has confirmed      |
//!
//! `names` decides which file a DATABASE in a key means. `reading` and `terms` find the lessons for a question, and
//! `warning` checks one that was just written. `accepted` keeps the warnings of confirmed SQL quiet.
//! `withholding` keeps a lesson from a restricted caller if it mentions any of the `hidden_names`.

pub(crate) mod accepted;
mod hidden_names;
pub(crate) mod names;
pub(crate) mod reading;
pub(crate) mod terms;
mod warning;
mod withholding;

pub use warning::lesson_warning;
pub use worker::lessons::Folder;
