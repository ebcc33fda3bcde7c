//! A database in memory, and the calls that the server makes on one.

use std::collections::HashSet;
use std::ffi::{c_char, c_int};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use analysis::Report;
use analysis::checks::{CheckOptions, ResultPage, ResultSummary, check};
use analysis::context::{Context, for_prompt, gather};
use analysis::parse::parse;
use analysis::schema::{Catalog, Notes};
use analysis::{Clock, Overview, Subject, allow_probes, overview};
use fastrand::Rng;
use rusqlite::types::Value;
use rusqlite::{Connection, ffi};

pub const SHOP: &str = include_str!("shop.sql");
pub const CHECKING_TIME: Duration = Duration::from_millis(400);
pub const AMPLE_BYTES: usize = 32_000;

/// A clock that stands still, so that no probe runs out of time.
pub fn frozen() -> Instant {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    *START
}

/// As in the server, every connection has the extension.
#[allow(unsafe_code)]
fn load_the_extension_everywhere() {
    unsafe extern "C" fn entry_point(
        db: *mut ffi::sqlite3,
        error: *mut *mut c_char,
        api: *const ffi::sqlite3_api_routines,
    ) -> c_int {
        // SAFETY: SQLite passes an entry point's arguments. The casts only cross two bindings of the same C types.
        unsafe { kv::sqlite3_kv_init(db.cast(), error, api.cast()) }
    }
    // SAFETY: the entry point opens and closes no connection, and registers no other extension.
    unsafe { rusqlite::auto_extension::register_auto_extension(entry_point) }.unwrap();
}

pub struct Database {
    pub connection: Connection,
    pub notes: Notes,
    pub clock: Clock,
    catalog: Catalog,
}

impl Database {
    pub fn new(script: &str) -> Self {
        load_the_extension_everywhere();
        let mut connection = Connection::open_in_memory().unwrap();
        connection.execute_batch(script).unwrap();
        allow_probes(&mut connection).unwrap();
        Self { connection, notes: Notes::new(), clock: frozen, catalog: Catalog::default() }
    }

    pub fn shop() -> Self {
        Self::new(SHOP)
    }

    pub fn with_note(mut self, path: &str, note: &str) -> Self {
        self.notes.insert(path.into(), note.into());
        self
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { connection: &self.connection, catalog: &self.catalog, clock: self.clock }
    }

    pub fn overview(&self) -> Overview {
        overview(self.subject(), &[], None, &self.notes, AMPLE_BYTES).unwrap()
    }

    pub fn context(&self, question: &str) -> Context {
        gather(self.subject(), question, &self.notes, AMPLE_BYTES).unwrap()
    }

    pub fn prompt(&self, question: &str) -> String {
        for_prompt(self.subject(), question, &self.notes, AMPLE_BYTES).unwrap()
    }

    pub fn rows(&self, sql: &str) -> Vec<Vec<Value>> {
        let mut statement = self.connection.prepare(sql).unwrap();
        let width = statement.column_count();
        let rows = statement.query_map([], |row| (0..width).map(|index| row.get(index)).collect());
        rows.unwrap().map(Result::unwrap).collect()
    }

    /// Runs the query, and checks it with its whole result.
    pub fn warnings(&self, sql: &str) -> Vec<String> {
        self.warnings_for_question(sql, None)
    }

    pub fn report(&self, sql: &str) -> Report {
        self.check(sql, None, Some(&ResultSummary::of(only_page(&self.rows(sql)))))
    }

    pub fn warnings_for_question(&self, sql: &str, question: Option<&str>) -> Vec<String> {
        let page = only_page(&self.rows(sql));
        self.check(sql, question, Some(&ResultSummary::of(page))).warnings
    }

    pub fn warnings_without_running(&self, sql: &str) -> Vec<String> {
        self.check(sql, None, None).warnings
    }

    pub fn check(&self, sql: &str, question: Option<&str>, outcome: Option<&ResultSummary>) -> Report {
        check(self.subject(), &parse(self.subject(), sql).unwrap(), options(question, outcome))
    }
}

pub fn options<'a>(question: Option<&'a str>, outcome: Option<&'a ResultSummary>) -> CheckOptions<'a> {
    CheckOptions { question, outcome, steps: 0, duration: Duration::ZERO, deadline: frozen() + CHECKING_TIME }
}

pub fn sorted(mut rows: Vec<Vec<Value>>) -> Vec<Vec<Value>> {
    rows.sort_by_key(|row| format!("{row:?}"));
    rows
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub fn only_page(rows: &[Vec<Value>]) -> ResultPage {
    ResultPage {
        rows: rows.len(),
        distinct_rows: rows.iter().map(|row| format!("{row:?}")).collect::<HashSet<_>>().len(),
        last_rows: rows.to_vec(),
        is_exact: true,
        is_first: true,
        is_last: true,
        beyond_limit: None,
    }
}

/// Swaps, drops and splices the words of valid statements, with a fixed seed.
pub struct Mangler<'a> {
    words: Vec<&'a str>,
    random: Rng,
}

impl<'a> Mangler<'a> {
    pub fn new(statements: &[&'a str]) -> Self {
        Self { words: statements.iter().flat_map(|sql| words(sql)).collect(), random: Rng::with_seed(5) }
    }

    pub fn mangle(&mut self, sql: &'a str) -> String {
        let (mut sql, random) = (words(sql), &mut self.random);
        let start = random.usize(..sql.len());
        let end = sql.len().min(start + random.usize(..3));
        let donated = self.words.iter().skip(random.usize(..self.words.len())).take(random.usize(..4));
        sql.splice(start..end, donated.copied());
        sql.concat()
    }
}

fn words(sql: &str) -> Vec<&str> {
    sql.split_inclusive([' ', '(', ')']).collect()
}
