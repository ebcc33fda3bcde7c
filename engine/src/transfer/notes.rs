//! Reads Markdown and text files. A file that an export wrote restores its exact key and value.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;
use walkdir::{DirEntry, WalkDir};
use worker::{Context, Result, fail, failure};

use super::exclusions::Exclusions;
use super::file_list::Files;
use super::manifest::{ListedFile, MANIFEST_FILE, Manifest, VALUES_FILE};
use super::record::{Record, has_passed};
use super::staged::{Form, Staged};
use super::text_file;
use super::text_file::SizeLimit;
use crate::paths;

pub const EXTENSIONS: &[&str] = &["md", "markdown", "txt"];

/// Returns what it skipped: [`Exclusions`], hidden notes, links, files of other kinds, and exports inside the folder.
pub fn add_folder(staged: &mut Staged, root: &Path, limit: SizeLimit) -> Result<Files> {
    let export = EnclosingExport::around(root)?;
    // All of an export is imported, wherever it lies and whatever its keys are.
    let mut exclusions = export.manifest.is_none().then(|| Exclusions::of(root)).transpose()?;
    let mut passed_over = Files::default();
    for found in walk(root, |found| exclusions.as_mut().is_some_and(|exclusions| exclusions.has(found))) {
        let (found, is_excluded) = found?;
        let path = found.path();
        let relative = path.strip_prefix(root).unwrap_or(path);
        if is_excluded {
            // These are listed first, as skipping a note is the most surprising.
            if found.file_name() != ".git" && has_notes(path) {
                passed_over.insert(0, relative);
            }
        } else if is_note(&found) {
            add_note(staged, path, relative, &export, limit).context(path.display())?;
        } else if found.file_type().is_file() && found.file_name() == VALUES_FILE {
            let listing = export.listing(VALUES_FILE)?;
            staged.add_json_lines(path, limit.for_file(path, listing.as_ref())?)?;
        } else {
            passed_over.add(relative);
        }
    }
    Ok(passed_over)
}

pub fn add_file(staged: &mut Staged, path: &Path, limit: SizeLimit) -> Result<()> {
    let (folder, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    add_note(staged, path, Path::new(name), &EnclosingExport::around(folder)?, limit).context(path.display())
}

/// The key of a note that no export wrote: its name without the extension.
pub fn key_of(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Walks every file, and says whether it is hidden or excluded. Such a folder, or a nested export, is yielded as one
/// item, and not entered.
fn walk(
    root: &Path,
    mut excludes: impl FnMut(&DirEntry) -> bool,
) -> impl Iterator<Item = Result<(DirEntry, bool)>> {
    let mut inside = WalkDir::new(root).min_depth(1).into_iter();
    std::iter::from_fn(move || {
        loop {
            let found = match inside.next()? {
                Ok(found) => found,
                Err(error) => return Some(Err(failure!(Unavailable, "{error}"))),
            };
            let is_excluded = is_hidden(&found) || excludes(&found);
            if found.file_type().is_dir() {
                if !is_excluded && !found.path().join(MANIFEST_FILE).exists() {
                    continue;
                }
                inside.skip_current_dir();
            }
            return Some(Ok((found, is_excluded)));
        }
    })
}

fn is_note(found: &DirEntry) -> bool {
    found.file_type().is_file() && has_extension(found.path(), EXTENSIONS)
}

pub fn is_hidden(found: &DirEntry) -> bool {
    found.file_name().as_encoded_bytes().starts_with(b".")
}

/// Whether it is a note, or a folder with one in it.
fn has_notes(path: &Path) -> bool {
    WalkDir::new(path).into_iter().flatten().any(|found| is_note(&found))
}

fn add_note(
    staged: &mut Staged,
    path: &Path,
    relative: &Path,
    export: &EnclosingExport,
    limit: SizeLimit,
) -> Result<()> {
    let (name, origin) = (name_of(&export.inner.join(relative))?, path.display().to_string());
    let listing = export.listing(&name)?;
    let limit = limit.for_file(path, listing.as_ref())?;
    limit.check_note(path.metadata()?.len())?;
    let bytes = std::fs::read(path)?;
    let Some(listing) = listing else {
        let text = text_file::note(&bytes)?;
        // Decoding UTF-16 may have made it larger.
        limit.check_note(text.len() as u64)?;
        if text.contains('\0') {
            fail!(Invalid, "it has NUL bytes, so it is not UTF-8 text; save it as UTF-8, or move it away");
        }
        let record = Record { key: key_of(&name).to_owned(), value: text.into(), expires_at: None };
        return staged.add(record, Form::Note, &origin, None);
    };
    let (text, form, expires_at) = match listing.as_exported(&bytes) {
        Some(text) => (text.into_owned(), Form::Exact, listing.expiry()?),
        // An edited file is imported even if its entry has expired.
        None => (text_file::note(&bytes)?, Form::Note, listing.expiry()?.filter(|&time| !has_passed(time))),
    };
    let key = listing.key.unwrap_or_else(|| key_of(&name).to_owned());
    staged.add(Record { key, value: text.into(), expires_at }, form, &origin, Some(&listing.sha256))
}

/// Joins the parts with `/`, in NFC. macOS may store names decomposed.
pub fn name_of(relative: &Path) -> Result<String> {
    let Some(parts) = relative.iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>() else {
        fail!(Invalid, "its name is not UTF-8; rename it");
    };
    Ok(parts.join("/").nfc().collect())
}

/// The export that contains a folder, if any. Its files are named relative to its root.
struct EnclosingExport {
    manifest: Option<Manifest>,
    /// The folder's path inside the export.
    inner: PathBuf,
}

impl EnclosingExport {
    fn around(folder: &Path) -> Result<Self> {
        let folder = paths::canonical(folder)?;
        let Some(root) = folder.ancestors().find(|root| root.join(MANIFEST_FILE).exists()) else {
            return Ok(Self { manifest: None, inner: PathBuf::new() });
        };
        let inner = folder.strip_prefix(root).unwrap_or(&folder).to_owned();
        Ok(Self { manifest: Some(Manifest::of_folder(root)?), inner })
    }

    fn listing(&self, name: &str) -> Result<Option<ListedFile>> {
        self.manifest.as_ref().map_or(Ok(None), |manifest| manifest.of_file(name))
    }
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}
