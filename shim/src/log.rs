//! The log, on stderr.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::MakeWriterExt;
use tracing_subscriber::prelude::*;

use crate::failure::{Result, failure};

/// Libraries log what callers send, so they are silent unless `SQLITE_KV_LOG` asks.
const DEFAULT_FILTER: &str = "sqlite_kv_mcp=info";

pub fn start() -> Result<()> {
    let given = std::env::var("SQLITE_KV_LOG").ok().filter(|filter| !filter.is_empty());
    let filter = given.as_deref().unwrap_or(DEFAULT_FILTER).parse::<Targets>();
    let filter = filter.map_err(|error| failure!("SQLITE_KV_LOG: {error}; try warn or debug"))?;
    let stderr = MakeWriterExt::with_filter(std::io::stderr, |_| has_room());
    let lines =
        tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false).log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(filter).init();
    Ok(())
}

/// A client may pipe stderr and never read it. Losing a line is better than waiting for ever to write it.
#[cfg(unix)]
fn has_room() -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    poll(&mut [PollFd::new(&std::io::stderr(), PollFlags::OUT)], Some(&Timespec::default())) != Ok(0)
}

#[cfg(not(unix))]
fn has_room() -> bool {
    true
}
