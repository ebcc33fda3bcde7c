//! Values that are private by the label before them: in JSON, XML, a URL, a connection string, a command line or
//! free text.

use std::ops::Range;

use rusqlite::types::ValueRef;

use super::names::LONGEST_NAME;
use super::vocabulary::{LABEL_COLUMNS, has};
use super::{Claim, Finding};

/// Only this much of a value is looked at to decide whether its label covers it.
const JUDGED_BYTES: usize = 100;
pub const QUOTES: [char; 3] = ['"', '\'', '\\'];

pub fn find(text: &str) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for (place, separator) in text.match_indices([':', '=', '>']) {
        if findings.last().is_none_or(|earlier| place >= earlier.span.end) {
            findings.extend(labelled_value(text, place, separator));
        }
    }
    findings.extend(option_value(text));
    findings
}

/// All that follows the first option such as `--password`, as a shell has many ways to quote its value.
fn option_value(text: &str) -> Option<Finding> {
    let mut end = 0;
    let mut option = None;
    for piece in text.split_inclusive(char::is_whitespace) {
        let (start, word) = (end, piece.trim_end());
        end += piece.len();
        if word.is_empty() {
            continue;
        }
        if let Some(claim) = option.and_then(Claim::of_ending)
            && !word.starts_with('-')
            && claim.covers(as_integer(word, word).unwrap_or(ValueRef::from(word)))
        {
            return Some(Finding { kind: claim.kind, span: start..text.len() });
        }
        option = word.strip_prefix('-').filter(|name| label_at_end(name) == *name);
    }
    None
}

fn labelled_value(text: &str, place: usize, separator: &str) -> Option<Finding> {
    let before = text[..place].trim_end();
    // A label may be in brackets, as in `user[password]=`, and a URL encodes those.
    let label = label_at_end(before.trim_end_matches("%5D").trim_end_matches(']').trim_end_matches(QUOTES));
    // The separator may be `=>` or `:=`.
    let rest = &text[place + 1..];
    let start = text.len() - rest.strip_prefix(['>', '=']).unwrap_or(rest).trim_start().len();
    let written = &text[start..text.floor_char_boundary(start + JUDGED_BYTES)];
    let value = &written[value_span(written, separator)];

    // SQLite's `near "token": syntax error` and `unrecognized token: "x"` label nothing.
    let is_prose_after_quote = before.ends_with(QUOTES) && written.starts_with(char::is_alphabetic);
    if label.is_empty() || is_prose_after_quote || label.ends_with("unrecognized token") {
        return None;
    }
    // In `{"name": "password", "value": "x"}` the name is itself a value, and the secret is somewhere beside it.
    if before.ends_with(QUOTES)
        && has(LABEL_COLUMNS, &label.to_ascii_lowercase())
        && let Some(claim) = Claim::of_ending(value)
        && has_value_field(text, place)
    {
        return Some(Finding { kind: claim.kind, span: 0..text.len() });
    }
    let last_word = label.rsplit(' ').next()?;
    let typed = as_integer(written, value).unwrap_or(ValueRef::from(value));
    let claims = [Claim::of(last_word), Claim::of_ending(label)];
    let claim = claims.into_iter().flatten().find(|claim| claim.covers(typed))?;
    let span = value_span(&text[start..], separator);
    Some(Finding { kind: claim.kind, span: start + span.start..start + span.end })
}

/// The letters, digits and joining characters with which the text ends.
pub fn label_at_end(text: &str) -> &str {
    let near_end = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_NAME))..];
    let is_in_label = |character: char| character.is_alphanumeric() || "_-. ".contains(character);
    near_end[near_end.trim_end_matches(is_in_label).len()..].trim()
}

/// Where the value is in the text that follows a separator, without its quotes.
fn value_span(text: &str, separator: &str) -> Range<usize> {
    // An object or an array may hold anything, so all that follows counts.
    if text.starts_with(['{', '[']) {
        return 0..text.len();
    }
    if let Some(quote) = ["\"", "'", "\\\""].into_iter().find(|quote| text.starts_with(quote)) {
        let mut closers = text.match_indices(quote).skip(1).map(|(place, _)| place);
        let end = closers.find(|&place| !text[..place].ends_with('\\'));
        return quote.len()..end.unwrap_or(text.len());
    }
    let ends: &[char] = match separator {
        "=" => &['&', ';', ' ', '\n'],
        ">" => &['<', '\n'],
        _ => &[',', ';', '}', '\n'],
    };
    0..text.find(ends).unwrap_or(text.len())
}

/// A number in quotes is text.
fn as_integer(written: &str, value: &str) -> Option<ValueRef<'static>> {
    if written.starts_with(QUOTES) {
        return None;
    }
    value.trim().parse().ok().map(ValueRef::Integer)
}

fn has_value_field(text: &str, place: usize) -> bool {
    const NEARBY_BYTES: usize = 400;
    let start = text.floor_char_boundary(place.saturating_sub(NEARBY_BYTES));
    text[start..text.floor_char_boundary(place + NEARBY_BYTES)].to_ascii_lowercase().contains("val")
}
