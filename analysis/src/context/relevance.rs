//! Which tables a question is about, and how they connect.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;

use super::values::Match;
use crate::error::Result;
use crate::schema::Subject;
use crate::schema::{Kind, Notes, Table};
use crate::words::stems;

/// Apart from those that only connect them.
const MOST_TABLES: usize = 6;
/// A table must score this share of the best one's score.
const WORTH_SHOWING: f64 = 0.2;
const LONGEST_JOIN_PATH: usize = 4;

pub type Scored = Vec<(Rc<Table>, f64)>;

/// Every readable table, by how much of the question its name, columns and notes account for.
pub fn by_names(subject: Subject, question: &str, notes: &Notes) -> Result<Scored> {
    let asked = stems(question);
    // Names often run their words together, as in `countrylanguage`.
    let among = |words: &BTreeSet<String>| -> BTreeSet<&String> {
        asked
            .iter()
            .filter(|it| words.iter().any(|word| word == *it || (it.len() >= 4 && word.contains(*it))))
            .collect()
    };
    let tables = subject
        .table_names()?
        .into_iter()
        .filter_map(|name| subject.table(name))
        .filter(|it| it.problem.is_none());
    let mut holders: HashMap<&String, f64> = HashMap::new();
    let mut hits = Vec::new();
    for table in tables {
        let paths = table
            .columns
            .iter()
            .map(|column| format!("{}/{}", table.name, column.name))
            .chain([table.name.clone()]);
        let notes: Vec<&String> = paths.filter_map(|path| notes.get(&path.to_lowercase())).collect();
        let inside = table
            .columns
            .iter()
            .map(|column| &column.name)
            .chain(notes)
            .flat_map(|text| stems(text))
            .collect();
        let name = stems(&table.name);
        let (in_name, inside) = (among(&name), among(&inside));
        in_name.union(&inside).for_each(|word| *holders.entry(word).or_default() += 1.0);
        hits.push((table, in_name, name.len().max(1) as f64, inside));
    }
    // A word that many tables share says little about any of them.
    let weight = |words: &BTreeSet<&String>| words.iter().map(|word| 1.0 / holders[word].sqrt()).sum::<f64>();
    let scored = hits.into_iter().map(|(table, in_name, name_words, inside)| {
        let coverage = (in_name.len() as f64 / name_words).min(1.0);
        let score = (4.0 * coverage * weight(&in_name) + weight(&inside))
            * if table.kind == Kind::View { 0.5 } else { 1.0 };
        (table, score)
    });
    Ok(best_first(scored.collect()))
}

fn best_first(mut scored: Scored) -> Scored {
    scored.sort_by(|a, b| b.1.total_cmp(&a.1));
    scored
}

/// The best tables, counting the values found in them, and after each those that join it to the earlier ones.
pub fn choose(mut scored: Scored, matches: &[Match]) -> Vec<Rc<Table>> {
    for (table, score) in &mut scored {
        let strengths =
            matches.iter().filter(|found| Rc::ptr_eq(&found.table, table)).map(|found| found.strength);
        *score += 2.0 * strengths.fold(0.0, f64::max).min(1.0);
    }
    let scored = best_first(scored);
    let threshold = if scored.len() <= MOST_TABLES { 0.0 } else { scored[0].1 * WORTH_SHOWING };
    let links = links(&scored);
    let mut chosen: Vec<usize> = Vec::new();
    for wanted in (0..scored.len().min(MOST_TABLES)).filter(|&place| scored[place].1 >= threshold) {
        if !chosen.contains(&wanted) {
            chosen.extend(path(&links, wanted, &chosen));
        }
    }
    chosen.into_iter().map(|place| Rc::clone(&scored[place].0)).collect()
}

/// For each table, those one foreign key away.
fn links(tables: &Scored) -> Vec<Vec<usize>> {
    let places: HashMap<String, usize> =
        tables.iter().zip(0..).map(|((table, _), place)| (table.name.to_lowercase(), place)).collect();
    let mut links = vec![Vec::new(); tables.len()];
    for (child, (table, _)) in tables.iter().enumerate() {
        for &parent in table.foreign_keys.iter().filter_map(|key| places.get(&key.parent.to_lowercase())) {
            links[child].push(parent);
            links[parent].push(child);
        }
    }
    links
}

/// `start`, and the tables on the shortest way from it to one already chosen.
fn path(links: &[Vec<usize>], start: usize, chosen: &[usize]) -> Vec<usize> {
    let (mut queue, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::from([start]));
    while let Some(way) = queue.pop_front() {
        for &next in &links[way[way.len() - 1]] {
            if chosen.contains(&next) {
                return way;
            }
            if way.len() < LONGEST_JOIN_PATH && seen.insert(next) {
                queue.push_back([&way[..], &[next]].concat());
            }
        }
    }
    vec![start]
}

/// The join conditions between a table and itself or any of the others.
pub fn joins_between(table: &Table, others: &[Rc<Table>]) -> Vec<String> {
    others.iter().map(Rc::as_ref).chain([table]).flat_map(|other| table.declared_joins(other)).collect()
}
