//! Counts of what the tier has done, for people who wonder.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::memory;
use crate::cpython::Global;

type Counts = BTreeMap<&'static str, u64>;

static TOTALS: Global<RefCell<Counts>> = Global::new(RefCell::new(BTreeMap::new()));
static EXITS: Global<RefCell<Counts>> = Global::new(RefCell::new(BTreeMap::new()));

pub fn add(what: &'static str, amount: u64) {
    *TOTALS.borrow_mut().entry(what).or_default() += amount;
}

pub fn total(what: &str) -> u64 {
    TOTALS.borrow().get(what).copied().unwrap_or(0)
}

pub fn add_exit(reason: &'static str) {
    *EXITS.borrow_mut().entry(reason).or_default() += 1;
}

/// The totals, and the exits by their reasons.
pub fn counts() -> (Counts, Counts) {
    let mut totals = TOTALS.borrow().clone();
    totals.insert("bytes", memory::in_use() as u64);
    (totals, EXITS.borrow().clone())
}
