//! `sync --git`, with the real git and a bare repository.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::disk::other_file_system;
use super::tools::succeed;
use crate::support::machine::Machine;
use crate::support::owner::owner;
use crate::support::{Folder, assert_has, scaled};

struct Team {
    hub: Folder,
    a: Machine,
    b: Machine,
}

#[track_caller]
fn git(machine: &Machine, arguments: &[&str]) -> String {
    succeed(
        Command::new("git").env("HOME", machine.home.path()).arg("-C").arg(machine.notes()).args(arguments),
    )
}

fn clone_of(remote: &Path, settings: &str) -> Machine {
    let mut machine = Machine::new();
    machine.options.push("--git");
    let settings = format!("[user]\nname = Test\nemail = test@example.com\n{settings}");
    std::fs::write(machine.home.join(".gitconfig"), settings).unwrap();
    std::fs::create_dir(machine.notes()).unwrap();
    git(&machine, &["clone", "--quiet", remote.to_str().unwrap(), "."]);
    machine
}

impl Team {
    /// Both have cloned an empty repository, and then synced this SQL's notes.
    fn with(sql: &str) -> Self {
        let hub = Folder::new();
        succeed(Command::new("git").args(["init", "--quiet", "--bare"]).arg(hub.join("notes.git")));
        let a = clone_of(&hub.join("notes.git"), "");
        let b = clone_of(&hub.join("notes.git"), "[core]\nautocrlf = true\n");
        git(&b, &["symbolic-ref", "HEAD", "refs/heads/another-name"]);
        a.sql(sql);
        let team = Self { hub, a, b };
        team.agree();
        team
    }

    /// Returns the entries of both.
    #[track_caller]
    fn agree(&self) -> String {
        for machine in [&self.a, &self.b, &self.a] {
            machine.sync();
        }
        for machine in [&self.b, &self.a] {
            let report = machine.sync();
            assert_eq!((&report["counts"], &report["git"]), (&json!({}), &json!("up_to_date")));
            assert_eq!(git(machine, &["status", "--porcelain", "--untracked-files=no"]), "");
        }
        assert_eq!(self.a.entries(), self.b.entries());
        self.a.sql("SELECT * FROM kv")
    }

    fn go_offline<T>(&self, work: impl FnOnce() -> T) -> T {
        std::fs::rename(self.hub.join("notes.git"), self.hub.join("away")).unwrap();
        let outcome = work();
        std::fs::rename(self.hub.join("away"), self.hub.join("notes.git")).unwrap();
        outcome
    }
}

#[test]
fn a_round_is_one_command_on_each_machine() {
    let team = Team::with(
        "INSERT INTO kv VALUES ('n', 'a\nb'), ('moved', 'm'), ('deleted', 'd'), ('secret', 'plum'), ('kept', 'k')",
    );
    team.a.sql("SELECT kv_edit('n', 'a', 'A'), kv_move('moved', 'to/here'), kv_delete('deleted'), kv_purge('secret')");
    team.b.sql("SELECT kv_edit('n', 'b', 'B'), kv_set('moved', 'm2')");
    team.b.write("typed.md", "t\r\n");
    assert_eq!(team.agree(), "kept|k; n|A\nB; to/here|m2; typed|t");
    assert!(!team.b.has_trace_of("plum"));
    assert_eq!(git(&team.a, &["rev-list", "--merges", "HEAD"]), "");

    let third = clone_of(&team.hub.join("notes.git"), "");
    third.sync();
    assert_eq!(third.entries(), team.a.entries());
}

#[test]
fn changes_made_offline_are_merged_and_never_leave_a_conflict() {
    let team = Team::with(
        "INSERT INTO kv VALUES ('n', 'a\nb'), ('day', 'Friday'), ('gone', 'g'), ('secret', 'plum'), ('kept', 'k')",
    );
    team.a.sql("SELECT kv_edit('n', 'a', 'A'), kv_set('day', 'Monday'), kv_delete('gone'), kv_purge('secret'), kv_set('In/Case', '1')");
    team.b.sql("SELECT kv_edit('n', 'b', 'B'), kv_set('day', 'Tuesday'), kv_set('gone', 'G'), kv_append('secret', '\nmine'), kv_set('in/case', '2')");
    for (machine, picture) in [(&team.a, b"\0a"), (&team.b, b"\0b")] {
        machine.write("picture.png", picture);
        git(machine, &["add", "picture.png"]);
        assert_has(&team.go_offline(|| machine.complaint()), "a later sync will push them");
    }
    team.a.sync();
    let output = team.b.try_sync(&[]);
    assert_has(&String::from_utf8(output.stdout).unwrap(), "look at each:\n  day\n  gone\n  secret");
    assert_has(&String::from_utf8(output.stderr).unwrap(), "picture.png");
    let entries = team.agree();
    assert!(entries.starts_with("In/Case|1; day|Tuesday\n[sync: "), "{entries}");
    assert!(entries.ends_with("]\nMonday; gone|G; in/case|2; kept|k; n|A\nB; secret|mine"), "{entries}");
    assert!(team.a.files().iter().any(|file| file.starts_with("In%-")), "{:?}", team.a.files());
}

#[test]
fn a_push_that_loses_a_race_is_made_again_and_one_that_is_refused_waits() {
    let team = Team::with("INSERT INTO kv VALUES ('n', 'a\nb')");
    team.a.sql("SELECT kv_edit('n', 'a', 'A')");
    team.b.sql("SELECT kv_edit('n', 'b', 'B')");
    team.go_offline(|| team.b.complaint());
    let hook = |path: &Path, script: &str| {
        std::fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
        succeed(Command::new("chmod").arg("+x").arg(path));
    };
    let branch = git(&team.a, &["branch", "--show-current"]);
    let other_pushes = format!(
        "rm $0; unset GIT_INDEX_FILE; git -C {} push -q origin HEAD:{branch}",
        team.b.notes().display()
    );
    hook(&team.a.notes().join(".git/hooks/post-commit"), &other_pushes);
    assert_eq!(team.a.sync()["git"], "pushed");
    assert_eq!(team.a.sql("SELECT * FROM kv"), "n|A\nB");

    let refusal = team.hub.join("notes.git/hooks/pre-receive");
    hook(&refusal, "echo closed today; exit 1");
    team.a.run(&["set", "new", "x"]);
    assert_has(&team.a.complaint(), "closed today");
    std::fs::remove_file(refusal).unwrap();
    assert_eq!(team.agree(), "n|A\nB; new|x");
}

#[test]
fn a_credential_that_is_typed_in_a_file_is_not_committed_and_an_ignored_note_is_named() {
    let team = Team::with("INSERT INTO kv VALUES ('login', 'Ada')");
    team.a.write("login.md", "Ada\nThe password is Zebra-Crossing-88.");
    team.a.write(".gitignore", "build/\n.sqlite*\n");
    git(&team.a, &["add", ".gitignore"]);
    [".login.md.swp", "login.md~", ".trash/login.md"].iter().for_each(|file| team.a.write(file, "Zebra"));
    team.a.sql("SELECT kv_set('build/how', 'make'), kv_set('other', 'x')");
    let said = team.a.complaint();
    assert!(said.contains("hold a credential") && said.contains("how.md"), "{said}");
    team.b.sync();
    assert_eq!(team.b.sql("SELECT * FROM kv"), "login|Ada; other|x");

    team.a.run(&["erase", "Zebra-Crossing-88"]);
    team.a.sql("SELECT kv_delete('build/how'), kv_purge('other')");
    assert_eq!(team.agree(), "login|Ada\nThe password is [erased].");
    assert_eq!(team.b.sql("SELECT count(*) FROM kv_history('other')"), "0");
    assert!(!git(&team.b, &["log", "--patch"]).contains("Zebra"));
}

#[test]
fn line_ends_that_git_converts_are_no_edit_and_an_edited_file_follows_a_move() {
    let team = Team::with("INSERT INTO kv VALUES ('k', 'k'), ('moved', 'm'), ('marked', 'a\nb')");
    team.b.run(&["set", "written-with-lf", "x"]);
    team.agree();
    team.a.sql(
        "SELECT kv_delete('written-with-lf'), kv_move('moved', 'here'), kv_append('marked', '\ntheirs')",
    );
    team.a.sync();
    team.b.write("moved.md", "m\r\nmore\r\n");
    team.b.write("marked.md", "<<<<<<< ours\nA\n>>>>>>> theirs\nb\n");
    assert_has(&team.b.complaint(), "conflict markers");
    team.b.write(
        "marked.md",
        team.b.read("marked.md").replace("<<<<<<< ours\n", "").replace(">>>>>>> theirs\n", ""),
    );
    assert_eq!(team.agree(), "here|m\nmore; k|k; marked|A\nb\ntheirs");
}

#[test]
fn a_history_that_was_rewritten_after_a_purge_stays_rewritten() {
    let team =
        Team::with("INSERT INTO kv VALUES ('secret', 'plum'), ('deleted', 'd'), ('n', 'a'), ('k', 'k')");
    team.b.run(&["set", "offline", "o"]);
    team.go_offline(|| team.b.complaint());
    team.a.sql("SELECT kv_purge('secret'), kv_delete('deleted'), kv_set('n', 'A')");
    team.a.sync();
    let start = git(&team.a, &["commit-tree", "-m", "Start again", "HEAD^{tree}"]);
    git(&team.a, &["reset", start.trim()]);
    git(&team.a, &["push", "--quiet", "--force"]);
    assert_eq!(team.agree(), "k|k; n|A; offline|o");
    assert!(!git(&team.a, &["log", "--patch", "--remotes"]).contains("plum"));
}

#[test]
fn a_new_clone_a_renamed_branch_and_a_branch_of_ones_own_lose_nothing() {
    let team = Team::with("INSERT INTO kv VALUES ('n', 'a'), ('k', 'k')");
    team.a.sql("SELECT kv_set('n', 'A'), kv_set('offline', 'o')");
    team.go_offline(|| team.a.complaint());
    let (hub, branch) = (team.hub.join("notes.git"), git(&team.a, &["branch", "--show-current"]));
    succeed(Command::new("git").arg("-C").arg(&hub).args(["branch", "--move", branch.trim(), "trunk"]));
    std::fs::remove_dir_all(team.a.notes()).and_then(|()| std::fs::create_dir(team.a.notes())).unwrap();
    git(&team.a, &["clone", "--quiet", hub.to_str().unwrap(), "."]);
    assert_eq!(team.agree(), "k|k; n|A; offline|o");

    git(&team.a, &["checkout", "--quiet", "-b", "experiment"]);
    team.a.run(&["rm", "k"]);
    team.a.sync();
    assert_eq!(team.b.sync()["counts"], json!({}));
}

#[test]
fn a_folder_that_is_no_repository_or_is_in_a_merge_is_refused() {
    let mut machine = Machine::new();
    machine.options.push("--git");
    assert_has(&machine.complaint(), "not the top of a git repository");
    let team = Team::with("INSERT INTO kv VALUES ('n', 'a')");
    git(&team.a, &["checkout", "--quiet", "--detach"]);
    assert_has(&team.a.complaint(), "git status");
}

/// Returns false if the round ended before it had made this many writes.
fn survives(fault: &str, writes: u64, library: &Path) -> bool {
    let team = Team::with(
        "INSERT INTO kv VALUES ('n', 'a\nb\nc'), ('moved', 'm'), ('deleted', 'd'), ('secret', 'plum'), ('own', 'pear'), ('k', 'k')",
    );
    team.b.sql("SELECT kv_edit('n', 'a', 'A'), kv_move('moved', 'to/here'), kv_purge('secret'), kv_set('theirs', 't')");
    team.b.sync();
    team.a.sql("SELECT kv_edit('n', 'b', 'B')");
    team.go_offline(|| team.a.complaint());
    team.a.sql("SELECT kv_edit('n', 'c', 'C'), kv_delete('deleted'), kv_purge('own'), kv_set('ours', 'o')");

    // The remote is another machine, which has no fault.
    git(
        &team.a,
        &["config", "remote.origin.receivepack", "env -u LD_PRELOAD setsid --wait git-receive-pack"],
    );
    let fuse = team.hub.join("fuse");
    std::fs::File::create(&fuse).and_then(|file| file.set_len(writes)).unwrap();
    let mut sync = owner(&team.a.home, &["sync", "notes", "--git"]);
    sync.env("LD_PRELOAD", library)
        .env("FUSE_FILE", &fuse)
        .env("FUSE", fault)
        .process_group(0)
        .output()
        .unwrap();
    assert_eq!(git(&team.a, &["ls-files", "--unmerged"]), "");

    assert_eq!(team.agree(), "k|k; n|A\nB\nC; ours|o; theirs|t; to/here|m", "{fault} after {writes} writes");
    let history = "SELECT count(*) FROM kv_history WHERE value IN ('plum', 'pear')";
    assert_eq!([team.a.sql(history), team.b.sql(history)], ["0", "0"], "{fault} after {writes} writes");
    fuse.metadata().unwrap().len() == 0
}

#[test]
fn a_kill_or_a_full_disk_at_any_point_loses_nothing_and_the_next_round_finishes() {
    let folder = Folder::new();
    let (library, stride) = (other_file_system(&folder), (23 / scaled(1)).max(1));
    for (first, fault) in [(0, "kill"), (1, "full")] {
        let tried = (first..).step_by(stride).take_while(|&writes| survives(fault, writes, &library)).count();
        assert!(tried > 3, "only {tried} points were tried");
    }
}
