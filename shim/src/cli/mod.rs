//! The command line.

mod arguments;
mod config;
mod connect;
mod keys;
mod lasting_program;
mod log;
mod meaning;
mod memory;
mod open;
mod output;
mod parse;
mod progress;
mod query;
mod recall;
mod resolve;
mod serve;
mod signals;

use std::io::Write;
use std::process::ExitCode;

use engine::{Failure, Kind};

use crate::wording;
use arguments::{Cli, Command};

pub fn run() -> ExitCode {
    let cli = match parse::parse() {
        Ok(cli) => cli,
        Err(failure) => return failed(&failure, parse::status_of_usage_error()),
    };
    let is_hook = matches!(cli.command, Some(Command::Hook(_)));
    let is_memory_command = matches!(cli.command, Some(Command::Memory(_)));
    match dispatch(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) if is_hook => failed(&failure, 0),
        // As with grep, 1 means not found, and 2 means any other failure.
        Err(failure) if is_memory_command && failure.kind != Kind::NotFound => failed(&failure, 2),
        Err(failure) => failed(&failure, 1),
    }
}

fn dispatch(cli: Cli) -> engine::Result<()> {
    match cli.command {
        None => serve::run(resolve::settings(&cli.options)?),
        Some(Command::Memory(command)) => memory::run(command),
        Some(Command::Query(arguments)) => query::run(&arguments),
        Some(Command::Open { no_browser, flags }) => open::run(flags, no_browser),
        Some(Command::Brief(flags)) => recall::print_brief(&flags),
        Some(Command::Hook(flags)) => recall::hook::run(flags),
        Some(Command::Keys { command, keys }) => keys::run(command, &resolve::keys_file(keys.as_deref())?),
        Some(Command::Connect { entry, dry_run, remove: false }) => connect::add(&entry, dry_run),
        Some(Command::Connect { entry, dry_run, remove: true }) => connect::remove(&entry, dry_run),
        Some(Command::Config(entry)) => config::print(&entry),
        Some(Command::Meaning { command, db }) => meaning::run(command, resolve::store_named(db.as_deref())?),
        Some(Command::Worker) => engine::run_worker(),
        Some(Command::MeaningWorker) => engine::embedding::run_worker(),
    }
}

/// One thread runs all async work, so calls start in the order in which they arrive. Whatever can block runs
/// elsewhere.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

fn failed(failure: &Failure, status: u8) -> ExitCode {
    report(failure);
    ExitCode::from(status)
}

fn report(failure: &Failure) {
    // A closed stderr is not a further failure.
    let _ = writeln!(std::io::stderr(), "sqlite-kv-mcp: {}", wording::lines(&failure.message));
}
