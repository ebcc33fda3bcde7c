//! The byte budget of a result, counted in JSON.

use serde::Serialize;

pub fn json_size(value: &impl Serialize) -> usize {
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

/// The longest start of `text` that takes at most `bytes` as a JSON string, quotes aside.
pub fn fitting_prefix(text: &str, bytes: usize) -> &str {
    let mut used = 0;
    let too_far = text.char_indices().find(|&(_, character)| {
        used += json_size(&character) - 2;
        used > bytes
    });
    too_far.map_or(text, |(end, _)| &text[..end])
}

/// `text` within `bytes` of JSON, saying so if that cut it.
pub fn fitted(text: &str, bytes: usize) -> String {
    const MARK: &str = "… (cut to fit)";
    if text.len() <= bytes && json_size(&text) <= bytes {
        return text.to_owned();
    }
    format!("{}{MARK}", fitting_prefix(text, bytes.saturating_sub(MARK.len() + 2)))
}

#[derive(Clone, Copy)]
pub struct Budget {
    left: usize,
}

impl Budget {
    /// Room for the field names and brackets around a result's contents.
    const FRAME: usize = 128;

    pub fn new(bytes: usize) -> Self {
        Self { left: bytes.saturating_sub(Self::FRAME) }
    }

    pub fn left(self) -> usize {
        self.left
    }

    /// Pays for something that is sent whether or not it fits.
    pub fn spend(&mut self, bytes: usize) {
        self.left = self.left.saturating_sub(bytes);
    }

    /// Pays for an item of a list, if it fits.
    pub fn take(&mut self, item: &impl Serialize) -> bool {
        self.take_bytes(json_size(item))
    }

    pub fn take_bytes(&mut self, bytes: usize) -> bool {
        let left = self.left.checked_sub(bytes + 1);
        left.map(|left| self.left = left).is_some()
    }
}
