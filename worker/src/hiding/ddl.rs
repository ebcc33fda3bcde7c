//! Splits a CREATE TABLE into clauses, so that it can be written again without what is hidden.

use std::collections::HashSet;

use analysis::sql_text::{Token, TokenType, depth_change, table_definitions, text_of, tokens, unquoted};

use super::syntax::column_names;
use crate::sqlite::schema;

pub struct CreateTable<'a> {
    sql: &'a str,
    /// The text before the opening parenthesis.
    head: &'a str,
    /// The columns, and then the table's constraints.
    pub definitions: Vec<Definition<'a>>,
    is_strict: bool,
    is_without_rowid: bool,
}

pub struct Definition<'a> {
    /// The comment that ends its line.
    comment: Option<&'a str>,
    /// The first clause of a column is its name and type.
    pub clauses: Vec<Clause<'a>>,
}

pub struct Clause<'a> {
    text: &'a str,
    /// The table after REFERENCES, in lower case.
    pub parent: Option<String>,
    /// The names in its parentheses, before any REFERENCES, in lower case.
    pub names: HashSet<String>,
    pub is_formula: bool,
    pub is_check: bool,
    pub is_primary_key: bool,
}

impl<'a> CreateTable<'a> {
    pub fn of(sql: &'a str) -> Self {
        let all: Vec<Token> = tokens(sql).collect();
        let ranges = table_definitions(&all);
        let head = &sql[..ranges.first().map_or(sql.len(), |first| all[first.start - 1].0.start)];
        let options = &all[ranges.last().map_or(all.len(), |last| last.end)..];
        let has_option =
            |word: &str| options.iter().any(|(span, _)| sql[span.clone()].eq_ignore_ascii_case(word));
        let definitions = ranges.into_iter().map(|range| Definition::of(sql, &all[range])).collect();
        Self {
            sql,
            head,
            definitions,
            is_strict: has_option("strict"),
            is_without_rowid: has_option("without"),
        }
    }

    /// Writes the statement without the columns that `is_hidden` marks, and without the clauses that `is_dropped`
    /// picks. A comment is kept only if it ends a kept line, because any other might be about a hidden column.
    pub fn without(&self, is_hidden: &[bool], is_dropped: impl Fn(&Clause) -> bool) -> String {
        let (mut lines, mut has_key, mut is_whole) = (Vec::new(), false, true);
        for (index, definition) in self.definitions.iter().enumerate() {
            let is_hidden = is_hidden.get(index) == Some(&true);
            let kept: Vec<&Clause> =
                definition.clauses.iter().filter(|clause| !is_hidden && !is_dropped(clause)).collect();
            is_whole &= kept.len() == definition.clauses.len();
            has_key |= kept.iter().any(|clause| clause.is_primary_key);
            if !kept.is_empty() {
                lines.push((
                    kept.iter().map(|clause| clause.text).collect::<Vec<_>>().join(" "),
                    definition.comment,
                ));
            }
        }
        if is_whole {
            return self.sql.to_owned();
        }
        let mut sql = format!("{}(\n", without_comments(self.head, |_| true));
        for (index, (text, comment)) in lines.iter().enumerate() {
            let comma = if index + 1 < lines.len() { "," } else { "" };
            let comment = comment.map(|comment| format!(" {comment}")).unwrap_or_default();
            sql += &format!("  {text}{comma}{comment}\n");
        }
        let options = [(self.is_strict, " STRICT"), (self.is_without_rowid && has_key, " WITHOUT ROWID")];
        let options: Vec<&str> =
            options.into_iter().filter(|(is_on, _)| *is_on).map(|(_, option)| option).collect();
        format!("{sql}){}", options.join(","))
    }
}

impl<'a> Definition<'a> {
    fn of(sql: &'a str, tokens: &[Token]) -> Self {
        let word = |index: usize| {
            tokens.get(index).map(|(span, _)| sql[span.clone()].to_ascii_uppercase()).unwrap_or_default()
        };
        let (mut clauses, mut start, mut depth) = (Vec::new(), 0, 0);
        for (index, (_, kind)) in tokens.iter().enumerate().skip(1) {
            depth += depth_change(*kind);
            let has_only_a_name = word(start) == "CONSTRAINT" && index <= start + 2;
            let starts_a_clause = match word(index).as_str() {
                "CONSTRAINT" | "PRIMARY" | "FOREIGN" | "UNIQUE" | "CHECK" | "COLLATE" | "GENERATED" => true,
                "REFERENCES" => !(start..index).any(|earlier| word(earlier) == "FOREIGN"),
                "DEFAULT" => word(index - 1) != "SET",
                "AS" => word(index - 1) != "ALWAYS",
                "NOT" => word(index + 1) == "NULL",
                _ => false,
            };
            if depth == 0 && starts_a_clause && !has_only_a_name {
                clauses.push(Clause::of(sql, &tokens[start..index]));
                start = index;
            }
        }
        clauses.push(Clause::of(sql, &tokens[start..]));
        let end = tokens.last().map_or(sql.len(), |(span, _)| span.end);
        let rest_of_line = sql[end..].lines().next().unwrap_or_default().trim_start_matches([',', ' ', '\t']);
        Self { comment: Some(rest_of_line.trim_end()).filter(|rest| is_one_comment(rest)), clauses }
    }
}

impl<'a> Clause<'a> {
    fn of(sql: &'a str, tokens: &[Token]) -> Self {
        let index_of = |wanted: TokenType| tokens.iter().position(|(_, kind)| *kind == wanted);
        let references = index_of(TokenType::TK_REFERENCES);
        let own = &tokens[..references.unwrap_or(tokens.len())];
        let open = own.iter().position(|(_, kind)| *kind == TokenType::TK_LP).unwrap_or(own.len());
        let inside = text_of(sql, &own[open..]);
        let is_check = index_of(TokenType::TK_CHECK).is_some();
        let is_formula = own[..open].last().is_some_and(|(_, kind)| *kind == TokenType::TK_AS);
        let parent = references.and_then(|index| tokens.get(index + 1));
        Self {
            text: text_of(sql, tokens),
            parent: parent.map(|(span, _)| unquoted(&sql[span.clone()]).to_ascii_lowercase()),
            // In a key, SQLite takes a string for a name.
            names: if is_formula || is_check { column_names(inside) } else { schema::words(inside) },
            is_formula,
            is_check,
            is_primary_key: index_of(TokenType::TK_PRIMARY).is_some(),
        }
    }
}

/// Removes the comments that `is_dropped` picks.
pub fn without_comments(sql: &str, is_dropped: impl Fn(&str) -> bool) -> String {
    let (mut kept, mut end) = (String::new(), 0);
    for (span, _) in tokens(sql).chain([(sql.len()..sql.len(), TokenType::TK_EOF)]) {
        let gap = &sql[end..span.start];
        kept += if !gap.trim().is_empty() && is_dropped(gap) { "\n" } else { gap };
        kept += &sql[span.clone()];
        end = span.end;
    }
    kept
}

fn is_one_comment(text: &str) -> bool {
    text.starts_with("--") || (text.starts_with("/*") && text.find("*/") == Some(text.len() - "*/".len()))
}

/// Removes every CHECK and every generated column's formula, because these may call a function that only the file's
/// application has.
pub fn without_expressions(create: &str) -> String {
    CreateTable::of(create).without(&[], |clause| clause.is_check || clause.is_formula)
}
