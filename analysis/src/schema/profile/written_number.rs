//! Parses a number stored as text, including spreadsheet formats: `-0.5`, `$1,234.50`, `(20.00)`, `1.234,56 €`, `7%`.

pub const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// These separate thousands beside either decimal mark, as in France and Switzerland.
const OTHER_SEPARATORS: [char; 4] = ['\u{a0}', '\u{202f}', '\'', '’'];
const MINUS_SIGN: char = '−';

#[derive(Clone, Copy, PartialEq)]
pub enum DecimalMark {
    Point,
    Comma,
}

pub struct WrittenNumber {
    pub value: f64,
    /// The symbols in the text that SQLite would stop at or misread.
    pub symbols: Vec<char>,
    /// The length of the text before the decimal mark.
    pub width: usize,
    pub is_integer: bool,
    pub is_percent: bool,
    /// As in `007`, which is more likely a code than a quantity.
    pub is_zero_padded: bool,
}

impl DecimalMark {
    /// The decimal mark and the thousands separator.
    fn characters(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }

    /// The replacements, in order, after which SQLite can read a number with this mark.
    pub fn replacements(self) -> impl Iterator<Item = (char, &'static str)> {
        let decimal_comma = (self == Self::Comma).then_some((',', "."));
        let removed = CURRENCIES.into_iter().chain(OTHER_SEPARATORS).chain([self.characters().1, ')']);
        removed.map(|symbol| (symbol, "")).chain([('(', "-"), (MINUS_SIGN, "-")]).chain(decimal_comma)
    }
}

impl WrittenNumber {
    /// Tries a decimal point first and then a decimal comma, so `1,250` is read as a whole number.
    pub fn parse(text: &str) -> Option<Self> {
        Self::with_mark(text, DecimalMark::Point).or_else(|| Self::with_mark(text, DecimalMark::Comma))
    }

    pub fn with_mark(text: &str, mark: DecimalMark) -> Option<Self> {
        let is_part = |character: char| {
            character.is_ascii_digit()
                || " +-.,eE%".contains(character)
                || mark.replacements().any(|(symbol, _)| symbol == character)
        };
        if !text.chars().all(is_part) || text.contains('(') != text.contains(')') {
            return None;
        }
        let (decimal, thousands) = mark.characters();
        let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
        let mut separators = OTHER_SEPARATORS.into_iter().chain([thousands]);
        if fraction.contains(thousands) || !separators.all(|separator| has_proper_groups(whole, separator)) {
            return None;
        }
        let replacements: Vec<_> = mark.replacements().filter(|(symbol, _)| text.contains(*symbol)).collect();
        let plain = replacements.iter().fold(text.to_owned(), |text, (symbol, by)| text.replace(*symbol, by));
        let plain = plain.trim().trim_end_matches('%').trim_end();
        Some(Self {
            value: plain.parse().ok().filter(|value: &f64| value.is_finite())?,
            symbols: replacements.into_iter().map(|(symbol, _)| symbol).collect(),
            width: whole.len(),
            is_integer: plain.parse::<i64>().is_ok(),
            is_percent: text.contains('%'),
            is_zero_padded: matches!(plain.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..]),
        })
    }
}

/// Whether any thousands separators are in valid positions: `1,234,567`, but not `0,750` or `12,5`.
fn has_proper_groups(whole: &str, separator: char) -> bool {
    let Some((first, rest)) = whole.trim_matches(|end: char| !end.is_ascii_digit()).split_once(separator)
    else {
        // A no-break space may also stand before a unit.
        return separator.is_whitespace() || !whole.contains(separator);
    };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(separator).all(|group| group.len() == 3)
}
