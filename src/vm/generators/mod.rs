//! Driving generators, coroutines and asynchronous generators from outside.

use crate::cpython::{Fallible, Thread};
use crate::runtime::Generator;

/// Notes where a new coroutine was made, if `sys.set_coroutine_origin_tracking_depth` asks for it.
/// The thread's innermost frame is the coroutine's own.
#[inline]
pub(super) fn record_origin(_coroutine: &Generator, _: Thread) -> Fallible {
    Ok(())
}
