//! The command line.

mod arguments;
mod config;
mod keys;
mod log;
mod meaning;
mod resolve;
mod serve;

use arguments::{Cli, Command};
use engine::Result;

pub fn run() -> Result<()> {
    let cli = Cli::read();
    match cli.command {
        None => serve::run(resolve::settings(&cli.options)?),
        Some(Command::Keys { command, keys }) => keys::run(command, &resolve::keys_file(keys.as_deref())?),
        Some(Command::Config { client, name, options }) => config::print(client, &name, &options),
        Some(Command::Meaning { command, db }) => meaning::run(command, resolve::store_named(db.as_deref())?),
        Some(Command::Worker) => engine::run_worker(),
        Some(Command::MeaningWorker) => engine::meaning::run_worker(),
    }
}
