//! Purges and erasures, as fingerprints by which every machine finds the same text.
//!
//! A purge removes each line of a note from that key, so a line that another machine has added is kept. An erasure
//! removes its text from a whole folder. A removal is *new* to a store until it has been applied there: then it is taken
//! out of both sides. After that, a store that has the text was given it on purpose, and lifts the removal for all.

use std::collections::{BTreeSet, HashMap};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use worker::Result;

use super::sealed::random_hex;
use crate::memory::CLASH_MARKER;

/// What `kv_erase` leaves.
const ERASED: &str = "[erased]";

#[derive(Serialize, Deserialize, Clone)]
pub struct Removal {
    pub fingerprint: String,
    /// `None` for a purged line. For an erased text, the number of `/` in its folder.
    pub depth: Option<u32>,
}

#[derive(Serialize, Deserialize, Default)]
pub struct Record {
    removed: Vec<Removal>,
    /// The removals that no longer hold, each as its record's id and its fingerprint.
    lifted: BTreeSet<(String, String)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Which {
    New,
    All,
}

/// A removed text, where it was found.
pub struct Found {
    pub fingerprint: String,
    pub text: String,
    /// The folder of an erasure. `None` for a purged line.
    pub folder: Option<String>,
}

pub struct Removals {
    /// The ids of the records that have each fingerprint.
    records_of: HashMap<String, BTreeSet<String>>,
    /// Those of the fingerprints that are erased texts, with their depths.
    erasures: HashMap<String, u32>,
    new_records: BTreeSet<String>,
    /// What this machine has still to tell the others, and the id that it will have.
    unsent: Record,
    unsent_id: String,
}

impl Removals {
    pub fn new(records: Vec<(String, Record)>, is_applied: impl Fn(&str) -> bool) -> Result<Self> {
        let mut removals = Self {
            records_of: HashMap::new(),
            erasures: HashMap::new(),
            new_records: BTreeSet::new(),
            unsent: Record::default(),
            unsent_id: random_hex()?,
        };
        let lifted: BTreeSet<_> = records.iter().flat_map(|(_, record)| &record.lifted).collect();
        for (id, record) in &records {
            for removal in record
                .removed
                .iter()
                .filter(|removal| !lifted.contains(&(id.clone(), removal.fingerprint.clone())))
            {
                removals.add(id, removal);
                removals.new_records.extend((!is_applied(id)).then(|| id.clone()));
            }
        }
        Ok(removals)
    }

    fn add(&mut self, id: &str, Removal { fingerprint, depth }: &Removal) -> bool {
        self.erasures.extend(depth.map(|depth| (fingerprint.clone(), depth)));
        self.records_of.entry(fingerprint.clone()).or_default().insert(id.to_owned())
    }

    /// Adds a removal that was made on this machine.
    pub fn add_own(&mut self, removal: Removal) {
        let id = self.unsent_id.clone();
        if self.add(&id, &removal) {
            self.unsent.removed.push(removal);
            self.new_records.insert(id);
        }
    }

    /// Purges the lines of this text from the key.
    pub fn add_own_purge(&mut self, store: &Connection, key: &str, text: &str) -> Result<()> {
        for line in lines(text) {
            self.add_own(Removal { fingerprint: fingerprint(store, key, line)?, depth: None });
        }
        Ok(())
    }

    pub fn new_records(&self) -> &BTreeSet<String> {
        &self.new_records
    }

    /// The record that the folder must get before any file is written, with its id.
    pub fn take_unsent(&mut self) -> Result<Option<(String, Record)>> {
        if self.unsent.removed.is_empty() && self.unsent.lifted.is_empty() {
            return Ok(None);
        }
        Ok(Some((std::mem::replace(&mut self.unsent_id, random_hex()?), std::mem::take(&mut self.unsent))))
    }

    /// Lifts the removals of a text that has been written again on purpose.
    pub fn lift(&mut self, found: Vec<Found>) {
        for Found { fingerprint, .. } in found {
            let ids = self.records_of.remove(&fingerprint).unwrap_or_default();
            self.unsent.lifted.extend(ids.into_iter().map(|id| (id, fingerprint.clone())));
        }
    }

    fn has(&self, fingerprint: &str, which: Which) -> bool {
        self.records_of
            .get(fingerprint)
            .is_some_and(|ids| which == Which::All || !ids.is_disjoint(&self.new_records))
    }

    /// The removed texts that a note has. An erased one may also be in its key.
    pub fn find(&self, store: &Connection, key: &str, text: &str, which: Which) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        if self.records_of.is_empty() || (which == Which::New && self.new_records.is_empty()) {
            return Ok(found);
        }
        for line in lines(text) {
            let fingerprint = fingerprint(store, key, line)?;
            found.extend(self.has(&fingerprint, which).then(|| Found {
                fingerprint,
                text: line.to_owned(),
                folder: None,
            }));
        }
        let mut search = store.prepare_cached(
            "SELECT coalesce(kv_find_fingerprint(?1, ?2, ?4), kv_find_fingerprint(?1, ?3, ?4))",
        )?;
        for (fingerprint, &depth) in
            self.erasures.iter().filter(|(fingerprint, _)| self.has(fingerprint, which))
        {
            let folder: String = key.split_inclusive('/').take(depth as usize).collect();
            let erased: Option<String> =
                search.query_one([&folder, text, key, fingerprint], |row| row.get(0))?;
            found.extend(erased.map(|text| Found {
                fingerprint: fingerprint.clone(),
                text,
                folder: Some(folder),
            }));
        }
        Ok(found)
    }

    /// Whether a new removal has every line of this text under the key.
    pub fn is_purged_whole(&self, store: &Connection, key: &str, text: &str) -> Result<bool> {
        let found = self.find(store, key, text, Which::New)?;
        Ok(!found.is_empty()
            && found.iter().filter(|found| found.folder.is_none()).count() == lines(text).count())
    }

    /// The text without what has been removed. `None` if a purge leaves nothing of it.
    pub fn without(
        &self,
        store: &Connection,
        key: &str,
        mut text: String,
        which: Which,
    ) -> Result<Option<String>> {
        // A line may have been purged after an erasure had changed it.
        for _ in 0..2 {
            let (erased, purged): (Vec<_>, Vec<_>) =
                self.find(store, key, &text, which)?.into_iter().partition(|found| found.folder.is_some());
            if !purged.is_empty() {
                let purged: BTreeSet<String> = purged.into_iter().map(|found| found.text).collect();
                let kept: Vec<&str> = text
                    .split('\n')
                    .filter(|line| !purged.contains(line.trim()) && *line != CLASH_MARKER)
                    .collect();
                text = kept.join("\n").trim_matches('\n').to_owned();
                if lines(&text).next().is_none() {
                    return Ok(None);
                }
            }
            if erased.is_empty() {
                break;
            }
            text = erased.iter().fold(text, |text, erased| text.replace(&erased.text, ERASED));
        }
        Ok(Some(text))
    }
}

/// The lines by which a purged note is recognised. Those such as `---`, and the marker, could be any note's.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let is_only_signs =
        |line: &str| line.chars().all(|sign| sign.is_ascii_punctuation() || sign.is_whitespace());
    text.split('\n').map(str::trim).filter(move |line| !is_only_signs(line) && *line != CLASH_MARKER)
}

fn fingerprint(store: &Connection, key: &str, line: &str) -> Result<String> {
    Ok(store.prepare_cached("SELECT kv_fingerprint(?1, ?2)")?.query_one([key, line], |row| row.get(0))?)
}
