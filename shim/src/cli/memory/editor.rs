//! `edit`. Whatever goes wrong once the editor has saved, the user's file is kept.

use std::path::Path;
use std::process::Command;

use engine::memory::{self, Value, typed};
use engine::{Context, Failure, Kind, Result, fail, failure};
use serde_json::json;

use super::{Session, output};

pub async fn edit(session: &Session<'_>, key: String) -> Result<()> {
    let entry = memory::get(&session.call, key.clone()).await?;
    let (revision, original) = entry.map_or((0, None), |entry| (entry.revision, Some(entry.value)));
    let Some(text) = original.as_ref().map_or(Some("".into()), typed::editable) else {
        fail!(
            Invalid,
            "{key:?} is not plain text; write it to a file with `get`, and store it again with `set`"
        );
    };

    // Editors leave swap files and backups beside a file, so it gets a private folder.
    let folder = private_folder()?;
    let path = folder.path().join("entry.md");
    std::fs::write(&path, text.as_bytes())?;
    let editing = run_editor(&path);
    let saved = std::fs::read(&path).context("nothing was changed, as the editor's file cannot be read")?;
    let outcome = match editing {
        Ok(()) => store(session, &key, revision, original.as_ref(), &saved).await,
        Err(failure) => Err(failure),
    };
    match outcome {
        Ok(Some(revision)) => session
            .output
            .report(&json!({"key": key, "revision": revision, "changed": true}), &format!("Saved {key:?}.")),
        Ok(None) => session
            .output
            .report(&json!({"key": key, "revision": revision, "changed": false}), "Nothing changed."),
        Err(failure) if saved == text.as_bytes() => Err(failure),
        Err(failure) => {
            let _kept = folder.keep();
            Err(with_way_back(session, failure, &key, &path))
        }
    }
}

fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("sqlite-kv-edit-").tempdir()
}

/// The variable is a command line, such as `code --wait`, so the shell reads it.
fn run_editor(path: &Path) -> Result<()> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    let editor = named.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    #[cfg(unix)]
    let status = Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(path).status();
    #[cfg(windows)]
    let status = {
        let line = format!("/S /C \"{editor} \"{}\"\"", path.display());
        std::os::windows::process::CommandExt::raw_arg(&mut Command::new("cmd"), line).status()
    };
    match status.context("cannot start the editor")? {
        status if status.success() => Ok(()),
        status => fail!(
            Unavailable,
            "nothing was stored, as `{editor}` failed ({status}); EDITOR names the editor to use"
        ),
    }
}

/// The new revision, or `None` if the value is as it was.
async fn store(
    session: &Session<'_>,
    key: &str,
    revision: i64,
    original: Option<&Value>,
    saved: &[u8],
) -> Result<Option<i64>> {
    let Ok(mut text) = str::from_utf8(saved) else {
        fail!(Invalid, "nothing was stored, as the file is not UTF-8");
    };
    // Most editors end the last line, whether or not it was.
    if !original.and_then(Value::as_text).is_some_and(|text| text.ends_with(['\r', '\n'])) {
        text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
    }
    let value = typed::edited(original, text)?;
    if original.map_or(text.is_empty(), |original| *original == value) {
        return Ok(None);
    }
    memory::revise(&session.call, key.to_owned(), revision, value).await.map(Some)
}

fn with_way_back(session: &Session, failure: Failure, key: &str, path: &Path) -> Failure {
    let path = path.display().to_string();
    if failure.kind != Kind::Conflict {
        return Failure { message: format!("{failure}\nYour text is in {path}"), ..failure };
    }
    failure!(
        Conflict,
        "{key:?} changed while you were editing it, and keeps that change.\nYour text is in {path}\n  \
         To see the other change: {}\n  To store your text:      {} < {}",
        session.command(&["log", key]),
        session.command(&["set", key]),
        output::for_shell(&path)
    )
}
