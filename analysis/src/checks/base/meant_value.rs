//! Searches for the stored value that the author meant, when no row has the one that was written.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::select::SelectContext;
use crate::parse::tree::*;
use crate::schema::{Quotable, Shape};
use crate::sql_text::string_literal;
use crate::text::{did_you_mean, folded, listed, shortened};
use crate::words::{is_abbreviation, plain_words};

pub const LIST_SEPARATORS: [char; 3] = [';', '|', ','];
const MAX_CANDIDATES: usize = 3;
const MAX_TABLES_TRIED: usize = 40;
/// A warning lists all the values of a column that has at most this many.
const SMALL_SET: usize = 10;

// Thresholds for a similarity score, which runs from 0 to 1.
const SIMILAR: f64 = 0.6;
const NEARLY_THE_SAME: f64 = 0.8;
/// A candidate must score within this of the best one.
const MARGIN: f64 = 0.2;

/// What the author probably meant.
#[derive(Default)]
pub struct Advice {
    /// A sentence that starts with a space.
    pub text: String,
    /// The literal for the fix, if it is certain enough.
    pub meant: Option<String>,
    /// `meant` has the same words.
    pub is_same: bool,
    /// The column that has the value.
    pub other_column: Option<Origin>,
    /// The column has nearly the value that the author wrote.
    pub is_near_miss: bool,
}

/// A suggested value is meant to be copied, so it is not shortened.
fn full_literal(value: &Quotable) -> String {
    value.shown(usize::MAX)
}

/// Tries each kind of advice, from the most certain to the least.
pub fn advice(cx: &SelectContext, tested: &Expr, origin: &Origin, wanted: &str) -> Advice {
    let wanted = Wanted::new(wanted);
    let ColumnScan { mut nearest, whole_set } = scan_column(cx, origin, &wanted).unwrap_or_default();
    let best = nearest.first().map_or(0.0, |candidate| candidate.similarity.score);
    // If a value differs only in case, offer no weaker candidate.
    let is_close = |score: f64| if best == 1.0 { score == best } else { score > best - MARGIN };
    nearest.retain(|candidate| is_close(candidate.similarity.score));
    // In a column of short codes, almost any initials match some code by chance.
    let trusts_initials = !cx.sample(origin).is_some_and(|sample| sample.has_only_short_codes());
    let suggested: Vec<String> = nearest.iter().map(|candidate| full_literal(&candidate.value)).collect();
    if let [only] = &nearest[..]
        && (only.is_sure || (only.similarity.kind == MatchKind::Initials && trusts_initials))
    {
        return Advice {
            text: did_you_mean(&suggested),
            meant: Some(full_literal(&only.value)),
            is_same: only.similarity.kind == MatchKind::Same,
            is_near_miss: true,
            other_column: None,
        };
    }
    if let Some(code) = code_for(&wanted, &whole_set).filter(|_| best < NEARLY_THE_SAME) {
        let text = format!(" Did you mean {code}? The stored values are {}.", listed(&whole_set, "and"));
        return Advice { text, meant: Some(code.clone()), is_near_miss: true, ..Advice::default() };
    }
    if let Some(advice) = name_in_a_parent(cx, origin, &wanted) {
        return advice;
    }
    let is_near_miss = best >= NEARLY_THE_SAME;
    let text = if is_near_miss {
        did_you_mean(&suggested)
    } else if let Some(other) = other_column_holding(cx, origin, wanted.text) {
        let text = format!(" It is stored in {other}; compare that column instead.");
        return Advice { text, other_column: Some(other), ..Advice::default() };
    } else if !whole_set.is_empty() {
        format!(" Use one that is stored: {}.", listed(&whole_set, "or"))
    } else if !suggested.is_empty() {
        did_you_mean(&suggested)
    } else {
        format!(" Check its spelling and form against stored values{}.", cx.example_suffix(tested))
    };
    Advice { text, is_near_miss, ..Advice::default() }
}

/// The one code among a few that a word starts with, as `'F'` is for `female`. `codes` are SQL literals.
fn code_for<'a>(wanted: &Wanted, codes: &'a [String]) -> Option<&'a String> {
    let ([word], true) = (&wanted.words[..], codes.iter().all(|code| code.len() <= "'XXL'".len())) else {
        return None;
    };
    let is_its_start =
        |code: &&String| matches!(&plain_words(code)[..], [code] if word.len() > 3 && word.starts_with(code));
    let [only] = codes.iter().filter(is_its_start).collect::<Vec<_>>()[..] else { return None };
    Some(only)
}

/// What one scan of a column finds. Private values are left out.
#[derive(Default)]
struct ColumnScan {
    /// Best first.
    nearest: Vec<Candidate>,
    /// Every value as a literal. Empty unless the column has at most [`SMALL_SET`] values.
    whole_set: Vec<String>,
}

struct Candidate {
    value: Quotable,
    similarity: Similarity,
    /// Close enough to be the fix, if it is the only candidate.
    is_sure: bool,
}

fn scan_column(cx: &SelectContext, origin: &Origin, wanted: &Wanted) -> Option<ColumnScan> {
    let disclosure = cx.disclosure(origin)?;
    let mut nearest: Vec<(Similarity, String)> = Vec::new();
    let mut distinct = BTreeSet::new();
    let is_complete = cx.scan_texts(origin, |stored| {
        if distinct.len() <= SMALL_SET {
            distinct.insert(stored.to_owned());
        }
        let similarity = wanted.similarity(stored);
        if similarity.score >= SIMILAR && nearest.iter().all(|(_, earlier)| earlier != stored) {
            nearest.push((similarity, stored.to_owned()));
            nearest.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
            nearest.truncate(MAX_CANDIDATES);
        }
    });
    if !is_complete || distinct.len() > SMALL_SET {
        distinct.clear();
    }
    let quotable = |text: &String| disclosure.quotable(&text.as_str().into());
    let candidate = |(similarity, text): &(Similarity, String)| {
        let is_sure = match similarity.kind {
            MatchKind::Same => true,
            MatchKind::WholeWords | MatchKind::Typo => {
                similarity.score >= NEARLY_THE_SAME && wanted.has_same_numbers_as(text)
            }
            MatchKind::Initials | MatchKind::Substring => false,
        };
        Some(Candidate { value: quotable(text)?, similarity: *similarity, is_sure })
    };
    Some(ColumnScan {
        nearest: nearest.iter().filter_map(candidate).collect(),
        whole_set: distinct.iter().filter_map(quotable).map(|value| full_literal(&value)).collect(),
    })
}

/// Looks for the value among the names in a table that the column refers to, such as 'Delta' for the carrier 'DL'.
fn name_in_a_parent(cx: &SelectContext, origin: &Origin, wanted: &Wanted) -> Option<Advice> {
    let names = cx.statement.subject.table_names().ok()?;
    let mut parents = names.iter().take(MAX_TABLES_TRIED).filter_map(|name| cx.statement.subject.table(name));
    parents.find_map(|table| {
        let links = cx.links(&origin.table, &table);
        let (_, column) = links
            .iter()
            .filter(|link| link.columns.len() == 1)
            .map(|link| link.columns[0])
            .find(|(own, _)| *own == origin.column)?;
        name_in_key_table(cx, &Origin { table, column }, wanted)
    })
}

/// Looks for the value in the other columns of the key's table.
fn name_in_key_table(cx: &SelectContext, key: &Origin, wanted: &Wanted) -> Option<Advice> {
    let mut candidates = Vec::new();
    for column in key.table.probed_columns().into_iter().filter(|&column| column != key.column) {
        let column = Origin { table: Rc::clone(&key.table), column };
        if cx.shape_of_column(&column) == Some(Shape::Text) {
            let sure =
                scan_column(cx, &column, wanted)?.nearest.into_iter().filter(|candidate| candidate.is_sure);
            candidates.extend(sure.map(|candidate| (column.clone(), candidate)));
        }
    }
    let (column, candidate) =
        match candidates.iter().position(|(_, candidate)| candidate.similarity.kind == MatchKind::Same) {
            Some(same) => candidates.swap_remove(same),
            None if candidates.len() == 1 => candidates.pop()?,
            None => return None,
        };
    let ((table, key_name), (_, name)) = (key.sql_names(), column.sql_names());
    let codes =
        format!("SELECT {key_name} FROM {table} WHERE {name} = {} LIMIT 2", full_literal(&candidate.value));
    let place = format!("{} in {column}", full_literal(&candidate.value));
    let meant = match &cx.rows(&codes)?[..] {
        [only] => Some(full_literal(&cx.disclosure(key)?.quotable(&only[0])?)),
        _ => None,
    };
    let text = match &meant {
        Some(code) => format!(" Did you mean {code}? That stands for {place}."),
        None => format!(" Several rows have {place}; join that table and compare that column."),
    };
    Some(Advice { text, meant, ..Advice::default() })
}

/// Finds another column that has the value, in case the author picked the wrong column.
fn other_column_holding(cx: &SelectContext, origin: &Origin, wanted: &str) -> Option<Origin> {
    // A number is found in some other column by chance.
    if wanted.parse::<f64>().is_ok() {
        return None;
    }
    let tables = cx.core.sources().filter_map(|source| source.table());
    for table in tables.chain([&origin.table]) {
        for column in table.probed_columns() {
            let other = Origin { table: Rc::clone(table), column };
            // Skip columns of numbers, where a match is likely to be chance.
            let is_text = cx.sample(&other).is_some_and(|sample| !sample.shape.is_numeric());
            if other != *origin
                && is_text
                && holds(cx, &other, wanted)
                && cx.disclosure(&other)?.may_confirm(wanted)
            {
                return Some(other);
            }
        }
    }
    None
}

fn holds(cx: &SelectContext, origin: &Origin, text: &str) -> bool {
    let ((table, column), text) = (origin.sql_names(), string_literal(text));
    cx.finds(&format!("SELECT 1 FROM {table} WHERE {column} = {text} AND typeof({column}) = 'text'"))
        == Some(true)
}

#[derive(Clone, Copy)]
struct Similarity {
    score: f64,
    kind: MatchKind,
}

#[derive(Clone, Copy, PartialEq)]
enum MatchKind {
    /// Equal apart from case, accents, leading zeros, punctuation or the order of the words.
    Same,
    /// For example, `Yankees` and `New York Yankees`.
    WholeWords,
    Initials,
    Typo,
    Substring,
}

/// The value that the author wrote, prepared for comparing with many stored texts.
struct Wanted<'a> {
    text: &'a str,
    folded: String,
    words: Vec<String>,
}

impl<'a> Wanted<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, folded: folded(&shortened(text.trim(), 100)), words: plain_words(text) }
    }

    fn similarity(&self, stored: &str) -> Similarity {
        let (ours, theirs) = (&self.folded, &folded(stored.trim()));
        let (shorter, longer) = (ours.len().min(theirs.len()), ours.len().max(theirs.len()));
        let is_same_number = ours.parse::<f64>().is_ok_and(|number| theirs.parse() == Ok(number));
        let (score, kind) = if ours == theirs || is_same_number || self.has_words_of(theirs) {
            (1.0, MatchKind::Same)
        } else if shorter >= 3 && (theirs.contains(ours) || ours.starts_with(theirs)) {
            let kind =
                if self.is_whole_words_of(stored) { MatchKind::WholeWords } else { MatchKind::Substring };
            (0.8 + 0.1 * shorter as f64 / longer as f64, kind)
        } else if self.matches_as_acronym(stored) {
            (0.85, MatchKind::Initials)
        } else if longer - shorter <= 3 {
            (0.95 * strsim::normalized_damerau_levenshtein(ours, theirs), MatchKind::Typo)
        } else {
            (0.0, MatchKind::Typo)
        };
        Similarity { score, kind }
    }

    /// For example, `The Matrix` and `matrix, the`. Digits are left to the other tests, since `1-2` is not `2-1`.
    fn has_words_of(&self, folded: &str) -> bool {
        if self.words.len() < 2
            || folded.len() > self.folded.len() + 4
            || folded.contains(|letter: char| letter.is_ascii_digit())
        {
            return false;
        }
        // Words are moved only around a comma. `London to Paris` is not `Paris to London`.
        let theirs = plain_words(folded);
        let is_moved = |start: usize| theirs[start..].iter().chain(&theirs[..start]).eq(&self.words);
        theirs == self.words
            || (folded.contains(',') != self.text.contains(',') && (1..theirs.len()).any(is_moved))
    }

    /// False if the stored text is a list, since the whole list is not another name for one item.
    fn is_whole_words_of(&self, stored: &str) -> bool {
        !stored.contains(LIST_SEPARATORS)
            && !self.words.is_empty()
            && plain_words(stored).windows(self.words.len()).any(|run| run == self.words)
    }

    fn matches_as_acronym(&self, stored: &str) -> bool {
        (stored.len() <= 6 && is_abbreviation(stored, &self.words))
            || (self.text.len() <= 6 && is_abbreviation(self.text, &plain_words(stored)))
    }

    /// Whether both texts have the same numbers. A different date or order number is not a typo.
    fn has_same_numbers_as(&self, stored: &str) -> bool {
        let numbers =
            |text| str::split(text, |letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty());
        numbers(self.text).eq(numbers(stored))
    }
}
