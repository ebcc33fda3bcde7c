//! Three machines change notes and files at random, and sync in any order while files arrive late.
//!
//! Each line that is written has a word of its own, so it can be followed through every merge.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use serde_json::json;

use crate::support::carrier::{Carrier, files_in};
use crate::support::machine::Machine;
use crate::support::random_sql::pick;
use crate::support::scaled;

const KEYS: [&str; 6] = ["a/1", "a/2", "a/B", "a/b", "b/what?", "top"];

type Words = BTreeSet<String>;

fn words_in(text: &str) -> Words {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| word.starts_with("word"))
        .map(Into::into)
        .collect()
}

/// One change to a note, on one machine's store or folder.
struct Change {
    place: (usize, bool),
    keys: Vec<String>,
    had: Words,
    deleted: bool,
}

struct World {
    random: Rng,
    machines: Vec<Machine>,
    carrier: Carrier,
    written: Words,
    /// By someone who had them before their eyes.
    removed: Words,
    erased: Words,
    /// With the key that they were purged from, and without those that another note had too.
    purged: Vec<(String, Words)>,
    /// Since the machines last agreed.
    changes: Vec<Change>,
    log: String,
}

impl World {
    fn new(seed: u64) -> Self {
        let machines: Vec<_> = (0..3).map(|_| Machine::new()).collect();
        // So that no round deletes most of the notes.
        machines[0].sql("WITH n(i) AS (VALUES (1), (2), (3), (4), (5), (6), (7), (8)) INSERT INTO kv SELECT 'other/' || i, 'n' || i FROM n");
        let carrier = Carrier::new(machines.iter().map(Machine::notes).collect());
        let (random, log) = (Rng::with_seed(seed), format!("seed {seed}\n"));
        let [written, removed, erased] = Default::default();
        Self { random, machines, carrier, written, removed, erased, purged: vec![], changes: vec![], log }
    }

    fn new_line(&mut self) -> String {
        let word = format!("word{:04}", self.written.len());
        self.written.insert(word.clone());
        format!("see {word} here")
    }

    /// The text after an edit, or `None` after a deletion.
    fn edited(&mut self, text: Option<&str>) -> Option<String> {
        let mut lines: Vec<String> = text.unwrap_or_default().lines().map(Into::into).collect();
        let at = self.random.usize(..lines.len().max(1));
        match if lines.is_empty() { 0 } else { self.random.u8(..10) } {
            0 => lines = (0..self.random.usize(1..6)).map(|_| self.new_line()).collect(),
            1..=4 => lines[at] = self.new_line(),
            5 | 6 => lines.push(self.new_line()),
            7 if lines.len() > 1 => drop(lines.remove(at)),
            _ => return None,
        }
        Some(lines.join("\n"))
    }

    fn change_store(&mut self, index: usize) {
        let (key, other) = (pick(&mut self.random, &KEYS), pick(&mut self.random, &KEYS));
        let entries = self.machines[index].entries();
        let had = words_in(entries.get(key).map_or("", |text| text));
        let mut change =
            Change { place: (index, true), keys: vec![key.into()], had: had.clone(), deleted: false };
        let sql = match self.random.u8(..10) {
            0 if !had.is_empty() && !entries.contains_key(other) => {
                change.keys.push(other.into());
                format!("SELECT kv_move('{key}', '{other}')")
            }
            1 if !had.is_empty() => {
                self.removed.extend(words_in(
                    &self.machines[index].sql(&format!("SELECT value FROM kv_history('{key}', 1)")),
                ));
                self.removed.extend(had.clone());
                let others = format!(
                    "SELECT value FROM kv WHERE key <> '{key}' UNION ALL SELECT value FROM kv_history WHERE key <> '{key}'"
                );
                let elsewhere = words_in(
                    &self.machines.iter().map(|machine| machine.sql(&others)).collect::<Vec<_>>().join(" "),
                );
                self.purged.push((key.into(), &had - &elsewhere));
                format!("SELECT kv_purge('{key}')")
            }
            2 if let Some(word) = self.random.choice(&had) => {
                self.removed.insert(word.clone());
                self.erased.insert(word.clone());
                format!("SELECT kv_erase('{word}')")
            }
            _ => {
                let text = self.edited(entries.get(key).map(String::as_str));
                self.removed.extend(had.difference(&words_in(text.as_deref().unwrap_or_default())).cloned());
                change.deleted = text.is_none();
                text.map_or(format!("SELECT kv_delete('{key}')"), |text| {
                    format!("SELECT kv_set('{key}', '{text}')")
                })
            }
        };
        // Each machine's clock is off by its own number of days.
        let days = index as i64 * 9 - 9;
        self.machines[index]
            .sql(&format!("{sql}; UPDATE kv_data SET updated_at = unixepoch() + {days} * 86400"));
        self.log += &format!("{index}: {sql:?}\n");
        self.changes.push(change);
    }

    fn change_file(&mut self, index: usize) {
        let key = pick(&mut self.random, &["a/1", "a/2", "top"]);
        let (file, root) = (format!("{key}.md"), self.machines[index].notes());
        let old = std::fs::read_to_string(root.join(&file)).ok();
        let had = words_in(old.as_deref().unwrap_or_default());
        let mut change =
            Change { place: (index, false), keys: vec![key.into()], had: had.clone(), deleted: false };
        let other = pick(&mut self.random, &["a/1", "a/2", "top"]);
        let is_free = !root.join(format!("{other}.md")).exists();
        if let Some(text) = old.as_ref().filter(|_| is_free && self.random.u8(..4) == 0) {
            self.machines[index].write(&format!("{other}.md"), text);
            self.machines[index].remove(&file);
            self.log += &format!("{index}: renames {file} to {other}\n");
            change.keys.push(other.into());
            return self.changes.push(change);
        }
        let text = self.edited(old.as_deref().map(|text| text.trim_start_matches('\u{feff}')));
        self.removed.extend(had.difference(&words_in(text.as_deref().unwrap_or_default())).cloned());
        self.log += &format!("{index}: writes {file} as {text:?}\n");
        match text {
            Some(text) if self.random.bool() => {
                self.machines[index].write(&file, format!("\u{feff}{text}\n").replace('\n', "\r\n"))
            }
            Some(text) => self.machines[index].write(&file, text),
            None => {
                self.machines[index].remove(&file);
                change.deleted = true;
            }
        }
        self.changes.push(change);
    }

    /// Returns true if it changed anything.
    fn sync(&mut self, index: usize) -> bool {
        let machine = &self.machines[index];
        for name in files_in(&machine.notes()).keys() {
            let file = std::fs::File::options().write(true).open(machine.notes().join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(self.random.u64(..4_000_000_000)))
                .unwrap();
        }
        let state = || (machine.sql("SELECT kv_revision()"), files_in(&machine.notes()));
        let before = state();
        let output = machine.try_sync(&["--json"]);
        let report: serde_json::Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}\n{}", self.log));
        self.log += &format!("{index}: syncs {} {}\n", report["first_changes"], report["first_left_alone"]);
        let after = state();
        if self.random.u8(..4) == 0 {
            let again: serde_json::Value =
                serde_json::from_slice(&machine.try_sync(&["--json"]).stdout).unwrap();
            assert!(
                again["counts"] == json!({}) && state() == after,
                "a second sync did {again}\n{}",
                self.log
            );
        }
        before != after
    }

    fn step(&mut self) {
        let (index, other) = (self.random.usize(..3), self.random.usize(..3));
        match self.random.u8(..12) {
            0..=3 => self.change_store(index),
            4 => self.change_file(index),
            5..=8 => drop(self.sync(index)),
            _ if index != other => {
                let mut late = Vec::new();
                self.carrier.carry(index, other, |name| {
                    late.extend(
                        (self.random.u8(..4) == 0 && !name.starts_with("other")).then(|| name.to_owned()),
                    );
                    late.last().is_some_and(|last| last == name)
                });
                self.log += &format!("{index}: carries to {other}, except {late:?}\n");
            }
            _ => {}
        }
    }

    fn settle(&mut self) {
        for _ in 0..8 {
            let has_changed = (0..3).filter(|&index| self.sync(index)).count() > 0;
            self.log += "all is carried\n";
            if !self.carrier.carry_all() && !has_changed {
                return;
            }
        }
        panic!("the machines keep changing\n{}", self.log);
    }

    fn check(&mut self) {
        let (entries, changes) = (self.machines[0].entries(), std::mem::take(&mut self.changes));
        let log = format!("{}{entries:#?}", self.log);
        let present = words_in(&entries.values().cloned().collect::<Vec<_>>().join(" "));
        let lost: Vec<_> = self
            .written
            .iter()
            .filter(|word| !present.contains(*word) && !self.removed.contains(*word))
            .collect();
        assert!(lost.is_empty(), "{lost:?} is lost\n{log}");

        let meet = |a: &Change, b: &Change| {
            a.keys.iter().any(|key| b.keys.contains(key)) || !a.had.is_disjoint(&b.had)
        };
        for (at, deletion) in changes.iter().enumerate().filter(|(_, change)| change.deleted) {
            let mut others = changes
                .iter()
                .enumerate()
                .filter(|&(index, other)| index > at || other.place != deletion.place);
            let is_contested = others.any(|(_, other)| meet(deletion, other));
            assert!(
                is_contested || !entries.contains_key(&deletion.keys[0]),
                "{:?} came back\n{log}",
                deletion.keys
            );
        }
        for machine in &self.machines {
            assert_eq!(machine.entries(), entries, "{log}");
            assert_eq!(machine.files().len(), entries.len(), "{log}");
            let files: Vec<u8> = files_in(&machine.notes()).into_values().flatten().collect();
            let anywhere = words_in(
                &(machine.sql("SELECT value FROM kv UNION ALL SELECT value FROM kv_history")
                    + &String::from_utf8_lossy(&files)),
            );
            assert!(anywhere.is_disjoint(&self.erased), "{:?} came back\n{log}", &anywhere & &self.erased);
            for (key, purged) in &self.purged {
                let under_key =
                    words_in(&machine.sql(&format!(
                        "SELECT kv_get('{key}') UNION ALL SELECT value FROM kv_history('{key}')"
                    )));
                // A note that was also moved meanwhile may have become two, of which one was purged.
                let was_moved =
                    changes.iter().any(|change| change.keys.len() == 2 && !change.had.is_disjoint(purged));
                let kept = if was_moved { &under_key } else { &anywhere };
                assert!(kept.is_disjoint(purged), "{:?} came back\n{log}", kept & purged);
            }
        }
        self.purged.clear();
    }
}

#[test]
fn three_machines_converge_lose_no_text_and_bring_nothing_back() {
    for seed in 0..scaled(6) as u64 {
        let mut world = World::new(seed);
        (0..5).for_each(|_| world.change_store(0));
        for _ in 0..4 {
            world.settle();
            world.check();
            (0..world.random.usize(10..40)).for_each(|_| world.step());
        }
        world.settle();
        world.check();
    }
}
