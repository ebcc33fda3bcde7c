//! The records of purges and erasures, which are encrypted so that they are no trace of what was removed.
//!
//! The folder has a key, which each store remembers. A record is sealed with it, and the key's file is then replaced by
//! its hash: the next *step* of its *chain*. So a store that could have seen the text can open the record, and someone
//! who gets the folder later cannot. Two machines that start at once each begin a chain, and then both are used.
//!
//! No file here is ever changed, and two machines that write the same one write the same bytes.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::rand::{SystemRandom, generate};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use worker::{Context, Result, fail, failure};

use crate::transfer::folder::files::{self, Draft, OnDisk};
use crate::transfer::folder::hash;

pub const RECORDS_FOLDER: &str = ".sqlite-kv-sync";

const FORMAT: u32 = 1;

/// This bounds the hashing that a damaged file can cause.
const MOST_STEPS: u32 = 1_000_000;

/// The earliest key that a store has seen of each chain.
pub type Keys = BTreeMap<String, Key>;

#[derive(Serialize, Deserialize, Clone, PartialEq)]
pub struct Key {
    step: u32,
    secret: String,
}

/// A key or a record has one of these for each chain.
#[derive(Serialize, Deserialize)]
struct Part {
    format: u32,
    chain: String,
    step: u32,
    hex: String,
}

pub struct Sealed {
    root: PathBuf,
    pub keys: Keys,
    /// The step of each chain that has sealed nothing yet.
    unused_steps: BTreeMap<String, u32>,
    key_files: Vec<(String, Part)>,
    records: BTreeMap<String, Vec<Part>>,
}

impl Key {
    fn at(&self, step: u32) -> Option<String> {
        Some((0..step.checked_sub(self.step)?).fold(self.secret.clone(), |secret, _| hash(secret)))
    }
}

impl Sealed {
    pub fn read(root: &Path, keys: Keys) -> Result<Self> {
        let unused_steps = keys.iter().map(|(chain, key)| (chain.clone(), key.step)).collect();
        let mut sealed =
            Self { root: root.into(), keys, unused_steps, key_files: Vec::new(), records: BTreeMap::new() };
        let folder = root.join(RECORDS_FOLDER);
        if folder.is_symlink() {
            fail!(Refused, "{} is a link, so no sync wrote it; move it away", folder.display());
        }
        let listing = match std::fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            listing => Some(listing.context(folder.display())?),
        };
        for found in listing.into_iter().flatten() {
            let found = found?;
            sealed.add_file(&found.file_name().to_string_lossy()).context(found.path().display())?;
        }
        if sealed.keys.is_empty() {
            let chain = random_hex()?[..8].to_owned();
            sealed.keys.insert(chain.clone(), Key { step: 0, secret: random_hex()? });
            sealed.unused_steps.insert(chain, 0);
        }
        Ok(sealed)
    }

    fn add_file(&mut self, name: &str) -> Result<()> {
        let (file, is_ours) =
            (format!("{RECORDS_FOLDER}/{name}"), name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
        let Some((kind @ ("key" | "removal"), id)) = name.split_once('-').filter(|_| is_ours) else {
            return Ok(());
        };
        if OnDisk::inside(&self.root, &file)? != OnDisk::File {
            return Ok(());
        }
        let parts: Vec<Part> =
            serde_json::from_slice(&std::fs::read(self.root.join(&file))?).map_err(|_| damaged())?;
        for part in &parts {
            if part.format != FORMAT {
                fail!(
                    Invalid,
                    "it has format {}, and this version reads format {FORMAT}; upgrade",
                    part.format
                );
            }
            if part.step > MOST_STEPS || !part.chain.chars().all(|c| c.is_ascii_hexdigit()) {
                return Err(damaged());
            }
            let unused = self.unused_steps.entry(part.chain.clone()).or_default();
            *unused = (*unused).max(part.step + u32::from(kind == "removal"));
        }
        if kind == "removal" {
            self.records.insert(id.to_owned(), parts);
            return Ok(());
        }
        for part in parts {
            if self.keys.get(&part.chain).is_none_or(|known| part.step < known.step) {
                self.keys.insert(part.chain.clone(), Key { step: part.step, secret: part.hex.clone() });
            }
            self.key_files.push((file.clone(), part));
        }
        Ok(())
    }

    /// Each record that this store can open, with its id. The others are older than its first sync.
    pub fn records<T: DeserializeOwned>(&self) -> Result<Vec<(String, T)>> {
        let mut records = Vec::new();
        for (id, parts) in &self.records {
            let with_secret =
                parts.iter().find_map(|part| Some((part, self.keys.get(&part.chain)?.at(part.step)?)));
            let Some((part, secret)) = with_secret else { continue };
            let open = || {
                let (mut bytes, (cipher, nonce)) = (hex::decode(&part.hex).ok()?, cipher(&secret, id));
                serde_json::from_slice(cipher.open_in_place(nonce, Aad::empty(), &mut bytes).ok()?).ok()
            };
            let path = self.root.join(RECORDS_FOLDER).join(format!("removal-{id}"));
            records.push((id.clone(), open().ok_or_else(damaged).context(path.display())?));
        }
        Ok(records)
    }

    pub fn add_record(&mut self, id: &str, record: &impl Serialize) -> Result<()> {
        let mut parts = Vec::new();
        for (chain, step, secret) in self.unused_keys() {
            let (mut bytes, (cipher, nonce)) = (serde_json::to_vec(record)?, cipher(&secret, id));
            cipher
                .seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes)
                .map_err(|_| failure!(TooLarge, "too much was purged at once"))?;
            self.unused_steps.insert(chain.clone(), step + 1);
            parts.push(Part { format: FORMAT, chain, step, hex: hex::encode(bytes) });
        }
        self.write(&format!("{RECORDS_FOLDER}/removal-{id}"), &parts)?;
        self.replace_used_keys()
    }

    /// Leaves the folder with only the unused key of each chain.
    pub fn replace_used_keys(&mut self) -> Result<()> {
        for (chain, step, hex) in self.unused_keys() {
            if !self.key_files.iter().any(|(_, key)| key.chain == chain && key.step == step) {
                let (file, parts) = (
                    format!("{RECORDS_FOLDER}/key-{chain}-{step}"),
                    [Part { format: FORMAT, chain, step, hex }],
                );
                self.write(&file, &parts)?;
                self.key_files.extend(parts.map(|part| (file.clone(), part)));
            }
        }
        let mut used = self.key_files.extract_if(.., |(_, key)| key.step < self.unused_steps[&key.chain]);
        used.try_for_each(|(file, _)| files::remove(&self.root, &file))
    }

    fn unused_keys(&self) -> Vec<(String, u32, String)> {
        let steps = self.unused_steps.iter();
        steps
            .filter_map(|(chain, &step)| Some((chain.clone(), step, self.keys.get(chain)?.at(step)?)))
            .collect()
    }

    fn write(&self, file: &str, parts: &[Part]) -> Result<()> {
        let path = self.root.join(file);
        let mut draft = Draft::with(&path, (serde_json::to_string(parts)? + "\n").as_bytes())?;
        draft.sync()?;
        draft.put_at(&path)
    }
}

/// Whether the folder has a key of one of these chains.
pub fn has_key_of(root: &Path, keys: &Keys) -> bool {
    let mut listing = std::fs::read_dir(root.join(RECORDS_FOLDER)).into_iter().flatten().flatten();
    listing.any(|found| {
        keys.keys().any(|chain| found.file_name().to_string_lossy().starts_with(&format!("key-{chain}-")))
    })
}

/// Each record has a key of its own, so the nonce can be fixed.
fn cipher(secret: &str, id: &str) -> (LessSafeKey, Nonce) {
    let key = UnboundKey::new(&CHACHA20_POLY1305, &Sha256::digest(format!("{id} {secret}")));
    (LessSafeKey::new(key.expect("the hash is as long as a key")), Nonce::assume_unique_for_key([0; 12]))
}

pub fn random_hex() -> Result<String> {
    let random = generate::<[u8; 16]>(&SystemRandom::new());
    Ok(hex::encode(random.map_err(|_| failure!(Unavailable, "the system gave no random bytes"))?.expose()))
}

fn damaged() -> worker::Failure {
    failure!(
        Invalid,
        "nothing was synced, as this file is damaged or has not fully arrived; try again, or restore or delete it"
    )
}
