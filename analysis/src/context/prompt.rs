//! A question's context as the text of a prompt, for the server's own model.

use super::{StoredValue, gather_with_outlines};
use crate::error::Result;
use crate::schema::{Notes, Outline, Subject};
use crate::sql_text::{identifier, string_literal};

/// Titled sections, each followed by a blank line.
pub fn for_prompt(subject: Subject, question: &str, notes: &Notes, bytes: usize) -> Result<String> {
    let (context, outlines) = gather_with_outlines(subject, question, notes, bytes)?;
    let sections: [(&str, Vec<String>); 4] = [
        ("Tables", outlines.iter().map(create_table).collect()),
        ("Other tables", context.other_tables.iter().map(|name| identifier(name)).collect()),
        ("Tables join on", context.joins),
        ("Stored values that the question may mean", context.values.iter().map(equality).collect()),
    ];
    let mut prompt = String::new();
    for (title, lines) in sections {
        if !lines.is_empty() {
            prompt += &format!("{title}:\n{}\n\n", lines.join("\n"));
        }
    }
    Ok(prompt)
}

fn equality(stored: &StoredValue) -> String {
    format!("{} = {}", stored.column, string_literal(&stored.value))
}

/// DDL is the form that models have seen most.
fn create_table(outline: &Outline) -> String {
    let table = &outline.table;
    let mut ddl = format!("CREATE TABLE {} ({}\n", identifier(&table.name), comment(table.note.as_deref()));
    for column in &outline.columns {
        let (contents, note) = (comment(column.contents.as_deref()), comment(column.note.as_deref()));
        ddl += &format!("  {},{contents}{note}\n", column.definition);
    }
    for constraint in &table.constraints {
        ddl += &format!("  {constraint},\n");
    }
    ddl + ");"
}

fn comment(text: Option<&str>) -> String {
    match text {
        Some(text) => format!(" -- {}", text.replace('\n', "\n  -- ")),
        None => String::new(),
    }
}
