//! Tables: what they declare, what they hold, and both put into words.
//!
//! `catalog` lists a database's tables, and `table` and `ddl` read what each declares. `sample`, `shape` and
//! `row_count` look at its data. `describe` words all of that as a `description`.

mod affinity;
mod catalog;
mod ddl;
mod describe;
mod description;
mod row_count;
mod sample;
mod shape;
mod table;

pub(crate) use affinity::Affinity;
pub use catalog::{Catalog, Subject};
pub(crate) use describe::{Describer, Detail};
pub use description::{Description, Notes};
pub(crate) use description::{Outline, note_on_column, note_on_table};
pub(crate) use sample::Sample;
pub(crate) use shape::{Shape, is_iso_date};
pub(crate) use table::{Kind, Table};
