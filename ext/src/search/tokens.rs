//! What the index holds for a text: its words, the parts of its joined names, and its identifiers whole.
//!
//! `Run OrderSync v1.2` gives `run ordersync v1 2 order§ sync§ §v1．2`. No word has the mark `§`.

use std::ops::Range;

use super::words::{Script, extends_previous, fold, script_of, stem, words};

const MARK: char = '§';

/// A longer word is more likely encoded data than a name.
const NAME_BYTES: usize = 64;

/// A longer identifier is found as the phrase of its words.
const IDENTIFIER_BYTES: usize = 128;

/// The punctuation of paths, addresses, versions, options and names such as `C++`.
const CONNECTORS: &str = "._-/\\:@+#$";

pub struct Token {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// It needs no quoting in an FTS5 phrase.
    pub text: String,
}

/// The words come first, so that a phrase of them is unbroken.
pub fn tokens(text: &str) -> Vec<Token> {
    let (mut tokens, mut parts) = (Vec::new(), Vec::new());
    for word in words(text) {
        for part in name_parts(&text[word.span.clone()]) {
            parts.push(Token { span: word.span.clone(), text: as_part(&stem(part)) });
        }
        tokens.push(Token { span: word.span, text: word.stem });
    }
    tokens.append(&mut parts);
    for span in identifiers(text) {
        if let Some(text) = as_identifier(&text[span.clone()]) {
            tokens.push(Token { span, text });
        }
    }
    tokens
}

/// The text as the index stores it.
pub fn index_text(text: &str) -> String {
    let mut stored = String::with_capacity(text.len());
    for token in tokens(text) {
        stored += &token.text;
        stored.push(' ');
    }
    stored
}

/// The token of a stem that is part of a name. The mark comes last, so that the start of a part is found too.
pub fn as_part(stem: &str) -> String {
    format!("{stem}{MARK}")
}

/// `HTTPServer2Go` has the parts `HTTP`, `Server2` and `Go`. A plain word has none.
pub fn name_parts(word: &str) -> Vec<&str> {
    if word.len() > NAME_BYTES || !word.chars().skip(1).any(char::is_uppercase) {
        return Vec::new();
    }
    let letters: Vec<(usize, char)> = word.char_indices().collect();
    let is_lower = |index: usize| letters.get(index).is_some_and(|(_, letter)| letter.is_lowercase());
    let (mut parts, mut start) = (Vec::new(), 0);
    for (index, &(at, letter)) in letters.iter().enumerate().skip(1) {
        // One small letter after capitals is an ending, as in URLs or IPv6.
        let starts_word = is_lower(index + 1) && (is_lower(index + 2) || letters[index - 1].1.is_numeric());
        if letter.is_uppercase() && (is_lower(index - 1) || starts_word) {
            parts.push(&word[start..at]);
            start = at;
        }
    }
    if !parts.is_empty() {
        parts.push(&word[start..]);
    }
    parts
}

/// The runs of words that punctuation ties together, without the punctuation of the sentence around them.
pub fn identifiers(text: &str) -> Vec<Range<usize>> {
    let is_inside = |character| {
        is_connector(character) || script_of(character) == Some(Script::Spaced) || extends_previous(character)
    };
    let mut spans = Vec::new();
    let mut start = 0;
    for piece in text.split_inclusive(|character| !is_inside(character)) {
        let run = piece.trim_end_matches(|character| !is_inside(character));
        let run = run.trim_end_matches(['.', ':', '-', '/', '\\']);
        if run.contains(is_connector) && run.contains(char::is_alphanumeric) {
            spans.push(start..start + run.len());
        }
        start += piece.len();
    }
    spans
}

/// The token of a whole identifier. FTS5 would split it at ASCII punctuation, so that takes its full-width form.
pub fn as_identifier(identifier: &str) -> Option<String> {
    const TO_FULL_WIDTH: u32 = 0xFEE0;
    if identifier.len() > IDENTIFIER_BYTES {
        return None;
    }
    let mut token = String::from(MARK);
    for piece in identifier.split_inclusive(is_connector) {
        token += &fold(piece.trim_end_matches(is_connector));
        if let Some(connector) = piece.chars().next_back().filter(|&last| is_connector(last)) {
            token.extend(char::from_u32(connector as u32 + TO_FULL_WIDTH));
        }
    }
    Some(token)
}

fn is_connector(character: char) -> bool {
    character.is_ascii_punctuation() && CONNECTORS.contains(character)
}
