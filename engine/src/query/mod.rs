//! Callers' SQL. It runs in worker processes, because only killing a process stops every statement.
//!
//! In the server, `pool` sends a [`Request`] down a pipe as a line of JSON. In the process at the other end,
//! `worker` opens the file through `reader`, runs the task, and sends back lines of `Reply`.

mod bounds;
mod collations;
mod diagnose;
mod explained;
mod findings;
mod hiding;
mod math;
mod mentions;
mod note_path;
mod outbox;
mod own_program;
mod page;
mod params;
mod percentile;
mod pool;
mod protocol;
mod reader;
mod reading;
mod schemas;
mod statement;
mod tasks;
mod worker;

pub use explained::Explained;
pub use findings::Findings;
pub use hiding::{Names, Pattern};
pub use mentions::qualifiers;
pub use page::{Page, Query};
pub use params::Params;
pub use pool::{Checked, Pool};
pub use protocol::{Request, Restated, Source, Task};
pub use worker::run_worker;
