//! Finds and runs what `.ci/install` provides.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use crate::support::repository;

/// A program under `target/tools`, with the newest Node and sqlite3 first on its PATH.
pub fn tool(path: &str) -> Command {
    let (tools, inherited) = (repository().join("target/tools"), std::env::var("PATH").unwrap());
    assert!(tools.join(path).exists(), "{path} is missing; run .ci/install");
    let mut command = Command::new(tools.join(path));
    command.env("PATH", format!("{}:{inherited}", tools.join("newest/bin").display()));
    // A server that the program starts is not to see the developer's own model.
    command.env("XDG_DATA_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

pub fn python() -> Command {
    tool("venv/bin/python")
}

pub fn node() -> Command {
    tool("newest/bin/node")
}

pub fn npm_program(name: &str) -> Command {
    let mut command = node();
    command.arg(repository().join("tests/outside/node_modules/.bin").join(name));
    command
}

pub fn program(name: &str) -> PathBuf {
    repository().join("tests/outside/programs").join(name)
}

pub fn output_with_input(command: &mut Command, input: &str) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    command.stdin(file).output().unwrap()
}

/// The output of a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{command:?}\n{stdout}\n{}", String::from_utf8_lossy(&output.stderr));
    stdout
}

/// The output of a command that must succeed, with no warning.
#[track_caller]
pub fn succeed_quietly(command: &mut Command) -> String {
    let output = command.env("SQLITE_KV_LOG", "sqlite_kv_mcp=warn").output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
