//! What the commands print. Results go to stdout, and remarks to stderr. Control characters in stored text are
//! escaped.

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};

use engine::Result;
use engine::memory::Time;
use serde::Serialize;
use serde_json::ser::Formatter;

use crate::wording::{self, is_unsafe};

pub struct Output {
    pub is_json: bool,
    pub is_terminal: bool,
    is_closed: Cell<bool>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, is_terminal: io::stdout().is_terminal(), is_closed: Cell::new(false) }
    }

    /// Whether the reader has closed the pipe, as `head` does.
    pub fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    pub fn bytes(&self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_closed.set(true),
            written => written?,
        }
        Ok(())
    }

    pub fn line(&self, text: &str) -> Result<()> {
        self.bytes((wording::lines(text) + "\n").as_bytes())
    }

    pub fn json(&self, value: &impl Serialize) -> Result<()> {
        self.bytes(&[json(value)?, b"\n".into()].concat())
    }

    /// Prints the value with `--json`, and otherwise the sentence.
    pub fn report(&self, value: &impl Serialize, sentence: &str) -> Result<()> {
        if self.is_json { self.json(value) } else { self.line(sentence) }
    }

    /// Each row on a line, with its columns aligned. The cells must have no line ends.
    pub fn table<const COLUMNS: usize>(&self, rows: &[[String; COLUMNS]]) -> Result<()> {
        // One long key must not push every other row's text out of sight.
        const WIDEST: usize = 40;
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST)
        });
        let line = |row: &[String; COLUMNS]| {
            let cells: Vec<String> =
                row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            format!("{}\n", cells.join("  ").trim_end())
        };
        self.bytes(wording::lines(&rows.iter().map(line).collect::<String>()).as_bytes())
    }

    pub fn remark(&self, text: &str) {
        // A closed stderr is not an error.
        let _ = writeln!(io::stderr(), "{}", wording::lines(text));
    }
}

/// JSON that is safe on a terminal.
pub fn json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, TerminalSafe))?;
    Ok(json)
}

/// Also escapes the unsafe characters that JSON allows in a string.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        fragment.chars().try_for_each(|character| {
            if is_unsafe(character) {
                write!(writer, "\\u{:04x}", u32::from(character))
            } else {
                writer.write_all(character.encode_utf8(&mut [0; 4]).as_bytes())
            }
        })
    }
}

/// In UTC, in a form that `--as-of` takes.
pub fn time(time: Time) -> String {
    format!("{:.0}", time.0)
}

#[cfg(unix)]
pub fn for_shell(word: &str) -> String {
    if is_plain(word, "/._-:@") {
        return word.to_owned();
    }
    if !word.contains(is_unsafe) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    // bash and zsh read these escapes.
    format!("$'{}'", word.as_bytes().escape_ascii())
}

/// Double quotes work in both cmd and PowerShell. Special characters use a PowerShell escape, which cmd treats
/// as plain text.
#[cfg(windows)]
pub fn for_shell(word: &str) -> String {
    if is_plain(word, "/._-:") {
        return word.to_owned();
    }
    let spell = |(at, character): (usize, char)| {
        let would_escape_the_quote = character == '\\' && at + 1 == word.len();
        if is_unsafe(character) || "\"“”„$`%!".contains(character) || would_escape_the_quote {
            format!("$([char]{})", u32::from(character))
        } else {
            character.to_string()
        }
    };
    format!("\"{}\"", word.char_indices().map(spell).collect::<String>())
}

fn is_plain(word: &str, punctuation: &str) -> bool {
    !word.is_empty()
        && word.chars().all(|character| character.is_alphanumeric() || punctuation.contains(character))
}
