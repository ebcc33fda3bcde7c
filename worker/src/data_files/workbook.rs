//! Reads the sheets of an Excel or OpenDocument workbook, with calamine.

use std::borrow::Cow;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use analysis::schema::typing::RawCell;
use calamine::{Data, DataRef, ExcelDateTime, Reader, SheetType, Sheets, open_workbook};

use super::layout::{Layout, Row};
use super::table::TableBuilder;
use crate::base::{Failure, Result};
use crate::failure;

pub struct Workbook(Sheets<BufReader<File>>);

impl Workbook {
    /// Tries each format, because exports often have another's extension.
    pub fn open(path: &Path) -> Result<Self> {
        let sheets = calamine::open_workbook_auto(path).or_else(|error| {
            let xlsx = open_workbook(path).map(Sheets::Xlsx).ok();
            let xls = || open_workbook(path).map(Sheets::Xls).ok();
            xlsx.or_else(xls).or_else(|| open_workbook(path).map(Sheets::Ods).ok()).ok_or(error)
        });
        sheets.map(Self).map_err(unreadable)
    }

    /// Leaves out charts and macros.
    pub fn sheet_names(&self) -> Vec<String> {
        let sheets = self.0.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    /// Streams the cells where the format allows it. A range would take memory for every cell up to the last.
    pub fn read(&mut self, sheet: &str, table: &mut TableBuilder) -> Result<()> {
        let mut rows = Rows { layout: Layout::new(table), row: Row::default() };
        match &mut self.0 {
            Sheets::Xlsx(workbook) => {
                let (mut cells, mut uncomputed) =
                    (workbook.worksheet_cells_reader(sheet).map_err(unreadable)?, 0);
                while rows.wants_more()
                    && let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)?
                {
                    uncomputed += u64::from(cell.formula.is_some() && cell.value == DataRef::Empty);
                    rows.add(cell.pos, cell.value.into())?;
                }
                rows.layout.table.doubts.extend((uncomputed > 0).then(|| {
                    format!("formulas with no stored result are NULL ({uncomputed}); save the workbook in a spreadsheet program to compute them")
                }));
            }
            Sheets::Xlsb(workbook) => {
                let mut cells = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
                while rows.wants_more()
                    && let Some(cell) = cells.next_cell().map_err(unreadable)?
                {
                    rows.add(cell.get_position(), cell.get_value().clone().into())?;
                }
            }
            workbook => {
                let range = workbook.worksheet_range(sheet).map_err(unreadable)?;
                let (top, left) = range.start().unwrap_or_default();
                for (row, column, value) in range.used_cells() {
                    if rows.wants_more() {
                        rows.add((top + row as u32, left + column as u32), value.clone())?;
                    }
                }
            }
        }
        rows.end_row()?;
        rows.layout.finish()
    }
}

fn unreadable(error: impl Into<calamine::Error>) -> Failure {
    failure!(
        Invalid,
        "{}; open it in a spreadsheet program, and save it as .xlsx with no password",
        error.into()
    )
}

/// Gathers cells into rows.
struct Rows<'t, 'a> {
    layout: Layout<'t, 'a>,
    row: Row<'static>,
}

impl Rows<'_, '_> {
    fn wants_more(&self) -> bool {
        self.layout.table.wants_more()
    }

    fn add(&mut self, (row, column): (u32, u32), value: Data) -> Result<()> {
        let (number, position) = (u64::from(row) + 1, column as usize);
        let cell = match value {
            Data::Empty => return Ok(()),
            Data::Int(integer) => RawCell::Integer(integer),
            // A sheet has one type of number.
            Data::Float(real) if real.fract() == 0.0 && real.abs() < 9e15 => RawCell::Integer(real as i64),
            Data::Float(real) => RawCell::Real(real),
            Data::Bool(truth) => RawCell::Boolean(truth),
            Data::DateTime(time) => {
                written_time(time).map_or(RawCell::Real(time.as_f64()), |text| RawCell::Written(text.into()))
            }
            Data::DateTimeIso(time) => RawCell::Written(time.replace('T', " ").into()),
            Data::DurationIso(span) => RawCell::Written(span.parse().map_or(span, clock_time).into()),
            Data::Error(error) => RawCell::Written(error.to_string().into()),
            Data::String(text) => RawCell::Written(text.into()),
        };
        if number != self.row.number {
            let follows_gap = self.row.cells.is_empty() || number > self.row.number + 1;
            self.end_row()?;
            (self.row.number, self.row.follows_gap) = (number, follows_gap);
        }
        match cell {
            RawCell::Written(Cow::Owned(text)) => {
                self.layout.has_trimmed_cells |= self.row.push_text(position, text.into())
            }
            cell => self.row.cells.push((position, cell)),
        }
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        if !self.row.cells.is_empty() {
            self.row.cells.sort_by_key(|(position, _)| *position);
            self.layout.add(&self.row)?;
            self.row.cells.clear();
        }
        Ok(())
    }
}

/// A date, a date with its time, or a time alone. `None` for a number that no date has.
fn written_time(time: ExcelDateTime) -> Option<String> {
    let days = time.as_f64();
    if time.is_duration() || (0.0..1.0).contains(&days) {
        return Some(clock_time(jiff::SignedDuration::from_millis((days * 86_400_000.0).round() as i64)));
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    (1.0..2_958_466.0).contains(&days).then(|| match (hour, minute, second, milli) {
        (0, 0, 0, 0) => date,
        (.., 0) => format!("{date} {hour:02}:{minute:02}:{second:02}"),
        _ => format!("{date} {hour:02}:{minute:02}:{second:02}.{milli:03}"),
    })
}

/// `HH:MM:SS`, where the hours may pass 23.
fn clock_time(span: jiff::SignedDuration) -> String {
    let (sign, seconds) = (if span.is_negative() { "-" } else { "" }, span.as_secs().unsigned_abs());
    let clock = format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match span.subsec_millis().unsigned_abs() {
        0 => clock,
        milli => format!("{clock}.{milli:03}"),
    }
}
