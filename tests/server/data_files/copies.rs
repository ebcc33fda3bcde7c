//! The life of a data file's copy.

use std::path::PathBuf;

use serde_json::json;

use super::write;
use crate::support::client::{Client, text};
use crate::support::{Folder, assert_has, eventually, owner, processes};

const COUNT: &str = "SELECT count(*) FROM t";

fn copies(folder: &Folder) -> Vec<PathBuf> {
    let cache = match std::env::consts::OS {
        "macos" => "Library/Caches",
        "windows" => "AppData",
        _ => ".cache",
    };
    let files = std::fs::read_dir(folder.join(cache).join("sqlite-kv/copies")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

fn large_file() -> Folder {
    let folder = Folder::new();
    write(&folder, "t.csv", "a,b,c\n".to_owned() + &"1,2.5,text\n".repeat(500_000));
    folder
}

#[test]
fn a_later_server_uses_the_copy_until_the_file_changes_or_goes() {
    let folder = Folder::new();
    let count = || owner::json(&folder, &["query", COUNT, "t.csv"])["rows"][0][0].clone();
    write(&folder, "t.csv", "a\n1\n");
    assert_eq!(count(), 1);
    let [copy] = &copies(&folder)[..] else { panic!("one copy") };
    let written = || copy.metadata().unwrap().modified().unwrap();
    let first = written();
    assert!(count() == 1 && written() == first);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::PermissionsExt::mode(&copy.metadata().unwrap().permissions()) & 0o777,
        0o600
    );

    // Each command cleans up the old copy while it reads the new file.
    for rows in (2..12).rev() {
        write(&folder, "t.csv", "a\n".to_owned() + &"1\n".repeat(rows));
        assert_eq!(count(), rows);
    }
    let mut client = Client::start(&folder, &["t.csv"]);
    for damage in [std::fs::remove_file, |copy| std::fs::write(copy, "not a database")] {
        assert_eq!(client.query(COUNT)["rows"], json!([[2]]));
        eventually(|| damage(copy).is_ok());
    }
    assert_eq!(client.query(COUNT)["rows"], json!([[2]]));
    client.finish();

    std::fs::remove_file(folder.join("t.csv")).unwrap();
    let _any_server = Client::start(&folder, &[]);
    eventually(|| copies(&folder).is_empty());
}

#[test]
fn a_long_load_goes_on_after_its_calls_deadline() {
    let folder = large_file();
    let mut client = Client::start(&folder, &["t.csv", "--timeout", "0.2"]);
    assert_has(&client.query_error("SELECT a FROM t LIMIT 1"), "still being read");
    client.set("a", "other calls go on");
    eventually(|| {
        client
            .attempt("query_database", json!({"sql": "SELECT max(rowid) FROM t"}))
            .is_ok_and(|answer| answer["rows"][0][0] == 500_000)
    });
}

#[test]
fn a_load_reports_progress_and_a_kill_leaves_no_part_of_it() {
    let folder = Folder::new();
    write(&folder, "t.csv", "a,b\n".to_owned() + &"1,2\n".repeat(20_000_000));
    let mut client = Client::start(&folder, &["t.csv", "--timeout", "600"]);
    client.send(
        "tools/call",
        json!({"name": "query_database", "arguments": {"sql": COUNT}, "_meta": {"progressToken": "p"}}),
    );
    let progress = client.receive(|message| {
        message["params"]["message"].as_str().is_some_and(|text| text.contains("reading"))
    });
    assert_has(text(&progress["params"]["message"]), "reading t: ");
    let workers = client.workers();
    drop(client);
    eventually(|| workers.iter().all(|&worker| processes::has_ended(worker)));
    assert!(copies(&folder).iter().all(|copy| copy.metadata().unwrap().len() == 0));
}

#[test]
fn servers_that_load_one_file_at_once_all_get_its_rows() {
    let folder = Folder::new();
    write(&folder, "t.csv", "a,b\n".to_owned() + &"1,2\n".repeat(30_000));
    let mut clients = [(); 3].map(|()| Client::start(&folder, &["t.csv"]));
    let calls = clients
        .each_mut()
        .map(|client| [(); 2].map(|()| client.send_call("query_database", json!({"sql": COUNT}))));
    for (client, ids) in clients.iter_mut().zip(calls) {
        ids.into_iter().for_each(|id| assert_eq!(client.outcome(id).unwrap()["rows"], json!([[30_000]])));
    }
}
