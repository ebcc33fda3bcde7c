//! Takes the rows of one table from a format's reader. It tallies their types, and designs the table.

use std::collections::HashSet;

use analysis::schema::UNREAD;
use analysis::schema::typing::{Conventions, RawCell, TypeTally};
use analysis::sql_text::identifier;
use analysis::text::{composed, shortened};

use super::file::Depth;
use super::insert::{Inserter, Plan};
use crate::base::{Result, limits};
use crate::fail;

/// The widest sheet that Excel allows. Most of these columns must be empty.
const POSITIONS: usize = 16_384;

const NAME_CHARS: usize = 200;

/// The cells of a row that are not empty, each with its column's position, in any order.
pub type Cells<'a> = [(usize, RawCell<'a>)];

pub struct TableBuilder<'a> {
    /// By position. A column may have no name.
    pub names: Vec<String>,
    pub tallies: Vec<TypeTally>,
    /// How the file was read, for the schema.
    pub remarks: Vec<String>,
    /// What was passed over or guessed.
    pub doubts: Vec<String>,
    pub has_semicolons: bool,
    rows: u64,
    output: Output<'a>,
}

enum Output<'a> {
    /// Only this many rows are read, and none is stored.
    Sample(u64),
    Insert(Inserter<'a>),
}

impl<'a> TableBuilder<'a> {
    pub fn sampling(rows: u64) -> Self {
        Self::new(Output::Sample(rows))
    }

    pub fn inserting(inserter: Inserter<'a>) -> Self {
        Self::new(Output::Insert(inserter))
    }

    fn new(output: Output<'a>) -> Self {
        let (names, tallies, remarks, doubts) = Default::default();
        Self { names, tallies, remarks, doubts, has_semicolons: false, rows: 0, output }
    }

    pub fn wants_more(&self) -> bool {
        !matches!(self.output, Output::Sample(rows) if self.rows >= rows)
    }

    /// `number` is the row's place in its file, for messages.
    pub fn add(&mut self, number: u64, cells: &Cells) -> Result<()> {
        for (position, cell) in cells {
            if *position >= self.tallies.len() {
                check_width(*position, POSITIONS)?;
                self.tallies.resize(position + 1, TypeTally::default());
            }
            self.tallies[*position].add(cell, number);
        }
        self.rows += 1;
        if let Output::Insert(inserter) = &mut self.output { inserter.add(cells) } else { Ok(()) }
    }

    /// Returns `None` if there is no column with a name or a value.
    pub fn finish(mut self) -> Result<Option<Design>> {
        if let Output::Insert(inserter) = &mut self.output {
            inserter.flush()?;
        }
        let width = self.names.len().max(self.tallies.len());
        self.names.resize(width, String::new());
        self.tallies.resize(width, TypeTally::default());
        let is_used =
            |&position: &usize| !self.names[position].is_empty() || !self.tallies[position].is_empty();
        let positions: Vec<usize> = (0..width).filter(is_used).collect();
        let Some(last) = positions.len().checked_sub(1) else { return Ok(None) };
        check_width(last, limits::COLUMNS)?;

        let names = unique_names(positions.iter().map(|&position| (position, self.names[position].as_str())));
        let conventions = Conventions::of(&self.tallies, self.has_semicolons);
        let doubts = self.doubts.iter().map(|doubt| (None, doubt.clone())).collect();
        let remarks = [self.remarks, self.doubts].concat();
        let mut design = Design { plan: Plan::new(), columns: Vec::new(), remarks, doubts };
        for (position, name) in positions.into_iter().zip(names) {
            let mut typing = self.tallies[position].typing(&name, conventions);
            design.doubts.extend(typing.doubt.clone().map(|doubt| (Some(name.clone()), doubt)));
            typing.conversions.extend(typing.doubt);
            design.plan.push((position, typing.column_type));
            design.columns.push((name, typing.conversions));
        }
        Ok(Some(design))
    }
}

/// Fails unless the index is below the limit.
pub fn check_width(index: usize, limit: usize) -> Result<()> {
    if index >= limit {
        fail!(
            TooLarge,
            "it has over {} columns, which is the limit; remove some, or turn them into rows",
            limits::COLUMNS
        );
    }
    Ok(())
}

/// Gives each column, from its position and its label, a name that SQLite can tell from the others.
pub fn unique_names<'a>(labels: impl Iterator<Item = (usize, &'a str)>) -> Vec<String> {
    let on_one_line = |(position, label): (usize, &str)| {
        let words = label.split(|letter: char| letter.is_whitespace() || letter.is_control());
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if name.is_empty() {
            format!("column{}", position + 1)
        } else {
            composed(&shortened(&name, NAME_CHARS))
        }
    };
    let mut names: Vec<String> = labels.map(on_one_line).collect();
    let mut reserved: HashSet<String> = names.iter().map(|name| name.to_ascii_lowercase()).collect();
    let mut seen = HashSet::new();
    for name in names.iter_mut().filter(|name| !seen.insert(name.to_ascii_lowercase())) {
        let mut numbered = (2..).map(|number| format!("{name}_{number}"));
        *name = numbered.find(|name| reserved.insert(name.to_ascii_lowercase())).expect("numbers do not end");
    }
    names
}

/// A table, as the rows that were read call for it.
pub struct Design {
    pub plan: Plan,
    /// The name of each column, and the remarks on it.
    columns: Vec<(String, Vec<String>)>,
    remarks: Vec<String>,
    pub doubts: Vec<(Option<String>, String)>,
}

impl Design {
    /// What follows the name in a CREATE TABLE. The remarks are its comments, which the schema shows as notes.
    ///
    /// The table's own remarks may quote any column. They have a line to themselves, so hiding a column drops them.
    pub fn definition(&self, depth: Depth) -> String {
        let comment = |remarks: &[String]| match depth {
            Depth::Rows if !remarks.is_empty() => {
                format!(" -- {}", remarks.join("; ").replace(char::is_control, " "))
            }
            _ => String::new(),
        };
        let mut lines = Vec::new();
        for (index, ((name, remarks), (_, column_type))) in self.columns.iter().zip(&self.plan).enumerate() {
            let declared = if depth == Depth::Rows { column_type.declared() } else { UNREAD };
            let comma = if index + 1 < self.plan.len() { "," } else { "" };
            lines.push(format!("  {} {declared}{comma}{}", identifier(name), comment(remarks)));
        }
        format!("\n{}\n(\n{}\n)", comment(&self.remarks), lines.join("\n"))
    }
}
