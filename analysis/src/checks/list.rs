//! Every check, in the order in which they run.

use super::comparison::Comparison;
use super::site::Site;
use super::warning::Warning;
use super::{
    aggregates, arithmetic, bounds, conversions, counting, dates, fan_out, joins, json, limits, logic,
    lookups, missing, mixed_types, ordering, spellings, times, values, windows,
};
use crate::parse::tree::{Expr, Join};

/// A check, by the part of a SELECT that it looks at.
pub enum Check {
    EachComparison(fn(&Site, Comparison) -> Option<Warning>),
    EachExpression(fn(&Site, &Expr) -> Option<Warning>),
    EachJoin(fn(&Site, &Join) -> Option<Warning>),
    Once(fn(&Site) -> Option<Warning>),
    /// Picks its own parts, and may warn of several.
    Custom(fn(&Site) -> Vec<Warning>),
}

use Check::*;

/// Each topic follows "Whether" in `unchecked`. Causes come before their symptoms,
/// and cheap checks before costly ones.
pub const CHECKS: &[(&str, &[Check])] = &[
    (
        "dates and times are read in the form that they have",
        &[
            EachComparison(times::compared_with_another_unit),
            EachExpression(times::used_as_another_unit),
            EachComparison(dates::compared_in_another_form),
            EachExpression(dates::unreadable),
            EachExpression(dates::cut_at_a_fixed_place),
            EachExpression(dates::cast_to_date),
        ],
    ),
    (
        "values are used as the type that they have",
        &[
            EachComparison(mixed_types::comparison_across_types),
            EachExpression(arithmetic::on_text),
            EachExpression(arithmetic::integer_division),
            EachExpression(conversions::percent_as_a_fraction),
            EachExpression(windows::percentile_as_a_fraction),
        ],
    ),
    (
        "the conditions mean what they seem to",
        &[
            EachComparison(logic::comparison_with_null),
            EachExpression(logic::or_without_parentheses),
            EachExpression(logic::outer_column_as_the_list),
            EachComparison(logic::compared_with_itself),
            EachExpression(counting::zeros_counted),
        ],
    ),
    (
        "tables are joined on the right columns",
        &[
            Once(joins::missing),
            Custom(joins::on_the_wrong_columns),
            EachJoin(lookups::not_by_its_key),
            Custom(joins::outer_join_undone),
        ],
    ),
    (
        "the values and bounds in the conditions fit the data",
        &[
            Custom(values::not_stored),
            EachComparison(spellings::others_missed),
            EachComparison(spellings::lists_missed),
            EachComparison(bounds::last_day_cut_off),
            EachComparison(bounds::outside_the_data),
            EachExpression(json::absent_key),
            EachComparison(json::unmatched_value),
        ],
    ),
    (
        "text is sorted and converted without loss",
        &[
            Custom(conversions::lossy),
            EachExpression(conversions::fractions_cut),
            Custom(ordering::misordered),
            EachExpression(missing::overlooked),
        ],
    ),
    (
        "subqueries and exclusions give the rows that were meant",
        &[
            EachExpression(logic::null_in_not_in),
            EachExpression(logic::several_rows_for_one_value),
            Custom(logic::excluded_on_the_many_side),
        ],
    ),
    (
        "a join repeats the rows that are added up",
        &[
            EachExpression(fan_out::multiplied_by_a_join),
            EachExpression(fan_out::multiplied_inside_a_view),
            EachExpression(counting::share_above_the_whole),
            EachExpression(counting::distinct_amounts),
        ],
    ),
    (
        "a join drops or miscounts rows with no match",
        &[EachJoin(lookups::drops_rows), EachJoin(aggregates::unmatched_rows_counted)],
    ),
    (
        "calculated dates are valid, and periods have no gaps",
        &[
            EachExpression(dates::mostly_null),
            EachExpression(windows::neighbours_filtered_out),
            EachExpression(windows::skipped_months),
        ],
    ),
    (
        "each group is one thing, with one value in each column",
        &[
            Custom(aggregates::grouped_by_a_shared_name),
            Custom(spellings::kept_apart),
            Once(missing::among_the_top),
            EachJoin(counting::row_of_totals),
            Once(aggregates::bare_column),
        ],
    ),
    ("the LIMIT cuts through a tie", &[Once(limits::arbitrary_cut)]),
];

impl Check {
    pub fn run(&self, site: &Site) -> Vec<Warning> {
        match self {
            EachComparison(check) => site.comparisons().filter_map(|part| check(site, part)).collect(),
            EachExpression(check) => site.nodes().filter_map(|part| check(site, part)).collect(),
            EachJoin(check) => site.core.from.iter().filter_map(|part| check(site, part)).collect(),
            Once(check) => Vec::from_iter(check(site)),
            Custom(check) => check(site),
        }
    }
}
