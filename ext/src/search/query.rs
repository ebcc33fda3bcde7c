//! Turns plain text into the terms to look for. Nothing in the text is syntax.

use std::collections::BTreeSet;

use super::words::{Script, Word, words};
use crate::error::{Error, Result};
use crate::limits;

/// Words that shape a question but say nothing of its subject, and the pieces of contractions.
#[rustfmt::skip]
const STOP_WORDS: &[&str] = &[
    "a", "about", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by", "can", "could", "d", "did",
    "didn", "do", "does", "doesn", "don", "for", "from", "had", "has", "have", "he", "her", "his", "how", "i", "if",
    "in", "is", "isn", "it", "its", "ll", "m", "me", "my", "of", "on", "or", "our", "re", "s", "she", "should", "so",
    "t", "that", "the", "their", "them", "there", "these", "they", "this", "those", "to", "us", "ve", "was", "we",
    "were", "what", "when", "where", "which", "who", "why", "with", "would", "you", "your",
];

pub struct Query {
    /// Each is one stem, or a run of stems with spaces between them.
    terms: BTreeSet<String>,
}

impl Query {
    /// Stop words count only in a query that has nothing else.
    pub fn new(text: &str) -> Result<Self> {
        let words: Vec<Word> = words(text).collect();
        let (mut subjects, mut stop_words) = (BTreeSet::new(), BTreeSet::new());
        let mut previous_end = None;
        for run in words.chunk_by(|a, b| a.script == b.script && a.span.end == b.span.start) {
            let first = &run[0];
            let is_stop_word = match first.script {
                Script::Spaced => is_english_stop_word(&text[first.span.clone()]),
                // Hiragana straight after another word is an ending or a particle.
                Script::Hiragana => previous_end == Some(first.span.start),
                _ => false,
            };
            previous_end = run.last().map(|last| last.span.end);
            let terms = if is_stop_word { &mut stop_words } else { &mut subjects };
            for term in run.windows(term_length(first.script).min(run.len())) {
                terms.insert(term.iter().map(|word| word.stem.as_str()).collect::<Vec<_>>().join(" "));
            }
        }
        let terms = if subjects.is_empty() { stop_words } else { subjects };
        if terms.len() > limits::SEARCH_TERMS {
            return Err(Error::invalid(format!(
                "a search may have {} different words, and this one has {}; keep the important ones",
                limits::SEARCH_TERMS,
                terms.len()
            )));
        }
        Ok(Self { terms })
    }

    /// The terms as FTS5 phrases.
    pub fn phrases(&self) -> impl Iterator<Item = String> {
        self.terms.iter().map(|term| format!("\"{term}\""))
    }

    pub fn stems(&self) -> BTreeSet<&str> {
        self.terms.iter().flat_map(|term| term.split(' ')).collect()
    }
}

/// A word in capitals is not one, since it is more likely a name: IT, US, WHO.
fn is_english_stop_word(word: &str) -> bool {
    let is_acronym = word.len() > 1 && word.bytes().all(|letter| letter.is_ascii_uppercase());
    !is_acronym && STOP_WORDS.iter().any(|stop_word| word.eq_ignore_ascii_case(stop_word))
}

/// How many characters in a row make a likely word of the script.
fn term_length(script: Script) -> usize {
    match script {
        Script::Spaced => 1,
        Script::Han | Script::Hangul | Script::Hiragana => 2,
        Script::Katakana | Script::SoutheastAsian => 3,
    }
}
