//! The list of the files that an export wrote. It tells them from other files, shows which have been edited since,
//! and has what a file's name and text cannot hold.
//!
//! ```text
//! {"format":1,"prefix":"","revision":120}
//! {"file":"a/what%3F.md","key":"a/what?","sha256":"…"}
//! ```

use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::json_lines::malformed;
use super::own_files::{Draft, OnDisk};
use super::{scratch_database, text_file};
use crate::fail;
use crate::failure::Result;

/// In an exported folder.
pub const MANIFEST_FILE: &str = ".sqlite-kv-export";

/// In an exported folder: the entries that are not text.
pub const VALUES_FILE: &str = "sqlite-kv-values.jsonl";

const FORMAT: u32 = 1;

const COLUMNS: &str = "file, key, sha256, replaces, expires_at";

pub struct Manifest {
    /// `None` if there has been no export.
    pub header: Option<Header>,
    files: Connection,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    format: u32,
    /// The folder of the store that was exported.
    pub prefix: String,
    /// Of the newest entry.
    pub revision: i64,
}

impl Header {
    pub fn new(prefix: &str, revision: i64) -> Self {
        Self { format: FORMAT, prefix: prefix.to_owned(), revision }
    }
}

#[derive(Serialize, Deserialize, Clone)]
pub struct Listing {
    pub file: String,
    /// `None` for a file of many entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub sha256: String,
    /// While an export is under way, the file may still have this earlier hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
}

pub fn hash(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Listing {
    /// Whether a file with this hash is as an export left it.
    pub fn has(&self, sha256: &str) -> bool {
        self.sha256 == sha256 || self.replaces.as_deref() == Some(sha256)
    }

    /// The text that an export wrote, if the file still has it. On Windows, git checks files out with CRLF.
    pub fn as_exported<'a>(&self, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
        let text = str::from_utf8(bytes).ok()?;
        if self.has(&hash(bytes)) {
            return Some(text.into());
        }
        let with_lf = text.replace("\r\n", "\n");
        self.has(&hash(with_lf.as_bytes())).then_some(with_lf.into())
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            file: row.get(0)?,
            key: row.get(1)?,
            sha256: row.get(2)?,
            replaces: row.get(3)?,
            expires_at: row.get(4)?,
        })
    }
}

impl Manifest {
    /// With no file there, it is empty. It may have come from anyone, so each path in it must pass `is_allowed`.
    pub fn read(path: &Path, is_allowed: impl Fn(&str) -> bool) -> Result<Self> {
        const ADVICE: &str = "restore this file, or export to another place";
        let schema = "CREATE TABLE file(file TEXT PRIMARY KEY, key TEXT UNIQUE, sha256, replaces, expires_at)
                      WITHOUT ROWID";
        let mut manifest = Self { header: None, files: scratch_database(schema)? };
        match OnDisk::at(path)? {
            OnDisk::Nothing => return Ok(manifest),
            OnDisk::Other => fail!(
                Refused,
                "{} is a link or a folder, so no export wrote it; move it away",
                path.display()
            ),
            OnDisk::File => {}
        }
        text_file::for_each_line(path, |line, _| {
            if manifest.header.is_none() {
                let header: Header = serde_json::from_str(line).map_err(|error| malformed(&error, ADVICE))?;
                if header.format != FORMAT {
                    fail!(
                        Invalid,
                        "it has format {}, and this version reads format {FORMAT}; upgrade",
                        header.format
                    );
                }
                manifest.header = Some(header);
                return Ok(());
            }
            let listing: Listing = serde_json::from_str(line).map_err(|error| malformed(&error, ADVICE))?;
            if !is_allowed(&listing.file) {
                fail!(Invalid, "no export writes a file named {:?}; {ADVICE}", listing.file);
            }
            manifest.put(&listing)
        })?;
        Ok(manifest)
    }

    /// Leaves the file untouched if it would be the same.
    pub fn write(&self, path: &Path, header: &Header) -> Result<()> {
        let mut draft = Draft::beside(path)?;
        writeln!(draft, "{}", serde_json::to_string(header)?)?;
        self.for_each(|listing| Ok(writeln!(draft, "{}", serde_json::to_string(&listing)?)?))?;
        draft.sync()?;
        if !draft.is_same_as(path)? {
            draft.put_at(path)?;
        }
        Ok(())
    }

    pub fn of_file(&self, file: &str) -> Result<Option<Listing>> {
        self.find("file", file)
    }

    pub fn of_key(&self, key: &str) -> Result<Option<Listing>> {
        self.find("key", key)
    }

    pub fn put(&self, Listing { file, key, sha256, replaces, expires_at }: &Listing) -> Result<()> {
        let mut insert = self.files.prepare_cached("REPLACE INTO file VALUES (?1, ?2, ?3, ?4, ?5)")?;
        insert.execute(params![file, key, sha256, replaces, expires_at])?;
        Ok(())
    }

    pub fn remove(&self, file: &str) -> Result<()> {
        self.files.prepare_cached("DELETE FROM file WHERE file = ?1")?.execute([file])?;
        Ok(())
    }

    /// Call this once every file has been written.
    pub fn forget_replaced(&self) -> Result<()> {
        Ok(self.files.execute_batch("UPDATE file SET replaces = NULL WHERE replaces IS NOT NULL")?)
    }

    /// In order of file. `visit` may remove the one that it is given.
    pub fn for_each(&self, mut visit: impl FnMut(Listing) -> Result<()>) -> Result<()> {
        let mut select = self.files.prepare(&format!("SELECT {COLUMNS} FROM file ORDER BY file"))?;
        select.query_map([], Listing::read)?.try_for_each(|listing| visit(listing?))
    }

    fn find(&self, column: &str, wanted: &str) -> Result<Option<Listing>> {
        let mut select =
            self.files.prepare_cached(&format!("SELECT {COLUMNS} FROM file WHERE {column} = ?1"))?;
        Ok(select.query_one([wanted], Listing::read).optional()?)
    }
}
