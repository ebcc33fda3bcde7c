//! Exports to a folder, with a Markdown file for each text entry.
//!
//! The manifest lists a file before the file is written, so an export that is cut short can be run again.

use std::io::Write;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::export::{Entries, Export, Exported, Reason, from_another_store};
use super::manifest::{Listing, MANIFEST_FILE, Manifest, VALUES_FILE, hash};
use super::names::{Names, is_choosable};
use super::own_files::{Draft, OnDisk};
use super::{Record, Report, Step, json_lines, text_file};
use crate::failure::{Context, Result};
use crate::{fail, paths};

pub fn export(entries: &Entries, request: &Export, report: &Report, exported: &mut Exported) -> Result<()> {
    let Export { path: root, prefix, overwrite } = request;
    if root.is_file() {
        fail!(Invalid, "{} is a file; give a folder, or a name that ends in .jsonl", root.display());
    }
    let manifest_path = root.join(MANIFEST_FILE);
    paths::create_private_parent(&manifest_path).context(format_args!("cannot create {}", root.display()))?;
    let manifest = Manifest::read(&manifest_path, is_choosable)?;
    let earlier_prefix = manifest.header.as_ref().map(|header| &header.prefix);
    if let Some(earlier) = earlier_prefix.filter(|earlier| !earlier.starts_with(prefix)) {
        let whole = if earlier.is_empty() { "the whole store".into() } else { format!("{earlier:?}") };
        fail!(
            Invalid,
            "{} holds an export of {whole}, and this one would remove what is outside {prefix:?}; give another folder",
            root.display()
        );
    }
    if !overwrite && entries.are_behind(&manifest) && !has_all_of(&manifest, entries)? {
        return Err(from_another_store(root));
    }

    let mut folder = Folder { root, entries, manifest, overwrite: *overwrite, exported };
    // This comes first, since on some systems an old file has the name that a new key needs.
    folder.remove_stale_files()?;
    let total = entries.count;
    let plan = folder.plan(|done| report(Step::Comparing { done, total }))?;
    if plan.values.is_some() || plan.notes.contains(&true) {
        folder.manifest.write(&manifest_path, &entries.header)?;
        folder.write(plan, |done| report(Step::Writing { done, total }))?;
    }
    folder.manifest.forget_replaced()?;
    folder.manifest.write(&manifest_path, &entries.header)
}

/// Whether no listed file would change, as none does right after it has been imported.
fn has_all_of(manifest: &Manifest, entries: &Entries) -> Result<bool> {
    let mut has_all = true;
    manifest.for_each(|listing| {
        let sha256 = match &listing.key {
            Some(key) => entries.text(key)?.map(|text| hash(text.as_bytes())),
            None => Some(hash_of_other_values(entries)?),
        };
        has_all &= sha256.is_some_and(|sha256| listing.has(&sha256));
        Ok(())
    })?;
    Ok(has_all)
}

fn hash_of_other_values(entries: &Entries) -> Result<String> {
    let mut hasher = Sha256::new();
    entries.for_each(|record| {
        if record.value.as_text().is_none() {
            hasher.update(json_lines::line(&record)?);
        }
        Ok(())
    })?;
    Ok(hex::encode(hasher.finalize()))
}

struct Folder<'a> {
    root: &'a Path,
    entries: &'a Entries,
    manifest: Manifest,
    overwrite: bool,
    exported: &'a mut Exported,
}

struct Plan {
    /// For each entry in order, whether its Markdown file is to be written.
    notes: Vec<bool>,
    values: Option<Draft>,
}

/// What is at the place of a file, as far as an export may go by it.
enum Found {
    Nothing,
    /// A file with this hash, in which nothing would be lost.
    Replaceable(String),
    Obstacle(Reason),
}

impl Folder<'_> {
    fn remove_stale_files(&mut self) -> Result<()> {
        self.manifest.for_each(|listing| {
            let is_wanted = match &listing.key {
                Some(key) => self.entries.text(key)?.is_some(),
                None => !self.entries.are_all_text()?,
            };
            if is_wanted {
                return Ok(());
            }
            let path = self.root.join(&listing.file);
            match look(self.root, &listing.file, Some(&listing), |_| self.overwrite)? {
                Found::Obstacle(Reason::Edited) => {
                    self.exported.leave_alone(&path, Reason::Edited);
                    return Ok(());
                }
                Found::Replaceable(_) => {
                    remove_with_empty_folders(self.root, &path)?;
                    self.exported.removed += 1;
                }
                Found::Nothing | Found::Obstacle(Reason::InTheWay) => {}
            }
            self.manifest.remove(&listing.file)
        })
    }

    /// Brings the manifest up to date with what is about to be written.
    fn plan(&mut self, report: impl Fn(u64)) -> Result<Plan> {
        let names = Names::new()?;
        self.manifest.for_each(|listing| names.keep(&listing.file, &listing.key.unwrap_or_default()))?;
        let mut notes = Vec::new();
        let mut values = None;
        self.entries.for_each(|record| {
            report(notes.len() as u64);
            if let Some(text) = record.value.as_text() {
                notes.push(self.plan_note(&record, text, &names)?);
                return Ok(());
            }
            notes.push(false);
            match &mut values {
                Some(draft) => json_lines::write(&record, draft),
                None => {
                    json_lines::write(&record, values.insert(Draft::beside(&self.root.join(VALUES_FILE))?))
                }
            }
        })?;
        if let Some(draft) = &values {
            let wanted = Listing {
                file: VALUES_FILE.into(),
                key: None,
                sha256: draft.hash(),
                replaces: None,
                expires_at: None,
            };
            let sha256 = draft.hash();
            if !self.list(wanted, self.manifest.of_file(VALUES_FILE)?, |found| hash(found) == sha256)? {
                values = None;
            }
        }
        Ok(Plan { notes, values })
    }

    fn plan_note(&mut self, record: &Record, text: &str, names: &Names) -> Result<bool> {
        let earlier = self.manifest.of_key(&record.key)?;
        let wanted = Listing {
            file: match &earlier {
                Some(listing) => listing.file.clone(),
                None => names.choose(&record.key)?,
            },
            key: Some(record.key.clone()),
            sha256: hash(text.as_bytes()),
            replaces: None,
            expires_at: record.expires_at.map(|time| format!("{:.3}", time.0)),
        };
        if earlier.is_none() && self.is_own_note(&wanted.file, record)? {
            return Ok(false);
        }
        self.list(wanted, earlier, |found| {
            text_file::note(found).is_ok_and(|note| note == text_file::tidied(text))
        })
    }

    /// Whether a person's own file is there, and imports as exactly this entry. It then stays theirs.
    fn is_own_note(&self, file: &str, record: &Record) -> Result<bool> {
        let has_plain_name = file.strip_suffix(".md") == Some(&record.key);
        if !has_plain_name || record.expires_at.is_some() || OnDisk::inside(self.root, file)? != OnDisk::File
        {
            return Ok(false);
        }
        let note = std::fs::read(self.root.join(file)).ok().and_then(|bytes| text_file::note(&bytes).ok());
        Ok(note.as_deref() == record.value.as_text())
    }

    /// Lists a file, unless what is there must be left alone. Returns true if it has to be written.
    /// `is_in_store` says whether an edited file has only what the store has, as it does after an import.
    fn list(
        &mut self,
        mut wanted: Listing,
        earlier: Option<Listing>,
        is_in_store: impl Fn(&[u8]) -> bool,
    ) -> Result<bool> {
        match look(self.root, &wanted.file, earlier.as_ref(), |found| self.overwrite || is_in_store(found))? {
            Found::Obstacle(reason) => {
                self.exported.leave_alone(&self.root.join(&wanted.file), reason);
                return Ok(false);
            }
            Found::Replaceable(found) => wanted.replaces = Some(found),
            Found::Nothing => {}
        }
        self.manifest.put(&wanted)?;
        Ok(wanted.replaces != Some(wanted.sha256))
    }

    fn write(&mut self, plan: Plan, report: impl Fn(u64)) -> Result<()> {
        let mut done = 0;
        self.entries.for_each(|record| {
            if plan.notes[done]
                && let (Some(listing), Some(text)) =
                    (self.manifest.of_key(&record.key)?, record.value.as_text())
            {
                let path = self.root.join(&listing.file);
                paths::create_private_parent(&path)
                    .context(format_args!("cannot write {}", path.display()))?;
                let mut draft = Draft::beside(&path)?;
                draft.write_all(text.as_bytes())?;
                self.put(draft, &listing)?;
            }
            done += 1;
            report(done as u64);
            Ok(())
        })?;
        match (plan.values, self.manifest.of_file(VALUES_FILE)?) {
            (Some(draft), Some(listing)) => self.put(draft, &listing),
            _ => Ok(()),
        }
    }

    /// Looks again, since a large export takes long enough for someone to save a file.
    fn put(&mut self, draft: Draft, listing: &Listing) -> Result<()> {
        let path = self.root.join(&listing.file);
        if let Found::Obstacle(reason) = look(self.root, &listing.file, Some(listing), |_| false)? {
            self.exported.leave_alone(&path, reason);
            return Ok(());
        }
        self.exported.written += 1;
        draft.put_at(&path)
    }
}

fn look(
    root: &Path,
    file: &str,
    listing: Option<&Listing>,
    may_replace_edit: impl Fn(&[u8]) -> bool,
) -> Result<Found> {
    let listing = match (OnDisk::inside(root, file)?, listing) {
        (OnDisk::Nothing, _) => return Ok(Found::Nothing),
        (OnDisk::File, Some(listing)) => listing,
        _ => return Ok(Found::Obstacle(Reason::InTheWay)),
    };
    let path = root.join(file);
    let bytes = std::fs::read(&path).context(format_args!("cannot read {}", path.display()))?;
    if listing.as_exported(&bytes).is_some() || may_replace_edit(&bytes) {
        return Ok(Found::Replaceable(hash(&bytes)));
    }
    Ok(Found::Obstacle(Reason::Edited))
}

fn remove_with_empty_folders(root: &Path, path: &Path) -> Result<()> {
    std::fs::remove_file(path).context(format_args!("cannot remove {}", path.display()))?;
    for folder in path.ancestors().skip(1).take_while(|folder| *folder != root) {
        // This fails unless the folder is empty.
        if std::fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}
