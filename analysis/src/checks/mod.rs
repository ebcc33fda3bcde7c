//! Looks for the ways in which SQL runs and is wrong, by comparing the parsed statement with the data.
//!
//! A check is a function from a [`Site`] to warnings, each of which says what to change. It suspects from the
//! tree and the schema, and confirms with a probe. When a probe gives no answer, the check says nothing.

mod aggregates;
mod arithmetic;
mod bounds;
mod fan_out;
mod joins;
mod keys;
mod logic;
mod ordering;
mod pieces;
mod result;
mod site;
mod types;
mod typing;
mod values;

pub use ordering::OneRowMore;
pub use result::{Outcome, PageOfRows};

use std::time::Duration;

use crate::parse::tree::Statement;
use crate::schema::Subject;
use pieces::{and, call, number, several};
use site::{Comparison, Site};

pub const CHECKING_TIME: Duration = Duration::from_millis(400);
const PROBE_TIME: Duration = Duration::from_millis(200);
const MOST_WARNINGS: usize = 6;

type Check = fn(&Site) -> Vec<String>;

/// Causes come before their symptoms, and cheap checks before dear ones.
const CHECKS: &[Check] = &[
    types::comparison_across_types,
    types::date_in_another_form,
    types::date_function_on_other_text,
    types::cast_to_date,
    arithmetic::on_text,
    arithmetic::integer_division,
    logic::comparison_with_null,
    logic::or_without_parentheses,
    logic::outer_column_as_the_list,
    joins::missing,
    joins::on_the_wrong_columns,
    joins::outer_join_undone,
    values::not_stored,
    bounds::last_day_cut_off,
    bounds::outside_the_data,
    ordering::text_that_sorts_wrongly,
    logic::null_in_not_in,
    logic::several_rows_for_one_value,
    logic::not_equal_on_the_many_side,
    fan_out::multiplied_by_a_join,
    fan_out::multiplied_inside_a_view,
    aggregates::unmatched_rows_counted,
    aggregates::grouped_by_a_shared_name,
    aggregates::bare_column,
    ordering::arbitrary_cut,
];

/// With no `outcome`, the statement has not been run, and no part of it is: only whole tables are probed.
pub fn check(
    subject: Subject,
    statement: &Statement,
    question: Option<&str>,
    outcome: Option<&Outcome>,
) -> Vec<String> {
    let prober = subject.prober(CHECKING_TIME, PROBE_TIME);
    let mut sites = Vec::new();
    for (select, outwards) in statement.selects.iter().rev().zip(0..) {
        sites.extend(select.cores().map(|core| Site {
            subject,
            prober,
            select,
            core,
            question,
            outcome,
            is_outermost: outwards == 0,
        }));
    }
    let mut warnings = Vec::new();
    for (check, site) in CHECKS.iter().flat_map(|check| sites.iter().map(move |site| (check, site))) {
        if warnings.len() >= MOST_WARNINGS || !prober.has_time() {
            break;
        }
        for warning in check(site) {
            warnings.extend(Some(warning).filter(|warning| !warnings.contains(warning)));
        }
    }
    warnings.extend(result::every_row_changes(statement));
    // These say only that something looks odd, which adds nothing once a cause has been named.
    if let Some(site) = sites.first().filter(|_| warnings.is_empty()) {
        warnings.extend(result::nothing_found(site).or_else(|| result::repeated_rows(site)));
    }
    warnings.truncate(MOST_WARNINGS);
    warnings
}
