//! How like a stored text is to the one that the author wrote.

use crate::text::{folded, shortened};
use crate::words::{is_abbreviation, plain_words};

/// Scores run from 0 to 1.
pub const SIMILAR: f64 = 0.6;
pub const NEARLY_THE_SAME: f64 = 0.8;

#[derive(Clone, Copy, PartialEq)]
pub enum Resemblance {
    /// But for capitals, accents or leading zeros.
    Same,
    /// As `Yankees` is of `New York Yankees`.
    WholeWords,
    Initials,
    Misspelt,
    /// One has the other's letters in it.
    Part,
}

#[derive(Clone, Copy)]
pub struct Likeness {
    pub score: f64,
    pub kind: Resemblance,
}

/// The value that the author wrote, in the forms in which it is compared.
pub struct Wanted<'a> {
    pub text: &'a str,
    folded: String,
    words: Vec<String>,
}

impl<'a> Wanted<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, folded: folded(&shortened(text.trim(), 100)), words: plain_words(text) }
    }

    pub fn likeness(&self, stored: &str) -> Likeness {
        let (ours, theirs) = (&self.folded, &folded(stored.trim()));
        let (shorter, longer) = (ours.len().min(theirs.len()), ours.len().max(theirs.len()));
        let is_same_number = ours.parse::<f64>().is_ok_and(|number| theirs.parse() == Ok(number));
        let (score, kind) = if ours == theirs || is_same_number {
            (1.0, Resemblance::Same)
        } else if shorter >= 3 && (theirs.contains(ours) || ours.starts_with(theirs)) {
            let kind =
                if self.is_whole_words_of(stored) { Resemblance::WholeWords } else { Resemblance::Part };
            (0.8 + 0.1 * shorter as f64 / longer as f64, kind)
        } else if self.is_long_or_short_form_of(stored) {
            (0.85, Resemblance::Initials)
        } else if longer - shorter <= 3 {
            (0.95 * strsim::normalized_damerau_levenshtein(ours, theirs), Resemblance::Misspelt)
        } else {
            (0.0, Resemblance::Misspelt)
        };
        Likeness { score, kind }
    }

    /// In a list, the other items are other things.
    fn is_whole_words_of(&self, stored: &str) -> bool {
        let is_list = stored.contains([',', ';', '|']);
        !is_list
            && !self.words.is_empty()
            && plain_words(stored).windows(self.words.len()).any(|run| run == self.words)
    }

    fn is_long_or_short_form_of(&self, stored: &str) -> bool {
        (stored.len() <= 6 && is_abbreviation(stored, &self.words))
            || (self.text.len() <= 6 && is_abbreviation(self.text, &plain_words(stored)))
    }

    /// Another day or another order number is no slip of the pen.
    pub fn has_the_numbers_of(&self, stored: &str) -> bool {
        let numbers = |text: &str| -> Vec<String> {
            text.split(|character: char| !character.is_ascii_digit())
                .filter(|run| !run.is_empty())
                .map(String::from)
                .collect()
        };
        numbers(self.text) == numbers(stored)
    }
}
