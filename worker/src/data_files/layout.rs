//! Finds the table in a sheet or a CSV file: the header below any title, and the last row above any footnote.
//!
//! In doubt a row is data. Every row that is left out is named in the table's doubts.

use std::borrow::Cow;

use analysis::schema::typing::RawCell;
use analysis::text::shortened;

use super::table::TableBuilder;
use crate::base::Result;

/// The header is looked for among this many rows.
const HEAD_ROWS: usize = 100;
/// A title or a footnote has at most this many rows.
const NOTE_ROWS: usize = 40;
const QUOTED_CHARS: usize = 200;

const TOTALS: [&str; 7] = ["total", "totals", "totale", "sum", "summe", "gesamt", "totaal"];

#[derive(Default)]
pub struct Row<'a> {
    /// Its line in a text file, or its row in a sheet, from 1.
    pub number: u64,
    /// An empty row is above it.
    pub follows_gap: bool,
    /// Those that are not empty, from left to right.
    pub cells: Vec<(usize, RawCell<'a>)>,
}

impl<'a> Row<'a> {
    /// Adds text without the spaces around it, unless that leaves nothing. Returns whether it lost any.
    pub fn push_text(&mut self, position: usize, text: Cow<'a, str>) -> bool {
        let is_padded = matches!(text.as_bytes(), [b' ', ..] | [.., b' ']);
        let text = if is_padded { text.trim_matches(' ').to_owned().into() } else { text };
        if text.is_empty() {
            return false;
        }
        self.cells.push((position, RawCell::Written(text)));
        is_padded
    }

    fn to_static(&self) -> Row<'static> {
        let cells = self.cells.iter().map(|(position, cell)| (*position, cell.to_static())).collect();
        Row { number: self.number, follows_gap: self.follows_gap, cells }
    }

    fn cell(&self, position: usize) -> Option<&RawCell<'a>> {
        let index = self.cells.binary_search_by_key(&position, |(position, _)| *position).ok()?;
        Some(&self.cells[index].1)
    }

    fn has_only_words(&self) -> bool {
        self.cells.iter().all(|(_, cell)| cell.is_word())
    }

    fn is_labelled_total(&self) -> bool {
        let Some((_, RawCell::Written(label))) = self.cells.first() else { return false };
        let mut words = label.split([' ', ':']).take(2);
        label.len() < 20 && words.any(|word| TOTALS.iter().any(|total| word.eq_ignore_ascii_case(total)))
    }

    /// As in `Source: …`, `* provisional` and `(12 rows)`.
    fn reads_as_note(&self) -> bool {
        let [(_, RawCell::Written(text))] = &self.cells[..] else { return false };
        text.starts_with(['*', '#', '(', '©', '`']) || text.contains(": ")
    }
}

/// Passes the rows of the table on to its builder, and keeps back the others.
pub struct Layout<'t, 'a> {
    pub table: &'t mut TableBuilder<'a>,
    pub has_trimmed_cells: bool,
    /// The first rows, until the header has been found.
    head: Option<Vec<Row<'static>>>,
    /// The positions of the columns that most rows fill.
    body: Vec<usize>,
    header: Row<'static>,
    /// The latest rows, while they could still be footnotes.
    tail: Vec<Row<'static>>,
    has_sparse_rows: bool,
    /// How many rows repeat the header, or reach past it, and the first of each.
    repeats: Option<(u64, u64)>,
    too_wide: Option<(u64, u64)>,
}

impl<'t, 'a> Layout<'t, 'a> {
    pub fn new(table: &'t mut TableBuilder<'a>) -> Self {
        let (has_trimmed_cells, body, header, tail, has_sparse_rows, repeats, too_wide) = Default::default();
        Self {
            table,
            has_trimmed_cells,
            head: Some(Vec::new()),
            body,
            header,
            tail,
            has_sparse_rows,
            repeats,
            too_wide,
        }
    }

    /// The row must have a cell.
    pub fn add(&mut self, row: &Row) -> Result<()> {
        if let Some(head) = &mut self.head {
            head.push(row.to_static());
            return if head.len() == HEAD_ROWS { self.read_head() } else { Ok(()) };
        }
        if self.is_sparse(row) || row.is_labelled_total() {
            self.tail.push(row.to_static());
            return self.keep_tail(self.tail.len().saturating_sub(NOTE_ROWS));
        }
        self.keep_tail(self.tail.len())?;
        self.keep(row)
    }

    pub fn finish(mut self) -> Result<()> {
        self.read_head()?;
        // A total is checked against the rows above it, so those are added first.
        let total = self.tail.iter().rposition(Row::is_labelled_total);
        if let Some(total) = total {
            self.keep_tail(total)?;
        }
        let is_sum = |(position, cell): &(usize, RawCell)| {
            self.table.tallies.get(*position).is_some_and(|tally| tally.adds_up_to(cell))
        };
        if total.is_some() && self.tail[0].cells.iter().any(is_sum) {
            self.table.doubts.push(left_out("a total", &[self.tail.remove(0)]));
        } else if total.is_some() && !self.is_sparse(&self.tail[0]) {
            self.keep_tail(1)?;
        }
        self.keep_tail(self.start_of_footnote())?;

        let Self { table, tail, repeats, too_wide, has_trimmed_cells, .. } = self;
        table.doubts.extend((!tail.is_empty()).then(|| left_out("a footnote", &tail)));
        table.doubts.extend(repeats.map(|(count, first)| {
            format!("rows that repeat the header were left out ({count}, from row {first})")
        }));
        table.doubts.extend(too_wide.map(|(count, first)| {
            format!("some rows reach past the header ({count}, from row {first}), so their cells may be in the wrong columns")
        }));
        table.remarks.extend(has_trimmed_cells.then(|| "spaces around values were removed".into()));
        Ok(())
    }

    fn read_head(&mut self) -> Result<()> {
        let Some(mut head) = self.head.take().filter(|head| !head.is_empty()) else { return Ok(()) };
        self.body = body_columns(&head);
        let mut start = self.start_of_table(&head);
        // The last row of the title may be a header that names only some columns, as pandas leaves out the index.
        if start > 0 && !head[start].follows_gap {
            let (above, first, below) = (&head[start - 1], &head[start], &head[start + 1..]);
            let lacks_only_the_first =
                above.cells.iter().map(|(position, _)| position).eq(self.body.iter().skip(1));
            if (above.cells.len() > 1 && !is_header(first, below))
                || (lacks_only_the_first && !is_surely_header(first, below))
            {
                start -= 1;
            }
        }
        if start > 0 {
            self.table.doubts.push(left_out("a title", &head[..start]));
            head.drain(..start);
        }
        if is_header(&head[0], &head[1..]) {
            self.header = head.remove(0);
            for (position, cell) in &self.header.cells {
                self.table.names.resize(*position, String::new());
                self.table.names.push(cell.text().into());
            }
        } else {
            self.table.doubts.push("the first row was taken for data, so the columns are numbered".into());
        }
        head.iter().try_for_each(|row| self.add(row))
    }

    /// The first row that fills the body's columns, unless a row above it could be a header that lacks some names.
    fn start_of_table(&self, head: &[Row]) -> usize {
        let candidates = &head[..head.len().min(NOTE_ROWS + 1)];
        let Some(first_dense) = candidates.iter().position(|row| !self.is_sparse(row)) else { return 0 };
        let is_full = |row: &Row| self.body.iter().all(|&position| row.cell(position).is_some());
        // Details such as `Account,12345` may be as wide as the table below them.
        if let Some(apart) =
            candidates.iter().position(|row| row.follows_gap && row.number > head[first_dense].number)
            && !head[first_dense].has_only_words()
            && is_full(&head[apart])
            && is_surely_header(&head[apart], &head[apart + 1..])
        {
            return apart;
        }
        let Some(full) = candidates.iter().position(is_full).filter(|&full| full > first_dense) else {
            // The header of a table whose rows are mostly empty is fuller than the body.
            return first_dense;
        };
        let (above, row, below) = (&head[full - 1], &head[full], &head[full + 1..]);
        let names_new_numbers = |&(position, _): &(usize, RawCell)| {
            above.cell(position).is_none() && has_no_words(below, position)
        };
        let stands_apart =
            row.follows_gap || self.is_sparse(above) || row.cells.iter().any(names_new_numbers);
        if stands_apart && row.has_only_words() { full } else { first_dense }
    }

    /// Whether the row fills half of the body's columns, or fewer.
    fn is_sparse(&self, row: &Row) -> bool {
        row.cells.len() <= self.body.len() / 2
            || row.cells.first().zip(self.body.last()).is_some_and(|((first, _), last)| first > last)
                && row.follows_gap
    }

    /// The index of the first footnote in the tail, or the tail's length.
    fn start_of_footnote(&self) -> usize {
        let is_foreign = |(position, cell): &(usize, RawCell)| match self.table.tallies.get(*position) {
            Some(tally) if !tally.is_empty() => tally.has_no_words() && is_prose(cell),
            _ => self.header.cell(*position).is_none(),
        };
        let is_note = |row: &Row| {
            row.reads_as_note()
                || row.cells.iter().any(is_foreign)
                || (row.follows_gap && row.cells[0].1.is_word())
        };
        let Some(first) = self.tail.iter().position(is_note) else { return self.tail.len() };
        if self.has_sparse_rows {
            // Sparse rows are ordinary here, so each footnote must show that it is one.
            return self.tail.iter().rposition(|row| !is_note(row)).map_or(0, |last| last + 1);
        }
        // A note that strays into a column of numbers may have begun in a column of text.
        let may_begin_above = !self.tail[first].follows_gap && !self.tail[first].reads_as_note();
        first
            - self.tail[..first]
                .iter()
                .rev()
                .take_while(|row| may_begin_above && row.has_only_words())
                .count()
    }

    /// Passes on the oldest rows of the tail.
    fn keep_tail(&mut self, count: usize) -> Result<()> {
        for row in self.tail.drain(..count).collect::<Vec<_>>() {
            self.has_sparse_rows |= self.is_sparse(&row);
            self.keep(&row)?;
        }
        Ok(())
    }

    fn keep(&mut self, row: &Row) -> Result<()> {
        let count = |rows: &mut Option<(u64, u64)>| rows.get_or_insert((0, row.number)).0 += 1;
        if row.cells.len() > 1 && row.cells == self.header.cells {
            count(&mut self.repeats);
            return Ok(());
        }
        if row.cells.last().zip(self.header.cells.last()).is_some_and(|((own, _), (named, _))| own > named) {
            count(&mut self.too_wide);
        }
        self.table.add(row.number, &row.cells)
    }
}

/// The positions that half of the rows fill. Rows of one cell count only if there are hardly any others.
fn body_columns(head: &[Row]) -> Vec<usize> {
    let mut rows: Vec<&Row> = head.iter().filter(|row| row.cells.len() > 1).collect();
    if rows.len() < 2 {
        rows = head.iter().collect();
    }
    let mut positions: Vec<usize> =
        rows.iter().flat_map(|row| row.cells.iter().map(|(position, _)| *position)).collect();
    positions.sort_unstable();
    positions
        .chunk_by(PartialEq::eq)
        .filter(|same| 2 * same.len() >= rows.len())
        .map(|same| same[0])
        .collect()
}

/// Whether the column has numbers or dates in these rows, and at most a few words.
fn has_no_words(rows: &[Row], position: usize) -> bool {
    let cells: Vec<&RawCell> =
        rows.iter().filter_map(|row| row.cell(position)).filter(|cell| !cell.is_marker()).collect();
    2 * cells.iter().filter(|cell| cell.is_word()).count() < cells.len()
}

/// A code such as `X3` among numbers is more likely data than a note.
fn is_prose(cell: &RawCell) -> bool {
    let text = cell.text();
    cell.is_word() && (text.contains(' ') || !text.contains(|letter: char| letter.is_ascii_digit()))
}

fn is_surely_header(row: &Row, below: &[Row]) -> bool {
    row.has_only_words() && row.cells.iter().any(|(position, _)| has_no_words(below, *position))
}

/// A first row is data only if it has numbers or dates wherever the rows below do, and those are no likely labels.
fn is_header(first: &Row, below: &[Row]) -> bool {
    if below.is_empty() {
        return first.cells.iter().any(|(_, cell)| cell.is_word());
    }
    let typed: Vec<&(usize, RawCell)> =
        first.cells.iter().filter(|(position, _)| has_no_words(below, *position)).collect();
    let is_year = |cell: &RawCell| cell.text().parse().is_ok_and(|year: u16| (1800..2200).contains(&year));
    let is_unlike_its_column = |(position, cell): &&(usize, RawCell)| {
        let mut column = below.iter().filter_map(|row| row.cell(*position)).filter(|cell| !cell.is_marker());
        (is_year(cell) && 2 * column.clone().filter(|cell| is_year(cell)).count() < column.clone().count())
            || (cell.is_date() && !column.any(RawCell::is_date))
    };
    let numbers: Option<Vec<i64>> = typed.iter().map(|(_, cell)| cell.text().parse().ok()).collect();
    // As in `size, 36, 38, 40`, or the `0, 1, 2` of pandas.
    let counts_up = numbers.is_some_and(|numbers| {
        let steps: Vec<_> = numbers.windows(2).map(|pair| pair[1].checked_sub(pair[0])).collect();
        let could_be_data = numbers.first() != Some(&0) && typed.len() == below[0].cells.len();
        steps.len() > 1 && !could_be_data && steps.iter().all(|&step| step == steps[0] && step > Some(0))
    });
    counts_up || typed.iter().any(|(_, cell)| cell.is_word()) || typed.iter().all(is_unlike_its_column)
}

fn left_out(what: &str, rows: &[Row]) -> String {
    let place = match rows {
        [first, .., last] => format!("rows {} to {} were", first.number, last.number),
        _ => format!("row {} was", rows[0].number),
    };
    let cells: Vec<Cow<str>> = rows.iter().flat_map(|row| &row.cells).map(|(_, cell)| cell.text()).collect();
    format!(
        "{place} taken for {what}: {:?}",
        analysis::redacted(&shortened(&cells.join(" | "), QUOTED_CHARS))
    )
}
