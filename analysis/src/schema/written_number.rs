//! A number as text, perhaps as a spreadsheet exports it: `12`, `-0.5`, `$1,234.50`, `7%`.

/// SQLite stops reading a number at the first of these.
const SYMBOLS: [char; 7] = ['$', '€', '£', '¥', '₹', ',', '%'];

pub struct WrittenNumber {
    pub value: f64,
    /// Those of [`SYMBOLS`] that it has.
    pub symbols: Vec<char>,
    /// How many characters stand before the decimal point.
    pub width: usize,
    pub is_whole: bool,
    /// As in `007`, which is more likely a code than a quantity.
    pub is_zero_padded: bool,
}

impl WrittenNumber {
    pub fn parse(text: &str) -> Option<Self> {
        let is_part = |character: char| {
            character.is_ascii_digit() || " +-.eE".contains(character) || SYMBOLS.contains(&character)
        };
        if !text.chars().all(is_part) {
            return None;
        }
        let whole_part = text.split('.').next().unwrap_or_default();
        // Any other comma is a decimal comma, or separates the items of a list.
        let mut groups = whole_part.trim_end_matches(|end: char| !end.is_ascii_digit()).split(',').skip(1);
        if groups.any(|group| group.len() != 3) || text[whole_part.len()..].contains(',') {
            return None;
        }
        let plain = text.replace(SYMBOLS, "");
        let plain = plain.trim();
        Some(Self {
            value: plain.parse().ok().filter(|value: &f64| value.is_finite())?,
            symbols: SYMBOLS.into_iter().filter(|&symbol| text.contains(symbol)).collect(),
            width: whole_part.len(),
            is_whole: plain.parse::<i64>().is_ok(),
            is_zero_padded: matches!(plain.as_bytes(), [b'0', b'0'..=b'9', ..]),
        })
    }
}
