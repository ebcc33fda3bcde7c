//! `ls`, `get` and `search`.

use engine::memory::{self, Browse, Child, Value};
use engine::text::shortened;
use engine::{Result, embedding, fail};
use serde_json::json;

use super::session::Session;
use crate::cli::output;
use crate::wording;

/// On a terminal, a list of more keys than this has one line for each folder.
const SHORT_LIST: usize = 100;

const KEYS_AT_ONCE: usize = 1000;

const PREVIEW_CHARS: usize = 60;

pub async fn list(session: &Session<'_>, folder: String, all: bool) -> Result<()> {
    let Session { call, output, .. } = session;
    let count = memory::first_keys(call, folder.clone(), SHORT_LIST + 1).await?.len();
    if count == 0 {
        output.remark(&why_empty(session, &folder).await?);
    }
    let collapse_folders = count > SHORT_LIST && output.is_terminal && !output.is_json && !all;
    let (mut from, mut separator) = (None, "[\n");
    loop {
        let request = Browse { folder: folder.clone(), collapse_folders, from, limit: KEYS_AT_ONCE };
        let page = memory::browse(call, request).await?;
        if output.is_json {
            let mut items = Vec::new();
            for child in &page.children {
                items.extend(std::mem::replace(&mut separator, ",\n").as_bytes());
                items.extend(output::json(child)?);
            }
            output.bytes(&items)?;
        } else {
            output.table(&page.children.iter().map(row).collect::<Vec<_>>())?;
        }
        from = page.next;
        if from.is_none() || output.is_closed() {
            break;
        }
    }
    if output.is_json {
        output.line(if separator == "[\n" { "[]" } else { "\n]" })?;
    }
    Ok(())
}

async fn why_empty(session: &Session<'_>, folder: &str) -> Result<String> {
    let Some(key) = folder.strip_suffix('/') else { return Ok("Nothing is remembered yet.".into()) };
    if memory::first_keys(&session.call, key.to_owned(), 1).await? == [key] {
        return Ok(format!(
            "{key:?} is a key, not a folder. To read it: {}",
            session.flags.shell_command("get", key, &[])
        ));
    }
    Ok(format!("There is nothing in {folder:?}."))
}

fn row(child: &Child) -> [String; 2] {
    match child {
        Child::Folder { prefix, count } => {
            [wording::name(prefix), format!("({})", wording::entries(*count as u64))]
        }
        Child::Entry { key, preview, .. } => {
            [wording::name(key), shortened(&wording::preview(preview), PREVIEW_CHARS)]
        }
    }
}

pub async fn get(session: &Session<'_>, key: String) -> Result<()> {
    let output = &session.output;
    let Some(entry) = memory::get_whole(&session.call, key.clone()).await? else {
        return Err(session.not_found(&key).await?);
    };
    if output.is_json {
        return output.json(&json!({
            "key": key,
            "value": entry.value.to_cell(),
            "revision": entry.revision,
            "updated_at": entry.updated_at,
            "updated_by": entry.updated_by,
            "expires_at": entry.expires_at,
        }));
    }
    match &entry.value {
        value if output.is_terminal => {
            let text = wording::lines(&value.shown());
            output.line(text.strip_suffix('\n').unwrap_or(&text))
        }
        Value::Text(bytes) | Value::Blob(bytes) => output.bytes(bytes),
        number => output.bytes(number.shown().as_bytes()),
    }
}

pub async fn search(session: &Session<'_>, words: String, folder: String, limit: usize) -> Result<()> {
    let output = &session.output;
    if !session.features.search {
        fail!(
            Refused,
            "search is off in this store; a server turns it on when it starts there, unless it was turned off. \
             `ls` lists the keys"
        );
    }
    let found = memory::search(&session.call, words, folder, Some(limit)).await?;
    match &found.hint {
        Some(hint) if found.limitation.is_some() => output.remark(hint),
        _ if found.matches.is_empty() && !embedding::is_on() => output.remark(&format!(
            "Nothing matched. Try other words, or search by meaning too: {}",
            embedding::TURN_ON_COMMAND
        )),
        _ if found.matches.is_empty() => output.remark("Nothing matched. Try other words."),
        Some(hint) => output.remark(hint),
        None => {}
    }
    if output.is_json {
        return output.json(&found.matches);
    }
    let rows =
        found.matches.iter().map(|found| [wording::name(&found.key), wording::preview(&found.snippet)]);
    output.table(&rows.collect::<Vec<_>>())
}
