//! The operations that describe a database, or run a caller's SQL on it. A worker does the work of each.

mod briefing;
mod choice;
mod questions;
mod save;
mod sql;

pub use crate::sources::patterns::check_patterns;
pub use briefing::{Schema, schema};
pub use questions::{Answer, Answered, NeedsSql, Question, ask};
pub use save::{SavedResult, path_to_save, save};
pub use sql::{Explanation, StoreRows, explain, query_store};
