//! A data file, and what a copy holds of it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::database_file::Stamp;

/// What joins a workbook's name to a sheet's. The slash is used only if the name would belong to another file.
pub const SHEET_SEPARATORS: [char; 2] = ['_', '/'];

#[derive(Serialize, Deserialize, Clone, PartialEq)]
pub struct DataFile {
    pub path: PathBuf,
    pub stamp: Stamp,
    /// The name of its table. The tables of a workbook in a folder start with it.
    pub name: String,
    /// Every name that it could get, as other files come and go.
    pub possible_names: Vec<String>,
    /// The sheets of a workbook that is not in a folder keep their own names.
    pub is_in_folder: bool,
}

impl DataFile {
    /// SQLite keeps one prefix for its own tables.
    pub fn allowed_name(name: &str) -> String {
        let is_reserved =
            name.to_ascii_lowercase().starts_with("sqlite_") || name.eq_ignore_ascii_case("sqlite");
        if is_reserved { format!("_{name}") } else { name.to_owned() }
    }

    pub fn is_workbook(&self) -> bool {
        Format::of(&self.path) == Some(Format::Workbook)
    }

    /// Whether a table with this name could be one of the file's.
    pub fn could_have(&self, table: &str) -> bool {
        let is_sheet = || self.is_workbook() && table[self.name.len()..].starts_with(SHEET_SEPARATORS);
        !self.is_in_folder
            || (table.get(..self.name.len()).is_some_and(|start| start.eq_ignore_ascii_case(&self.name))
                && (table.len() == self.name.len() || is_sheet()))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Tsv,
    Workbook,
    Json,
    JsonLines,
    Parquet,
}

impl Format {
    /// Goes by the extension alone, so that listing a folder opens no file.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Workbook,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }
}

/// How much of a file is read.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    /// Only its start, for the names of its tables and columns. The copy gets placeholders with no rows.
    Outline,
    Rows,
}

/// What a copy holds of one file.
#[derive(Serialize, Deserialize, Clone)]
pub struct Entry {
    pub file: DataFile,
    pub depth: Depth,
    pub tables: Vec<CopiedTable>,
}

#[derive(Serialize, Deserialize, Clone)]
pub struct CopiedTable {
    pub name: String,
    pub sheet: Option<String>,
    /// What was passed over or guessed, each with its column if it is about one. The schema has these too.
    pub doubts: Vec<(Option<String>, String)>,
}
