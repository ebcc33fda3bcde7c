//! How far an export, an import or a sync has got.

use std::sync::Arc;

/// A callback for progress.
pub type OnProgress = Arc<dyn Fn(Step) + Send + Sync>;

#[derive(Clone, Copy)]
pub enum Step {
    Reading {
        done: u64,
    },
    /// Comparing the entries with the files on disk.
    Comparing {
        done: u64,
        total: u64,
    },
    Writing {
        done: u64,
        total: u64,
    },
}
