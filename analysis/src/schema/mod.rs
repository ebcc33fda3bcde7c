//! Tables: what they declare (`catalog`, `ddl`), what they hold (`sample`), and both put into words (`describe`).

mod catalog;
mod ddl;
mod describe;
mod sample;

pub use catalog::{Affinity, Catalog, Kind, Subject, Table};
pub use describe::{Describer, Description, Notes};
pub use sample::{Shape, is_iso_date};
