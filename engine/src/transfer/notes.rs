//! Reads Markdown and text files. One that an export wrote gives back its exact key and value.

use std::path::{Path, PathBuf};

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;
use walkdir::WalkDir;

use super::manifest::{Listing, MANIFEST_FILE, Manifest, VALUES_FILE};
use super::names::is_choosable;
use super::staged::{Form, Staged};
use super::{Record, has_extension, json_lines, text_file};
use crate::failure::{Context, Result};
use crate::{fail, failure};

pub const EXTENSIONS: &[&str] = &["md", "markdown", "txt"];

const NAMED_FILES: usize = 5;

/// The links and the files of other kinds in a folder. Hidden ones, such as `.git`, are not even counted.
#[derive(Serialize, Default)]
pub struct PassedOver {
    pub count: u64,
    pub first: Vec<String>,
}

pub fn add_folder(staged: &mut Staged, root: &Path) -> Result<PassedOver> {
    let exported = Exported::around(root)?;
    let mut passed_over = PassedOver::default();
    let is_hidden = |found: &walkdir::DirEntry| found.file_name().as_encoded_bytes().starts_with(b".");
    for found in WalkDir::new(root).min_depth(1).into_iter().filter_entry(|found| !is_hidden(found)) {
        let found = found.map_err(|error| failure!(Unavailable, "{error}"))?;
        let (path, kind) = (found.path(), found.file_type());
        let relative = path.strip_prefix(root).unwrap_or(path);
        if kind.is_file() && has_extension(path, EXTENSIONS) {
            add_note(staged, path, relative, &exported).context(path.display())?;
        } else if kind.is_file() && found.file_name() == VALUES_FILE {
            staged.add_json_lines(path)?;
        } else if !kind.is_dir() {
            passed_over.count += 1;
            if passed_over.first.len() < NAMED_FILES {
                passed_over.first.push(relative.display().to_string());
            }
        }
    }
    Ok(passed_over)
}

pub fn add_file(staged: &mut Staged, path: &Path) -> Result<()> {
    let (folder, name) = (path.parent().unwrap_or(path), path.file_name().unwrap_or_default());
    add_note(staged, path, Path::new(name), &Exported::around(folder)?).context(path.display())
}

fn add_note(staged: &mut Staged, path: &Path, relative: &Path, exported: &Exported) -> Result<()> {
    let (name, bytes) = (name_of(&exported.inner.join(relative))?, std::fs::read(path)?);
    let listing = exported.listing(&name)?;
    let (text, form) = match listing.as_ref().and_then(|listing| listing.as_exported(&bytes)) {
        Some(text) => (text.into_owned(), Form::Exact),
        None => (text_file::note(&bytes)?, Form::Note),
    };
    if listing.is_none() && text.contains('\0') {
        fail!(Invalid, "it has NUL bytes, so it is not UTF-8 text; save it as UTF-8, or move it away");
    }
    let (key, expires_at) = listing.map_or((None, None), |listing| (listing.key, listing.expires_at));
    let record = Record {
        key: key.unwrap_or_else(|| name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem).to_owned()),
        value: text.into(),
        expires_at: expires_at.map(|time| json_lines::time(&time.into())).transpose()?,
    };
    staged.add(record, form, &path.display().to_string())
}

/// With `/` between its parts, and accents composed as a keyboard types them, and not as macOS may store them.
fn name_of(relative: &Path) -> Result<String> {
    let Some(parts) = relative.iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>() else {
        fail!(Invalid, "its name is not UTF-8; rename it");
    };
    Ok(parts.join("/").nfc().collect())
}

/// The export that a folder is, or is a part of. Files in one are named from its root.
struct Exported {
    manifest: Option<Manifest>,
    /// From the export's root to that folder.
    inner: PathBuf,
}

impl Exported {
    fn around(folder: &Path) -> Result<Self> {
        let folder = folder.canonicalize()?;
        let Some(root) = folder.ancestors().find(|root| root.join(MANIFEST_FILE).exists()) else {
            return Ok(Self { manifest: None, inner: PathBuf::new() });
        };
        let inner = folder.strip_prefix(root).unwrap_or(&folder).to_owned();
        Ok(Self { manifest: Some(Manifest::read(&root.join(MANIFEST_FILE), is_choosable)?), inner })
    }

    fn listing(&self, name: &str) -> Result<Option<Listing>> {
        match &self.manifest {
            Some(manifest) => manifest.of_file(name),
            None => Ok(None),
        }
    }
}
