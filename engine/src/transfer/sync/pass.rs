//! One pass over a folder: it compares both sides, and then settles the notes that differ, a batch at a time.
//!
//! A batch is one short transaction, which changes the entries and records the planned writes. The files are written
//! after it, and a second transaction makes them the bases. So the next pass can go on from any point.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;
use worker::{Context, Result, fail};

use super::SyncRequest;
use super::decision::{Deciding, Decision, InFolder};
use super::erasing::{self, Erasing};
use super::ledger::{self, Folder, Ledger};
use super::moves::{self, Following};
use super::note_file::{self, Content, ROOM, bytes_of, hash};
use super::removals::{Removal, Removals};
use super::report::{Action, Synced};
use super::scan::{Copies, scan_files, scan_store};
use super::sealed::{RECORDS_FOLDER, Sealed};
use crate::call::Call;
use crate::limits::MIB;
use crate::memory::finish_purges;
use crate::paths;
use crate::runtime::Work;
use crate::transfer::folder::comparison::{Comparison, DIFFERS, Note};
use crate::transfer::folder::files::{self, Left, OnDisk, Reason};
use crate::transfer::folder::names::{FileNames, key_of};
use crate::transfer::progress::{OnProgress, Step};

/// A batch ends at this many notes or bytes. Other programs' writes wait for one batch at most.
const BATCH_NOTES: usize = 500;
const BATCH_BYTES: usize = 2 * MIB;

/// A key of `NULL` is that of a note which is gone from both sides.
const IN_PREFIX: &str = "(key IS NULL OR instr(key, ?1) = 1)";

pub enum End {
    Done,
    /// The pass has purged or erased something, which the next must bring to the files.
    RunAgain,
}

pub struct Pass<'a> {
    call: &'a Call<'a>,
    request: &'a SyncRequest,
    report: &'a OnProgress,
    synced: &'a mut Synced,
    ledger: Ledger,
    sealed: Sealed,
    removals: Shared,
    /// The store's own removals, as the pass found them.
    unsent: Arc<[Removal]>,
    notes: Comparison,
    copies: Copies,
}

/// The store's threads use the removals too.
#[derive(Clone)]
struct Shared(Arc<Mutex<Removals>>);

impl Shared {
    fn get(&self) -> MutexGuard<'_, Removals> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Pass<'a> {
    /// Reads both sides, and changes neither.
    pub async fn start(
        call: &'a Call<'a>,
        request: &'a SyncRequest,
        report: &'a OnProgress,
        synced: &'a mut Synced,
    ) -> Result<Self> {
        let (root, prefix, reading) = (request.folder.clone(), request.prefix.clone(), Arc::clone(report));
        let (ledger, unsent, has_notes, (notes, stayed)) = call
            .read(Work::Read, move |store| {
                let ledger = Ledger::read(store, &root)?;
                let folder = ledger.folder();
                let unsent = folder.map_or(Ok(Vec::new()), |folder| folder.unsent_removals(store))?;
                let has_notes = folder.map_or(Ok(false), |folder| folder.has_notes(store))?;
                Ok((ledger, unsent, has_notes, scan_store(store, folder, &prefix, &reading)?))
            })
            .await?;
        let (root, exists) = (&request.folder, request.folder.exists());
        if !exists && has_notes && !request.force {
            fail!(
                Refused,
                "nothing was synced, as {} is missing; put it back, or fill it again with --anew",
                root.display()
            );
        }
        let copies = if exists { scan_files(root, &request.prefix, &notes, report)? } else { Copies::new() };
        // A record is written before the files that it concerns, so it is read after them.
        let sealed = Sealed::read(root, ledger.keys.clone())?;
        let is_applied = |id: &str| {
            ledger.applied.iter().any(|(applied, prefix)| applied == id && request.prefix.starts_with(prefix))
        };
        let removals = Shared(Arc::new(Mutex::new(Removals::new(sealed.records()?, is_applied)?)));
        (synced.stayed, synced.left, synced.with_removed_text) = (stayed, Left::default(), BTreeSet::new());
        Ok(Self {
            call,
            request,
            report,
            synced,
            ledger,
            sealed,
            removals,
            unsent: unsent.into(),
            notes,
            copies,
        })
    }

    pub async fn run(mut self) -> Result<End> {
        self.save(self.ledger.with_keys(self.sealed.keys.clone())).await?;
        if !self.unsent.is_empty() {
            let (removals, unsent) = (self.removals.clone(), Arc::clone(&self.unsent));
            self.call
                .read(Work::Read, move |store| erasing::add_own(store, &mut removals.get(), &unsent))
                .await?;
        }
        self.follow_renamed_files().await?;
        self.follow_moved_entries().await?;
        let (erasings, changed_keys) = self.find_erasings().await?;
        self.check_deletions(&changed_keys)?;
        for key in changed_keys {
            self.notes.execute("UPDATE note SET is_marked = 1 WHERE id = ?1", [hash(&key)])?;
        }
        self.send_removals().await?;

        let (prefix, mut done) = (&self.request.prefix, 0);
        let total = self.notes.count(&format!("{DIFFERS} AND {IN_PREFIX}"), [prefix])?;
        // Removals come first, because on a case-insensitive file system a stale file may have a name that is needed.
        for side in ["stored IS NULL", "stored NOT NULL"] {
            self.notes.queue(&format!("{DIFFERS} AND {IN_PREFIX} AND {side} ORDER BY key"), [prefix])?;
            let names = FileNames::new(&self.request.folder, ROOM)?;
            while let batch @ [_, ..] = &self.next_batch(&names)?[..] {
                self.settle(batch).await?;
                done += batch.len() as u64;
                (self.report)(Step::Writing { done, total });
            }
        }
        self.finish(erasings).await
    }

    /// A transaction, or in a dry run a read. It fails as `Stale` if something was purged or erased during the pass.
    async fn in_store<T: Send + 'static>(
        &self,
        work: impl Fn(&Connection, Option<Folder>) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (folder, known) = (self.ledger.folder(), self.unsent.len());
        if self.request.dry_run {
            return self.call.read(Work::Read, move |store| work(store, folder)).await;
        }
        let checked = move |store: &Connection| {
            if folder.map_or(Ok(0), |folder| folder.count_unsent_removals(store))? > known {
                fail!(Stale, "something was purged or erased during the sync");
            }
            work(store, folder)
        };
        self.call.write(checked).await
    }

    async fn save(&mut self, ledger: Ledger) -> Result<()> {
        if ledger != self.ledger && !self.request.dry_run {
            let root = self.request.folder.clone();
            self.ledger = self.call.write(move |store| ledger.saved(store, &root)).await?;
        }
        Ok(())
    }

    async fn follow_renamed_files(&mut self) -> Result<()> {
        let (mut renamed, dry_run) =
            (moves::renamed_files(&self.notes, &self.request.prefix)?, self.request.dry_run);
        while let batch @ [_, ..] = &renamed.by_ref().take(BATCH_NOTES).collect::<Result<Vec<_>>>()?[..] {
            let (batch, removals, root) =
                (batch.to_vec(), self.removals.clone(), self.request.folder.clone());
            let moving = self.in_store(move |store, folder| {
                let Some(folder) = folder else { return Ok(Vec::new()) };
                let mut following =
                    Following { store, folder, removals: &mut removals.get(), root: &root, dry_run };
                batch.iter().filter_map(|(old, new)| following.renamed_file(old, new).transpose()).collect()
            });
            for [old, new] in moving.await? {
                self.synced.add(Action::Moved, new.key.as_deref().unwrap_or_default());
                // A dry run has not moved the entry, so it cannot go on with it.
                let new = if dry_run { Note { id: new.id, ..Note::default() } } else { new };
                self.notes.put(&old).and_then(|()| self.notes.put(&new))?;
            }
        }
        Ok(())
    }

    /// Renames the file of an entry that was moved, if that file has been edited. Any other is simply written anew.
    async fn follow_moved_entries(&mut self) -> Result<()> {
        let root = &self.request.folder;
        let names = FileNames::new(root, ROOM)?;
        self.notes.queue(
            "stored IS NULL AND found <> base AND planned IS NULL AND NOT ?1",
            [self.request.dry_run],
        )?;
        while let Some(old) = self.notes.next()? {
            let (Some(folder), Some(from)) = (self.ledger.folder(), old.file.clone()) else { continue };
            let (note, removals, own_root) = (old.clone(), self.removals.clone(), root.clone());
            let following = self.call.read(Work::Read, move |store| {
                Following { store, folder, removals: &mut removals.get(), root: &own_root, dry_run: true }
                    .moved_entry(&note)
            });
            let Some(to) = following.await? else { continue };
            let is_new_entry =
                "id = ?1 AND stored NOT NULL AND base IS NULL AND planned IS NULL AND file IS NULL";
            let (Some(new), file) = (self.notes.find(is_new_entry, [hash(&to)])?, names.choose(&to)?) else {
                continue;
            };
            if key_of(&file) != Some(to)
                || self.copies.contains_key(&old.id)
                || !files::rename(root, &from, &file)?
            {
                continue;
            }
            let notes = moves::moved(old, Note { file: Some(file), ..new });
            notes.iter().try_for_each(|note| self.notes.put(note))?;
            self.record(notes.into()).await?;
        }
        Ok(())
    }

    async fn record(&self, notes: Vec<Note>) -> Result<()> {
        let Some(folder) = self.ledger.folder().filter(|_| !notes.is_empty()) else { return Ok(()) };
        self.call.write(move |store| notes.iter().try_for_each(|note| folder.record(store, note))).await
    }

    /// What the new removals take from the store, and the keys whose text they change.
    async fn find_erasings(&mut self) -> Result<(BTreeSet<Erasing>, Vec<String>)> {
        if self.removals.get().new_records().is_empty() {
            return Ok(Default::default());
        }
        self.synced.has_removals = true;
        let (removals, prefix) = (self.removals.clone(), self.request.prefix.clone());
        self.call.read(Work::Read, move |store| erasing::find(store, &mut removals.get(), &prefix)).await
    }

    /// The files of the `purged` keys are expected to be gone.
    fn check_deletions(&self, purged: &[String]) -> Result<()> {
        let is_gone = "base NOT NULL AND stored NOT NULL AND file IS NULL AND planned IS NULL";
        let mut gone = self.notes.count(is_gone, [])?;
        for key in purged {
            gone -= u64::from(self.notes.find(&format!("id = ?1 AND {is_gone}"), [hash(key)])?.is_some());
        }
        // One deletion is no sign of a fault, however few notes there are.
        if gone <= 1 {
            return Ok(());
        }
        let had = self.notes.count("base NOT NULL AND instr(key, ?1) = 1", [&self.request.prefix])?;
        if 2 * gone > had && !self.request.force {
            fail!(
                Refused,
                "the sync stopped, as {} has lost {gone} of its {had} notes. If they were deleted on purpose, pass --force. \
                 If not, put them back, or write them again with --anew",
                self.request.folder.display()
            );
        }
        Ok(())
    }

    /// Writes the record of this machine's removals, which must be in the folder before the files that it concerns.
    async fn send_removals(&mut self) -> Result<()> {
        if self.request.dry_run {
            return Ok(());
        }
        let record = self.removals.get().take_unsent()?;
        match record {
            Some((id, record)) => self.sealed.add_record(&id, &record)?,
            None => self.sealed.replace_used_keys()?,
        }
        let sent = std::mem::take(&mut self.unsent);
        if let Some(folder) = self.ledger.folder().filter(|_| !sent.is_empty()) {
            self.call.write(move |store| folder.forget_removals(store, &sent)).await?;
        }
        Ok(())
    }

    /// Reads the files of the next notes in the queue.
    fn next_batch(&mut self, names: &FileNames) -> Result<Vec<InFolder>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while batch.len() < BATCH_NOTES
            && bytes < BATCH_BYTES
            && let Some(mut note) = self.notes.next()?
        {
            if note.file.is_none() {
                note.file = note.key.as_ref().map(|key| names.choose(key)).transpose()?;
            }
            match self.read(note)? {
                Ok(in_folder) => {
                    bytes += in_folder.text.as_ref().map_or(0, String::len);
                    batch.push(in_folder);
                }
                Err((file, reason)) => self.synced.left.add(&self.request.folder.join(file), reason),
            }
        }
        Ok(batch)
    }

    /// Fails with a file that must be left, and the reason.
    fn read(&self, mut note: Note) -> Result<std::result::Result<InFolder, (String, Reason)>> {
        let root = &self.request.folder;
        let (mut text, mut copies, mut is_empty) = (None, Vec::new(), false);
        let files = note.file.iter().chain(self.copies.get(&note.id).into_iter().flatten());
        for (index, file) in files.enumerate() {
            let content = match OnDisk::inside(root, file)? {
                OnDisk::Nothing => Content::Missing,
                OnDisk::File => note_file::read(&root.join(file))?,
                OnDisk::Other => Content::Unusable(Reason::InTheWay),
            };
            match content {
                Content::Text(found) if index == 0 => text = Some(found),
                Content::Text(found) => copies.push((file.clone(), found)),
                Content::Unusable(reason) => return Ok(Err((file.clone(), reason))),
                // Unless the entry has changed and can fill it, an emptied file waits for its owner.
                Content::Empty if index == 0 && note.base.is_some() && note.stored == note.base => {
                    return Ok(Err((file.clone(), Reason::Unreadable)));
                }
                Content::Empty if index == 0 => is_empty = true,
                Content::Empty | Content::Missing => {}
            }
        }
        note.set_found(if is_empty { note.base.clone() } else { text.as_deref().map(hash) });
        Ok(Ok(InFolder { note, text, copies }))
    }

    async fn settle(&mut self, batch: &[InFolder]) -> Result<()> {
        let (to_decide, removals) = (batch.to_vec(), self.removals.clone());
        let SyncRequest { force, dry_run, .. } = *self.request;
        let deciding = self.in_store(move |store, folder| {
            let mut deciding = Deciding { store, folder, removals: &mut removals.get(), force, dry_run };
            to_decide.iter().map(|in_folder| deciding.decide(in_folder)).collect::<Result<Vec<_>>>()
        });
        let decisions = deciding.await?;
        self.send_removals().await?;
        let mut written = Vec::new();
        for (decision, in_folder) in decisions.into_iter().zip(batch) {
            written.extend(self.carry_out(decision, in_folder)?);
        }
        if !written.is_empty() {
            paths::sync_file_system(&self.request.folder).context(self.request.folder.display())?;
        }
        self.record(written).await
    }

    /// Does what was decided for the note's files. Returns the note if its file was written.
    fn carry_out(&mut self, decision: Decision, in_folder: &InFolder) -> Result<Option<Note>> {
        let Decision { mut note, text, in_store, is_clash, stays, mut left } = decision;
        let (key, file) =
            (in_folder.note.key.clone().unwrap_or_default(), in_folder.note.file.clone().unwrap_or_default());
        in_store.inspect(|action| self.synced.add(*action, &key));
        self.synced.clashes.extend(is_clash.then(|| key.clone()));
        self.synced.stayed += u64::from(stays);
        let is_planned = note.planned.is_some();
        if left.is_some() && text != in_folder.text {
            self.replace(&key, &file, in_folder.text.as_deref(), text.as_deref())?;
        } else if is_planned {
            left = self.replace(&key, &file, in_folder.text.as_deref(), text.as_deref())?;
        }
        if let Some(reason) = left {
            self.synced.with_removed_text.extend((reason == Reason::Removed).then(|| file.clone()));
            self.synced.left.add(&self.request.folder.join(file), reason);
            return Ok(None);
        }
        for (copy, text) in in_folder.copies.iter().filter(|_| !stays) {
            self.replace(&key, copy, Some(text), None)?;
        }
        note.set_found(text.as_deref().map(hash));
        Ok((is_planned && !self.request.dry_run).then_some(note))
    }

    fn replace(
        &mut self,
        key: &str,
        file: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<Option<Reason>> {
        let root = &self.request.folder;
        let is_unchanged = || {
            Ok(match note_file::read(&root.join(file))? {
                Content::Text(text) => old == Some(&text),
                Content::Missing | Content::Empty => old.is_none(),
                Content::Unusable(_) => false,
            })
        };
        let left = if self.request.dry_run {
            None
        } else {
            files::replace(root, file, new.map(bytes_of).as_deref(), is_unchanged)?
        };
        if left.is_none() {
            self.synced.add(if new.is_some() { Action::Written } else { Action::Removed }, key);
        }
        Ok(left)
    }

    /// Takes the removed text out of the store's history, now that no merge needs it.
    async fn finish(mut self, erasings: BTreeSet<Erasing>) -> Result<End> {
        if self.request.dry_run {
            return Ok(End::Done);
        }
        for batch in Vec::from_iter(erasings.iter().cloned()).chunks(BATCH_NOTES) {
            let (batch, removals) = (batch.to_vec(), self.removals.clone());
            let erasing = self.in_store(move |store, folder| {
                batch.iter().try_for_each(|erasing| erasing.apply(store, &removals.get()))?;
                // The folder knows of these already.
                folder.map_or(Ok(()), |folder| folder.forget_removals(store, &folder.unsent_removals(store)?))
            });
            erasing.await?;
        }
        let mut ledger = self.ledger.clone();
        ledger.applied.extend(
            self.removals.get().new_records().iter().map(|id| (id.clone(), self.request.prefix.clone())),
        );
        self.save(ledger).await?;
        if !erasings.is_empty() {
            self.call.engine.store.erase().await;
            return finish_purges(self.call).await.map(|()| End::RunAgain);
        }
        let clashes = self.synced.clashes.clone();
        if !clashes.is_empty() {
            self.call.write(move |store| ledger::record_clashes(store, &clashes)).await?;
        }
        // A killed sync may have left a draft here too.
        files::walk(&self.request.folder.join(RECORDS_FOLDER), 1).try_for_each(|found| found.map(drop))?;
        Ok(End::Done)
    }
}
