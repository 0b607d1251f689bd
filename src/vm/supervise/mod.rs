//! Running code under someone's eye: counting its steps, pausing it, and reporting to tools.

pub mod chain;
pub mod events;
pub mod meter;
pub mod supervisor;
