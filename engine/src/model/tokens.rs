//! How many tokens a text takes. The endpoint's tokenizer is not known, so this errs on the high side.

/// A word of the usual kind takes fewer tokens than this makes it.
const LETTERS_PER_TOKEN: usize = 4;

pub fn estimate(text: &str) -> usize {
    costs(text).map(|(_, tokens)| tokens).sum()
}

/// The start of the text, ending in `…` if that is not all of it.
pub fn cut(text: &str, most: usize) -> String {
    if estimate(text) <= most {
        return text.to_owned();
    }
    let mut spent = estimate("…");
    let first_beyond = costs(text).find(|(_, tokens)| {
        spent += tokens;
        spent > most
    });
    format!("{}…", &text[..first_beyond.map_or(text.len(), |(place, _)| place)])
}

/// Each character's place, and the tokens that it adds. Many tokenizers give one to each digit and each mark, and
/// to each byte of a script that they were not made for. A single space goes with the word after it.
fn costs(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut letters_before = 0;
    text.char_indices().map(move |(place, character)| {
        let is_before_a_word = || text[place + 1..].starts_with(|next: char| next.is_ascii_alphabetic());
        let tokens = match character {
            'a'..='z' => usize::from(letters_before % LETTERS_PER_TOKEN == 0),
            // Capitals start a token in a mixed name, and go in pairs in a code.
            'A'..='Z' => {
                let is_after_a_capital = text[..place].ends_with(|last: char| last.is_ascii_uppercase());
                letters_before = if is_after_a_capital { letters_before } else { 0 };
                usize::from(letters_before % 2 == 0)
            }
            ' ' if is_before_a_word() => 0,
            _ => character.len_utf8(),
        };
        letters_before = if character.is_ascii_alphabetic() { letters_before + 1 } else { 0 };
        (place, tokens)
    })
}
