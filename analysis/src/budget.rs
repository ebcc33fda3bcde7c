//! How much of a reply fits its limit. Sizes are bytes of JSON, and are always measured.

use serde::Serialize;

pub fn json_size(value: &(impl Serialize + ?Sized)) -> usize {
    struct Counter(usize);
    impl std::io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).expect("our results are valid JSON");
    counter.0
}

/// The longest start of `text` that takes at most `bytes` inside a JSON string.
pub fn fitting_prefix(text: &str, bytes: usize) -> &str {
    let quotes = json_size("");
    let mut used = 0;
    for (start, character) in text.char_indices() {
        used += json_size(&character) - quotes;
        if used > bytes {
            return &text[..start];
        }
    }
    text
}

/// `text` within `bytes` of JSON, saying so if that cut it.
pub fn fitted(text: &str, bytes: usize) -> String {
    const MARK: &str = "… (cut to fit)";
    if text.len() <= bytes && json_size(text) <= bytes {
        return text.to_owned();
    }
    format!("{}{MARK}", fitting_prefix(text, bytes.saturating_sub(json_size(MARK))))
}

/// The bytes that are left of a reply's limit.
///
/// Spend the reply with its lists empty first, and then take the items of those lists one by one.
#[derive(Clone, Copy)]
pub struct Budget {
    left: usize,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { left: bytes }
    }

    pub fn left(self) -> usize {
        self.left
    }

    /// Pays for something that is sent whether or not it fits.
    pub fn spend(&mut self, value: &(impl Serialize + ?Sized)) {
        self.spend_bytes(json_size(value));
    }

    pub fn spend_bytes(&mut self, bytes: usize) {
        self.left = self.left.saturating_sub(bytes);
    }

    /// Pays for an item of a list, and for its comma. Returns false, and pays nothing, if it does not fit.
    pub fn take(&mut self, item: &(impl Serialize + ?Sized)) -> bool {
        let bytes = json_size(item) + ",".len();
        let fits = bytes <= self.left;
        if fits {
            self.left -= bytes;
        }
        fits
    }
}
