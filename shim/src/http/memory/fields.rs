//! The fields of a query or of a form.

use std::collections::HashMap;

pub struct Fields(HashMap<String, String>);

/// No form of ours has more, and a flood of them is not to fill the memory.
const MOST_FIELDS: usize = 16;

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().take(MOST_FIELDS).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn owned(&self, name: &str) -> Option<String> {
        self.0.get(name).cloned()
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.parse().ok()
    }
}
