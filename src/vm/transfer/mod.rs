//! Moving control between frames.
//!
//! VM code that calls or resumes VM code stays in the one loop: the new frame is pushed with a
//! `Continuation`, which says how to finish the waiting instruction when the result comes.

pub mod calls;
mod contexts;
mod delegation;
pub mod entry;
mod forms;
mod implicit;
pub mod operators;
mod returns;
pub mod suspension;
pub mod understudies;
pub mod unwind;

pub use calls::{CallSite, SpreadSite};
pub use contexts::ContextProtocol;
#[cfg(debug_assertions)]
pub use forms::shuffle_forms;
pub use implicit::special_method;

use super::program::Cursor;
use crate::runtime::Frame;

/// The operation at which a frame entered another, or at which a suspended one will go on.
#[inline(always)]
pub(super) fn cursor_of(frame: Frame) -> Cursor {
    // SAFETY: it is set whenever a frame stops being the innermost, and the frame keeps its code.
    unsafe { Cursor::from_address(frame.cursor().get()) }
}
