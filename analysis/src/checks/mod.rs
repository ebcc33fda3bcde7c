//! Looks for the ways in which SQL runs and is wrong, by comparing the parsed statement with the data.
//!
//! A check is a function from a [`Site`] to warnings, each of which says what to change. It suspects from the
//! tree and the schema, and confirms with a probe. When a probe gives no answer, the check says nothing.

// The checks.
mod aggregates;
mod arithmetic;
mod bounds;
mod fan_out;
mod joins;
mod limits;
mod logic;
mod mixed_types;
mod ordering;
mod result;
mod store_times;
mod values;

// What they work with.
mod comparison;
mod inference;
mod keys;
mod outcome;
mod quoting;
mod site;
mod suggestions;
mod tested_column;
mod variations;

pub use limits::OneRowMore;
pub use outcome::{Outcome, PageOfRows};

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::parse::tree::{Expr, Join, Statement};
use crate::probe::Setback;
use crate::schema::Subject;
use comparison::Comparison;
use site::Site;

pub const CHECKING_TIME: Duration = Duration::from_millis(400);
const LONGEST_CHECKING: Duration = Duration::from_secs(10);
const LEAST_STEPS: u64 = 20_000_000;
const STEPS_PER_STEP_OF_THE_QUERY: u64 = 10;
const MOST_WARNINGS: usize = 6;

/// A check, by the part of a SELECT that it looks at.
enum Check {
    EachComparison(fn(&Site, Comparison) -> Option<String>),
    EachExpression(fn(&Site, &Expr) -> Option<String>),
    EachJoin(fn(&Site, &Join) -> Option<String>),
    Once(fn(&Site) -> Option<String>),
    /// Picks its own parts, and may warn of several.
    Custom(fn(&Site) -> Vec<String>),
}

/// Causes come before their symptoms, and cheap checks before costly ones.
const CHECKS: &[Check] = &[
    Check::EachComparison(store_times::compared_with_another_unit),
    Check::EachExpression(store_times::used_as_another_unit),
    Check::EachComparison(mixed_types::comparison_across_types),
    Check::EachComparison(mixed_types::date_in_another_form),
    Check::EachExpression(mixed_types::date_function_on_other_text),
    Check::EachExpression(mixed_types::cast_to_date),
    Check::EachExpression(arithmetic::on_text),
    Check::Once(arithmetic::integer_division),
    Check::EachComparison(logic::comparison_with_null),
    Check::EachExpression(logic::or_without_parentheses),
    Check::EachExpression(logic::outer_column_as_the_list),
    Check::Once(joins::missing),
    Check::Custom(joins::on_the_wrong_columns),
    Check::Custom(joins::outer_join_undone),
    Check::Custom(values::not_stored),
    Check::EachComparison(bounds::last_day_cut_off),
    Check::EachComparison(bounds::outside_the_data),
    Check::Custom(ordering::text_that_sorts_wrongly),
    Check::EachExpression(logic::null_in_not_in),
    Check::EachExpression(logic::several_rows_for_one_value),
    Check::Custom(logic::not_equal_on_the_many_side),
    Check::EachExpression(fan_out::multiplied_by_a_join),
    Check::EachExpression(fan_out::multiplied_inside_a_view),
    Check::EachJoin(aggregates::unmatched_rows_counted),
    Check::Custom(aggregates::grouped_by_a_shared_name),
    Check::Once(aggregates::bare_column),
    Check::Once(limits::arbitrary_cut),
];

impl Check {
    fn run(&self, site: &Site) -> Vec<String> {
        match self {
            Self::EachComparison(check) => site.comparisons().filter_map(|part| check(site, part)).collect(),
            Self::EachExpression(check) => site.nodes().filter_map(|part| check(site, part)).collect(),
            Self::EachJoin(check) => site.core.from.iter().filter_map(|part| check(site, part)).collect(),
            Self::Once(check) => Vec::from_iter(check(site)),
            Self::Custom(check) => check(site),
        }
    }
}

/// What is known of the call whose statement is checked.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub question: Option<&'a str>,
    /// Without one, the statement has not been run, and no part of it is: only whole tables are probed.
    pub outcome: Option<&'a Outcome>,
    /// How many steps SQLite's virtual machine took to run the statement.
    pub steps: u64,
    /// When the checks must have stopped.
    pub deadline: Instant,
}

#[derive(Serialize, Deserialize, Default, Debug, PartialEq)]
pub struct Report {
    pub warnings: Vec<String>,
    /// What could not be checked, and why.
    pub unchecked: Vec<String>,
    /// The mended statement. It has been run, and draws no warning.
    pub suggested_sql: Option<String>,
}

pub fn check(subject: Subject, statement: &Statement, occasion: Occasion) -> Report {
    let Occasion { question, outcome, steps, deadline } = occasion;
    let time = deadline.saturating_duration_since((subject.clock)()).min(LONGEST_CHECKING);
    let steps = LEAST_STEPS.saturating_add(steps.saturating_mul(STEPS_PER_STEP_OF_THE_QUERY));
    let prober = subject.prober(time, time).with_steps(steps, steps / 2);
    let sites = Site::all_in(statement, subject, &prober, question, outcome);
    let mut warnings = run_checks(&sites);
    if let Some(warning) = result::every_row_changes(statement) {
        warnings.push(warning);
    }
    // That the result looks odd adds nothing once a cause has been named.
    if warnings.is_empty()
        && let Some(outermost) = sites.first()
        && let Some(warning) = result::looks_odd(outermost)
    {
        warnings.push(warning);
    }
    warnings.truncate(MOST_WARNINGS);
    let mut unchecked = Vec::new();
    if prober.take_setback() == Some(Setback::TooCostly) {
        unchecked.push("Some checks were too costly to finish.".into());
    }
    Report { warnings, unchecked, suggested_sql: None }
}

/// Stops when there are enough warnings, or no more time.
fn run_checks(sites: &[Site]) -> Vec<String> {
    let mut warnings = Vec::new();
    for check in CHECKS {
        for site in sites {
            if !site.has_time() {
                return warnings;
            }
            for warning in check.run(site) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
                if warnings.len() == MOST_WARNINGS {
                    return warnings;
                }
            }
        }
    }
    warnings
}
