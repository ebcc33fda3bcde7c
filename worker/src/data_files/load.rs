//! Turns one data file into typed tables, in a scratch database.

use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::AtomicU64;

use rusqlite::Connection;

use super::delimited::Delimited;
use super::file::{DataFile, Depth, Format};
use super::insert::Inserter;
use super::json::Json;
use super::parquet;
use super::table::{Design, TableBuilder};
use super::workbook::Workbook;
use crate::base::{Failure, Result, limits};
use crate::database_file::{CLOCK_TICK, Stamp, binary_format};
use crate::{fail, failure};

/// An outline is taken from this much of a file's start.
const OUTLINE_ROWS: u64 = 20;
const OUTLINE_BYTES: u64 = 64 << 10;

/// The types are first guessed from this many rows. If later rows call for others, the table is read again.
const GUESSING_ROWS: u64 = 5000;

const ATTEMPTS: usize = 3;

pub struct Loaded {
    /// `None` unless the file is a workbook.
    pub sheet: Option<String>,
    pub design: Design,
    /// The scratch table with the rows, if they were read.
    pub rows: Option<String>,
}

pub fn load(
    file: &DataFile,
    depth: Depth,
    scratch: &Connection,
    progress: &AtomicU64,
) -> Result<Vec<Loaded>> {
    if file.stamp.bytes() > limits::DATA_FILE_BYTES {
        fail!(
            TooLarge,
            "it has over {} GiB, which is the limit; split it, or load it into an SQLite file",
            limits::DATA_FILE_BYTES >> 30
        );
    }
    for _ in 0..ATTEMPTS {
        let before = Stamp::of_path(&file.path)?;
        // Until then, a write might leave the stamp as it is.
        while before.is_recent() {
            std::thread::sleep(CLOCK_TICK);
        }
        // Some damaged files make a library panic.
        let loaded = catch_unwind(AssertUnwindSafe(|| load_once(&file.path, depth, scratch, progress)));
        if depth == Depth::Outline || Stamp::of_path(&file.path)? == before {
            return loaded.unwrap_or_else(|_| {
                Err(failure!(Invalid, "it is damaged, or uses a rare feature; save it again, or as CSV"))
            });
        }
    }
    Err(kept_changing())
}

fn kept_changing() -> Failure {
    failure!(Busy, "it kept changing while it was read; try again when it is finished, or query a copy")
}

fn load_once(path: &Path, depth: Depth, scratch: &Connection, progress: &AtomicU64) -> Result<Vec<Loaded>> {
    let mut reader = Reader::open(path, depth)?;
    let mut tables = Vec::new();
    for (index, sheet) in reader.sheets().into_iter().enumerate() {
        let mut read = |mut table: TableBuilder| {
            reader.read(path, sheet.as_deref(), &mut table)?;
            table.finish()
        };
        let sample = if depth == Depth::Rows { GUESSING_ROWS } else { OUTLINE_ROWS };
        let Some(mut design) = read(TableBuilder::sampling(sample))? else { continue };
        let rows = (depth == Depth::Rows).then(|| format!("rows{index}"));
        if let Some(name) = &rows {
            for pass in 1.. {
                let guessed = design.plan.clone();
                let inserter = Inserter::new(scratch, name, &guessed, progress)?;
                design = read(TableBuilder::inserting(inserter))?.unwrap_or(design);
                if design.plan == guessed {
                    break;
                }
                // The second pass has the plan from every row, so only a change to the file can spoil it.
                if pass == 2 {
                    return Err(kept_changing());
                }
            }
        }
        tables.push(Loaded { sheet, design, rows });
    }
    if tables.is_empty() {
        fail!(Invalid, "it is empty, so it has no columns to query; check that it was saved whole");
    }
    Ok(tables)
}

enum Reader<'a> {
    Delimited(Delimited<'a>),
    Workbook(Box<Workbook>),
    Json(Json),
    Parquet,
}

impl<'a> Reader<'a> {
    /// A file's first bytes outrank its extension: many a `.xls` is text with tabs.
    fn open(path: &'a Path, depth: Depth) -> Result<Self> {
        let mut start = Vec::new();
        File::open(path)?.take(512).read_to_end(&mut start)?;
        let format = Format::of(path);
        if start.starts_with(b"PAR1") {
            return Ok(Self::Parquet);
        }
        if format == Some(Format::Workbook) && (start.starts_with(b"PK") || start.starts_with(b"\xd0\xcf")) {
            return Ok(Self::Workbook(Box::new(Workbook::open(path)?)));
        }
        if let Some(other) = binary_format(&start) {
            fail!(Invalid, "it is not what its name says, and seems to be {other}");
        }
        let bytes = if depth == Depth::Rows { u64::MAX } else { OUTLINE_BYTES };
        Ok(match format {
            _ if start.trim_ascii_start().starts_with(b"<") && format != Some(Format::Csv) => {
                fail!(
                    Invalid,
                    "it is a web page or XML; open it in a spreadsheet program, and save it as .xlsx"
                )
            }
            Some(Format::Parquet) => Self::Parquet,
            Some(Format::Json) => Self::Json(Json::open(path, false)?),
            Some(Format::JsonLines) => Self::Json(Json::open(path, true)?),
            Some(Format::Csv) => Self::Delimited(Delimited::open(path, b',', bytes)?),
            _ => Self::Delimited(Delimited::open(path, b'\t', bytes)?),
        })
    }

    fn sheets(&self) -> Vec<Option<String>> {
        match self {
            Self::Workbook(workbook) => workbook.sheet_names().into_iter().map(Some).collect(),
            _ => vec![None],
        }
    }

    fn read(&mut self, path: &Path, sheet: Option<&str>, table: &mut TableBuilder) -> Result<()> {
        match self {
            Self::Delimited(text) => text.read(table),
            Self::Workbook(workbook) => workbook.read(sheet.unwrap_or_default(), table),
            Self::Json(json) => json.read(path, table),
            Self::Parquet => parquet::read(path, table),
        }
    }
}
