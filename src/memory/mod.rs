//! Running out of memory without aborting, which is what Rust does when an allocation fails.
//!
//! An allocator may not unwind, so ours does not fail: it falls back on a reserve, and notes that
//! it had to. Work whose size the user decides runs in an [`attempt`] and calls [`check`] as it
//! goes, which gives the work up once the reserve has been touched. So the reserve only has to last
//! from one check to the next.

mod allocator;
mod reserve;
mod stack;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

pub use stack::{claim_stack, drop_nested, on_new_stack, with_room, with_stack};

/// The memory could not be had.
#[derive(Debug)]
pub struct Exhausted;

/// How many attempts are under way. Those that overlap share one reserve, and may fail together.
static ATTEMPTS: AtomicUsize = AtomicUsize::new(0);
/// The most that they may allocate between two checks.
static STRIDE: AtomicUsize = AtomicUsize::new(0);
/// Whether an allocation has failed since they began.
static RAN_OUT: AtomicBool = AtomicBool::new(false);
/// Whether the next check has anything to do.
static IS_DUE: AtomicBool = AtomicBool::new(false);

/// Does `work`, unless memory runs out. Then all that it holds is dropped, as in a panic.
pub fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, Exhausted> {
    ATTEMPTS.fetch_add(1, Relaxed);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    let ran_out = RAN_OUT.load(Relaxed);
    if ATTEMPTS.fetch_sub(1, Relaxed) == 1 {
        RAN_OUT.store(false, Relaxed);
        if STRIDE.swap(0, Relaxed) > reserve::STANDING_STRIDE {
            reserve::release();
        }
    }
    match outcome {
        Err(panic) if !panic.is::<Exhausted>() => resume_unwind(panic),
        // A result that lies in the reserve must not stay there.
        Ok(result) if !ran_out => Ok(result),
        _ => Err(Exhausted),
    }
}

/// Gives up the attempt if memory has run out. It belongs in each loop that builds without bound.
#[inline(always)]
pub fn check() {
    #[cold]
    fn attend() {
        IS_DUE.store(false, Relaxed);
        if is_attempting() && (RAN_OUT.load(Relaxed) || !reserve::hold(STRIDE.load(Relaxed))) {
            give_up();
        }
    }
    if IS_DUE.load(Relaxed) {
        attend();
    }
}

/// A check before work that may allocate so many bytes, with no check of its own.
///
/// None is needed to copy or double a collection that the attempt has made.
#[inline]
pub fn expect(bytes: usize) {
    widen_stride(bytes);
    check();
}

#[inline]
fn widen_stride(bytes: usize) {
    if bytes > reserve::STANDING_STRIDE
        && is_attempting()
        && STRIDE.fetch_max(bytes, Relaxed) < bytes
    {
        IS_DUE.store(true, Relaxed);
    }
}

fn note_failure() {
    if is_attempting() {
        RAN_OUT.store(true, Relaxed);
        IS_DUE.store(true, Relaxed);
    }
}

fn is_attempting() -> bool {
    ATTEMPTS.load(Relaxed) > 0
}

/// Ends the attempt as if memory had run out.
pub fn give_up() -> ! {
    // Dropping takes stack. Any other attempt takes the reserve again at its next check.
    reserve::release();
    IS_DUE.store(true, Relaxed);
    resume_unwind(Box::new(Exhausted))
}
