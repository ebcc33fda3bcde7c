//! Reads the start of a file, to tell its journal mode, or what it is if it is not an SQLite database.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::base::{Context, Result};
use crate::fail;

/// SQLite's header has 100 bytes. The rest help to identify other formats.
const BYTES: usize = 512;

const SIGNATURE: &[u8] = b"SQLite format 3\0";

#[derive(PartialEq)]
pub enum Journal {
    Rollback,
    Wal,
}

#[derive(PartialEq)]
pub struct Header(Vec<u8>);

impl Header {
    /// Refuses anything but an SQLite file.
    pub fn open(path: &Path) -> Result<(File, Self)> {
        match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                fail!(NotFound, "there is no such file; check the path")
            }
            Ok(folder) if folder.is_dir() => {
                fail!(Invalid, "it is a folder; give the path of an SQLite file")
            }
            Ok(device) if !device.is_file() => {
                fail!(Invalid, "it is not a regular file; give the path of an SQLite file")
            }
            _ => {}
        }
        let file = match File::open(path) {
            #[cfg(windows)]
            Err(error) if crate::ffi::windows::is_sharing_violation(&error) => fail!(
                Busy,
                "another program has it open, and lets no other read it; close the program, or query a copy \
                 that was made while it was closed"
            ),
            file => file?,
        };
        let Self(start) = Self::of(&file)?;
        if !start.is_empty() && !start.starts_with(SIGNATURE) {
            let format = likely_format(&start, file.metadata()?.len());
            fail!(Invalid, "it is not an SQLite database, and seems to be {format}");
        }
        Ok((file, Self(start)))
    }

    pub fn of(file: &File) -> io::Result<Self> {
        let mut start = vec![0; BYTES];
        #[cfg(unix)]
        let length = std::os::unix::fs::FileExt::read_at(file, &mut start, 0)?;
        #[cfg(windows)]
        let length = std::os::windows::fs::FileExt::seek_read(file, &mut start, 0)?;
        start.truncate(length);
        Ok(Self(start))
    }

    pub fn journal(&self) -> Journal {
        // Byte 19 is the format's read version, which is 2 in WAL mode.
        if self.0.get(19) == Some(&2) { Journal::Wal } else { Journal::Rollback }
    }
}

/// Refuses anything but an SQLite file.
///
/// Closing a file drops every lock that the process holds on it, so no connection to it may be open.
pub fn check_database_file(path: &Path) -> Result<Journal> {
    let (_, header) =
        Header::open(path).context(format_args!("cannot read the database {}", path.display()))?;
    Ok(header.journal())
}

/// False on an I/O error too. As for [`check_database_file`], no connection to the file may be open.
pub fn is_sqlite(path: &Path) -> bool {
    path.is_file()
        && File::open(path)
            .and_then(|file| Header::of(&file))
            .is_ok_and(|Header(start)| start.starts_with(SIGNATURE))
}

/// The offset of a signature, its bytes, and the description for the user.
#[rustfmt::skip]
const SIGNATURES: [(usize, &[u8], &str); 15] = [
    (0, b"\x37\x7f\x06\x82", WAL),
    (0, b"\x37\x7f\x06\x83", WAL),
    (0, b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7", "a database's -journal file; give the path without -journal"),
    (0, b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", EXCEL),
    (0, b"PK\x03\x04", "a zip archive; unzip it, and give the path of what is inside"),
    (0, b"\x1f\x8b\x08", "compressed with gzip; unpack it with gunzip first"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it with unzstd first"),
    (0, b"\xfd7zXZ\0", "compressed with xz; unpack it with unxz first"),
    (4, b"1AY&SY", "compressed with bzip2; unpack it with bunzip2 first"),
    (257, b"ustar", "a tar archive; unpack it, and give the path of what is inside"),
    (8, b"DUCK", "a DuckDB database; in DuckDB, ATTACH a new file with (TYPE sqlite) and copy the tables to it"),
    (0, b"PAR1", "a Parquet file; give it a name that ends in .parquet"),
    (4, b"Standard Jet DB", ACCESS),
    (4, b"Standard ACE DB", ACCESS),
    (0, b"version https://git-lfs", "a Git LFS pointer; fetch the real file with git lfs pull"),
];

const WAL: &str = "a database's -wal file; give the path without -wal";
const EXCEL: &str =
    "an Excel workbook or another Office file; if it is a workbook, give it a name that ends in .xlsx";
const ACCESS: &str = "a Microsoft Access database; export its tables as CSV, and give their folder";
const DUMP: &str = "an SQL dump; make a database from it with: sqlite3 new.db < FILE";
const JSON: &str = "JSON; give it a name that ends in .json or .jsonl";
const TEXT: &str = "text; if it is a table, give it a name that ends in .csv";
const ENCRYPTED: &str = "encrypted, as by SQLCipher; with its key, make a plain copy (in sqlcipher, by sqlcipher_export) and give that";
const UNKNOWN: &str = "damaged, or in another format; check the path, or restore it from a backup";

const DUMP_OPENINGS: [&str; 7] =
    ["--", "/*", "pragma ", "begin transaction", "begin;", "create ", "insert into "];

/// An xlsx file is a zip archive that names one of these among its first entries.
const OFFICE_ENTRIES: [&str; 4] = ["[Content_Types].xml", "_rels/", "docProps/", "xl/"];

/// `start` is the file's first 512 bytes, or all of a shorter one. The result follows "it seems to be".
fn likely_format(start: &[u8], file_bytes: u64) -> &'static str {
    if let Some(format) = binary_format(start) {
        return if format == UNKNOWN && is_encrypted(start, file_bytes) { ENCRYPTED } else { format };
    }
    let text = String::from_utf8_lossy(start);
    let text = text.trim_start_matches('\u{feff}').trim_start().to_ascii_lowercase();
    if DUMP_OPENINGS.iter().any(|opening| text.starts_with(opening)) {
        DUMP
    } else if text.starts_with(['{', '[']) {
        JSON
    } else {
        TEXT
    }
}

/// Like [`likely_format`]. Returns `None` for text, which may have a few stray control characters.
pub fn binary_format(start: &[u8]) -> Option<&'static str> {
    let text = String::from_utf8_lossy(start);
    if start.starts_with(b"PK\x03\x04") && OFFICE_ENTRIES.iter().any(|entry| text.contains(entry)) {
        return Some(EXCEL);
    }
    for (offset, signature, format) in SIGNATURES {
        if start.get(offset..).is_some_and(|rest| rest.starts_with(signature)) {
            return Some(format);
        }
    }
    let is_utf16 = start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff");
    let controls = start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    (!is_utf16 && controls > start.len() / 20).then_some(UNKNOWN)
}

/// An encrypted database has no signature. It is whole pages of bytes that look random.
fn is_encrypted(start: &[u8], file_bytes: u64) -> bool {
    let different = (0..=u8::MAX).filter(|byte| start.contains(byte)).count();
    file_bytes.is_multiple_of(512) && different > 128
}
