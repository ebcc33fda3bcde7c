//! Carries files between folders as Syncthing does: one at a time, with a version vector for each. Of two changes to one
//! file, an edit wins over a deletion, and the loser of two edits becomes a conflict copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Clone, Default)]
struct Version {
    bytes: Option<Vec<u8>>,
    clock: BTreeMap<usize, u32>,
}

pub struct Carrier {
    roots: Vec<PathBuf>,
    known: Vec<BTreeMap<String, Version>>,
    conflicts: usize,
}

/// Every file under a folder, by its name with `/`.
pub fn files_in(root: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for found in std::fs::read_dir(root).into_iter().flatten().map(Result::unwrap) {
        let (name, path) = (found.file_name().into_string().unwrap(), found.path());
        if !path.is_dir() {
            files.insert(name, std::fs::read(path).unwrap());
        } else if name != ".git" {
            files
                .extend(files_in(&path).into_iter().map(|(inner, bytes)| (format!("{name}/{inner}"), bytes)));
        }
    }
    files
}

pub fn put(root: &Path, name: &str, bytes: Option<&[u8]>) {
    let path = root.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    match bytes {
        Some(bytes) => std::fs::write(path, bytes).unwrap(),
        None => drop(std::fs::remove_file(path)),
    }
}

impl Carrier {
    pub fn new(roots: Vec<PathBuf>) -> Self {
        Self { known: vec![BTreeMap::new(); roots.len()], roots, conflicts: 0 }
    }

    fn notice_changes(&mut self, machine: usize) {
        let mut files = files_in(&self.roots[machine]);
        for name in files.keys().chain(self.known[machine].keys()).cloned().collect::<BTreeSet<_>>() {
            let (bytes, version) = (files.remove(&name), self.known[machine].entry(name).or_default());
            if version.bytes != bytes {
                version.bytes = bytes;
                *version.clock.entry(machine).or_default() += 1;
            }
        }
    }

    /// Carries the files that are not `late`. Returns true if any changed.
    pub fn carry(&mut self, from: usize, to: usize, mut is_late: impl FnMut(&str) -> bool) -> bool {
        self.notice_changes(from);
        self.notice_changes(to);
        let mut has_changed = false;
        for (name, theirs) in self.known[from].clone().into_iter().filter(|(name, _)| !is_late(name)) {
            let ours = self.known[to].entry(name.clone()).or_default();
            let is_ahead = |a: &Version, b: &Version| {
                a.clock.iter().any(|(machine, count)| Some(count) > b.clock.get(machine))
            };
            if !is_ahead(&theirs, ours) {
                continue;
            }
            let mut winner = theirs.bytes.clone();
            if is_ahead(ours, &theirs) && ours.bytes != winner {
                let loser = ours.bytes.clone().min(winner.clone());
                winner = winner.max(ours.bytes.clone());
                self.conflicts += 1;
                let copy =
                    name.replace(".md", &format!(".sync-conflict-20270102-{:06}-ABCDEFG.md", self.conflicts));
                assert!(loser.is_none() || name.ends_with(".md"), "two machines wrote {name}");
                put(&self.roots[to], &copy, loser.as_deref());
            }
            for (machine, count) in theirs.clock {
                ours.clock.insert(machine, count.max(ours.clock.get(&machine).copied().unwrap_or(0)));
            }
            put(&self.roots[to], &name, winner.as_deref());
            has_changed |= ours.bytes != winner;
            ours.bytes = winner;
        }
        has_changed
    }

    /// Makes every folder the same. Returns true if any changed.
    pub fn carry_all(&mut self) -> bool {
        let (count, mut has_changed) = (self.roots.len(), false);
        while (0..count).filter(|&from| self.carry(from, (from + 1) % count, |_| false)).count() > 0 {
            has_changed = true;
        }
        has_changed
    }
}
