//! `sqlite-kv-mcp`: durable memory and safe SQL for AI clients, over MCP.
//!
//! This crate holds only the entry points. Each reads a request, calls the engine and formats the
//! result: `cli` for the command line, `mcp` for tools, prompts and resources, and `http` for a shared server,
//! whose keys are in `access`.

mod access;
mod address;
mod cli;
mod clients;
mod difference;
mod formats;
mod http;
mod limits;
mod mcp;
mod server;
mod wording;

use std::process::ExitCode;

fn main() -> ExitCode {
    if !cfg!(windows) {
        return cli::run();
    }
    // Windows gives the main thread 1 MiB of stack, too little for a query's futures. Other systems give it 8.
    let thread = std::thread::Builder::new().stack_size(8 * limits::MIB).spawn(cli::run);
    thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
