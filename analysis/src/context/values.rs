//! The stored values that a question mentions, so that the SQL can spell them as they are stored.

use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use super::question::Question;
use crate::probe::Prober;
use crate::schema::{Subject, Table};
use crate::sql_text::identifier;

const SEARCH_TIME: Duration = Duration::from_millis(1200);
/// For deciding which of the matches may be shown.
const CLEARING_TIME: Duration = Duration::from_millis(200);
/// Longer text is prose, which no query compares with a constant.
const LONGEST_VALUE: usize = 200;
const MOST_PER_COLUMN: usize = 5;
const MOST_IN_ALL: usize = 24;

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
    pub strength: f64,
}

pub fn search(subject: Subject, question: &str, tables: &[&Rc<Table>]) -> Search {
    let question = Question::new(question);
    let deadline = (subject.clock)() + SEARCH_TIME;
    let mut search = Search { matches: Vec::new(), is_complete: true };
    for (place, table) in tables.iter().enumerate() {
        // No one table takes all the time, unless it is the last.
        let time_left = deadline.saturating_duration_since((subject.clock)());
        let time = if place + 1 == tables.len() { time_left } else { time_left / 2 };
        let in_table = search_table(table, &question, &subject.prober(time, time));
        search.matches.extend(in_table.matches);
        search.is_complete &= in_table.is_complete;
    }
    sort_best_first(&mut search.matches);
    let prober = subject.prober(CLEARING_TIME, CLEARING_TIME);
    let showable = search.matches.into_iter().filter(|found| may_be_shown(found, &question, &prober));
    search.matches = showable.take(MOST_IN_ALL).collect();
    search.is_complete &= prober.has_time();
    search
}

fn may_be_shown(found: &Match, question: &Question, prober: &Prober) -> bool {
    let Some(disclosure) = found.table.disclosure(found.column, prober) else { return false };
    if question.spells_out(&found.value) {
        disclosure.may_confirm(&found.value)
    } else {
        disclosure.clear(&found.value.as_str().into()).is_some()
    }
}

fn search_table(table: &Rc<Table>, question: &Question, prober: &Prober) -> Search {
    let columns: Vec<usize> =
        (0..table.columns.len()).filter(|&column| table.can_be_probed(column)).collect();
    if columns.is_empty() {
        return Search { matches: Vec::new(), is_complete: true };
    }
    let texts: Vec<String> = columns.iter().map(|&column| short_text(&table.columns[column].name)).collect();
    let sql = format!("SELECT {} FROM {}", texts.join(", "), identifier(&table.name));
    let mut best_by_column: Vec<Vec<Match>> = columns.iter().map(|_| Vec::new()).collect();
    let finished = prober.scan(&sql, |row| {
        for (place, best) in best_by_column.iter_mut().enumerate() {
            if let Ok(value) = row.get_ref_unwrap(place).as_str()
                && best.iter().all(|earlier| earlier.value != value)
                && let Some(strength) = question.mentions(value)
            {
                best.push(Match {
                    table: Rc::clone(table),
                    column: columns[place],
                    value: value.into(),
                    strength,
                });
                sort_best_first(best);
                best.truncate(MOST_PER_COLUMN);
            }
        }
        ControlFlow::Continue(())
    });
    Search { matches: best_by_column.into_iter().flatten().collect(), is_complete: finished.is_some() }
}

/// SQL for the column's value if that is short text, and otherwise NULL.
fn short_text(column: &str) -> String {
    let column = identifier(column);
    format!("iif(typeof({column}) = 'text' AND octet_length({column}) <= {LONGEST_VALUE}, {column}, NULL)")
}

fn sort_best_first(matches: &mut [Match]) {
    matches.sort_by(|a, b| b.strength.total_cmp(&a.strength));
}
