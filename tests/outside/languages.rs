//! The library from Python, Node and C.

use std::process::Command;

use super::tools::{node, program, python, succeed};
use crate::support::client::Client;
use crate::support::{Folder, library, repository};

/// Each program reads what the server stored, answers, and checks the guard.
fn converse(mut host: Command, folder: &Folder, language: &str) {
    let mut client = Client::start(folder, &[]);
    client.set("question", "who is there?");
    assert_eq!(succeed(host.arg(folder.join("store.db")).arg(library())), "who is there?\n");
    assert_eq!(client.get("answer"), language);
}

fn compile(source: &str, folder: &Folder, flags: &[&str]) -> Command {
    let mut compiler = Command::new("cc");
    compiler
        .args(["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I"])
        .arg(repository().join("include"));
    succeed(
        compiler
            .arg(program(source))
            .arg("-o")
            .arg(folder.join("program"))
            .args(flags)
            .args(["-lsqlite3", "-lm"]),
    );
    Command::new(folder.join("program"))
}

#[test]
fn python_loads_the_library() {
    let mut host = python();
    host.arg(program("host.py"));
    converse(host, &Folder::new(), "Python");
}

#[test]
fn node_loads_the_library() {
    let mut host = node();
    host.arg(program("host.mjs"));
    converse(host, &Folder::new(), "Node");
}

#[test]
fn c_links_the_library_dynamically_and_statically() {
    for archive in [library(), library().with_extension("a")] {
        let folder = Folder::new();
        converse(compile("host.c", &folder, &[archive.to_str().unwrap()]), &folder, "C");
    }
}

#[test]
fn ten_thousand_connections_leak_nothing() {
    let folder = Folder::new();
    succeed(compile("cycles.c", &folder, &[]).arg(library()).arg("10000"));
}
