//! The names that a lesson must not mention if a caller is to see it: what is hidden in any database, and the databases
//! that the caller may not use.

use worker::task::ListNames;
use worker::{Names, Pattern, Result, Source};

use crate::call::Call;
use crate::sources::{AllowedDatabase, patterns};

#[derive(Default)]
pub struct HiddenNames {
    /// These names count in any text.
    everywhere: Vec<Names>,
    /// These names count in a text that also has their database's name before a dot.
    when_qualified: Vec<(String, Names)>,
    forbidden_databases: Vec<String>,
    /// The patterns of the database that the lessons are about.
    patterns: Vec<Pattern>,
    /// A database with hidden parts cannot be read now, so every lesson is treated as mentioning them.
    is_incomplete: bool,
}

impl HiddenNames {
    /// Collects the names for the lessons about one database.
    pub async fn about(call: &Call<'_>, asked: &AllowedDatabase) -> Result<Self> {
        let mut hidden = Self { patterns: asked.source().hidden, ..Self::default() };
        for database in call.databases().await.iter().filter(|other| other.name != asked.given_name) {
            if !call.restrictions().allows_database(&database.name) {
                hidden.forbidden_databases.push(database.name.clone());
            }
            let patterns = patterns::for_database(call, database).await?;
            if patterns.iter().any(|pattern| pattern.must_match) || patterns::was_unreadable(call, database) {
                let source = Source::new(database.path.clone(), patterns);
                match call.inspect(source, &ListNames {}, call.budget()).await {
                    Ok(names) => hidden.when_qualified.push((database.name.clone(), names)),
                    Err(_) => hidden.is_incomplete = true,
                }
            }
        }
        // The asked database is read last, so that its connection is still open for the call's own task.
        let own = call.inspect(asked.source(), &ListNames {}, call.budget()).await?;
        hidden.everywhere = hidden.when_qualified.iter().map(|(_, names)| names.as_seen_from(&own)).collect();
        hidden.everywhere.push(own);
        Ok(hidden)
    }

    pub fn are_mentioned_in(&self, text: &str) -> bool {
        let unquoted = text.to_lowercase().replace(['"', '`', ']'], "");
        let has = |database: &str| unquoted.contains(&format!("{}.", database.to_lowercase()));
        self.is_incomplete
            || self.forbidden_databases.iter().any(|database| has(database))
            || self.everywhere.iter().any(|names| names.are_mentioned_in(text))
            || self
                .when_qualified
                .iter()
                .any(|(database, names)| has(database) && names.are_mentioned_in(text))
    }

    /// A stricter test, for a lesson whose SQL is not compiled, and whose table or column may no longer exist.
    pub fn could_be_revealed_by(&self, subject: &str, value: &str) -> bool {
        let text = format!("{subject} {value}");
        self.are_mentioned_in(&text)
            || self.everywhere.iter().any(|names| names.could_be_read_by(value))
            || self.patterns.iter().any(|pattern| pattern.matches_words_of(&text))
    }
}
