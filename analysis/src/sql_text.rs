//! SQL as text: its tokens, and the quoting of names and values.

use std::ops::Range;

use sqlite3_parser::lexer::Scanner;
pub use sqlite3_parser::lexer::sql::TokenType;
use sqlite3_parser::lexer::sql::Tokenizer;

use crate::text::plain;
use crate::text::shortened;
use rusqlite::types::Value;

/// Where each token stands, without spaces and comments, as far as the first that SQLite would reject.
pub fn tokens(sql: &str) -> impl Iterator<Item = (Range<usize>, TokenType)> {
    let mut scanner = Scanner::new(Tokenizer::new());
    std::iter::from_fn(move || {
        let (start, token, end) = scanner.scan(sql.as_bytes()).ok()?;
        Some((start..end, token?.1))
    })
}

/// A name or a string without its quotes.
pub fn unquoted(token: &str) -> String {
    match token.as_bytes() {
        [b'[', .., b']'] => token[1..token.len() - 1].to_owned(),
        [first @ (b'"' | b'`' | b'\''), .., last] if first == last => {
            let quote = &token[..1];
            token[1..token.len() - 1].replace(&quote.repeat(2), quote)
        }
        _ => token.to_owned(),
    }
}

/// A name as it must be written in SQL: quoted unless it is a plain word.
pub fn identifier(name: &str) -> String {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if is_word && tokens(name).next() == Some((0..name.len(), TokenType::TK_ID)) {
        return name.to_owned();
    }
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A name that SQLite can never take for a string.
pub fn strict_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn string_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A value as an SQL literal.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Text(text) => string_literal(text),
        Value::Blob(bytes) => format!("x'{}'", hex::encode(bytes)),
        Value::Real(real) if real.is_infinite() => format!("{}e999", real.signum()),
        other => plain(other.into()).into(),
    }
}

/// As [`literal`], with long text cut for a reader.
pub fn shown(value: &Value, chars: usize) -> String {
    match value {
        Value::Text(text) => string_literal(&shortened(text, chars)),
        Value::Blob(_) => "a blob".into(),
        other => literal(other),
    }
}

/// `sql` with the tokens for which `replace` gives other text replaced.
pub fn rewritten(sql: &str, mut replace: impl FnMut(&str, TokenType) -> Option<String>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (span, kind) in tokens(sql) {
        if let Some(replacement) = replace(&sql[span.clone()], kind) {
            result.extend([&sql[copied..span.start], &replacement]);
            copied = span.end;
        }
    }
    result + &sql[copied..]
}

/// Whether two statements differ at most in spacing, comments, the case of words and a final semicolon.
pub fn is_same(a: &str, b: &str) -> bool {
    let words = |sql: &str| -> Vec<String> {
        let tokens = tokens(sql).filter(|(_, kind)| *kind != TokenType::TK_SEMI);
        tokens
            .map(
                |(span, kind)| {
                    if kind == TokenType::TK_STRING { sql[span].into() } else { sql[span].to_lowercase() }
                },
            )
            .collect()
    };
    words(a) == words(b)
}

/// The contents of the first Markdown code block, if there is one. Its closing fence may be missing.
pub fn fenced(text: &str) -> Option<&str> {
    let block = text.split("```").nth(1)?;
    let language =
        block.split_whitespace().next().filter(|word| word.to_ascii_lowercase().starts_with("sql"));
    Some(language.and_then(|word| block.strip_prefix(word)).unwrap_or(block).trim())
}

/// With each `LIMIT skip, count` written as `LIMIT count OFFSET skip`. The parser takes the first for the second.
pub fn with_explicit_offsets(sql: &str) -> String {
    // For each LIMIT that has not ended: its depth, where its first term starts, and where its comma was.
    let mut open: Vec<(i32, usize, Option<usize>)> = Vec::new();
    let (mut result, mut copied, mut depth) = (String::new(), 0, 0);
    for (span, kind) in tokens(sql).chain([(sql.len()..sql.len(), TokenType::TK_SEMI)]) {
        let ends = matches!(
            kind,
            TokenType::TK_RP | TokenType::TK_SEMI | TokenType::TK_ON | TokenType::TK_RETURNING
        );
        if let Some((_, start, Some(comma))) = open.pop_if(|limit| ends && limit.0 == depth) {
            result.replace_range(
                start..,
                &format!(" {} OFFSET {}", &result[comma + 1..], &result[start..comma]),
            );
        }
        result += &sql[copied..span.end];
        copied = span.end;
        match (kind, open.last_mut()) {
            (TokenType::TK_LP, _) => depth += 1,
            (TokenType::TK_RP, _) => depth -= 1,
            (TokenType::TK_LIMIT, _) => open.push((depth, result.len(), None)),
            (TokenType::TK_COMMA, Some(limit)) if limit.0 == depth => limit.2 = Some(result.len() - 1),
            _ => {}
        }
    }
    result
}
