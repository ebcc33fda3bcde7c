//! Tables: what they declare, what they hold, and both put into words.
//!
//! `catalog` lists a database's tables, and `table` and `ddl` read what each declares. `sample`, `shape`,
//! `contents` and `row_count` look at its data, and `disclosure` and `literals` keep back what is private.
//! `describe` words all of that as a `description`.

mod affinity;
mod catalog;
mod contents;
mod ddl;
mod describe;
mod description;
mod disclosure;
mod learnt;
mod literals;
mod row_count;
mod sample;
mod screen;
mod shape;
mod store;
mod table;

pub(crate) use affinity::Affinity;
pub use catalog::{Catalog, Subject};
pub(crate) use describe::{Describer, Detail};
pub use description::{Description, Notes};
pub(crate) use description::{Outline, note_on_column, note_on_table};
pub(crate) use disclosure::{Disclosure, Quotable, Stored};
pub(crate) use sample::Sample;
pub(crate) use screen::Data;
pub use screen::Screen;
pub(crate) use shape::{Shape, time_separator};
pub use table::{Kind, Table};
