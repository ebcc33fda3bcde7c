//! Runs the checks on one statement, within their allowance, and keeps account of what they could not finish.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use super::list::CHECKS;
use super::site::Site;
use super::trial::Trial;
use super::warning::Warning;
use super::{Occasion, result};
use crate::parse::Edit;
use crate::parse::tree::{Action, Statement};
use crate::probe::{Prober, Setback};
use crate::schema::Subject;
use crate::text::listed;

const MOST_WARNINGS: usize = 6;
/// About half a second.
const LEAST_STEPS: u64 = 24_000_000;
const STEPS_PER_STEP_OF_THE_QUERY: u64 = 8;
/// A step may call a costly function, so there is a limit in time too. It is about ten times what steps need.
const FEWEST_STEPS_A_SECOND: u64 = 4_000_000;
const LEARNING_PROBE_TIME: Duration = Duration::from_secs(1);

/// What the checks may spend.
pub struct Allowance<'a> {
    /// Limited in steps, so that the same call always gets the same warnings.
    pub prober: Prober<'a>,
    /// For profiles and links. A later call finds those made, so they take none of the steps.
    pub learner: Prober<'a>,
}

impl<'a> Allowance<'a> {
    pub fn new(subject: Subject<'a>, occasion: Occasion) -> Self {
        let steps = LEAST_STEPS.saturating_add(occasion.steps.saturating_mul(STEPS_PER_STEP_OF_THE_QUERY));
        let time_left = occasion.deadline.saturating_duration_since((subject.clock)());
        let time = time_left.min(Duration::from_secs(steps / FEWEST_STEPS_A_SECOND));
        Self {
            prober: subject.prober(time, time).with_steps(steps, steps / 2),
            learner: subject.prober(time, LEARNING_PROBE_TIME),
        }
    }
}

#[derive(Default)]
pub struct Findings {
    pub warnings: Vec<Warning>,
    pub unchecked: Vec<String>,
}

pub struct Examination<'a> {
    pub subject: Subject<'a>,
    pub statement: &'a Statement,
    pub allowance: &'a Allowance<'a>,
    pub occasion: Occasion<'a>,
    /// The statement names one of the store's own tables.
    pub reads_store: bool,
    /// Why the running check could not finish, if no prober knows.
    obstacle: Cell<Option<&'static str>>,
    /// The tables of which a check had only a sample.
    sampled: RefCell<BTreeSet<String>>,
    as_written: OnceCell<Option<Trial>>,
    has_found_a_wrong_join: Cell<bool>,
}

impl<'a> Examination<'a> {
    pub fn new(
        subject: Subject<'a>,
        statement: &'a Statement,
        allowance: &'a Allowance<'a>,
        occasion: Occasion<'a>,
    ) -> Self {
        Self {
            subject,
            statement,
            allowance,
            occasion,
            reads_store: statement.stored_tables().any(|table| table.is_of_the_store()),
            obstacle: Cell::new(None),
            sampled: RefCell::default(),
            as_written: OnceCell::new(),
            has_found_a_wrong_join: Cell::new(false),
        }
    }

    /// One for each SELECT, from the outermost inwards.
    pub fn sites(&self) -> Vec<Site<'_>> {
        let mut sites = Vec::new();
        for (place, select) in self.statement.selects.iter().rev().enumerate() {
            sites.extend(select.cores().map(|core| Site::new(self, select, core, place == 0)));
        }
        sites
    }

    pub fn findings(&self) -> Findings {
        let sites = self.sites();
        let mut findings = Findings::default();
        for (topic, checks) in CHECKS {
            // Whoever mends these will be back, and is then told of the rest.
            if findings.warnings.len() >= MOST_WARNINGS {
                findings.unchecked.push(format!("The other checks stopped at {MOST_WARNINGS} warnings."));
                break;
            }
            let mut found: Vec<Warning> = Vec::new();
            for warning in checks.iter().flat_map(|check| sites.iter().flat_map(|site| check.run(site))) {
                match found.iter_mut().find(|earlier| earlier.text == warning.text) {
                    Some(earlier) => earlier.absorb(warning),
                    None => found.push(warning),
                }
            }
            findings.warnings.extend(self.confirmed(found));
            let mut cures = findings.warnings.iter().flat_map(|warning| &warning.cure);
            self.has_found_a_wrong_join
                .set(cures.any(|edit| matches!(edit, Edit::ChangeJoinCondition { .. })));
            if let Some(reason) = self.take_obstacle() {
                findings.unchecked.push(format!("Whether {topic}: {reason}."));
            }
        }
        findings.warnings.extend(result::every_row_changes(self.statement).map(Warning::from));
        // That the result looks odd adds nothing once a cause has been named.
        if findings.warnings.is_empty() {
            findings.warnings.extend(sites.first().and_then(result::looks_odd).map(Warning::from));
        }
        findings.warnings.truncate(MOST_WARNINGS);
        let sampled = Vec::from_iter(self.sampled.take());
        if !sampled.is_empty() {
            let tables = listed(&sampled, "and");
            findings
                .unchecked
                .push(format!("Rare values in {tables}: only a sample of so many rows was read."));
        }
        findings
    }

    /// Without the suspicions that make no difference. One that cannot be tried stands.
    fn confirmed(&self, mut warnings: Vec<Warning>) -> Vec<Warning> {
        let tests: Vec<&[Edit]> =
            warnings.iter().map(|warning| &warning.test[..]).filter(|test| !test.is_empty()).collect();
        // On sound SQL, one trial then clears them all.
        if tests.len() > 1 && self.changes_the_result(&tests.concat()) == Some(false) {
            warnings.retain(|warning| warning.test.is_empty());
        }
        warnings.into_iter().filter_map(|warning| self.tried(warning)).take(MOST_WARNINGS).collect()
    }

    fn tried(&self, mut warning: Warning) -> Option<Warning> {
        if !warning.test.is_empty() {
            match self.changes_the_result(&warning.test) {
                Some(true) => {}
                Some(false) => return None,
                None => warning.text += " Whether that changes this result is not known.",
            }
        }
        Some(warning)
    }

    fn changes_the_result(&self, edits: &[Edit]) -> Option<bool> {
        let as_written = self.as_written()?;
        let edited = Trial::run(&self.statement.outermost()?.edited(edits), &self.allowance.prober);
        // An edit that SQLite rejects says nothing about the caller's statement.
        if edited.is_none() && self.allowance.prober.take_setback() == Some(Setback::TooCostly) {
            self.obstacle.set(Some(TOO_COSTLY));
        }
        // Another join may bring rows that tie in another order.
        let order_counts =
            !self.statement.outermost()?.order.is_empty() && !edits.iter().any(Edit::changes_a_join);
        as_written.differs_from(&edited?, order_counts)
    }

    /// The result of the statement itself, if it may be run again.
    pub fn as_written(&self) -> Option<&Trial> {
        if !self.may_run() || !matches!(self.statement.action, Action::Select) {
            return None;
        }
        let run = || Trial::run(&self.statement.outermost()?.edited(&[]), &self.allowance.prober);
        self.as_written.get_or_init(run).as_ref()
    }

    /// No part of a statement that is only being explained may be run. Queries on the store should cost no more
    /// for being checked.
    pub fn may_run(&self) -> bool {
        self.occasion.outcome.is_some() && !self.reads_store
    }

    pub fn has_found_a_wrong_join(&self) -> bool {
        self.has_found_a_wrong_join.get()
    }

    pub fn note_need_to_run(&self) {
        self.obstacle.set(Some(if self.reads_store {
            "a query on the store is not run again"
        } else {
            "that takes running the statement"
        }));
    }

    pub fn note_sampled(&self, table: String) {
        self.sampled.borrow_mut().insert(table);
    }

    fn take_obstacle(&self) -> Option<&'static str> {
        let (own, probing) = (self.obstacle.take(), self.allowance.prober.take_setback());
        let is_learning_late = self.allowance.learner.take_setback() == Some(Setback::TooCostly);
        match probing {
            Some(Setback::TooCostly) => Some(TOO_COSTLY),
            _ if is_learning_late => Some(TOO_COSTLY),
            Some(Setback::Failed) => Some("that part of the statement cannot be run on its own"),
            None => own,
        }
    }
}

const TOO_COSTLY: &str = "finding out would take too long";
