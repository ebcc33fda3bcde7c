//! One of several machines: a home folder with `store.db`, and the folder `notes` that it syncs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Output;

use serde_json::Value;

use super::Folder;
use super::carrier::{files_in, put};
use super::host::Host;
use super::owner::{json, owner, run};

pub struct Machine {
    pub home: Folder,
    /// Given to each sync.
    pub options: Vec<&'static str>,
    /// Keeps the library loaded. MinGW's build takes a thread-local slot at each load, and Windows has about 1,000.
    _host: Host,
}

impl Machine {
    pub fn new() -> Self {
        let machine = Self { home: Folder::new(), options: Vec::new(), _host: Host::memory() };
        machine.sql("SELECT kv_config('history_days', 30), kv_config('search', 1)");
        machine
    }

    pub fn notes(&self) -> PathBuf {
        self.home.join("notes")
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        run(&self.home, arguments)
    }

    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        Host::open(self.home.join("store.db")).run(sql)
    }

    #[track_caller]
    pub fn sync(&self) -> Value {
        json(&self.home, &[&["sync", "notes"], &self.options[..]].concat())
    }

    pub fn try_sync(&self, more: &[&str]) -> Output {
        owner(&self.home, &[&["sync", "notes"], &self.options[..], more].concat()).output().unwrap()
    }

    /// What a sync that must fail says.
    #[track_caller]
    pub fn complaint(&self) -> String {
        let output = self.try_sync(&[]);
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn entries(&self) -> BTreeMap<String, String> {
        let host = Host::open(self.home.join("store.db"));
        let mut select = host.prepare("SELECT key, CAST(value AS TEXT) FROM kv").unwrap();
        select.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect()
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        put(&self.notes(), file, Some(text.as_ref()));
    }

    pub fn remove(&self, file: &str) {
        put(&self.notes(), file, None);
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.notes().join(file)).unwrap()
    }

    /// The names of its notes' files.
    pub fn files(&self) -> Vec<String> {
        files_in(&self.notes()).into_keys().filter(|name| !name.starts_with('.')).collect()
    }

    /// Whether any file of the store or the folder has this text, in its name or its bytes.
    pub fn has_trace_of(&self, text: &str) -> bool {
        let mut files = files_in(self.home.path()).into_iter();
        files.any(|(name, bytes)| {
            name.contains(text) || bytes.windows(text.len()).any(|part| part == text.as_bytes())
        })
    }
}
