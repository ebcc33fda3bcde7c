//! The running [`Engine`], and the [`Turns`] by which calls share it.

mod engine;
mod turns;

pub(crate) use engine::PatternMatches;
pub use engine::{Engine, Options};
pub use turns::Turns;
pub(crate) use turns::{Turn, Work};
