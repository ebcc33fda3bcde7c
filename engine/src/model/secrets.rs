//! Keeps the key out of whatever the endpoint says.

use analysis::text::shortened;
use reqwest::Url;

const REDACTED: &str = "[key]";

const QUOTED_CHARS: usize = 300;

/// This many characters in a row are not shared with a secret by chance.
const TELLING_RUN: usize = 8;

/// Endpoints name a key by this many of its last characters.
const TELLING_PIECE: usize = 4;

pub struct Secrets {
    key: Option<String>,
    /// Some endpoints take their key in the URL.
    in_url: Vec<String>,
}

impl Secrets {
    pub fn new(key: Option<String>, url: &Url) -> Self {
        let values =
            url.query_pairs().filter(|(name, _)| name != "api-version").map(|(_, value)| value.into());
        Self { key, in_url: values.chain(url.password().map(str::to_owned)).collect() }
    }

    /// For the model's SQL, which may well hold a local server's placeholder key, such as "x" or "none".
    pub fn is_key_in(&self, sql: &str) -> bool {
        self.key.as_ref().is_some_and(|key| key.len() >= TELLING_RUN && sql.contains(key))
    }

    /// The start of a message, without any word that shows a part of a secret, as `sk-ab***6789` does.
    pub fn quote(&self, message: &str) -> String {
        let is_telling =
            |word: &str| self.key.iter().chain(&self.in_url).any(|secret| shows_part_of(word, secret));
        // Words are judged before the last cut, which could leave too little of one to recognise.
        let start = shortened(message.trim(), 10 * QUOTED_CHARS);
        let words: Vec<&str> =
            start.split_whitespace().map(|word| if is_telling(word) { REDACTED } else { word }).collect();
        shortened(&words.join(" "), QUOTED_CHARS)
    }
}

fn shows_part_of(word: &str, secret: &str) -> bool {
    let is_masked = ["**", "...", "…"].iter().any(|mask| word.contains(mask));
    let shortest = if is_masked { 2 } else { TELLING_PIECE.min(secret.len()).max(2) };
    let mut pieces = word.split(|character: char| !character.is_alphanumeric());
    let mut runs = word.as_bytes().windows(TELLING_RUN).filter_map(|run| str::from_utf8(run).ok());
    pieces.any(|piece| piece.len() >= shortest && secret.contains(piece))
        || runs.any(|run| secret.contains(run))
}
