//! Splits SQL where SQLite's own tokenizer does, and leaves out spaces and comments.

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    /// A keyword, a bare name or a run of digits.
    Word(&'a str),
    /// A name in double quotes, backticks or brackets, with them.
    Quoted(&'a str),
    /// With its single quotes. SQLite takes it as a name where only a name can stand.
    String(&'a str),
    Symbol(u8),
    Other,
}

impl Token<'_> {
    pub fn is(self, keyword: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    pub fn is_any(self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }

    /// The token as a name, without its quotes.
    pub fn name(self) -> Option<String> {
        match self {
            Self::Word(word) => Some(word.to_owned()),
            Self::Quoted(quoted) | Self::String(quoted) => {
                let (quote, inside) = (&quoted[..1], quoted.get(1..quoted.len() - 1)?);
                Some(if quote == "[" { inside.to_owned() } else { inside.replace(&quote.repeat(2), quote) })
            }
            Self::Symbol(_) | Self::Other => None,
        }
    }
}

#[derive(Clone)]
pub struct Tokens<'a>(&'a str);

pub fn tokens(sql: &str) -> Tokens<'_> {
    Tokens(sql)
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let rest = self.0;
            match *rest.as_bytes() {
                [] => return None,
                [b' ' | b'\t'..=b'\r', ..] => self.take_bytes(1),
                // A byte order mark is a space.
                [0xEF, 0xBB, 0xBF, ..] => self.take_bytes(3),
                [b'-', b'-', ..] => self.take_bytes(end_of(rest, 2, "\n")),
                [b'/', b'*', ..] => self.take_bytes(end_of(rest, 2, "*/")),
                [b'\'', ..] => return Some(Token::String(self.take_bytes(quoted_length(rest)))),
                [b'"' | b'`', ..] => return Some(Token::Quoted(self.take_bytes(quoted_length(rest)))),
                [b'[', ..] => return Some(Token::Quoted(self.take_bytes(end_of(rest, 1, "]")))),
                [b'?' | b':' | b'@' | b'#' | b'$', ..] => {
                    self.take_bytes(parameter_length(rest));
                    return Some(Token::Other);
                }
                [first, ..] if is_in_word(first) => {
                    return Some(Token::Word(self.take_bytes(word_length(rest))));
                }
                [symbol, ..] => {
                    self.take_bytes(1);
                    return Some(Token::Symbol(symbol));
                }
            };
        }
    }
}

impl<'a> Tokens<'a> {
    /// Moves past the next token if it is this symbol.
    pub fn skip_symbol(&mut self, symbol: u8) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next() == Some(Token::Symbol(symbol));
        if found {
            *self = ahead;
        }
        found
    }

    fn take_bytes(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || matches!(byte, b'_' | b'$')
}

fn word_length(text: &str) -> usize {
    text.bytes().take_while(|&byte| is_in_word(byte)).count()
}

/// Just past the first `closing` from the byte `from` on, or the end of the text.
fn end_of(text: &str, from: usize, closing: &str) -> usize {
    text[from..].find(closing).map_or(text.len(), |at| from + at + closing.len())
}

/// A doubled quote stands for itself.
fn quoted_length(text: &str) -> usize {
    let quote = &text[..1];
    let mut end = end_of(text, 1, quote);
    while text[end..].starts_with(quote) {
        end = end_of(text, end + 1, quote);
    }
    end
}

/// `?1`, `:name`, or Tcl's `$name(anything)`.
fn parameter_length(text: &str) -> usize {
    if let Some(number) = text.strip_prefix('?') {
        return 1 + number.bytes().take_while(u8::is_ascii_digit).count();
    }
    let end = 1 + word_length(&text[1..]);
    if text[end..].starts_with('(') { end_of(text, end, ")") } else { end }
}
