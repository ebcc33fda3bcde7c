//! `export` and `import`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::SystemTime;

use fastrand::Rng;
use serde_json::json;

use crate::support::host::Host;
use crate::support::owner::{fails, json, owner, run};
use crate::support::{Folder, assert_has, eventually, scaled};

fn store(folder: &Folder) -> Host {
    Host::open(folder.join("store.db"))
}

/// Every entry, exactly, with its expiry to the millisecond.
fn contents(path: &Path) -> String {
    Host::open(path).run(
        "SELECT hex(key), typeof(value), iif(typeof(value) = 'real', printf('%!.20g', value), hex(value)),
                CAST(expires_at * 1000 AS INTEGER) FROM kv ORDER BY key",
    )
}

fn write(folder: &Folder, name: &str, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), bytes).unwrap();
}

fn read(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// Every path under a folder, with a file's bytes and time.
fn tree(root: &Path) -> BTreeMap<PathBuf, Option<(Vec<u8>, SystemTime)>> {
    let mut found = BTreeMap::new();
    for path in std::fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(tree(&path));
            found.insert(path, None);
        } else {
            let file = (std::fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
            found.insert(path, Some(file));
        }
    }
    found
}

fn random_key(random: &mut Rng) -> String {
    let long = "é".repeat(150);
    let pieces = [
        "/",
        "/",
        "/",
        "a",
        "A",
        "b",
        "..",
        ".",
        "\\",
        "CON",
        "nul.txt",
        "com1",
        " ",
        "é",
        "e\u{301}",
        "\u{301}",
        "ß",
        "SS",
        ".md",
        ".MD",
        "%2E",
        "_",
        ":",
        "?",
        "~1",
        "\n",
        "\0",
        "\u{200c}",
        "猫",
        ".git",
        "C:",
        "sqlite-kv-values.jsonl",
        ".sqlite-kv-export",
        &long,
    ];
    (0..random.usize(1..6)).map(|_| random.choice(pieces).unwrap()).collect()
}

/// As an SQL expression.
fn random_value(random: &mut Rng) -> String {
    let pieces = ["61", "0a", "0d0a", "0d", "00", "efbbbf", "20", "e78cab", "22", "2d2d2d0a", "1b"];
    let text: String = (0..random.usize(0..6)).map(|_| random.choice(pieces).unwrap()).collect();
    let real = f64::from_bits(random.u64(..));
    match random.u8(..12) {
        0 => random.i64(..).to_string(),
        1 if real.is_finite() => format!("{real:e}"),
        2 => random
            .choice(["9e999", "-9e999", "1.0", "0", "-9223372036854775808", "9007199254740993"])
            .unwrap()
            .into(),
        3 => format!("x'{}'", text.repeat(40)),
        4 => format!("CAST(x'{text}ff' AS TEXT)"),
        5 => r#"'{"type":"integer","value":"1"}'"#.into(),
        _ => format!("CAST(x'{text}' AS TEXT)"),
    }
}

#[track_caller]
fn assert_portable(root: &Path) {
    let mut seen = HashSet::new();
    for path in tree(root).keys() {
        let relative = path.strip_prefix(root).unwrap().to_str().unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(seen.insert(relative.to_uppercase().replace("E\u{301}", "É")), "{relative:?} has a twin");
        assert!(relative.len() < 230 && !name.ends_with(['.', ' ']), "{relative:?}");
        assert!(!name.contains(|it: char| it.is_control() || r#"\:*?"<>|"#.contains(it)), "{relative:?}");
        assert!(
            !["CON", "NUL", "COM1"].contains(&name.split('.').next().unwrap().trim().to_uppercase().as_str())
        );
        assert!(!name.starts_with('.') || relative == ".sqlite-kv-export", "{relative:?}");
    }
}

#[test]
fn any_keys_and_values_come_back_from_both_forms_and_after_changes() {
    for seed in 0..scaled(3) {
        let (folder, mut random) = (Folder::new(), Rng::with_seed(seed as u64));
        let host = store(&folder);
        std::fs::create_dir(folder.join("exports")).unwrap();
        for round in 0..2 {
            host.run("BEGIN; DELETE FROM kv WHERE revision % 3 = 0");
            for _ in 0..250 {
                let ttl = random.choice([None, None, Some(1e4 + random.clone().f64())]).unwrap();
                let sql = format!("SELECT kv_set(?1, {}, ?2)", random_value(&mut random));
                host.query_one(&sql, (random_key(&mut random), ttl), |_| Ok(())).unwrap();
            }
            host.run("COMMIT");
            for form in ["notes", "all.jsonl"] {
                let (path, copy) = (format!("exports/{form}"), format!("{round}-{form}.db"));
                run(&folder, &["export", &path]);
                run(&folder, &["import", &path, "--db", &copy]);
                assert_eq!(
                    contents(&folder.join(&copy)),
                    contents(&folder.join("store.db")),
                    "seed {seed}, {form}"
                );
                assert_eq!(
                    json(&folder, &["export", &path, "--db", &copy])["written"],
                    0,
                    "seed {seed}, {form}"
                );
                assert_eq!(
                    json(&folder, &["import", &path, "--overwrite"])["replaced"],
                    0,
                    "seed {seed}, {form}"
                );
            }
            assert_portable(&folder.join("exports/notes"));
            assert_eq!(std::fs::read_dir(folder.join("exports")).unwrap().count(), 3);
        }
    }
}

#[test]
fn exporting_again_changes_only_the_files_of_entries_that_changed() {
    let folder = Folder::new();
    run(&folder, &["set", "gone/secret", "hunter2"]);
    let host = store(&folder);
    host.run(
        "INSERT INTO kv VALUES ('a/same', 'one'), ('a/changed', 'two'), ('count', 3), ('twin', 'lower')",
    );
    run(&folder, &["export", "out"]);
    write(&folder, "out/a/mine.md", "not an entry");
    let before = tree(&folder.join("out"));
    run(&folder, &["export", "out"]);
    assert_eq!(tree(&folder.join("out")), before);

    host.run("SELECT kv_set('a/changed', 'new'), kv_delete('gone/secret'), kv_set('TWIN', 'upper')");
    let report = json(&folder, &["export", "out"]);
    assert_eq!((&report["written"], &report["removed"]), (&json!(2), &json!(1)));
    let after = tree(&folder.join("out"));
    for name in ["a/same.md", "a/mine.md", "twin.md", "sqlite-kv-values.jsonl"] {
        assert_eq!(after[&folder.join("out").join(name)], before[&folder.join("out").join(name)]);
    }
    assert_eq!(read(&folder, "out/a/changed.md"), "new");
    assert!(!folder.join("out/gone").exists() && !read(&folder, "out/.sqlite-kv-export").contains("secret"));

    run(&folder, &["export", "a.jsonl", "--prefix", "a"]);
    assert_eq!(
        read(&folder, "a.jsonl"),
        "{\"key\":\"a/changed\",\"value\":\"new\"}\n{\"key\":\"a/same\",\"value\":\"one\"}\n"
    );
}

#[test]
fn an_edit_to_an_exported_file_is_kept_until_it_is_imported_or_given_up() {
    let folder = Folder::new();
    let host = store(&folder);
    host.run("SELECT kv_set('a/what?', 'one' || char(10), 600), kv_set('b', 'two'), kv_set('c', 'x' || char(10) || 'y')");
    run(&folder, &["export", "out"]);
    run(&folder, &["export", "all.jsonl"]);
    write(&folder, "out/a/what%3F.md", "edited\r\n");
    write(&folder, "out/b.md", "edited too");
    write(&folder, "out/c.md", "x\r\ny");
    write(&folder, "all.jsonl", "edited");
    host.run("SELECT kv_delete('b'), kv_set('c', 'new')");

    let said = fails(&folder, 2, &["export", "out"]);
    assert!(["2 left alone", "what%3F.md", "b.md"].iter().all(|part| said.contains(part)), "{said}");
    assert_has(&fails(&folder, 2, &["export", "all.jsonl"]), "Edited");
    assert_eq!(
        ["out/b.md", "out/c.md", "all.jsonl"].map(|name| read(&folder, name)),
        ["edited too", "new", "edited"]
    );

    run(&folder, &["import", "--overwrite", "out/a/what%3F.md"]);
    assert_eq!(host.run("SELECT value, expires_at > 0 FROM kv WHERE key = 'a/what?'"), "edited\n|1");
    assert_has(&fails(&folder, 2, &["export", "out"]), "1 left alone");
    assert_eq!(json(&folder, &["export", "out", "--overwrite"])["removed"], 1);
    assert_eq!(json(&folder, &["export", "all.jsonl", "--overwrite"])["written"], 1);
}

#[cfg(unix)]
#[test]
fn an_export_touches_and_follows_nothing_that_it_did_not_write() {
    use std::os::unix::fs::symlink;
    let folder = Folder::new();
    store(&folder).run("INSERT INTO kv VALUES ('mine', 'x'), ('link', 'x'), ('linked/a', 'x'), ('later/a', 'x'), ('ok', 'x')");
    write(&folder, "elsewhere/a.md", "x");
    write(&folder, "out/mine.md", "my own");
    write(&folder, "memory.jsonl", "my own");
    symlink("../elsewhere/a.md", folder.join("out/link.md")).unwrap();
    symlink("../elsewhere", folder.join("out/linked")).unwrap();
    symlink("elsewhere/new", folder.join("link.jsonl")).unwrap();
    let elsewhere = tree(&folder.join("elsewhere"));

    assert_has(
        &fails(&folder, 2, &["export", "out", "--overwrite"]),
        "2 files written, 0 removed, 3 left alone",
    );
    for file in ["memory.jsonl", "link.jsonl"] {
        assert_has(&fails(&folder, 2, &["export", file, "--overwrite"]), "In the way");
    }
    std::fs::remove_dir_all(folder.join("out/later")).unwrap();
    symlink("../elsewhere", folder.join("out/later")).unwrap();
    store(&folder).run("DELETE FROM kv");
    assert_eq!(json(&folder, &["export", "out", "--overwrite"])["removed"], 1);

    let listing = json!({"file": "../elsewhere/a.md", "key": "a", "sha256": ""});
    write(&folder, "out/.sqlite-kv-export", format!("{}{listing}\n", read(&folder, "out/.sqlite-kv-export")));
    assert_has(&fails(&folder, 2, &["export", "out", "--overwrite"]), "no export writes a file named");
    assert_eq!(tree(&folder.join("elsewhere")), elsewhere);
    assert_eq!([read(&folder, "out/mine.md"), read(&folder, "memory.jsonl")], ["my own", "my own"]);
    assert_eq!(json(&folder, &["import", "elsewhere"])["created"], 1);
}

/// The ways in which people's editors save a text.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let utf_16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        text.to_owned(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("\n \n{text}\n\n"),
        text.trim_end().to_owned(),
    ];
    texts.into_iter().map(String::into_bytes).chain([utf_16]).collect()
}

#[test]
fn files_as_people_save_them_import_as_clean_ones_do() {
    let folder = Folder::new();
    let lines = "{\"key\": \"café/a\", \"value\": \"thé\"}\n{\"key\": \"b\", \"value\": {\"n\": 12345678901234567890123}}\n";
    for (number, (note, lines)) in as_saved("  # Thé\n\nvert\n").into_iter().zip(as_saved(lines)).enumerate()
    {
        let name = ["cafe\u{301}/menu.md", "café/menu.TXT"][number % 2];
        write(&folder, &format!("{number}/{name}"), note);
        write(&folder, &format!("{number}/.git/HEAD.md"), "hidden");
        write(&folder, &format!("{number}/photo.png"), [0xff]);
        write(&folder, "lines.jsonl", lines);
        assert_eq!(
            json(&folder, &["import", &number.to_string()])["passed_over"]["first"],
            json!(["photo.png"])
        );
        run(&folder, &["import", "lines.jsonl"]);
        assert_eq!(
            store(&folder).run("SELECT * FROM kv ORDER BY key; DELETE FROM kv"),
            "b|{\"n\": 12345678901234567890123}; café/a|thé; café/menu|  # Thé\n\nvert"
        );
    }
}

#[test]
fn a_bad_line_or_file_is_named_and_nothing_is_imported() {
    let folder = Folder::new();
    let long_key = json!({"key": "k".repeat(5000), "value": 1}).to_string();
    for (line, cause) in [
        (r#"{"key": "b", "value": "#, "column"),
        (r#"["b", 1]"#, "not a JSON object"),
        (r#"{"key": "b"}"#, "missing field `value`"),
        (r#"{"key": "b", "value": null}"#, "null"),
        (r#"{"key": "", "value": 1}"#, "empty"),
        (r#"{"key": "a", "value": 2}"#, "also in"),
        (r#"{"key": "b", "value": 18446744073709551615}"#, "64 bits"),
        (r#"{"key": "b", "value": 1, "expires": 5}"#, "unknown field"),
        (r#"{"key": "b", "value": 1, "expires_at": "soon"}"#, "not a time"),
        (r#"{"key": "b", "value": {"type": "blob", "value": "00", "bytes": 9}}"#, "cut"),
        (&long_key, "4096"),
    ] {
        write(&folder, "bad.jsonl", format!("{{\"key\": \"a\", \"value\": 1}}\n\n{line}\n"));
        let said = fails(&folder, 2, &["import", "bad.jsonl"]);
        assert!(said.contains("bad.jsonl, line 3: ") && said.contains(cause), "{said}");
    }
    write(&folder, "notes/good.md", "fine");
    write(&folder, "notes/old.txt", b"caf\xe9");
    assert_has(&fails(&folder, 2, &["import", "notes"]), "old.txt: it is not UTF-8");
    assert_eq!(store(&folder).run("SELECT count(*) FROM kv"), "0");
}

#[test]
fn an_import_replaces_a_value_only_when_told_to_and_can_be_undone() {
    let folder = Folder::new();
    run(&folder, &["set", "in/a", "mine"]);
    run(&folder, &["set", "in/same", "text\r\n"]);
    let before = contents(&folder.join("store.db"));
    for (name, text) in [("a.md", "theirs"), ("same.md", "text"), ("b/c.md", "new")] {
        write(&folder, &format!("notes/{name}"), text);
    }
    assert_has(&fails(&folder, 2, &["import", "notes", "--prefix", "in"]), "\"in/a\", from");
    assert_eq!(contents(&folder.join("store.db")), before);

    let said = run(&folder, &["import", "notes", "--prefix", "in", "--overwrite"]);
    assert_has(&said, "1 new, 1 replaced, 1 unchanged. To undo that: sqlite-kv-mcp undo in/ --as-of 2");
    assert_has(&said, "also undoes any later change in \"in/\"");
    assert_eq!(run(&folder, &["get", "in/b/c"]), "new");
    run(&folder, &["undo", "in/", "--as-of", "2"]);
    assert_eq!(contents(&folder.join("store.db")), before);

    write(&folder, "old.jsonl", r#"{"key": "in/a", "value": 1, "expires_at": "2001-01-01T00:00:00Z"}"#);
    assert_eq!(json(&folder, &["import", "old.jsonl", "--overwrite"])["expired"], 1);
    assert_eq!(contents(&folder.join("store.db")), before);
}

#[test]
fn the_reference_servers_graph_becomes_a_note_for_each_entity() {
    let folder = Folder::new();
    let graph = [
        json!({"type": "relation", "from": "api", "to": "orders", "relationType": "reads"}),
        json!({"type": "entity", "name": "api", "entityType": "service", "observations": ["In Rust", "Port 80"]}),
        json!({"type": "entity", "name": "orders", "entityType": "table", "observations": []}),
        json!({"type": "relation", "from": "cron", "to": "api", "relationType": "calls"}),
    ];
    write(&folder, "memory.jsonl", graph.map(|line| line.to_string()).join("\n"));
    run(&folder, &["import", "memory.jsonl"]);
    assert_eq!(
        store(&folder).run("SELECT * FROM kv ORDER BY key"),
        "entity/cron|cron\n- cron calls api; \
         service/api|api (service)\n- api reads orders\n- In Rust\n- Port 80; table/orders|orders (table)"
    );
}

#[cfg(unix)]
#[test]
fn a_note_added_to_an_export_is_imported_under_its_path_and_stays_its_authors() {
    let folder = Folder::new();
    run(&folder, &["set", "a/old", "x"]);
    run(&folder, &["export", "out"]);
    for name in ["new.md", "plain.txt", "what?.md"] {
        write(&folder, &format!("out/a/{name}"), "mine\n");
    }
    run(&folder, &["import", "out/a"]);
    assert_eq!(
        store(&folder).run("SELECT * FROM kv ORDER BY key"),
        "a/new|mine; a/old|x; a/plain|mine; a/what?|mine"
    );
    assert_eq!(json(&folder, &["export", "out"])["written"], 0);

    run(&folder, &["set", "a/new", "changed"]);
    assert_has(&fails(&folder, 2, &["export", "out"]), "In the way");
    run(&folder, &["rm", "a/"]);
    assert_eq!(json(&folder, &["export", "out"])["other_notes"]["count"], 3);
    assert_eq!(read(&folder, "out/a/new.md"), "mine\n");
}

#[test]
fn an_export_that_was_cut_short_can_be_run_again() {
    let folder = Folder::new();
    store(&folder).run(
        "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 1999)
         INSERT INTO kv SELECT i, 'first' FROM n",
    );
    for value in ["first", "second", "third"] {
        store(&folder).run(&format!("UPDATE kv SET value = '{value}'"));
        let mut export = owner(&folder, &["export", "out"]).stdout(Stdio::null()).spawn().unwrap();
        eventually(|| std::fs::read(folder.join("out/1010.md")).is_ok_and(|text| text == value.as_bytes()));
        export.kill().and_then(|()| export.wait()).unwrap();
    }
    run(&folder, &["export", "out"]);
    run(&folder, &["import", "out", "--db", "copy.db"]);
    assert_eq!(contents(&folder.join("copy.db")), contents(&folder.join("store.db")));
}

#[test]
fn a_released_store_is_read_and_exported_without_being_upgraded() {
    let folder = Folder::with_fixture("store-format-1.db", "store.db");
    let key = json(&folder, &["ls"])[0]["key"].as_str().unwrap().to_owned();
    assert_has(&run(&folder, &["log", &key]), "revision ");
    assert_has(&run(&folder, &["log", "gone"]), "removed");
    assert_eq!(run(&folder, &["log"]).lines().count(), 5);
    assert_eq!(json(&folder, &["log", "-n", "1"])[0]["key"], "01");
    assert_has(&run(&folder, &["log", "notes/"]), "notes/deploy");
    assert_has(&run(&folder, &["search", "deploying"]), "notes/deploy");
    assert_eq!(run(&folder, &["get", "01"]), "007");
    assert_has(&fails(&folder, 1, &["get", "cuont"]), "count");
    assert_has(&run(&folder, &["undo", "notes/deploy", "--dry-run"]), "first draft");
    run(&folder, &["export", "all.jsonl"]);
    run(&folder, &["export", "out"]);
    run(&folder, &["import", "out", "--db", "copy.db"]);
    assert_eq!(contents(&folder.join("copy.db")), contents(&folder.join("store.db")));
    assert_eq!(store(&folder).run("SELECT kv_config('format')"), "1");
}

const FORMS: [&str; 2] = ["out", "all.jsonl"];

#[track_caller]
fn assert_is_refused(folder: &Folder, path: &str, db: &str) {
    let files = || {
        let mut files = tree(folder.path());
        files.retain(|file, _| !file.to_str().unwrap().contains(".db"));
        files
    };
    let before = files();
    for overwrite in [&[][..], &["--overwrite"]] {
        assert_has(
            &fails(folder, 2, &[&["export", path, "--db", db], overwrite].concat()),
            "from another store",
        );
    }
    assert_eq!(files(), before);
}

#[test]
fn no_store_removes_or_replaces_what_another_exported() {
    for path in FORMS {
        let folder = Folder::new();
        run(&folder, &["set", "a", "mine"]);
        run(&folder, &["set", "b", "mine"]);
        run(&folder, &["export", path]);
        // At an earlier revision, the same, and later ones; with other keys, and then with the same.
        for key in ["c", "d", "a", "b"] {
            run(&folder, &["set", key, "theirs", "--db", "other.db"]);
            assert_is_refused(&folder, path, "other.db");
        }
        Host::open(folder.join("other.db")).run("UPDATE kv SET value = 'rewritten'");
        std::fs::copy(folder.join("other.db"), folder.join("store.db")).unwrap();
        assert_is_refused(&folder, path, "store.db");

        std::fs::remove_file(folder.join("store.db")).unwrap();
        for value in ["1", "2", "3"] {
            run(&folder, &["set", "a", value]);
            assert_is_refused(&folder, path, "store.db");
        }
    }
}

#[test]
fn stores_take_turns_at_one_export_by_importing_it() {
    for path in FORMS {
        let folder = Folder::new();
        for value in ["1", "2", "3"] {
            run(&folder, &["set", "a", value]);
        }
        run(&folder, &["set", "gone", "x"]);
        run(&folder, &["export", path]);
        for arguments in [
            &["import", path][..],
            &["set", "a", "4"],
            &["rm", "gone"],
            &["set", "b", "B"],
            &["export", path],
        ] {
            run(&folder, &[arguments, &["--db", "other.db"]].concat());
        }
        run(&folder, &["set", "c", "C"]);
        assert_is_refused(&folder, path, "store.db");

        run(&folder, &["import", path, "--overwrite"]);
        run(&folder, &["export", path]);
        run(&folder, &["import", path, "--db", "copy.db"]);
        assert_eq!(run(&folder, &["ls", "--db", "copy.db"]), "a     4\nb     B\nc     C\ngone  x\n");
    }
}

#[test]
fn a_store_updates_its_own_export_though_history_has_no_trace() {
    for path in FORMS {
        let folder = Folder::new();
        for key in ["a", "b", "secret"] {
            run(&folder, &["set", key, key]);
        }
        for change in [
            "UPDATE kv SET expires_at = 3e9",
            "SELECT kv_purge('secret')",
            "SELECT kv_move('a', 'c')",
            "UPDATE kv SET expires_at = 4e9",
        ] {
            run(&folder, &["export", path]);
            store(&folder).run(change);
        }
        run(&folder, &["export", path]);
        run(&folder, &["import", path, "--db", "copy.db"]);
        assert_eq!(run(&folder, &["ls", "--db", "copy.db"]), "b  b\nc  a\n");
    }
}

#[test]
fn a_narrower_export_does_not_replace_a_wider_one() {
    let folder = Folder::new();
    run(&folder, &["set", "a", "x"]);
    for path in FORMS {
        run(&folder, &["export", path]);
        assert_has(&fails(&folder, 2, &["export", path, "--prefix", "typo"]), "give another path");
        assert_eq!(json(&folder, &["import", path])["unchanged"], 1);
    }
}

#[test]
fn a_refusal_tells_an_edited_file_from_a_changed_entry() {
    let folder = Folder::new();
    store(&folder)
        .run("INSERT INTO kv VALUES ('edited', 'x'), ('both', 'x'), ('stale', 'x'), ('secret', 'x')");
    run(&folder, &["export", "out"]);
    write(&folder, "out/edited.md", "edit");
    write(&folder, "out/both.md", "edit");
    store(&folder).run("SELECT kv_set('both', 'new'), kv_set('stale', 'new'), kv_delete('secret')");

    let said = fails(&folder, 2, &["import", "out"]);
    for part in
        ["that one file", "file:\n  \"edited", "too:\n  \"both", "back:\n  \"stale", "them:\n  \"secret"]
    {
        assert_has(&said, part);
    }
    let said = fails(&folder, 2, &["export", "out"]);
    let (edited, both) = said.split_once("in the store too").unwrap();
    assert!(edited.contains("edited.md") && both.contains("both.md"), "{said}");
}

#[test]
fn line_ends_that_git_has_turned_are_no_edit() {
    let folder = Folder::new();
    store(&folder).run("SELECT kv_set('crlf', char(13, 10, 97, 13, 10)), kv_set('n', 1)");
    for path in FORMS {
        run(&folder, &["export", path]);
    }
    write(&folder, "out/crlf.md", "\na\n");
    for name in ["all.jsonl", "out/sqlite-kv-values.jsonl"] {
        write(&folder, name, read(&folder, name).replace('\n', "\r\n"));
    }
    run(&folder, &["import", "out", "--db", "copy.db"]);
    assert_eq!(contents(&folder.join("copy.db")), contents(&folder.join("store.db")));
    run(&folder, &["set", "n", "2"]);
    for path in FORMS {
        assert_eq!(json(&folder, &["export", path])["written"], 1);
    }
}

#[test]
fn an_export_or_a_file_of_lines_inside_a_folder_of_notes_is_passed_over_by_name() {
    let folder = Folder::new();
    run(&folder, &["set", "a/q?", "x"]);
    write(&folder, "vault/memory.jsonl", "");
    run(&folder, &["export", "vault/mem"]);
    let output = owner(&folder, &["import", "vault"]).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("memory.jsonl") && said.contains("name it by itself"), "{said}");
    assert_eq!(json(&folder, &["import", "vault"])["passed_over"]["count"], 2);
    assert_eq!(run(&folder, &["ls"]), "a/q?  x\n");
}

#[test]
fn an_edit_can_be_imported_after_its_entry_has_expired() {
    let folder = Folder::new();
    store(&folder).run("SELECT kv_set('a', 'x'); UPDATE kv SET expires_at = 4e9");
    run(&folder, &["export", "out"]);
    store(&folder).run("DELETE FROM kv");
    write(&folder, "out/.sqlite-kv-export", read(&folder, "out/.sqlite-kv-export").replace("2096-", "2001-"));
    assert_eq!(json(&folder, &["import", "out/a.md"])["expired"], 1);
    write(&folder, "out/a.md", "edited");
    run(&folder, &["import", "out/a.md"]);
    assert_eq!(store(&folder).run("SELECT value, expires_at FROM kv"), "edited|NULL");
}
