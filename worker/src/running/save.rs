//! Writes all of a query's rows to a CSV, Excel or JSON Lines file.
//!
//! The rows first go to a file with no name, so a query that is killed leaves nothing in the user's folder.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use analysis::checks::ResultPage;
use analysis::text::plain;
use rusqlite::StatementStatus;
use rusqlite::types::ValueRef;
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use super::page::{diagnose_row_error, into_values, values};
use crate::base::cell::Cell;
use crate::base::{Failure, QueryResult, Result, params};
use crate::data_files::unique_names;
use crate::hiding::VisibleDatabase;
use crate::protocol::task::{Save, SaveFormat, Saved};
use crate::{fail, failure};

const SHEET_ROWS: u32 = 1_048_575;
/// A spreadsheet keeps 15 digits of a number.
const SHEET_INTEGERS: u64 = 1_000_000_000_000_000;

/// Also returns a summary of the rows for the checks, and the number of steps that SQLite took.
pub fn save(
    database: VisibleDatabase,
    task: &Save,
    progress: &AtomicU64,
) -> QueryResult<(Saved, ResultPage, u64)> {
    let Save { query, format, draft } = task;
    let mut statement = database.prepare(&query.sql)?;
    params::bind(&mut statement, query.params.as_ref())?;
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let diagnosed = |error| diagnose_row_error(database, query, error);

    let mut spool = tempfile::tempfile()?;
    let mut writer = Writer::new(*format, &spool, &columns)?;
    let (mut rows, mut count, mut first_row) = (statement.raw_query(), 0, None);
    while let Some(row) = rows.next().map_err(diagnosed)? {
        let values = values(row);
        writer.add(&values)?;
        first_row.get_or_insert_with(|| {
            into_values(values.iter().map(|&value| Cell::within(value, 100)).collect())
        });
        count += 1;
        progress.store(count, Ordering::Relaxed);
    }
    drop(rows);
    let (opening, remark) = writer.finish()?;

    let mut file = File::create(draft)?;
    file.write_all(opening.as_bytes())?;
    spool.rewind()?;
    io::copy(&mut spool, &mut file)?;

    let rows = count as usize;
    let last_rows = Vec::from_iter(first_row.filter(|_| rows == 1));
    let summary = ResultPage {
        rows,
        distinct_rows: rows,
        last_rows,
        is_exact: false,
        is_first: true,
        is_last: true,
        beyond_limit: None,
    };
    Ok((
        Saved { rows: count, remark },
        summary,
        statement.get_status(StatementStatus::VmStep).cast_unsigned().into(),
    ))
}

enum Writer<'a> {
    Csv { file: Box<csv::Writer<&'a File>>, is_ascii: bool, defused: u64 },
    Xlsx { file: &'a File, workbook: Box<Workbook>, rows: u32 },
    JsonLines { file: BufWriter<&'a File>, keys: Vec<String> },
}

impl<'a> Writer<'a> {
    fn new(format: SaveFormat, file: &'a File, columns: &[String]) -> Result<Self> {
        Ok(match format {
            SaveFormat::Csv => {
                let mut writer =
                    Self::Csv { file: Box::new(csv::Writer::from_writer(file)), is_ascii: true, defused: 0 };
                writer.add(&columns.iter().map(|name| name.as_str().into()).collect::<Vec<_>>())?;
                writer
            }
            SaveFormat::Xlsx => {
                let mut workbook = Box::new(Workbook::new());
                let sheet = workbook.add_worksheet_with_constant_memory().map_err(unwritable)?;
                sheet.set_freeze_panes(1, 0).map_err(unwritable)?;
                for (index, name) in (0..).zip(columns) {
                    sheet
                        .set_column_width(index, name.chars().count().clamp(16, 40) as f64 + 3.0)
                        .map_err(unwritable)?;
                    sheet
                        .write_string_with_format(0, index, name, &Format::new().set_bold())
                        .map_err(unwritable)?;
                }
                Self::Xlsx { file, workbook, rows: 0 }
            }
            SaveFormat::JsonLines => {
                let names = unique_names(columns.iter().map(String::as_str).enumerate());
                let keys = names.iter().map(serde_json::to_string).collect::<serde_json::Result<_>>()?;
                Self::JsonLines { file: BufWriter::new(file), keys }
            }
        })
    }

    fn add(&mut self, row: &[ValueRef]) -> Result<()> {
        match self {
            Self::Csv { file, is_ascii, defused } => {
                for &value in row {
                    let mut text = text(value)?;
                    if matches!(value, ValueRef::Text(_)) && could_be_a_formula(&text) {
                        text.to_mut().insert(0, '\'');
                        *defused += 1;
                    }
                    *is_ascii &= text.is_ascii();
                    file.write_field(text.as_bytes()).map_err(io::Error::from)?;
                }
                file.write_record(None::<&[u8]>).map_err(io::Error::from)?;
            }
            Self::Xlsx { workbook, rows, .. } => {
                *rows += 1;
                if *rows > SHEET_ROWS {
                    fail!(TooLarge, "a sheet holds 1,048,575 rows, and the result has more; save it as .csv");
                }
                let sheet = workbook.worksheet_from_index(0).map_err(unwritable)?;
                for (column, &value) in (0..).zip(row) {
                    let written = match value {
                        ValueRef::Null => continue,
                        ValueRef::Integer(integer) if integer.unsigned_abs() < SHEET_INTEGERS => {
                            sheet.write_number(*rows, column, integer as f64)
                        }
                        ValueRef::Real(real) if real.is_finite() => sheet.write_number(*rows, column, real),
                        other => sheet.write_string(*rows, column, text(other)?),
                    };
                    written.map_err(unwritable)?;
                }
            }
            Self::JsonLines { file, keys } => {
                for (index, (key, &value)) in keys.iter().zip(row).enumerate() {
                    write!(file, "{}{key}:", if index == 0 { '{' } else { ',' })?;
                    match value {
                        ValueRef::Null => file.write_all(b"null")?,
                        ValueRef::Integer(integer) => write!(file, "{integer}")?,
                        ValueRef::Real(real) if real.is_finite() => write!(file, "{real:?}")?,
                        other => serde_json::to_writer(&mut *file, &text(other)?).map_err(io::Error::from)?,
                    }
                }
                file.write_all(b"}\n")?;
            }
        }
        Ok(())
    }

    /// Returns what must come before the spooled bytes, and what the user should know about them.
    fn finish(self) -> Result<(&'static str, Option<String>)> {
        match self {
            Self::Csv { mut file, is_ascii, defused } => {
                file.flush()?;
                let remark = (defused > 0).then(|| {
                    format!("A ' was put before text that a spreadsheet would run as a formula, in {defused} of the cells. An .xlsx or .jsonl file keeps such text exactly.")
                });
                // Without a byte order mark, Excel reads the file in the system's code page.
                return Ok((if is_ascii { "" } else { "\u{feff}" }, remark));
            }
            Self::Xlsx { file, mut workbook, .. } => workbook.save_to_writer(file).map_err(unwritable)?,
            Self::JsonLines { mut file, .. } => file.flush()?,
        }
        Ok(("", None))
    }
}

fn text(value: ValueRef<'_>) -> Result<std::borrow::Cow<'_, str>> {
    Ok(match value {
        ValueRef::Null => "".into(),
        ValueRef::Blob(bytes) => hex::encode(bytes).into(),
        ValueRef::Text(bytes) => match str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => {
                fail!(Invalid, "the result has text that is not valid UTF-8; select hex(x) for that column")
            }
        },
        number => plain(number),
    })
}

/// A signed number and a lone sign are harmless.
fn could_be_a_formula(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with(['=', '+', '-', '@']) && text.len() > 1 && !text.parse().is_ok_and(f64::is_finite)
}

fn unwritable(error: XlsxError) -> Failure {
    match error {
        XlsxError::MaxStringLengthExceeded => failure!(
            TooLarge,
            "a cell of a sheet holds 32,767 characters, and the result has a longer text; save it as .csv"
        ),
        other => failure!(Unavailable, "{other}"),
    }
}
