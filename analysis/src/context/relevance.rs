//! Which tables a question is about, and which others connect them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use super::values::Match;
use crate::error::Result;
use crate::schema::{Kind, Notes, Subject, Table, note_on_column, note_on_table};
use crate::words::stems;

/// Apart from those that only connect them.
const MOST_TABLES: usize = 6;
/// A table must score this share of the best one's score.
const WORTH_SHOWING: f64 = 0.2;
const LONGEST_JOIN_PATH: usize = 4;
/// What a word in a table's name and a stored value count for. A word in a column's name counts for 1.
const NAME_WEIGHT: f64 = 4.0;
const VALUE_WEIGHT: f64 = 2.0;
/// A view usually repeats what its tables say.
const VIEW_WEIGHT: f64 = 0.5;

pub struct Scored {
    pub table: Rc<Table>,
    score: f64,
}

/// Every readable table, best first, by how much of the question its name, columns and notes account for.
pub fn by_names(subject: Subject, question: &str, notes: &Notes) -> Result<Vec<Scored>> {
    let asked = stems(question);
    let tables = subject.table_names()?.into_iter().filter_map(|name| subject.table(name));
    let readable = tables.filter(|table| table.problem.is_none());
    let overlaps: Vec<Overlap> = readable.map(|table| Overlap::of(table, &asked, notes)).collect();
    let mut tables_with_word = HashMap::new();
    for overlap in &overlaps {
        for &word in overlap.in_name.union(&overlap.inside) {
            *tables_with_word.entry(word).or_default() += 1.0;
        }
    }
    let mut scored: Vec<Scored> = overlaps.iter().map(|overlap| overlap.scored(&tables_with_word)).collect();
    sort_best_first(&mut scored);
    Ok(scored)
}

/// The words of the question that a table has.
struct Overlap<'a> {
    table: Rc<Table>,
    in_name: BTreeSet<&'a str>,
    words_in_name: usize,
    /// In the names of its columns, or in its notes.
    inside: BTreeSet<&'a str>,
}

impl<'a> Overlap<'a> {
    fn of(table: Rc<Table>, asked: &'a BTreeSet<String>, notes: &Notes) -> Self {
        let mut texts = Vec::from_iter(note_on_table(notes, &table.name));
        for column in &table.columns {
            texts.push(&column.name);
            texts.extend(note_on_column(notes, &table.name, &column.name));
        }
        let inside = found_among(asked, &texts.into_iter().flat_map(stems).collect());
        let name = stems(&table.name);
        Self { table, in_name: found_among(asked, &name), words_in_name: name.len().max(1), inside }
    }

    fn scored(&self, tables_with_word: &HashMap<&str, f64>) -> Scored {
        // A word that many tables share says little about any of them.
        let weight = |words: &BTreeSet<&str>| -> f64 {
            words.iter().map(|word| 1.0 / tables_with_word[word].sqrt()).sum()
        };
        let share_of_name = (self.in_name.len() as f64 / self.words_in_name as f64).min(1.0);
        let mut score = NAME_WEIGHT * share_of_name * weight(&self.in_name) + weight(&self.inside);
        if self.table.kind == Kind::View {
            score *= VIEW_WEIGHT;
        }
        Scored { table: Rc::clone(&self.table), score }
    }
}

/// A longer word is also found inside another, since names run their words together, as in `countrylanguage`.
fn found_among<'a>(asked: &'a BTreeSet<String>, words: &BTreeSet<String>) -> BTreeSet<&'a str> {
    let is_found = |asked: &&str| {
        words.contains(*asked) || (asked.len() >= 4 && words.iter().any(|word| word.contains(asked)))
    };
    asked.iter().map(String::as_str).filter(is_found).collect()
}

fn sort_best_first(tables: &mut [Scored]) {
    tables.sort_by(|a, b| b.score.total_cmp(&a.score));
}

pub struct Ranking {
    /// The best tables, and after each those that join it to the earlier ones. Empty if the question points to none.
    pub relevant: Vec<Rc<Table>>,
    /// The other tables that the question touches, or that join a relevant one.
    pub related: Vec<Rc<Table>>,
    /// Those with the most keys to others first, as they tend to hold the facts.
    pub unrelated: Vec<Rc<Table>>,
}

/// Counts the values that were found in the tables too.
pub fn rank(mut tables: Vec<Scored>, matches: &[Match]) -> Ranking {
    for scored in &mut tables {
        let in_table = matches.iter().filter(|found| Rc::ptr_eq(&found.table, &scored.table));
        scored.score += VALUE_WEIGHT * in_table.map(|found| found.weight).fold(0.0, f64::max);
    }
    tables.sort_by_key(|scored| (scored.table.kind == Kind::View, Reverse(scored.table.foreign_keys.len())));
    sort_best_first(&mut tables);
    let neighbours = neighbours(&tables);
    let mut chosen: Vec<usize> = Vec::new();
    for (place, scored) in tables.iter().enumerate().take(MOST_TABLES) {
        if scored.score > tables[0].score * WORTH_SHOWING && !chosen.contains(&place) {
            chosen.extend(path_to_chosen(&neighbours, place, &chosen));
        }
    }
    let is_related = |&place: &usize| {
        tables[place].score > 0.0 || neighbours[place].iter().any(|next| chosen.contains(next))
    };
    let (related, unrelated): (Vec<usize>, Vec<usize>) =
        (0..tables.len()).filter(|place| !chosen.contains(place)).partition(is_related);
    let at = |places: Vec<usize>| places.into_iter().map(|place| Rc::clone(&tables[place].table)).collect();
    Ranking { relevant: at(chosen), related: at(related), unrelated: at(unrelated) }
}

/// For each table, the places of those that are one foreign key away.
fn neighbours(tables: &[Scored]) -> Vec<Vec<usize>> {
    let places: HashMap<String, usize> =
        tables.iter().enumerate().map(|(place, scored)| (scored.table.name.to_lowercase(), place)).collect();
    let mut neighbours = vec![Vec::new(); tables.len()];
    for (child, scored) in tables.iter().enumerate() {
        for key in &scored.table.foreign_keys {
            if let Some(&parent) = places.get(&key.parent.to_lowercase()) {
                neighbours[child].push(parent);
                neighbours[parent].push(child);
            }
        }
    }
    neighbours
}

/// `start`, and the tables on the shortest way from it to one already chosen.
fn path_to_chosen(neighbours: &[Vec<usize>], start: usize, chosen: &[usize]) -> Vec<usize> {
    let mut paths = VecDeque::from([vec![start]]);
    let mut seen = BTreeSet::from([start]);
    while let Some(path) = paths.pop_front() {
        let end = path[path.len() - 1];
        for &next in &neighbours[end] {
            if chosen.contains(&next) {
                return path;
            }
            if path.len() < LONGEST_JOIN_PATH && seen.insert(next) {
                let mut longer = path.clone();
                longer.push(next);
                paths.push_back(longer);
            }
        }
    }
    vec![start]
}
