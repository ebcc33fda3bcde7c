//! Which store an export belongs to, and what it covers.

use super::{FORMS, store, tree};
use crate::support::host::Host;
use crate::support::owner::{fails, json, run};
use crate::support::{Folder, assert_has};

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
