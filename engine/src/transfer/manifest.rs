//! The list of the files that an export wrote. It identifies them, detects later edits, and records each exact
//! key and expiry.
//!
//! ```text
//! {"format":1,"prefix":"","newest":{"revision":120,"at_ms":1798718663570},"signature":"…"}
//! {"file":"a/what%3F.md","key":"a/what?","sha256":"…"}
//! ```

use std::borrow::Cow;
use std::cell::RefCell;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use worker::{Result, fail};

use super::folder::comparison::{Comparison, Note};
use super::folder::files::{Draft, OnDisk};
use super::folder::hash;
use super::folder::names::is_plain_path;
use super::json_lines::{self, malformed, to_line};
use super::text_file;
use super::text_file::SizeLimit;
use crate::memory::Time;

/// In an exported folder.
pub const MANIFEST_FILE: &str = ".sqlite-kv-export";

/// In an exported folder: the entries that are not text.
pub const VALUES_FILE: &str = "sqlite-kv-values.jsonl";

const FORMAT: u32 = 1;

pub struct Manifest {
    path: PathBuf,
    /// The header that was read. `None` if there has been no export.
    pub header: Option<Header>,
    /// Each listing is the base of a note whose id is its key. That of the JSON Lines file is empty.
    pub notes: Comparison,
    /// The digest of the listings as last read or saved, to skip a save that changes nothing.
    saved: RefCell<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    format: u32,
    /// The folder of the store that was exported.
    pub prefix: String,
    pub newest: NewestWrite,
    /// A hash of the store's identity and the listings. A manifest that git merged with another matches no
    /// store.
    signature: String,
}

/// The store that is exporting.
pub struct Exporter {
    pub store_identity: String,
    pub newest: NewestWrite,
}

/// The revision and time of a store's newest entry.
#[derive(Serialize, Deserialize, Clone, Copy, Default)]
pub struct NewestWrite {
    pub revision: i64,
    pub at_ms: i64,
}

#[derive(Serialize, Deserialize, Default)]
pub struct ListedFile {
    pub file: String,
    /// `None` for the JSON Lines file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub sha256: String,
    /// While an export is under way, the file may still have this earlier hash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<String>,
}

fn signature(store_identity: &str, digest: &str) -> String {
    hash(format!("{store_identity} {digest}"))
}

impl ListedFile {
    /// Whether a file with this hash is unchanged since the export.
    pub fn has_hash(&self, sha256: &str) -> bool {
        self.sha256 == sha256 || self.replaces.as_deref() == Some(sha256)
    }

    /// The text that an export wrote, if the file still has it. git may have converted its line ends to LF or to
    /// CRLF.
    pub fn as_exported<'a>(&self, bytes: &'a [u8]) -> Option<Cow<'a, str>> {
        let text = str::from_utf8(bytes).ok()?;
        if self.has_hash(&hash(bytes)) {
            return Some(text.into());
        }
        let with_lf = text.replace("\r\n", "\n");
        let with_crlf = with_lf.replace('\n', "\r\n");
        [with_lf, with_crlf].into_iter().find(|text| self.has_hash(&hash(text.as_bytes()))).map(Cow::from)
    }

    pub fn expiry(&self) -> Result<Option<Time>> {
        self.expires_at.as_deref().map(|text| json_lines::expiry(text.parse().ok(), text)).transpose()
    }

    /// `None` if no export has written the note's file, or is about to.
    pub fn of(note: Note) -> Option<Self> {
        let Note { key, file, base, planned, expires_at, .. } = note;
        let replaces = base.clone().filter(|_| planned.is_some());
        Some(Self { file: file?, key, sha256: planned.or(base)?, replaces, expires_at })
    }

    fn into_note(self) -> Note {
        let Self { file, key, sha256, replaces, expires_at } = self;
        let planned = replaces.is_some().then(|| sha256.clone());
        let (id, base) = (key.clone().unwrap_or_default(), replaces.or(Some(sha256)));
        Note { id, key, file: Some(file), base, planned, expires_at, ..Note::default() }
    }
}

impl Manifest {
    /// A missing file gives an empty manifest. The file is untrusted, so each path in it must pass
    /// `is_allowed`.
    fn read(path: PathBuf, is_allowed: impl Fn(&str) -> bool) -> Result<Self> {
        const ADVICE: &str = "restore this file, or export to another place";
        let notes = Comparison::new()?;
        notes.execute("CREATE INDEX note_file ON note(file)", [])?;
        let mut manifest = Self { path: path.clone(), header: None, notes, saved: RefCell::default() };
        match OnDisk::at(&path)? {
            OnDisk::Nothing => return Ok(manifest),
            OnDisk::Other => {
                fail!(
                    Refused,
                    "{} is a link or a folder, so no export wrote it; move it away",
                    path.display()
                )
            }
            OnDisk::File => {}
        }
        text_file::for_each_line(&path, SizeLimit::Usual, |line, _| {
            if manifest.header.is_none() {
                let header: Header = serde_json::from_str(line).map_err(|error| malformed(&error, ADVICE))?;
                let format = header.format;
                if format != FORMAT {
                    fail!(Invalid, "it has format {format}, and this version reads format {FORMAT}; upgrade");
                }
                manifest.header = Some(header);
                return Ok(());
            }
            let listing: ListedFile =
                serde_json::from_str(line).map_err(|error| malformed(&error, ADVICE))?;
            if !is_allowed(&listing.file) {
                fail!(Invalid, "no export writes a file named {:?}; {ADVICE}", listing.file);
            }
            manifest.notes.put(&listing.into_note())
        })?;
        if let Some(header) = &manifest.header {
            manifest.saved.replace(manifest.digest(&header.prefix)?);
        }
        Ok(manifest)
    }

    pub fn of_folder(root: &Path) -> Result<Self> {
        Self::read(root.join(MANIFEST_FILE), |file| file == VALUES_FILE || is_plain_path(file))
    }

    /// The manifest of a `.jsonl` export, which is a hidden file beside it.
    pub fn beside(folder: &Path, name: &str) -> Result<Self> {
        Self::read(folder.join(format!(".{name}{MANIFEST_FILE}")), |file| file == name)
    }

    pub fn is_signed_by(&self, store_identity: &str) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| header.signature == signature(store_identity, &self.saved.borrow()))
    }

    /// Does not touch the file if the listings are unchanged.
    pub fn save(&self, prefix: &str, exporter: &Exporter) -> Result<()> {
        let digest = self.digest(prefix)?;
        if digest == *self.saved.borrow() {
            return Ok(());
        }
        let signature = signature(&exporter.store_identity, &digest);
        let header = Header { format: FORMAT, prefix: prefix.to_owned(), newest: exporter.newest, signature };
        let mut draft = Draft::beside(&self.path)?;
        draft.write(&to_line(&header)?)?;
        self.for_each(|listing| draft.write(&to_line(&listing)?))?;
        draft.sync()?;
        draft.put_at(&self.path)?;
        self.saved.replace(digest);
        Ok(())
    }

    fn digest(&self, prefix: &str) -> Result<String> {
        let mut hasher = Sha256::new_with_prefix(prefix);
        self.for_each(|listing| {
            hasher.update(serde_json::to_vec(&listing)?);
            Ok(())
        })?;
        Ok(hex::encode(hasher.finalize()))
    }

    pub fn of_file(&self, file: &str) -> Result<Option<ListedFile>> {
        Ok(self.notes.find("file = ?1", [file])?.and_then(ListedFile::of))
    }

    /// In order of file.
    pub fn for_each(&self, mut visit: impl FnMut(ListedFile) -> Result<()>) -> Result<()> {
        self.notes
            .for_each("file NOT NULL ORDER BY file", |note| ListedFile::of(note).map_or(Ok(()), &mut visit))
    }
}
