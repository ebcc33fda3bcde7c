//! Sends typed requests to a worker in this process, on real files, and reads its replies as the engine does.

use std::io::{BufRead, BufReader, Lines, PipeReader, pipe};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;
use worker::cursor::PageRequest;
use worker::protocol::{Reply, Request, Target};
use worker::task::{Describe, Prepare, Rows, Task};
use worker::{Kind, Page, Pattern, Query, QueryFailure, QueryResult, Source, UnknownName, Worker};

const STAFF: &str = "CREATE TABLE staff(name TEXT, salary INTEGER);
                     INSERT INTO staff VALUES ('Ada', 9100), ('Bo', 4200), ('Cy', 5300)";

/// A worker, and a folder with the database `main.db`.
struct Fixture {
    worker: Worker,
    replies: Lines<BufReader<PipeReader>>,
    target: Target,
    folder: TempDir,
}

impl Fixture {
    fn new(sql: &str) -> Self {
        let (folder, (replies, output)) = (TempDir::new().unwrap(), pipe().unwrap());
        let source =
            Source { path: folder.path().join("main.db"), schema: None, hidden: Vec::new(), is_copy: false };
        write(&source.path, sql);
        let target = Target { sources: vec![source], ..Target::default() };
        Self {
            worker: Worker::new(output).unwrap(),
            replies: BufReader::new(replies).lines(),
            target,
            folder,
        }
    }

    fn hiding(mut self, pattern: &str) -> Self {
        self.target.sources[0].hidden.push(Pattern::parse(pattern).unwrap());
        self
    }

    /// Adds a database that SQL can name.
    fn attach(&mut self, name: &str, sql: &str) {
        let path = self.folder.path().join(name);
        write(&path, sql);
        self.target.sources.push(Source {
            path,
            schema: Some(name.into()),
            hidden: Vec::new(),
            is_copy: false,
        });
    }

    fn path(&self) -> PathBuf {
        self.target.sources[0].path.clone()
    }

    fn run<T: Task>(&mut self, task: T) -> QueryResult<T::Answer> {
        let (target, checking_time) = (self.target.clone(), Duration::from_secs(60));
        self.worker.handle(&Request { target, task: task.into(), budget: 2000, checking_time });
        let mut answer = None;
        loop {
            match serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap() {
                Reply::Running { .. } | Reply::Reading(_) | Reply::Caveat(_) => {}
                Reply::Answer(value) => answer = Some(value),
                Reply::Done { .. } => return Ok(answer.unwrap()),
                Reply::Failed(failure) => return Err(failure),
            }
        }
    }

    fn page(&mut self, sql: &str, limit: Option<usize>, cursor: Option<String>) -> QueryResult<Page> {
        self.run(Rows { query: Query { sql: sql.into(), params: None, page: PageRequest { limit, cursor } } })
    }

    fn rows(&mut self, sql: &str) -> Value {
        rows_of(&self.page(sql, None, None).unwrap())
    }

    fn error(&mut self, sql: &str) -> QueryFailure {
        self.page(sql, None, None).err().expect("the SQL should fail")
    }
}

/// Writes as the file's owner would, failing at once if a reader holds a lock.
fn write(path: &Path, sql: &str) {
    let owner = Connection::open(path).unwrap();
    owner.busy_timeout(Duration::ZERO).unwrap();
    owner.execute_batch(sql).unwrap();
}

fn rows_of(page: &Page) -> Value {
    serde_json::from_str(page.rows.get()).unwrap()
}

#[test]
fn a_cursor_continues_a_page_until_the_rows_before_it_change() {
    let (mut fixture, sql) = (Fixture::new(STAFF), "SELECT name FROM staff ORDER BY name");
    let first = fixture.page(sql, Some(2), None).unwrap();
    assert_eq!(first.columns, ["name"]);
    assert_eq!(rows_of(&first), json!([["Ada"], ["Bo"]]));

    let second = fixture.page(sql, Some(2), first.next_cursor.clone()).unwrap();
    assert_eq!((rows_of(&second), second.next_cursor), (json!([["Cy"]]), None));

    write(&fixture.path(), "DELETE FROM staff WHERE name = 'Ada'");
    let error = fixture.page(sql, Some(2), first.next_cursor).err().unwrap();
    assert_eq!(error.failure.kind, Kind::Conflict);
}

#[test]
fn a_write_is_refused_and_leaves_the_file_unchanged() {
    let mut fixture = Fixture::new(STAFF);
    let before = std::fs::read(fixture.path()).unwrap();
    for sql in ["DELETE FROM staff", "CREATE TABLE more(x)", "PRAGMA user_version = 1"] {
        assert_eq!(fixture.error(sql).failure.kind, Kind::Refused, "{sql}");
    }
    assert_eq!(std::fs::read(fixture.path()).unwrap(), before);
}

#[test]
fn a_hidden_column_is_refused_like_an_unknown_one() {
    let mut fixture = Fixture::new(STAFF).hiding("staff.salary");
    assert_eq!(fixture.rows("SELECT count(name) FROM staff"), json!([[3]]));
    assert_eq!(fixture.error("SELECT * FROM staff").failure.kind, Kind::Refused);

    let hidden = fixture.error("SELECT salary FROM staff").failure;
    let unknown = fixture.error("SELECT wobble FROM staff").failure;
    assert_eq!((hidden.kind, hidden.message.replace("salary", "wobble")), (unknown.kind, unknown.message));

    let overview = fixture.run(Describe { tables: Vec::new(), question: None, notes: Default::default() });
    let overview = serde_json::to_string(&overview.unwrap()).unwrap();
    assert!(overview.contains("staff") && !overview.contains("salary"), "{overview}");
}

#[test]
fn a_copy_is_hidden_however_a_trigger_names_its_table() {
    let plain = "CREATE TABLE log(x, y); INSERT INTO log VALUES (0, 0)";
    for (table, write) in [
        (plain, "UPDATE log AS l SET x = new.salary"),
        (plain, "UPDATE OR IGNORE log AS l SET x = new.salary"),
        (plain, "INSERT INTO log AS l(x) VALUES (new.salary)"),
        ("CREATE VIRTUAL TABLE log USING fts5(x)", "INSERT INTO log_content VALUES (1, new.salary)"),
    ] {
        let mut fixture = Fixture::new(&format!(
            "{STAFF}; {table}; CREATE TRIGGER hired AFTER INSERT ON staff BEGIN {write}; END;
             INSERT INTO staff VALUES ('Di', 100)"
        ))
        .hiding("staff.salary");
        let outcome = fixture.page("SELECT x FROM log", None, None).map(|page| rows_of(&page));
        assert_eq!(outcome.map_err(|error| error.failure.kind), Err(Kind::Refused), "{write}");
    }
}

#[test]
fn the_next_request_sees_a_changed_or_replaced_file() {
    for journal in ["delete", "wal"] {
        let mut fixture = Fixture::new(&format!("PRAGMA journal_mode = {journal}; {STAFF}"));
        assert_eq!(fixture.rows("SELECT count(*) FROM staff"), json!([[3]]));

        write(&fixture.path(), "INSERT INTO staff VALUES ('Di', 100)");
        assert_eq!(fixture.rows("SELECT count(*) FROM staff"), json!([[4]]));

        let replacement = fixture.folder.path().join("new.db");
        write(&replacement, "CREATE TABLE staff(title); INSERT INTO staff VALUES ('cook')");
        std::fs::rename(replacement, fixture.path()).unwrap();
        assert_eq!(fixture.rows("SELECT * FROM staff"), json!([["cook"]]));
        assert_eq!(fixture.folder.path().read_dir().unwrap().count(), 1, "a side file was left");
    }
}

#[test]
fn a_hidden_key_is_reordered_in_a_private_copy() {
    let ranked = "CREATE TABLE staff(rank INTEGER PRIMARY KEY, name TEXT);
                  INSERT INTO staff VALUES (1, 'Cy'), (2, 'Ada'), (3, 'Bo')";
    let mut fixture = Fixture::new(ranked).hiding("staff.rank");
    let before = std::fs::read(fixture.path()).unwrap();
    assert_eq!(fixture.rows("SELECT name FROM staff"), json!([["Ada"], ["Bo"], ["Cy"]]));
    assert_eq!(std::fs::read(fixture.path()).unwrap(), before);

    write(&fixture.path(), "DELETE FROM staff WHERE name = 'Bo'");
    assert_eq!(fixture.rows("SELECT name FROM staff"), json!([["Ada"], ["Cy"]]));

    // A copy can also be attached to another database.
    fixture.attach("other", ranked);
    fixture.target.sources[1].hidden = fixture.target.sources[0].hidden.clone();
    assert_eq!(fixture.rows("SELECT name FROM other.staff"), json!([["Ada"], ["Bo"], ["Cy"]]));
}

#[test]
fn a_failure_carries_the_unknown_name() {
    let mut fixture = Fixture::new(STAFF);
    let error = fixture.run(Prepare { sql: "SELECT * FROM staf".into() }).unwrap_err();
    assert_eq!(error.failure.kind, Kind::Invalid);
    let expected = UnknownName::Table { name: "staf".into(), suggested: vec!["staff".into()] };
    assert_eq!(error.unknown_name, Some(expected));

    let error = fixture.error("SELECT wobble FROM staff");
    assert_eq!(error.unknown_name, Some(UnknownName::Column { lists_columns: true }));
    assert_eq!(fixture.error("SELECT FROM").unknown_name, None);
}

#[test]
fn an_attached_store_gets_advice_that_a_caller_can_follow() {
    // The first request registers the extension, which the owner's connection then has too.
    let mut fixture = Fixture::new(STAFF);
    fixture.rows("SELECT 1");
    fixture.attach("notes", "SELECT kv_set('a', 'b'); CREATE VIEW every_note AS SELECT key FROM kv");
    for sql in ["SELECT * FROM notes.kv", "SELECT * FROM notes.every_note"] {
        let message = fixture.error(sql).failure.message;
        assert!(message.ends_with("give that one as the database"), "{sql}: {message}");
    }
}

#[test]
fn an_error_quotes_a_name_from_the_sql_but_not_a_stored_value() {
    let mut fixture = Fixture::new(STAFF);
    fixture.rows("SELECT 1");
    write(&fixture.path(), "SELECT kv_set('a', 'b')");
    let typed = fixture.error("SELECT kv_config('wobble')").failure.message;
    assert!(typed.contains("\"wobble\"; the settings are"), "{typed}");
    let stored = fixture.error("SELECT kv_config(name) FROM staff").failure.message;
    assert!(stored.contains("[a stored value]") && !stored.contains("Ada"), "{stored}");
}
