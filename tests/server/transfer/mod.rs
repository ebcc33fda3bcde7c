//! `export`, `import` and `sync`.

mod export;
mod import;
mod ownership;
mod round_trip;
mod sync;
mod sync_model;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::support::Folder;
use crate::support::host::Host;

const FORMS: [&str; 2] = ["out", "all.jsonl"];

fn store(folder: &Folder) -> Host {
    Host::open(folder.join("store.db"))
}

/// Every entry, exactly, with its expiry to the millisecond.
fn contents(path: &Path) -> String {
    Host::open(path).run(
        "SELECT hex(key), typeof(value), iif(typeof(value) = 'real', printf('%!.20g', value), hex(value)),
                CAST(expires_at * 1000 AS INTEGER) FROM kv ORDER BY key",
    )
}

fn write(folder: &Folder, name: &str, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), bytes).unwrap();
}

fn read(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// Every path under a folder, with a file's bytes and time.
fn tree(root: &Path) -> BTreeMap<PathBuf, Option<(Vec<u8>, SystemTime)>> {
    let mut found = BTreeMap::new();
    for path in std::fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(tree(&path));
            found.insert(path, None);
        } else {
            let file = (std::fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
            found.insert(path, Some(file));
        }
    }
    found
}
