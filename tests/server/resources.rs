use serde_json::{Value, json};

use crate::support::client::{Client, items, text};
use crate::support::host::Host;
use crate::support::{Folder, assert_has};

fn read(client: &mut Client, uri: &str) -> Value {
    client.result("resources/read", json!({"uri": uri}))["contents"][0].clone()
}

fn prompt(client: &mut Client, arguments: Value) -> String {
    let prompt = client.result("prompts/get", json!({"name": "summarize_store", "arguments": arguments}));
    text(&prompt["messages"][0]["content"]["text"]).to_owned()
}

#[test]
fn each_key_is_a_resource() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    assert_eq!(client.result("resources/list", json!({}))["resources"][0]["uri"], "kv://all");
    assert_eq!(
        client.result("resources/templates/list", json!({}))["resourceTemplates"][0]["uriTemplate"],
        "kv://{key}"
    );
    for (key, encoded) in [
        ("user:1:name", "user%3A1%3Aname"),
        ("user:1:name", "user:1:name"),
        ("a b/../c", "a%20b%2F..%2Fc"),
        ("Été", "%C3%89t%C3%A9"),
        ("100%", "100%25"),
        ("all", "%61ll"),
    ] {
        client.set(key, key);
        let uri = format!("kv://{encoded}");
        assert_eq!(read(&mut client, &uri), json!({"uri": uri, "mimeType": "text/plain", "text": key}));
    }
    for uri in ["kv://missing", "kv://", "file:///all", "kv://%ff"] {
        assert_eq!(client.request("resources/read", json!({"uri": uri}))["error"]["code"], -32002, "{uri}");
    }
    Host::open(folder.join("store.db")).run("SELECT kv_set('bytes', x'00ff')");
    assert_eq!(read(&mut client, "kv://bytes")["blob"], "AP8=");
}

#[test]
fn the_whole_store_comes_whole_or_not_at_all() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    assert_eq!(read(&mut client, "kv://all")["text"], "{}");
    client.set("b", "2");
    client.set("a", "1");
    assert_eq!(read(&mut client, "kv://all")["text"], r#"{"a":"1","b":"2"}"#);
    client.set("c", &"x".repeat(1 << 20));
    assert_has(
        text(&client.request("resources/read", json!({"uri": "kv://all"}))["error"]["message"]),
        "1048600 bytes",
    );
}

#[test]
fn keys_complete_as_the_user_types() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    for number in 0..101 {
        client.set(&format!("note/{number}"), "v");
    }
    let mut complete = |typed: &str| {
        let request = json!({"ref": {"type": "ref/resource", "uri": "kv://{key}"}, "argument": {"name": "key", "value": typed}});
        client.result("completion/complete", request)["completion"].clone()
    };
    assert_eq!(complete("note/10"), json!({"values": ["note/10", "note/100"], "hasMore": false}));
    let many = complete("no");
    assert!(items(&many["values"]).len() == 100 && many["hasMore"] == true);
}

#[test]
fn the_prompt_is_built_from_the_live_store_within_the_budget() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--max-bytes", "2000"]);
    assert_eq!(client.result("prompts/list", json!({}))["prompts"][0]["name"], "summarize_store");
    assert_has(&prompt(&mut client, json!({})), "The store is empty");
    client.set("garden/roses", "prune in March");
    assert_has(&prompt(&mut client, json!({})), "\"garden/roses\": \"prune in March\"");
    for number in 0..100 {
        client.set(&format!("filler/{number}"), &"words ".repeat(number));
    }
    let focused = prompt(&mut client, json!({"focus": "roses"}));
    assert_has(&focused, "Focus on: roses");
    assert_has(&focused, "prune in March");
    let shown = focused.lines().filter(|line| line.starts_with('"')).count();
    assert_has(&focused, &format!("{} of 101 entries were left out", 101 - shown));
    assert!(json!(focused).to_string().len() <= 2000);
    assert_eq!(client.request("prompts/get", json!({"name": "other"}))["error"]["code"], -32602);
}
