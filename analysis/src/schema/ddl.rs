//! What only the text of a CREATE statement says: its CHECK constraints, its comments and its module.

use super::literals::without_private_literals;
use super::{Kind, Table};
use crate::privacy::redacted;
use crate::sql_text::{TokenType, tokens};

#[derive(Default, Clone)]
pub struct Remarks {
    pub checks: Vec<String>,
    pub comments: Vec<String>,
}

pub struct TableRemarks {
    pub on_columns: Vec<Remarks>,
    pub on_table: Remarks,
}

impl TableRemarks {
    /// A definition after the last column is a constraint of the table.
    fn of_definition(&mut self, definition: Option<usize>) -> &mut Remarks {
        definition.and_then(|number| self.on_columns.get_mut(number)).unwrap_or(&mut self.on_table)
    }
}

pub fn remarks(table: &Table) -> TableRemarks {
    let sql = table.sql.as_str();
    let on_columns = vec![Remarks::default(); table.columns.len()];
    let mut remarks = TableRemarks { on_columns, on_table: Remarks::default() };
    // Definitions are numbered by the commas between them. Outside the table's parentheses there is none.
    let (mut definition, mut previous_definition) = (None, None);
    let (mut depth, mut previous_end, mut check_start) = (0, 0, None);
    let end_of_text = (sql.len()..sql.len(), TokenType::TK_EOF);
    for (span, kind) in tokens(sql).chain([end_of_text]) {
        // A comment belongs to the line that it ends, or else to what follows it.
        for comment in comments(&sql[previous_end..span.start]) {
            let owner = if comment.ends_a_line { previous_definition } else { definition };
            remarks.of_definition(owner).comments.push(redacted(&comment.text));
        }
        previous_definition = definition;
        previous_end = span.end;
        match kind {
            TokenType::TK_LP => {
                if depth == 0 && table.kind == Kind::Table {
                    definition = Some(0);
                }
                depth += 1;
            }
            TokenType::TK_RP => {
                depth -= 1;
                if depth == 0 {
                    definition = None;
                } else if depth == 1
                    && let Some(start) = check_start.take()
                {
                    let owner = definition.filter(|&number| number < table.columns.len());
                    let check = without_private_literals(&sql[start..span.end], table, owner);
                    remarks.of_definition(definition).checks.push(on_one_line(&check));
                }
            }
            TokenType::TK_COMMA if depth == 1 => definition = definition.map(|number| number + 1),
            TokenType::TK_CHECK if depth == 1 => check_start = Some(span.start),
            _ => {}
        }
    }
    remarks
}

struct Comment {
    text: String,
    /// It is on the line of the token before it.
    ends_a_line: bool,
}

/// The comments in the gap between two tokens.
fn comments(mut gap: &str) -> Vec<Comment> {
    let mut comments = Vec::new();
    let mut is_first_line = true;
    while let Some(start) = gap.find(['-', '/']) {
        if gap[..start].contains('\n') {
            is_first_line = false;
        }
        let is_line_comment = gap[start..].starts_with('-');
        let closer = if is_line_comment { "\n" } else { "*/" };
        let after_opener = gap.get(start + 2..).unwrap_or_default();
        let (body, rest) = after_opener.split_once(closer).unwrap_or((after_opener, ""));
        let text = on_one_line(body);
        if !text.is_empty() {
            comments.push(Comment { text, ends_a_line: is_first_line });
        }
        if is_line_comment {
            is_first_line = false;
        }
        gap = rest;
    }
    comments
}

/// Line breaks and their indentation become one space. Other spaces may be a part of a value.
fn on_one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ").trim().to_owned()
}

/// The word after USING in a CREATE VIRTUAL TABLE.
pub fn module(table: &Table) -> Option<&str> {
    let (span, _) = tokens(&table.sql).skip_while(|(_, kind)| *kind != TokenType::TK_USING).nth(1)?;
    Some(&table.sql[span])
}
