//! The state of checking one statement: the budget for probes, and a record of what could not be checked.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::outcome::ResultSummary;
use super::trial::TrialResult;
use crate::parse::Edit;
use crate::parse::tree::{Action, Statement};
use crate::probe::{ProbeFailure, Prober};
use crate::schema::Subject;

/// Steps of SQLite's virtual machine that the rules may always use: about half a second's work.
const BASE_STEPS: u64 = 24_000_000;
const STEPS_PER_QUERY_STEP: u64 = 8;

/// A query that takes longer is slow, and the time for its checks is in proportion to its own.
const SLOW_QUERY: Duration = Duration::from_secs(1);
const TIME_FOR_A_QUICK_QUERY: Duration = Duration::from_millis(1800);
const SHARE_OF_A_SLOW_QUERY: f64 = 1.0 / 7.0;
/// The share once the data points to a mistake. It is enough to confirm that, and to try the fix.
const SHARE_TO_CONFIRM: f64 = 5.0;

/// Why a rule could not finish.
#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    TooSlow,
    /// There was no time to profile a column, so it is not known whether the rule applies at all.
    NoProfile,
    NotRun,
    OnTheStore,
    NotSeparable,
}

/// What the checks need to know about the tool call.
#[derive(Clone, Copy)]
pub struct CheckOptions<'a> {
    pub question: Option<&'a str>,
    /// `None` if the statement was not run. The rules then run no part of it, and probe only whole tables.
    pub outcome: Option<&'a ResultSummary>,
    /// How many steps SQLite's virtual machine took to run the statement, and how long that was.
    pub steps: u64,
    pub duration: Duration,
    pub deadline: Instant,
}

pub struct StatementContext<'a> {
    pub subject: Subject<'a>,
    pub tree: &'a Statement,
    /// Its deadline is the one for confirming a mistake.
    pub options: CheckOptions<'a>,
    /// The statement names one of the store's own tables.
    pub reads_store: bool,
    /// An earlier group of rules has a fix for a join's condition.
    pub has_wrong_join: Cell<bool>,
    /// For the rules' own queries. It is limited in steps too, so that the same call gets the same warnings.
    pub(super) rule_prober: Prober<'a>,
    /// For column profiles and links. Those are cached, so charging steps for them would make the warnings depend
    /// on earlier calls.
    pub(super) profile_prober: Prober<'a>,
    /// The columns of text that were profiled from a sample.
    pub(super) sampled_columns: RefCell<BTreeSet<String>>,
    /// For the reasons that the probers do not record.
    obstacle: Cell<Option<Obstacle>>,
    unedited_result: OnceCell<Option<TrialResult>>,
}

impl<'a> StatementContext<'a> {
    pub fn new(subject: Subject<'a>, tree: &'a Statement, mut options: CheckOptions<'a>) -> Self {
        let steps = BASE_STEPS.saturating_add(options.steps.saturating_mul(STEPS_PER_QUERY_STEP));
        let [to_look, to_confirm] = [SHARE_OF_A_SLOW_QUERY, SHARE_TO_CONFIRM].map(|share| {
            if options.duration > SLOW_QUERY {
                options.duration.mul_f64(share)
            } else {
                TIME_FOR_A_QUICK_QUERY
            }
        });
        let now = (subject.clock)();
        options.deadline = options.deadline.min(now + to_confirm);
        let time = to_look.min(options.deadline.saturating_duration_since(now));
        Self {
            subject,
            tree,
            options,
            reads_store: tree
                .sources()
                .filter_map(|source| source.stored())
                .any(|table| table.is_store_table()),
            has_wrong_join: Cell::new(false),
            rule_prober: subject.prober(time).with_steps(steps, steps / 2),
            profile_prober: subject.prober(time).with_full_scan_time(time / 2).strict(),
            sampled_columns: RefCell::default(),
            obstacle: Cell::new(None),
            unedited_result: OnceCell::new(),
        }
    }

    /// Gives a slow query the time that it takes to run it again. Call it only if the data points to a mistake.
    pub fn expect_a_warning(&self) {
        self.rule_prober.extend_to(self.options.deadline);
        self.profile_prober.extend_to(self.options.deadline);
    }

    pub fn has_time_to_run_again(&self) -> bool {
        self.rule_prober.time_left() > self.options.duration
    }

    pub fn run_trial(&self, sql: &str) -> Option<TrialResult> {
        TrialResult::run(sql, &self.rule_prober)
    }

    pub fn has_time(&self) -> bool {
        self.rule_prober.has_time()
    }

    /// Runs the statement with the edits, and compares the two results. `None` if that is not possible.
    pub fn result_changes_with(&self, edits: &[Edit]) -> Option<bool> {
        if !self.may_run() {
            return None;
        }
        let (unedited, select) = (self.unedited_result()?, self.tree.outermost()?);
        let edited = self.run_trial(&select.edited(edits));
        // If SQLite rejects our edit, that is not reported: the caller's statement is not at fault.
        if edited.is_none() && self.rule_prober.take_failure() == Some(ProbeFailure::TooCostly) {
            self.obstacle.set(Some(Obstacle::TooSlow));
        }
        // A changed join may return tied rows in another order.
        let order_counts = !select.order.is_empty() && !edits.iter().any(Edit::changes_a_join);
        unedited.differs_from(&edited?, order_counts)
    }

    /// The result of the statement as written. It is run only if the caller did not read all of it.
    pub fn unedited_result(&self) -> Option<&TrialResult> {
        if self.reads_store || !matches!(self.tree.action, Action::Select) {
            return None;
        }
        let read = || match &self.options.outcome?.values {
            Some(rows) => Some(TrialResult::of_rows(rows)),
            None => self.run_trial(&self.tree.outermost()?.edited(&[])),
        };
        self.unedited_result.get_or_init(read).as_ref()
    }

    pub fn remember_result(&self, result: TrialResult) {
        self.unedited_result.get_or_init(|| Some(result));
    }

    /// Whether a rule may run a part of the statement. If not, the reason is recorded for `unchecked`.
    pub(super) fn may_run(&self) -> bool {
        let obstacle = if self.reads_store {
            // Checking must not slow down queries on the store.
            Obstacle::OnTheStore
        } else if self.options.outcome.is_none() {
            Obstacle::NotRun
        } else if !self.has_time_to_run_again() {
            Obstacle::TooSlow
        } else {
            return true;
        };
        self.obstacle.set(Some(obstacle));
        false
    }

    /// Why a rule could not finish, if that has happened since the last call.
    pub fn take_obstacle(&self) -> Option<Obstacle> {
        let recorded = self.obstacle.take();
        match (self.rule_prober.take_failure(), self.profile_prober.take_failure()) {
            (Some(ProbeFailure::TooCostly), _) => Some(Obstacle::TooSlow),
            (Some(ProbeFailure::Failed), _) => Some(Obstacle::NotSeparable),
            (None, Some(ProbeFailure::TooCostly)) => Some(Obstacle::NoProfile),
            (None, _) => recorded,
        }
    }

    pub fn take_sampled_columns(&self) -> Vec<String> {
        Vec::from_iter(self.sampled_columns.take())
    }
}
