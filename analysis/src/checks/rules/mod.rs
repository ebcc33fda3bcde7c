//! Every rule, in the order in which the rules run and their warnings are given.
//!
//! To add a rule, write a [`Rule`] in the file for its topic, and list it below. A file here imports no other file
//! here: shared code goes into `base`. Then run the tests with `UPDATE_DOCS=1`, which rewrites `docs/checks.md`.

mod arithmetic;
mod conditions;
mod constants;
mod conversions;
mod counts;
mod dates;
mod early_filters;
mod exclusions;
mod fan_out;
mod groups;
mod joins;
mod json;
mod limits;
mod missing_values;
mod nulls;
mod ordering;
mod periods;
mod result;
mod spellings;
mod subqueries;
mod text_times;
mod time_units;
mod unmatched_rows;
mod values;
mod windows;

use super::base::Rule;

/// The warnings of a group are confirmed together. Causes come before their symptoms, and cheap rules before costly
/// ones.
pub const GROUPS: &[&[Rule]] = &[
    &[
        constants::UNQUOTED_DATE,
        time_units::TIME_UNIT_MISMATCH,
        time_units::TIME_UNIT_MISREAD,
        text_times::TIMES_COMPARED_AS_TEXT,
        dates::UNREADABLE_DATE,
        dates::SUBSTR_OF_UNPADDED_DATE,
        dates::CAST_TO_DATE,
    ],
    &[
        conversions::TEXT_COMPARED_WITH_NUMBER,
        arithmetic::ARITHMETIC_ON_TEXT,
        arithmetic::INTEGER_DIVISION,
        arithmetic::PERCENT_AS_FRACTION,
        arithmetic::PERCENTILE_AS_FRACTION,
    ],
    &[
        conditions::COMPARISON_WITH_NULL,
        conditions::OR_WITHOUT_PARENTHESES,
        subqueries::OUTER_COLUMN_IN_SUBQUERY,
        conditions::SELF_COMPARISON,
        constants::IMPOSSIBLE_CONSTANT,
        counts::COUNT_OF_CONDITION,
        counts::HAVING_COUNTS_ROWS,
    ],
    &[
        joins::MISSING_JOIN_CONDITION,
        joins::WRONG_JOIN_COLUMNS,
        joins::JOIN_NOT_ON_KEY,
        unmatched_rows::LEFT_JOIN_UNDONE,
    ],
    &[
        values::VALUE_NOT_STORED,
        spellings::OTHER_SPELLING_MISSED,
        values::VALUE_INSIDE_LIST,
        text_times::LAST_DAY_CUT_OFF,
        constants::BOUND_OUTSIDE_DATA,
        json::JSON_KEY_NOT_STORED,
        json::JSON_VALUE_MISMATCH,
    ],
    &[
        conversions::LOSSY_CONVERSION,
        conversions::CAST_DROPS_FRACTION,
        ordering::WRONG_SORT_ORDER,
        missing_values::MISSING_VALUE_OVERLOOKED,
        missing_values::BLANK_PASSES_TEST,
    ],
    &[
        subqueries::NULL_IN_NOT_IN,
        subqueries::MULTI_ROW_SUBQUERY,
        subqueries::UNION_DROPS_AMOUNTS,
        exclusions::EXCLUSION_ON_MANY_SIDE,
    ],
    &[
        fan_out::SHARE_OF_REPEATED_ROWS,
        fan_out::JOIN_REPEATS_ROWS,
        fan_out::VIEW_REPEATS_ROWS,
        counts::PERCENTAGE_ABOVE_100,
        counts::SUM_DISTINCT,
    ],
    &[unmatched_rows::JOIN_DROPS_ROWS, unmatched_rows::UNMATCHED_ROW_COUNTED, nulls::NULL_FAILS_TEST],
    &[
        counts::ROWS_COUNTED_AS_THINGS,
        arithmetic::AVERAGE_OF_RATIOS,
        nulls::NULL_IN_CALCULATION,
        nulls::ZEROS_IN_AVERAGE,
    ],
    &[
        dates::DATE_MOSTLY_NULL,
        periods::WRONG_QUARTER,
        periods::YEARS_MERGED,
        periods::EMPTY_PERIODS_NOT_AVERAGED,
        early_filters::FILTER_BEFORE_FIRST,
        early_filters::FILTER_BEFORE_TOTAL,
    ],
    &[
        windows::WINDOW_WITHOUT_ORDER,
        windows::WINDOW_CROSSES_GROUPS,
        windows::LAST_VALUE_IS_OWN_ROW,
        windows::FRAME_ONE_TOO_LONG,
        early_filters::FILTER_BEFORE_WINDOW,
        periods::WINDOW_OVER_GAPS,
    ],
    &[
        groups::GROUP_BY_SHARED_NAME,
        spellings::GROUP_SPLIT_BY_SPELLING,
        missing_values::MISSING_VALUE_RANKED,
        counts::TOTALS_ROW_INCLUDED,
        groups::BARE_COLUMN,
    ],
    &[limits::ARBITRARY_LIMIT, limits::ROW_NUMBER_BREAKS_TIE],
];

/// These run after the groups, on the outermost SELECT only.
pub const ON_THE_STATEMENT: &[Rule] = &[conditions::WRITE_WITHOUT_WHERE];

/// These run last, on the outermost SELECT, and only if no other rule has named a cause.
pub const SYMPTOMS: &[Rule] = &[result::EMPTY_RESULT, result::DUPLICATE_ROWS];

pub fn all_rules() -> impl Iterator<Item = &'static Rule> {
    GROUPS.iter().copied().flatten().chain(ON_THE_STATEMENT).chain(SYMPTOMS)
}
