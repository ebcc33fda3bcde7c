//! Beyond one machine: Litestream replicates a store that is being written, and restores it elsewhere.

use std::process::Stdio;

use serde_json::json;

use super::tools::{succeed, tool};
use crate::support::client::{Client, items};
use crate::support::host::Host;
use crate::support::manual::pages;
use crate::support::{Folder, eventually, pause};

#[test]
fn a_restored_replica_has_its_values_history_and_search() {
    let (origin, replica, elsewhere) = (Folder::new(), Folder::new(), Folder::new());
    let url = format!("file://{}", replica.path().display());
    let mut server = Client::start(&origin, &[]);
    let mut replicate = tool("newest/bin/litestream");
    let mut litestream = replicate
        .arg("replicate")
        .arg(origin.join("store.db"))
        .arg(&url)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    for number in 0..600 {
        server.set(&format!("note/{}", number % 200), &format!("draft{number} of the plan"));
        pause(5);
    }

    eventually(|| {
        pause(500);
        let attempt = Folder::new();
        let restored = tool("newest/bin/litestream")
            .args(["restore", "-o"])
            .arg(attempt.join("store.db"))
            .arg(&url)
            .output();
        restored.unwrap().status.success()
            && Host::open(attempt.join("store.db")).run("SELECT max(revision) FROM kv") == "600"
    });
    litestream.kill().unwrap();
    litestream.wait().unwrap();

    // On the new machine a client has already started the server, and has been closed without warning.
    Client::start(&elsewhere, &[]).set("stray", "entry");
    let blocks = pages().into_iter().flat_map(|(_, blocks)| blocks);
    let recipe = blocks.map(|(_, code)| code).find(|code| code.contains("litestream restore")).unwrap();
    let recipe = recipe.replace("s3://BUCKET/store", &url);
    succeed(tool("/bin/bash").args(["-euc", &recipe]).current_dir(elsewhere.path()));

    let everything = "PRAGMA integrity_check; SELECT *, revision FROM kv; SELECT * FROM kv_history";
    assert_eq!(
        Host::open(elsewhere.join("store.db")).run(everything),
        Host::open(origin.join("store.db")).run(everything)
    );
    let mut restored = Client::start(&elsewhere, &[]);
    assert_eq!(restored.call("kv_search", json!({"query": "draft599"}))["matches"][0]["key"], "note/199");
    assert_eq!(items(&restored.call("kv_history", json!({"key": "note/7"}))["versions"]).len(), 2);
    assert_eq!(restored.set("note/0", "life goes on")["revision"], 601);
}
