//! The thread's native stack, which each call from the host into the VM takes more of.

use std::cell::Cell;
use std::ops::Range;

use super::{Fallible, Global, Thread, layout, version};

/// What is left for the host to raise and report a `RecursionError` in. A small stack keeps a third.
const MARGIN: usize = 56 * 1024;
/// How far the stack may move before its room is measured again.
const TOLERANCE: usize = 4 * 1024;

static MEASURED_AT: Global<Cell<usize>> = Global::new(Cell::new(0));
/// How many levels of recursion in the host's C code there was room for then.
static LEVELS: Global<Cell<i32>> = Global::new(Cell::new(0));

/// One call from the host. When this is dropped, the host has its count of C levels back.
pub struct NativeLevel(Thread, i32);

impl Thread {
    /// Fails when the native stack is nearly used up, whatever the recursion limit says.
    #[inline(always)]
    pub fn check_native_stack(self) -> Fallible {
        let marker = std::mem::MaybeUninit::<u8>::uninit();
        let here = marker.as_ptr().addr();
        let is_near = here.wrapping_sub(MEASURED_AT.get()).wrapping_add(TOLERANCE) <= 2 * TOLERANCE;
        if is_near { Ok(()) } else { self.measure_stack(here) }
    }

    /// As `check_native_stack`, for a call that will run the host's code.
    ///
    /// Some hosts guard their stack by counting the levels of their own C code, and would not know
    /// of what we have used. Their count is cut to what still fits.
    #[inline(always)]
    pub fn descend(self) -> Fallible<NativeLevel> {
        self.check_native_stack()?;
        if !version::COUNTS_C_LEVELS {
            return Ok(NativeLevel(self, 0));
        }
        let left = self.c_levels_remaining();
        Ok(NativeLevel(self, left.replace(left.get().min(LEVELS.get()))))
    }

    #[inline(always)]
    fn c_levels_remaining(self) -> &'static Cell<i32> {
        self.field(layout::THREAD_C_RECURSION_REMAINING)
    }

    #[cold]
    #[inline(never)]
    fn measure_stack(self, here: usize) -> Fallible {
        let (room, size) = room_and_size(here);
        if room < margin(size) {
            return Err(self.recursion_error());
        }
        // The host allows 10,000 levels, whatever the size. Few of its levels take under 128 bytes.
        let level = (size / 10_000).clamp(128, 512);
        LEVELS.set(((room - TOLERANCE) / level).try_into().unwrap_or(i32::MAX));
        MEASURED_AT.set(here);
        Ok(())
    }
}

impl Drop for NativeLevel {
    #[inline(always)]
    fn drop(&mut self) {
        if version::COUNTS_C_LEVELS {
            self.0.c_levels_remaining().set(self.1);
        }
    }
}

/// Whether a fair part of the stack is in use: a quarter of it, or a quarter of a megabyte. A stack
/// of unknown size is always taken to be.
pub(super) fn is_deep() -> bool {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    let (room, size) = room_and_size(marker.as_ptr().addr());
    size == usize::MAX || size - room > (size / 4).min(256 << 10)
}

fn margin(size: usize) -> usize {
    (size / 3).clamp(2 * TOLERANCE, MARGIN)
}

/// The bytes of stack below `here`, and in all.
fn room_and_size(here: usize) -> (usize, usize) {
    thread_local!(static BOUNDS: Cell<(usize, usize)> = const { Cell::new((0, 0)) });
    let (mut low, mut high) = BOUNDS.get();
    // The main thread's stack grows when its limit is raised, so a lack of room is checked anew.
    if high == 0 || (low.saturating_sub(MARGIN)..low + margin(high - low)).contains(&here) {
        Range { start: low, end: high } = bounds().unwrap_or(1..1);
        BOUNDS.set((low, high));
    }
    if (low..high).contains(&here) {
        return (here - low, high - low);
    }
    // The compiler has moved to a stack of its own, or the system does not say.
    (stacker::remaining_stack().unwrap_or(usize::MAX), usize::MAX)
}

#[cfg(target_os = "linux")]
fn bounds() -> Option<Range<usize>> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut low, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are read only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(low.addr()..low.addr() + size)
}

#[cfg(not(target_os = "linux"))]
fn bounds() -> Option<Range<usize>> {
    None
}
