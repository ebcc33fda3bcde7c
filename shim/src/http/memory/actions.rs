//! What each form does. Each is one call of the engine, and a sentence for the next screen.

use axum::response::Response;
use engine::memory::editing::{self, Saved};
use engine::memory::{self, Changed, Moment, Purged, Restore, Rewind, as_folder, is_folder, split_name};
use engine::{Kind, Result, fail, failure};

use super::place::{Fields, Place};
use super::receipts::Receipt;
use super::screens::editor::{self, Draft};
use super::screens::{erase, rename};
use super::visit::Visit;
use crate::wording;

pub enum Reply {
    Done(Box<Receipt>),
    /// Nothing was changed, and this asks for more.
    Screen(Response),
}

pub async fn perform(visit: &Visit<'_>, form: &Fields) -> Result<Reply> {
    if !visit.may_write() {
        fail!(Refused, "nothing was changed, because your access is read-only");
    }
    // Each form names the revision that its screen showed, so it cannot overwrite a newer change.
    let Some(seen) = form.number("revision") else {
        fail!(Invalid, "the form has no revision; go back, and load it again")
    };
    let receipt = match (&visit.place, form.text("action")) {
        (Place::Edit { key }, "save") => return save(visit, key, seen, form).await,
        (Place::New { .. }, "save") => return save(visit, form.text("key").trim(), seen, form).await,
        (Place::Entry { key, .. } | Place::History { key, .. }, action) => {
            change_entry(visit, action, key, seen, form).await?
        }
        (Place::Folder { name, .. }, "bring-back") => {
            let count = memory::restore_folder(&visit.call(), name.clone()).await?;
            Receipt::new(Place::folder(name), format!("Brought back {}.", wording::entries(count as u64)))
        }
        (Place::Folder { .. }, "delete") => delete(visit, picked(form)?, seen).await?,
        (Place::Review { .. }, "keep") if let [kept] = &form.names("kept")[..] => {
            if memory::get(&visit.call(), kept.clone()).await?.is_none_or(|entry| entry.revision > seen) {
                fail!(Stale, "the note to keep has changed");
            }
            delete(visit, picked(form)?, seen).await?
        }
        (Place::Folder { .. }, "move") => move_into(visit, picked(form)?, form.text("to")).await?,
        (Place::Rename { name }, "rename") => {
            match rename(visit, name, form.text("to").trim().trim_start_matches('/')).await {
                Ok(receipt) => receipt,
                Err(failure) => {
                    return Ok(Reply::Screen(rename::refused(visit, name, form.text("to"), &failure)));
                }
            }
        }
        (Place::Rewind { folder, author, .. }, "rewind") if let Some(revision) = form.number("to") => {
            rewind(visit, folder, author, revision, seen).await?
        }
        (Place::Erase { .. }, "find-text") => {
            return erase::preview(visit, form.text("text").trim()).await.map(Reply::Screen);
        }
        (Place::Erase { .. }, "erase-text") => erase_text(visit, form.text("text")).await?,
        (Place::Erase { key: Some(key) }, "erase") => {
            let Purged { count, warning } = memory::purge(&visit.call(), key.clone(), Some(seen)).await?;
            if count == 0 {
                fail!(
                    NotFound,
                    "nothing was erased, as there is no such entry. {}",
                    warning.unwrap_or_default()
                );
            }
            let sentence = if warning.is_some() {
                "Erased here, but not everywhere."
            } else {
                "The entry is gone for good."
            };
            Receipt { warning, ..Receipt::new(Place::folder(""), sentence) }
        }
        _ => fail!(Invalid, "the form asks for nothing that this screen does"),
    };
    Ok(Reply::Done(Box::new(receipt)))
}

async fn save(visit: &Visit<'_>, key: &str, revision: i64, form: &Fields) -> Result<Reply> {
    let draft = Draft { key: key.to_owned(), revision, text: form.text("value").to_owned() };
    let saved = if matches!(visit.place, Place::New { .. }) && is_folder(key) {
        Err(failure!(Invalid, "give the entry a name, such as {key}topic"))
    } else {
        editing::save(&visit.call(), draft.key.clone(), revision, draft.text.clone()).await
    };
    let sentence = match saved {
        Ok(Saved::Unchanged(_)) => "There was no change to save.",
        Ok(Saved::AsTyped(_)) => "Saved.",
        Ok(Saved::Merged(_)) => "Saved, together with a change that was made while you were editing.",
        Err(failure) if failure.kind == Kind::Stale => {
            return editor::conflict(visit, draft).await.map(Reply::Screen);
        }
        Err(failure) => return Ok(Reply::Screen(editor::refused(visit, &failure, &draft))),
    };
    let warning = memory::write_warning(&visit.call(), key, None).await;
    let saved = Some(visit.place.clone());
    Ok(Reply::Done(Box::new(Receipt { warning, saved, ..Receipt::new(Place::entry(key), sentence) })))
}

async fn change_entry(
    visit: &Visit<'_>,
    action: &str,
    key: &str,
    seen: i64,
    form: &Fields,
) -> Result<Receipt> {
    let (call, if_revision) = (visit.call(), Some(seen));
    let sentence = match (action, form.number("version")) {
        ("delete", _) => {
            memory::delete(&call, key.to_owned(), if_revision).await?;
            return Ok(Receipt::new(Place::entry(key), "Deleted."));
        }
        ("move-back", _) if let [old_key] = &form.names("to")[..] => {
            return rename(visit, key, old_key).await;
        }
        ("undo", Some(_)) => "The change is undone.",
        ("restore", Some(_)) => "That version is restored.",
        _ => fail!(Invalid, "the form asks for nothing that this screen does"),
    };
    let version = Restore::Version { key: key.into(), revision: form.number("version"), if_revision };
    memory::restore(&call, version, false).await?;
    Ok(Receipt::new(Place::entry(key), sentence))
}

fn picked(form: &Fields) -> Result<Vec<String>> {
    let names = form.names("pick");
    if names.is_empty() {
        fail!(Invalid, "nothing was changed, as nothing was selected; go back, and tick some entries");
    }
    Ok(names)
}

async fn delete(visit: &Visit<'_>, names: Vec<String>, seen: i64) -> Result<Receipt> {
    let changed = memory::delete_several(&visit.call(), names.clone(), seen).await?;
    let deleted = match &names[..] {
        [key] if !is_folder(key) => wording::name(key),
        _ => wording::entries(changed.count as u64),
    };
    Ok(undoable(visit, &changed, Receipt::new(visit.place.clone(), format!("Deleted {deleted}."))))
}

async fn move_into(visit: &Visit<'_>, names: Vec<String>, typed: &str) -> Result<Receipt> {
    if typed.trim().is_empty() {
        fail!(Invalid, "nothing was moved; go back, and give the folder to move to, or / for the top");
    }
    let folder = as_folder(typed.trim().trim_start_matches('/'));
    if let Some(name) = names.iter().find(|name| is_folder(name) && folder.starts_with(*name)) {
        fail!(Invalid, "nothing was moved, as {name:?} cannot go into itself; go back, and leave it out");
    }
    let moves = names.iter().map(|name| (name.clone(), format!("{folder}{}", split_name(name).1))).collect();
    let changed = memory::move_several(&visit.call(), moves).await?;
    let place = if folder.is_empty() { "the top".into() } else { wording::name(&folder) };
    let sentence = format!("Moved {} to {place}.", wording::entries(changed.count as u64));
    Ok(undoable(visit, &changed, Receipt::new(visit.place.clone(), sentence)))
}

async fn rename(visit: &Visit<'_>, name: &str, typed: &str) -> Result<Receipt> {
    let new_name = match (is_folder(name), is_folder(typed)) {
        (true, _) if typed.is_empty() => split_name(name).1.to_owned(),
        (true, _) => as_folder(typed),
        (false, true) => format!("{typed}{}", split_name(name).1),
        (false, false) => typed.to_owned(),
    };
    let changed = memory::move_several(&visit.call(), vec![(name.to_owned(), new_name.clone())]).await?;
    let warning = memory::write_warning(&visit.call(), &new_name, None).await;
    let sentence = format!("Moved here from {}.", wording::name(name));
    Ok(undoable(
        visit,
        &changed,
        Receipt { warning, ..Receipt::new(Place::entry_or_folder(&new_name), sentence) },
    ))
}

async fn rewind(
    visit: &Visit<'_>,
    folder: &str,
    author: &Option<String>,
    revision: i64,
    seen: i64,
) -> Result<Receipt> {
    let (call, name, author) = (visit.call(), folder.to_owned(), author.clone());
    let revision_before = memory::revision(&call).await?;
    let rewind = Rewind {
        name,
        as_of: Moment::Revision(revision),
        author,
        if_revision: None,
        previewed_at: Some(seen),
    };
    let count = memory::restore(&call, Restore::Rewind(rewind), false).await?.count;
    let receipt =
        Receipt::new(Place::changes(folder), format!("Changed {}.", wording::entries(count as u64)));
    Ok(undoable(visit, &Changed { count: count as i64, revision_before }, receipt))
}

async fn erase_text(visit: &Visit<'_>, text: &str) -> Result<Receipt> {
    let keys = memory::erase(&visit.call(), text, String::new(), false).await?;
    let next = match keys.first() {
        Some(key) if keys.len() == 1 => Place::entry(key),
        _ => Place::folder(""),
    };
    Ok(Receipt::new(
        next,
        format!("Erased it from {}, history included.", wording::entries(keys.len() as u64)),
    ))
}

fn undoable(visit: &Visit, changed: &Changed, receipt: Receipt) -> Receipt {
    let undo = Place::rewind("", Some(visit.author()), changed.revision_before);
    Receipt { undo: visit.features.history.then_some(undo), ..receipt }
}
