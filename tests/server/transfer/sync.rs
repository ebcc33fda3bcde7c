//! `sync`, between two machines and with an editor. `tests/outside` has it with git.

use std::collections::HashSet;
use std::process::Stdio;

use serde_json::json;

use crate::support::carrier::{Carrier, files_in};
use crate::support::client::Client;
use crate::support::machine::Machine;
use crate::support::owner::{fails, json, owner};
use crate::support::{assert_has, eventually};

struct Pair {
    a: Machine,
    b: Machine,
    carrier: Carrier,
}

impl Pair {
    /// Both have these notes.
    fn with(notes: &[(&str, &str)]) -> Self {
        let (a, b) = (Machine::new(), Machine::new());
        for (key, text) in notes {
            a.run(&["set", "--", key, text]);
        }
        let mut pair = Self { carrier: Carrier::new(vec![a.notes(), b.notes()]), a, b };
        pair.take_turns();
        pair
    }

    /// Each syncs once it has the other's files.
    fn take_turns(&mut self) {
        for machine in [&self.a, &self.b, &self.a] {
            machine.sync();
            self.carrier.carry_all();
        }
        assert_eq!(self.b.sync()["counts"], json!({}));
    }

    #[track_caller]
    fn assert_both_have(&self, notes: &[(&str, &str)]) {
        let notes = notes.iter().map(|(key, text)| (key.to_string(), text.to_string())).collect();
        assert_eq!((&self.a.entries(), &self.b.entries()), (&notes, &notes));
    }
}

#[test]
fn creations_edits_moves_and_deletions_travel_and_can_be_undone() {
    let mut pair = Pair::with(&[
        ("edited", "one"),
        ("moved", "first"),
        ("deleted", "three"),
        ("lines", "\nends in one\n"),
        ("empty", ""),
    ]);
    pair.a.sql("SELECT kv_set('edited', 'two'), kv_move('moved', 'to/here'), kv_delete('deleted'), kv_set('new', 'four')");
    let before = (pair.b.entries(), pair.b.sql("SELECT kv_revision()"));
    pair.take_turns();
    pair.assert_both_have(&[
        ("edited", "two"),
        ("to/here", "first"),
        ("new", "four"),
        ("lines", "\nends in one\n"),
        ("empty", ""),
    ]);
    assert_has(&pair.b.run(&["log", "--by", "sync"]), "moved -> to/here");
    pair.b.run(&["undo", "", "--as-of", &before.1, "--by", "sync"]);
    assert_eq!(pair.b.entries(), before.0);
}

#[test]
fn edits_of_one_note_are_merged_also_across_a_move_and_from_a_conflict_copy() {
    let mut pair = Pair::with(&[("n", "a\nb\nc"), ("m", "d\ne"), ("k", "f\ng")]);
    pair.a.sql("SELECT kv_edit('n', 'a', 'A'), kv_move('m', 'm2'), kv_edit('k', 'f', 'F')");
    pair.b.sql(
        "SELECT kv_edit('n', 'c', 'C'), kv_edit('m', 'e', 'E'), kv_move('k', 'k2'), kv_edit('k2', 'g', 'G')",
    );
    pair.take_turns();
    pair.assert_both_have(&[("n", "A\nb\nC"), ("m2", "d\nE"), ("k2", "F\nG")]);

    for (machine, sql) in
        [(&pair.a, "SELECT kv_edit('n', 'b', '1')"), (&pair.b, "SELECT kv_append('n', '\n3')")]
    {
        machine.sql(sql);
        machine.sync();
    }
    pair.carrier.carry_all();
    assert_eq!(pair.a.files().len(), 4);
    pair.take_turns();
    assert_eq!((&*pair.b.entries()["n"], pair.b.files().len()), ("A\n1\nC\n3", 3));
}

#[test]
fn a_clash_keeps_both_texts_and_is_named_until_someone_edits_it() {
    let mut pair = Pair::with(&[("day", "top\nFriday\nend"), ("gone", "old")]);
    pair.a.sql("SELECT kv_edit('day', 'Friday', 'Monday'), kv_delete('gone')");
    pair.b.sql("SELECT kv_edit('day', 'Friday', 'Tuesday'), kv_set('gone', 'edited')");
    pair.a.sync();
    pair.carrier.carry_all();
    assert_has(&pair.b.run(&["sync", "notes"]), "look at each:\n  day\n  gone");
    pair.carrier.carry_all();
    pair.take_turns();
    let entries = pair.a.entries();
    assert!(
        entries["day"].starts_with("top\nTuesday\n[sync: ") && entries["day"].ends_with("]\nMonday\nend"),
        "{entries:?}"
    );
    assert_eq!(entries["gone"], "edited");
    let clashes = |machine: &Machine| json(&machine.home, &["review"])["clashes"].clone();
    assert_eq!((clashes(&pair.a), clashes(&pair.b)), (json!(["day"]), json!(["day", "gone"])));
    pair.b.sql("SELECT kv_set('day', 'Monday'), kv_set('gone', 'edited')");
    assert_eq!(clashes(&pair.b), json!([]));
}

#[test]
fn a_purge_travels_keeps_what_another_machine_added_and_leaves_no_trace() {
    let mut pair =
        Pair::with(&[("diary-name", "# Diary\nplum-one"), ("moved", "plum-two"), ("other", "# Diary")]);
    pair.a.run(&["set", "diary-name", "# Diary\nplum-three"]);
    pair.take_turns();
    pair.b.sql("SELECT kv_append('diary-name', '\nadded'), kv_move('moved', 'elsewhere')");
    pair.b.sync();
    pair.a.run(&["rm", "diary-name", "--purge"]);
    pair.a.run(&["rm", "moved", "--purge"]);
    pair.carrier.carry_all();
    assert_has(&String::from_utf8(pair.a.try_sync(&[]).stderr).unwrap(), "git's history still has the text");
    assert!(!pair.a.has_trace_of("plum"));
    pair.carrier.carry_all();
    pair.take_turns();
    pair.assert_both_have(&[("diary-name", "added"), ("other", "# Diary")]);
    assert!(!pair.b.has_trace_of("plum"));

    // Its lines can be written again, and then its name goes too.
    pair.b.run(&["set", "diary-name", "# Diary\nanew"]);
    pair.b.sync();
    pair.carrier.carry(1, 0, |name| !name.ends_with(".md"));
    assert_has(&pair.a.complaint(), "purged or erased");
    pair.carrier.carry_all();
    pair.take_turns();
    assert_eq!(pair.a.entries()["diary-name"], "# Diary\nanew");
    pair.b.run(&["rm", "diary-name", "--purge"]);
    pair.take_turns();
    assert!(!pair.a.has_trace_of("diary-name") && !pair.b.has_trace_of("diary-name"));
}

#[test]
fn an_erasure_reaches_the_other_machines_edits_copies_keys_and_history() {
    let mut pair = Pair::with(&[("n", "see plum-tree\nb"), ("old", "plum-tree once"), ("by plum-tree", "x")]);
    pair.a.run(&["set", "old", "no longer"]);
    pair.take_turns();
    pair.b.sql("SELECT kv_edit('n', char(10) || 'b', char(10) || 'B'), kv_set('copy', 'of plum-tree')");
    pair.a.run(&["erase", "plum-tree"]);
    pair.take_turns();
    pair.assert_both_have(&[
        ("n", "see [erased]\nB"),
        ("old", "no longer"),
        ("copy", "of [erased]"),
        ("by [erased]", "x"),
    ]);
    assert!(!pair.a.has_trace_of("plum") && !pair.b.has_trace_of("plum"));

    // An editor that still had the text saves it again.
    pair.b.write("n.md", "see plum-tree\nB\n");
    assert_has(&pair.b.complaint(), "n.md");
    assert!(pair.b.try_sync(&["--force"]).status.success());
    pair.carrier.carry_all();
    pair.take_turns();
    assert_eq!(pair.a.entries()["n"], "see plum-tree\nB");
}

#[test]
fn a_record_is_only_for_text_that_was_in_the_folder_and_only_for_machines_that_could_have_seen_it() {
    let Pair { a, .. } = Pair::with(&[("n", "plum")]);
    let records = || files_in(&a.notes()).into_keys().filter(|name| name.contains("removal-")).count();
    a.sql("SELECT kv_set('local', 'never-synced'), kv_erase('never-synced'), kv_purge('local')");
    a.sync();
    assert_eq!(records(), 0);
    a.sql("SELECT kv_purge('n')");
    a.sync();
    assert_eq!(records(), 1);

    let later = Machine::new();
    Carrier::new(vec![a.notes(), later.notes()]).carry_all();
    later.run(&["set", "n", "plum"]);
    assert_eq!((&later.sync()["has_removals"], later.read("n.md")), (&json!(false), "plum\n".into()));
}

#[test]
fn a_purge_travels_with_history_off_and_after_the_folder_has_moved() {
    let Pair { a, b, .. } = Pair::with(&[("n", "---\ntitle: plum\n---\npear")]);
    a.sql("SELECT kv_config('history_days', 0)");
    a.run(&["rm", "n", "--purge"]);
    std::fs::rename(a.notes(), a.home.join("moved")).unwrap();
    assert_eq!(json(&a.home, &["sync", "moved"])["counts"], json!({"removed": 1}));
    std::fs::remove_dir_all(b.notes())
        .and_then(|()| std::fs::rename(a.home.join("moved"), b.notes()))
        .unwrap();
    b.write("n.md", "---\ntitle: new\n---");
    b.sync();
    assert!(!b.has_trace_of("plum"));
    assert_eq!(b.entries()["n"], "---\ntitle: new\n---");
}

#[test]
fn a_note_that_both_purged_can_be_written_again_at_once() {
    let mut pair = Pair::with(&[("n", "# Notes\nplum")]);
    pair.a.sql("SELECT kv_purge('n')");
    pair.b.sql("SELECT kv_purge('n'), kv_set('n', '# Notes')");
    pair.take_turns();
    pair.assert_both_have(&[("n", "# Notes")]);
}

#[test]
fn what_expires_is_no_text_or_holds_a_credential_stays_and_is_counted() {
    let mut pair = Pair::with(&[("login", "The admin is Ada.")]);
    pair.a.sql(&format!(
        "SELECT kv_set('lease', 'x', 600), kv_set('count', 1), kv_set('blob', x'00'), kv_set('{}', 'long'),
                kv_append('login', '\nThe password is Zebra-Crossing-88.')",
        "k".repeat(300)
    ));
    assert_eq!(pair.a.sync()["stayed"], 5);
    pair.take_turns();
    assert_eq!((pair.b.entries().len(), pair.b.read("login.md")), (1, "The admin is Ada.\n".into()));

    pair.a.write("login.md", "The admin is Bo.");
    pair.a.write("count.md", "two");
    assert_has(&pair.a.complaint(), "2 files were left alone");
    assert_eq!(pair.a.sql("SELECT kv_get('count'), kv_get('login') LIKE '%Ada%Zebra%'"), "1|1");
}

#[test]
fn an_editors_files_arrive_however_it_saves_them() {
    let Pair { a, .. } = Pair::with(&[("same", "a\nb"), ("edited", "c\r\nd"), ("renamed", "e")]);
    a.write("same.md", "\u{feff}a\r\nb");
    a.write("edited.md", "c\nD\n");
    a.remove("renamed.md");
    a.write("Sub Folder/Cafe\u{301} 50%.md", "\u{feff}e\r\n");
    a.write("wide.md", b"\xff\xfef\0\r\0\n\0");
    for ignored in ["Untitled.md", "picture.png", ".obsidian/notes.md", ".#edited.md"] {
        a.write(ignored, if ignored == "Untitled.md" { "" } else { "x" });
    }
    let planned = json(&a.home, &["sync", "notes", "--dry-run"])["counts"].clone();
    assert_eq!(
        [a.sync()["counts"].clone(), planned],
        [0, 1].map(|_| json!({"created": 1, "changed": 1, "moved": 1}))
    );
    assert_eq!(a.sql("SELECT * FROM kv"), "Sub Folder/Café 50%|e; edited|c\r\nD; same|a\nb; wide|f");

    for (file, bytes) in [
        ("same.md", &b"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> theirs\n"[..]),
        ("edited.md", b"caf\xe9"),
        ("wide.md", b""),
    ] {
        a.write(file, bytes);
    }
    let (before, said) = (a.entries(), a.complaint());
    assert!(
        ["conflict markers", "same.md", "edited.md", "wide.md"].iter().all(|part| said.contains(part)),
        "{said}"
    );
    assert_eq!(a.entries(), before);
}

#[test]
fn any_key_travels_and_no_two_files_differ_only_by_case() {
    let keys = [
        "a/n",
        "a/N",
        "A/n",
        "ß",
        "SS",
        "é",
        "e\u{301}",
        "a//b/",
        "../up",
        ".git/x",
        "CON",
        "x%41",
        "x.md/y",
        "x",
        "q?\n",
        "-",
        "n.sync-conflict-2",
    ];
    let pair = Pair::with(&keys.map(|key| (key, key)));
    pair.assert_both_have(&keys.map(|key| (key, key)));
    let mut paths = HashSet::new();
    for file in pair.b.files() {
        paths
            .extend(file.match_indices('/').map(|(slash, _)| file[..slash].to_owned()).chain([file.clone()]));
    }
    assert_eq!(
        paths.iter().map(|path| path.to_uppercase()).collect::<HashSet<_>>().len(),
        paths.len(),
        "{paths:?}"
    );
}

#[test]
fn a_folder_that_is_missing_or_mostly_gone_deletes_nothing_unless_forced() {
    let Pair { a, .. } = Pair::with(&[("a", "1"), ("b", "2"), ("c", "3")]);
    std::fs::remove_dir_all(a.notes()).unwrap();
    assert_has(&a.complaint(), "is missing");
    std::fs::create_dir(a.notes()).unwrap();
    assert_has(&a.complaint(), "lost 3 of its 3 notes");
    a.run(&["sync", "notes", "--anew"]);
    ["a.md", "b.md"].into_iter().for_each(|file| a.remove(file));
    assert_has(&a.complaint(), "--force");
    assert_eq!(a.entries().len(), 3);
    a.run(&["sync", "notes", "--force"]);
    assert_eq!(a.entries().len(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_is_neither_followed_nor_taken_for_a_deletion() {
    let Pair { a, .. } = Pair::with(&[("in/a", "1"), ("b", "2"), ("c", "3")]);
    std::fs::rename(a.notes().join("in"), a.home.join("outside")).unwrap();
    std::os::unix::fs::symlink("../outside", a.notes().join("in")).unwrap();
    a.run(&["set", "in/new", "4"]);
    assert_has(&a.complaint(), "2 files were left alone");
    assert_eq!((a.entries().len(), files_in(&a.home.join("outside")).len()), (4, 1));
}

#[test]
fn a_prefix_keeps_both_sides_to_one_folder_and_a_dry_run_changes_neither() {
    let mut machine = Machine::new();
    machine.sql("INSERT INTO kv VALUES ('work/a', 'x'), ('home/a', 'y')");
    machine.write("work/b.md", "z");
    machine.write("other/c.md", "z");
    machine.options = vec!["--prefix", "work"];
    let before = files_in(machine.home.path());
    let listed = String::from_utf8(machine.try_sync(&["--dry-run"]).stdout).unwrap();
    assert_has(&listed, "new      work/b\n  written  work/a");
    assert!(before.iter().all(|(name, bytes)| std::fs::read(machine.home.join(name)).unwrap() == *bytes));
    assert_eq!(machine.files().len(), 2);
    machine.sync();
    assert_eq!(machine.sql("SELECT key FROM kv"), "home/a; work/a; work/b");
    assert_eq!(machine.files(), ["other/c.md", "work/a.md", "work/b.md"]);
}

#[test]
fn an_export_and_a_synced_folder_are_not_mixed_up_and_a_query_cannot_read_what_sync_remembers() {
    let Pair { a, .. } = Pair::with(&[("a", "1")]);
    a.run(&["export", "out"]);
    assert_has(&fails(&a.home, 2, &["sync", "out"]), "is an export");
    assert_has(&fails(&a.home, 2, &["export", "notes/all.jsonl"]), "is a synced folder");
    assert_has(&fails(&a.home, 2, &["sync", "."]), "the store is inside");
    Client::start(&a.home, &[]).error("kv_query", json!({"sql": "SELECT * FROM kv_sync_folders"}));
}

#[test]
fn a_sync_that_is_killed_loses_nothing_and_the_next_finishes_it() {
    let (a, b) = (Machine::new(), Machine::new());
    a.sql("WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 1699) INSERT INTO kv SELECT i, 'first' FROM n");
    for (value, file) in [("first", "1010.md"), ("second", "1520.md"), ("third", "1005.md")] {
        a.sql(&format!("UPDATE kv SET value = '{value}'"));
        let mut sync = owner(&a.home, &["sync", "notes"]).stdout(Stdio::null()).spawn().unwrap();
        eventually(|| {
            std::fs::read_to_string(a.notes().join(file)).is_ok_and(|text| text.starts_with(value))
        });
        sync.kill().and_then(|()| sync.wait()).unwrap();
    }
    assert_eq!(a.sync()["clashes"], json!([]));
    Carrier::new(vec![a.notes(), b.notes()]).carry_all();
    b.sync();
    assert_eq!(b.sql("SELECT value, count(*) FROM kv GROUP BY 1"), "third|700");
    assert_eq!(a.entries(), b.entries());
}
