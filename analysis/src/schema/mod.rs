//! Tables: what they declare, what they hold, and a description of both.
//!
//! `catalog` lists the tables of a database, and `table` and `ddl` read their declarations. `profiling` reads their
//! data into a `profile` of each column, `time_unit` recognises times stored as numbers, and `links` finds joins.
//! `disclosure` and `literals` withhold private values. `describe` and `contents` put it all into words.

mod cache;
mod catalog;
mod contents;
mod ddl;
mod describe;
mod disclosure;
mod links;
mod literals;
mod profile;
mod profiling;
mod table;
pub(crate) mod time_unit;

pub use crate::probe::Screen;
pub use catalog::{Catalog, Subject};
pub(crate) use describe::{Describer, Detail, Outline, note_on_column, note_on_table};
pub use describe::{Description, Notes};
pub(crate) use disclosure::{Disclosure, Quotable};
pub(crate) use links::Link;
pub use profile::typing;
pub(crate) use profile::{
    DateForm, LONGEST_TEXT, Marker, Profile, Shape, Stored, Texts, TimeStyle, WrittenNumber,
};
pub(crate) use table::{Affinity, ROWID_NAMES};
pub use table::{Kind, Table, UNREAD};
