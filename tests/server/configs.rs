use std::process::Command;

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::client::{Client, command, items, text};
use crate::support::host::Host;
use crate::support::shop::SHOP;

const CLIENTS: [(&str, &str); 4] = [
    ("claude-code", "mcpServers"),
    ("claude-desktop", "mcpServers"),
    ("cursor", "mcpServers"),
    ("vscode", "servers"),
];

fn entry(folder: &Folder, (client, section): (&str, &str), flags: &[&str]) -> Value {
    let output = command(folder, &[&["config", client], flags].concat()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice::<Value>(&output.stdout).unwrap()[section]["sqlite-kv"].clone()
}

#[test]
fn each_stdio_configuration_starts_the_server_from_another_folder() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    folder.database("my shop.db", SHOP);
    for client in CLIENTS {
        let entry = entry(
            &folder,
            client,
            &["my shop.db", "again=~/my shop.db", "--db", "store.db", "--max-bytes", "9000"],
        );
        let mut server = Command::new(text(&entry["command"]));
        server.args(items(&entry["args"]).iter().map(text)).current_dir(elsewhere.path()).env_clear();
        let mut server = Client::connect(server);
        server.set(client.0, "connected");
        assert_eq!(server.call("get_schema", json!({}))["databases"], json!(["my shop", "again"]));
        assert!(server.query("SELECT hex(zeroblob(9000))").to_string().len() <= 9000);
    }
    assert_eq!(Host::open(folder.join("store.db")).run("SELECT count(*) FROM kv"), "4");
    assert!(elsewhere.snapshot().is_empty());
}

#[test]
fn http_configurations_have_each_clients_form_and_hold_no_key() {
    let folder = Folder::new();
    let url = "https://kv.example.com/mcp";
    let [code, desktop, cursor, vscode] = CLIENTS
        .map(|client| entry(&folder, client, &["--http", "0.0.0.0:8080", "--allow-host", "kv.example.com"]));
    assert_eq!(
        code,
        json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer ${SQLITE_KV_API_KEY}"}})
    );
    assert_eq!(cursor, json!({"url": url, "headers": {"Authorization": "Bearer ${env:SQLITE_KV_API_KEY}"}}));
    assert_eq!(
        vscode,
        json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer ${input:sqlite-kv-key}"}})
    );
    assert!(desktop["command"] == "npx" && desktop["args"][2] == url);
    assert_eq!(
        entry(&folder, CLIENTS[2], &["--http", "8080", "--no-auth"]),
        json!({"url": "http://127.0.0.1:8080/mcp"})
    );
    assert_eq!(
        std::fs::read_dir(folder.path()).unwrap().count(),
        0,
        "printing a configuration creates nothing"
    );
}

#[test]
fn a_local_server_works_beside_the_entry_and_the_key_of_a_shared_one() {
    let folder = Folder::new();
    let output =
        command(&folder, &["config", "vscode", "--name", "team", "--http", "8080"]).output().unwrap();
    let shared: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(shared["servers"]["team"]["headers"]["Authorization"], "Bearer ${input:team-key}");
    assert_eq!(shared["inputs"][0]["id"], "team-key");

    let mut local = command(&folder, &[]);
    local.env("SQLITE_KV_API_KEY", "skv_of_the_shared_server");
    assert_eq!(Client::connect(local).set("a", "b")["revision"], 1);
}
