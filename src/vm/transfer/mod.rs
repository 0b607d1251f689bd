//! Moving control between frames: calls, returns, yields and exceptions.

pub mod calls;
mod delegation;
pub mod entry;
pub mod suspension;
pub mod unwind;
