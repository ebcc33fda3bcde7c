//! Cursors. Each holds all that the next page needs, so the server keeps no state and no lock between calls.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::failure::{Result, fail};

/// Makes and reads the cursors of one call, and refuses those of any other.
#[derive(Clone, Copy)]
pub struct Cursors {
    call: u32,
}

impl Cursors {
    /// `call` is whatever decides the rows: everything but the limit and the cursor.
    pub fn of(call: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        call.hash(&mut hasher);
        Self { call: hasher.finish() as u32 }
    }

    pub fn write(self, position: &impl Serialize) -> String {
        BASE64.encode(serde_json::to_vec(&(self.call, position)).expect("a position is valid JSON"))
    }

    pub fn read<Position: DeserializeOwned>(self, cursor: Option<&str>) -> Result<Option<Position>> {
        let Some(cursor) = cursor.map(str::trim).filter(|cursor| !cursor.is_empty()) else { return Ok(None) };
        let decoded: Option<(u32, _)> =
            BASE64.decode(cursor).ok().and_then(|json| serde_json::from_slice(&json).ok());
        match decoded {
            Some((call, position)) if self.call == call => Ok(Some(serde_json::from_value(position)?)),
            Some((_, _)) => fail!(
                "this cursor belongs to another query; repeat the first call exactly, adding only the cursor, \
                 or leave the cursor out to start again"
            ),
            None => {
                fail!("this is not a cursor; pass next_cursor exactly as it came, or leave the cursor out")
            }
        }
    }
}
