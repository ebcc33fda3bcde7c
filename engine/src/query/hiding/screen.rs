//! Decides for each statement whether it runs on the data, is answered from the twin, or is refused.

use std::collections::HashSet;

use analysis::schema::Kind;
use analysis::sql_text::{TokenType, identifier, tokens};
use rusqlite::Connection;

use super::bytecode::{Program, Reads};
use super::ddl::names_in;
use super::plan::{Plan, VisibleTable};
use super::prose::Names;
use super::twin::Twin;
use super::{raw_text, refusal};
use crate::extensions::Extensions;
use crate::failure::{Failure, Result};
use crate::query::protocol::Source;
use crate::query::{diagnose, mentions, statement};

/// The twin can answer these. Other pragmas are about the file as a whole, with all that is hidden in it.
const PRAGMAS_ON_THE_SCHEMA: [&str; 7] = [
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// These read storage by themselves, so the bytecode does not show what.
const STORAGE_READERS: [&str; 2] = ["dbstat", "rtreecheck"];

const ROWID_NAMES: [&str; 3] = ["rowid", "oid", "_rowid_"];

/// A probe uses the file's size only to doubt an estimate of a table's rows, and never shows it.
const PRAGMAS_FOR_PROBES: [&str; 2] = ["page_count", "page_size"];

pub struct Screen {
    twin: Twin,
    /// One for each of the connection's databases.
    plans: Vec<Plan>,
    /// For each plan, with the views that turned out to be hidden.
    hidden_names: Vec<Names>,
    pragmas: HashSet<String>,
}

enum Verdict {
    OnTheData,
    OnTheTwin,
    /// The twin's own error.
    DoesNotCompile(rusqlite::Error),
    /// It compiles on the twin but not on the data.
    Differs(rusqlite::Error),
    Reads(Reads),
    AboutTheFile,
}

impl Screen {
    pub fn new(
        data: &Connection,
        sources: &[Source],
        plans: Vec<Plan>,
        extensions: &Extensions,
    ) -> Result<Self> {
        let twin = Twin::build(sources, &plans, extensions)?;
        let pragmas = mentions::names(&twin.connection, "SELECT name FROM pragma_pragma_list", [])
            .into_iter()
            .collect();
        let hidden_names = plans.iter().map(|plan| plan.names.clone()).collect();
        let mut screen = Self { twin, plans, hidden_names, pragmas };
        screen.drop_views_on_hidden_things(data, sources)?;
        screen.twin.seal()?;
        Ok(screen)
    }

    pub fn is_for<'a>(&'a self, plans: impl Iterator<Item = &'a Plan>) -> bool {
        self.plans.iter().eq(plans)
    }

    /// Whether the text speaks of something hidden.
    pub fn is_mentioned_in(&self, text: &str) -> bool {
        self.hidden_names.iter().any(|names| names.are_in(text))
    }

    /// The connection on which a caller's statement may run. No error tells a hidden name from one that is not there.
    pub fn admit<'a>(&'a self, data: &'a Connection, sql: &str) -> Result<&'a Connection> {
        let twin = &self.twin.connection;
        statement::prepare(twin, twin, sql).map_err(|failure| self.with_what_is_visible(failure, sql))?;
        let verdict = if self.names_a_hidden_rowid(sql) {
            Verdict::Reads(Reads::Hidden)
        } else {
            self.judge(data, sql)
        };
        match verdict {
            Verdict::OnTheData => Ok(data),
            Verdict::OnTheTwin => Ok(twin),
            Verdict::DoesNotCompile(error) => Err(diagnose::explain(twin, sql, error)),
            Verdict::Differs(error) if !could_be_about_hidden_things(&error) => {
                Err(diagnose::explain(twin, sql, diagnose::without_position(error)))
            }
            Verdict::AboutTheFile => Err(refusal::of_a_look_at_the_file()),
            Verdict::Reads(Reads::HiddenIndex) => Err(refusal::of_a_hidden_index(twin, sql)),
            Verdict::Differs(_) | Verdict::Reads(_) => Err(refusal::of_a_hidden_read(twin, sql)),
        }
    }

    /// For an error of the twin's.
    pub fn with_what_is_visible(&self, failure: Failure, sql: &str) -> Failure {
        refusal::of_an_error(failure, &self.twin.connection, sql)
    }

    fn judge(&self, data: &Connection, sql: &str) -> Verdict {
        match raw_text::first_word(sql).as_str() {
            "select" | "values" | "with" => {}
            "explain" => return Verdict::OnTheTwin,
            "pragma" if PRAGMAS_ON_THE_SCHEMA.iter().any(|name| is_the_pragma(sql, name)) => {
                return Verdict::OnTheTwin;
            }
            _ => return Verdict::AboutTheFile,
        }
        let words = raw_text::words(sql);
        let on_twin = match Program::of(&self.twin.connection, sql) {
            Ok(program) => program,
            Err(error) => return Verdict::DoesNotCompile(error),
        };
        let pragmas: Vec<&str> = words
            .iter()
            .filter_map(|word| word.strip_prefix("pragma_"))
            .filter(|name| self.pragmas.contains(*name))
            .collect();
        if STORAGE_READERS.iter().any(|name| words.contains(*name))
            || pragmas.iter().any(|name| !PRAGMAS_ON_THE_SCHEMA.contains(name))
        {
            return Verdict::AboutTheFile;
        }
        if on_twin.opens_the_schema() || !pragmas.is_empty() {
            let needs_data = on_twin.opens_a_table() || self.names_a_virtual_table(sql);
            return if needs_data { Verdict::AboutTheFile } else { Verdict::OnTheTwin };
        }
        match Program::of(data, sql).map(|program| program.reads(&self.plans)) {
            Ok(Reads::OnlyVisible) => Verdict::OnTheData,
            Ok(reads) => Verdict::Reads(reads),
            Err(error) => Verdict::Differs(error),
        }
    }

    fn tables(&self) -> impl Iterator<Item = &VisibleTable> {
        self.plans.iter().flat_map(|plan| &plan.tables)
    }

    /// Or a view, which may be over one. On the twin it would be empty.
    fn names_a_virtual_table(&self, sql: &str) -> bool {
        let names: HashSet<String> = tokens(sql)
            .filter(|(_, kind)| *kind != TokenType::TK_STRING)
            .flat_map(|(span, _)| names_in(&sql[span], false))
            .collect();
        names.iter().any(|name| name == "kv" || name.starts_with("kv_"))
            || self
                .tables()
                .any(|table| table.kind != Kind::Table && names.contains(&table.name.to_ascii_lowercase()))
    }

    /// In the private copy such a rowid tells nothing, so probes may use it. To a caller it would be a wrong answer.
    fn names_a_hidden_rowid(&self, sql: &str) -> bool {
        let names = names_in(sql, false);
        ROWID_NAMES.iter().any(|name| names.contains(*name))
            && self.tables().any(|table| table.has_hidden_key && mentions::mentions(sql, &table.name))
    }

    /// A view may be over another, so this goes on until all that are left can be read.
    fn drop_views_on_hidden_things(&mut self, data: &Connection, sources: &[Source]) -> Result<()> {
        let mut views = Vec::new();
        for (place, (source, plan)) in sources.iter().zip(&self.plans).enumerate() {
            let schema = identifier(source.schema.as_deref().unwrap_or("main"));
            for view in plan.tables.iter().filter(|table| table.kind == Kind::View) {
                views.push((place, format!("{schema}.{}", identifier(&view.name)), view));
            }
        }
        let mut dropped = Vec::new();
        loop {
            let is_hidden = |(_, name, view): &mut (usize, String, &VisibleTable)| {
                let words = raw_text::words(&view.sql);
                let is_about_the_file =
                    |word: &String| word.starts_with("pragma_") || STORAGE_READERS.contains(&word.as_str());
                words.iter().any(is_about_the_file)
                    || self.names_a_hidden_rowid(&view.sql)
                    || !matches!(self.judge(data, &format!("SELECT * FROM {name}")), Verdict::OnTheData)
            };
            let hidden: Vec<_> = views.extract_if(.., is_hidden).collect();
            if hidden.is_empty() {
                break;
            }
            for (place, name, view) in hidden {
                self.twin.connection.execute(&format!("DROP VIEW IF EXISTS {name}"), [])?;
                dropped.push((place, view.name.clone()));
            }
        }
        for (place, name) in dropped {
            self.hidden_names[place].add(&name);
        }
        Ok(())
    }
}

impl analysis::schema::Screen for Screen {
    fn declarations(&self) -> &Connection {
        &self.twin.connection
    }

    fn connection_for<'a>(&'a self, data: &'a Connection, probe: &str) -> Option<&'a Connection> {
        if raw_text::first_word(probe) == "pragma"
            && PRAGMAS_FOR_PROBES.iter().any(|name| is_the_pragma(probe, name))
        {
            return Some(data);
        }
        match self.judge(data, probe) {
            Verdict::OnTheData => Some(data),
            Verdict::OnTheTwin => Some(&self.twin.connection),
            _ => None,
        }
    }
}

/// The name is the first after PRAGMA, or the first after its schema.
fn is_the_pragma(sql: &str, name: &str) -> bool {
    let after: Vec<_> =
        tokens(sql).skip_while(|(_, kind)| *kind != TokenType::TK_PRAGMA).skip(1).take(3).collect();
    let place = if after.get(1).is_some_and(|(_, kind)| *kind == TokenType::TK_DOT) { 2 } else { 0 };
    after.get(place).is_some_and(|(span, _)| sql[span.clone()].eq_ignore_ascii_case(name))
}

/// Other errors differ because the twin has every collation and no store, and lacks formulas that it cannot compile.
fn could_be_about_hidden_things(error: &rusqlite::Error) -> bool {
    let message = error.to_string();
    let starts =
        ["no such collation sequence", "no such function", "unknown function", "no query solution", "kv"];
    !diagnose::is_refusal(error) && !starts.iter().any(|start| message.starts_with(start))
}
