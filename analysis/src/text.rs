//! Shortening, comparing and listing text that is shown to a model.

use std::borrow::Cow;
use std::collections::BTreeSet;

use rusqlite::types::ValueRef;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A value as plain text, for a reader.
pub fn plain(value: ValueRef<'_>) -> Cow<'_, str> {
    match value {
        ValueRef::Null => "NULL".into(),
        ValueRef::Integer(integer) => integer.to_string().into(),
        ValueRef::Real(real) => format!("{real:?}").into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes),
        ValueRef::Blob(bytes) => format!("(a blob of {} bytes)", bytes.len()).into(),
    }
}

/// The first `chars` characters.
pub(crate) fn prefix(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// The first `chars` characters, with `…` if there were more.
pub fn shortened(text: &str, chars: usize) -> String {
    let start = prefix(text, chars);
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}

/// Lower case without accents, for comparing what people type with what is stored.
pub fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd().filter(|&character| !is_combining_mark(character)).flat_map(char::to_lowercase).collect()
}

/// In NFC, which is how names are typed.
pub fn composed(text: &str) -> String {
    text.nfc().collect()
}

/// For each character of `text`, its variants in upper and lower case, composed (NFC) and decomposed (NFD).
pub fn spellings(text: &str) -> impl Iterator<Item = BTreeSet<String>> {
    text.nfc().map(|character| {
        let cases =
            [character.into(), character.to_lowercase().collect(), character.to_uppercase().collect()];
        cases.into_iter().flat_map(|case: String| [case.nfd().collect(), case]).collect()
    })
}

/// Up to three of the candidates that look most like `wrong`, nearest first.
pub fn nearest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let wrong = letters_and_digits(wrong);
    let mut scored: Vec<(f64, &str)> = Vec::new();
    for candidate in candidates {
        let score = similarity(&wrong, &letters_and_digits(candidate));
        if score >= 0.6 && scored.iter().all(|&(_, seen)| seen != candidate) {
            scored.push((score, candidate));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(3).map(|(_, candidate)| candidate).collect()
}

fn letters_and_digits(name: &str) -> String {
    folded(&shortened(name, 100)).chars().filter(|character| character.is_alphanumeric()).collect()
}

/// Similarity from 0 to 1. A name that is a substring of the other scores at least 0.6.
fn similarity(a: &str, b: &str) -> f64 {
    let spelling = strsim::normalized_damerau_levenshtein(a, b);
    let is_part = a.len().min(b.len()) >= 3 && (a.contains(b) || b.contains(a));
    if is_part { 0.6 + 0.4 * spelling } else { spelling }
}

/// ` Did you mean a or b?`, or nothing when there is no candidate.
pub fn did_you_mean(candidates: &[impl AsRef<str>]) -> String {
    if candidates.is_empty() {
        return String::new();
    }
    format!(" Did you mean {}?", listed(candidates, "or"))
}

/// `a, b and c`
pub fn listed(items: &[impl AsRef<str>], conjunction: &str) -> String {
    let items: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match &items[..] {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [others @ .., last] => format!("{} {conjunction} {last}", others.join(", ")),
    }
}

/// Exactly `YYYY-MM-DD`.
pub(crate) fn is_iso_date(text: &str) -> bool {
    match *text.as_bytes() {
        [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] => {
            [y1, y2, y3, y4, m1, m2, d1, d2].iter().all(u8::is_ascii_digit)
        }
        _ => false,
    }
}
