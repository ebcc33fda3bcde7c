//! Decides which values of one column are private, by the column's name and by each value's form.

use rusqlite::types::Value;

use super::names::words;
use super::vocabulary::*;
use super::{PrivateKind, PrivateName, PrivateSpan, private_parts};
use crate::text::plain;

/// The length of a UUID without its dashes. Longer random text is a token or a hash, even as an id.
const LONGEST_RANDOM_ID: usize = 32;
/// The length of a SHA-512 hash. Longer text is a document, and does not count when a whole column is judged.
const LONGEST_SINGLE_VALUE: usize = 128;

#[derive(Clone, Copy, Default)]
pub struct ColumnPolicy {
    /// Set if the column's name suggests private values.
    name: Option<PrivateName>,
    holds_ids: bool,
    holds_versions: bool,
}

impl ColumnPolicy {
    pub fn for_column(table: &str, column: &str) -> Self {
        let words = words(column);
        let name = match &words[..] {
            // The hash of something public is no credential. If it is long random text, its form still hides it.
            [.., subject, last] if last == "hash" && list_has(PUBLIC_SUBJECTS, subject) => None,
            [only] if list_has(GENERIC_COLUMNS, only) => {
                private_name_with_table(table, only).or_else(|| PrivateName::of(column))
            }
            _ => PrivateName::of(column),
        };
        let last_word = words.last().map_or("", String::as_str);
        Self { name, holds_ids: list_has(IDS, last_word), holds_versions: last_word.ends_with("version") }
    }

    /// The policy for a foreign key, which holds the same values as its `parent` column. A numeric row id is public
    /// whatever the key is called.
    pub fn referring_to(self, parent: Self) -> Self {
        let own = self.name.map(|name| PrivateName { evidence: Evidence::NotACount, ..name });
        let name = match parent.name {
            Some(name) => Some(name),
            // The parent shows every value, so none is a secret.
            None if self.name.is_some_and(|name| name.kind.is_secret()) && !parent.holds_ids => None,
            None if parent.holds_ids => own,
            None => self.name,
        };
        Self { name, holds_ids: self.holds_ids || parent.holds_ids, ..self }
    }

    /// The kind of private data in this value, or `None` if it is public.
    pub fn judge(self, value: &Value) -> Option<PrivateKind> {
        self.by_name(value).or_else(|| Some(self.by_form(value).first()?.kind))
    }

    /// The kind of private data that makes the whole column private, judged from some of its distinct values.
    ///
    /// A column that is mostly phone numbers probably has others in forms that would not be recognised.
    pub fn judge_column(self, values: &[Value]) -> Option<PrivateKind> {
        // Under `login`, a few user names look like passwords, so a quarter of the values must match.
        let is_ambiguous = self.name.is_some_and(|name| matches!(name.evidence, Evidence::LikeAPassword));
        let named: Vec<PrivateKind> = values.iter().filter_map(|value| self.by_name(value)).collect();
        if !named.is_empty() && (!is_ambiguous || named.len() * 4 >= values.len()) {
            return Some(named[0]);
        }
        let kinds: Vec<PrivateKind> =
            values.iter().filter_map(|value| self.by_dominant_form(value)).collect();
        if kinds.len() * 2 <= values.len() {
            return None;
        }
        kinds.iter().copied().max_by_key(|kind| kinds.iter().filter(|other| *other == kind).count())
    }

    /// Whether a caller who wrote this exact value may be told that the column contains it.
    ///
    /// False for a secret that is an ordinary word: a question about "admin users" must not confirm a password.
    pub fn may_confirm(kind: PrivateKind, text: &str) -> bool {
        !kind.is_secret() || private_parts(text).iter().any(|part| part.kind.is_secret())
    }

    fn by_name(self, value: &Value) -> Option<PrivateKind> {
        self.name?.judge(value.into())
    }

    fn by_form(self, value: &Value) -> Vec<PrivateSpan> {
        if !matches!(value, Value::Text(_) | Value::Integer(_)) {
            return Vec::new();
        }
        let text = plain(value.into());
        let mut parts = private_parts(&text);
        if self.holds_ids {
            parts.retain(|part| !could_be_an_id(part.kind, &text[part.span.clone()]));
        }
        if self.holds_versions {
            parts.retain(|part| part.kind != PrivateKind::NetworkAddress);
        }
        parts
    }

    /// Like `by_form`, but the private part must be more than half of the value.
    fn by_dominant_form(self, value: &Value) -> Option<PrivateKind> {
        let length = plain(value.into()).len();
        if length > LONGEST_SINGLE_VALUE {
            return None;
        }
        Some(self.by_form(value).iter().find(|part| part.span.len() * 2 > length)?.kind)
    }

    /// Whether the column may hold the value of a name/value pair. The name in each row must then be checked.
    pub fn may_be_a_value_column(table: &str, column: &str) -> bool {
        has_word(VALUE_COLUMNS, column) || (has_word(SETTINGS_TABLES, table) && !has_word(IDS, column))
    }

    /// Whether the column names the field that its row is about, as `field`, `column_name` and `meta_key` do.
    pub fn is_a_field_column(column: &str) -> bool {
        let joined = words(column).concat();
        let stem = ["name", "key", "id"].iter().find_map(|end| joined.strip_suffix(end)).unwrap_or(&joined);
        list_has(FIELD_COLUMNS, stem)
            || words(column).last().is_some_and(|word| list_has(FIELD_COLUMNS, word))
            || list_has("key metakey", &joined)
    }

    /// Whether the column may hold the value of the field that its row is about.
    pub fn may_hold_a_field(column: &str) -> bool {
        let is_bookkeeping = |word: &String| list_has(IDS, word) || list_has(BOOKKEEPING_COLUMNS, word);
        !Self::may_be_a_label_column(column) && !words(column).last().is_some_and(is_bookkeeping)
    }

    pub fn may_be_a_label_column(column: &str) -> bool {
        has_word(LABEL_COLUMNS, column)
            || ["name", "key"].iter().any(|end| column.to_ascii_lowercase().ends_with(end))
    }
}

/// Qualifies a generic column by its table: `sessions.id` is a session id, and `api_keys.value` an API key.
fn private_name_with_table(table: &str, column: &str) -> Option<PrivateName> {
    let singular = table.strip_suffix('s').filter(|rest| !rest.ends_with("sse")).unwrap_or(table);
    if let Some(name) = PrivateName::of(&format!("{singular} {column}")) {
        return Some(name);
    }
    // In a table of tokens, the id may be the token itself.
    let name = PrivateName::of(table).filter(|name| name.kind.is_secret())?;
    Some(PrivateName { evidence: Evidence::Opaque, ..name })
}

fn could_be_an_id(kind: PrivateKind, text: &str) -> bool {
    match kind {
        PrivateKind::RandomText => text.len() <= LONGEST_RANDOM_ID,
        PrivateKind::CardNumber => !text.contains([' ', '-']),
        PrivateKind::Phone => !text.contains([' ', '+', '(']) && text.matches('-').count() < 2,
        _ => false,
    }
}

/// Whether a word of the name is in the list, or ends with a long word from the list, as `configvalue` does.
fn has_word(list: &str, name: &str) -> bool {
    let ends_with_listed =
        |word: &str| list.split_ascii_whitespace().any(|end| end.len() >= 5 && word.ends_with(end));
    words(name).iter().any(|word| list_has(list, word) || ends_with_listed(word))
}
