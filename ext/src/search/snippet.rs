//! The part of a value that shows best why it matched.

use std::collections::{HashMap, VecDeque};

use super::Query;
use super::words::words;
use crate::limits::SNIPPET_CHARS;

/// Characters shown before the first matching word.
const LEAD_IN: usize = SNIPPET_CHARS / 5;

/// A short value comes back whole. In a long one, `…` marks where text is left out.
pub fn snippet(text: &str, query: &Query) -> String {
    if text.chars().nth(SNIPPET_CHARS).is_none() {
        return text.to_owned();
    }
    let start = lead_in_start(text, densest_passage(text, query));
    let shown: String = text[start..].chars().take(SNIPPET_CHARS).collect();
    let before = if start > 0 { "…" } else { "" };
    let after = if start + shown.len() < text.len() { "…" } else { "" };
    format!("{before}{shown}{after}")
}

/// Where a snippet starts: a little before the passage, and at the start of a word if there is one.
fn lead_in_start(text: &str, passage: usize) -> usize {
    let start = match text[..passage].char_indices().nth_back(LEAD_IN - 1) {
        None | Some((0, _)) => return 0,
        Some((start, _)) => start,
    };
    match text[start..passage].find(' ') {
        Some(space) => start + space + 1,
        None => start,
    }
}

/// The start of the passage that has the most different words of the query. The earliest wins a tie.
fn densest_passage(text: &str, query: &Query) -> usize {
    let wanted = query.stems();
    let mut window = VecDeque::new();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    let (mut best_start, mut best_count) = (0, 0);
    for word in words(text) {
        let Some(&stem) = wanted.get(word.stem.as_str()) else { continue };
        while let Some((_, dropped)) =
            window.pop_front_if(|(start, _)| word.span.end - *start > SNIPPET_CHARS - LEAD_IN)
        {
            counts.entry(dropped).and_modify(|count| *count -= 1);
            counts.retain(|_, count| *count > 0);
        }
        window.push_back((word.span.start, stem));
        *counts.entry(stem).or_default() += 1;
        if counts.len() > best_count {
            (best_start, best_count) = (window[0].0, counts.len());
        }
        if best_count == wanted.len() {
            break;
        }
    }
    best_start
}
