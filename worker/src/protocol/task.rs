//! The tasks that a worker can do, and their answers.

use std::path::{Path, PathBuf};

use analysis::schema::Notes;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::cell::Cell;
use crate::base::cursor::PageRequest;
use crate::base::params::Params;
use crate::base::source::Pattern;
use crate::data_files::copy::{Update, Updated};
use crate::hiding::Names;

/// The engine and the worker both take the type of an answer from here, so they cannot disagree.
pub trait Task: Clone + Into<AnyTask> {
    type Answer: Serialize + DeserializeOwned;
}

/// For each `Name { fields } -> Answer`, defines a struct, its [`Task`], and its variant of [`AnyTask`].
macro_rules! tasks {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $answer:ty;)*) => {
        /// A task as it goes down the pipe.
        #[derive(Serialize, Deserialize)]
        pub enum AnyTask {
            $($name($name)),*
        }
        $(
            $(#[$doc])*
            #[derive(Serialize, Deserialize, Clone)]
            pub struct $name {
                $(pub $field: $type),*
            }

            impl Task for $name {
                type Answer = $answer;
            }

            impl From<$name> for AnyTask {
                fn from(task: $name) -> Self {
                    Self::$name(task)
                }
            }
        )*
    };
}

tasks! {
    /// Reads one page of a query's rows, and checks the query.
    Rows { query: Query } -> Page;
    /// Like [`Rows`], and also restates the query in words. The checks may use the question.
    RestatedRows { query: Query, question: Option<String> } -> Restated;
    /// Writes all of a query's rows to the new file `draft`, and checks the query.
    Save { query: Query, format: SaveFormat, draft: PathBuf } -> Saved;
    /// Explains and checks a statement without running it.
    Explain { sql: String } -> Explained;
    /// Only compiles a statement, to see whether it fails.
    Prepare { sql: String } -> ();
    /// Describes the database.
    Describe { tables: Vec<String>, question: Option<String>, notes: Notes } -> analysis::Overview;
    /// Gathers what a model needs in order to write SQL for a question.
    GatherContext { question: String, notes: Notes } -> analysis::context::Context;
    /// Like [`GatherContext`], as the text of a prompt.
    WritePrompt { question: String, notes: Notes } -> String;
    /// Lists the tables whose names, columns or notes fit a question, best first.
    RankTables { question: String, notes: Notes } -> Vec<String>;
    /// Scores how well the database fits a question, so that it can be compared with others.
    Fit { question: String, notes: Notes, with_values: bool } -> f64;
    /// Says what is wrong with the `TABLE` or `TABLE/COLUMN` of a note's key, if anything is.
    CheckNotePath { path: String } -> Option<String>;
    /// Tells for each pattern whether it matches a table or a column.
    MatchPatterns { patterns: Vec<Pattern> } -> Vec<bool>;
    /// Lists the hidden names and the visible ones.
    ListNames {} -> Names;
    /// Lists the database's tables and views that the SQL mentions.
    MentionedTables { sql: String } -> Vec<String>;
    /// Reads data files into their copy. The request has no source.
    UpdateCopy { update: Update } -> Updated;
}

impl AnyTask {
    /// The caller's SQL, if the task compiles any.
    pub fn sql(&self) -> Option<&str> {
        match self {
            Self::Rows(Rows { query })
            | Self::RestatedRows(RestatedRows { query, .. })
            | Self::Save(Save { query, .. }) => Some(&query.sql),
            Self::Explain(Explain { sql }) | Self::Prepare(Prepare { sql }) => Some(sql),
            _ => None,
        }
    }
}

#[derive(Serialize, Deserialize, Clone)]
pub struct Query {
    pub sql: String,
    pub params: Option<Params>,
    pub page: PageRequest,
}

#[derive(Serialize, Deserialize, JsonSchema, Default)]
pub struct Page {
    pub columns: Vec<String>,
    // The engine only passes the rows on, so it does not parse them.
    #[schemars(with = "Vec<Vec<Cell>>")]
    pub rows: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Copy)]
pub enum SaveFormat {
    Csv,
    Xlsx,
    JsonLines,
}

impl SaveFormat {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Some(Self::Csv),
            "xlsx" => Some(Self::Xlsx),
            "jsonl" => Some(Self::JsonLines),
            _ => None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub rows: u64,
    /// How the file differs from the rows, if it does.
    pub remark: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Restated {
    pub restatement: String,
    pub page: Page,
}

#[derive(Serialize, Deserialize, JsonSchema, Default)]
pub struct Explained {
    pub explanation: String,
    pub tables: Vec<String>,
    pub plan: Vec<String>,
}
