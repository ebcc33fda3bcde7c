//! The official MCP clients, driving the built server.

use serde_json::{Value, json};

use super::tools::{node, npm_program, program, python, succeed_quietly};
use crate::support::client::items;
use crate::support::{Folder, SERVER};

const ARGUMENTS: [&str; 3] = ["shop.db", "--db", "store.db"];

pub fn folder_with_database() -> Folder {
    let folder = Folder::new();
    folder.database(
        "shop.db",
        "CREATE TABLE fruit(name TEXT PRIMARY KEY, price REAL); INSERT INTO fruit VALUES ('fig', 2)",
    );
    folder
}

#[test]
fn the_python_client_works_in_both_eras() {
    for (mode, version) in [("legacy", "2025-11-25\n"), ("auto", "2026-07-28\n")] {
        let folder = folder_with_database();
        let mut client = python();
        client.args(["-W", "error"]).arg(program("client.py")).args([mode, SERVER]).args(ARGUMENTS);
        assert_eq!(succeed_quietly(client.current_dir(folder.path())), version);
    }
}

#[test]
fn the_typescript_client_works() {
    let folder = folder_with_database();
    assert_eq!(
        succeed_quietly(
            node().arg(program("client.mjs")).arg(SERVER).args(ARGUMENTS).current_dir(folder.path())
        ),
        "done\n"
    );
}

#[test]
fn the_strict_inspector_finds_no_fault_in_either_era() {
    for era in ["legacy", "modern"] {
        let folder = Folder::new();
        let mut inspector = npm_program("mcp-inspector");
        inspector.args(["--cli", SERVER, "--method", "tools/list", "--strict", "--protocol-era", era]);
        let list: Value =
            serde_json::from_str(&succeed_quietly(inspector.env("HOME", folder.path()))).unwrap();
        assert!(items(&list["tools"]).iter().any(|tool| tool["name"] == json!("kv_set")));
    }
}
