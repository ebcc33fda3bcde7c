//! Saves all of a query's rows in a new file.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use analysis::Report;
use analysis::text::shortened;
use schemars::JsonSchema;
use serde::Serialize;
use tempfile::TempPath;
use worker::task::{Save, SaveFormat};
use worker::{Context, Failure, Params, Query, Result, fail, failure};

use super::sql::{self, Author, find_database};
use crate::call::Call;
use crate::workers::Checked;
use crate::{paths, sources};

const NAME_BYTES: usize = 200;

#[derive(Serialize, JsonSchema, Default)]
pub struct SavedResult {
    pub path: String,
    pub rows: u64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub findings: Report,
}

/// The path for a caller's file name, in the folder of `--save-to`.
pub fn path_to_save(call: &Call, name: &str) -> Result<PathBuf> {
    let Some(folder) = &call.engine.options.save_to else {
        fail!(Refused, "this server saves no files; its owner can start it with --save-to FOLDER");
    };
    let is_special = |letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter);
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let is_device = ["con", "prn", "aux", "nul"].contains(&stem.as_str())
        || (stem.len() == 4 && ["com", "lpt"].contains(&stem.trim_end_matches(char::is_numeric)));
    if name.contains(is_special) || name.starts_with(['.', '-', '~']) || name.len() > NAME_BYTES || is_device
    {
        fail!(
            Invalid,
            "{:?} is not a plain file name; give one such as sales-2026.csv, with no folder",
            shortened(name, 80)
        );
    }
    std::fs::create_dir_all(folder).context(format_args!("cannot create {}", folder.display()))?;
    Ok(folder.join(name))
}

/// The file appears whole or not at all, and replaces nothing.
pub async fn save(
    call: &Call<'_>,
    database: Option<&str>,
    sql: &str,
    params: Option<Params>,
    path: &Path,
) -> Result<SavedResult> {
    let Some(format) = SaveFormat::of(path) else {
        fail!(Invalid, "the file's name must end in .csv, .xlsx or .jsonl");
    };
    let exists =
        || failure!(Conflict, "{} exists, and nothing is overwritten; give another name", path.display());
    if path.symlink_metadata().is_ok() {
        return Err(exists());
    }
    let folder = path.parent().unwrap_or(path);
    // The name is only reserved. The worker creates the draft once it has every row.
    let reserved = tempfile::Builder::new().prefix(".sqlite-kv-draft-").tempfile_in(folder);
    let draft = reserved
        .map(|file| file.path().to_owned())
        .context(format_args!("cannot write in {}", folder.display()))?;
    let draft = TempPath::try_from_path(draft)?;

    let query = Query { sql: sources::sql::validated(sql)?, params, page: Default::default() };
    let task = Save { query, format, draft: draft.to_path_buf() };
    let mut result = SavedResult { path: path.display().to_string(), ..SavedResult::default() };
    let mut budget = call.budget();
    let database = find_database(call, database).await?;
    result.notes = sql::notes(call, &database, &task.query.sql, budget).await?;
    budget.spend(&result);
    let Checked { answer, findings } =
        sql::run(call, &database, &task.query.sql, Author::Caller, &task, budget).await?;
    (result.rows, result.findings) = (answer.rows, findings);
    result.findings.warnings.extend(answer.remark);

    let target = path.to_owned();
    let finish = move || {
        paths::sync(&File::options().write(true).open(&draft)?)?;
        draft.persist_noclobber(target).map_err(|refusal| refusal.error)
    };
    match tokio::task::spawn_blocking(finish).await.expect("syncing does not panic") {
        Ok(()) => Ok(result),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(exists()),
        Err(error) => Err(Failure::from(error)).context(format_args!("cannot write {}", path.display())),
    }
}
