//! The stored values that a question mentions, so that the SQL can spell them as they are stored.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use super::relevance::Scored;
use crate::schema::Table;
use crate::sql_text::identifier;
use crate::text::folded;
use crate::words::{is_abbreviation, is_framing, plain_words};
use crate::{probe::Prober, schema::Subject};

const SEARCH_TIME: Duration = Duration::from_millis(1200);
/// Longer text is prose, which no query compares with a constant.
const LONGEST_VALUE: usize = 200;
const QUESTION_WORDS: usize = 100;
const PER_COLUMN: usize = 5;
const IN_ALL: usize = 24;

pub struct Match {
    pub table: Rc<Table>,
    pub column: usize,
    pub value: String,
    /// 1 or more when the question holds the whole value.
    pub strength: f64,
}

/// The best matches, and whether there was time to search every table to its end.
pub fn matching(subject: Subject, question: &str, tables: &Scored) -> (Vec<Match>, bool) {
    let (question, began) = (Question::new(question), (subject.clock)());
    let (mut matches, mut searched_all) = (Vec::new(), true);
    for (place, (table, _)) in tables.iter().enumerate() {
        // No one table takes all the time, unless it is the last.
        let share = SEARCH_TIME.saturating_sub((subject.clock)() - began)
            / if place + 1 == tables.len() { 1 } else { 2 };
        searched_all &= search(table, &question, &subject.prober(share, share), &mut matches).is_some();
    }
    keep_best(&mut matches, IN_ALL);
    (matches, searched_all)
}

fn keep_best(matches: &mut Vec<Match>, count: usize) {
    matches.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    matches.truncate(count);
}

fn search(table: &Rc<Table>, question: &Question, prober: &Prober, matches: &mut Vec<Match>) -> Option<()> {
    let columns: Vec<usize> =
        (0..table.columns.len()).filter(|&column| table.can_be_probed(column)).collect();
    if columns.is_empty() {
        return Some(());
    }
    let texts = columns.iter().map(|&column| identifier(&table.columns[column].name));
    let texts: Vec<String> = texts
        .map(|it| format!("iif(typeof({it}) = 'text' AND octet_length({it}) <= {LONGEST_VALUE}, {it}, NULL)"))
        .collect();
    let mut found: Vec<Vec<Match>> = columns.iter().map(|_| Vec::new()).collect();
    let finished =
        prober.scan(&format!("SELECT {} FROM {}", texts.join(", "), identifier(&table.name)), |row| {
            for (place, best) in found.iter_mut().enumerate() {
                if let Ok(value) = row.get_ref_unwrap(place).as_str()
                    && best.iter().all(|earlier| earlier.value != value)
                    && let Some(strength) = question.strength(value)
                {
                    best.push(Match {
                        table: Rc::clone(table),
                        column: columns[place],
                        value: value.into(),
                        strength,
                    });
                    keep_best(best, PER_COLUMN);
                }
            }
            ControlFlow::Continue(())
        });
    matches.extend(found.into_iter().flatten());
    finished
}

struct Question {
    folded: String,
    words: Vec<String>,
    /// Words that are capitalised or quoted, and so probably a part of a name.
    names: HashSet<String>,
}

impl Question {
    fn new(text: &str) -> Self {
        let tokens = text.split_whitespace().enumerate();
        let marked = tokens.filter(|(place, token)| {
            token.starts_with(['"', '\'', '‘', '“']) || (*place > 0 && token.starts_with(char::is_uppercase))
        });
        let mut words = plain_words(text);
        words.truncate(QUESTION_WORDS);
        Self {
            folded: folded(text),
            words,
            names: marked.flat_map(|(_, token)| plain_words(token)).collect(),
        }
    }

    fn strength(&self, value: &str) -> Option<f64> {
        let words = plain_words(value);
        let letters: usize = words.iter().map(String::len).sum();
        let is_notable = |word: &String| self.names.contains(word) || !is_framing(word) && word.len() > 1;
        if !words.iter().any(is_notable) {
            return None;
        }
        let occurs = |alike: fn(&str, &str) -> bool| {
            self.words
                .windows(words.len())
                .any(|run| run.iter().zip(&words).all(|(asked, stored)| alike(asked, stored)))
        };
        // Without spaces between words, a value can only be looked for as it stands.
        let is_unspaced = || value.chars().all(|it| it >= '\u{0E00}') && self.folded.contains(&folded(value));
        if occurs(|asked, stored| asked == stored) || is_unspaced() {
            return Some(1.0 + letters as f64 / 100.0);
        }
        if occurs(is_variant) {
            return Some(0.9);
        }
        if value.len() <= 6
            && (2..=4)
                .flat_map(|length| self.words.windows(length))
                .any(|run| self.is_name(run) && is_abbreviation(value, run))
        {
            return Some(0.8);
        }
        let shared: Vec<&String> = words
            .iter()
            .filter(|word| word.len() > 2 && !is_framing(word) && self.words.contains(word))
            .collect();
        let has_name = shared.iter().any(|word| self.names.contains(*word));
        let share = shared.len() as f64 / words.len() as f64;
        (has_name || share >= 0.5).then_some(share * if has_name { 0.7 } else { 0.4 })
    }

    fn is_name(&self, run: &[String]) -> bool {
        [run.first(), run.last()]
            .into_iter()
            .flatten()
            .all(|word| self.names.contains(word) && !is_framing(word))
    }
}

/// A plural, an adjective such as "Asian" for "Asia", or a slip of one letter.
fn is_variant(asked: &str, stored: &str) -> bool {
    let (shorter, longer) = if asked.len() < stored.len() { (asked, stored) } else { (stored, asked) };
    match longer.strip_prefix(shorter) {
        Some(ending) => {
            ending.is_empty()
                || (shorter.len() >= 3 && ["s", "es", "n", "an", "ian", "ese"].contains(&ending))
        }
        None => {
            let is_close = shorter.len() >= 6
                && longer.len() - shorter.len() <= 1
                && asked.as_bytes()[0] == stored.as_bytes()[0];
            is_close
                && !asked.starts_with(|it: char| it.is_ascii_digit())
                && strsim::osa_distance(asked, stored) == 1
        }
    }
}
