//! Which of a database's files a task needs, and how much of each.

use std::collections::HashSet;

use analysis::text::composed;
use worker::Pattern;
use worker::data_files::{CopiedTable, DataFile, Depth, Format, SHEET_SEPARATORS};

use crate::limits;

/// SQL that has one of these lists the tables.
const LISTS_OF_TABLES: [&str; 3] = ["sqlite_master", "sqlite_schema", "pragma_table_list"];

#[derive(Default)]
pub struct Needs {
    /// The rows of any table with one of these names, in lower case.
    tables: HashSet<String>,
    /// The rows of every file, if that takes only a moment.
    all_rows_if_few: bool,
    /// The names of every file's tables and columns.
    all_outlines: bool,
}

impl Needs {
    /// Every word counts as a table's name. That may read a file too many, but never one too few.
    pub fn of_sql(sql: &str) -> Self {
        let tables = worker::words(sql);
        Self {
            all_outlines: LISTS_OF_TABLES.iter().any(|list| tables.contains(*list)),
            tables,
            ..Self::default()
        }
    }

    pub fn outlines() -> Self {
        Self::default().with_outlines()
    }

    /// For a description of the database, with detail on these tables.
    pub fn to_describe(tables: &[String]) -> Self {
        Self {
            tables: tables.iter().map(|name| name.to_ascii_lowercase()).collect(),
            all_rows_if_few: true,
            ..Self::outlines()
        }
    }

    pub fn with_outlines(self) -> Self {
        Self { all_outlines: true, ..self }
    }

    /// Whether the SQL has this word.
    pub(super) fn has_name(&self, name: &str) -> bool {
        self.tables.contains(&name.to_ascii_lowercase())
    }

    /// The indexes of the files to read. A file in which something may be hidden is always outlined, because hiding
    /// checks that its patterns still match. If it is JSON it is read whole, because any record may have a new key.
    pub(super) fn depths(&self, files: &[DataFile], hidden: &[Pattern]) -> Vec<(usize, Depth)> {
        let bytes: u64 = files.iter().map(|file| file.stamp.bytes()).sum();
        let are_few = files.len() <= limits::FEW_FILES && bytes <= limits::FEW_FILES_BYTES;
        let depth = |file: &DataFile| {
            let may_hide = hidden.iter().any(|pattern| could_match(pattern, file));
            let is_json = matches!(Format::of(&file.path), Some(Format::Json | Format::JsonLines));
            let is_needed = (may_hide && is_json)
                || (self.all_rows_if_few && (are_few || !file.is_in_folder))
                || self.tables.iter().any(|table| file.could_have(table));
            if is_needed && !is_hidden(file, hidden) {
                return Some(Depth::Rows);
            }
            (self.all_outlines || may_hide).then_some(Depth::Outline)
        };
        files.iter().enumerate().filter_map(|(index, file)| Some((index, depth(file)?))).collect()
    }
}

/// A table's name changes as files and sheets come and go. So a pattern covers it under any name that it could have.
pub(super) fn covers(pattern: &Pattern, file: &DataFile, table: &CopiedTable) -> bool {
    let names_sheet = |name: &String| {
        let with_sheet = |separator| Some(format!("{name}{separator}{}", composed(table.sheet.as_ref()?)));
        SHEET_SEPARATORS.into_iter().filter_map(with_sheet).any(|name| pattern.matches_table(&name))
    };
    file.possible_names.iter().any(|name| pattern.matches_table(name) || names_sheet(name))
}

/// Whether [`covers`] could be true for a table of a file that has not been read.
pub(super) fn could_match(pattern: &Pattern, file: &DataFile) -> bool {
    let could_name_sheet = |name: &String| {
        SHEET_SEPARATORS.iter().any(|separator| pattern.could_match_table_from(&format!("{name}{separator}")))
    };
    !file.is_in_folder
        || file
            .possible_names
            .iter()
            .any(|name| pattern.matches_table(name) || (file.is_workbook() && could_name_sheet(name)))
}

pub(super) fn is_hidden(file: &DataFile, hidden: &[Pattern]) -> bool {
    hidden.iter().any(|pattern| file.possible_names.iter().any(|name| pattern.hides_table(name)))
}
