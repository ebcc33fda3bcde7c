//! Tells `key = ...` from `key IN (...)` on SQLite 3.37, which shows a table both as `=`.
//!
//! After a plan that uses an IN, or another table's column, SQLite asks for a plan without it. So if it does
//! not, the plan's `=` is a plain one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use super::plan::Plan;
use crate::ffi::{Planner, host_passes_lists};

/// A plan's serial number goes in the bits above those of [`Plan`].
const SERIAL_STEP: i32 = Plan::all().bits() + 1;

/// An older plan than these is taken to be an IN, which is the safe side.
const REMEMBERED_PLANS: usize = 256;

#[derive(Default)]
pub struct PlainEqualities {
    last_serial: Cell<i32>,
    plans: RefCell<VecDeque<i32>>,
}

impl PlainEqualities {
    /// Call it for every plan. It returns the number to give to SQLite.
    pub fn number(&self, plan: Plan, planner: &Planner) -> i32 {
        if host_passes_lists() {
            return plan.bits();
        }
        let mut plans = self.plans.borrow_mut();
        let previous = self.last_serial.get();
        let serial = previous.checked_add(SERIAL_STEP).unwrap_or(0);
        self.last_serial.set(serial);
        if planner.withholds_a_constraint() {
            plans.retain(|&plain| plain != previous);
        } else {
            plans.push_front(serial);
        }
        plans.truncate(REMEMBERED_PLANS);
        serial | plan.bits()
    }

    pub fn contains(&self, number: i32) -> bool {
        self.plans.borrow().contains(&(number & !Plan::all().bits()))
    }
}
