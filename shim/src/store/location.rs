//! Which file is the store.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use crate::failure::{Result, fail};
use crate::paths;

pub enum Location {
    /// In the user's data folder, which is created if need be.
    Default(PathBuf),
    Given(PathBuf),
    /// Stands in for `:memory:`, which worker processes could not see.
    Temporary,
}

impl Location {
    /// Reads a path or one of the Go server's DSNs, and says whether it asks for `mode=ro`.
    ///
    /// Other parameters, such as `_pragma`, are passed over: the server sets its own.
    pub fn parse(argument: Option<&str>) -> Result<(Self, bool)> {
        let Some(argument) = argument else {
            return Ok((Self::Default(paths::in_data_folder("store.db")?), false));
        };
        let (name, parameters) = match argument.split_once('?') {
            Some((name, parameters)) if name.starts_with("file:") || parameters.contains('=') => {
                (name, parameters)
            }
            _ => (argument, ""),
        };
        let has = |parameter| parameters.split('&').any(|given| given == parameter);
        let path = match name.strip_prefix("file:") {
            Some(uri) => uri_path(uri)?,
            None => name.to_owned(),
        };
        if path.is_empty() || path == ":memory:" || has("mode=memory") || has("vfs=memdb") {
            return Ok((Self::Temporary, false));
        }
        Ok((Self::Given(paths::resolve(path)?), has("mode=ro")))
    }
}

fn uri_path(uri: &str) -> Result<String> {
    let path = match uri.strip_prefix("//").map(|rest| rest.strip_prefix("localhost").unwrap_or(rest)) {
        Some(path) if path.starts_with('/') => path,
        Some(_) => fail!("the store file:{uri} names a host; write file:///full/path or a plain path"),
        None => uri,
    };
    Ok(percent_decode_str(path).decode_utf8_lossy().into_owned())
}
