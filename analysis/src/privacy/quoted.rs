//! Values that are private by a quoted name in structured text, where no `:` or `=` joins the two: in PHP's
//! serialized arrays, XML attributes and lists of pairs.

use rusqlite::types::ValueRef;

use super::labels::{QUOTES, label_at_end};
use super::names::{LONGEST_NAME, is_name_of_secret, words};
use super::vocabulary::{OUTCOME_LABELS, has};
use super::{Claim, Finding, Private};
use crate::text::prefix;

/// Only this much of the text on each side of a token is looked at.
const NEARBY_CHARS: usize = 100;

/// The text between two quotes, and what is outside them.
struct Token<'a> {
    before: &'a str,
    name: &'a str,
    after: &'a str,
}

/// The finding is the whole text, as each format puts the value in a different place.
pub fn find(text: &str) -> Option<Finding> {
    let quotes: Vec<usize> = text.match_indices(QUOTES).map(|(place, _)| place).collect();
    for &[open, close] in quotes.array_windows() {
        let name = &text[open + 1..close];
        if name.is_empty() || name.len() > LONGEST_NAME {
            continue;
        }
        let before = &text[text.floor_char_boundary(open.saturating_sub(NEARBY_CHARS))..open];
        let after = prefix(&text[close..], NEARBY_CHARS);
        let token = Token {
            before: before.trim_end_matches(QUOTES).trim_end(),
            name,
            after: after.trim_start_matches(QUOTES).trim_start(),
        };
        if let Some(kind) = token.private_kind() {
            return Some(Finding { kind, span: 0..text.len() });
        }
    }
    None
}

impl Token<'_> {
    fn private_kind(&self) -> Option<Private> {
        if self.is_in_structure()
            && !self.is_an_outcome()
            && !self.is_a_choice()
            && is_name_of_secret(self.name)
        {
            return Some(Private::Credential);
        }
        // Any other name, such as `pin` or `phone`, counts only as the key of a value that fits it.
        let value = self.paired_value()?;
        let claim = Claim::of(self.name)?;
        let typed = value.parse().map_or(ValueRef::from(value), ValueRef::Integer);
        claim.covers(typed).then_some(claim.kind)
    }

    /// False in a sentence, and for a key such as `"password": null`, which is judged by its value as a label.
    fn is_in_structure(&self) -> bool {
        let is_attribute = self.before.ends_with('=');
        let starts_item = self.before.is_empty() || self.before.ends_with(['[', '(', '{', ',', ':']);
        is_attribute || (starts_item && self.after.starts_with([',', ';', ']', '}']))
    }

    /// As in `"action": "reset_password"`.
    fn is_an_outcome(&self) -> bool {
        let Some(key) = self.before.strip_suffix([':', '=']) else { return false };
        let label = label_at_end(key.trim_end().trim_end_matches(QUOTES));
        words(label).last().is_some_and(|word| has(OUTCOME_LABELS, word))
    }

    /// As in `kind IN ('token', 'link')`, which SQLite quotes when a CHECK fails.
    fn is_a_choice(&self) -> bool {
        self.before.to_ascii_lowercase().rsplit_once(" in (").is_some_and(|(_, list)| !list.contains(')'))
    }

    /// The value, if this is the key in `"pin";s:4:"7319"`, `"pin" value="7319"` or `[["pin", "7319"]]`.
    fn paired_value(&self) -> Option<&str> {
        let rest = if let Some(sized) = self.after.strip_prefix(";s:") {
            sized.split_once(':')?.1
        } else if self.starts_inner_list() {
            self.after.strip_prefix(',')?
        } else {
            [";i:", "value=", "Value="].iter().find_map(|start| self.after.strip_prefix(start))?
        };
        let rest = rest.trim_start().trim_start_matches(QUOTES);
        rest.split(['"', '\'', '\\', ';', ']', ')']).next()
    }

    fn starts_inner_list(&self) -> bool {
        self.before.strip_suffix(['[', '(']).is_some_and(|outer| outer.trim_end().ends_with(['[', ',']))
    }
}
