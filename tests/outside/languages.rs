//! The library from Python, Node and C.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::manual::installed;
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

fn compile(source: &str, folder: &Folder, flags: &[&str]) -> PathBuf {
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
    folder.join("program")
}

/// Fails on any misuse of memory, and on any leak.
fn under_valgrind(program: &Path) -> Command {
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(["--quiet", "--error-exitcode=1", "--leak-check=full"])
        .arg("--errors-for-leak-kinds=definite,indirect,possible")
        .arg(program);
    valgrind
}

#[test]
fn python_loads_the_library() {
    let mut host = python();
    host.arg(program("host.py"));
    converse(host, &Folder::new(), "Python");
}

#[test]
fn pythons_store_is_a_mapping_that_rolls_back_and_shares_a_queue() {
    let folder = installed();
    succeed(python().arg(program("store.py")).current_dir(folder.path()).env("PYTHONPATH", folder.path()));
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
        let host = compile("host.c", &folder, &[archive.to_str().unwrap()]);
        converse(under_valgrind(&host), &folder, "C");
    }
}

#[test]
fn thousands_of_connections_leak_nothing() {
    let folder = Folder::new();
    let cycles = compile("cycles.c", &folder, &[]);
    succeed(Command::new(&cycles).arg(library()).arg("2000"));
    succeed(under_valgrind(&cycles).arg(library()).arg("3"));
}

#[test]
fn a_panic_reaches_the_host_as_an_error() {
    let folder = Folder::new();
    let host = compile("panics.c", &folder, &[library().to_str().unwrap()]);
    succeed(under_valgrind(&host).env("RUST_BACKTRACE", "0"));
}

#[test]
fn a_handle_of_another_sqlite_is_refused_and_never_used() {
    let folder = Folder::new();
    let host = compile("two_sqlites.c", &folder, &[library().to_str().unwrap()]);
    let system_sqlite = succeed(Command::new("cc").arg("-print-file-name=libsqlite3.so"));
    std::fs::copy(system_sqlite.trim(), folder.join("other.so")).unwrap();
    succeed(under_valgrind(&host).arg(folder.join("other.so")));
}
