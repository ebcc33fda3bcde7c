//! `log` and `undo`.

use engine::memory::{self, Change, Moment, Restore, Restored, Rewind, State, Value, as_folder, is_folder};
use engine::{Kind, Result, fail};
use serde_json::json;
use similar::ChangeTag;

use super::session::Session;
use crate::cli::output::{self, Output};
use crate::difference::DiffLine;
use crate::{difference, wording};

pub async fn log(session: &Session<'_>, name: String, author: Option<String>, limit: usize) -> Result<()> {
    if !is_folder(&name) && log_key(session, &name, &author, limit).await? {
        return Ok(());
    }
    let latest = memory::latest_changes(&session.call, as_folder(&name), author.clone(), None, limit).await?;
    if latest.changes.is_empty() && !is_folder(&name) && !session.has_folder(&name).await? {
        return Err(session.not_found(&name).await?);
    }
    let output = &session.output;
    if latest.is_partial {
        output.remark(wording::ONLY_LAST_WRITES);
    }
    if output.is_json {
        return output.json(&latest.changes);
    }
    output.table(&latest.changes.iter().map(row).collect::<Vec<_>>())?;
    if latest.changes.is_empty() {
        let by = author.map(|author| format!(" by {author:?}")).unwrap_or_default();
        output.remark(&format!("History has no changes{by} there."));
    } else if latest.older.is_some() {
        output.remark("There are earlier changes; --limit shows more.");
    }
    Ok(())
}

fn row(change: &Change) -> [String; 5] {
    let names = [change.moved_from.as_deref(), Some(&change.key), change.moved_to.as_deref()];
    [
        change.revision.to_string(),
        output::time(change.at),
        wording::name(change.author.as_deref().unwrap_or("-")),
        wording::verb(change).into(),
        names.into_iter().flatten().map(wording::name).collect::<Vec<_>>().join(" -> "),
    ]
}

/// Returns false, having printed nothing, if the key has no value and no history.
async fn log_key(session: &Session<'_>, key: &str, author: &Option<String>, limit: usize) -> Result<bool> {
    let output = &session.output;
    let (mut from, mut left, mut as_json) = (None, limit, Vec::new());
    loop {
        let timeline = memory::timeline(&session.call, key.to_owned(), from, left).await?;
        if timeline.newest().is_none() && from.is_none() {
            return Ok(false);
        }
        let is_wanted = |state: &State| {
            author.is_none()
                || state.updated_by == *author
                || (state.was_removed && state.removed_by == *author)
        };
        for (state, replaced) in timeline.steps().filter(|(state, _)| is_wanted(state)) {
            left -= 1;
            if output.is_json {
                as_json.push(json!({
                    "revision": state.revision,
                    "value": state.value.as_ref().map(Value::to_cell),
                    "is_too_large": state.value.is_none(),
                    "updated_at": state.updated_at,
                    "updated_by": state.updated_by,
                    "removed_at": state.ended_at.filter(|_| state.was_removed),
                    "removed_by": state.removed_by.as_ref().filter(|_| state.was_removed),
                    "moved_from": replaced.and_then(|replaced| replaced.moved_from.as_ref()),
                }));
            } else {
                output.line(&step(state, replaced))?;
            }
        }
        from = timeline.older;
        if from.is_none() || left == 0 || output.is_closed() {
            break;
        }
    }
    if output.is_json {
        output.json(&as_json)?;
    } else if from.is_some() && left == 0 {
        output.remark("There are earlier versions; --limit shows more.");
    }
    Ok(true)
}

fn step(state: &State, replaced: Option<&State>) -> String {
    let signature = |time, author: &Option<String>| {
        format!("{}  {}", output::time(time), wording::name(author.as_deref().unwrap_or("-")))
    };
    let mut text = match state.ended_at {
        Some(time) if state.was_removed => format!("removed  {}\n\n", signature(time, &state.removed_by)),
        _ => String::new(),
    };
    text += &format!("revision {}  {}\n", state.revision, signature(state.updated_at, &state.updated_by));
    for line in difference::of_step(state, replaced) {
        let (sign, content) = match line {
            DiffLine::Text(tag, pieces) => (tag, pieces.into_iter().map(|(_, piece)| piece).collect()),
            DiffLine::Remark(remark) => (ChangeTag::Equal, format!("({remark})")),
        };
        text += &format!("  {sign} {content}\n");
    }
    text
}

pub async fn undo(
    session: &Session<'_>,
    name: String,
    as_of: Option<String>,
    author: Option<String>,
    dry_run: bool,
) -> Result<()> {
    let as_of = as_of.map(|text| text.parse::<Moment>()).transpose()?;
    let is_key =
        !is_folder(&name) && memory::timeline(&session.call, name.clone(), None, 1).await?.newest().is_some();
    let means_folder = is_folder(&name) || (!is_key && session.has_folder(&name).await?);
    let request = match as_of {
        Some(as_of) => {
            let name = if means_folder { as_folder(&name) } else { name.clone() };
            Restore::Rewind(Rewind { name, as_of, author, if_revision: None, previewed_at: None })
        }
        None if means_folder => fail!(
            Invalid,
            "a folder needs --as-of, with the revision or the time to go back to; `log` shows them"
        ),
        None => Restore::Version { key: name.clone(), revision: None, if_revision: None },
    };
    let before = memory::revision(&session.call).await?;
    let is_folder_rewind = means_folder && !dry_run && !session.output.is_json;
    let restored = match memory::restore(&session.call, request, dry_run).await {
        // The restore is tried even for an unknown key, because the old name of a move can be undone but has no
        // history.
        Err(failure) if !is_key && !means_folder && matches!(failure.kind, Kind::Invalid | Kind::Refused) => {
            return Err(session.not_found(&name).await?);
        }
        restored => restored?,
    };
    print_restored(&session.output, &restored, dry_run)?;
    if is_folder_rewind && restored.count > 0 {
        session.output.remark(session.how_to_rewind(&as_folder(&name), before).trim_start());
    }
    Ok(())
}

fn print_restored(output: &Output, result: &Restored, dry_run: bool) -> Result<()> {
    if output.is_json {
        return output.json(result);
    }
    let Restored { count, restored, left, hint, .. } = result;
    let (restore, remove) = if dry_run { ("would restore", "would remove") } else { ("restored", "removed") };
    let rows = restored.iter().map(|changed| {
        let action = if changed.preview.is_some() { restore } else { remove };
        let preview = wording::preview(changed.preview.as_deref().unwrap_or_default());
        [action.into(), wording::name(&changed.key), preview]
    });
    let leave = if dry_run { "would leave" } else { "left" };
    let left = left.iter().map(|left| [leave.into(), wording::name(&left.key), format!("({})", left.reason)]);
    output.table(&rows.chain(left).collect::<Vec<_>>())?;
    if *count > restored.len() {
        output
            .line(&format!("and {}", wording::counted((count - restored.len()) as u64, "other", "others")))?;
    }
    if let Some(hint) = hint {
        output.remark(&hint.sentence("--as-of"));
    }
    Ok(())
}
