//! What a tool that takes a key or a prefix is aimed at.

use engine::{Result, fail};

pub enum Target {
    Key(String),
    Prefix(String),
}

impl Target {
    /// Some models send an empty text for the one that they do not use.
    pub fn of(tool: &str, key: Option<String>, prefix: Option<String>) -> Result<Self> {
        match (key.as_deref(), prefix.as_deref()) {
            (None, None) => fail!(Invalid, "key is missing or null; {tool} needs it, or a prefix"),
            (Some(""), None | Some("")) => {
                fail!(Invalid, "key must not be empty; leave it out to give a prefix")
            }
            (None | Some(""), Some(prefix)) => Ok(Self::Prefix(prefix.into())),
            (Some(key), None | Some("")) => Ok(Self::Key(key.into())),
            (Some(_), Some(_)) => fail!(Invalid, "{tool} takes a key or a prefix, not both"),
        }
    }
}
