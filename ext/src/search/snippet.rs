//! Picks the part of a value that best shows why it matched.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;

use super::forms::{Form, Forms};
use super::tokens::tokens;
use crate::front_matter::body_start;
use crate::limits::SNIPPET_CHARS;

/// Characters shown before the first matching word.
const LEAD_IN: usize = SNIPPET_CHARS / 5;

/// The value without its front matter, and what that holds of the passage.
pub fn in_body(value: &str, passage: Range<usize>) -> (&str, Range<usize>) {
    let start = body_start(value);
    let (body, passage) =
        (&value[start..], passage.start.saturating_sub(start)..passage.end.saturating_sub(start));
    // The value may have been written since it was ranked.
    (body, if body.get(passage.clone()).is_some() { passage } else { 0..0 })
}

/// A short value in full. Of a longer one, the stretch of `passage` that has most of the `terms`.
pub fn snippet(text: &str, passage: Range<usize>, terms: &[Forms]) -> String {
    if text.chars().nth(SNIPPET_CHARS).is_none() {
        return text.to_owned();
    }
    let start = match densest_stretch(&text[passage.clone()], terms) {
        Some(stretch) => lead_in_start(text, passage.start + stretch),
        None => passage.start,
    };
    let shown: usize = text[start..].chars().take(SNIPPET_CHARS).map(char::len_utf8).sum();
    excerpt(text, start..start + shown)
}

/// A part of the text, with `…` where some is left out.
pub fn excerpt(text: &str, shown: Range<usize>) -> String {
    let before = if shown.start > 0 { "…" } else { "" };
    let after = if shown.end < text.len() { "…" } else { "" };
    format!("{before}{}{after}", &text[shown])
}

/// Where a snippet starts: a little before the stretch, and at the start of a word if there is one.
fn lead_in_start(text: &str, stretch: usize) -> usize {
    let start = match text[..stretch].char_indices().nth_back(LEAD_IN - 1) {
        None | Some((0, _)) => return 0,
        Some((start, _)) => start,
    };
    start + text[start..stretch].find(' ').map_or(0, |space| space + 1)
}

/// The start of the stretch that has the most different terms. The earliest wins a tie.
fn densest_stretch(text: &str, terms: &[Forms]) -> Option<usize> {
    let mut window = VecDeque::new();
    let mut counts: HashMap<usize, usize> = HashMap::new();
    let (mut best_start, mut best_count) = (None, 0);
    for (span, term) in occurrences(text, terms) {
        let is_too_far =
            |(start, _): &mut (usize, usize)| span.end.saturating_sub(*start) > SNIPPET_CHARS - LEAD_IN;
        while let Some((_, dropped)) = window.pop_front_if(is_too_far) {
            counts.entry(dropped).and_modify(|count| *count -= 1);
            counts.retain(|_, count| *count > 0);
        }
        window.push_back((span.start, term));
        *counts.entry(term).or_default() += 1;
        if counts.len() > best_count {
            (best_start, best_count) = (Some(window[0].0), counts.len());
        }
    }
    best_start
}

/// The parts of the text that are forms of the terms, in order. No two touch.
pub fn matching_spans(text: &str, terms: &[Forms]) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (span, _) in occurrences(text, terms) {
        match spans.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => spans.push(span),
        }
    }
    spans
}

/// Each place where the text has a form of a term, with the term's number, in order.
fn occurrences(text: &str, terms: &[Forms]) -> Vec<(Range<usize>, usize)> {
    let tokens = tokens(text);
    let mut places: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (place, token) in tokens.iter().enumerate() {
        places.entry(&token.text).or_default().push(place);
    }
    let is_at = |phrase: &str, place: usize| {
        phrase
            .split(' ')
            .zip(place..)
            .all(|(word, at)| tokens.get(at).is_some_and(|token| token.text == word))
    };
    let mut found = Vec::new();
    for (term, forms) in terms.iter().enumerate() {
        for form in forms {
            let matching: Vec<&usize> = match form {
                Form::Phrase(phrase) => {
                    let first = phrase.split(' ').next().unwrap_or_default();
                    places.get(first).into_iter().flatten().filter(|&&place| is_at(phrase, place)).collect()
                }
                Form::Prefix(start) => {
                    let longer =
                        places.range(start.as_str()..).take_while(|(token, _)| token.starts_with(start));
                    longer.flat_map(|(_, places)| places).collect()
                }
            };
            let further = if let Form::Phrase(phrase) = form { phrase.matches(' ').count() } else { 0 };
            let span = |place: usize| tokens[place].span.start..tokens[place + further].span.end;
            found.extend(matching.into_iter().map(|&place| (span(place), term)));
        }
    }
    found.sort_by_key(|(span, _)| span.start);
    found
}
