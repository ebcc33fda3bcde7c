//! What a worker has learnt about databases. It outlasts a connection, but not a change to any of the files.

use analysis::schema::Catalog;

use super::opened::Opened;
use crate::database_file::Version;
use crate::limits;
use crate::query::protocol::Source;

/// The one in use is last, and the one that has gone unused for longest is first.
#[derive(Default)]
pub struct Memory(Vec<Known>);

/// About one database, or one combination of them.
pub struct Known {
    sources: Vec<Source>,
    /// `None` if a file could still change without a trace.
    versions: Option<Vec<Version>>,
    pub catalog: Catalog,
}

impl Memory {
    pub fn turn_to(&mut self, open: &Opened) {
        let versions: Vec<Version> = open.files().iter().map(|file| file.version.clone()).collect();
        let place = self.0.iter().position(|known| known.sources == open.sources());
        let earlier = place.map(|place| self.0.remove(place));
        let known = match earlier {
            Some(known) if known.versions.as_ref() == Some(&versions) => known,
            _ => Known {
                sources: open.sources().to_vec(),
                versions: versions.iter().all(Version::is_settled).then_some(versions),
                catalog: Catalog::default(),
            },
        };
        if self.0.len() == limits::CATALOGS {
            self.0.remove(0);
        }
        self.0.push(known);
    }

    pub fn current(&self) -> &Known {
        self.0.last().expect("a connection is open, so the memory has turned to it")
    }

    pub fn forget_current(&mut self) {
        self.0.pop();
    }
}
