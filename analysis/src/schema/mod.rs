//! Tables: what they declare, what they hold, and both put into words.
//!
//! `catalog` lists a database's tables, and `table` and `ddl` read what each declares. `profile`, `links` and
//! `row_count` look at its data, with `shape`, `date_form`, `written_number` and `time_unit` to tell what a value
//! is. `disclosure` and `literals` keep back what is private. `describe` and `contents` word it all as a
//! `description`.

mod affinity;
mod catalog;
mod contents;
mod date_form;
mod ddl;
mod describe;
mod description;
mod disclosure;
mod inferred_links;
mod learnt;
mod links;
mod literals;
mod profile;
mod row_count;
mod screen;
mod shape;
mod store;
mod table;
pub(crate) mod time_unit;
mod written_number;

pub(crate) use affinity::Affinity;
pub use catalog::{Catalog, Subject};
pub(crate) use date_form::DateForm;
pub(crate) use describe::{Describer, Detail};
pub use description::{Description, Notes};
pub(crate) use description::{Outline, note_on_column, note_on_table};
pub(crate) use disclosure::{Disclosure, Quotable, Stored};
pub(crate) use links::Link;
pub(crate) use profile::{LONGEST_TEXT, Marker, Profile};
pub(crate) use screen::Data;
pub use screen::Screen;
pub(crate) use shape::{Shape, time_separator};
pub use table::{Kind, Table};
pub(crate) use written_number::WrittenNumber;
