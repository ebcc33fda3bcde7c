//! Files that a report names.

use std::fmt;
use std::path::Path;

use serde::Serialize;

/// A count of files, with the names of the first few.
#[derive(Serialize, Default)]
pub struct Files {
    pub count: u64,
    pub first: Vec<String>,
}

impl Files {
    pub(super) fn add(&mut self, path: &Path) {
        self.insert(self.first.len(), path);
    }

    pub(super) fn insert(&mut self, place: usize, path: &Path) {
        const NAMED: usize = 5;
        self.count += 1;
        self.first.insert(place, path.display().to_string());
        self.first.truncate(NAMED);
    }
}

impl fmt::Display for Files {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.first.join(", "))?;
        match self.count - self.first.len() as u64 {
            0 => Ok(()),
            more => write!(formatter, " and {more} more"),
        }
    }
}
