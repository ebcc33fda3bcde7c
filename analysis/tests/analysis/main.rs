//! The crate's tests, as one program so that it is linked once. None of them reads the machine's clock.

mod advice;
mod budgets;
mod checks;
mod context;
mod credentials;
mod explain;
mod messy;
mod mistakes;
mod parallel;
mod privacy;
mod rules;
mod schema;
mod store;
mod support;
mod time;
