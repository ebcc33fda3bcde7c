//! A mistyped command or option, which would otherwise be taken for a DATABASE or a VALUE.

use std::path::Path;

use clap::CommandFactory;
use engine::text::nearest;
use engine::{Result, fail};

use super::arguments::Cli;

/// What other programs call each command.
const OTHER_NAMES: [(&str, &[&str]); 13] = [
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
    ("open", &["ui", "web", "browse"]),
    ("config", &["setup", "init", "install"]),
    ("--version", &["version"]),
];

/// Fails if nothing on the disk has this name, and it looks like a command.
pub fn check_is_no_command(argument: &str) -> Result<()> {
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
pub fn check_is_no_option(value: &str) -> Result<()> {
    let name = value.strip_prefix("--").unwrap_or_default();
    if name.starts_with(char::is_alphabetic) && !name.contains(char::is_whitespace) {
        fail!(Invalid, "`set` has no option `{value}`; to store that as the value, put `--` before it");
    }
    Ok(())
}
