//! What each recent form did. So a form that is sent twice acts once, and its banner is shown once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use super::place::Place;

/// Beyond this, the oldest is forgotten.
const MOST_RECEIPTS: usize = 256;

#[derive(Clone)]
pub struct Receipt {
    /// The screen that follows the form.
    pub next: Place,
    pub sentence: String,
    pub warning: Option<String>,
    /// The preview of a rewind that takes the change back.
    pub undo: Option<Place>,
    /// The editor whose draft is now stored.
    pub saved: Option<Place>,
}

impl Receipt {
    pub fn new(next: Place, sentence: impl Into<String>) -> Self {
        Self { next, sentence: sentence.into(), warning: None, undo: None, saved: None }
    }
}

/// It is locked while its form is being carried out.
pub type Slot = Arc<tokio::sync::Mutex<Outcome>>;

#[derive(Default)]
pub struct Outcome {
    /// `None` until the form has succeeded.
    pub receipt: Option<Receipt>,
    pub is_shown: bool,
}

#[derive(Default)]
pub struct Receipts(Mutex<VecDeque<(String, Slot)>>);

impl Receipts {
    pub fn find(&self, id: &str) -> Option<Slot> {
        find(&self.0.lock().unwrap_or_else(PoisonError::into_inner), id)
    }

    pub fn find_or_add(&self, id: &str) -> Slot {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        find(&slots, id).unwrap_or_else(|| {
            let slot = Slot::default();
            slots.push_front((id.to_owned(), Arc::clone(&slot)));
            slots.truncate(MOST_RECEIPTS);
            slot
        })
    }
}

fn find(slots: &VecDeque<(String, Slot)>, id: &str) -> Option<Slot> {
    slots.iter().find(|(other, _)| other == id).map(|(_, slot)| Arc::clone(slot))
}
