//! Keeping a folder's files in step with the entries, which export does one way and sync both ways.
//!
//! Each note has three states: in the store, in its file, and its *base*, which is how the file was last left. A
//! `comparison` holds them, and says which side has changed. A write to one of the `files` is recorded as *planned*
//! before it is made, so a run that is cut short can be run again. `names` gives each key its file.

pub mod comparison;
pub mod files;
pub mod names;

use sha2::{Digest, Sha256};

pub fn hash(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
