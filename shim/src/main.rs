//! `sqlite-kv-mcp`: durable memory and safe SQL for AI clients, over MCP.
//!
//! `mcp` maps each tool, prompt and resource onto plain SQL. SQL of our own runs on the one connection in
//! `store`. SQL from a caller runs in the worker processes of `query`, where `analysis`
//! restates and checks it. `http` and `access` let a team share one server.

mod access;
mod analysis;
mod budget;
mod cell;
mod cli;
mod client_config;
mod cursor;
mod extensions;
mod failure;
mod http;
mod limits;
mod log;
mod mcp;
mod model;
mod paths;
mod query;
mod serve;
mod server;
mod settings;
mod sql_text;
mod store;
mod text;

use std::process::ExitCode;

use cli::{Cli, Command};
use settings::Settings;

fn main() -> ExitCode {
    let cli = Cli::read();
    let outcome = match cli.command {
        None => Settings::resolve(&cli.options).and_then(serve::run),
        Some(Command::Keys { command, keys }) => {
            settings::keys_file(keys.as_deref()).and_then(|path| access::commands::run(command, &path))
        }
        Some(Command::Config { client, options }) => client_config::print(client, &options),
        Some(Command::Worker) => query::worker::run(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("sqlite-kv-mcp: {failure}");
            ExitCode::FAILURE
        }
    }
}
