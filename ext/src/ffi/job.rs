//! Hands a borrowed closure across a call into SQLite, to a callback that SQLite makes meanwhile.

use std::cell::Cell;
use std::ptr::NonNull;

use crate::error::Result;

type Job<'a> = dyn FnMut() -> Result<()> + 'a;

#[derive(Default)]
pub struct JobSlot(Cell<Option<NonNull<Job<'static>>>>);

impl JobSlot {
    /// Makes `job` available to [`Self::run`] for as long as `meanwhile` runs.
    pub fn offer<T>(&self, job: &mut Job, meanwhile: impl FnOnce() -> T) -> T {
        struct Withdraw<'a>(&'a JobSlot);
        impl Drop for Withdraw<'_> {
            fn drop(&mut self) {
                self.0.0.set(None);
            }
        }

        // SAFETY: only the lifetime changes, and `Withdraw` removes the pointer before the borrow ends,
        // even on a panic.
        let job = unsafe { std::mem::transmute::<NonNull<Job>, NonNull<Job<'static>>>(NonNull::from(job)) };
        let _withdraw = Withdraw(self);
        self.0.set(Some(job));
        meanwhile()
    }

    /// Runs the job on offer, if there is one.
    pub fn run(&self) -> Option<Result<()>> {
        // SAFETY: a pointer in the slot is still borrowed by `offer`, and taking it makes this call its
        // only user.
        self.0.take().map(|mut job| unsafe { job.as_mut()() })
    }
}
