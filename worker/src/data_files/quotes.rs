//! Checks the quoting of CSV on its way to the parser.
//!
//! The csv crate never fails: after a stray quote it joins rows into one field, up to the next quote or the file's end.

use std::io::{self, Read};

use crate::base::limits;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    pub quoting: Quoting,
}

/// How a field holds a quote.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// As in RFC 4180.
    Doubled,
    Backslash,
    /// No field is quoted, so a quote is just a character.
    None,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    FieldStart,
    Unquoted,
    Quoted,
    AfterBackslash,
    /// After a quote that ends the field, unless another follows.
    AfterQuote,
}

/// Fails with `InvalidData` at a quote that does not close its field, and at a row that is too long. It also ends every row with
/// LF, and drops the spaces before a field, which would hide its opening quote from the parser.
pub struct StrictQuotes<R> {
    text: R,
    dialect: Dialect,
    place: Place,
    follows_cr: bool,
    line: u64,
    line_of_row: u64,
    row_bytes: usize,
}

impl<R> StrictQuotes<R> {
    pub fn new(text: R, dialect: Dialect) -> Self {
        Self {
            text,
            dialect,
            place: Place::FieldStart,
            follows_cr: false,
            line: 1,
            line_of_row: 1,
            row_bytes: 0,
        }
    }

    /// Returns the byte to pass on, if any.
    fn step(&mut self, byte: u8) -> io::Result<Option<u8>> {
        let follows_cr = std::mem::replace(&mut self.follows_cr, false);
        self.place = match (self.place, byte) {
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, b'\\') if self.dialect.quoting == Quoting::Backslash => Place::AfterBackslash,
            (Place::Quoted | Place::AfterBackslash, _) => {
                self.line += u64::from(byte == b'\n');
                Place::Quoted
            }
            (_, b'\n') if follows_cr => return Ok(None),
            (_, b'\r' | b'\n') => {
                self.line += 1;
                (self.place, self.follows_cr) = (Place::FieldStart, byte == b'\r');
                (self.line_of_row, self.row_bytes) = (self.line, 0);
                return Ok(Some(b'\n'));
            }
            _ if byte == self.dialect.delimiter => Place::FieldStart,
            (Place::FieldStart | Place::AfterQuote, b' ') => return Ok(None),
            (Place::FieldStart | Place::AfterQuote, b'"') if self.dialect.quoting != Quoting::None => {
                Place::Quoted
            }
            (Place::AfterQuote, _) => return Err(self.stray_quote()),
            _ => Place::Unquoted,
        };
        Ok(Some(byte))
    }

    fn stray_quote(&self) -> io::Error {
        self.error(
            "has a quote that does not close its field; quote the whole field, and double each quote in it",
        )
    }

    fn error(&self, problem: &str) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, format!("the row at line {} {problem}", self.line_of_row))
    }
}

impl<R: Read> Read for StrictQuotes<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read, mut kept) = (self.text.read(buffer)?, 0);
            if read == 0 {
                return if self.place == Place::Quoted { Err(self.stray_quote()) } else { Ok(0) };
            }
            for index in 0..read {
                if let Some(byte) = self.step(buffer[index])? {
                    buffer[kept] = byte;
                    kept += 1;
                    self.row_bytes += 1;
                }
            }
            if self.row_bytes > limits::DATA_ROW_BYTES {
                let limit = limits::DATA_ROW_BYTES / limits::MIB;
                return Err(self.error(&format!(
                    "has over {limit} MiB, which is the limit; shorten it, or close its quote"
                )));
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
