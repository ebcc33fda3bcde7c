//! Who has signed in. A browser holds only a random name for its session, which is good for nothing but the page.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use engine::Result;

use crate::access::file::hash;
use crate::http::random_token;

const LIFETIME: Duration = Duration::from_secs(7 * 86_400);

/// A further one ends that key's oldest.
const SESSIONS_PER_KEY: usize = 20;

#[derive(Default)]
pub struct Sessions(Mutex<Vec<Session>>);

struct Session {
    /// Only hashes are compared, so the time that a lookup takes tells nothing.
    hashed_name: String,
    /// It is checked at each request, so revoking it ends the session.
    api_key: String,
    began: Instant,
}

impl Sessions {
    /// Returns the session's name.
    pub fn begin(&self, api_key: &str) -> Result<String> {
        let name = random_token()?;
        let mut sessions = self.current();
        let of_key: Vec<usize> =
            (0..sessions.len()).filter(|&index| sessions[index].api_key == api_key).collect();
        if of_key.len() >= SESSIONS_PER_KEY {
            sessions.remove(of_key[0]);
        }
        sessions.push(Session {
            hashed_name: hash(&name),
            api_key: api_key.to_owned(),
            began: Instant::now(),
        });
        Ok(name)
    }

    pub fn api_key(&self, name: &str) -> Option<String> {
        let wanted = hash(name);
        self.current()
            .iter()
            .find(|session| session.hashed_name == wanted)
            .map(|session| session.api_key.clone())
    }

    pub fn end(&self, name: &str) {
        let wanted = hash(name);
        self.current().retain(|session| session.hashed_name != wanted);
    }

    fn current(&self) -> MutexGuard<'_, Vec<Session>> {
        let mut sessions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sessions.retain(|session| session.began.elapsed() < LIFETIME);
        sessions
    }
}
