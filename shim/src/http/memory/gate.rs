//! Identifies the visitor, by session or by API key, and keeps the sessions.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, ORIGIN};
use engine::{Failure, Result};

use super::receipts::Receipts;
use crate::access::file::hash;
use crate::access::{Caller, presented_keys, random_token};
use crate::server::Server;

const LIFETIME: Duration = Duration::from_secs(7 * 86_400);

/// Beyond this, the key's oldest session ends.
const SESSIONS_PER_KEY: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// The owner alone, through `open`.
    Owner,
    /// The users of a server, which has a set-up page too.
    Shared,
}

pub struct Gate {
    pub server: Arc<Server>,
    pub audience: Audience,
    pub sessions: Sessions,
    pub receipts: Receipts,
    cookie_name: String,
    pub form_secret: String,
}

pub enum Identity {
    NoKeyNeeded,
    /// With no session, the key came in a header.
    KeyHolder {
        caller: Arc<Caller>,
        session: Option<String>,
    },
    SignedOut {
        /// A sentence on why the visitor's session ended, if they had one.
        reason: Option<&'static str>,
    },
    KeysUnreadable(Failure),
}

impl Gate {
    pub fn new(server: Arc<Server>, port: u16, audience: Audience) -> Result<Self> {
        let cookie_name = format!("sqlite-kv-{port}");
        let sessions = Sessions { run: random_token()?[..8].to_owned(), open: Mutex::default() };
        Ok(Self {
            server,
            audience,
            sessions,
            receipts: Receipts::default(),
            cookie_name,
            form_secret: random_token()?,
        })
    }

    pub fn identify(&self, headers: &HeaderMap) -> Identity {
        let Some(keyring) = &self.server.keyring else { return Identity::NoKeyNeeded };
        let signed_in = cookies(headers, &self.cookie_name)
            .filter_map(|name| Some((self.sessions.api_key(name)?, Some(name))));
        let in_headers = presented_keys(headers).map(|api_key| (api_key.to_owned(), None));
        for (api_key, session) in signed_in.chain(in_headers) {
            match keyring.identify(&api_key) {
                Ok(Some(caller)) => {
                    return Identity::KeyHolder { caller, session: session.map(str::to_owned) };
                }
                Ok(None) => {}
                Err(failure) => return Identity::KeysUnreadable(failure),
            }
        }
        let session = cookies(headers, &self.cookie_name).next();
        Identity::SignedOut { reason: session.map(|name| self.sessions.why_refused(name)) }
    }

    /// The `Set-Cookie` value. It has no `Path`, so browsers use the page's folder, with any prefix from a proxy.
    pub fn cookie(&self, session: Option<&str>, headers: &HeaderMap) -> String {
        let is_tls = headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let secure = if is_tls { "; Secure" } else { "" };
        let value = session.unwrap_or("; Max-Age=0");
        format!("{}={value}; HttpOnly; SameSite=Lax{secure}", self.cookie_name)
    }
}

/// The values of the cookies with this name.
pub fn cookies<'a>(headers: &'a HeaderMap, wanted: &str) -> impl Iterator<Item = &'a str> {
    // Another program on this host may have set a cookie that is not text.
    let cookies = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let pairs = cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='));
    pairs.filter(move |(name, _)| *name == wanted).map(|(_, value)| value)
}

/// The Origin check allows any port of an allowed host, which MCP tools need. A form must come from this very
/// origin.
pub fn is_cross_origin(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none")
}

pub struct Sessions {
    /// Starts the name of each session of this run of the server.
    run: String,
    open: Mutex<Vec<Session>>,
}

struct Session {
    /// Only hashes are compared, so the time that a lookup takes tells nothing.
    hashed_name: String,
    /// It is checked at each request, so revoking it ends the session.
    api_key: String,
    began: Instant,
}

impl Sessions {
    /// Returns the session's random name, which is the cookie's value.
    pub fn begin(&self, api_key: &str) -> Result<String> {
        let name = self.run.clone() + &random_token()?;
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

    fn why_refused(&self, name: &str) -> &'static str {
        if self.api_key(name).is_some() {
            "Your key has been revoked. Ask the server's owner for another."
        } else if name.starts_with(&self.run) {
            "Your sign-in has ended. It lasts a week at most."
        } else {
            "The server was restarted, which signs everyone out."
        }
    }

    pub fn end(&self, name: &str) {
        let wanted = hash(name);
        self.current().retain(|session| session.hashed_name != wanted);
    }

    fn current(&self) -> MutexGuard<'_, Vec<Session>> {
        let mut sessions = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        sessions.retain(|session| session.began.elapsed() < LIFETIME);
        sessions
    }
}
