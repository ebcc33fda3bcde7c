//! Parses the command line, and catches a mistyped command or option that would be taken for a DATABASE or a
//! VALUE.

use std::ffi::OsStr;
use std::path::Path;

use clap::{CommandFactory, FromArgMatches};
use engine::text::nearest;
use engine::{Result, fail};

use super::arguments::{Cli, Command, MemoryCommand};

/// What other programs call each command.
const OTHER_NAMES: [(&str, &[&str]); 14] = [
    ("ls", &["list", "dir"]),
    ("get", &["cat", "show", "read", "view"]),
    ("set", &["put", "add", "write", "remember"]),
    ("rm", &["delete", "del", "remove", "forget", "purge"]),
    ("mv", &["move", "rename"]),
    ("search", &["find", "grep"]),
    ("log", &["history", "changes", "diff"]),
    ("undo", &["restore", "revert", "rewind", "rollback"]),
    ("export", &["dump", "backup"]),
    ("import", &["load"]),
    ("query", &["sql", "select"]),
    ("open", &["ui", "web", "browse"]),
    ("connect", &["setup", "init", "install"]),
    ("--version", &["version"]),
];

/// Also accepts `-db`, the spelling of the original server, which is written in Go.
pub fn parse() -> Result<Cli> {
    let arguments = std::env::args_os().map(|argument| match argument.to_str() {
        Some(flag) if flag == "-db" || flag.starts_with("-db=") => format!("-{flag}").into(),
        _ => argument,
    });
    let arguments: Vec<_> = arguments.collect();
    let command = without_empty_variables(Cli::command());
    // Otherwise clap would complain of the options of a mistyped command, and not of the command.
    if let Some(first) = arguments.get(1).and_then(|first| first.to_str())
        && first != "help"
        && command.find_subcommand(first).is_none()
    {
        reject_mistyped_command(first)?;
    }
    let has_separator = arguments.iter().any(|argument| argument == "--");
    let matches = command.try_get_matches_from(arguments);
    let cli = matches.and_then(|matches| Cli::from_arg_matches(&matches)).unwrap_or_else(|error| {
        // If the stream is closed, the status still reports the error.
        let _ = error.print();
        std::process::exit(if error.use_stderr() { status_of_usage_error().into() } else { 0 })
    });
    match &cli.command {
        None => cli.options.databases.iter().try_for_each(|name| reject_mistyped_command(name))?,
        Some(Command::Memory(MemoryCommand::Set { value: Some(value), .. })) if !has_separator => {
            reject_mistyped_option(value)?;
        }
        Some(_) => {}
    }
    Ok(cli)
}

/// 2, as clap has it. But a client drops the user's prompt if its hook exits with 2, even for a misplaced option.
pub fn status_of_usage_error() -> u8 {
    let command = Cli::command();
    let first_command =
        std::env::args_os().skip(1).find(|argument| command.find_subcommand(argument).is_some());
    if first_command.is_some_and(|name| name == "hook") { 0 } else { 2 }
}

/// Compose files and clients' forms pass an empty variable for a setting that was left blank.
fn without_empty_variables(command: clap::Command) -> clap::Command {
    let is_empty = |name: &OsStr| std::env::var_os(name).is_some_and(|value| value.is_empty());
    let command = command
        .mut_args(|option| if option.get_env().is_some_and(is_empty) { option.env(None) } else { option });
    command.mut_subcommands(without_empty_variables)
}

/// Fails if nothing on the disk has this name, and it looks like a command.
fn reject_mistyped_command(argument: &str) -> Result<()> {
    let is_a_word = argument.starts_with(char::is_alphabetic) && argument.chars().all(char::is_alphabetic);
    if !is_a_word || Path::new(argument).exists() {
        return Ok(());
    }
    let cli = Cli::command();
    let commands =
        cli.get_subcommands().filter(|command| !command.is_hide_set()).map(clap::Command::get_name);
    let commands: Vec<&str> = commands.chain(["help"]).collect();
    if commands.contains(&argument) {
        fail!(Invalid, "put `{argument}` first, and its options after it");
    }
    let other_names = OTHER_NAMES.iter().flat_map(|(_, names)| names.iter().copied());
    let Some(&name) = nearest(argument, commands.into_iter().chain(other_names)).first() else {
        fail!(
            Invalid,
            "`{argument}` is neither a command nor a database file; `sqlite-kv-mcp --help` lists the commands"
        );
    };
    let meant =
        OTHER_NAMES.iter().find(|(_, names)| names.contains(&name)).map_or(name, |(command, _)| command);
    fail!(
        Invalid,
        "`{argument}` is neither a command nor a database file; did you mean `sqlite-kv-mcp {meant}`?"
    )
}

/// A VALUE may start with a hyphen, as a list or a negative number does, but not look like a long option.
fn reject_mistyped_option(value: &str) -> Result<()> {
    let name = value.strip_prefix("--").unwrap_or_default();
    if name.starts_with(char::is_alphabetic) && !name.contains(char::is_whitespace) {
        fail!(Invalid, "`set` has no option `{value}`; to store that as the value, put `--` before it");
    }
    Ok(())
}
