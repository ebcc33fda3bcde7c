//! What the words of the caller's question say about what was meant. They are read as English.

use std::collections::BTreeSet;

use super::select::SelectContext;
use crate::parse::tree::Source;
use crate::words::{is_stop_word, plain_words, stems, words_of_name};

#[rustfmt::skip]
const NUMBERS: [&str; 13] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];

impl SelectContext<'_> {
    /// Numbers up to twelve are given as digits.
    pub fn question_words(&self) -> Vec<String> {
        let as_digits = |word: String| {
            NUMBERS.iter().position(|name| *name == word).map_or(word, |number| number.to_string())
        };
        plain_words(self.question.unwrap_or_default()).into_iter().map(as_digits).collect()
    }

    /// Each phrase is one or more words in lower case.
    pub fn question_has_any(&self, phrases: &[&str]) -> bool {
        let question = format!(" {} ", self.question_words().join(" "));
        phrases.iter().any(|phrase| question.contains(&format!(" {phrase} ")))
    }

    /// The stem of each thing that the question counts: the first plural after "how many" or "number of".
    pub fn counted_things(&self) -> BTreeSet<String> {
        let words = self.question_words();
        let asks_for_count = |(_, [a, b]): &(usize, &[String; 2])| {
            matches!((a.as_str(), b.as_str()), ("how", "many") | ("number", "of"))
        };
        let plural_after = |(place, _): (usize, _)| {
            let mut phrase = words[place + 2..].iter().take_while(|word| !is_stop_word(word));
            phrase.find(|word| word.ends_with('s'))
        };
        let plurals = words.array_windows().enumerate().filter(asks_for_count).filter_map(plural_after);
        plurals.flat_map(|word| stems(word)).collect()
    }

    /// Whether the source is named after a thing that the question counts, as `order_items` is after items.
    pub fn question_counts_rows_of(&self, source: &Source) -> bool {
        let last_word = words_of_name(&source.name).pop().unwrap_or_default();
        !self.counted_things().is_disjoint(&stems(&last_word))
    }
}
