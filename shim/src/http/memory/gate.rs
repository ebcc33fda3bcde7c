//! Tells who a request is from, and whether a form is one of ours.

use std::sync::Arc;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, ORIGIN};
use engine::Result;

use super::sessions::Sessions;
use crate::access::Caller;
use crate::access::file::hash;
use crate::http::random_token;
use crate::http::routes::presented_keys;
use crate::server::Server;

pub struct Gate {
    pub server: Arc<Server>,
    pub sessions: Sessions,
    cookie_name: String,
    form_secret: String,
}

pub enum Identity {
    /// The server asks for no key.
    Anyone,
    /// With no session, the key came in a header.
    Holder {
        caller: Arc<Caller>,
        session: Option<String>,
    },
    Stranger,
    /// The keys file cannot be read.
    Unknown,
}

impl Gate {
    pub fn new(server: Arc<Server>, port: u16) -> Result<Self> {
        let cookie_name = format!("sqlite-kv-{port}");
        Ok(Self { server, sessions: Sessions::default(), cookie_name, form_secret: random_token()? })
    }

    pub fn identify(&self, headers: &HeaderMap) -> Identity {
        let Some(keyring) = &self.server.keyring else { return Identity::Anyone };
        let signed_in =
            self.cookies(headers).filter_map(|name| Some((self.sessions.api_key(name)?, Some(name))));
        let in_headers = presented_keys(headers).map(|api_key| (api_key.to_owned(), None));
        for (api_key, session) in signed_in.chain(in_headers) {
            match keyring.identify(&api_key) {
                Ok(Some(caller)) => return Identity::Holder { caller, session: session.map(str::to_owned) },
                Ok(None) => {}
                Err(failure) => {
                    tracing::error!("{failure}");
                    return Identity::Unknown;
                }
            }
        }
        Identity::Stranger
    }

    /// Goes in each form that changes something. Another site cannot read it, and so cannot forge such a form.
    pub fn form_token(&self, identity: &Identity) -> String {
        let holder = match identity {
            Identity::Holder { session: Some(name), .. } => name,
            Identity::Holder { caller, session: None } => caller.name(),
            _ => "",
        };
        hash(&format!("{} {}", hash(holder), self.form_secret))
    }

    /// With no `Path`, a browser takes the folder of the page's address, whatever prefix a proxy has given it.
    pub fn cookie(&self, session: Option<&str>, headers: &HeaderMap) -> String {
        let is_tls = headers.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let secure = if is_tls { "; Secure" } else { "" };
        let value = session.unwrap_or("; Max-Age=0");
        format!("{}={value}; HttpOnly; SameSite=Lax{secure}", self.cookie_name)
    }

    fn cookies<'a>(&self, headers: &'a HeaderMap) -> impl Iterator<Item = &'a str> {
        // Another program on this host may have set a cookie that is not text.
        let cookies =
            headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
        let pairs = cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='));
        pairs.filter(|(name, _)| *name == self.cookie_name).map(|(_, value)| value)
    }
}

/// The check on Origin lets in every port of an allowed host, as MCP's tools need. A form must come from this one.
pub fn is_from_elsewhere(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none")
}
