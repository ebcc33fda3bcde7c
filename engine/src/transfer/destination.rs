//! Where an export goes. It is a folder of notes, or one `.jsonl` file that holds every entry.

use std::path::{Path, PathBuf};

use worker::{Context, Result, fail};

use super::manifest::{MANIFEST_FILE, Manifest, VALUES_FILE};
use super::notes::has_extension;
use super::sync::RECORDS_FOLDER;
use crate::paths;

pub struct Destination {
    /// The folder to which the manifest's paths are relative.
    pub root: PathBuf,
    /// Whether each text value gets a Markdown file.
    pub has_notes: bool,
    /// The JSON Lines file for all other entries.
    pub lines_file: String,
    pub manifest: Manifest,
    /// The folder of the store that is to be exported.
    pub prefix: String,
}

impl Destination {
    pub fn open(path: &Path, prefix: String) -> Result<Self> {
        if let Some(synced) = path.ancestors().find(|folder| folder.join(RECORDS_FOLDER).exists()) {
            fail!(
                Invalid,
                "{} is a synced folder, and an export has what must stay on this machine; give a path outside it",
                synced.display()
            );
        }
        let has_notes = !has_extension(path, &["jsonl"]);
        let (root, lines_file, manifest) = if has_notes { open_folder(path)? } else { open_file(path)? };
        if let Some(earlier) = manifest.header.as_ref().map(|header| &header.prefix)
            && !earlier.starts_with(&prefix)
        {
            let whole = if earlier.is_empty() { "the whole store".into() } else { format!("{earlier:?}") };
            fail!(
                Invalid,
                "{} holds an export of {whole}, and this one would remove what is outside {prefix:?}; give another path",
                path.display()
            );
        }
        Ok(Self { root: root.into(), has_notes, lines_file: lines_file.into(), manifest, prefix })
    }
}

fn open_folder(root: &Path) -> Result<(&Path, &str, Manifest)> {
    if root.is_file() {
        fail!(Invalid, "{} is a file; give a folder, or a name that ends in .jsonl", root.display());
    }
    paths::create_private_parent(&root.join(MANIFEST_FILE))
        .context(format_args!("cannot create {}", root.display()))?;
    Ok((root, VALUES_FILE, Manifest::of_folder(root)?))
}

fn open_file(path: &Path) -> Result<(&Path, &str, Manifest)> {
    let (Some(root), Some(name)) = (path.parent(), path.file_name().and_then(|name| name.to_str())) else {
        fail!(Invalid, "the name of {} is not UTF-8; give another", path.display());
    };
    if !root.is_dir() {
        fail!(Invalid, "the folder {} does not exist; create it, or check the path", root.display());
    }
    Ok((root, name, Manifest::beside(root, name)?))
}
