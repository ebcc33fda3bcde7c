//! A question's context as the text of a prompt, for the server's own model.

use super::gather;
use crate::error::Result;
use crate::schema::{Description, Notes, Subject};
use crate::sql_text::{identifier, string_literal};

/// Titled sections, each followed by a blank line.
pub fn for_prompt(subject: Subject, question: &str, notes: &Notes, bytes: usize) -> Result<String> {
    let context = gather(subject, question, notes, bytes)?;
    let values =
        context.values.iter().map(|stored| format!("{} = {}", stored.column, string_literal(&stored.value)));
    let sections = [
        ("Tables", context.tables.iter().map(table).collect::<Vec<_>>()),
        ("Other tables", context.other_tables.iter().map(|name| identifier(name)).collect()),
        ("Tables join on", context.joins.clone()),
        ("Stored values that the question may mean", values.collect()),
    ];
    let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
    Ok(sections.map(|(title, lines)| format!("{title}:\n{}\n\n", lines.join("\n"))).collect())
}

/// As DDL, the form that models have seen most.
fn table(table: &Description) -> String {
    let lines = table.columns.iter().chain(&table.constraints).map(|line| match line.split_once("; ") {
        Some((definition, contents)) => format!("  {definition}, -- {contents}\n"),
        None => format!("  {line},\n"),
    });
    let note = table.note.as_ref().map(|note| format!(" -- {note}")).unwrap_or_default();
    format!("CREATE TABLE {} ({note}\n{});", identifier(&table.name), lines.collect::<String>())
}
