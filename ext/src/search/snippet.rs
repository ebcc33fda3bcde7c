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
    let passage = densest_passage(text, query);
    let mut start = text[..passage].char_indices().rev().take(LEAD_IN).last().map_or(0, |(at, _)| at);
    if start > 0 {
        start += text[start..passage].find(' ').map_or(0, |space| space + 1);
    }
    let end = text[start..].char_indices().nth(SNIPPET_CHARS).map_or(text.len(), |(at, _)| start + at);
    let mark = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len()))
}

/// Where the first of the stretches with the most different words of the query starts.
fn densest_passage(text: &str, query: &Query) -> usize {
    let wanted = query.stems();
    let mut window = VecDeque::new();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    let (mut best_start, mut best_count) = (0, 0);
    for word in words(text) {
        let Some(&stem) = wanted.get(word.stem.as_str()) else { continue };
        while let Some((_, left)) =
            window.pop_front_if(|(start, _)| word.span.end - *start > SNIPPET_CHARS - LEAD_IN)
        {
            counts.entry(left).and_modify(|count| *count -= 1);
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
