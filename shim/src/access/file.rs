//! The keys file. It is JSON and not SQLite, so no tool can read it, even if it is passed as a DATABASE.

use std::io;
use std::num::NonZeroU32;
use std::path::Path;

use engine::{Context, Restrictions, Result, fail, paths};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Written while no key is restricted, so that 0.1.0 can still read the file.
const PLAIN_FORMAT: u32 = 1;
/// Written once a key is restricted. 0.1.0 refuses this format, or it would give that key full access.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
pub struct KeysFile {
    format: u32,
    pub keys: Vec<Key>,
}

#[derive(Serialize, Deserialize, PartialEq)]
pub struct Key {
    pub name: String,
    pub sha256: String,
    pub read_only: bool,
    /// Requests a minute.
    pub rate: NonZeroU32,
    pub created_at: String,
    #[serde(default, skip_serializing_if = "Restrictions::is_empty")]
    pub restrictions: Restrictions,
}

/// A key is 256 random bits, which cannot be guessed, so a fast hash without salt is enough.
pub fn hash(secret: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(secret))
}

/// A missing file reads as empty.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        contents => contents.context(format_args!("cannot read the keys file {}", path.display())),
    }
}

impl KeysFile {
    pub fn parse(contents: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        if contents.is_empty() {
            return Ok(Self { format: PLAIN_FORMAT, keys: Vec::new() });
        }
        if let Ok(Header { format: found }) = serde_json::from_slice(contents)
            && found > FORMAT
        {
            fail!(
                Invalid,
                "the keys file {} has format {found}, and this version reads format {FORMAT}; upgrade",
                path.display()
            );
        }
        serde_json::from_slice(contents)
            .context(format_args!("{} is not a keys file; check --keys", path.display()))
    }

    /// Changes the file under a lock, and replaces it in one step, so that a server never reads half of it.
    pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<Key>) -> Result<()>) -> Result<()> {
        let cannot_write = format!("cannot write the keys file {}", path.display());
        paths::create_private_parent(path).context(&cannot_write)?;
        let path = &paths::canonical(path).unwrap_or_else(|_| path.to_owned());
        let lock = paths::private_file()
            .create(true)
            .open(paths::with_suffix(path, ".lock"))
            .context(&cannot_write)?;
        lock.lock().context(format_args!(
            "cannot lock the keys file {}; if its disk has no locks, give another with --keys",
            path.display()
        ))?;
        let mut file = Self::parse(&read(path)?, path)?;
        change(&mut file.keys)?;
        let is_plain = file.keys.iter().all(|key| key.restrictions.is_empty());
        file.format = if is_plain { PLAIN_FORMAT } else { FORMAT };
        file.replace(path).context(&cannot_write)
    }

    fn replace(&self, path: &Path) -> Result<()> {
        paths::write_private_file(path, (serde_json::to_string_pretty(self)? + "\n").as_bytes())?;
        // Without this, a revoked key could come back after a power cut.
        #[cfg(unix)]
        paths::sync(&std::fs::File::open(path.parent().unwrap_or(path))?)?;
        Ok(())
    }
}
