//! Inputs within the limits on size, whose errors or pages would be many times as large.

use serde_json::json;

use crate::support::client::{Client, call_as_text, text};
use crate::support::web::{Web, keys, read_response};
use crate::support::{Folder, assert_has};

#[track_caller]
fn assert_little_memory(_server: &Client) {
    #[cfg(target_os = "linux")]
    assert!(crate::support::processes::peak_megabytes(_server.process.id()) < 150);
}

#[test]
fn a_long_text_in_the_wrong_place_is_refused_and_not_quoted() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    // Rust's debug form of this character has six bytes.
    let long = format!("\"{}\"", "\u{7f}".repeat(12 << 20));
    for (arguments, meta) in [(&*long, "{}"), ("{}", &*long)] {
        client.send_bytes(call_as_text(90, "kv_list", arguments, meta).as_bytes());
        assert_has(text(&client.reply(90)["error"]["message"]), "1 MiB outside");
    }
    client.send_bytes(format!("{long}\n").as_bytes());
    assert_has(text(&client.receive(|_| true)["error"]["message"]), "1 MiB outside");
    assert_has(&client.error("kv_list", json!({"prefix": "x".repeat(1 << 20)})), "prefix has over");
    assert_little_memory(&client);
}

#[test]
fn the_page_compares_notes_of_very_many_lines_in_little_memory() {
    let folder = Folder::new();
    let key = keys(&folder, &["add", "laptop"]);
    let web = Web::start(&folder, &[]);
    let set = |name, value: String| web.call(&key, "kv_set", json!({"key": name, "value": value})).unwrap();
    let header = format!("Authorization: Bearer {key}");
    for line in ["a\n", "b\n"] {
        set("rewritten", line.repeat(400_000));
    }
    let requests: Vec<_> =
        (0..4).map(|_| web.send("GET /memory?history=rewritten", &[&header], "")).collect();
    let readers: Vec<_> =
        requests.into_iter().map(|request| std::thread::spawn(|| read_response(request))).collect();
    for reader in readers {
        assert_has(&reader.join().unwrap().body, "too large to compare");
    }
    assert_little_memory(&web.server);

    for middle in ["before", "after"] {
        set("edited", format!("{0}{middle}\n{0}", "a\n".repeat(50_000)));
    }
    assert_has(&web.request("GET /memory?history=edited", &[&header], "").body, "before");
}

#[test]
fn the_page_does_not_send_back_a_text_far_over_the_limit() {
    let folder = Folder::new();
    let web = Web::start(&folder, &[]);
    let form = |quotes| format!("action=save&value={}", "\"".repeat(quotes));
    let refused = web.request("POST /memory?edit=a", &[], &form(7 << 20));
    assert_eq!((refused.status, refused.body.len() < 100_000), (413, true));
    assert_has(&web.request("POST /memory?edit=a", &[], &form(3)).body, "&quot;&quot;&quot;");
    assert_little_memory(&web.server);
}
