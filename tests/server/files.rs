use serde_json::json;

use crate::support::client::{Client, command, refusal};
use crate::support::guard_cases::{ALLOWED, FIXTURE, REFUSED};
use crate::support::host::Host;
use crate::support::{Folder, assert_has, library, pause};

#[test]
fn config_refuses_a_path_that_is_no_database_and_nothing_is_created() {
    let folder = Folder::new();
    std::fs::write(folder.join("data.txt"), "a,b\n1,2\n").unwrap();
    std::fs::create_dir(folder.join("sub")).unwrap();
    folder.database("sub/a.db", "CREATE TABLE t(a)");
    for (path, cause) in [("typo.db", "no such file"), ("data.txt", "not an SQLite database")] {
        let message = refusal(command(&folder, &["config", "cursor", path]));
        assert!(message.contains(path) && message.contains(cause), "{message}");
    }
    assert_has(&refusal(command(&folder, &["sub/a.db", "A=sub/a.db"])), "two databases are named");
    assert_has(
        &refusal(command(&folder, &["sub/a.db", "--load", "nothing.so"])),
        "cannot load the extension",
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn a_file_of_another_kind_is_named_with_the_next_step() {
    let folder = Folder::new();
    let owner = Host::plain(folder.database("a.db", "PRAGMA journal_mode = WAL"));
    owner.run("CREATE TABLE t(a)");
    let wal = std::fs::read(folder.join("a.db-wal")).unwrap();
    let random: Vec<u8> =
        owner.query_one("SELECT CAST(x'9c' || randomblob(4095) AS BLOB)", [], |row| row.get(0)).unwrap();
    let files: [(&[u8], &str); 13] = [
        (&random, "SQLCipher"),
        (&wal, "without -wal"),
        (b"PK\x03\x04\x14\0\x06\0[Content_Types].xml", "Excel"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "Excel"),
        (b"PK\x03\x04\x14\0\x06\0shop.db", "unzip"),
        (b"\x1f\x8b\x08\0", "gunzip"),
        (b"\x01\x02\x03\x04\x05\x06\x07\x08DUCK", "DuckDB database"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"\0\x01\0\0Standard ACE DB\0", "Access"),
        (b"PRAGMA foreign_keys=OFF;\nBEGIN TRANSACTION;\n", "SQL dump"),
        (b"name,town\r\nZo\xeb,Malm\xf6\r\n", "ends in .csv"),
        (b"[{}]", "JSON"),
        (&[0; 4096], "damaged"),
    ];
    let mut client = Client::start(&folder, &["other.db"]);
    for (bytes, cause) in files {
        std::fs::write(folder.join("other.db"), bytes).unwrap();
        assert_has(&client.query_error("SELECT 1"), cause);
    }
}

#[test]
fn a_function_of_the_files_own_program_is_blamed_on_what_uses_it() {
    let folder = Folder::new();
    let owner = Host::plain(folder.join("a.db"));
    let flags = rusqlite::functions::FunctionFlags::SQLITE_DETERMINISTIC;
    owner.create_scalar_function("sortconcat", 1, flags, |call| call.get::<String>(0)).unwrap();
    owner.run(
        "CREATE TABLE books(title, sorted AS (sortconcat(title))); INSERT INTO books VALUES ('Emma');
         CREATE INDEX by_sorted ON books(sortconcat(title));
         CREATE VIEW meta AS SELECT sortconcat(title) AS authors FROM books;
         CREATE VIEW shelf AS SELECT * FROM meta",
    );
    let mut client = Client::start(&folder, &["a.db"]);
    for (sql, culprit) in [
        ("SELECT * FROM meta", "The view meta"),
        ("SELECT * FROM shelf", "The view meta"),
        ("SELECT authors FROM books, meta", "The view meta"),
        ("SELECT sorted FROM books", "The table books"),
        ("SELECT sortconcat(title) FROM books", "own program"),
    ] {
        for tool in ["query_database", "explain_sql"] {
            let error = client.error(tool, json!({"sql": sql}));
            assert!(error.contains(culprit) && !error.contains("Did you mean"), "{error}");
        }
    }
    assert_eq!(client.query("SELECT title, count(*) FROM books")["rows"], json!([["Emma", 1]]));
    assert_has(&client.query_error("SELECT lenght(title) FROM books"), "Did you mean length");
}

#[test]
fn databases_are_named_by_stem_or_by_the_user_and_default_to_the_store() {
    let folder = Folder::new();
    folder.database("first.sqlite", "CREATE VIEW v AS SELECT 1");
    let odd = if cfg!(windows) { "odd #1&a=%41.db" } else { "odd #1?a=%41.db" };
    folder.database(odd, "PRAGMA encoding = 'UTF-16be'; CREATE TABLE v(é); INSERT INTO v VALUES ('二')");
    let mut client = Client::start(&folder, &["first.sqlite", &format!("second=~/{odd}")]);
    assert_eq!(client.call("get_schema", json!({}))["databases"], json!(["first", "second"]));
    assert_eq!(client.query("SELECT * FROM v")["rows"], json!([[1]]));
    assert_eq!(
        client.call("query_database", json!({"sql": "SELECT é FROM v", "database": "Second"}))["rows"],
        json!([["二"]])
    );

    let mut bare = Client::start(&folder, &[]);
    bare.set("a", "b");
    assert_eq!(bare.query("SELECT * FROM kv")["rows"], json!([["a", "b"]]));
}

#[test]
fn whatever_is_sent_the_files_stay_as_they_were() {
    for mode in ["DELETE", "WAL"] {
        let (folder, data) = (Folder::new(), Folder::new());
        Host::open(data.join("a.db")).run(&format!("PRAGMA journal_mode = {mode}; {FIXTURE}"));
        let before = data.snapshot();
        let mut server = command(&folder, &["a.db", "--db", folder.join("store.db").to_str().unwrap()]);
        server.current_dir(data.path());
        let mut client = Client::connect(server);
        for sql in ALLOWED {
            assert_ne!(client.query(sql)["rows"], json!([]), "{sql}");
            client.call("explain_sql", json!({"sql": sql}));
        }
        for sql in REFUSED {
            client.query_error(sql);
            let _ = client.attempt("explain_sql", json!({"sql": sql}));
        }
        client.call("get_schema", json!({"question": "which rivers are quiet?"}));
        assert_eq!(data.snapshot(), before, "{mode}");
        Host::plain(data.join("a.db"))
            .run("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; DELETE FROM notes; COMMIT");
        assert_eq!(client.query("SELECT count(*) FROM notes")["rows"], json!([[0]]));
    }
}

#[test]
fn no_lock_is_held_between_pages_and_no_file_stays_open() {
    let folder = Folder::new();
    let path = folder.database("a.db", "CREATE TABLE t(a); INSERT INTO t VALUES (1), (2), (3)");
    let mut client = Client::start(&folder, &["a.db"]);
    assert!(
        client.call("query_database", json!({"sql": "SELECT * FROM t", "limit": 1}))["next_cursor"]
            .is_string()
    );
    Host::plain(&path).run("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; COMMIT");
    #[cfg(target_os = "linux")]
    crate::support::eventually(|| {
        let mut open = std::fs::read_dir(format!("/proc/{}/fd", client.workers()[0])).unwrap();
        !open.any(|link| link.unwrap().path().read_link().is_ok_and(|target| target.ends_with("a.db")))
    });
}

#[test]
fn a_call_waits_for_a_writers_lock() {
    let folder = Folder::new();
    let owner = Host::plain(folder.database("a.db", "CREATE TABLE t(a)"));
    let mut client = Client::start(&folder, &["a.db"]);
    owner.run("BEGIN EXCLUSIVE; INSERT INTO t VALUES (1)");
    let id = client.send_call("query_database", json!({"sql": "SELECT * FROM t"}));
    pause(1000);
    owner.run("COMMIT");
    assert_eq!(client.outcome(id).unwrap()["rows"], json!([[1]]));
}

#[test]
fn a_replaced_or_altered_file_gives_its_new_data() {
    for mode in ["DELETE", "WAL"] {
        let folder = Folder::new();
        let make = |name, value| {
            folder
                .database(name, &format!("PRAGMA journal_mode = {mode}; CREATE TABLE t AS SELECT {value} a"))
        };
        let owner = Host::plain(make("app.db", 1));
        owner.run("UPDATE t SET a = 2");
        let mut client = Client::start(&folder, &["app.db"]);
        assert_eq!(client.query("SELECT * FROM t")["rows"], json!([[2]]));
        owner.close();
        std::fs::rename(make("new.db", 3), folder.join("app.db")).unwrap();
        assert_eq!(client.query("SELECT * FROM t")["rows"], json!([[3]]));
        Host::plain(folder.join("app.db")).run("ALTER TABLE t ADD COLUMN b DEFAULT 4");
        assert_eq!(client.query("SELECT * FROM t")["columns"], json!(["a", "b"]));
        std::fs::remove_file(folder.join("app.db")).unwrap();
        assert_has(&client.query_error("SELECT * FROM t"), "no such file");
    }
}

#[test]
fn a_closed_wal_file_that_changes_during_a_query_is_read_again() {
    let folder = Folder::new();
    let path = folder.database("a.db", "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 'old' a");
    let mut client = Client::start(&folder, &["a.db"]);
    let slow = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1e10 AND (SELECT a FROM t) = 'old' AND unixepoch('subsec'))
                SELECT a, (SELECT count(*) FROM (SELECT i FROM n LIMIT 5000000)) FROM t";
    client.query("SELECT 1");
    let id = client.send_call("query_database", json!({"sql": slow}));
    pause(100);
    Host::plain(path).run("UPDATE t SET a = 'new'; PRAGMA wal_checkpoint");
    assert_eq!(client.outcome(id).unwrap()["rows"], json!([["new", 1]]));
}

#[test]
fn a_wal_file_is_never_ignored_nor_given_side_files_that_would_lock_its_owner_out() {
    let (folder, copy) = (Folder::new(), Folder::new());
    let owner =
        Host::plain(folder.database("a.db", "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 'old' a"));
    owner.run("UPDATE t SET a = 'in the journal'");
    for name in ["a.db", "a.db-wal"] {
        std::fs::copy(folder.join(name), copy.join(name)).unwrap();
    }
    let writable = copy.join("a.db").metadata().unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    std::fs::set_permissions(copy.join("a.db"), read_only).unwrap();

    let mut client = Client::start(&folder, &[copy.join("a.db").to_str().unwrap()]);
    assert_has(&client.query_error("SELECT * FROM t"), "may hold rows");
    assert_eq!(copy.snapshot().len(), 2);
    std::fs::set_permissions(copy.join("a.db"), writable).unwrap();
    assert_eq!(client.query("SELECT * FROM t")["rows"], json!([["in the journal"]]));
}

#[test]
fn an_old_view_may_use_double_quoted_strings_and_a_caller_may_not() {
    let folder = Folder::new();
    folder.database("a.db", "CREATE VIEW old AS SELECT \"legacy\" AS name");
    let mut client = Client::start(&folder, &["a.db"]);
    assert_eq!(client.query("SELECT \"name\" FROM old")["rows"], json!([["legacy"]]));
    assert_has(&client.query_error("SELECT \"nmae\" FROM old"), "Did you mean name?");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it looks for the library in /proc")]
fn other_extensions_are_loaded_into_the_workers() {
    let folder = Folder::new();
    let mut client = Client::start(&folder, &["--load", library().to_str().unwrap()]);
    client.query("SELECT 1");
    assert_has(&std::fs::read_to_string(format!("/proc/{}/maps", client.workers()[0])).unwrap(), "libkv.so");
}

#[test]
fn reading_never_creates_side_files_while_an_owner_comes_and_goes() {
    let folder = Folder::new();
    let path = folder.database("a.db", "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 0 a");
    let mut client = Client::start(&folder, &["a.db"]);
    for round in 1..=200 {
        let id = client.send_call("query_database", json!({"sql": "SELECT a FROM t"}));
        std::thread::sleep(std::time::Duration::from_micros(round * 10));
        Host::plain(&path).run("PRAGMA synchronous = OFF; UPDATE t SET a = a + 1");
        let seen = client.outcome(id).unwrap()["rows"][0][0].as_u64().unwrap();
        assert!((round - 1..=round).contains(&seen));
        // The owner's own would hold its write.
        assert!(folder.join("a.db-wal").metadata().map_or(true, |wal| wal.len() > 0), "round {round}");
    }
}

#[test]
fn a_database_that_cannot_be_read_at_the_start_fails_only_its_own_calls() {
    let folder = Folder::new();
    folder.database("good.db", "CREATE TABLE t AS SELECT 1 a");
    // The system refuses to look into this folder, even for root.
    std::fs::write(folder.join("denied"), "").unwrap();
    let mut client = Client::start(&folder, &["denied/late.db", "good.db"]);
    assert_has(&client.log(), "late.db");
    client.set("a", "b");
    assert_eq!(
        client.call("query_database", json!({"database": "good", "sql": "SELECT * FROM t"}))["rows"],
        json!([[1]])
    );
    assert_has(&client.call("get_schema", json!({"database": "good"})).to_string(), "late");
    assert_has(&client.error("get_schema", json!({})), "cannot read the database");

    std::fs::remove_file(folder.join("denied")).unwrap();
    std::fs::create_dir(folder.join("denied")).unwrap();
    folder.database("denied/late.db", "CREATE TABLE t AS SELECT 2 a");
    assert_eq!(client.query("SELECT * FROM t")["rows"], json!([[2]]));
}

#[test]
fn a_file_that_is_cut_short_is_an_error_and_one_with_bytes_to_spare_is_not() {
    for setting in ["journal_mode = DELETE", "journal_mode = WAL", "page_size = 65536"] {
        let folder = Folder::new();
        let rows =
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) SELECT i FROM n";
        let path = folder.database("a.db", &format!("PRAGMA {setting}; CREATE TABLE t AS {rows}"));
        let whole = std::fs::read(&path).unwrap();
        let mut client = Client::start(&folder, &["a.db"]);
        for lost in [1, 1000, 1024, 4096, 5000] {
            std::fs::write(&path, &whole[..whole.len() - lost]).unwrap();
            assert_has(&client.query_error("SELECT sum(i) FROM t"), "from a backup");
        }
        std::fs::write(&path, [&whole[..], &[0; 100]].concat()).unwrap();
        assert_eq!(client.query("SELECT sum(i) FROM t")["rows"], json!([[2_001_000]]));
    }
}

#[test]
fn an_empty_wal_file_counts_as_absent() {
    for mode in ["DELETE", "WAL"] {
        let folder = Folder::new();
        let path =
            folder.database("a.db", &format!("PRAGMA journal_mode = {mode}; CREATE TABLE t AS SELECT 1 a"));
        std::fs::write(folder.join("a.db-wal"), "").unwrap();
        let writable = path.metadata().unwrap().permissions();
        let mut read_only = writable.clone();
        read_only.set_readonly(true);
        let mut client = Client::start(&folder, &["a.db"]);
        for permissions in [read_only, writable] {
            std::fs::set_permissions(&path, permissions).unwrap();
            assert_eq!(client.query("SELECT * FROM t")["rows"], json!([[1]]));
            assert!(!folder.join("a.db-shm").exists());
        }
        let owner = Host::plain(&path);
        owner.run("PRAGMA busy_timeout = 0; UPDATE t SET a = 2");
        assert_eq!(client.query("SELECT * FROM t")["rows"], json!([[2]]));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_system_with_no_locks_is_read_whatever_code_it_gives() {
    use seccompiler::{
        SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    };
    const ENOTSUP_OF_MACOS: u32 = 45;
    let folder = Folder::new();
    folder.database("a.db", "CREATE TABLE t AS SELECT 1 a");
    // A store in WAL mode would need the refused call itself.
    folder.database("store.db", "CREATE TABLE app(a)");
    let asks_for_a_lock =
        SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::F_GETLK as u64);
    let rules = [(libc::SYS_fcntl, vec![SeccompRule::new(vec![asks_for_a_lock.unwrap()]).unwrap()])];
    let (refuse, processor) =
        (SeccompAction::Errno(ENOTSUP_OF_MACOS), std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(rules.into(), SeccompAction::Allow, refuse, processor).unwrap();
    // The filter holds for the thread that applies it, and for the processes which that starts.
    let test = std::thread::spawn(move || {
        seccompiler::apply_filter(&seccompiler::BpfProgram::try_from(filter).unwrap()).unwrap();
        assert_eq!(Client::start(&folder, &["a.db"]).query("SELECT * FROM t")["rows"], json!([[1]]));
    });
    test.join().unwrap();
}
