//! Driving generators, coroutines and asynchronous generators from outside.

mod async_call;
mod awaitable;
mod finalize;
mod send;
mod throw;

pub use async_call::{AsyncCall, AsyncMethod, Progress};
pub use awaitable::{CoroutineWrapper, awaitable_iterator, cannot_await, check_not_awaited};
pub use finalize::finalize;
pub(super) use finalize::record_origin;
pub use send::{replacement_for_stop, send};
pub use throw::{Thrown, close, throw};
