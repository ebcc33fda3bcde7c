//! Export, import and sync: the store as one JSON Lines file, or as a folder of Markdown files.
//!
//! Each goes through a scratch database. So memory does not grow with the store, and the store is locked only while
//! entries are copied, and not while files are read or written.

mod destination;
mod exclusions;
mod export;
mod file_list;
mod folder;
mod graph;
mod import;
mod json_lines;
mod manifest;
mod notes;
mod ownership;
mod progress;
mod record;
mod scratch;
mod staged;
mod sync;
mod text_file;

pub use export::{Export, Exported, export};
pub use folder::files::{Left, Reason};
pub use import::{Import, ImportOptions, Imported, import};
pub use sync::{Action, GitOutcome, SyncRequest, Synced, sync};

pub use progress::{OnProgress, Step};
