//! One request for the page: who it is from, what it asks for, and what they may do.

use std::sync::Arc;

use axum::http::header::RETRY_AFTER;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use engine::{Call, Features, ReplyRoom, Scope, Sender};

use super::fields::Fields;
use super::gate::{Gate, Identity};
use super::place::{Done, Place};
use super::screens::{notices, sign_in};
use crate::access::Caller;

/// Signs the writes of someone with no key.
const AUTHOR: &str = "memory page";

pub struct Visit<'a> {
    pub gate: &'a Gate,
    pub headers: &'a HeaderMap,
    pub identity: Identity,
    pub place: Place,
    pub done: Option<Done>,
    pub features: Features,
    room: Arc<ReplyRoom>,
}

impl<'a> Visit<'a> {
    pub fn new(gate: &'a Gate, head: &'a Parts) -> Self {
        let query = Fields::parse(head.uri.query().unwrap_or_default().as_bytes());
        Self {
            gate,
            headers: &head.headers,
            identity: gate.identify(&head.headers),
            place: Place::read(&query),
            done: Done::read(&query),
            features: gate.server.engine.features(),
            room: head.extensions.get().cloned().unwrap_or_default(),
        }
    }

    /// Counts the request against its key's rate. A refusal shows `draft`, the text that the visitor was saving.
    pub fn admit(&self, draft: Option<&str>) -> Result<(), Box<Response>> {
        let refusal = match &self.identity {
            Identity::Anyone => return Ok(()),
            Identity::Holder { caller, .. } => {
                let Err(wait) = caller.admit() else { return Ok(()) };
                let mut refusal = notices::problem(self, StatusCode::TOO_MANY_REQUESTS, &wait.message, draft);
                refusal.headers_mut().insert(RETRY_AFTER, wait.seconds.into());
                refusal
            }
            Identity::Stranger => sign_in::show(self, None, draft),
            Identity::Unknown => {
                let cause = "the server cannot read its keys; its log says why";
                notices::problem(self, StatusCode::SERVICE_UNAVAILABLE, cause, draft)
            }
        };
        Err(Box::new(refusal))
    }

    pub fn is_known(&self) -> bool {
        matches!(self.identity, Identity::Anyone | Identity::Holder { .. })
    }

    pub fn caller(&self) -> Option<&Caller> {
        match &self.identity {
            Identity::Holder { caller, .. } => Some(caller),
            _ => None,
        }
    }

    /// Only for a visit that has been admitted.
    pub fn call(&self) -> Call<'_> {
        assert!(self.is_known(), "a stranger makes no call");
        let (server, caller) = (&self.gate.server, self.caller());
        let sender = Sender::Sharing(&server.share_of(caller).turns, Arc::clone(&self.room));
        server.call(caller, sender).signed_by(Some(caller.map_or(AUTHOR, Caller::name)))
    }

    /// `None` if the whole store is in reach.
    pub fn scope(&self) -> Option<Scope> {
        self.call().restrictions().scope.clone()
    }

    pub fn may_write(&self) -> bool {
        self.gate.server.may_write(self.caller())
    }

    /// For choosing what to offer. The engine enforces the scope.
    pub fn may_write_in(&self, name: &str) -> bool {
        self.may_write() && self.scope().is_none_or(|scope| scope.covers(name))
    }

    pub fn form_token(&self) -> String {
        self.gate.form_token(&self.identity)
    }
}
