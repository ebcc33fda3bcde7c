//! Random writes, against a simple model of the entries and their history.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::support::host::Host;
use crate::support::random_sql::pick;
use crate::support::scaled;

const KEYS: [&str; 4] = ["k1", "k2", "k3", "k4"];
const WORDS: [&str; 5] = ["red", "green", "blue", "black", "white"];

#[derive(Clone, Default)]
struct Model {
    entries: BTreeMap<&'static str, String>,
    /// Oldest first.
    history: Vec<Version>,
}

#[derive(Clone)]
struct Version {
    key: &'static str,
    value: String,
    ended_by: &'static str,
    /// The key that its entry has had since a rename.
    renamed_to: Option<&'static str>,
    /// An append ended it, so it goes with the key's next version, or with the present value if it is the last.
    was_appended_to: bool,
}

impl Version {
    fn is_past_of(&self, key: &str) -> bool {
        self.key == key || self.renamed_to == Some(key)
    }
}

impl Model {
    fn end(&mut self, key: &'static str, ended_by: &'static str) -> Option<String> {
        let value = self.entries.remove(key)?;
        self.history.push(Version {
            key,
            value: value.clone(),
            ended_by,
            renamed_to: None,
            was_appended_to: false,
        });
        Some(value)
    }

    fn set(&mut self, key: &'static str, value: String) {
        self.end(key, "set");
        self.entries.insert(key, value);
    }

    fn rename(&mut self, key: &'static str, to: &'static str, value: String) {
        self.set(to, value);
        self.end(key, "rename");
        for version in &mut self.history {
            if version.renamed_to.unwrap_or(version.key) == key {
                version.renamed_to = Some(to);
            }
        }
    }

    fn expire_from_history(&mut self, key: &'static str, value: &str) {
        // The keys whose next version, going back in time, is gone.
        let mut gone = BTreeSet::from([key]);
        self.history.reverse();
        self.history.retain(|version| {
            if !version.was_appended_to {
                if version.is_past_of(key) && value.starts_with(&version.value) {
                    gone.insert(version.key);
                } else {
                    gone.remove(version.key);
                }
            }
            !gone.contains(version.key)
        });
        self.history.reverse();
    }

    /// Applies a random write, and gives its SQL and whether that is to succeed.
    fn write(&mut self, random: &mut Rng) -> (String, bool) {
        let (key, other, word) = (pick(random, &KEYS), pick(random, &KEYS), pick(random, &WORDS));
        let sql = match random.u8(..10) {
            0..=2 => {
                self.set(key, word.into());
                let (function, statement) = (
                    format!("SELECT kv_set('{key}', '{word}')"),
                    format!("REPLACE INTO kv VALUES ('{key}', '{word}')"),
                );
                if random.bool() { function } else { statement }
            }
            3 => {
                let start = self.entries.get(key).cloned();
                self.set(key, format!("{} {word}", start.as_deref().unwrap_or_default()));
                if start.is_some() {
                    self.history.last_mut().unwrap().was_appended_to = true;
                }
                format!("SELECT kv_append('{key}', ' {word}')")
            }
            4 => {
                self.end(key, "delete");
                if random.bool() {
                    format!("SELECT kv_delete('{key}')")
                } else {
                    format!("DELETE FROM kv WHERE key = '{key}'")
                }
            }
            5 | 6 => {
                let latest = self
                    .history
                    .iter()
                    .rfind(|version| version.key == key)
                    .map(|version| version.value.clone());
                return (
                    format!(
                        "SELECT kv_restore('{key}', (SELECT total(revision) FROM (SELECT * FROM kv_history('{key}') LIMIT 1)))"
                    ),
                    latest.map(|value| self.set(key, value)).is_some(),
                );
            }
            7 => {
                self.entries.remove(key);
                self.history.retain(|version| !version.is_past_of(key));
                format!("SELECT kv_purge('{key}')")
            }
            8 => {
                if let Some(value) = self.entries.get(key).filter(|_| key != other).cloned() {
                    self.rename(key, other, value);
                }
                format!("UPDATE OR REPLACE kv SET key = '{other}' WHERE key = '{key}'")
            }
            _ => {
                if let Some(value) = self.entries.remove(key) {
                    self.expire_from_history(key, &value);
                }
                format!("UPDATE kv SET expires_at = 1 WHERE key = '{key}'")
            }
        };
        (sql, true)
    }

    #[track_caller]
    fn assert_matches(&self, host: &Host, context: &str) {
        let joined = |lines: Vec<String>| lines.join("; ");
        let entries = self.entries.iter().map(|(key, value)| format!("{key}|{value}"));
        assert_eq!(host.run("SELECT * FROM kv"), joined(entries.collect()), "{context}");
        let history = self
            .history
            .iter()
            .rev()
            .map(|version| format!("{}|{}|{}", version.key, version.value, version.ended_by));
        assert_eq!(
            host.run("SELECT key, value, ended_by FROM kv_history"),
            joined(history.collect()),
            "{context}"
        );
        for word in WORDS.iter().chain(&KEYS) {
            let holders = self.entries.iter().filter(|(key, value)| *key == word || value.contains(word));
            let found = host.run(&format!("SELECT key FROM kv_search('{word}') ORDER BY key"));
            assert_eq!(found, joined(holders.map(|(key, _)| key.to_string()).collect()), "{context}");
        }
        assert_eq!(
            host.run("SELECT rowid FROM kv_words"),
            host.run("SELECT id FROM kv_data ORDER BY 1"),
            "{context}"
        );
    }
}

#[test]
fn entries_history_and_search_agree_with_the_model() {
    for seed in 0..scaled(20) as u64 {
        let (host, mut random) = (Host::remembering(), Rng::with_seed(seed));
        let (mut model, mut savepoints) = (Model::default(), Vec::new());
        for step in 0..150 {
            let (sql, succeeds) = match random.u8(..12) {
                0 => {
                    savepoints.push(model.clone());
                    ("SAVEPOINT s".into(), true)
                }
                1 => ("RELEASE s".into(), savepoints.pop().is_some()),
                2 => {
                    ("ROLLBACK TO s; RELEASE s".into(), savepoints.pop().map(|saved| model = saved).is_some())
                }
                3 => ("SELECT kv_tidy()".into(), true),
                _ => model.write(&mut random),
            };
            let context = format!("seed {seed}, step {step}: {sql}");
            assert_eq!(host.attempt(&sql).is_ok(), succeeds, "{context}");
            model.assert_matches(&host, &context);
        }
        assert_eq!(host.run("PRAGMA integrity_check"), "ok");
    }
}
