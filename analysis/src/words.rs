//! The words of a question or of a name, in a form in which they can be compared.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

use crate::text::folded;

/// Words that frame a question about any database.
#[rustfmt::skip]
const FRAMING: &[&str] = &[
    "a", "all", "an", "and", "any", "are", "as", "at", "be", "by", "did", "do", "does", "each", "find", "for", "from",
    "give", "has", "have", "how", "i", "in", "is", "it", "list", "many", "me", "most", "much", "no", "not", "of", "on",
    "or", "our", "return", "s", "show", "than", "that", "the", "their", "there", "to", "was", "we", "were", "what",
    "when", "where", "which", "who", "whose", "with",
];

/// Without case, accents or punctuation.
pub fn plain_words(text: &str) -> Vec<String> {
    folded(text)
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn is_framing(word: &str) -> bool {
    FRAMING.contains(&word)
}

/// The stems of the words that carry meaning. `InvoiceLine` and `invoice_lines` give the same two.
pub fn stems(text: &str) -> BTreeSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    plain_words(&with_camel_case_split(text))
        .iter()
        .filter(|word| !is_framing(word))
        .map(|word| stemmer.stem(word).into_owned())
        .collect()
}

/// `InvoiceLine` as `Invoice Line`.
fn with_camel_case_split(text: &str) -> String {
    let (mut spaced, mut after_lowercase) = (String::new(), false);
    for character in text.chars() {
        if after_lowercase && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(character);
        after_lowercase = character.is_lowercase();
    }
    spaced
}

/// Whether `short` abbreviates the words, as `USA` and `US` do "united states".
pub fn is_abbreviation(short: &str, words: &[String]) -> bool {
    let initials: String =
        words.iter().filter(|word| !is_framing(word)).filter_map(|word| word.chars().next()).collect();
    let letters = short.replace('.', "");
    let is_capitals = letters.bytes().all(|letter| letter.is_ascii_uppercase());
    initials.len() >= 2
        && is_capitals
        && letters.len() <= initials.len() + 1
        && letters.to_lowercase().starts_with(&initials)
}

/// As `id`, `customer_id` and `playerID`, but not `paid`.
pub fn is_an_id(column: &str) -> bool {
    plain_words(&with_camel_case_split(column)).last().is_some_and(|word| word == "id")
}
