//! Remembers the warnings that a query drew when the user confirmed it. Only a new one means that the data has changed
//! in a way that matters.

use analysis::Report;
use analysis::checks::UNCOVERED;
use analysis::words::plain_words;
use rusqlite::{Connection, OptionalExtension};
use sha2::{Digest, Sha256};
use worker::Result;

use crate::call::Call;
use crate::runtime::Work;

/// Makes these the accepted warnings of the confirmed SQL. If that fails, the next run of the SQL tries again.
pub async fn record(call: &Call<'_>, database: &str, sql: &str, findings: &Report) {
    let row = [query_hash(database, sql), Vec::from_iter(warning_hashes(findings)).join(" ")];
    let write = move |connection: &Connection| {
        connection.execute_batch(include_str!("../../../sql/accepted_warnings.sql"))?;
        Ok(connection.execute("REPLACE INTO kv_accepted_warnings VALUES (?1, ?2)", [&row[0], &row[1]])?)
    };
    if call.engine.store.may_write() {
        let _ = call.beyond_scope().write(write).await;
    }
}

/// Removes the warnings and their fix, unless one of them is new. For SQL that another program stored, the first run
/// counts as the confirmation.
pub async fn remove_from(call: &Call<'_>, database: &str, sql: &str, findings: &mut Report) -> Result<()> {
    let query = query_hash(database, sql);
    match call.beyond_scope().read(Work::Read, move |connection| recorded(connection, &query)).await? {
        Some(accepted) if !warning_hashes(findings).all(|hash| accepted.contains(&hash)) => return Ok(()),
        Some(_) => {}
        None if call.engine.store.may_write() => record(call, database, sql, findings).await,
        None => return Ok(()),
    }
    (findings.warnings, findings.suggested_sql) = (Vec::new(), None);
    Ok(())
}

fn recorded(connection: &Connection, query: &str) -> Result<Option<String>> {
    if !connection.table_exists(None, "kv_accepted_warnings")? {
        return Ok(None);
    }
    let select = "SELECT warnings FROM kv_accepted_warnings WHERE query = ?1";
    Ok(connection.query_one(select, [query], |row| row.get(0)).optional()?)
}

fn query_hash(database: &str, sql: &str) -> String {
    hash(&format!("{database}/{sql}"))
}

/// A warning stays the same when its counts and examples change, so only the words of its first sentence are used.
fn warning_hashes(findings: &Report) -> impl Iterator<Item = String> {
    findings.warnings.iter().filter(|warning| !warning.starts_with(UNCOVERED)).map(|warning| {
        let unquoted: String = warning.split('\'').step_by(2).collect();
        let mut words = plain_words(unquoted.split(". ").next().unwrap_or_default());
        words.retain(|word| word.parse::<u64>().is_err() && !matches!(word.as_str(), "is" | "are"));
        hash(&words.join(" "))
    })
}

fn hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}
