//! Which of a database's terms a question uses.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use analysis::text::folded;
use analysis::words::{plain_words, stems};
use schemars::JsonSchema;
use serde::Serialize;

const MOST_TERMS: usize = 8;

/// From Thai on come the scripts that put no spaces between words.
const FIRST_UNSPACED_LETTER: char = '\u{0E00}';

#[derive(Serialize, JsonSchema, Clone)]
pub struct Term {
    pub term: String,
    pub definition: String,
}

/// Those of the question, the longest first, and then those that their definitions use in turn.
pub fn used_by(question: &str, mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_by_key(|term| Reverse(term.term.len()));
    let mut used: Vec<Term> = Vec::new();
    let mut text = Text::of(question);
    for next in 0..MOST_TERMS {
        used.extend(terms.extract_if(.., |term| text.uses(&term.term)));
        let Some(term) = used.get(next) else { break };
        text = Text::of(&term.definition);
    }
    used.truncate(MOST_TERMS);
    used
}

/// The definitions name tables, columns and values, so they are a part of what is asked.
pub fn spelt_out(question: &str, terms: &[Term]) -> String {
    terms.iter().fold(question.to_owned(), |text, term| format!("{text}\n{}", term.definition))
}

struct Text {
    folded: String,
    words: Vec<String>,
    stems: BTreeSet<String>,
}

impl Text {
    fn of(text: &str) -> Self {
        let mut both_ways = stems(text);
        // Without its capitals, `iPhone` is one word.
        both_ways.extend(stems(&text.to_lowercase()));
        Self { folded: folded(text), words: plain_words(text), stems: both_ways }
    }

    /// The words may be inflected, and in any order: "customers who are active" uses "active customer".
    fn uses(&self, term: &str) -> bool {
        let has_all = |stems: BTreeSet<String>| !stems.is_empty() && stems.is_subset(&self.stems);
        let is_unspaced = term.chars().any(|letter| letter >= FIRST_UNSPACED_LETTER);
        has_all(stems(term))
            || has_all(stems(&term.to_lowercase()))
            || self.has_run(&plain_words(term))
            || (is_unspaced && self.folded.contains(&folded(term)))
    }

    /// For what has no stem to compare, such as `IT` and `KPIs`.
    fn has_run(&self, words: &[String]) -> bool {
        let are_alike = |(ours, theirs): (&String, &String)| {
            ours == theirs || (theirs.len() > 2 && ours.trim_end_matches('s') == theirs.trim_end_matches('s'))
        };
        !words.is_empty() && self.words.windows(words.len()).any(|run| run.iter().zip(words).all(are_alike))
    }
}
