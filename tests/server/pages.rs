//! The memory page and the set-up page, over plain sockets. `tests/outside` has them in a browser.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::client::command;
use crate::support::host::Host;
use crate::support::owner::{owner, run};
use crate::support::web::{Response, Web, between, keys, read_response};
use crate::support::{Folder, assert_has};

/// Someone who has signed in.
struct Visitor<'a> {
    web: &'a Web,
    cookie: String,
}

impl<'a> Visitor<'a> {
    fn sign_in(web: &'a Web, api_key: &str) -> Self {
        let response = web.request("POST /memory", &[], &format!("action=sign-in&api_key=+{api_key}+"));
        Self { web, cookie: format!("Cookie: other=1; {}", between(&response.head, "set-cookie: ", ";")) }
    }

    fn get(&self, query: &str) -> Response {
        self.web.request(&format!("GET /memory?{query}"), &[&self.cookie], "")
    }

    fn token(&self) -> String {
        between(&self.get("erase=").body, "name=\"token\" value=\"", "\"").to_owned()
    }

    fn post(&self, query: &str, fields: &str) -> Response {
        self.web.request(
            &format!("POST /memory?{query}"),
            &[&self.cookie],
            &format!("token={}&{fields}", self.token()),
        )
    }

    fn post_and_follow(&self, query: &str, fields: &str) -> Response {
        self.get(between(&self.post(query, fields).head, "location: memory?", "\r"))
    }
}

const WRITES: [(&str, &str); 15] = [
    ("edit=home/a", "action=save&revision=2&value=typed"),
    ("new=", "action=save&revision=0&key=home/b&value=typed"),
    ("key=home/a", "action=delete&revision=2"),
    ("erase=home/a", "action=erase&revision=2"),
    ("key=home/a", "action=undo&revision=2&version=1"),
    ("history=home/a", "action=restore&revision=2&version=1"),
    ("key=work/a", "action=move-back&revision=3&to=home/b"),
    ("rename=home/a", "action=rename&revision=0&to=work/b"),
    ("rename=work/", "action=rename&revision=0&to=home/b/"),
    ("folder=", "action=move&revision=3&pick=work/a&pick=home/&to=work/b"),
    ("folder=", "action=delete&revision=3&pick=work/a&pick=home/a"),
    ("review=", "action=keep&revision=3&kept=work/a&pick=home/a"),
    ("folder=home/", "action=bring-back&revision=3"),
    ("rewind=home/", "action=rewind&revision=3&to=1"),
    ("erase=", "action=find-text&revision=0&text=private"),
];

/// At revision 3.
fn folder_with_entries() -> Folder {
    let folder = Folder::new();
    for (key, value) in [("home/a", "private earlier"), ("home/a", "private now"), ("work/a", "shared")] {
        run(&folder, &["set", key, value]);
    }
    folder
}

fn revision(folder: &Folder) -> String {
    Host::open(folder.join("store.db")).run("SELECT kv_revision()")
}

#[test]
fn a_key_has_exactly_its_rights_whatever_form_it_sends() {
    let folder = folder_with_entries();
    let scoped = keys(&folder, &["add", "scoped", "--prefix", "work/"]);
    let web = Web::start(&folder, &[]);
    let scoped = Visitor::sign_in(&web, &scoped);
    // A read-only key is shown no form, so it takes the token from a key that had its name.
    let with_header = |api_key| Visitor { web: &web, cookie: format!("X-API-Key: {api_key}") };
    let token = with_header(keys(&folder, &["add", "reader"])).token();
    keys(&folder, &["revoke", "reader"]);
    let reader = with_header(keys(&folder, &["add", "reader", "--read-only"]));
    for (query, fields) in WRITES {
        let form = format!("token={token}&{fields}");
        let refusal = web.request(&format!("POST /memory?{query}"), &[&reader.cookie], &form);
        assert_has(&refusal.body, "your access is read-only");
        for fields in [fields, &fields.replace("revision=2", "revision=0")] {
            let response = scoped.post(query, fields);
            assert!(
                response.status >= 400 && !response.body.contains("private"),
                "{fields}: {}",
                response.head
            );
        }
        assert_eq!(web.request(&format!("POST /memory?{query}"), &[], fields).status, 401);
    }
    assert_eq!(revision(&folder), "3");

    for query in ["folder=home", "q=now", "key=home/a", "history=home/a", "changes=", "review=", "brief=home"]
    {
        assert_has(&reader.get(query).body, "private");
        assert!(!scoped.get(query).body.contains("private"), "{query}");
        assert_eq!(web.request(&format!("GET /memory?{query}"), &[], "").status, 401);
    }
    for query in ["", "changes=", "key=work/home", "q=a"] {
        assert!(!scoped.get(query).body.contains("home/"), "{query}");
    }
    assert_eq!(scoped.post("edit=work/a", "action=save&revision=3&value=typed").status, 303);
    assert_has(&reader.get("changes=").body, "<bdi>scoped</bdi>");
}

#[test]
fn erasing_says_what_it_could_not_reach() {
    let folder = folder_with_entries();
    run(&folder, &["mv", "home/a", "work/moved"]);
    let api_key = keys(&folder, &["add", "scoped", "--prefix", "work/"]);
    let web = Web::start(&folder, &[]);
    let fields = format!("action=erase&revision={}", revision(&folder));
    let page = Visitor::sign_in(&web, &api_key).post_and_follow("erase=work/moved", &fields).body;
    assert_has(&page, "Erased here, but not everywhere");
    assert!(!page.contains("home/"));
}

#[test]
fn every_screen_shows_a_released_store_without_upgrading_it() {
    let folder = Folder::with_fixture("store-format-1.db", "store.db");
    let api_key = keys(&folder, &["add", "laptop"]);
    let web = Web::start(&folder, &[]);
    let visitor = Visitor::sign_in(&web, &api_key);
    for (query, shown) in [
        ("", "notes/"),
        ("folder=notes/", "Fridays"),
        ("q=deploying", "Fridays"),
        ("changes=", "notes/deploy"),
        ("changes=notes/&before=3", "notes/deploy"),
        ("key=notes/deploy&q=friday", "Fridays</mark>"),
        ("history=notes/deploy", "draft"),
        ("history=notes/deploy&from=1", "draft"),
        ("review=", "notes/deploy"),
        ("brief=notes/", "Fridays"),
        ("key=gone", "Bring it back"),
        ("edit=notes/deploy", "Fridays"),
        ("new=", "New entry"),
    ] {
        let response = visitor.get(query);
        assert_eq!(response.status, 200, "{query}");
        assert_has(&response.body, shown);
    }
    assert_eq!(Host::open(folder.join("store.db")).run("SELECT kv_config('format')"), "1");
}

#[test]
fn a_form_needs_its_own_sessions_token_and_origin() {
    let folder = folder_with_entries();
    let api_key = keys(&folder, &["add", "laptop"]);
    let web = Web::start(&folder, &[]);
    let (visitor, other) = (Visitor::sign_in(&web, &api_key), Visitor::sign_in(&web, &api_key));
    for (query, fields) in WRITES {
        for (token, header) in [
            (String::new(), "Origin: http://localhost:1"),
            (other.token(), "Sec-Fetch-Site: same-origin"),
            (visitor.token(), "Sec-Fetch-Site: same-site"),
            (visitor.token(), "Origin: https://other.example"),
            (visitor.token(), "Host: other.example"),
        ] {
            let line = format!("POST /memory?{query}");
            assert_eq!(
                web.request(&line, &[&visitor.cookie, header], &format!("token={token}&{fields}")).status,
                403
            );
        }
        visitor.get(&format!("{query}&token={}&{fields}", visitor.token()));
    }
    assert_eq!(revision(&folder), "3");
    let head = visitor.get("").head;
    for header in
        ["frame-ancestors 'none'", "default-src 'none'", "no-store", "referrer-policy: strict-origin"]
    {
        assert_has(&head, header);
    }
    assert_eq!(web.request("POST /mcp", &[&visitor.cookie], "{}").status, 401);
}

#[test]
fn a_session_ends_with_its_key_or_a_sign_out_and_hands_back_unsaved_text() {
    let folder = folder_with_entries();
    let api_key = keys(&folder, &["add", "laptop"]);
    let web = Web::start(&folder, &[]);
    let (leaving, staying) = (Visitor::sign_in(&web, &api_key), Visitor::sign_in(&web, &api_key));
    leaving.post("", "action=sign-out");
    assert_eq!((leaving.get("").status, staying.get("").status), (401, 200));
    assert_eq!(web.request("GET /memory", &[&format!("Authorization: Bearer {api_key}")], "").status, 200);
    let over_tls = web.request(
        "POST /memory",
        &["Origin: https://localhost"],
        &format!("action=sign-in&api_key={api_key}"),
    );
    assert_has(&over_tls.head, "; secure");

    let form = format!("token={}&action=save&revision=2&value=my+draft", staying.token());
    keys(&folder, &["revoke", "laptop"]);
    let response = web.request("POST /memory?edit=home/a", &[&staying.cookie], &form);
    assert!(response.status == 401 && response.body.contains("my draft"), "{}", response.body);
    assert!(!web.server.log().contains(&api_key) && !web.server.log().contains("home/a"));
}

#[test]
fn saving_keeps_a_values_type_and_expiry() {
    let folder = Folder::new();
    let host = Host::open(folder.join("store.db"));
    host.run("SELECT kv_set('n', 1, 600), kv_set('b', x'00'), kv_set('z', 'a' || char(0)), kv_set('t', '1')");
    let api_key = keys(&folder, &["add", "laptop"]);
    let web = Web::start(&folder, &[]);
    let visitor = Visitor::sign_in(&web, &api_key);
    for (key, revision, status) in [("n", 1, 400), ("b", 2, 400), ("z", 3, 400), ("t", 0, 409)] {
        let response =
            visitor.post(&format!("edit={key}"), &format!("action=save&revision={revision}&value=my+draft"));
        assert!(response.status == status && response.body.contains("my draft"), "{key}: {}", response.head);
    }
    assert_eq!(visitor.post("new=", "action=save&revision=0&key=t&value=x").status, 409);
    visitor.post("edit=n", "action=save&revision=1&value=9007199254740993");
    visitor.post("edit=t", "action=save&revision=4&value=2");
    assert_eq!(
        host.run("SELECT quote(value), expires_at > 0 FROM kv WHERE key IN ('n', 't') ORDER BY key"),
        "9007199254740993|1; '2'|NULL"
    );
}

#[test]
fn long_lists_and_histories_come_in_pages_that_miss_nothing() {
    let folder = Folder::new();
    let host = Host::open(folder.join("store.db"));
    host.run(
        "SELECT kv_config('history_days', 30);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120)
         INSERT INTO kv SELECT i, 0 FROM n UNION ALL SELECT i || '/a', 0 FROM n UNION ALL SELECT i || '/b/c', 0 FROM n",
    );
    (0..24).for_each(|_| drop(host.run("SELECT kv_incr('1')")));
    let web = Web::start(&folder, &["--no-auth"]);
    for (first, row, count) in [
        ("memory", "class=\"entry\"", 120),
        ("memory", "<small>2 entries", 120),
        ("memory?changes=", "class=\"change\"", 384),
        ("memory?history=1", "<b>Revision ", 25),
    ] {
        let (mut next, mut found) = (Some(first.to_owned()), 0);
        while let Some(link) = next {
            let page = web.request(&format!("GET /{link}"), &[], "").body;
            found += page.matches(row).count();
            next = page
                .split_once("rel=\"next\" href=\"")
                .map(|(_, rest)| rest.split(['"', '#']).next().unwrap().replace("&amp;", "&"));
        }
        assert_eq!(found, count, "{first}");
    }
}

#[test]
fn open_serves_the_page_only_under_its_token() {
    use std::io::Write;

    use crate::support::eventually;

    struct Stopped(std::process::Child);
    impl Drop for Stopped {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    let folder = folder_with_entries();
    let browser = folder.script("browser", "echo $1 > opened");
    let mut open = owner(&folder, &["open"]);
    let mut open =
        Stopped(open.env("BROWSER", browser).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let url = BufReader::new(open.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (address, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let get = |path: &str, host: &str| {
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        stream.write_all(format!("GET /{path} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
        read_response(BufReader::new(stream))
    };
    assert_has(&get(&format!("{path}?key=home/a"), address).body, "private now");
    assert_eq!(get(path, "other.example").status, 403);
    for path in ["", "memory", "mcp", "0123/memory"] {
        assert_eq!(get(path, address).status, 403, "{path}");
    }

    eventually(|| std::fs::read(folder.join("opened")).is_ok_and(|line| line.ends_with(b"\n")));
    let opened = std::fs::read_to_string(folder.join("opened")).unwrap();
    let ticket = opened.trim().rsplit('/').next().unwrap();
    assert!(!path.contains(ticket));
    assert_has(&get(ticket, address).head, &format!("location: /{path}"));
    assert_eq!(get(ticket, address).status, 403);
}

#[test]
fn the_set_up_page_gives_the_address_that_clients_use() {
    let folder = Folder::new();
    for (allowed, host, url) in [
        ("kv.example.com", "127.0.0.1:PORT", "https://kv.example.com/mcp"),
        ("kv.example.com:8443", "kv.example.com", "https://kv.example.com:8443/mcp"),
        ("http://kv.example.com/team/", "127.0.0.1:PORT", "http://kv.example.com/team/mcp"),
        ("box", "box:PORT", "http://box:PORT/mcp"),
    ] {
        let web = Web::start(&folder, &["--allow-host", allowed]);
        let [host, url] =
            [host, url].map(|text| text.replace("PORT", web.address.rsplit(':').next().unwrap()));
        assert_has(&web.request("GET /", &[&format!("Host: {host}")], "").body, &format!(">{url}</pre>"));
    }
    let config = ["config", "claude-desktop", "--http", "0.0.0.0:80", "--allow-host", "http://box/kv"];
    let printed: serde_json::Value =
        serde_json::from_slice(&command(&folder, &config).output().unwrap().stdout).unwrap();
    let arguments = printed["mcpServers"]["sqlite-kv"]["args"].as_array().unwrap();
    assert_eq!(arguments[2..4], [json!("http://box/kv/mcp"), json!("--allow-http")]);
}

#[test]
fn the_set_up_page_is_true_of_its_server() {
    let folder = Folder::new();
    let page = |arguments| Web::start(&folder, arguments).request("GET /", &[], "").body;
    let usual = page(&[]);
    assert!(
        ["owner for a key", "add NAME --keys &lt;FILE&gt;", "Remember that"]
            .iter()
            .all(|part| usual.contains(part))
    );
    let without_keys = page(&["--no-auth"]);
    assert!(["keys add", "--read-only", "Bearer"].iter().all(|part| !without_keys.contains(part)));
    assert!(!page(&["--read-only"]).contains("Remember that"));
    assert_has(&Web::start(&folder, &[]).request("POST /register", &[], "{}").body, "wrong or revoked");
}
