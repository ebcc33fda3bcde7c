//! Reads CSV and TSV. chardetng tells the encoding, csv-nose the delimiter, and csv splits the fields.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::{ReaderBuilder, StringRecord, Terminator};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::layout::{Layout, Row};
use super::quotes::{Dialect, Quoting, StrictQuotes};
use super::table::TableBuilder;
use crate::base::{Failure, Result};
use crate::failure;

const BUFFER_BYTES: usize = 64 << 10;
/// The dialect is told from this much of the file's start.
const SAMPLE_BYTES: u64 = 32 << 10;

pub struct Delimited<'a> {
    path: &'a Path,
    encoding: &'static Encoding,
    dialect: Dialect,
}

impl<'a> Delimited<'a> {
    /// `usual` is the delimiter that the file's extension implies. Only the first `bytes` decide the encoding.
    pub fn open(path: &'a Path, usual: u8, bytes: u64) -> Result<Self> {
        let encoding = encoding_of(File::open(path)?.take(bytes))?;
        let mut sample = Vec::new();
        decoded(path, encoding)?.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        if sample.len() as u64 == SAMPLE_BYTES {
            sample.truncate(sample.iter().rposition(|byte| b"\r\n".contains(byte)).unwrap_or(sample.len()));
        }
        // The sniffer would also split a single column at its spaces or slashes.
        let sniffed = csv_nose::Sniffer::new().sniff_bytes(&sample).map(|found| found.dialect.delimiter);
        let delimiter = sniffed.ok().filter(|delimiter| b",;\t|".contains(delimiter)).unwrap_or(usual);
        let fits = |quoting| -> Result<bool> {
            let text = decoded(path, encoding)?.take(bytes).chain(&b"\n"[..]);
            Ok(io::copy(&mut StrictQuotes::new(text, Dialect { delimiter, quoting }), &mut io::sink())
                .is_ok())
        };
        // RFC 4180 comes first. Many programs write tabs with no quoting.
        let (has_tabs, has_escapes) = (delimiter == b'\t', sample.windows(2).any(|pair| pair == b"\\\""));
        let quoting = if !(has_tabs || has_escapes) || fits(Quoting::Doubled)? {
            Quoting::Doubled
        } else if !has_tabs || fits(Quoting::Backslash)? {
            Quoting::Backslash
        } else {
            Quoting::None
        };
        Ok(Self { path, encoding, dialect: Dialect { delimiter, quoting } })
    }

    pub fn read(&self, table: &mut TableBuilder) -> Result<()> {
        let Dialect { delimiter, quoting } = self.dialect;
        let text = StrictQuotes::new(decoded(self.path, self.encoding)?.chain(&b"\n"[..]), self.dialect);
        let mut reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .terminator(Terminator::Any(b'\n'))
            .quoting(quoting != Quoting::None)
            .escape((quoting == Quoting::Backslash).then_some(b'\\'))
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(text);
        table.has_semicolons = delimiter == b';';
        table.remarks.extend((self.encoding != UTF_8).then(|| format!("read as {}", self.encoding.name())));

        let (mut layout, mut record, mut next_line) = (Layout::new(table), StringRecord::new(), 1);
        while layout.table.wants_more() && reader.read_record(&mut record).map_err(explained)? {
            let end = reader.position().line();
            let lines =
                if end - next_line > 1 { record.as_slice().matches('\n').count() as u64 + 1 } else { 1 };
            let number = end - lines;
            let mut row =
                Row { number, follows_gap: number > next_line, cells: Vec::with_capacity(record.len()) };
            for (position, field) in record.iter().enumerate() {
                layout.has_trimmed_cells |= row.push_text(position, field.into());
            }
            if !row.cells.is_empty() {
                layout.add(&row)?;
                next_line = end;
            }
        }
        layout.finish()
    }
}

/// ASCII says nothing about the encoding, and may go on for a gigabyte. So the detector starts where it ends.
fn encoding_of(file: impl Read) -> io::Result<&'static Encoding> {
    let (mut file, mut block) = (BufReader::new(file), Vec::new());
    if let Some((encoding, _)) = Encoding::for_bom(file.fill_buf()?) {
        return Ok(encoding);
    }
    let (mut detector, mut fed) = (EncodingDetector::new(Iso2022JpDetection::Deny), 0);
    while fed < BUFFER_BYTES && file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut block)? > 0 {
        if fed > 0 || !block.is_ascii() {
            detector.feed(&block, false);
            fed += block.len();
        }
        block.clear();
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

/// The file as UTF-8. Invalid UTF-8 is passed on, so that it fails and is not replaced.
pub fn decoded(path: &Path, encoding: &'static Encoding) -> io::Result<impl Read + use<>> {
    let mut builder = DecodeReaderBytesBuilder::new();
    builder
        .encoding(Some(encoding).filter(|encoding| *encoding != UTF_8))
        .utf8_passthru(true)
        .strip_bom(true);
    Ok(builder.build(File::open(path)?))
}

fn explained(error: csv::Error) -> Failure {
    match error.kind() {
        csv::ErrorKind::Utf8 { pos, .. } => failure!(
            Invalid,
            "line {} is not UTF-8, unlike those before it; save the file in one encoding",
            pos.as_ref().map_or(0, csv::Position::line)
        ),
        csv::ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            failure!(Invalid, "{cause}")
        }
        _ => failure!(Unavailable, "{error}"),
    }
}
