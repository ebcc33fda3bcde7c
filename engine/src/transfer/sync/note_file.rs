//! A note as a synced file: its text with LF line ends, and one more line end. So the line end that an editor adds, its
//! CRLF and its byte order mark are no edit, and a text that ends in a line end still arrives exactly.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use worker::{Context, Result};

use crate::limits::VALUE_BYTES;
use crate::memory::editing::with_lf;
use crate::transfer::folder::files::Reason;
use crate::transfer::folder::names::Room;
use crate::transfer::{folder, text_file};

/// File systems allow 255 bytes for a name, and a conflict copy's is longer than the note's.
pub const ROOM: Room = Room { name: 180, folders: 500 };

/// A short hash, of a key or of a text.
pub fn hash(text: &str) -> String {
    let mut hash = folder::hash(text);
    hash.truncate(32);
    hash
}

pub fn bytes_of(text: &str) -> Vec<u8> {
    [text.as_bytes(), b"\n"].concat()
}

pub enum Content {
    Missing,
    /// Editors make a file empty before they fill it, and so does a power cut.
    Empty,
    Text(String),
    Unusable(Reason),
}

pub fn read(path: &Path) -> Result<Content> {
    let mut bytes = Vec::with_capacity(4096);
    // UTF-16 and CRLF make a file larger than its text.
    match File::open(path).and_then(|file| file.take(4 * VALUE_BYTES as u64).read_to_end(&mut bytes)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Content::Missing),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            Ok(Content::Unusable(Reason::Unreadable))
        }
        read => read.map(|_| content_of(&bytes)).context(format_args!("cannot read {}", path.display())),
    }
}

/// `None` if it is not text.
pub fn text_of(bytes: &[u8]) -> Option<String> {
    let mut text = with_lf(&text_file::text(bytes).ok().filter(|text| !text.contains('\0'))?);
    if text.ends_with('\n') {
        text.pop();
    }
    Some(text)
}

fn content_of(bytes: &[u8]) -> Content {
    let Some(text) = text_of(bytes) else { return Content::Unusable(Reason::Unreadable) };
    match fault_of(&text) {
        Some(reason) => Content::Unusable(reason),
        None if bytes.is_empty() => Content::Empty,
        None => Content::Text(text),
    }
}

/// Why no machine would take a file with this text.
pub fn fault_of(text: &str) -> Option<Reason> {
    let has_line = |start: &str| text.starts_with(&start[1..]) || text.contains(start);
    if text.len() > VALUE_BYTES || text.contains('\0') {
        return Some(Reason::Unreadable);
    }
    (has_line("\n<<<<<<< ") && has_line("\n>>>>>>> ")).then_some(Reason::ConflictMarkers)
}
