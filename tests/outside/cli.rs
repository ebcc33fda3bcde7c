//! The sqlite3 CLI at 3.37, at the system's version and at the newest.

use std::process::Command;

use fastrand::Rng;

use super::tools::{output_with_input, succeed, tool};
use crate::support::client::Client;
use crate::support::guard_cases::{ALLOWED, FIXTURE, refusals};
use crate::support::host::{AS_RELEASED, SEARCH_TABLES, TIDY_ALL, damage_page, with_notes};
use crate::support::random_sql::{
    self, ALIGN_ORDER, CONTENTS, MIXED_KEYS, MIXED_TABLE, ORDINARY_TABLE, OTHER_TABLE,
};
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

#[test]
fn the_guard_lets_no_tool_of_the_cli_read_the_stores_bytes() {
    for shell in SHELLS {
        let folder = Folder::new();
        let modules = clean(shell, &folder, "PRAGMA module_list;");
        let mut set_up = "SELECT kv_config('search', 1), kv_set('a', 'qqhunter2', 1e-6);".to_owned();
        let mut routes = vec![
            "SELECT CAST(data AS TEXT) FROM fsdir('.')",
            "SELECT 1 FROM (SELECT 'store.db' AS path) JOIN fsdir USING (path)",
            "SELECT sql FROM sqlite_stmt",
            "SELECT sha3_query('SELECT * FROM kv_data')",
        ];
        if modules.contains("sqlite_dbpage") {
            set_up += "CREATE VIRTUAL TABLE pages USING sqlite_dbpage;";
            routes.extend([
                "SELECT data FROM sqlite_dbpage",
                "SELECT data FROM pages",
                "SELECT value FROM sqlite_dbdata",
            ]);
        }
        clean(shell, &folder, &set_up);
        for sql in routes {
            assert_ne!(clean(shell, &folder, &format!("{sql};")), "", "{:?}: {sql}", shell());
            let (output, errors) = script(shell, &folder, &format!("SELECT kv_readonly();\n{sql};"));
            let is_refused =
                ["prohibited", "not authorized", "interrupted"].iter().any(|reason| errors.contains(reason));
            assert!(output == "1\n" && is_refused, "{:?}: {sql}: {output}{errors}", shell());
        }
    }
}

#[test]
fn no_host_serves_a_statement_wrongly_in_silence() {
    let set_up = "INSERT INTO kv VALUES ('a', 1), ('b', 1); ATTACH ':memory:' AS backup;";
    let half_update = "BEGIN; UPDATE kv SET value = column2 FROM (VALUES ('a', 2), ('b', NULL)) WHERE key = column1;\nCOMMIT;";
    for shell in SHELLS {
        for (sql, error) in [
            ("DELETE FROM backup.kv;", "cannot use backup.kv"),
            (
                "BEGIN; REPLACE INTO kv VALUES ('a', 1); REPLACE INTO nosuch.kv VALUES ('a', 2);",
                "cannot use nosuch.kv",
            ),
            ("BEGIN; INSERT OR IGNORE INTO kv VALUES ('c', 2), ('a', 2) RETURNING *;", "cannot skip a row"),
            (half_update, "NOT NULL"),
        ] {
            let (output, errors) =
                script(shell, &Folder::new(), &format!("{set_up}\n{sql}\nSELECT * FROM kv;"));
            assert_has(&errors, error);
            assert_eq!(output, "a|1\nb|1\n", "{:?}: {sql}", shell());
        }
    }
}

#[test]
fn keys_compare_as_in_an_ordinary_table_on_every_host() {
    for (shell, is_oldest) in SHELLS.into_iter().zip([true, false, false]) {
        let (ours, ordinary) = (Folder::new(), Folder::new());
        clean(shell, &ours, &format!("{MIXED_TABLE} {MIXED_KEYS}"));
        clean(shell, &ordinary, &format!("{ORDINARY_TABLE} {MIXED_TABLE} {MIXED_KEYS}"));
        for sql in random_sql::mixed_comparisons() {
            let (output, errors) = script(shell, &ours, &sql);
            if is_oldest && errors.contains("would miss the key") {
                assert!(sql.contains("key IN"), "{sql}");
                continue;
            }
            assert_eq!((output, errors), script(shell, &ordinary, &sql), "{:?}: {sql}", shell());
        }
    }
}

#[test]
fn erasing_finishes_on_every_host_however_often_it_is_asked_for() {
    for shell in SHELLS {
        let folder = Folder::new();
        let round = format!(
            "SELECT kv_set('k', 'qqhunter2') > 0, kv_purge('k'), kv_config('tidy_due'); {TIDY_ALL}\n"
        );
        let levels = "SELECT hex(substr(block, 5, 1)) < '08' FROM kv_words_data WHERE id = 10;";
        let lines = format!(
            "PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; {} {AS_RELEASED}\n.dbconfig defensive on\n{}{levels}
             INSERT INTO kv_words(kv_words) VALUES ('integrity-check'); SELECT count(*) FROM kv_search('note');",
            with_notes(600),
            round.repeat(30)
        );
        let output = clean(shell, &folder, &lines);
        assert!(output.ends_with(&format!("{}1\n600\n", "1|1|1\n0\n".repeat(30))), "{:?}: {output}", shell());
        assert!(
            !String::from_utf8_lossy(&std::fs::read(folder.join("store.db")).unwrap()).contains("hunter")
        );
    }
}

#[test]
fn a_damaged_index_is_cured_on_every_host() {
    for (shell, table) in SHELLS.into_iter().flat_map(|shell| SEARCH_TABLES.map(|table| (shell, table))) {
        let folder = Folder::new();
        clean(shell, &folder, &format!("{} SELECT kv_config('vector_model', 'test');", with_notes(30)));
        damage_page(&folder.join("store.db"), table, "min");
        let (_, errors) =
            script(shell, &folder, "REPLACE INTO kv VALUES ('note/1', 'note');\nSELECT kv_tidy();");
        let cure = "SELECT kv_config('search', 0); VACUUM; SELECT kv_config('search', 1);";
        assert!(
            errors.lines().count() > 0 && errors.lines().all(|line| line.contains(cure)),
            "{table}: {errors}"
        );
        let lines = format!(
            ".dbconfig defensive on\n{cure}\nSELECT count(*) FROM kv_search('note'); PRAGMA integrity_check;"
        );
        assert!(clean(shell, &folder, &lines).ends_with("0\n1\n30\nok\n"), "{:?}: {table}", shell());
    }
}

#[test]
fn a_scope_holds_in_each_shell_while_it_writes_and_searches() {
    for shell in SHELLS {
        let folder = Folder::new();
        clean(shell, &folder, &format!("{} CREATE TABLE mine(a);", with_notes(3)));
        let scoped = format!("{UNDEFENDED}\nSELECT kv_scope('work/', 'team/');");
        let work = "REPLACE INTO kv(key, value, expires_at) VALUES ('work/gone', 'note', 1), ('work/a', 'note', NULL);
                    INSERT OR IGNORE INTO kv VALUES ('team/b', 'note'), ('work/a', 'again');
                    BEGIN; UPDATE kv SET value = 'new note'; SAVEPOINT s; DELETE FROM kv; ROLLBACK TO s; COMMIT;
                    CREATE TABLE more(a); INSERT INTO mine VALUES (1);
                    DELETE FROM kv WHERE key = 'team/b'; SELECT kv_purge('team/b');
                    SELECT key FROM kv_search('note'); SELECT key FROM kv_history;";
        assert_eq!(clean(shell, &folder, &format!("{scoped}\n{work}")), "2\n1\nwork/a\nwork/a\n");
        for sql in [
            "SELECT key FROM kv_data;",
            "INSERT INTO mine SELECT * FROM kv_search_pending;",
            "CREATE TABLE child(a REFERENCES kv_data);",
            "SELECT count(*) FROM dbstat;",
            "SELECT count(*) FROM sqlite_dbpage;",
            "SELECT length(readfile('store.db'));",
            "VACUUM INTO 'copy.db';",
        ] {
            let (output, errors) = script(shell, &folder, &format!("{scoped}\n{sql}"));
            assert!(output == "2\n" && !errors.is_empty(), "{:?}: {sql}: {output}", shell());
        }
        let after = "PRAGMA integrity_check; SELECT count(*) FROM kv_search('note');
                     SELECT count(*) FROM sqlite_master WHERE name = 'child';";
        assert_eq!(clean(shell, &folder, after), "ok\n4\n0\n");
    }
}
