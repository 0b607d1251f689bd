//! Events: telling debuggers, profilers and coverage meters what VM code does, as the host would.
//!
//! The plain form reports nothing. While the thread wants attention, each frame is asked which form
//! it needs (`interest`), and the forms that report have operations for it (`reports`, `calls`).
//! Exceptions are reported by unwinding, in any form. All of them end in an `Audience`.

mod audience;
mod calls;
mod interest;
mod reports;

pub use audience::Audience;
pub use calls::is_python_function;
pub use interest::{heed_local_events, needed_form};
