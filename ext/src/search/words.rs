//! Splits text into the words that the index holds. Entries and queries both pass through here.
//!
//! A word loses its case, its accents and its English ending. In a script that is written without spaces,
//! each character is a word, and a query looks for runs of them.

use std::borrow::Cow;
use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Copy, PartialEq)]
pub enum Script {
    Spaced,
    Han,
    Hangul,
    Hiragana,
    Katakana,
    /// Thai, Lao, Myanmar and Khmer.
    SoutheastAsian,
}

pub struct Word {
    /// Its bytes in the text.
    pub span: Range<usize>,
    pub script: Script,
    /// Its only ASCII characters are letters and digits, so it needs no quoting in an FTS5 phrase.
    pub stem: String,
}

pub fn words(text: &str) -> impl Iterator<Item = Word> {
    let mut characters = text.char_indices().peekable();
    let split = std::iter::from_fn(move || {
        let (start, script) = characters.find_map(|(at, character)| Some((at, script_of(character)?)))?;
        let continues =
            |next| extends_previous(next) || (script == Script::Spaced && script_of(next) == Some(script));
        while characters.next_if(|&(_, next)| continues(next)).is_some() {}
        let span = start..characters.peek().map_or(text.len(), |&(at, _)| at);
        Some(Word { stem: stem(&text[span.clone()]), span, script })
    });
    split.filter(|word| !word.stem.is_empty())
}

/// One word as the index holds it.
pub fn stem(word: &str) -> String {
    let folded = fold(word);
    match Stemmer::create(Algorithm::English).stem(&folded) {
        Cow::Owned(stem) => stem,
        Cow::Borrowed(_) => folded,
    }
}

/// `None` for a character that separates words.
pub fn script_of(character: char) -> Option<Script> {
    if !character.is_alphanumeric() {
        return None;
    }
    Some(match character {
        '\u{0E00}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' => Script::SoutheastAsian,
        '\u{1100}'..='\u{115F}' | '\u{AC00}'..='\u{D7A3}' => Script::Hangul,
        '\u{3040}'..='\u{309F}' => Script::Hiragana,
        '\u{30A0}'..='\u{30FF}' | '\u{FF66}'..='\u{FF9D}' => Script::Katakana,
        '々' | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}' => Script::Han,
        _ => Script::Spaced,
    })
}

/// Accents, the tail of a decomposed Hangul syllable, and half-width voicing marks.
pub fn extends_previous(character: char) -> bool {
    !character.is_ascii()
        && (is_combining_mark(character)
            || matches!(character, '\u{1160}'..='\u{11FF}' | '\u{FF9E}' | '\u{FF9F}'))
}

/// A word without its case and its accents.
pub fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(word.len());
    for character in word.nfkd().flat_map(char::to_lowercase) {
        match character {
            // Accents, the vowel points of Hebrew and Arabic, and variation selectors are optional in writing.
            '\u{0300}'..='\u{036F}'
            | '\u{0591}'..='\u{05C7}'
            | '\u{064B}'..='\u{065F}'
            | '\u{FE00}'..='\u{FE0F}' => {}
            // Unicode does not decompose these, but people type them plain.
            'æ' => folded += "ae",
            'œ' => folded += "oe",
            'ß' => folded += "ss",
            'ø' => folded.push('o'),
            'đ' | 'ð' => folded.push('d'),
            'ı' => folded.push('i'),
            'ł' => folded.push('l'),
            'ς' => folded.push('σ'),
            other if other.is_ascii() && !other.is_ascii_alphanumeric() => {}
            other => folded.push(other),
        }
    }
    folded
}
