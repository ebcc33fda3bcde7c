//! The sqlite3 CLI at 3.37, at the system's version and at the newest.

use std::process::Command;

use fastrand::Rng;

use super::tools::{output_with_input, succeed, tool};
use crate::support::client::Client;
use crate::support::guard_cases::{ALLOWED, FIXTURE, refusals};
use crate::support::random_sql::{self, ALIGN_ORDER, CONTENTS, ORDINARY_TABLE, OTHER_TABLE};
use crate::support::{Folder, assert_has, library, scaled};

type Shell = fn() -> Command;

const SHELLS: [Shell; 3] =
    [|| tool("oldest/bin/sqlite3"), || Command::new("/usr/bin/sqlite3"), || tool("newest/bin/sqlite3")];

/// A new CLI refuses some writes by itself, which would leave the guard untested.
const UNDEFENDED: &str = ".output /dev/null\n.dbconfig defensive off\n.output stdout";

fn load() -> String {
    format!(".load {}", library().with_extension("").display())
}

/// Runs a script on `store.db`, with the library loaded, and gives its output and its errors.
fn script(shell: Shell, folder: &Folder, lines: &str) -> (String, String) {
    let output = output_with_input(
        shell().arg("store.db").current_dir(folder.path()),
        &format!("{}\n{lines}\n", load()),
    );
    assert!(output.status.code().is_some(), "the shell crashed: {output:?}");
    (String::from_utf8_lossy(&output.stdout).into(), String::from_utf8_lossy(&output.stderr).into())
}

#[track_caller]
fn clean(shell: Shell, folder: &Folder, lines: &str) -> String {
    let (output, errors) = script(shell, folder, lines);
    assert_eq!(errors, "", "{:?}: {lines}", shell());
    output
}

#[test]
fn the_cli_and_a_running_server_share_entries_history_and_search() {
    for shell in SHELLS {
        let folder = Folder::new();
        let mut client = Client::start(&folder, &[]);
        client.set("color", "deep blue");
        client.set("secret", "hidden");
        let lines = "PRAGMA trusted_schema = OFF;
                     SELECT * FROM kv WHERE key GLOB 'c*';
                     UPDATE kv SET value = 'bright red' WHERE key = 'color';
                     SELECT kv_purge('secret');
                     SELECT key FROM kv_search('reds');
                     SELECT value FROM kv_history;
                     PRAGMA integrity_check;";
        assert_eq!(clean(shell, &folder, lines), "color|deep blue\n1\ncolor\ndeep blue\nok\n");
        assert_eq!(client.get("color"), "bright red");
        assert_eq!(
            client.call("kv_search", serde_json::json!({"query": "bright"}))["matches"][0]["key"],
            "color"
        );
    }
}

#[test]
fn an_older_host_is_told_both_versions() {
    let (_, errors) = script(|| tool("too-old/bin/sqlite3"), &Folder::new(), "");
    assert_has(&errors, "needs SQLite 3.37.0 or later, and this program has 3.");
}

#[test]
fn loading_arming_and_closing_write_nothing_to_the_error_log() {
    for shell in SHELLS {
        let folder = Folder::new();
        let log_of = |lines: &str| {
            let input = format!(".log log.txt\n{lines}\n.open :memory:\n");
            output_with_input(shell().arg("store.db").current_dir(folder.path()), &input);
            std::fs::read_to_string(folder.join("log.txt")).unwrap()
        };
        assert_has(&log_of("SELECT nothing_of_the_kind();"), "no such function");
        let (load, arm) = (load(), "SELECT kv_readonly();");
        assert_eq!(log_of(&format!("{load}\n{load}\n{arm}\n{arm}\n{load}")), "", "{:?}", shell());
    }
}

#[test]
fn the_guard_holds_on_every_host() {
    for shell in SHELLS {
        let folder = Folder::new();
        // Not every build of the CLI has FTS4.
        let has_fts4 = clean(shell, &folder, "PRAGMA module_list;").contains("fts4");
        let applies = |sql: &&str| has_fts4 || !sql.contains("text4");
        clean(shell, &folder, &FIXTURE.lines().filter(applies).collect::<Vec<_>>().join("\n"));
        let before = folder.snapshot();
        for sql in ALLOWED.iter().copied().filter(applies) {
            assert_ne!(clean(shell, &folder, &format!("SELECT kv_readonly();\n{sql};")), "1\n", "{sql}");
        }
        for (sql, error) in refusals().filter(|(sql, _)| applies(sql)) {
            let (output, errors) =
                script(shell, &folder, &format!("{UNDEFENDED}\nSELECT kv_readonly();\n{sql};"));
            // Old hosts name a function as it was defined, and new ones as it was typed.
            let is_expected = errors.to_lowercase().contains(&error.to_lowercase());
            assert!(output == "1\n" && is_expected, "{:?}: {sql}: {output}{errors}", shell());
        }
        assert_eq!(folder.snapshot(), before);
    }
}

#[test]
fn random_statements_give_what_an_ordinary_table_gives_on_every_host() {
    for (shell, seed) in
        SHELLS.into_iter().flat_map(|shell| (0..scaled(12) as u64).map(move |seed| (shell, seed)))
    {
        let mut random = Rng::with_seed(seed);
        let statements: Vec<String> = (0..200).map(|_| random_sql::statement(&mut random)).collect();
        let run = |set_up: &str, before_each: &str| {
            let steps =
                statements.iter().map(|sql| format!("{before_each}\n{sql}\n{CONTENTS}\n.print ---\n"));
            let set_up = format!("PRAGMA synchronous = OFF; {set_up} {OTHER_TABLE}");
            script(shell, &Folder::new(), &format!("{set_up}\n{}", steps.collect::<String>()))
        };
        let settings = format!(
            "SELECT 1 WHERE kv_config('history_days', {0}) + kv_config('search', {0}) < 0;",
            seed % 2
        );
        let ours = run(if seed % 3 == 0 { "" } else { &settings }, "SELECT 1\nWHERE 0;");
        let ordinary = run(ORDINARY_TABLE, ALIGN_ORDER);
        for ((ours, ordinary), sql) in ours.0.split("---").zip(ordinary.0.split("---")).zip(&statements) {
            assert_eq!(ours, ordinary, "{:?}, seed {seed}: {sql}", shell());
        }
        assert_eq!(ours, ordinary, "{:?}, seed {seed}", shell());
    }
}

#[test]
fn an_undone_creation_corrupts_nothing_on_any_host() {
    for (shell, tables) in SHELLS.into_iter().flat_map(|shell| (1..=6).map(move |tables| (shell, tables))) {
        let rival: String =
            (0..tables).map(|table| format!("CREATE TABLE t{table} AS SELECT 1, 0, 0, 0;")).collect();
        let lines = format!(
            "BEGIN;\nINSERT INTO kv VALUES ('a', 1), ('a', 2);\nCOMMIT;\n.connection 1\n.open store.db\n{rival}\n\
             .connection 0\nSELECT kv_set('b', 2); SELECT * FROM t0; SELECT * FROM kv; PRAGMA integrity_check;"
        );
        assert_eq!(script(shell, &Folder::new(), &lines).0, "1\n1|0|0|0\nb|2\nok\n");
    }
}

#[test]
fn a_dump_made_and_read_without_the_extension_is_whole() {
    for shell in SHELLS {
        let (folder, copy) = (Folder::new(), Folder::new());
        clean(
            shell,
            &folder,
            "SELECT kv_config('history_days', 1), kv_config('search', 1), kv_set('a', 'one'), kv_set('a', 'two');",
        );
        let dump = succeed(shell().arg(folder.join("store.db")).args(["VACUUM", ".dump"]));
        let restored = output_with_input(shell().arg(copy.join("store.db")), &dump);
        assert!(restored.status.success(), "{restored:?}");
        let lines = "SELECT value FROM kv_search('two'); SELECT kv_restore('a'), kv_get('a');";
        assert_eq!(clean(shell, &copy, lines), "two\n3|one\n");
    }
}
