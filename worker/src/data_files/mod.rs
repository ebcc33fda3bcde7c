//! Reads CSV files, workbooks, JSON and Parquet into an SQLite copy, which is then queried like any database.
//!
//! | Modules                                    | Job                                                              |
//! |--------------------------------------------|------------------------------------------------------------------|
//! | `copy`                                     | Keeps the copy in step with its files                            |
//! | `load`                                     | Turns one file into typed tables                                 |
//! | `delimited`, `workbook`, `json`, `parquet` | Each gives the cells of one format, from a library               |
//! | `layout`                                   | Finds the table among a sheet's titles and footnotes             |
//! | `quotes`                                   | Refuses CSV whose quotes would swallow rows                      |
//! | `table`, `insert`                          | Take the rows: one tallies their types, the other stores them    |
//! | `file`                                     | What the engine and the worker tell each other about a data file |

pub mod copy;
mod delimited;
mod file;
mod insert;
mod json;
mod layout;
mod load;
mod parquet;
mod quotes;
mod table;
mod workbook;

pub use file::{CopiedTable, DataFile, Depth, Entry, Format, SHEET_SEPARATORS};
pub(crate) use table::unique_names;
