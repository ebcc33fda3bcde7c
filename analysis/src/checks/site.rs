//! What a check is given, and the questions that most checks ask of it.
//!
//! A check has no prober of its own. It gets values as [`Stored`], which only `quoting` can put into a warning.

use std::collections::HashSet;
use std::ops::ControlFlow;

use rusqlite::types::Value;

use super::comparison::Comparison;
use super::examination::Examination;
use super::outcome::{Outcome, stored_row};
use super::quoting::QUOTED_CHARS;
use crate::moments::Moment;
use crate::parse::Sql;
use crate::parse::tree::*;
use crate::probe::Prober;
use crate::schema::{Disclosure, LONGEST_TEXT, Link, Marker, Profile, Shape, Stored, Subject, Table};
use crate::sql_text::identifier;
use crate::text::shortened;

const QUOTED_KEYS: usize = 12;
const REMEMBERED_TEXTS: usize = 10_000;
const CALENDAR_FUNCTIONS: [&str; 5] = ["date", "datetime", "unixepoch", "julianday", "strftime"];

/// One SELECT of the statement, with all that a check may consult.
pub struct Site<'a> {
    pub examination: &'a Examination<'a>,
    pub subject: Subject<'a>,
    prober: &'a Prober<'a>,
    learner: &'a Prober<'a>,
    pub select: &'a Select,
    pub core: &'a Core,
    pub is_outermost: bool,
    pub question: Option<&'a str>,
    pub outcome: Option<&'a Outcome>,
}

impl<'a> Site<'a> {
    pub fn new(
        examination: &'a Examination<'a>,
        select: &'a Select,
        core: &'a Core,
        is_outermost: bool,
    ) -> Self {
        Self {
            examination,
            subject: examination.subject,
            prober: &examination.allowance.prober,
            learner: &examination.allowance.learner,
            select,
            core,
            is_outermost,
            question: examination.occasion.question,
            outcome: examination.occasion.outcome,
        }
    }

    /// What ORDER BY sorts by. In a compound, that is an output of each core.
    pub fn sort_keys(&self) -> Vec<&'a Expr> {
        let (select, core) = (self.select, self.core);
        if !select.is_compound() {
            return select.order.iter().map(|term| &term.expr).collect();
        }
        let place = |term: &Order| {
            term.output
                .or_else(|| select.first.outputs.iter().position(|output| output.expr.is_same_as(&term.expr)))
        };
        select.order.iter().filter_map(|term| Some(&core.outputs.get(place(term)?)?.expr)).collect()
    }

    /// The expressions of every clause.
    fn clauses(&self) -> Vec<&'a Expr> {
        let core = self.core;
        let mut clauses: Vec<&Expr> = core.outputs.iter().map(|output| &output.expr).collect();
        clauses.extend(core.conditions());
        clauses.extend(&core.groups);
        clauses.extend(&core.having);
        if !self.select.is_compound() {
            clauses.extend(self.sort_keys());
        }
        // An output is looked at once, however often its alias is used.
        clauses.retain(|clause| clause.output_name.is_none());
        clauses
    }

    /// Every expression, and every part of one.
    pub fn nodes(&self) -> impl Iterator<Item = &'a Expr> + use<'a> {
        self.clauses().into_iter().flat_map(Expr::nodes)
    }

    pub fn comparisons(&self) -> impl Iterator<Item = Comparison<'a>> + use<'a> {
        self.nodes().flat_map(Comparison::made_by)
    }

    /// The statement gave rows with values in them, so its conditions can be met.
    pub fn found_something(&self) -> bool {
        self.outcome.is_some_and(|outcome| !outcome.is_empty && !outcome.is_only_zero)
    }

    /// That of the whole table, if it is not too large.
    pub fn profile<'o>(&self, origin: &'o Origin) -> Option<&'o Profile> {
        let profile = origin.table.profile(origin.column, self.learner)?;
        if !profile.is_whole {
            self.examination.note_sampled(origin.table.sql_name());
        }
        Some(profile)
    }

    /// For facts about most of a column's values, which need no look at the rest.
    pub fn sample<'o>(&self, origin: &'o Origin) -> Option<&'o Profile> {
        origin.table.sample(origin.column, self.learner)
    }

    pub fn shape_of_column(&self, origin: &Origin) -> Option<Shape> {
        let sample = self.sample(origin)?;
        Some(if sample.present() > 0 { sample.shape } else { self.profile(origin)?.shape })
    }

    /// The texts that stand for a missing value in the column, with their counts.
    pub fn markers(&self, origin: &Origin) -> Vec<(Marker, u64)> {
        let (Some(profile), Some(disclosure)) = (self.profile(origin), self.disclosure(origin)) else {
            return Vec::new();
        };
        let mut markers = disclosure.markers(profile);
        // Among words, 'None' may be a category.
        if profile.shape == Shape::Text {
            markers.retain(|&(marker, count)| marker.is_blank() || (profile.nulls == 0 && count > 1));
        }
        markers
    }

    /// The commonest keys of a column of JSON, as SQL literals.
    pub fn json_keys(&self, origin: &Origin) -> Vec<String> {
        let (Some(json), Some(disclosure)) =
            (origin.table.json(origin.column, self.learner), self.disclosure(origin))
        else {
            return Vec::new();
        };
        json.keys
            .iter()
            .filter_map(|key| disclosure.clear_key(key))
            .take(QUOTED_KEYS)
            .map(|key| key.shown(QUOTED_CHARS))
            .collect()
    }

    /// Most of its values are shared by several rows.
    pub fn is_category(&self, origin: &Origin) -> bool {
        self.sample(origin)
            .is_some_and(|sample| sample.distinct.is_some_and(|distinct| 2 * distinct <= sample.present()))
    }

    pub fn is_unique(&self, origin: &Origin) -> bool {
        origin.table.is_unique(origin.column, self.learner)
    }

    pub fn links(&self, child: &Table, parent: &Table) -> Vec<Link> {
        child.links_to(parent, self.learner)
    }

    pub fn moment<'e>(&self, expr: &'e Expr) -> Option<Moment<'e>> {
        Moment::of(expr, self.learner)
    }

    /// A count of rows of that column's table, by a probe with no text of the caller's in it.
    pub fn count_once(&self, origin: &Origin, sql: &str) -> Option<u64> {
        origin.table.count_once(sql, self.prober)?.try_into().ok()
    }

    /// The value of a constant. The only functions of the statement that are run for it are those of the calendar.
    pub fn constant(&self, expr: &Expr) -> Option<Value> {
        if let Some(text) = expr.text() {
            return Some(Value::Text(text.into()));
        }
        let mut functions = expr.nodes().filter_map(Expr::function);
        if !expr.is_constant() || functions.any(|name| !CALENDAR_FUNCTIONS.contains(&name)) {
            return None;
        }
        self.prober.column(&format!("SELECT {}", Sql(expr)))?.pop()
    }

    pub fn disclosure<'o>(&'o self, origin: &'o Origin) -> Option<Disclosure<'o>> {
        origin.table.disclosure(origin.column, self.learner)
    }

    /// Whether a probe has a row.
    pub fn finds(&self, sql: &str) -> Option<bool> {
        self.prober.finds(sql)
    }

    pub fn rows(&self, sql: &str) -> Option<Vec<Vec<Stored>>> {
        Some(self.prober.rows(sql)?.into_iter().map(stored_row).collect())
    }

    /// Shows each short text in a column to `visit`, to be compared and not quoted. False if time ran out.
    pub fn scan_texts(&self, origin: &Origin, mut visit: impl FnMut(&str)) -> bool {
        let (table, column) = origin.sql_names();
        let sql = format!(
            "SELECT {column} FROM {table}
             WHERE typeof({column}) = 'text' AND octet_length({column}) <= {LONGEST_TEXT}"
        );
        // Most columns repeat a few values many times.
        let mut seen = HashSet::new();
        let finished = self.prober.scan(&sql, |row| {
            if let Ok(text) = row.get_ref_unwrap(0).as_str()
                && !seen.contains(text)
            {
                if seen.len() < REMEMBERED_TEXTS {
                    seen.insert(text.to_owned());
                }
                visit(text);
            }
            ControlFlow::Continue(())
        });
        finished.is_some()
    }

    /// As SQL, with a column under its table's own name.
    pub fn name(&self, expr: &Expr) -> String {
        match expr.parts() {
            (Op::Column(column), _) if self.core.from.len() == 1 => identifier(&column.name),
            (Op::Column(column), _) => {
                format!("{}.{}", identifier(&column.source.name), identifier(&column.name))
            }
            (Op::Text(_) | Op::Number(_), _) => shortened(&Sql(expr).to_string(), 80),
            (Op::Call(call), []) if expr.is_aggregate() => format!("{}(*)", call.name),
            (Op::Call(call), [first]) if expr.is_aggregate() => {
                format!("{}({}{})", call.name, if call.distinct { "DISTINCT " } else { "" }, self.name(first))
            }
            _ => shortened(&expr.written(), 120),
        }
    }
}
