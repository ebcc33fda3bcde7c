//! What the tests share.

// Each of the two test programs uses a part of it.
#![allow(dead_code)]

pub mod carrier;
pub mod client;
pub mod guard_cases;
pub mod hook;
pub mod host;
pub mod hub;
pub mod machine;
pub mod manual;
pub mod meaning;
pub mod owner;
pub mod processes;
pub mod random_sql;
pub mod shop;
pub mod twins;
pub mod web;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub const SERVER: &str = env!("CARGO_BIN_EXE_sqlite-kv-mcp");

/// The variable that names the folder for temporary files.
pub const TEMPORARY_FOLDER: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The shared library, which cargo builds beside the test program.
pub fn library() -> PathBuf {
    use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
    std::env::current_exe().unwrap().with_file_name(format!("{DLL_PREFIX}kv{DLL_SUFFIX}"))
}

/// A folder that goes when the test ends.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With a copy of a file from `fixtures/`.
    pub fn with_fixture(fixture: &str, name: &str) -> Self {
        let folder = Self::new();
        let bytes = std::fs::read(repository().join("tests/fixtures").join(fixture)).unwrap();
        std::fs::write(folder.join(name), bytes).unwrap();
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// Where the server keeps its files, for the user whose home this is.
    pub fn data(&self) -> PathBuf {
        let data = match std::env::consts::OS {
            "macos" => "Library/Application Support",
            "windows" => "AppData",
            _ => ".local/share",
        };
        self.join(data).join("sqlite-kv")
    }

    /// Makes a program of `sh` commands, or on Windows of `cmd` ones. `$1` is its first argument in both.
    pub fn script(&self, name: &str, commands: &str) -> PathBuf {
        let (name, text) = if cfg!(windows) {
            (
                format!("{name}.cmd"),
                format!("@echo off\n{commands}\n").replace("$1", "%1").replace('\n', "\r\n"),
            )
        } else {
            (name.to_owned(), format!("#!/bin/sh\n{commands}\n"))
        };
        std::fs::write(self.join(&name), text).unwrap();
        #[cfg(unix)]
        std::fs::set_permissions(self.join(&name), std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
        self.join(&name)
    }

    /// Makes an SQLite file without the extension.
    pub fn database(&self, name: &str, script: &str) -> PathBuf {
        rusqlite::Connection::open(self.join(name)).unwrap().execute_batch(script).unwrap();
        self.join(name)
    }

    /// Every file, with its bytes.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let paths = std::fs::read_dir(self.path()).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.is_file()).map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
    }
}

/// Long enough that only a hang reaches it, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn pause(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}

/// `TEST_SCALE=10` makes the random and fault tests ten times as large.
pub fn scaled(size: usize) -> usize {
    size * std::env::var("TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in {text:?}");
}
