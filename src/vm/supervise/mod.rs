//! Running code under someone's eye: counting its steps, and pausing it.

pub mod chain;
pub mod meter;
