//! Whether a question mentions a value, however it spells it.

use std::collections::HashSet;

use crate::text::folded;
use crate::words::{is_abbreviation, is_framing, plain_words};

const MOST_WORDS: usize = 100;
const SHORTEST_POSSIBLE_NAME: usize = 5;
/// From Thai on come the scripts that put no spaces between words.
const FIRST_UNSPACED_LETTER: char = '\u{0E00}';

pub struct Question {
    text: String,
    folded: String,
    words: Vec<String>,
    /// Words that are capitalised or quoted, and so probably a part of a name.
    names: HashSet<String>,
    /// Words whose capitals tell nothing: the first, or all of them if there is no capital at all.
    possible_names: HashSet<String>,
}

impl Question {
    pub fn new(text: &str) -> Self {
        let mut names = HashSet::new();
        for (place, token) in text.split_whitespace().enumerate() {
            let is_quoted = token.starts_with(['"', '\'', '‘', '“']);
            let is_capitalised = place > 0 && token.starts_with(char::is_uppercase);
            if is_quoted || is_capitalised {
                names.extend(plain_words(token));
            }
        }
        let mut words = plain_words(text);
        words.truncate(MOST_WORDS);
        let uncertain = if text.contains(char::is_uppercase) { 1 } else { words.len() };
        let possible_names = words
            .iter()
            .take(uncertain)
            .filter(|word| word.len() >= SHORTEST_POSSIBLE_NAME)
            .cloned()
            .collect();
        Self { text: text.into(), folded: folded(text), words, names, possible_names }
    }

    /// How surely the question means this value: 1 or more if it holds all of it, and more for a longer one.
    pub fn mentions(&self, value: &str) -> Option<f64> {
        let words = plain_words(value);
        if !words.iter().any(|word| self.is_notable(word)) {
            return None;
        }
        if self.has_run(&words, |asked, stored| asked == stored) || self.has_unspaced(value) {
            let letters: usize = words.iter().map(String::len).sum();
            Some(1.0 + letters as f64 / 100.0)
        } else if self.has_run(&words, is_variant) {
            Some(0.9)
        } else if self.has_name_abbreviated_as(value) {
            Some(0.8)
        } else {
            self.mentions_in_part(&words)
        }
    }

    /// Whether the question has the whole value, letter for letter, so that showing it would tell nothing new.
    pub fn spells_out(&self, value: &str) -> bool {
        self.text.contains(value)
    }

    fn is_notable(&self, word: &str) -> bool {
        self.names.contains(word) || (word.len() > 1 && !is_framing(word))
    }

    /// Whether the words stand in the question one after another.
    fn has_run(&self, words: &[String], are_alike: fn(&str, &str) -> bool) -> bool {
        let mut runs = self.words.windows(words.len());
        runs.any(|run| run.iter().zip(words).all(|(asked, stored)| are_alike(asked, stored)))
    }

    /// Without spaces between words, a value can only be looked for as it stands.
    fn has_unspaced(&self, value: &str) -> bool {
        value.chars().all(|letter| letter >= FIRST_UNSPACED_LETTER) && self.folded.contains(&folded(value))
    }

    fn has_name_abbreviated_as(&self, value: &str) -> bool {
        let mut runs = (2..=4).flat_map(|length| self.words.windows(length));
        value.len() <= 6 && runs.any(|run| self.is_name(run) && is_abbreviation(value, run))
    }

    fn is_name(&self, run: &[String]) -> bool {
        let ends = [&run[0], &run[run.len() - 1]];
        ends.into_iter().all(|word| self.names.contains(word) && !is_framing(word))
    }

    /// One word of a name is enough. Of other words, half must be in the question, or fewer if one may be a name.
    fn mentions_in_part(&self, words: &[String]) -> Option<f64> {
        let is_shared = |word: &&String| word.len() > 2 && !is_framing(word) && self.words.contains(word);
        let shared: Vec<&String> = words.iter().filter(is_shared).collect();
        let share = shared.len() as f64 / words.len() as f64;
        if shared.iter().any(|word| self.names.contains(*word)) {
            Some(0.7 * share)
        } else if share >= 0.5
            || (share >= 0.25 && shared.iter().any(|word| self.possible_names.contains(*word)))
        {
            Some(0.4 * share)
        } else {
            None
        }
    }
}

/// The same word, a plural, an adjective such as "Asian" for "Asia", or a slip of one letter.
fn is_variant(asked: &str, stored: &str) -> bool {
    const ENDINGS: [&str; 6] = ["s", "es", "n", "an", "ian", "ese"];
    let (shorter, longer) = if asked.len() < stored.len() { (asked, stored) } else { (stored, asked) };
    if let Some(ending) = longer.strip_prefix(shorter) {
        return ending.is_empty() || (shorter.len() >= 3 && ENDINGS.contains(&ending));
    }
    let (first_asked, first_stored) = (asked.as_bytes()[0], stored.as_bytes()[0]);
    shorter.len() >= 6
        && longer.len() - shorter.len() <= 1
        && first_asked == first_stored
        && !first_asked.is_ascii_digit()
        && strsim::osa_distance(asked, stored) == 1
}
