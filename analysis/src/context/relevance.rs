//! Ranks tables by their relevance to a question, and adds the tables that are needed to join the best ones.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use super::values::ValueMatch;
use crate::error::Result;
use crate::schema::{Kind, Notes, Subject, Table, note_on_column, note_on_table};
use crate::words::stems;

/// The limit on relevant tables, not counting those that only join them.
const MAX_RELEVANT_TABLES: usize = 6;
/// A relevant table scores more than this share of the best score.
const MIN_SHARE_OF_BEST_SCORE: f64 = 0.2;
const LONGEST_JOIN_PATH: usize = 4;
/// The weights of a word in a table's name and of a stored value. A word in a column's name weighs 1.
const NAME_WEIGHT: f64 = 4.0;
const VALUE_WEIGHT: f64 = 2.0;
/// A view usually repeats the data of its tables.
const VIEW_WEIGHT: f64 = 0.5;

pub struct ScoredTable {
    pub table: Rc<Table>,
    score: f64,
}

/// Scores each readable table by the words that its name, columns and notes share with the question. Best first.
pub fn by_names(subject: Subject, question: &str, notes: &Notes) -> Result<Vec<ScoredTable>> {
    let asked = stems(question);
    let overlaps = shared_words(subject, &asked, notes)?;
    let mut tables_with_word = HashMap::new();
    for overlap in &overlaps {
        for &word in overlap.in_name.union(&overlap.inside) {
            *tables_with_word.entry(word).or_default() += 1.0;
        }
    }
    let mut scored: Vec<ScoredTable> =
        overlaps.iter().map(|overlap| overlap.scored(&tables_with_word)).collect();
    sort_best_first(&mut scored);
    Ok(scored)
}

/// Adds up, for each word of the question, the best place in which the database has it. So a database gains nothing
/// by having many tables.
pub fn fit(subject: Subject, question: &str, notes: &Notes, matches: &[ValueMatch]) -> Result<f64> {
    let asked = stems(question);
    let overlaps = shared_words(subject, &asked, notes)?;
    let in_values: BTreeSet<String> = matches.iter().flat_map(|found| stems(&found.value)).collect();
    let weight = |word: &String| {
        let in_table = |shared: &SharedWords| match shared.in_name.contains(word.as_str()) {
            true => 1.0 + shared.share_of_name(),
            false => f64::from(shared.inside.contains(word.as_str())),
        };
        let is_a_value = in_values.contains(word) && word.contains(char::is_alphabetic);
        overlaps.iter().map(in_table).fold(f64::from(is_a_value), f64::max)
    };
    Ok(asked.iter().map(weight).sum())
}

fn shared_words<'a>(
    subject: Subject,
    asked: &'a BTreeSet<String>,
    notes: &Notes,
) -> Result<Vec<SharedWords<'a>>> {
    let tables = subject.table_names()?.into_iter().filter_map(|name| subject.table(name));
    Ok(tables
        .filter(|table| table.problem.is_none())
        .map(|table| SharedWords::of(table, asked, notes))
        .collect())
}

/// The words of the question that appear in one table.
struct SharedWords<'a> {
    table: Rc<Table>,
    in_name: BTreeSet<&'a str>,
    words_in_name: usize,
    /// The words that appear in column names or notes.
    inside: BTreeSet<&'a str>,
}

impl<'a> SharedWords<'a> {
    fn of(table: Rc<Table>, asked: &'a BTreeSet<String>, notes: &Notes) -> Self {
        let mut texts = Vec::from_iter(note_on_table(notes, &table.name));
        for column in &table.columns {
            texts.push(&column.name);
            texts.extend(note_on_column(notes, &table.name, &column.name));
        }
        let inside = matching_words(asked, &texts.into_iter().flat_map(stems).collect());
        let name = stems(&table.name);
        Self { table, in_name: matching_words(asked, &name), words_in_name: name.len().max(1), inside }
    }

    fn share_of_name(&self) -> f64 {
        (self.in_name.len() as f64 / self.words_in_name as f64).min(1.0)
    }

    fn scored(&self, tables_with_word: &HashMap<&str, f64>) -> ScoredTable {
        // A word counts for less the more tables have it.
        let weight = |words: &BTreeSet<&str>| -> f64 {
            words.iter().map(|word| 1.0 / tables_with_word[word].sqrt()).sum()
        };
        let mut score = NAME_WEIGHT * self.share_of_name() * weight(&self.in_name) + weight(&self.inside);
        if self.table.kind == Kind::View {
            score *= VIEW_WEIGHT;
        }
        ScoredTable { table: Rc::clone(&self.table), score }
    }
}

/// The `asked` words that are in `words`. A long word also matches inside another, as in `countrylanguage`.
fn matching_words<'a>(asked: &'a BTreeSet<String>, words: &BTreeSet<String>) -> BTreeSet<&'a str> {
    let is_found = |asked: &&str| {
        words.contains(*asked) || (asked.len() >= 4 && words.iter().any(|word| word.contains(asked)))
    };
    asked.iter().map(String::as_str).filter(is_found).collect()
}

fn sort_best_first(tables: &mut [ScoredTable]) {
    tables.sort_by(|a, b| b.score.total_cmp(&a.score));
}

pub struct TableRanking {
    /// The best tables, each followed by those that join it to the earlier ones. Empty if nothing matched.
    pub relevant: Vec<Rc<Table>>,
    /// The other tables that match at all, or that have a foreign key to or from a relevant table.
    pub related: Vec<Rc<Table>>,
    /// The rest. Tables with the most foreign keys come first, because those tend to be the fact tables.
    pub unrelated: Vec<Rc<Table>>,
}

/// Adds the matching stored values to the scores, and sorts the tables into the three groups.
pub fn rank(mut tables: Vec<ScoredTable>, matches: &[ValueMatch]) -> TableRanking {
    for scored in &mut tables {
        let in_table = matches.iter().filter(|found| Rc::ptr_eq(&found.table, &scored.table));
        scored.score += VALUE_WEIGHT * in_table.map(|found| found.weight).fold(0.0, f64::max);
    }
    tables.sort_by_key(|scored| (scored.table.kind == Kind::View, Reverse(scored.table.foreign_keys.len())));
    sort_best_first(&mut tables);
    let neighbours = neighbours(&tables);
    let mut chosen: Vec<usize> = Vec::new();
    for (index, scored) in tables.iter().enumerate().take(MAX_RELEVANT_TABLES) {
        if scored.score > tables[0].score * MIN_SHARE_OF_BEST_SCORE && !chosen.contains(&index) {
            chosen.extend(path_to_chosen(&neighbours, index, &chosen));
        }
    }
    let is_related = |&index: &usize| {
        tables[index].score > 0.0 || neighbours[index].iter().any(|next| chosen.contains(next))
    };
    let (related, unrelated): (Vec<usize>, Vec<usize>) =
        (0..tables.len()).filter(|index| !chosen.contains(index)).partition(is_related);
    let at = |indexes: Vec<usize>| indexes.into_iter().map(|index| Rc::clone(&tables[index].table)).collect();
    TableRanking { relevant: at(chosen), related: at(related), unrelated: at(unrelated) }
}

/// For each table, the indexes of the tables that are one foreign key away.
fn neighbours(tables: &[ScoredTable]) -> Vec<Vec<usize>> {
    let indexes: HashMap<String, usize> =
        tables.iter().enumerate().map(|(index, scored)| (scored.table.name.to_lowercase(), index)).collect();
    let mut neighbours = vec![Vec::new(); tables.len()];
    for (child, scored) in tables.iter().enumerate() {
        for key in &scored.table.foreign_keys {
            if let Some(&parent) = indexes.get(&key.parent.to_lowercase()) {
                neighbours[child].push(parent);
                neighbours[parent].push(child);
            }
        }
    }
    neighbours
}

/// `start`, and the tables on the shortest path from there to a chosen table.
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
                paths.push_back([&path[..], &[next]].concat());
            }
        }
    }
    vec![start]
}
