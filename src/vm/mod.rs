//! The virtual machine: it derives a program from the bytecode, and runs it.
//!
//! | Folder | Job |
//! |---|---|
//! | `program` | Turns bytecode into the operations that `dispatch` runs |
//! | `fast`, `handlers` | Carry out the operations that stay in one frame |
//! | `transfer` | Moves control between frames |
//! | `generators` | Drives generators for the host: `send`, `throw` and `close` |
//! | `supervise` | Counts steps, and pauses |
//!
//! `gates` is all that it knows of native code.

mod dispatch;
pub mod fast;
pub mod gates;
pub mod generators;
mod handlers;
pub mod launcher;
pub mod program;
mod substitutes;
mod supervise;
mod transfer;

pub use dispatch::performer;
pub use handlers::classes::substitute_class_builder;
pub use handlers::functions::function_for;
pub use program::{Form, listing};
pub use substitutes::substitute;
pub use supervise::chain::{Chain, PausedFrame};
pub use supervise::meter::Meter;
pub use supervise::supervisor::{Mail, Mailbox, Place, Supervisor, Verdict};
pub use transfer::calls::{CallSite, SpreadSite, call_for_native_code, is_foreign, shortcuts};
pub use transfer::entry::{call, evaluate, new_function, resume};
pub use transfer::operators::{Operator, first_attempt};
#[cfg(debug_assertions)]
pub use transfer::shuffle_forms;
pub use transfer::special_method;
pub use transfer::suspension::prepare_suspended;
pub use transfer::understudies::{Role, assign_role, receive_understudies};
