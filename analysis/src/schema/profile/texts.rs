//! The different short texts of a column, kept so that a question is compared with them and not with the table.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Longer text is prose, which no query compares with a constant.
pub const LONGEST_TEXT: usize = 200;
/// For all the databases that a process has profiled. A column whose texts do not fit is searched in its table.
const MOST_BYTES: usize = 12 << 20;

static KEPT_BYTES: AtomicUsize = AtomicUsize::new(0);

/// In sorted order.
pub struct Texts {
    joined: String,
    spans: Vec<(u32, u32)>,
}

impl Texts {
    /// `None` if there is no room.
    pub(super) fn keep(mut texts: Vec<&str>) -> Option<Self> {
        texts.sort_unstable();
        let mut end = 0;
        let mut spans = Vec::with_capacity(texts.len());
        for text in &texts {
            spans.push((end, end + text.len() as u32));
            end += text.len() as u32;
        }
        let kept = Self { joined: texts.concat(), spans };
        let bytes_before = KEPT_BYTES.fetch_add(kept.bytes(), Ordering::Relaxed);
        (bytes_before + kept.bytes() <= MOST_BYTES).then_some(kept)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.spans.iter().map(|span| self.text(span))
    }

    pub fn contains(&self, text: &str) -> bool {
        self.spans.binary_search_by(|span| self.text(span).cmp(text)).is_ok()
    }

    fn text(&self, &(start, end): &(u32, u32)) -> &str {
        &self.joined[start as usize..end as usize]
    }

    fn bytes(&self) -> usize {
        self.joined.len() + size_of_val(&self.spans[..])
    }
}

impl Drop for Texts {
    fn drop(&mut self) {
        KEPT_BYTES.fetch_sub(self.bytes(), Ordering::Relaxed);
    }
}
