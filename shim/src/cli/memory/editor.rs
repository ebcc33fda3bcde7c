//! `edit`. Whatever goes wrong once the editor has saved, the user's file is kept.

use std::path::Path;
use std::process::{Command, Stdio};

use engine::memory::editing::{self, Original, Saved};
use engine::{Context, Failure, Kind, Result, fail, failure};
use serde_json::json;

use super::session::Need;
use crate::cli::arguments::StoreFlags;
use crate::cli::output::{Output, for_shell};

/// The store is open only before and after the editor runs, and is created only to store something.
pub fn edit(flags: &StoreFlags, key: &str) -> Result<()> {
    let original =
        match flags.with_store(Need::Read, async |session| editing::original(&session.call, key).await) {
            Err(failure) if failure.kind == Kind::NotFound => Original::default(),
            original => original?,
        };

    // Editors leave swap files and backups beside a file, so it gets a private folder.
    let folder = private_folder()?;
    let path = folder.path().join("entry.md");
    std::fs::write(&path, &original.text)?;
    let _interrupts = catch_ctrl_c()?;
    let editing = run_editor(&path, flags.json);
    let saved = std::fs::read(&path).context("nothing was changed, as the editor's file cannot be read")?;
    let output = Output::new(flags.json);
    let report = |revision, changed, sentence: &str| {
        output.report(&json!({"key": key, "revision": revision, "changed": changed}), sentence)
    };
    match editing.and_then(|()| store(flags, key, &original, &saved)) {
        Ok(Saved::AsTyped(revision)) => report(revision, true, &format!("Saved {key:?}.")),
        Ok(Saved::Merged(revision)) => {
            report(revision, true, &format!("Saved {key:?}, together with a change that was made meanwhile."))
        }
        Ok(Saved::Unchanged(revision)) => {
            report(revision, false, "Nothing changed.")?;
            output.remark(
                "If your editor is still open, copy your text, and make it wait: EDITOR='code --wait'",
            );
            Ok(())
        }
        Err(failure) if saved == original.text.as_bytes() => Err(failure),
        Err(failure) => {
            let _kept = folder.keep();
            Err(with_recovery_advice(flags, failure, key, &path))
        }
    }
}

/// Ignores Ctrl-C while the result is held. It reaches this process too, but is meant for the editor.
fn catch_ctrl_c() -> std::io::Result<impl Sized> {
    let runtime = crate::cli::runtime()?;
    let _context = runtime.enter();
    #[cfg(unix)]
    return tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
    #[cfg(windows)]
    return tokio::signal::windows::ctrl_c();
}

fn private_folder() -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("sqlite-kv-edit-").tempdir()
}

/// The variable is a command line, such as `code --wait`, so the shell reads it.
fn run_editor(path: &Path, keep_stdout_clean: bool) -> Result<()> {
    let named = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()));
    let editor = named.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let stdout = if keep_stdout_clean { std::io::stderr().into() } else { Stdio::inherit() };
    #[cfg(unix)]
    let status = Command::new("sh")
        .args(["-c", &format!("trap : INT; {editor} \"$1\""), "sh"])
        .arg(path)
        .stdout(stdout)
        .status();
    #[cfg(windows)]
    let status = {
        let line = format!("/S /C \"{editor} \"{}\"\"", path.display());
        std::os::windows::process::CommandExt::raw_arg(&mut Command::new("cmd"), line).stdout(stdout).status()
    };
    match status.context("cannot start the editor")? {
        status if status.success() => Ok(()),
        status => fail!(
            Unavailable,
            "nothing was stored, as `{editor}` failed ({status}); EDITOR names the editor to use"
        ),
    }
}

fn store(flags: &StoreFlags, key: &str, original: &Original, saved: &[u8]) -> Result<Saved> {
    let Ok(mut text) = str::from_utf8(saved) else {
        fail!(Invalid, "nothing was stored, as the file is not UTF-8");
    };
    // Most editors add a final line end. Remove it unless the original had one.
    if !original.text.ends_with(['\r', '\n']) {
        text = text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text);
    }
    if text == original.text {
        return Ok(Saved::Unchanged(original.revision));
    }
    flags.with_store(Need::Create, async |session| {
        let saved = editing::save(&session.call, key.to_owned(), original.revision, text.to_owned()).await?;
        session.warn_of(key).await;
        Ok(saved)
    })
}

fn with_recovery_advice(flags: &StoreFlags, failure: Failure, key: &str, path: &Path) -> Failure {
    let path = path.display().to_string();
    if failure.kind != Kind::Stale {
        return Failure { message: format!("{failure}\nYour text is in {path}"), ..failure };
    }
    failure!(
        Stale,
        "{key:?} changed while you were editing it, and keeps that change.\nYour text is in {path}\n  \
         To see the other change: {}\n  To store your text:      {} < {}",
        flags.shell_command("log", key, &[]),
        flags.shell_command("set", key, &[]),
        for_shell(&path)
    )
}
