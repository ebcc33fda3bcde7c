//! What a tool that takes a key or a prefix is aimed at.

use engine::{Result, fail};

pub enum Target {
    Key(String),
    Prefix(String),
}

impl Target {
    /// Some models send an empty text for the one that they do not use.
    pub fn of(tool: &str, key: Option<String>, prefix: Option<String>) -> Result<Self> {
        match (key, prefix) {
            (None, None) => fail!(Invalid, "key is missing or null; {tool} needs it, or a prefix"),
            (Some(key), None) => Ok(Self::Key(key)),
            (None, Some(prefix)) => Ok(Self::Prefix(prefix)),
            (Some(key), Some(prefix)) if prefix.is_empty() => Ok(Self::Key(key)),
            (Some(key), Some(prefix)) if key.is_empty() => Ok(Self::Prefix(prefix)),
            (Some(_), Some(_)) => fail!(Invalid, "{tool} takes a key or a prefix, not both"),
        }
    }
}
