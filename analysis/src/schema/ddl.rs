//! What only the text of a CREATE TABLE says: its CHECK constraints and its comments.

use std::ops::Range;

use super::Table;
use crate::sql_text::{TokenType, tokens};

#[derive(Default, Clone)]
pub struct Remarks {
    pub checks: Vec<String>,
    pub comments: Vec<String>,
}

/// The remarks on each column, and last those on the table as a whole.
pub fn remarks(table: &Table) -> Vec<Remarks> {
    let (sql, whole) = (table.sql.as_str(), table.columns.len());
    let mut remarks = vec![Remarks::default(); whole + 1];
    // Definitions are counted by the commas between them. Those after the last column are the table's.
    let (mut definition, mut depth, mut previous_end) = (None, 0, 0);
    let (mut previous_owner, mut check_start) = (whole, None);
    for (span, kind) in tokens(sql).chain([(sql.len()..sql.len(), TokenType::TK_EOF)]) {
        let owner = definition.map_or(whole, |number: usize| number.min(whole));
        // A comment belongs to the line that it ends, or else to what follows it.
        for (comment, ends_a_line) in comments(sql, previous_end..span.start) {
            remarks[if ends_a_line { previous_owner } else { owner }].comments.push(comment);
        }
        (previous_owner, previous_end) = (owner, span.end);
        match (kind, depth) {
            (TokenType::TK_LP, 0) if table.kind == super::Kind::Table => (definition, depth) = (Some(0), 1),
            (TokenType::TK_LP, _) => depth += 1,
            (TokenType::TK_RP, 1) => (definition, depth) = (None, 0),
            (TokenType::TK_RP, _) => {
                depth -= 1;
                if let Some(start) = check_start.take_if(|_| depth == 1) {
                    remarks[owner].checks.push(on_one_line(&sql[start..span.end]));
                }
            }
            (TokenType::TK_COMMA, 1) => definition = definition.map(|number| number + 1),
            (TokenType::TK_CHECK, 1) => check_start = Some(span.start),
            _ => {}
        }
    }
    remarks
}

/// The comments in the gap between two tokens, and whether each is on the first token's line.
fn comments(sql: &str, gap: Range<usize>) -> Vec<(String, bool)> {
    let (mut rest, mut same_line, mut found) = (&sql[gap], true, Vec::new());
    while let Some(start) = rest.find(['-', '/']) {
        same_line &= !rest[..start].contains('\n');
        let (body, end) = (
            rest.get(start + 2..).unwrap_or_default(),
            if rest[start..].starts_with('-') { "\n" } else { "*/" },
        );
        let (comment, after) = body.split_once(end).unwrap_or((body, ""));
        found.push((on_one_line(comment), same_line));
        (rest, same_line) = (after, same_line && end != "\n");
    }
    found.retain(|(comment, _)| !comment.is_empty());
    found
}

/// Line breaks and their indentation become one space. Other spaces may be a part of a value.
fn on_one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ").trim().to_owned()
}
