//! The owner's commands on a real terminal, which util-linux's `script` provides.

use std::process::Command;

use super::tools::succeed;
use crate::support::owner::run;
use crate::support::{Folder, SERVER, assert_has};

fn on_a_terminal(folder: &Folder, arguments: &str) -> String {
    let line = format!("'{SERVER}' {arguments} --db store.db");
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    succeed(script.current_dir(folder.path()).env("TERM", "xterm"))
}

#[test]
fn a_terminal_gets_escapes_as_text_a_progress_bar_and_long_lists_by_folder() {
    let folder = Folder::new();
    run(&folder, &["set", "odd", "one\x1b[2J\rtwo\nthree"]);
    assert_eq!(on_a_terminal(&folder, "get odd"), "one\\u{1b}[2J\\rtwo\r\nthree\r\n");

    let lines: String =
        (0..150).map(|number| format!("{{\"key\": \"many/{number}\", \"value\": 1}}\n")).collect();
    std::fs::write(folder.join("many.jsonl"), lines).unwrap();
    assert_has(&on_a_terminal(&folder, "import many.jsonl"), "Entries read: ");
    assert_has(&on_a_terminal(&folder, "ls"), "many/  (150 entries)\r\n");
    assert_eq!(on_a_terminal(&folder, "ls --all").lines().count(), 151);
    assert_eq!(run(&folder, &["ls"]).lines().count(), 151);
}
