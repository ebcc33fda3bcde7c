//! Reads CSV and TSV. chardetng tells the encoding, and csv splits the fields.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use analysis::schema::typing::RawCell;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::{ReaderBuilder, StringRecord, Terminator};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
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
        let delimiter = delimiter_of(&sample, usual);
        let fits = |quoting| -> Result<bool> {
            let text = decoded(path, encoding)?.take(bytes).chain(&b"\n"[..]);
            Ok(io::copy(&mut StrictQuotes::new(text, Dialect { delimiter, quoting }), &mut io::sink())
                .is_ok())
        };
        // RFC 4180 comes first. Many programs write tabs with no quoting.
        let (has_tabs, has_escapes) = (delimiter == b'\t', sample.windows(2).any(|pair| pair == b"\\\""));
        let quoting = if has_tabs && has_a_row_on_each_line(&sample) {
            Quoting::None
        } else if !(has_tabs || has_escapes) || fits(Quoting::Doubled)? {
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
        let is_guessed = ![UTF_8, UTF_16LE, UTF_16BE].contains(&self.encoding);
        table
            .doubts
            .extend(is_guessed.then(|| format!("the encoding was taken to be {}", self.encoding.name())));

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
            // A file of one column has `""` for a missing value, since an empty line would be skipped.
            if record.len() == 1 && row.cells.is_empty() {
                row.cells.push((0, RawCell::Written("".into())));
            }
            if !row.cells.is_empty() {
                layout.add(&row)?;
                next_line = end;
            }
        }
        layout.finish()
    }
}

/// The delimiter that splits the longest run of rows. Only the right one splits the header as well as the decimal
/// commas or the lists below it. A comma loses a tie, because it is the most common in text.
fn delimiter_of(sample: &[u8], usual: u8) -> u8 {
    let rows = |delimiter| -> Vec<StringRecord> {
        let reader =
            ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(sample);
        reader.into_records().map_while(Result::ok).collect()
    };
    let longest_run = |&delimiter: &u8| {
        let rows = rows(delimiter);
        rows.split(|row| row.len() < 2).map(<[_]>::len).max().unwrap_or(0)
    };
    let best = b",|;\t".iter().copied().max_by_key(longest_run).filter(|best| longest_run(best) > 0);
    let Some(delimiter) = best.filter(|_| usual != b'\t' || longest_run(&usual) == 0) else { return usual };
    // One name above rows such as `12,5` or `Doe, Jane` heads a single column. A title would have a header below it.
    let rows = rows(delimiter);
    let is_no_header = |row: &StringRecord| {
        row.iter().any(|field| field.starts_with(' ') || !RawCell::Written(field.into()).is_word())
    };
    match &rows[..] {
        [first, second, ..]
            if delimiter == b',' && first.len() == 1 && second.len() == 2 && is_no_header(second) =>
        {
            b'\t'
        }
        _ => delimiter,
    }
}

/// Whether a quote stays open at a line's end, although every line has the same number of tabs.
fn has_a_row_on_each_line(sample: &[u8]) -> bool {
    let count = |line: &[u8], wanted| line.iter().filter(|&&byte| byte == wanted).count();
    let lines: Vec<&[u8]> = sample.trim_ascii_end().split(|&byte| byte == b'\n').collect();
    lines.iter().any(|line| count(line, b'"') % 2 == 1)
        && lines.iter().all(|line| count(line, b'\t') == count(lines[0], b'\t').max(1))
}

/// ASCII says nothing about the encoding, and may go on for a gigabyte. So the detector starts where it ends.
fn encoding_of(file: impl Read) -> io::Result<&'static Encoding> {
    let (mut file, mut block) = (BufReader::new(file), Vec::new());
    if let Some((encoding, _)) = Encoding::for_bom(file.fill_buf()?) {
        return Ok(encoding);
    }
    let (mut detector, mut fed) = (EncodingDetector::new(Iso2022JpDetection::Deny), 0);
    let mut high_bytes = HashSet::new();
    while fed < BUFFER_BYTES && file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut block)? > 0 {
        if fed > 0 || !block.is_ascii() {
            detector.feed(&block, false);
            fed += block.len();
            high_bytes.extend(block.iter().copied().filter(|byte| !byte.is_ascii()));
        }
        block.clear();
    }
    // One character shows no language. Given a Western domain, the detector reads a lone £ as that, and not as Ł.
    Ok(detector.guess((high_bytes.len() == 1).then_some(b"uk"), Utf8Detection::Allow))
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
