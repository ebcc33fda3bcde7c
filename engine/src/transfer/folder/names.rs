//! The file for a key: `a/b` is `a/b.md` where Linux, macOS, Windows and git all allow that.
//!
//! Other characters are percent-encoded, and a name that differs from another only by case gets a suffix such as
//! `%-1a2b3c4d`. So a file's name gives its exact key, unless that was too long.

use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rusqlite::{Connection, OptionalExtension, params};
use unicode_normalization::UnicodeNormalization;
use worker::Result;

use super::hash;
use crate::transfer::scratch::scratch_database;

pub const EXTENSION: &str = ".md";

const SUFFIX: &str = "%-";
const SUFFIX_DIGITS: usize = 8;

/// The bytes of a file's own name, and of its folders.
#[derive(Clone, Copy)]
pub struct Room {
    pub name: usize,
    pub folders: usize,
}

/// Chooses names that collide with no other in the folder, even ignoring case and Unicode form.
pub struct FileNames {
    root: PathBuf,
    room: Room,
    /// The names that have been chosen, and those on disk in each folder that has been listed.
    taken: Connection,
}

impl FileNames {
    pub fn new(root: &Path, room: Room) -> Result<Self> {
        let tables =
            "CREATE TABLE name(folded, spelling, is_folder, PRIMARY KEY (folded, spelling)) WITHOUT ROWID;
                      CREATE TABLE listed(folder PRIMARY KEY) WITHOUT ROWID";
        Ok(Self { root: root.to_owned(), room, taken: scratch_database(tables)? })
    }

    /// Keeps a file's name from every key, or from all but the one that it spells.
    pub fn reserve(&self, file: &str, key: Option<&str>) -> Result<()> {
        for (slash, _) in file.match_indices('/') {
            self.add(&file[..slash], &file[..slash], Some(true))?;
        }
        self.add(file, if key_of(file).as_deref() == key { file } else { "" }, Some(false))
    }

    /// A `/`-separated path. Something of exactly that name may be there already.
    pub fn choose(&self, key: &str) -> Result<String> {
        let (mut folders, mut rest) = (String::new(), key);
        while let Some((name, inner)) = rest.split_once('/') {
            let name = encoded(name);
            if folders.len() + name.len() > self.room.folders || name.len() > self.room.name {
                break;
            }
            folders = self.first_free(&folders, &name, "", &key[..key.len() - inner.len()], false)? + "/";
            rest = inner;
        }
        let name = encoded(rest);
        let kept = &name[..name.floor_char_boundary(self.room.name)];
        self.first_free(&folders, kept, EXTENSION, key, kept.len() < name.len())
    }

    /// The file itself, unless its name or a folder's collides with another.
    pub fn place(&self, file: &str) -> Result<String> {
        let mut folder = "";
        for name in file.split_inclusive('/') {
            let path = &file[..folder.len() + name.len()];
            if !self.claim(folder, path.trim_end_matches('/'), name.ends_with('/'))? {
                return key_of(file).map_or(Ok(file.to_owned()), |key| self.choose(&key));
            }
            folder = path;
        }
        Ok(file.to_owned())
    }

    /// The suffix comes from the key or the key's folder, so every machine makes the same.
    fn first_free(
        &self,
        folder: &str,
        name: &str,
        extension: &str,
        owner: &str,
        is_cut: bool,
    ) -> Result<String> {
        let (mut digits, mut needs_suffix) = (owner.to_owned(), is_cut || name.is_empty());
        loop {
            let mut path = format!("{folder}{name}");
            if needs_suffix {
                digits = hash(digits);
                path += &format!("{SUFFIX}{}", &digits[..SUFFIX_DIGITS]);
            }
            path += extension;
            if self.claim(folder, &path, extension.is_empty())? {
                return Ok(path);
            }
            needs_suffix = true;
        }
    }

    /// Returns false if the path is taken only in another spelling, or by a file where a folder is wanted.
    fn claim(&self, folder: &str, path: &str, is_folder: bool) -> Result<bool> {
        self.list(folder)?;
        let mut select = self.taken.prepare_cached(
            "SELECT max(spelling = ?2 AND coalesce(is_folder, ?3) = ?3) AND min(spelling <> '') FROM name WHERE folded = ?1 HAVING count(*)",
        )?;
        match select.query_one(params![folded(path), path, is_folder], |row| row.get(0)).optional()? {
            Some(is_own) => Ok(is_own),
            None => self.add(path, path, Some(is_folder)).map(|()| true),
        }
    }

    fn list(&self, folder: &str) -> Result<()> {
        if self.taken.prepare_cached("INSERT OR IGNORE INTO listed VALUES (?1)")?.execute([folder])? == 0 {
            return Ok(());
        }
        // A folder that cannot be listed is missing, or fails the write.
        for found in std::fs::read_dir(self.root.join(folder)).into_iter().flatten() {
            let found = found?;
            // macOS may list a name decomposed.
            let path: String = folder.chars().chain(found.file_name().to_string_lossy().nfc()).collect();
            let kind = found.file_type()?;
            self.add(&path, &path, (!kind.is_symlink()).then_some(kind.is_dir()))?;
        }
        Ok(())
    }

    fn add(&self, path: &str, spelling: &str, is_folder: Option<bool>) -> Result<()> {
        let mut insert = self.taken.prepare_cached("INSERT OR IGNORE INTO name VALUES (?1, ?2, ?3)")?;
        insert.execute(params![folded(path), spelling, is_folder])?;
        Ok(())
    }
}

fn folded(path: &str) -> String {
    // Lowercasing twice makes ẞ, ß and ss equal.
    path.to_lowercase().to_uppercase().to_lowercase().nfkd().collect()
}

/// The key that a file's name spells. `None` if it is no note's.
pub fn key_of(file: &str) -> Option<String> {
    if file.split('/').any(|name| name.starts_with('.')) {
        return None;
    }
    let names: Vec<String> = file.strip_suffix(EXTENSION)?.split('/').map(decoded).collect();
    Some(names.join("/")).filter(|key| !key.is_empty())
}

/// Whether Syncthing, Dropbox or Nextcloud made this file, for the side that lost when two machines changed a note.
pub fn is_conflict_copy(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.strip_suffix(EXTENSION).is_some_and(|stem| without_conflict_suffix(stem) != stem)
}

fn without_conflict_suffix(name: &str) -> &str {
    let in_brackets = || name.find("conflicted copy 2").and_then(|words| name[..words].rfind(" ("));
    &name[..name.find(".sync-conflict-2").or_else(in_brackets).unwrap_or(name.len())]
}

fn decoded(name: &str) -> String {
    let is_suffix =
        |digits: &str| digits.len() == SUFFIX_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let name = without_conflict_suffix(name);
    let name =
        name.rsplit_once(SUFFIX).filter(|(_, digits)| is_suffix(digits)).map_or(name, |(name, _)| name);
    let composed: String = if name.is_ascii() { name.into() } else { name.nfc().collect() };
    percent_decode_str(&composed).decode_utf8().map_or_else(|_| composed.clone(), Into::into)
}

fn encoded(name: &str) -> String {
    let plain = escaped(name);
    if decoded(&plain) == name {
        return plain;
    }
    escaped(&utf8_percent_encode(name, NON_ALPHANUMERIC).to_string())
}

/// Whether an export could have chosen this path. Such a path cannot lead out of its folder, or into a hidden one.
pub fn is_plain_path(file: &str) -> bool {
    file.ends_with(EXTENSION) && file.split('/').all(|name| !name.is_empty() && escaped(name) == name)
}

/// Percent-encodes each character that is unsafe at its position in a file name.
fn escaped(name: &str) -> String {
    let mut safe = String::new();
    for (at, character) in name.char_indices() {
        let is_bad_start = at == 0 && (matches!(character, '.' | ' ') || is_device(name));
        let is_bad_end = at + 1 == name.len() && matches!(character, '.' | ' ');
        if is_bad_start || is_bad_end || is_forbidden(character) {
            safe.extend(character.to_string().bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Windows gives long names short aliases with `~`, and HFS+ ignores the invisible characters.
fn is_forbidden(character: char) -> bool {
    character.is_control()
        || r#"/\:*?"<>|~"#.contains(character)
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{206f}' | '\u{feff}')
}

/// Windows takes these for devices, whatever their extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(number) => number.chars().count() == 1 && number.chars().all(char::is_numeric),
        None => ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str()),
    }
}
