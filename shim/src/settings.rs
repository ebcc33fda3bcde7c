//! How the server is to run, as plain values. Every path is absolute.

use std::path::PathBuf;

use crate::address::Address;

pub struct Settings {
    pub engine: engine::Options,
    pub transport: Transport,
    /// The keys file, if callers need a key.
    pub keys_file: Option<PathBuf>,
}

pub enum Transport {
    /// With `SQLITE_KV_API_KEY`, if it is set.
    Stdio {
        key: Option<String>,
    },
    Http(Address),
}
