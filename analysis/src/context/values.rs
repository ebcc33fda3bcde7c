//! The stored values that a question mentions, so that the SQL can spell them as they are stored.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use super::question::Question;
use crate::probe::Prober;
use crate::schema::{LONGEST_TEXT, Shape, Subject, Table};
use crate::sql_text::identifier;

/// For making profiles, which keep the texts of most columns. What is left over is made by a later call.
const PROFILING_TIME: Duration = Duration::from_millis(1800);
/// For the columns whose texts are not kept.
const SCANNING_TIME: Duration = Duration::from_millis(600);
/// For deciding which of the matches may be shown.
const CLEARING_TIME: Duration = Duration::from_millis(200);
const MOST_PER_COLUMN: usize = 5;
const MOST_IN_ALL: usize = 24;
/// Some column has nearly any small number, and says little by having it.
const NUMBER_WEIGHT: f64 = 0.1;

pub struct Search {
    /// Best first.
    pub matches: Vec<Match>,
    /// There was time to search every table to its end.
    pub is_complete: bool,
}

pub struct Match {
    pub table: Rc<Table>,
    pub column: usize,
    pub value: String,
    /// 1 or more when the question holds the whole value.
    strength: f64,
    /// From 0 to 1: how strongly it points to this table, and not to others.
    pub weight: f64,
}

pub fn search(subject: Subject, question: &str, tables: &[&Rc<Table>]) -> Search {
    let question = Question::new(question);
    let prober = subject.prober(PROFILING_TIME, PROFILING_TIME);
    let (mut matches, mut to_scan) = (Vec::new(), Vec::new());
    for table in tables {
        let (best, unkept) = search_profiles(table, &question, &prober);
        if unkept.is_empty() {
            matches.extend(best.into_iter().flat_map(|best| best.matches));
        } else {
            to_scan.push((table, best, unkept));
        }
    }
    let mut is_complete = true;
    let (deadline, count) = ((subject.clock)() + SCANNING_TIME, to_scan.len());
    for (place, (table, mut best, unkept)) in to_scan.into_iter().enumerate() {
        // No one table takes all the time, unless it is the last.
        let time_left = deadline.saturating_duration_since((subject.clock)());
        let time = if place + 1 == count { time_left } else { time_left / 2 };
        is_complete &= scan(table, &unkept, &question, &subject.prober(time, time), &mut best).is_some();
        matches.extend(best.into_iter().flat_map(|best| best.matches));
    }
    weigh(&mut matches);
    matches.sort_by(|a, b| {
        (b.weight, b.strength).partial_cmp(&(a.weight, a.strength)).expect("they are numbers")
    });
    let prober = subject.prober(CLEARING_TIME, CLEARING_TIME);
    let matches = matches
        .into_iter()
        .filter(|found| may_be_shown(found, &question, &prober))
        .take(MOST_IN_ALL)
        .collect();
    Search { matches, is_complete: is_complete && prober.has_time() }
}

/// The best matches of each column of the table, and the columns of which not all texts have been seen.
fn search_profiles(table: &Rc<Table>, question: &Question, prober: &Prober) -> (Vec<Best>, Vec<usize>) {
    let mut best: Vec<Best> = (0..table.columns.len())
        .map(|column| Best { table: Rc::clone(table), column, matches: Vec::new() })
        .collect();
    let mut columns = table.probed_columns();
    table.read_profiles(&columns, prober);
    columns.retain(|&column| {
        let Some(profile) = table.profile(column, prober) else { return true };
        let Some(texts) = &profile.texts else { return !profile.shape.is_numeric() };
        // A number is mentioned whole or not at all, which is much quicker to tell.
        let may_be_mentioned = |text: &&str| profile.shape != Shape::NumericText || question.spells_out(text);
        texts.iter().filter(may_be_mentioned).for_each(|text| best[column].consider(text, question));
        !profile.is_whole && !profile.shape.is_numeric()
    });
    (best, columns)
}

fn scan(
    table: &Table,
    columns: &[usize],
    question: &Question,
    prober: &Prober,
    best: &mut [Best],
) -> Option<()> {
    let texts: Vec<String> = columns.iter().map(|&column| short_text(&table.columns[column].name)).collect();
    prober.scan(&format!("SELECT {} FROM {}", texts.join(", "), table.sql_name()), |row| {
        for (place, &column) in columns.iter().enumerate() {
            if let Ok(text) = row.get_ref_unwrap(place).as_str() {
                best[column].consider(text, question);
            }
        }
        ControlFlow::Continue(())
    })
}

/// SQL for the column's value if that is short text, and otherwise NULL.
fn short_text(column: &str) -> String {
    let column = identifier(column);
    format!("iif(typeof({column}) = 'text' AND octet_length({column}) <= {LONGEST_TEXT}, {column}, NULL)")
}

/// The strongest matches in one column so far.
struct Best {
    table: Rc<Table>,
    column: usize,
    matches: Vec<Match>,
}

impl Best {
    fn consider(&mut self, text: &str, question: &Question) {
        if self.matches.iter().all(|earlier| earlier.value != text)
            && let Some(strength) = question.mentions(text)
        {
            let table = Rc::clone(&self.table);
            self.matches.push(Match {
                table,
                column: self.column,
                value: text.into(),
                strength,
                weight: 0.0,
            });
            self.matches.sort_by(|a, b| b.strength.total_cmp(&a.strength));
            self.matches.truncate(MOST_PER_COLUMN);
        }
    }
}

/// A value that many tables have, such as a year, says little about any of them.
fn weigh(matches: &mut [Match]) {
    let mut holders: HashMap<String, HashSet<String>> = HashMap::new();
    for found in matches.iter() {
        holders.entry(found.value.clone()).or_default().insert(found.table.name.clone());
    }
    for found in matches {
        let kind = if found.value.chars().any(char::is_alphabetic) { 1.0 } else { NUMBER_WEIGHT };
        found.weight = kind * found.strength.min(1.0) / (holders[&found.value].len() as f64).sqrt();
    }
}

fn may_be_shown(found: &Match, question: &Question, prober: &Prober) -> bool {
    let Some(disclosure) = found.table.disclosure(found.column, prober) else { return false };
    if question.spells_out(&found.value) {
        disclosure.may_confirm(&found.value)
    } else {
        disclosure.clear(&found.value.as_str().into()).is_some()
    }
}
