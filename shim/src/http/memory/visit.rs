//! One request for the page: who it is from, what it asks for, and what they may do.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use engine::{Call, Features, ReplyRoom, Result, Scope, Sender, fail};
use jiff::tz::Offset;

use super::gate::{Gate, Identity, cookies};
use super::place::{Fields, Place};
use super::receipts::Receipt;
use crate::access::Caller;
use crate::access::file::hash;

/// The author that history records for a visitor with no key.
const AUTHOR: &str = "memory page";

pub struct Visit<'a> {
    pub gate: &'a Gate,
    pub headers: &'a HeaderMap,
    pub identity: Identity,
    pub place: Place,
    pub is_posted: bool,
    /// What the form that led here did.
    pub receipt: Option<Receipt>,
    pub features: Features,
    query: Fields,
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
            is_posted: head.method == Method::POST,
            receipt: None,
            query,
            features: gate.server.engine.features(),
            room: head.extensions.get().cloned().unwrap_or_default(),
        }
    }

    pub async fn take_receipt(&mut self) {
        let name = self.query.get("done").map(|id| self.receipt_name(id));
        let Some(slot) = name.and_then(|name| self.gate.receipts.find(&name)) else { return };
        let mut outcome = slot.lock().await;
        if !std::mem::replace(&mut outcome.is_shown, true) {
            self.receipt = outcome.receipt.clone();
        }
    }

    /// An address that has a receipt's id shows it to nobody else.
    pub fn receipt_name(&self, id: &str) -> String {
        hash(self.form_token() + id)
    }

    /// The browser's, which the script reports. UTC without the script.
    pub fn utc_offset(&self) -> Offset {
        let seconds = cookies(self.headers, "sqlite-kv-utc-offset").find_map(|seconds| seconds.parse().ok());
        seconds.and_then(|seconds| Offset::from_seconds(seconds).ok()).unwrap_or(Offset::UTC)
    }

    pub fn is_authorized(&self) -> bool {
        matches!(self.identity, Identity::NoKeyNeeded | Identity::KeyHolder { .. })
    }

    pub fn caller(&self) -> Option<&Caller> {
        match &self.identity {
            Identity::KeyHolder { caller, .. } => Some(caller),
            _ => None,
        }
    }

    /// Only for a visit that has been admitted.
    pub fn call(&self) -> Call<'_> {
        assert!(self.is_authorized(), "only an authorized visitor may call the engine");
        let (server, caller) = (&self.gate.server, self.caller());
        let sender = Sender::Sharing(&server.quotas_of(caller).turns, Arc::clone(&self.room));
        server.call(caller, sender).signed_by(Some(self.author()))
    }

    pub fn author(&self) -> &str {
        self.caller().map_or(AUTHOR, Caller::name)
    }

    /// `None` if the visitor may use the whole store.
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

    /// With history off, a delete is permanent, so it is offered only as Erase.
    pub fn may_delete(&self, name: &str) -> bool {
        self.features.history && self.may_write_in(name)
    }

    /// For a screen that only writes.
    pub fn check_may_write(&self) -> Result<()> {
        if !self.may_write() {
            fail!(Refused, "your access is read-only");
        }
        Ok(())
    }

    /// The CSRF token for every form that changes something.
    pub fn form_token(&self) -> String {
        let holder = match &self.identity {
            Identity::KeyHolder { session: Some(name), .. } => name,
            Identity::KeyHolder { caller, session: None } => caller.name(),
            _ => "",
        };
        hash(format!("{} {}", hash(holder), self.gate.form_secret))
    }
}
