//! The command line as typed. `resolve` turns it into settings.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Args, Parser, Subcommand};

use crate::clients::{Client, DEFAULT_ENTRY_NAME};

/// Durable memory and safe SQL for AI clients, over MCP.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set up a client for your account: the server's entry, the hooks that show notes, and approvals
    Connect {
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
        /// Take out what `connect` put in. The notes stay
        #[arg(long)]
        remove: bool,
        #[command(flatten)]
        entry: ClientEntry,
    },
    /// Run one SELECT on SQLite files, data files or folders, and check it. Warnings go to stderr
    Query(QueryArguments),
    #[command(flatten)]
    Memory(MemoryCommand),
    /// See and correct what is remembered, in your browser
    Open {
        /// Only print the address
        #[arg(long)]
        no_browser: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Print the notes that a conversation in this folder starts with
    Brief(RecallFlags),
    /// For clients: read an event on stdin, and print the notes for the model
    Hook(RecallFlags),
    /// Make, list and revoke API keys
    Keys {
        #[command(subcommand)]
        command: KeysCommand,
        /// [default: sqlite-kv/keys.json in your data folder]
        #[arg(long, value_name = "FILE", env = "SQLITE_KV_KEYS", global = true)]
        keys: Option<PathBuf>,
    },
    /// Print a client's entry for a server with these options, to add by hand
    Config(ClientEntry),
    /// Turn search by meaning on or off. It uses a small local model, and no text leaves this machine
    Meaning {
        #[command(subcommand)]
        command: MeaningCommand,
        /// The store to index, or to report on [default: sqlite-kv/store.db in your data folder]
        #[arg(long, value_name = "STORE", env = "SQLITE_KV_DB", global = true, value_parser = NonEmptyStringValueParser::new())]
        db: Option<String>,
    },
    /// Runs queries for the server that started it.
    #[command(hide = true)]
    Worker,
    /// Runs the model for the server that started it.
    #[command(hide = true)]
    MeaningWorker,
}

#[derive(Args)]
pub struct QueryArguments {
    #[arg(value_parser = sql_text, allow_hyphen_values = true)]
    pub sql: String,
    /// A bare table name belongs to the first [default: the store]
    #[arg(value_name = "[NAME=]DATABASE", env = "SQLITE_KV_DATABASE", value_parser = NonEmptyStringValueParser::new())]
    pub databases: Vec<String>,
    /// Print the whole answer as JSON
    #[arg(long)]
    pub json: bool,
    /// Save all the rows in a new .csv, .xlsx or .jsonl file
    #[arg(long, short, value_name = "FILE", conflicts_with = "json")]
    pub output: Option<PathBuf>,
    /// The store to query if no DATABASE is given [default: sqlite-kv/store.db in your data folder]
    #[arg(long, value_name = "STORE", env = "SQLITE_KV_DB", value_parser = NonEmptyStringValueParser::new())]
    pub db: Option<String>,
}

fn sql_text(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("give one SELECT statement"),
        _ if std::path::Path::new(text).exists() => Err("give the SQL first, and then the files"),
        _ => Ok(text.into()),
    }
}

#[derive(Args)]
pub struct ClientEntry {
    pub client: Client,
    /// The entry's name. Give each server that one client uses a name of its own
    #[arg(long, default_value = DEFAULT_ENTRY_NAME, value_parser = NonEmptyStringValueParser::new())]
    pub name: String,
    #[command(flatten)]
    pub options: Box<Options>,
}

#[derive(Subcommand)]
pub enum MeaningCommand {
    /// Get the model (24 MB) once, and index the store. Running servers use it at once
    On {
        /// A copy of Xenova/all-MiniLM-L6-v2 to use [default: download it from Hugging Face, or HF_ENDPOINT]
        #[arg(long, value_name = "FOLDER")]
        from: Option<PathBuf>,
    },
    /// Remove the model, so that every server searches by words alone
    Off,
    /// Say whether it is on, and how much of the store is left to index
    Status,
}

#[derive(Subcommand)]
pub enum KeysCommand {
    /// Print a new key, once
    Add {
        name: String,
        /// It can use no tool that writes
        #[arg(long)]
        read_only: bool,
        /// Requests a minute
        #[arg(long, value_name = "PER_MINUTE", default_value = "600")]
        rate: NonZeroU32,
        /// It can use only this folder of the store, such as work/; may be repeated
        #[arg(long, value_name = "FOLDER", value_delimiter = ',')]
        prefix: Vec<String>,
        /// It can use only the database with this name; may be repeated
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        database: Vec<String>,
        /// Keep a table or a column from it, as [DATABASE:]TABLE[.COLUMN] with *; may be repeated
        #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
        hide: Vec<String>,
    },
    /// Show each key's name, rights, rate and restrictions
    List,
    /// Stop a key from working, on running servers too
    Revoke { name: String },
}

#[derive(Args)]
pub struct Options {
    /// SQLite, CSV, Excel, JSON or Parquet files, or folders, to answer questions about. They are only read. The first is the default
    #[arg(value_name = "[NAME=]DATABASE", env = "SQLITE_KV_DATABASE", value_parser = NonEmptyStringValueParser::new())]
    pub databases: Vec<String>,

    /// The one file that the server writes [default: sqlite-kv/store.db in your data folder]
    #[arg(long, value_name = "STORE", env = "SQLITE_KV_DB", value_parser = NonEmptyStringValueParser::new())]
    pub db: Option<String>,

    /// Let the model save a query's rows as new files in this folder
    #[arg(long, value_name = "FOLDER", env = "SQLITE_KV_SAVE_TO")]
    pub save_to: Option<PathBuf>,

    /// Offer no tool that writes
    #[arg(long, env = "SQLITE_KV_READ_ONLY", value_parser = BoolishValueParser::new())]
    pub read_only: bool,

    /// Use only this folder of the store, such as work/; may be repeated
    #[arg(long, value_name = "FOLDER", env = "SQLITE_KV_PREFIX", value_delimiter = ',')]
    pub prefix: Vec<String>,

    /// Keep a table or a column from every caller, as [DATABASE:]TABLE[.COLUMN] with *; may be repeated
    #[arg(long, value_name = "PATTERN", env = "SQLITE_KV_HIDE", value_delimiter = ',')]
    pub hide: Vec<String>,

    /// Load the kv extension from this file, in place of the built-in one
    #[arg(long, value_name = "LIBKV", env = "SQLITE_KV_EXTENSION")]
    pub extension: Option<PathBuf>,

    /// Another SQLite extension that a DATABASE needs; may be repeated
    #[arg(long, value_name = "LIBRARY", env = "SQLITE_KV_LOAD")]
    pub load: Vec<PathBuf>,

    /// How long one call may take
    #[arg(long, value_name = "SECONDS", env = "SQLITE_KV_TIMEOUT", default_value_t = DEFAULT_TIMEOUT, value_parser = timeout_seconds)]
    pub timeout: f64,

    /// The largest result, in bytes of JSON
    #[arg(long, value_name = "N", env = "SQLITE_KV_MAX_BYTES", default_value_t = DEFAULT_MAX_BYTES,
          value_parser = clap::value_parser!(u32).range(500..=8_000_000))]
    pub max_bytes: u32,

    /// An OpenAI-compatible endpoint that writes SQL for questions; its key goes in SQLITE_KV_MODEL_KEY
    #[arg(long, value_name = "URL", env = "SQLITE_KV_MODEL_URL", requires = "model", hide_env_values = true)]
    pub model_url: Option<String>,

    /// The model to ask there
    #[arg(long, value_name = "NAME", env = "SQLITE_KV_MODEL", requires = "model_url")]
    pub model: Option<String>,

    /// Serve HTTP at this address, such as 127.0.0.1:8080, instead of stdio
    #[arg(long, value_name = "ADDRESS", env = "SQLITE_KV_HTTP")]
    pub http: Option<String>,

    /// Ask for no API key; only on a loopback address
    #[arg(long, env = "SQLITE_KV_NO_AUTH", value_parser = BoolishValueParser::new())]
    pub no_auth: bool,

    /// A name by which clients reach the server, or its whole address if that is not https://NAME; may be repeated
    #[arg(long, value_name = "NAME", env = "SQLITE_KV_ALLOW_HOST", value_delimiter = ',')]
    pub allow_host: Vec<String>,

    /// The API keys [default: sqlite-kv/keys.json in your data folder]
    #[arg(long, value_name = "FILE", env = "SQLITE_KV_KEYS")]
    pub keys: Option<PathBuf>,
}

pub const DEFAULT_TIMEOUT: f64 = 30.0;
pub const DEFAULT_MAX_BYTES: u32 = 32_000;

fn timeout_seconds(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(seconds @ 0.001..=86_400.0) => Ok(seconds),
        _ => Err("give seconds, from 0.001 to 86400"),
    }
}

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// List what is remembered
    Ls {
        folder: Option<String>,
        /// List every key. On a terminal, a long list otherwise has one line for each folder
        #[arg(long, short)]
        all: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Print a value. A file or a pipe gets its exact bytes
    Get {
        key: String,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Store a value
    Set {
        key: String,
        /// [default: all of stdin]
        #[arg(allow_hyphen_values = true)]
        value: Option<String>,
        /// Forget it after this long
        #[arg(long, value_name = "SECONDS", value_parser = ttl_seconds)]
        ttl: Option<f64>,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Change a value in the editor that VISUAL or EDITOR names
    Edit {
        key: String,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Delete a key, or a folder such as notes/
    Rm {
        #[arg(value_name = "KEY|FOLDER")]
        name: String,
        /// Erase its history too. This cannot be undone
        #[arg(long)]
        purge: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Replace a text, such as a password, with [erased] in every note, and drop the versions that held it
    Erase {
        /// [default: stdin, which keeps it out of your shell's history]
        text: Option<String>,
        /// Erase it only in this folder
        #[arg(long, value_name = "FOLDER")]
        prefix: Option<String>,
        /// Only show which entries have it
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// List notes that may repeat or contradict each other, hold a credential, or be out of date
    Review {
        folder: Option<String>,
        /// The most pairs to show
        #[arg(long, short = 'n', value_name = "N", default_value = "100")]
        limit: NonZeroUsize,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Move a key or a folder, with its history
    Mv {
        from: String,
        to: String,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Find entries
    Search {
        #[arg(required = true)]
        words: Vec<String>,
        /// Look only in this folder
        #[arg(long, value_name = "FOLDER")]
        prefix: Option<String>,
        /// The most matches to show
        #[arg(long, short = 'n', value_name = "N", default_value = "10")]
        limit: NonZeroUsize,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Show who changed what, or how one key changed, newest first
    Log {
        #[arg(value_name = "KEY|FOLDER")]
        name: Option<String>,
        /// Show only this author's changes
        #[arg(long, value_name = "AUTHOR")]
        by: Option<String>,
        /// The most changes to show
        #[arg(long, short = 'n', value_name = "N", default_value = "50")]
        limit: NonZeroUsize,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Undo the last change to a key, or put a folder back as it was
    Undo {
        /// "" is the whole store
        #[arg(value_name = "KEY|FOLDER")]
        name: String,
        /// Such as 120, "10 minutes ago" or 2026-03-01T09:30:00Z. Keys made since then are removed
        #[arg(long, value_name = "TIME|REVISION")]
        as_of: Option<String>,
        /// Take out only this author's changes, and keep everyone else's
        #[arg(long, value_name = "AUTHOR", requires = "as_of", value_parser = NonEmptyStringValueParser::new())]
        by: Option<String>,
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Keep the store and a folder of Markdown files in step, for another machine or your editor
    Sync {
        /// A folder on the disk, which git, Syncthing or Dropbox may carry
        folder: PathBuf,
        /// Sync only this folder of the store
        #[arg(long, value_name = "FOLDER")]
        prefix: Option<String>,
        /// The folder is a git repository: also fetch, merge, commit and push
        #[arg(long)]
        git: bool,
        /// List what would change, and change nothing. Nothing is fetched.
        #[arg(long)]
        dry_run: bool,
        /// Take the folder as it is, even if it has lost most of its notes or has text that was purged
        #[arg(long)]
        force: bool,
        /// Merge as for the first time, so each side gets back what only the other has
        #[arg(long, conflicts_with_all = ["force", "dry_run"])]
        anew: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Write the entries to a folder of Markdown files, or to a .jsonl file
    Export {
        path: PathBuf,
        /// Export only this folder
        #[arg(long, value_name = "FOLDER")]
        prefix: Option<String>,
        /// Also replace or remove exported files that have been edited since
        #[arg(long)]
        overwrite: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
    /// Read an export, a folder of notes, one note, or the reference server's memory.jsonl
    Import {
        path: PathBuf,
        /// Also read notes of over 1 MiB and lines of over 16 MiB, whatever memory that takes
        #[arg(long)]
        any_size: bool,
        /// Put the keys in this folder
        #[arg(long, value_name = "FOLDER")]
        prefix: Option<String>,
        /// Replace the values that differ
        #[arg(long)]
        overwrite: bool,
        /// Only show what would be imported
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        flags: StoreFlags,
    },
}

#[derive(Args, Clone)]
pub struct StoreFlags {
    /// [default: sqlite-kv/store.db in your data folder]
    #[arg(long, value_name = "STORE", env = "SQLITE_KV_DB", value_parser = NonEmptyStringValueParser::new())]
    pub db: Option<String>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct RecallFlags {
    /// [default: sqlite-kv/store.db in your data folder]
    #[arg(long, value_name = "STORE", env = "SQLITE_KV_DB", value_parser = NonEmptyStringValueParser::new())]
    pub db: Option<String>,
    /// Use only this folder of the store, such as work/; may be repeated
    #[arg(long, value_name = "FOLDER", env = "SQLITE_KV_PREFIX", value_delimiter = ',')]
    pub prefix: Vec<String>,
}

fn ttl_seconds(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds.is_finite() && seconds > 0.0 => Ok(seconds),
        _ => Err("give a number above 0"),
    }
}
