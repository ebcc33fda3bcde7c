//! The operations that look at a database, or run a caller's SQL on it. A worker does the work of each.

mod describe;
mod given;
mod lessons;
mod questions;
mod store_rows;

pub use describe::{Explanation, Schema, explain, schema};
pub use questions::{Answer, Answered, NeedsSql, Question, ask};
pub use store_rows::{StoreRows, query_store};
