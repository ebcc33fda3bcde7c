//! Reading the files of an import as text, whatever their byte order mark and line ends, within limits on size.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use sha2::{Digest, Sha256};
use worker::{Context, Failure, Result, fail, failure};

use super::manifest::ListedFile;
use crate::limits::{LINE_BYTES, MIB, VALUE_BYTES};
use crate::memory::editing::{in_style_of, with_lf};

#[derive(Clone, Copy, PartialEq)]
pub enum SizeLimit {
    Usual,
    None,
}

impl SizeLimit {
    /// A file that is unchanged since its export has no limit, since SQL can store a value of any size.
    pub fn for_file(self, path: &Path, listing: Option<&ListedFile>) -> Result<Self> {
        match listing {
            Some(listing)
                if path.metadata()?.len() > VALUE_BYTES as u64 && listing.has_hash(&hash_of(path)?) =>
            {
                Ok(Self::None)
            }
            _ => Ok(self),
        }
    }

    pub fn check_note(self, bytes: u64) -> Result<()> {
        if self == Self::Usual && bytes > VALUE_BYTES as u64 {
            fail!(
                TooLarge,
                "it has {bytes} bytes, and a tool reads a value of 1 MiB at most; split it up, or pass --any-size"
            );
        }
        Ok(())
    }
}

/// Decodes by the byte order mark, and drops it. Without one, the bytes are unchanged.
fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// Gives `visit` each line that is not blank, with its number. A failure names the file and the line.
pub fn for_each_line(
    path: &Path,
    limit: SizeLimit,
    mut visit: impl FnMut(&str, usize) -> Result<()>,
) -> Result<()> {
    let file = File::open(path).context(format_args!("cannot read {}", path.display()))?;
    let mut file = BufReader::new(decoded(file));
    let most_bytes = if limit == SizeLimit::Usual { LINE_BYTES as u64 } else { u64::MAX };
    // Returns false at the end of the file.
    let mut visit_next = |number| -> Result<bool> {
        let mut bytes = Vec::new();
        file.by_ref().take(most_bytes.saturating_add(1)).read_until(b'\n', &mut bytes)?;
        if bytes.len() as u64 > most_bytes {
            let most = LINE_BYTES / MIB;
            fail!(TooLarge, "a line may have {most} MiB; write one entry on each line, or pass --any-size");
        }
        // Concatenated files can have a byte order mark in the middle.
        match str::from_utf8(&bytes).map_err(not_utf_8)?.trim_start_matches('\u{feff}').trim() {
            "" => Ok(!bytes.is_empty()),
            line => visit(line, number).map(|()| true),
        }
    };
    let mut number = 1;
    while visit_next(number).context(format_args!("{}, line {number}", path.display()))? {
        number += 1;
    }
    Ok(())
}

/// A note's text, normalized so that it does not depend on the editor that saved it.
pub fn note(bytes: &[u8]) -> Result<String> {
    Ok(normalized(&text(bytes)?))
}

pub fn text(bytes: &[u8]) -> Result<String> {
    io::read_to_string(decoded(bytes)).map_err(not_utf_8)
}

/// Whether a file has this text, however it was saved.
pub fn is_note_of(bytes: &[u8], text: &str) -> bool {
    note(bytes).is_ok_and(|note| note == normalized(text))
}

/// With LF line ends, no byte order mark, and no blank line or line end around it.
fn normalized(text: &str) -> String {
    let text = with_lf(text);
    split_margins(&text).1.to_owned()
}

/// `note`, with the byte order mark, line ends and margins of `stored`.
pub fn with_margins_of(note: &str, stored: &str) -> String {
    let plain = with_lf(stored);
    let (before, _, after) = split_margins(&plain);
    in_style_of(stored, &[before, note, after].concat())
}

/// Splits into the leading blank lines, the content, and the trailing ones. The outer two are the margins.
fn split_margins(text: &str) -> (&str, &str, &str) {
    let content_end = text.trim_end().len();
    if content_end == 0 {
        return ("", "", text);
    }
    let end = text[content_end..].find('\n').map_or(text.len(), |at| content_end + at);
    let start = text[..text.len() - text.trim_start().len()].rfind('\n').map_or(0, |at| at + 1);
    (&text[..start], &text[start..end], &text[end..])
}

fn not_utf_8<Cause>(_: Cause) -> Failure {
    failure!(Invalid, "it is not UTF-8 text; save it as UTF-8")
}

/// The hash of a JSON Lines file with LF line ends, since git may have checked it out with CRLF.
pub fn hash_with_lf(path: &Path) -> Result<String> {
    let file = BufReader::new(File::open(path).context(format_args!("cannot read {}", path.display()))?);
    let mut hasher = Sha256::new();
    for line in file.split(b'\n') {
        let line = line?;
        hasher.update(line.strip_suffix(b"\r").unwrap_or(&line));
        hasher.update(b"\n");
    }
    Ok(hex::encode(hasher.finalize()))
}

fn hash_of(path: &Path) -> Result<String> {
    let (mut file, mut hasher) = (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let part @ [_, ..] = file.fill_buf()? {
        hasher.update(part);
        let bytes = part.len();
        file.consume(bytes);
    }
    Ok(hex::encode(hasher.finalize()))
}
