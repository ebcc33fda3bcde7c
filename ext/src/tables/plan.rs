//! How a query on `kv` is served: which of its conditions, and which order, the storage's indexes take on.
//!
//! A plan only narrows the scan. SQLite still checks every condition on every row, so `>` may be
//! served as `>=`, and a condition that the scan cannot use is simply dropped.

use super::ASSUMED_ROWS;
use super::equality::PlainEqualities;
use super::kv::{KEY, REVISION, VALUE};
use crate::ffi::{Comparison, Planner, ROWID};

bitflags::bitflags! {
    /// Shown as the number in `EXPLAIN QUERY PLAN`. Each condition brings one argument, in this order.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Plan: i32 {
        const KEY_EQUAL = 1;
        const ROWID_EQUAL = 1 << 1;
        const REVISION_EQUAL = 1 << 2;
        const KEY_FROM = 1 << 3;
        const KEY_TO = 1 << 4;
        const KEY_GLOB = 1 << 5;
        const REVISION_FROM = 1 << 6;
        const REVISION_TO = 1 << 7;

        /// Rows come in order of revision, not of key.
        const BY_REVISION = 1 << 8;
        const DESCENDING = 1 << 9;
        /// Values can be large, so they are read only when asked for.
        const WITH_VALUE = 1 << 10;
        /// The argument of `KEY_EQUAL` is the list of an IN.
        const KEY_IN = 1 << 11;
    }
}

impl Plan {
    pub const EQUAL: Self = Self::KEY_EQUAL.union(Self::ROWID_EQUAL).union(Self::REVISION_EQUAL);
    const KEY_RANGE: Self = Self::KEY_FROM.union(Self::KEY_TO).union(Self::KEY_GLOB);
    const REVISION_RANGE: Self = Self::REVISION_FROM.union(Self::REVISION_TO);

    pub fn conditions(self) -> Self {
        self & (Self::EQUAL | Self::KEY_RANGE | Self::REVISION_RANGE)
    }

    pub fn choose(planner: &mut Planner, equalities: &PlainEqualities) {
        let mut plan = Self::empty();
        for (condition, column, comparison) in [
            (Self::KEY_EQUAL, KEY, Comparison::Equal),
            (Self::ROWID_EQUAL, ROWID, Comparison::Equal),
            (Self::REVISION_EQUAL, REVISION, Comparison::Equal),
            (Self::KEY_FROM, KEY, Comparison::Above),
            (Self::KEY_TO, KEY, Comparison::Below),
            (Self::KEY_GLOB, KEY, Comparison::Glob),
            (Self::REVISION_FROM, REVISION, Comparison::Above),
            (Self::REVISION_TO, REVISION, Comparison::Below),
        ] {
            if let Some(constraint) = planner.usable(column, comparison) {
                planner.pass(constraint);
                plan |= condition;
                if condition == Self::KEY_EQUAL && planner.take_as_list(constraint) {
                    plan |= Self::KEY_IN;
                }
            }
            // An equality finds one row, so nothing can narrow the scan further.
            if plan.intersects(Self::EQUAL) {
                break;
            }
        }

        // Both columns are unique, so the first term of an ORDER BY decides all of it.
        let order = planner.first_order().filter(|(column, _)| [KEY, REVISION].contains(column));
        let by_revision = match order {
            Some((column, _)) => column == REVISION,
            None => !plan.is_empty() && Self::REVISION_RANGE.contains(plan),
        };
        plan.set(Self::BY_REVISION, by_revision);
        plan.set(Self::DESCENDING, order.is_some_and(|(_, descending)| descending));
        plan.set(Self::WITH_VALUE, planner.reads_column(VALUE));
        let is_ordered = order.is_some() && !plan.contains(Self::KEY_IN);
        planner.choose(equalities.number(plan, planner), plan.estimated_rows(), is_ordered);
    }

    fn estimated_rows(self) -> i64 {
        if self.intersects(Self::EQUAL) {
            return 1;
        }
        // Each bound is taken to leave an eighth of the rows.
        ASSUMED_ROWS / 8_i64.pow(self.conditions().bits().count_ones())
    }
}
