//! `set`, `rm`, `erase` and `mv`.

use std::collections::BTreeSet;
use std::io::{IsTerminal, Read};

use engine::limits::VALUE_BYTES;
use engine::memory::{self, Purged, Set, Value};
use engine::{Kind, Result, fail};
use serde_json::json;

use super::session::{Need, Session};
use crate::cli::arguments::StoreFlags;
use crate::cli::output::Output;
use crate::wording;

pub fn set(flags: &StoreFlags, key: String, text: Option<String>, ttl_seconds: Option<f64>) -> Result<()> {
    let value = match text {
        Some(text) => text.into(),
        None => read_stdin(&Output::new(flags.json), "value")?,
    };
    let request = Set { key: key.clone(), value, ttl_seconds, if_revision: None, append: false };
    flags.with_store(Need::Create, async |session| {
        let stored = memory::set(&session.call, request).await?;
        session.warn_of(&key).await;
        let sentence = if stored.created {
            format!("Stored {key:?}.")
        } else {
            format!("Replaced {key:?}.{}", session.how_to_undo(&key))
        };
        session
            .output
            .report(&json!({"key": key, "revision": stored.revision, "created": stored.created}), &sentence)
    })
}

/// All of stdin: as text if it is UTF-8, and otherwise as a blob.
fn read_stdin(output: &Output, what: &str) -> Result<Value> {
    if std::io::stdin().is_terminal() {
        let end = if cfg!(windows) { "Ctrl-Z" } else { "Ctrl-D" };
        output.remark(&format!("Type or paste the {what}, then {end} on a line of its own."));
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(VALUE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > VALUE_BYTES {
        fail!(TooLarge, "stdin has more than the limit of 1 MiB; split it over several keys");
    }
    Ok(String::from_utf8(bytes).map_or_else(|error| Value::Blob(error.into_bytes()), Value::from))
}

pub async fn remove(session: &Session<'_>, name: String) -> Result<()> {
    let call = &session.call;
    let (count, undo) = if name.ends_with('/') {
        let before = memory::revision(call).await?;
        (memory::delete_all(call, name.clone()).await?, session.how_to_rewind(&name, before))
    } else {
        (memory::delete(call, name.clone(), None).await?.into(), session.how_to_undo(&name))
    };
    if count == 0 {
        return Err(session.not_found(&name).await?);
    }
    session.output.report(&json!({"count": count}), &format!("Deleted {}.{undo}", removed(&name, count)))
}

pub async fn purge(session: &Session<'_>, name: String) -> Result<()> {
    let call = &session.call;
    let Purged { count, warning } = if name.ends_with('/') {
        memory::purge_folder(call, name.clone()).await?
    } else {
        memory::purge(call, name.clone(), None).await?
    };
    memory::finish_purges(call).await?;
    let (mut result, mut sentence) =
        (json!({"count": count}), format!("Erased {}, history included.", removed(&name, count)));
    match warning {
        None if count == 0 => return Err(session.not_found(&name).await?),
        Some(warning) if count == 0 => fail!(NotFound, "there is no {name:?}. {warning}"),
        Some(warning) => {
            sentence += &format!(" {warning}");
            result["warning"] = warning.into();
        }
        None => {}
    }
    session.output.report(&result, &sentence)
}

pub fn erase(flags: &StoreFlags, text: Option<String>, folder: String, dry_run: bool) -> Result<()> {
    let text = match text {
        Some(text) => text,
        // A shell or an editor adds the line end, and perhaps a byte order mark.
        None => match read_stdin(&Output::new(flags.json), "text")?.into_text() {
            Ok(text) => text.trim_start_matches('\u{feff}').trim().to_owned(),
            Err(_) => fail!(Invalid, "stdin is not UTF-8 text; save it as UTF-8"),
        },
    };
    flags.with_store(if dry_run { Need::Read } else { Need::Change }, async |session| {
        let keys = memory::erase(&session.call, &text, folder.clone(), dry_run).await?;
        let list = |keys: &BTreeSet<String>| {
            keys.iter().map(|key| format!("\n  {}", wording::name(key))).collect::<String>()
        };
        if !folder.is_empty() {
            let mut elsewhere = memory::erase(&session.call, &text, String::new(), true).await?;
            elsewhere.retain(|key| !key.starts_with(&folder));
            if !elsewhere.is_empty() {
                session.output.remark(&format!("It stays outside {folder:?}, in:{}", list(&elsewhere)));
            }
        }
        if keys.is_empty() {
            let place = if folder.is_empty() { String::new() } else { format!(" in {folder:?}") };
            fail!(NotFound, "no entry or version{place} has that text; give it exactly, in the same case");
        }
        let (verb, count) =
            (if dry_run { "Would erase" } else { "Erased" }, wording::entries(keys.len() as u64));
        let sentence = format!("{verb} it from {count}, history included:{}", list(&keys));
        session.output.report(&json!({"count": keys.len(), "keys": keys}), &sentence)
    })
}

fn removed(name: &str, count: usize) -> String {
    if name.ends_with('/') {
        format!("{} in {name:?}", wording::entries(count as u64))
    } else {
        format!("{name:?}")
    }
}

pub async fn move_keys(session: &Session<'_>, from: String, to: String) -> Result<()> {
    let moved = match memory::move_keys(&session.call, from.clone(), to.clone()).await {
        Err(failure) if failure.kind == Kind::NotFound => return Err(session.not_found(&from).await?),
        moved => moved?,
    };
    session.warn_of(&to).await;
    let sentence = format!("Moved {} from {from:?} to {to:?}.", wording::entries(moved as u64));
    session.output.report(&json!({"moved": moved}), &sentence)
}
