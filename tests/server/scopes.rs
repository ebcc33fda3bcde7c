//! `--prefix`, on a server and on its keys.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::client::{Client, items, text};
use crate::support::host::Host;
use crate::support::random_sql::pick;
use crate::support::twins::{self, FOLDERS};
use crate::support::web::{Web, keys, read_response};
use crate::support::{Folder, assert_has, pause, scaled};

/// Beside [`twins::reads`]: the ways to the storage, and mistakes whose errors name things.
const OTHER_SQL: [&str; 16] = [
    "SELECT * FROM kv_data",
    "SELECT count(*) FROM kv_timeline",
    "SELECT * FROM kv_meta",
    "SELECT * FROM (SELECT 'zebra' AS key) NATURAL JOIN kv_data",
    "SELECT sum(ncell) FROM dbstat",
    "SELECT * FROM pragma_page_count, pragma_freelist_count",
    "SELECT * FROM sqlite_stat1",
    "SELECT name, sql FROM sqlite_master",
    "SELECT kv_within(NULL), count(*) FROM kv",
    "SELECT kv_scope('work/in/')",
    "SELECT kv_config('tidy_due')",
    "SELECT text FROM kv_unembedded",
    "SELECT key, score FROM kv_search('deploy kuberentes')",
    "SELECT key FROM kv WHERE key = 'Zebra' OR value = 'Deploy'",
    "SELECT sum(value), avg(key) FROM kv WHERE updated_at < '2001-01-01'",
    "SELECT kye FROM kv",
];

/// A server on a store of its own, with what the owner does outside the scope.
struct Twin {
    client: Client,
    owner: Host,
    outside: Rng,
    /// The store's revision after each step.
    revisions: Vec<i64>,
    _folder: Folder,
}

impl Twin {
    fn start(seed: u64, notes: u64, is_also_a_database: bool) -> Self {
        let (folder, mut outside) = (Folder::new(), Rng::with_seed(seed));
        Client::start(&folder, &[]).finish();
        let databases: &[&str] = if is_also_a_database { &["memory=store.db"] } else { &[] };
        let client =
            Client::start(&folder, &[&["--prefix", FOLDERS[0], "--prefix", FOLDERS[1]], databases].concat());
        let owner = Host::open(folder.join("store.db"));
        owner.run("PRAGMA synchronous = OFF; SELECT kv_config('vector_model', 'toy')");
        owner.run(&format!("{}; ANALYZE", twins::filler(&mut outside, notes)));
        Self { client, owner, outside, revisions: vec![0], _folder: folder }
    }

    fn write(&mut self, inside: &str) {
        let _ = self.owner.attempt(&twins::write_outside(&mut self.outside));
        let _ = self.owner.attempt(inside);
        self.revisions.push(self.owner.run("SELECT kv_revision()").parse().unwrap());
    }

    /// Every page of the answer to a request. `since` and `as_of` are given as steps.
    fn ask(&mut self, method: &str, mut params: Value) -> Vec<Value> {
        for name in ["since", "as_of"] {
            if let Some(step) = params["arguments"][name].as_u64() {
                params["arguments"][name] = self.revisions[step as usize].into();
            }
        }
        let mut pages = Vec::new();
        loop {
            let mut reply = self.client.request(method, params.clone());
            let cursor = reply["result"]["structuredContent"]["next_cursor"].clone();
            if reply["result"]["structuredContent"].is_object() {
                reply = reply["result"]["structuredContent"].take();
            }
            pages.push(without_revisions_and_times(reply));
            if cursor.is_null() {
                return pages;
            }
            params["arguments"]["cursor"] = cursor;
        }
    }
}

fn without_revisions_and_times(value: Value) -> Value {
    const VARYING: [&str; 7] =
        ["id", "revision", "next_cursor", "updated_at", "ended_at", "at", "elapsed_ms"];
    match value {
        Value::String(text) => twins::without_revisions(&text).into(),
        Value::Array(items) => items.into_iter().map(without_revisions_and_times).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, _)| !VARYING.contains(&name.as_str()));
            kept.map(|(name, value)| (name, without_revisions_and_times(value))).collect()
        }
        other => other,
    }
}

/// It fails on a tool that it does not know, so that a new one is not left out.
fn arguments_for(tool: &str, random: &mut Rng, step: usize) -> Value {
    let (key, prefix, words) = (twins::any_key(random), twins::any_prefix(random), twins::words(random));
    let (earlier, limit) = (random.usize(..=step), random.usize(2..9));
    let reads = twins::reads(key);
    let sql = if random.bool() { &reads[random.usize(..reads.len())] } else { pick(random, &OTHER_SQL) };
    match (tool, random.bool()) {
        ("kv_set", append) => json!({"key": key, "value": words, "append": append}),
        ("kv_get", true) => json!({"key": key}),
        ("kv_get", false) => {
            json!({"key": pick(random, &["work/plan", "health/deplyo", "zebr", "deploy", "WORK/A"])})
        }
        ("kv_edit", _) => json!({"key": key, "old": words, "new": "edited"}),
        ("kv_move", true) => json!({"from": key, "to": twins::any_key(random)}),
        ("kv_move", false) => json!({"from": prefix, "to": twins::any_prefix(random)}),
        ("kv_delete", purge) if random.u8(..4) > 0 => json!({"key": key, "purge": purge}),
        ("kv_delete", purge) => json!({"prefix": prefix, "purge": purge}),
        ("kv_list", recent) => {
            json!({"prefix": prefix, "recent": recent, "values": random.bool(), "limit": limit})
        }
        ("kv_search", true) => json!({"query": words, "limit": limit}),
        ("kv_search", false) => json!({"query": words, "prefix": prefix}),
        ("kv_history", true) => json!({"key": key}),
        ("kv_history", false) => json!({"limit": limit * 3}),
        ("kv_restore", true) => json!({"key": key}),
        ("kv_restore", false) => json!({"prefix": prefix, "as_of": earlier, "dry_run": random.bool()}),
        ("kv_changes", true) => json!({"since": earlier, "prefix": prefix}),
        ("kv_changes", false) => json!({"limit": limit}),
        ("kv_query", _) => json!({"sql": sql, "limit": limit * 5}),
        ("query_database", true) => json!({"sql": sql, "question": words}),
        ("query_database", false) => json!({"question": format!("which key has {words} or {key}?")}),
        ("get_schema", true) => json!({}),
        ("get_schema", false) => {
            json!({"tables": [pick(random, &["kv", "kv_history", "kv_data", "dbstat"])]})
        }
        ("explain_sql", true) => json!({"sql": sql}),
        ("explain_sql", false) => json!({"sql": format!("DELETE FROM kv WHERE key >= '{key}'")}),
        _ => panic!("give {tool} its arguments here"),
    }
}

fn requests(tools: &[String], random: &mut Rng, step: usize) -> Vec<(&'static str, Value)> {
    let completed = json!({"name": "key", "value": twins::any_prefix(random)});
    let mut requests = vec![
        ("resources/read", json!({"uri": "kv://all"})),
        ("resources/read", json!({"uri": format!("kv://{}", twins::any_key(random))})),
        ("prompts/get", json!({"name": "summarize_store", "arguments": {"focus": twins::words(random)}})),
        (
            "completion/complete",
            json!({"ref": {"type": "ref/resource", "uri": "kv://{key}"}, "argument": completed}),
        ),
    ];
    for tool in tools {
        requests.push(("tools/call", json!({"name": tool, "arguments": arguments_for(tool, random, step)})));
    }
    requests
}

#[test]
fn two_stores_that_differ_only_outside_the_scope_give_the_same_replies() {
    for seed in 0..scaled(2) as u64 {
        // Every other time, the store's file is also given as a DATABASE.
        let mut twins =
            [(1, 5), (2, 2100)].map(|(number, notes)| Twin::start(seed * 10 + number, notes, seed % 2 == 1));
        let (tools, mut random) = (twins[0].client.tool_names(), Rng::with_seed(seed));
        let (mut asked, mut failed) = (0, 0);
        for step in 0..25 {
            for _ in 0..3 {
                let inside = twins::write_inside(&mut random);
                twins.iter_mut().for_each(|twin| twin.write(&inside));
            }
            for (method, params) in requests(&tools, &mut random, step * 3) {
                let [few, many] = twins.each_mut().map(|twin| twin.ask(method, params.clone()));
                assert_eq!(few, many, "seed {seed}, step {step}: {params}");
                asked += 1;
                failed += usize::from(few[0]["result"]["isError"] == true || few[0]["error"].is_object());
            }
        }
        assert!(failed > asked / 10 && failed < asked / 2, "{failed} of {asked} failed");
    }
}

fn instructions(web: &Web, key: &str) -> String {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let reply: Value = serde_json::from_str(&web.rpc(key, "initialize", hello).body).unwrap();
    text(&reply["result"]["instructions"]).to_owned()
}

#[test]
fn keys_with_different_scopes_take_turns_on_one_server() {
    let folder = Folder::new();
    let callers = [("blog", &["--prefix", "blog"][..]), ("work", &["--prefix", "work/"]), ("owner", &[])]
        .map(|(name, options)| (name, keys(&folder, &[&["add", name, "--rate", "9999"], options].concat())));
    let web = Web::start(&folder, &[]);
    for (name, key) in &callers {
        for (own_name, value) in [("a", "first"), ("a", "deploy"), ("b", "deploy")] {
            web.call(key, "kv_set", json!({"key": format!("{name}/{own_name}"), "value": value})).unwrap();
        }
    }
    let reads = [
        ("kv_list", json!({})),
        ("kv_search", json!({"query": "deploy"})),
        ("kv_history", json!({})),
        ("kv_changes", json!({})),
        ("kv_query", json!({"sql": "SELECT key FROM kv"})),
        ("query_database", json!({"sql": "SELECT key FROM kv_history"})),
    ];
    for (tool, arguments) in reads.iter().cycle().take(reads.len() * 2) {
        for (name, key) in &callers {
            let reply = web.call(key, tool, arguments.clone()).unwrap().to_string();
            for (other, _) in &callers {
                let may_see = other == name || *name == "owner";
                assert_eq!(reply.contains(&format!("{other}/a")), may_see, "{name}, {tool}: {reply}");
                let found = web.call(key, "kv_get", json!({"key": format!("{other}/a")})).unwrap();
                assert_eq!(found["found"], may_see);
            }
        }
    }

    let [(_, blog), (_, work), (_, owner)] = &callers;
    for (tool, mut arguments) in [("kv_list", json!({"limit": 1})), ("kv_history", json!({"limit": 1}))] {
        arguments["cursor"] = web.call(owner, tool, arguments.clone()).unwrap()["next_cursor"].take();
        let page = web.call(work, tool, arguments).unwrap().to_string();
        assert!(!page.contains("blog/") && !page.contains("owner/"), "{page}");
    }
    for (tool, arguments) in [
        ("kv_set", json!({"key": "blogger", "value": "x"})),
        ("kv_move", json!({"from": "blog/a", "to": "work/c"})),
        ("kv_move", json!({"from": "work/", "to": "blog/in/"})),
        ("kv_delete", json!({"key": "work/a", "purge": true})),
        ("kv_delete", json!({"prefix": "work/"})),
        ("kv_restore", json!({"prefix": "work/", "as_of": 0})),
    ] {
        assert_has(
            &web.call(blog, tool, arguments).unwrap_err(),
            "outside your scope; you may write under blog/",
        );
    }
    assert_has(&instructions(&web, blog), "only these folders of it: blog/.");
    assert!(!instructions(&web, owner).contains("blog/"));
}

#[test]
fn writes_that_share_a_commit_each_keep_to_their_own_scope() {
    let folder = Folder::new();
    let callers = ["a", "b"].map(|name| (name, keys(&folder, &["add", name, "--prefix", name])));
    let web = Web::start(&folder, &[]);
    // While the lock is held, the writes queue up.
    let other_program = Host::open(folder.join("store.db"));
    other_program.run("BEGIN IMMEDIATE");
    let mut sent = Vec::new();
    for number in 0..24 {
        let ((name, key), target) = (&callers[number % 2], ["a", "b"][number / 2 % 2]);
        let params =
            json!({"name": "kv_set", "arguments": {"key": format!("{target}/{number}"), "value": name}});
        let message = json!({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params});
        sent.push((*name == target, web.send_rpc(key, &message)));
    }
    pause(200);
    other_program.run("COMMIT");
    for (is_own, response) in sent {
        assert_eq!(read_response(response).body.contains("stored"), is_own);
    }
    assert_eq!(other_program.run("SELECT count(*), sum(key GLOB value || '/*') FROM kv"), "12|12");
}

#[test]
fn a_keys_scope_adds_to_the_servers() {
    let folder = Folder::new();
    folder.database("shop.db", "CREATE TABLE orders(id)");
    folder.database("payroll.db", "CREATE TABLE staff(id)");
    let wide = keys(&folder, &["add", "wide", "--prefix", "work, team/a/", "--database", "crm, shop"]);
    let apart = keys(&folder, &["add", "apart", "--prefix", "health/"]);
    let web = Web::start(&folder, &["--prefix", "work/in/", "--prefix", "team/", "shop.db", "payroll.db"]);
    Host::open(folder.join("store.db")).run(
        "INSERT INTO kv VALUES ('work/1', 1), ('work/in/1', 1), ('team/1', 1), ('team/a/1', 1), ('health/1', 1)",
    );
    assert_eq!(web.call(&wide, "kv_list", json!({})).unwrap()["keys"], json!(["team/a/1", "work/in/1"]));
    let told = instructions(&web, &wide);
    assert!(
        told.contains("team/a/, work/in/") && told.contains("shop") && !told.contains("payroll"),
        "{told}"
    );

    assert_eq!(web.call(&apart, "kv_list", json!({})).unwrap()["keys"], json!([]));
    assert_eq!(web.call(&apart, "kv_query", json!({"sql": "SELECT * FROM kv"})).unwrap()["rows"], json!([]));
    assert_has(
        &web.call(&apart, "kv_set", json!({"key": "health/1", "value": "x"})).unwrap_err(),
        "no folder",
    );
    // A file with no store has nothing to keep from a scope.
    web.call(&apart, "query_database", json!({"sql": "SELECT count(*) FROM dbstat"})).unwrap();
}

#[test]
fn a_copy_of_the_store_that_is_given_as_a_database_is_scoped_too() {
    let folder = Folder::new();
    folder.database("shop.db", "CREATE TABLE orders(id)");
    Host::open(folder.join("backup.db")).run("INSERT INTO kv VALUES ('work/a', 1), ('health/b', 2)");
    let mut client = Client::start(&folder, &["--prefix", "work/", "shop.db", "backup.db"]);
    let rows = client.call("query_database", json!({"database": "backup", "sql": "SELECT key FROM kv"}));
    assert_eq!(rows["rows"], json!([["work/a"]]));
    for sql in ["SELECT key FROM backup.kv_data", "SELECT ncell FROM dbstat('backup'), backup.sqlite_master"]
    {
        assert_has(&client.query_error(sql), "refused");
    }
}

#[test]
fn a_waiting_follower_is_woken_only_by_its_own_folders() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--prefix", "work/"]);
    let owner = Host::open(folder.join("store.db"));
    owner.run("SELECT kv_set('health/a', 1)");
    let waiting = client.send_call("kv_changes", json!({"since": 1, "wait_seconds": 50}));
    owner.run("SELECT kv_set('workshop', 1), kv_purge('health/a')");
    pause(300);
    owner.run("SELECT kv_set('work/a', 1)");
    let woken = client.outcome(waiting).unwrap();
    assert_eq!(
        items(&woken["changes"]).iter().map(|change| text(&change["key"])).collect::<Vec<_>>(),
        ["work/a"]
    );
}

#[test]
fn lessons_reach_a_scope_that_can_neither_list_nor_write_them() {
    let folder = Folder::new();
    std::fs::create_dir(folder.join("other")).unwrap();
    for name in ["shop.db", "other/shop.db"] {
        folder.database(name, "CREATE TABLE orders(total)");
    }
    Client::start(&folder, &["shop.db"]).set("schema/shop/orders/total", "in cents");
    let mut client = Client::start(&folder, &["--prefix", "work/", "shop.db"]);
    assert_has(&client.call("get_schema", json!({})).to_string(), "in cents");
    assert_eq!(client.call("kv_list", json!({}))["keys"], json!([]));
    // This file is taught under another name, which the refusal has no reason to give.
    let mut client = Client::start(&folder, &["--prefix", "work/", "other/shop.db"]);
    assert_has(
        &client.error("kv_set", json!({"key": "schema/shop/orders", "value": "x"})),
        "outside your scope",
    );
}
