//! Decides what one note is to be on both sides, and makes it so in the store. The file is written after the commit.

use rusqlite::{Connection, OptionalExtension};
use worker::Result;

use super::ledger::Folder;
use super::merging::{base_of_copy, merge_texts, versions};
use super::note_file::{fault_of, hash};
use super::removals::{Removals, Which};
use super::report::Action;
use super::scan::NOT_A_NOTE;
use crate::memory::editing::{in_style_of, replace_value, with_lf};
use crate::memory::notes::has_credential;
use crate::memory::{Value, last_revision};
use crate::transfer::folder::comparison::{Changed, NO_FILE, Note};
use crate::transfer::folder::files::Reason;
use crate::transfer::folder::names::{is_conflict_copy, key_of};

/// How many earlier versions are tried as a base, where none is recorded.
const TRIED_VERSIONS: usize = 100;

/// A note's files, as they were just read.
#[derive(Clone)]
pub struct InFolder {
    pub note: Note,
    pub text: Option<String>,
    /// The names and texts of its conflict copies.
    pub copies: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Decision {
    /// With its new base, and the write to its file if one is planned.
    pub note: Note,
    /// The text for that write.
    pub text: Option<String>,
    pub in_store: Option<Action>,
    pub is_clash: bool,
    /// The entry stays on this machine.
    pub stays: bool,
    pub left: Option<Reason>,
}

pub struct Deciding<'a> {
    pub store: &'a Connection,
    pub folder: Option<Folder>,
    pub removals: &'a mut Removals,
    pub force: bool,
    pub dry_run: bool,
}

struct Entry {
    value: Value,
    revision: i64,
    expires: bool,
}

impl Deciding<'_> {
    pub fn decide(&mut self, in_folder: &InFolder) -> Result<Decision> {
        let (mut note, key) = (in_folder.note.clone(), in_folder.note.key.as_deref().unwrap_or_default());
        let entry = self.entry(key)?;
        let stored = entry.as_ref().and_then(|entry| entry.value.as_text()).map(with_lf);
        note.stored = entry.as_ref().map(|_| stored.as_deref().map_or(NOT_A_NOTE.into(), hash));
        let changed = note.changed();
        let theirs = self.cleaned_file(key, in_folder, changed)?;
        // A file that is left still loses what the new removals name, as this is the one time that they are applied.
        let leave = |reason| Ok(Decision { left: Some(reason), text: theirs.clone(), ..Decision::default() });
        if let Some(text) =
            theirs.as_ref().filter(|_| matches!(changed, Changed::File | Changed::Both) && !self.force)
            && self.brings_back(key, text, stored.as_deref())?
        {
            return leave(Reason::Removed);
        }
        if matches!(changed, Changed::Store | Changed::Both)
            && entry.as_ref().is_some_and(|entry| entry.must_stay(&note))
        {
            if changed == Changed::Both && note.found.is_some() {
                return leave(Reason::EntryStays);
            }
            let (base, revision) = (note.found.clone(), note.base_revision);
            return self.plan(
                Decision { stays: true, text: theirs, note: Note { base, ..note }, ..Decision::default() },
                revision,
            );
        }

        let mut decision = Decision::default();
        let ours = self.without_removed(key, stored.clone(), Which::New)?;
        decision.text = match changed {
            Changed::Neither | Changed::Store => ours,
            Changed::File => theirs,
            Changed::Both => self.merge(key, &note, ours, theirs, &mut decision.is_clash)?,
        };
        for (_, copy) in &in_folder.copies {
            self.merge_copy(key, copy, &mut decision)?;
        }
        if let Some(text) = &decision.text {
            // No new removal is left in the text, but one may be in the key.
            let new = self.removals.find(self.store, key, "", Which::New)?;
            let mut written_again = self.removals.find(self.store, key, text, Which::All)?;
            written_again.retain(|found| new.iter().all(|new| new.text != found.text));
            self.removals.lift(written_again);
        }

        let mut revision = entry.as_ref().map(|entry| entry.revision);
        match changed {
            Changed::Neither => note.base_revision = revision,
            Changed::Store => {}
            Changed::File | Changed::Both => note.base_revision = None,
        }
        note.base = note.found.clone();
        if decision.text != stored {
            decision.in_store = Some(match (&entry, &decision.text) {
                (None, _) => Action::Created,
                (_, None) => Action::Deleted,
                _ => Action::Changed,
            });
            revision = self.write(key, entry.as_ref(), decision.text.as_deref())?;
        }
        if let Some((folder, revision)) = self.folder.zip(revision).filter(|_| !self.dry_run) {
            folder.record_version(self.store, revision)?;
        }
        self.plan(Decision { note, ..decision }, revision)
    }

    /// Plans the file's write if it needs one, and records that with the base.
    fn plan(&self, mut decision: Decision, revision: Option<i64>) -> Result<Decision> {
        let (note, wanted) = (&mut decision.note, decision.text.as_deref().map(hash));
        if wanted == note.found {
            note.base_revision = revision;
        } else {
            (note.planned, note.planned_revision) = (wanted.or(Some(NO_FILE.into())), revision);
        }
        if let Some(folder) = self.folder.filter(|_| !self.dry_run) {
            folder.record(self.store, note)?;
        }
        Ok(decision)
    }

    fn entry(&self, key: &str) -> Result<Option<Entry>> {
        let mut select = self
            .store
            .prepare_cached("SELECT value, revision, expires_at NOT NULL FROM kv WHERE key = ?1")?;
        let row = select.query_one([key], |row| row.try_into()).optional()?;
        Ok(row.map(|(value, revision, expires)| Entry { value, revision, expires }))
    }

    /// Returns the entry's new revision, if it has one.
    fn write(&self, key: &str, entry: Option<&Entry>, text: Option<&str>) -> Result<Option<i64>> {
        match text {
            _ if self.dry_run => Ok(None),
            Some(text) => {
                let styled =
                    in_style_of(entry.and_then(|entry| entry.value.as_text()).unwrap_or_default(), text);
                replace_value(self.store, key, &styled.into())?;
                last_revision(self.store).map(Some)
            }
            None => Ok(self
                .store
                .prepare_cached("DELETE FROM kv WHERE key = ?1")?
                .execute([key])
                .map(|_| None)?),
        }
    }

    /// The file's text without the new removals. If this pass must write the file anyway, or it is a conflict copy,
    /// nobody else will clean it, so it loses the old ones too.
    fn cleaned_file(
        &self,
        key: &str,
        InFolder { note, text, .. }: &InFolder,
        changed: Changed,
    ) -> Result<Option<String>> {
        let cleaned = self.without_removed(key, text.clone(), Which::New)?;
        let is_ours_to_clean = cleaned != *text || note.file.as_deref().is_some_and(is_conflict_copy);
        if is_ours_to_clean && matches!(changed, Changed::File | Changed::Both) {
            return self.without_removed(key, cleaned, Which::All);
        }
        Ok(cleaned)
    }

    /// Whether the file would bring back what this store has already removed. Its writer had not heard of the removal,
    /// and will clean it on hearing, or has lifted it in a record that is still on its way.
    fn brings_back(&self, key: &str, text: &str, stored: Option<&str>) -> Result<bool> {
        let is_stored = |text: &str| stored.is_some_and(|stored| stored.contains(text) || key.contains(text));
        // A new erasure is still found in the key, which is renamed once the entry is in the store.
        let new = self.removals.find(self.store, key, text, Which::New)?;
        let mut all = self.removals.find(self.store, key, text, Which::All)?.into_iter();
        Ok(all.any(|found| !is_stored(&found.text) && new.iter().all(|new| new.text != found.text)))
    }

    fn without_removed(&self, key: &str, text: Option<String>, which: Which) -> Result<Option<String>> {
        text.map_or(Ok(None), |text| self.removals.without(self.store, key, text, which))
    }

    /// A change wins over a deletion.
    fn merge(
        &self,
        key: &str,
        note: &Note,
        ours: Option<String>,
        theirs: Option<String>,
        is_clash: &mut bool,
    ) -> Result<Option<String>> {
        let base = self.without_removed(key, self.base_text(key, note, ours.is_some())?, Which::New)?;
        Ok(match (ours, theirs) {
            (Some(ours), Some(theirs)) => {
                let merged = merge_texts(self.store, base.as_deref(), &ours, &theirs)?;
                *is_clash = merged.is_clash;
                Some(merged.text)
            }
            (ours, theirs) => {
                let changed = ours.or(theirs).filter(|text| Some(text) != base.as_ref());
                *is_clash = changed.is_some() && note.base.is_some();
                changed
            }
        })
    }

    /// `None` if history no longer has it. With no base recorded, a file that has an earlier version is only behind.
    fn base_text(&self, key: &str, note: &Note, is_stored: bool) -> Result<Option<String>> {
        if note.base.is_none() && is_stored {
            let earlier = versions(self.store, key, |_| Ok(true), TRIED_VERSIONS)?;
            return Ok(earlier.into_iter().map(|(_, text)| text).find(|text| Some(hash(text)) == note.found));
        }
        let Some((folder, revision)) = self.folder.zip(note.base_revision) else { return Ok(None) };
        let wanted = folder.version(self.store, revision)?;
        Ok(versions(self.store, key, |revision| Ok(Some(revision) == wanted), 1)?.pop().map(|(_, text)| text))
    }

    fn merge_copy(&self, key: &str, copy: &str, decision: &mut Decision) -> Result<()> {
        let Some(copy) = self.without_removed(key, Some(copy.to_owned()), Which::All)? else { return Ok(()) };
        let Some(ours) = &decision.text else {
            (decision.text, decision.is_clash) = (Some(copy), true);
            return Ok(());
        };
        let was_synced = |revision| {
            self.folder.map_or(Ok(false), |folder| Ok(folder.version(self.store, revision)?.is_some()))
        };
        let mut earlier = Vec::new();
        for (_, text) in versions(self.store, key, was_synced, TRIED_VERSIONS)?.into_iter().rev() {
            earlier.extend(self.without_removed(key, Some(text), Which::New)?);
        }
        let merged = merge_texts(self.store, base_of_copy(&earlier, ours, &copy), ours, &copy)?;
        decision.is_clash |= merged.is_clash;
        decision.text = Some(merged.text);
        Ok(())
    }
}

impl Entry {
    fn must_stay(&self, note: &Note) -> bool {
        let (Some(key), Some(text)) = (&note.key, self.value.as_text()) else { return true };
        let has_name = note.file.as_deref().and_then(key_of).as_ref() == Some(key);
        self.expires || !has_name || fault_of(text).is_some() || has_credential(key, text)
    }
}
