//! Limits that take gigabytes of disk to reach, and the errors of other systems' disks.

use std::path::PathBuf;
use std::process::Command;

use rustix::io::Errno;
use serde_json::json;

use super::tools::{program, succeed};
use crate::support::client::{Client, command, refusal};
use crate::support::owner::{owner, run};
use crate::support::{Folder, assert_has};

#[test]
fn a_query_cannot_fill_the_disk() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--timeout", "120"]);
    let sort = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, printf('%.*c', 500000 + i % 2, 'x') FROM n ORDER BY -i";
    assert_has(&client.error("kv_query", json!({"sql": sort})), "2 GiB of temporary files");
    assert_eq!(client.query("SELECT 1")["rows"], json!([[1]]));
}

/// A library to preload.
pub fn other_file_system(folder: &Folder) -> PathBuf {
    let library = folder.join("file_system.so");
    succeed(Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(program("file_system.c")));
    library
}

#[test]
fn a_disk_that_lacks_the_full_sync_is_written_and_one_that_fails_it_is_not() {
    let folder = Folder::new();
    let library = other_file_system(&folder);
    run(&folder, &["set", "a", "b"]);
    for arguments in [&["export", "out"][..], &["export", "all.jsonl"], &["keys", "add", "laptop"]] {
        let with_error = |error: Errno| {
            let mut command = command(&folder, arguments);
            command.env("SQLITE_KV_DB", "store.db").env("LD_PRELOAD", &library);
            command.env("SYNC_ERROR", error.raw_os_error().to_string());
            command
        };
        assert_has(&refusal(with_error(Errno::IO)), "Input/output error");
        succeed(&mut with_error(Errno::NOTSUP));
    }
    assert!(folder.join("out/a.md").exists() && folder.join("all.jsonl").exists());
    assert_has(&succeed(&mut command(&folder, &["keys", "list"])), "laptop");
}

#[test]
fn a_name_that_the_disk_refuses_does_not_stop_the_export() {
    let folder = Folder::new();
    for key in ["a", "b\u{378}", "c\u{378}/d", "e"] {
        run(&folder, &["set", key, "text"]);
    }
    for written in ["2 files written", "0 files written"] {
        let mut export = owner(&folder, &["export", "out"]);
        export.env("LD_PRELOAD", other_file_system(&folder));
        let said = refusal(export);
        for part in [written, "2 left alone", "refuses their names", "out/b", "out/c"] {
            assert_has(&said, part);
        }
    }
    run(&folder, &["import", "out", "--db", "copy.db"]);
    assert_eq!(run(&folder, &["ls", "--db", "copy.db"]), "a  text\ne  text\n");
    assert_eq!(std::fs::read_dir(folder.join("out")).unwrap().count(), 3);
}
