//! The memory that is kept for when the system has no more. It is untouched until then.
//!
//! The *standing* part is a small heap that is always there, so it also serves allocations outside
//! any attempt, such as an error's message. The *held* part is address space that a large attempt
//! keeps from the rest of the process.

use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use linked_list_allocator::Heap;
use memmap2::MmapMut;

const STANDING_SIZE: usize = 4 << 20;
/// A stride that the standing part covers with much to spare.
pub const STANDING_STRIDE: usize = STANDING_SIZE / 8;
/// What the system's allocator may ask for beyond the size of a block.
const PADDING: usize = 1 << 20;

static mut SPACE: MaybeUninit<[u8; STANDING_SIZE]> = MaybeUninit::uninit();
static STANDING: Mutex<Heap> = Mutex::new(Heap::empty());
static HELD: Mutex<Option<MmapMut>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A block of the standing part, or null.
pub fn take(layout: Layout) -> *mut u8 {
    let mut heap = lock(&STANDING);
    if heap.size() == 0 {
        // SAFETY: this happens once, and nothing else uses the space.
        unsafe { heap.init((&raw mut SPACE).cast(), STANDING_SIZE) };
    }
    heap.allocate_first_fit(layout).map_or(null_mut(), NonNull::as_ptr)
}

#[inline(always)]
pub fn owns(block: *mut u8) -> bool {
    block.addr().wrapping_sub((&raw const SPACE).addr()) < STANDING_SIZE
}

/// # Safety
/// `block` must come from `take` with this layout, and not be used again.
#[cold]
pub unsafe fn give_back(block: *mut u8, layout: Layout) {
    // SAFETY: the caller's promise.
    unsafe { lock(&STANDING).deallocate(NonNull::new_unchecked(block), layout) }
}

/// Makes the reserve last for a stride of so many bytes, if the system allows.
pub fn hold(stride: usize) -> bool {
    let (mut held, size) = (lock(&HELD), stride.saturating_add(PADDING));
    if stride <= STANDING_STRIDE || held.as_ref().is_some_and(|held| held.len() >= size) {
        return true;
    }
    *held = None;
    *held = MmapMut::map_anon(size).ok();
    held.is_some()
}

pub fn release() {
    *lock(&HELD) = None;
}

/// Hands the held part to the system for one allocation, and takes back what that leaves.
pub fn lend(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let mut held = lock(&HELD);
    let Some(lent) = held.take().map(|held| held.len()) else { return null_mut() };
    let block = allocate();
    *held = lent.checked_sub(size + PADDING).and_then(|left| MmapMut::map_anon(left).ok());
    block
}
