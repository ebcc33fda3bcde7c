//! The owner's commands, other than export and import.

use std::process::Stdio;

use serde_json::json;

use crate::support::client::{Client, command, items, refusal};
use crate::support::host::Host;
use crate::support::owner::{fails, json, owner, run, with_input};
use crate::support::{Folder, assert_has};

fn store(folder: &Folder) -> Host {
    Host::open(folder.join("store.db"))
}

#[test]
fn the_owner_sees_and_corrects_what_a_client_stored() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    client.set("shop/deploy", "We deploy on Fridays.");
    client.set("shopping", "milk\nbread");

    assert_eq!(run(&folder, &["ls"]), "shop/deploy  We deploy on Fridays.\nshopping     milk bread\n");
    assert_eq!(items(&json(&folder, &["ls", "shop"])).len(), 1);
    assert_eq!(json(&folder, &["ls", "none/"]), json!([]));
    assert_eq!(json(&folder, &["search", "when", "deployed"])[0]["key"], "shop/deploy");

    run(&folder, &["set", "shop/deploy", "- We deploy on Thursdays."]);
    assert_eq!(client.call("kv_get", json!({"key": "shop/deploy"}))["updated_by"], "command line");
    assert_has(
        &run(&folder, &["log", "shop/deploy"]),
        "  - We deploy on Fridays.\n  + - We deploy on Thursdays.\n",
    );
    assert_has(&run(&folder, &["undo", "shop/deploy", "--dry-run"]), "would restore");
    run(&folder, &["undo", "shop/deploy"]);
    assert_eq!(client.get("shop/deploy"), "We deploy on Fridays.");

    assert_eq!(json(&folder, &["mv", "shop/", "store/"])["moved"], 1);
    assert_has(&run(&folder, &["log"]), "command line  moved    shop/deploy -> store/deploy");
    assert_has(&fails(&folder, 1, &["rm", "store"]), "there is the folder \"store/\"");
    assert_has(&run(&folder, &["rm", "store/"]), "undo store/ --as-of 6");
    assert_has(&fails(&folder, 2, &["undo", "store/"]), "--as-of");
    run(&folder, &["undo", "store/", "--as-of", "6"]);
    assert_eq!(client.get("store/deploy"), "We deploy on Fridays.");

    run(&folder, &["rm", "--purge", "store/deploy"]);
    assert_has(&fails(&folder, 1, &["log", "store/deploy"]), "there is no");
    assert_has(&fails(&folder, 1, &["get", "shoping"]), "Did you mean \"shopping\"?");
}

#[test]
fn set_and_get_carry_exact_bytes_through_pipes() {
    let folder = Folder::new();
    for bytes in [&b""[..], b"no end", b"\xef\xbb\xbfa\r\nb\r\n", b"a\0b\x1b[2J", b"\xff\xfe\x00"] {
        assert!(with_input(owner(&folder, &["set", "k"]), bytes).status.success());
        assert_eq!(owner(&folder, &["get", "k"]).output().unwrap().stdout, bytes);
    }
    store(&folder).run("SELECT kv_set('n', 9007199254740993), kv_set('large', printf('%.*c', 2000000, 'x'))");
    assert_eq!(run(&folder, &["get", "n"]), "9007199254740993");
    assert_eq!(run(&folder, &["get", "large"]).len(), 2_000_000);
    assert_eq!(with_input(owner(&folder, &["set", "k"]), &[b'x'; 1 << 21]).status.code(), Some(2));
}

#[test]
fn commands_that_add_nothing_create_no_store() {
    let folder = Folder::new();
    let commands: [&[&str]; 8] = [
        &["ls"],
        &["get", "a"],
        &["search", "a"],
        &["log"],
        &["export", "out"],
        &["rm", "a"],
        &["mv", "a", "b"],
        &["undo", "a"],
    ];
    for arguments in commands {
        assert_has(&fails(&folder, 1, arguments), "there is no store");
        assert_has(&refusal(command(&folder, arguments)), "there is no store");
    }
    fails(&folder, 2, &["import", "nope"]);
    fails(&folder, 2, &["set", "a", "b", "--ttl", "nan"]);
    for editor in ["echo", "no-such-editor"] {
        owner(&folder, &["edit", "a"]).env("EDITOR", editor).output().unwrap();
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);

    folder.database("store.db", "CREATE TABLE t(a)");
    let before = std::fs::read(folder.join("store.db")).unwrap();
    for arguments in [&["undo", "a", "--dry-run"][..], &["rm", "a"], &["mv", "a", "b"]] {
        assert_has(&fails(&folder, 1, arguments), "check --db");
    }
    assert_eq!(std::fs::read(folder.join("store.db")).unwrap(), before);
}

#[test]
fn a_mistyped_option_is_not_stored_as_the_value() {
    let folder = Folder::new();
    assert_has(&fails(&folder, 2, &["set", "a", "--jsno"]), "no option `--jsno`");
    for arguments in [&["--", "--jsno"][..], &["-5"], &["---"], &["--force is dangerous"]] {
        run(&folder, &[&["set", "a"], arguments].concat());
        assert_eq!(run(&folder, &["get", "a"]), arguments[arguments.len() - 1]);
    }
}

#[cfg(unix)]
#[test]
fn a_printed_undo_command_works_for_any_key() {
    let folder = Folder::new();
    for key in ["-x", "a\tb\n'é\\", "it's $HOME", "-f/"] {
        let entry = if key.ends_with('/') { format!("{key}a") } else { key.into() };
        run(&folder, &["set", "--", &entry, "kept"]);
        let said = run(&folder, &["rm", "--", key]);
        let undo = said.lines().next().unwrap().split_once("To undo that: sqlite-kv-mcp").unwrap().1;
        let mut shell = std::process::Command::new("bash");
        shell.args(["-c", &format!("\"$0\"{undo}"), crate::support::SERVER]).current_dir(folder.path());
        assert!(shell.output().unwrap().status.success(), "{said}");
        assert_eq!(run(&folder, &["get", "--", &entry]), "kept");
    }
}

#[test]
fn a_failure_has_its_status_and_speaks_of_commands() {
    let folder = Folder::new();
    store(&folder).run("SELECT kv_set('b', 1), kv_set('large', printf('%.*c', 2000000, 'x'))");
    std::fs::write(folder.join("junk.txt"), "some text").unwrap();
    assert_eq!(json(&folder, &["log"])[1]["key"], "b");
    assert_eq!(json(&folder, &["log", "large"])[0]["is_too_large"], true);
    for (arguments, status, advice) in [
        (&["search", "x"][..], 2, "a server turns it on"),
        (&["undo", "nope"], 1, "there is no \"nope\""),
        (&["list"], 2, "did you mean"),
        (&["--db", "store.db", "ls"], 2, "put `ls` first"),
        (&["edit", "large"], 2, "`sqlite-kv-mcp get`"),
        (&["mv", "b", "b"], 2, "give another new name"),
        (&["ls", "--db", "junk.txt"], 2, "no store; check --db"),
    ] {
        assert_has(&fails(&folder, status, arguments), advice);
    }
    let revision = store(&folder).run("SELECT kv_revision()");
    let output = owner(&folder, &["undo", "as_of/", "--as-of", &revision]).output().unwrap();
    assert_has(&String::from_utf8(output.stderr).unwrap(), "nothing in \"as_of/\" differs");
}

#[test]
fn stored_escape_sequences_are_printed_as_text() {
    let folder = Folder::new();
    let (key, text) = ("a/\x1b]0;x\x07\nforged", "word \x1b[2J \u{9b}2J \u{202e}\r");
    run(&folder, &["set", "a/b", "c"]);
    let host = store(&folder);
    host.query_one("SELECT kv_author(?2), kv_set(?1, ?2)", [key, text], |_| Ok(())).unwrap();
    let commands: [&[&str]; 6] =
        [&["ls"], &["search", "word"], &["log"], &["log", key], &["undo", key, "--dry-run"], &["rm", key]];
    for arguments in commands {
        for printed in [run(&folder, &[arguments, &["--json"]].concat()), {
            host.query_one("SELECT kv_set(?1, ?2)", [key, text], |_| Ok(())).unwrap();
            run(&folder, arguments)
        }] {
            assert!(!printed.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}', '\r']), "{printed:?}");
            assert!(!printed.is_empty() && !printed.contains("\nforged"), "{printed:?}");
        }
    }
    assert_eq!(json(&folder, &["log", key])[0]["value"], text);
    assert!(!fails(&folder, 1, &["get", key]).contains('\x1b'));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    run(&folder, &["set", "a", "b"]);
    for arguments in [&["ls"][..], &["ls", "--json"], &["get", "a"], &["log"], &["log", "a"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = owner(&folder, arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn the_log_is_newest_first_and_goes_past_purges_to_where_history_starts() {
    let folder = Folder::new();
    let host = store(&folder);
    host.run("SELECT kv_set('early', 0), kv_set('secret/0', 0); SELECT kv_config('history_days', 30)");
    for number in 1..=40 {
        host.run(&format!("SELECT kv_set('n/{number}', 0), kv_set('secret/{number}', 0)"));
        if number % 7 == 0 {
            host.run(&format!("SELECT kv_purge('secret/{}')", number - 7));
        }
    }
    host.run("SELECT kv_purge_folder('secret/')");
    for (name, limit) in [("", 1), ("", 5), ("", 39), ("", 100), ("n", 12)] {
        let log = json(&folder, &["log", name, "--limit", &limit.to_string()]);
        let keys: Vec<_> = items(&log).iter().map(|change| change["key"].clone()).collect();
        assert_eq!(keys, (1..=40).rev().take(limit).map(|number| format!("n/{number}")).collect::<Vec<_>>());
    }
}

#[test]
fn a_mistyped_command_suggests_the_right_one() {
    let folder = Folder::new();
    for (typed, meant) in
        [("list", "ls"), ("exprot", "export"), ("Search", "search"), ("delte", "rm"), ("setup", "connect")]
    {
        assert_has(
            &refusal(command(&folder, &[typed, "--json"])),
            &format!("did you mean `sqlite-kv-mcp {meant}`"),
        );
    }
    assert_has(&refusal(command(&folder, &["--db", "a.db", "ls"])), "put `ls` first");
    assert_has(&refusal(command(&folder, &["xyzzy"])), "--help");

    folder.database("list", "CREATE TABLE t(a)");
    assert_eq!(Client::start(&folder, &["list"]).query("SELECT count(*) FROM t")["rows"], json!([[0]]));
}

mod editing {
    use std::process::Output;

    use super::*;
    use crate::support::SERVER;

    /// The editor saves the text, if there is one, and then runs the command.
    fn edit(folder: &Folder, key: &str, text: Option<&str>, then: &str) -> Output {
        let mut save = "";
        if let Some(text) = text {
            std::fs::write(folder.join("typed"), text).unwrap();
            save = if cfg!(windows) { "type typed > $1" } else { "cat typed > $1" };
        }
        let editor = folder.script("editor", &format!("{save}\n{then}"));
        let line = format!("{}\"{}\"", if cfg!(windows) { "" } else { "sh " }, editor.display());
        owner(folder, &["edit", key]).env("EDITOR", line).output().unwrap()
    }

    #[test]
    fn an_edit_keeps_the_type_the_expiry_and_the_line_ends() {
        let folder = Folder::new();
        let host = store(&folder);
        host.run("SELECT kv_set('n', 1, 600), kv_set('r', 1.5), kv_set('t', 'a' || char(13, 10) || 'b'), kv_set('b', x'00')");
        for (key, saved) in [("n", "9007199254740993\n"), ("r", "2"), ("t", "a\nb\nc\n"), ("new", "hello\n")]
        {
            assert!(edit(&folder, key, Some(saved), "").status.success());
        }
        assert_eq!(
            host.run("SELECT quote(value), expires_at IS NOT NULL FROM kv WHERE key <> 'b' ORDER BY key"),
            "9007199254740993|1; 'hello'|0; 2.0|0; 'a\r\nb\r\nc'|0"
        );

        let revision = host.run("SELECT kv_revision()");
        assert_eq!(edit(&folder, "new", Some("hello\r\n"), "").stdout, b"Nothing changed.\n");
        assert_eq!(edit(&folder, "absent", None, "").stdout, b"Nothing changed.\n");
        assert_eq!(edit(&folder, "b", None, "").status.code(), Some(2));
        assert_eq!(host.run("SELECT kv_revision()"), revision);
    }

    #[cfg(unix)]
    #[test]
    fn the_editor_has_ctrl_c_to_itself_and_cannot_spoil_the_json() {
        let folder = Folder::new();
        std::fs::write(folder.join("editor"), "trap '' INT; kill -INT 0; echo noise; echo mine > $1")
            .unwrap();
        let mut command = owner(&folder, &["edit", "k", "--json"]);
        // As a shell gives each job a group of its own, and a terminal signals all of it.
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let output = command.env("EDITOR", "sh editor").output().unwrap();
        assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["changed"], true);
        assert_eq!(run(&folder, &["get", "k"]), "mine");
        assert_has(&String::from_utf8(edit(&folder, "k", None, "").stderr).unwrap(), "--wait");
    }

    #[test]
    fn an_edit_is_merged_with_a_change_to_another_line() {
        let folder = Folder::new();
        run(&folder, &["set", "k", "first\nsecond"]);
        std::fs::write(folder.join("theirs"), "first\ntheirs").unwrap();
        let output = edit(&folder, "k", Some("mine\nsecond\n"), &format!("\"{SERVER}\" set k < theirs"));
        assert_has(&String::from_utf8(output.stdout).unwrap(), "together with");
        assert_eq!(run(&folder, &["get", "k"]), "mine\ntheirs");
    }

    #[test]
    fn an_edit_that_cannot_be_stored_loses_neither_side() {
        let folder = Folder::new();
        run(&folder, &["set", "k", "first"]);
        store(&folder).run("SELECT kv_set('n', 1)");
        for (key, meanwhile, left) in [
            ("k", format!("\"{SERVER}\" set k theirs"), "theirs"),
            ("k", "exit 1".into(), "theirs"),
            ("n", String::new(), "1"),
            ("new", format!("\"{SERVER}\" set new theirs"), "theirs"),
        ] {
            let output = edit(&folder, key, Some("mine\n"), &meanwhile);
            let said = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(2), "{said}");
            let kept = said.lines().find_map(|line| line.strip_prefix("Your text is in ")).expect(&said);
            assert_eq!(std::fs::read_to_string(kept).unwrap(), "mine\n");
            assert_eq!(run(&folder, &["get", key]), left);
        }
    }
}

#[test]
fn the_log_of_a_key_signs_each_step_with_its_own_author() {
    let folder = Folder::new();
    store(&folder).run(
        "SELECT kv_config('history_days', 30), kv_author('good'), kv_set('v/a', 'one'), kv_author('bad'),
                kv_append('v/a', ' two'), kv_author('mover'), kv_move('v/', 'v2/'), kv_author('remover'), kv_delete('v2/a')",
    );
    let log = run(&folder, &["log", "v2/a"]);
    for step in
        ["  remover\n", "  mover\n    (Moved from v/a.)", "  bad\n  - one\n  + one two", "  good\n  + one"]
    {
        assert_has(&log, step);
    }
    let last = &json(&folder, &["log", "v2/a"])[0];
    assert_eq!((&last["moved_from"], &last["removed_by"]), (&json!("v/a"), &json!("remover")));
}

#[test]
fn a_dry_run_of_a_rewind_needs_no_write_lock() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &[]);
    for (key, value) in [("f/a", "one"), ("f/a", "two"), ("f/b", "new")] {
        client.set(key, value);
    }
    let rival = store(&folder);
    rival.run("BEGIN IMMEDIATE");
    let foreseen = client.call("kv_restore", json!({"prefix": "f/", "as_of": 1, "dry_run": true}));
    assert_eq!(foreseen["restored"], json!([{"key": "f/a", "preview": "one"}, {"key": "f/b"}]));
    assert_eq!(json(&folder, &["undo", "f/", "--as-of", "1", "--dry-run"]), foreseen);
    rival.run("COMMIT");
    assert_eq!(
        client.call("kv_restore", json!({"prefix": "f/", "as_of": 1}))["restored"],
        foreseen["restored"]
    );
}
