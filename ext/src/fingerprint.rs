//! Fingerprints, by which another store finds a text that this one no longer has.
//!
//! A fingerprint is the text's length, the sum of its bytes, and a hash of the text with its *place*: the key or the
//! folder in which it counts. The sum lets a search skip the hash at most offsets.

use sha2::{Digest, Sha256};

pub fn of(place: &str, text: &str) -> String {
    let digest = Sha256::new().chain_update(place.len().to_string()).chain_update(":").chain_update(place);
    let digest = digest.chain_update(text).finalize();
    let hash = u64::from_be_bytes(std::array::from_fn(|index| digest[index]));
    format!("{}-{}-{hash:x}", text.len(), sum(text.as_bytes()))
}

/// The part of `text` that has this fingerprint.
pub fn find<'a>(text: &'a str, place: &str, fingerprint: &str) -> Option<&'a str> {
    let mut fields = fingerprint.split('-');
    let (length, wanted): (usize, u16) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    let bytes = text.as_bytes();
    let mut window = sum(bytes.get(..length)?);
    for start in 0..=bytes.len() - length {
        if window == wanted
            && let Some(part) = text.get(start..start + length)
            && of(place, part) == fingerprint
        {
            return Some(part);
        }
        let next = *bytes.get(start + length)?;
        window = window.wrapping_add(next.into()).wrapping_sub(bytes[start].into());
    }
    None
}

fn sum(bytes: &[u8]) -> u16 {
    bytes.iter().fold(0, |sum: u16, &byte| sum.wrapping_add(byte.into()))
}
