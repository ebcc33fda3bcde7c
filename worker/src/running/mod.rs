//! Runs a task. Its answer is queued first, and its statement is checked afterwards, so a slow check loses no answer.

mod explain;
mod page;
mod save;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use analysis::budget::{Budget, fitted};
use analysis::checks::{self, CheckOptions, LimitPlusOne, ResultPage, ResultSummary};
use analysis::parallel::Sorting;
use analysis::parse::parse;
use analysis::parse::tree::Statement;
use analysis::report::{self, Report};
use analysis::text::{did_you_mean, nearest, shortened};
use analysis::{Subject, context};
use rusqlite::limits::Limit;

use crate::base::{QueryResult, Result, limits, params};
use crate::data_files::copy;
use crate::fail;
use crate::hiding::{self, VisibleDatabase};
use crate::opening::{Reader, collations};
use crate::protocol::task::{AnyTask, Describe, Page, Query, Restated, Task};
use crate::protocol::{Outbox, Request};
use crate::sqlite::schema;
use page::Variant;

/// Gives the task's answer to the outbox, and returns what the checks find by the deadline.
pub fn run(
    reader: &mut Reader,
    request: &Request,
    deadline: Instant,
    outbox: &Outbox,
) -> QueryResult<Report> {
    let bytes = request.budget;
    let job = Job { reader, request, deadline, outbox };
    let budget = Budget::new(bytes.saturating_sub(job.bytes_for_findings() + report::NOTE_BYTES));
    match &request.task {
        AnyTask::Rows(task) => job.answer_and_check(task, None, |database| {
            let (pending, _) = PendingCheck::parse(database.subject, &task.query);
            read_rows(database, request, &task.query, pending, budget, outbox)
        }),
        AnyTask::RestatedRows(task) => job.answer_and_check(task, task.question.as_deref(), |database| {
            let (pending, parse_error) = PendingCheck::parse(database.subject, &task.query);
            let restatement = fitted(&pending.restate(database.subject, parse_error), budget.left() / 4);
            let mut budget = budget;
            budget.spend(&restatement);
            let (page, pending) = read_rows(database, request, &task.query, pending, budget, outbox)?;
            Ok((Restated { restatement, page }, pending))
        }),
        AnyTask::Save(task) => job.answer_and_check(task, None, |database| {
            let (pending, _) = PendingCheck::parse(database.subject, &task.query);
            pending.after(database, &task.query, || save::save(database, task, &outbox.rows))
        }),
        AnyTask::Explain(task) => job.answer_and_check(task, None, |database| {
            let (explained, parsed) = explain::explain(database, &task.sql, budget)?;
            Ok((explained, PendingCheck::new(task.sql.clone(), Ok(parsed))))
        }),
        AnyTask::Prepare(task) => job.answer(task, |database| database.prepare(&task.sql).map(drop)),
        AnyTask::Describe(task) => job.answer(task, |database| {
            let Describe { tables, question, notes } = task;
            Ok(analysis::overview(database.subject, tables, question.as_deref(), notes, bytes)?)
        }),
        AnyTask::GatherContext(task) => job.answer(task, |database| {
            Ok(context::gather(database.subject, &task.question, &task.notes, bytes)?)
        }),
        AnyTask::WritePrompt(task) => job.answer(task, |database| {
            Ok(context::for_prompt(database.subject, &task.question, &task.notes, bytes)?)
        }),
        AnyTask::RankTables(task) => job.answer(task, |database| {
            Ok(context::tables_by_names(database.subject, &task.question, &task.notes)?)
        }),
        AnyTask::Fit(task) => job.answer(task, |database| {
            Ok(context::fit(database.subject, &task.question, &task.notes, task.with_values)?)
        }),
        AnyTask::CheckNotePath(task) => {
            job.answer(task, |database| Ok(check_note_path(database.subject, &task.path)?))
        }
        AnyTask::MatchPatterns(task) => job.answer(task, |database| {
            Ok(hiding::match_patterns(database.subject.connection, &task.patterns)?)
        }),
        AnyTask::ListNames(task) => job.answer(task, |database| Ok(database.names()?)),
        AnyTask::MentionedTables(task) => job.answer(task, |database| {
            let (tables, words) = (database.subject.table_names()?.into_iter(), schema::words(&task.sql));
            Ok(tables.filter(|name| words.contains(&name.to_ascii_lowercase())).map(String::from).collect())
        }),
        AnyTask::UpdateCopy(task) => {
            outbox.add_answer(&copy::update(&task.update, |index| outbox.begin_file(index), &outbox.rows)?);
            Ok(Report::default())
        }
    }
}

/// One request being answered. Each method takes the task only so that the compiler checks the type of its answer.
struct Job<'a> {
    reader: &'a mut Reader,
    request: &'a Request,
    deadline: Instant,
    outbox: &'a Outbox,
}

impl Job<'_> {
    fn answer<T: Task>(
        self,
        _: &T,
        work: impl FnMut(VisibleDatabase) -> QueryResult<T::Answer>,
    ) -> QueryResult<Report> {
        self.outbox.add_answer(&self.reader.read(self.request, work)?);
        Ok(Report::default())
    }

    fn answer_and_check<T: Task>(
        self,
        _: &T,
        question: Option<&str>,
        mut work: impl FnMut(VisibleDatabase) -> QueryResult<(T::Answer, PendingCheck)>,
    ) -> QueryResult<Report> {
        let (answer, PendingCheck { sql, parsed, outcome, steps, duration, caveat }) =
            self.reader.read(self.request, |database| {
                refuse_placeholders(database.subject, self.request)?;
                work(database)
            })?;
        let reserved = self.bytes_for_findings();
        let caveat = caveat.map(|caveat| fitted(&caveat, reserved.saturating_sub(",".len())));
        if let Some(caveat) = &caveat {
            self.outbox.add_caveat(caveat.clone());
        }
        let unused = self.request.budget.saturating_sub(self.outbox.add_answer(&answer) + report::NOTE_BYTES);
        let mut budget = Budget::new(unused.max(reserved));
        if let Some(caveat) = &caveat {
            budget.take(caveat);
        }

        let mut parsed = match parsed {
            Ok(parsed) if parsed.is_explain => return Ok(Report::default()),
            Ok(parsed) => Some(parsed),
            Err(reason) => return Ok(Report::not_checked(reason)),
        };
        let deadline = self.deadline;
        let checked = self.reader.read(self.request, |VisibleDatabase { subject, .. }| {
            // A retry parses the SQL again, because the tables may have changed.
            let parsed = parsed.take().map_or_else(|| parse(subject, &sql), Ok)?;
            let options = CheckOptions { question, outcome: outcome.as_ref(), steps, duration, deadline };
            Ok(catch_panic(|| checks::check(subject, &parsed, options)))
        });
        // The answer is still returned if the file can no longer be read.
        Ok(match checked {
            Ok(Some(report)) => report.cut_to_fit(budget),
            Ok(None) => Report::not_checked(report::FAULT),
            Err(_) => Report::not_checked(report::UNREADABLE),
        })
    }

    /// The part of a result that is reserved for warnings and suggested SQL. They may also use any bytes that the
    /// answer does not.
    fn bytes_for_findings(&self) -> usize {
        let for_suggested_sql = 2 * self.request.task.sql().unwrap_or_default().len();
        (self.request.budget / 5).min(3000 + for_suggested_sql)
    }
}

/// What the checks need to know about a statement that has been answered.
struct PendingCheck {
    /// The SQL with a literal in place of each parameter.
    sql: String,
    /// SQL that our parser rejects still gives its rows. The error is the reason that `unchecked` reports.
    parsed: std::result::Result<Statement, &'static str>,
    outcome: Option<ResultSummary>,
    steps: u64,
    duration: Duration,
    caveat: Option<String>,
}

impl PendingCheck {
    fn new(sql: String, parsed: std::result::Result<Statement, &'static str>) -> Self {
        Self { sql, parsed, outcome: None, steps: 0, duration: Duration::ZERO, caveat: None }
    }

    /// Also returns the parser's error, if it has one.
    fn parse(subject: Subject, query: &Query) -> (Self, Option<String>) {
        let sql = params::inlined(&query.sql, query.params.as_ref());
        match catch_panic(|| parse(subject, &sql)) {
            Some(Ok(parsed)) => (Self::new(sql, Ok(parsed)), None),
            Some(Err(error)) => (Self::new(sql, Err(report::NOT_PARSED)), Some(error.to_string())),
            None => (Self::new(sql, Err(report::FAULT)), None),
        }
    }

    /// Runs the query by `read`, and adds what the checks need to know about its rows.
    fn after<T>(
        self,
        database: VisibleDatabase,
        query: &Query,
        read: impl FnOnce() -> QueryResult<(T, ResultPage, u64)>,
    ) -> QueryResult<(T, Self)> {
        let began = Instant::now();
        let (read, caveat) = collations::with_warning(database.declarations(), &query.sql, read);
        let (answer, rows, steps) = read?;
        Ok((
            answer,
            Self { outcome: Some(ResultSummary::of(rows)), steps, duration: began.elapsed(), caveat, ..self },
        ))
    }

    fn restate(&self, subject: Subject, parse_error: Option<String>) -> String {
        let restate = |parsed| catch_panic(|| analysis::explain::explain(subject, parsed));
        self.parsed.as_ref().ok().and_then(restate).unwrap_or_else(|| {
            let reason = parse_error.as_deref().unwrap_or("an internal error; please report it");
            format!("Not restated or checked: {reason}.")
        })
    }
}

fn read_rows(
    database: VisibleDatabase,
    request: &Request,
    query: &Query,
    pending: PendingCheck,
    budget: Budget,
    outbox: &Outbox,
) -> QueryResult<(Page, PendingCheck)> {
    let (path, parsed) = (&request.target.sources[0].path, pending.parsed.as_ref().ok());
    // A library of `--load` may replace an aggregate with one that depends on the order of its rows.
    let is_worth_threads = |parsed: &&Statement| {
        Sorting::may_be_parallel(parsed)
            && request.target.extensions.others.is_empty()
            && path.metadata().is_ok_and(|file| file.len() > limits::PAGE_CACHE as u64)
    };
    let sorting =
        parsed.filter(is_worth_threads).map_or(Sorting::OneThread, |parsed| Sorting::of(parsed, &query.sql));
    let threads = if matches!(sorting, Sorting::OneThread) { 0 } else { limits::SORTING_THREADS };
    let variant = match (sorting, parsed.and_then(|parsed| LimitPlusOne::of(parsed, &query.sql))) {
        (Sorting::ParallelAs(sql), _) => Variant::WithTiesBroken(sql),
        (_, Some(extended)) => Variant::Extended(extended),
        _ => Variant::AsWritten,
    };
    let sort_with =
        |threads| database.subject.connection.set_limit(Limit::SQLITE_LIMIT_WORKER_THREADS, threads);
    sort_with(threads)?;
    let read =
        pending.after(database, query, || page::read(database, path, query, &variant, budget, &outbox.rows));
    sort_with(0)?;
    read
}

/// The engine has had the files read that the SQL names. If one has changed since, another call may have left a
/// placeholder for it, which would look like an empty table.
fn refuse_placeholders(subject: Subject, request: &Request) -> Result<()> {
    let sql = request.task.sql().unwrap_or_default();
    for (index, source) in request.target.sources.iter().enumerate().filter(|(_, source)| source.is_copy) {
        let database = source.schema.as_deref().filter(|_| index > 0);
        let words = schema::words(sql);
        let tables = schema::tables(subject.declarations(), database.unwrap_or("main"))?;
        let mut named = tables.iter().filter(|name| words.contains(&name.to_ascii_lowercase()));
        if let Some(name) =
            named.find(|name| subject.table_in(database, name).is_some_and(|table| table.is_unread()))
        {
            fail!(Busy, "the file of the table {name} has just changed; try again");
        }
    }
    Ok(())
}

/// A bug in restating or checking must not cost the caller the rows. The panic itself is logged.
fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Returns `None` if the database has the `TABLE` or `TABLE/COLUMN`. Either name may itself hold a slash.
fn check_note_path(subject: Subject, path: &str) -> Result<Option<String>> {
    let (tables, path_in_lower_case) = (subject.table_names()?, path.to_lowercase());
    let mut problem = None;
    for name in &tables {
        let Some(rest) = path_in_lower_case.strip_prefix(&name.to_lowercase()) else { continue };
        if rest.is_empty() {
            return Ok(None);
        }
        let (Some(column), Some(table)) = (rest.strip_prefix('/'), subject.table(name)) else { continue };
        let columns = table.columns.iter().map(|column| column.name.as_str());
        if columns.clone().any(|name| name.to_lowercase() == column) {
            return Ok(None);
        }
        let hint = did_you_mean(&nearest(column, columns));
        problem = Some(format!(
            "{name} has no column {:?}, so the note is not shown.{hint}",
            shortened(column, 80)
        ));
    }
    Ok(Some(problem.unwrap_or_else(|| {
        let table = path.split('/').next().unwrap_or(path);
        let hint = match table.split_once('.') {
            Some((table, column)) if tables.iter().any(|name| name.eq_ignore_ascii_case(table)) => {
                format!(" Write {table}/{}.", shortened(column, 80))
            }
            _ => did_you_mean(&nearest(table, tables.iter().copied())),
        };
        format!("the database has no table {:?}, so the note is not shown.{hint}", shortened(table, 80))
    })))
}
