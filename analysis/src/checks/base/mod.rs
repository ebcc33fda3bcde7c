//! What the rules share. Nothing here imports a rule.
//!
//! A rule gets a [`SelectContext`], by convention called `cx`, and returns [`Warning`]s. It usually spots a
//! possible mistake from the tree and the cached column profiles, and confirms it with a probe (a small query on
//! the data) or a trial (a run of the edited statement).

mod cleaning;
mod comparison;
mod json;
pub mod keys;
pub mod meant_value;
mod ordered;
mod outcome;
mod period;
mod question;
mod quoting;
mod rule;
mod select;
mod shapes;
mod statement;
mod text_time;
mod trial;
pub mod unrepeat;
pub mod variations;
mod warning;

pub use cleaning::{CleanedColumn, TRIAL_NUMBER, is_marker, is_tested_for, none_of};
pub use comparison::Comparison;
pub use json::JsonExtraction;
pub use ordered::OrderedValue;
pub use outcome::{LimitPlusOne, ResultPage, ResultSummary};
pub use period::Period;
pub use quoting::QUOTED_CHARS;
pub use rule::{Check, Rule};
pub use select::{SelectContext, TestedColumn};
pub use shapes::{affinity, starts_as_iso, used_as_numbers};
pub use statement::{CheckOptions, Obstacle, StatementContext};
pub use text_time::{TextTime, padded_parts};
pub use trial::TrialResult;
pub use warning::{Warning, extend_unique};
