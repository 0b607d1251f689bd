//! The allocator of all our Rust code: the system's, with the reserve behind it.

use std::alloc::{GlobalAlloc, Layout, System};

use super::{note_failure, reserve, widen_stride};

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each block is the system's or the reserve's, and goes back to its owner. Nothing unwinds.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        obtain(layout.size(), || unsafe { System.alloc(layout) }, || reserve::take(layout))
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe {
            match reserve::owns(block) {
                true => reserve::give_back(block, layout),
                false => System.dealloc(block, layout),
            }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise. The old block is given up only once there is a new one.
        unsafe {
            let wanted = Layout::from_size_align_unchecked(size, layout.align());
            let move_to = |new: *mut u8| {
                if !new.is_null() {
                    new.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                new
            };
            if reserve::owns(block) {
                return move_to(self.alloc(wanted));
            }
            obtain(size, || System.realloc(block, layout, size), || move_to(reserve::take(wanted)))
        }
    }
}

#[inline(always)]
fn obtain(size: usize, system: impl Fn() -> *mut u8, standing: impl Fn() -> *mut u8) -> *mut u8 {
    // The next thing to happen to a collection may be that it doubles.
    widen_stride(2 * size);
    let block = system();
    if block.is_null() { fall_back(size, &system, &standing) } else { block }
}

type Source<'a> = &'a dyn Fn() -> *mut u8;

/// Small blocks are kept from the system, which may spend a page on each when it is short.
#[cold]
fn fall_back(size: usize, system: Source<'_>, standing: Source<'_>) -> *mut u8 {
    const SMALL: usize = 64 << 10;
    note_failure();
    let held: Source<'_> = &|| reserve::lend(size, system);
    let [first, second] = if size <= SMALL { [standing, held] } else { [held, standing] };
    Some(first()).filter(|block| !block.is_null()).unwrap_or_else(second)
}
