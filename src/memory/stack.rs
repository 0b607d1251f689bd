//! Native stack for deep recursion. It is memory too, and may not be there when it is wanted.
//!
//! The main thread's stack is only mapped as it is used, and the process is killed if that fails.
//! So we *claim* stack ahead of its use: we see that there is memory for it, and then touch it.

use std::cell::Cell;
use std::hint::black_box;

use memmap2::MmapMut;

use super::{check, give_up};

/// Enough for any one level of a recursion.
const MARGIN: usize = 96 << 10;
/// The size of a new stack, beyond what is needed at once.
const PIECE: usize = 2 << 20;
/// How much more than is needed a claim takes.
const CLAIM_AHEAD: usize = 128 << 10;
/// The end of a stack is never claimed, as the claim itself needs room.
const LEFT_ALONE: usize = 32 << 10;
/// Covers the guard pages of a new stack, and the last stretch of a claim.
const OVERHEAD: usize = 256 << 10;

thread_local! {
    /// How much at the end of the current stack may not be mapped yet.
    static UNCLAIMED: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs one level of a recursion, on a new stack if this one is nearly full. It is also a check.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    with_room(MARGIN, work)
}

/// Runs `work` with so many bytes of stack.
#[inline]
pub fn with_room<T>(room: usize, work: impl FnOnce() -> T) -> T {
    check();
    if has_room(room) { work() } else { on_new_stack(room + PIECE, work) }
}

pub fn on_new_stack<T>(size: usize, work: impl FnOnce() -> T) -> T {
    if can_map(size) { switch(size, work) } else { give_up() }
}

/// A check for a recursion that stays on its stack, and watches for the end by itself.
pub fn claim_stack() {
    check();
    if !has_room(MARGIN) && !can_map(MARGIN + CLAIM_AHEAD) {
        give_up();
    }
}

/// Drops one level of a deep structure. A drop cannot give up, so with no stack to be had it leaks.
#[inline]
pub fn drop_nested<T>(value: T) {
    if has_room(MARGIN / 2) {
        drop(value);
    } else if can_map(PIECE) {
        switch(PIECE, || drop(value));
    } else {
        std::mem::forget(value);
    }
}

#[inline]
fn has_room(room: usize) -> bool {
    let remaining = remaining();
    remaining.saturating_sub(UNCLAIMED.get()) >= room || claim(remaining, room)
}

#[cold]
fn claim(remaining: usize, room: usize) -> bool {
    let unclaimed = remaining.saturating_sub(room + CLAIM_AHEAD).max(LEFT_ALONE);
    // Touching more would cost more than a new stack does.
    let is_possible =
        room <= PIECE && remaining >= room + unclaimed && can_map(remaining - unclaimed);
    if is_possible {
        touch_down_to(unclaimed);
        UNCLAIMED.set(unclaimed);
    }
    is_possible
}

#[inline(never)]
fn touch_down_to(unclaimed: usize) {
    let mut page = [0u8; 4096];
    black_box(&mut page);
    if remaining() > unclaimed {
        touch_down_to(unclaimed);
    }
    black_box(&mut page);
}

#[inline]
fn remaining() -> usize {
    stacker::remaining_stack().unwrap_or(0)
}

fn can_map(size: usize) -> bool {
    MmapMut::map_anon(size + OVERHEAD).is_ok()
}

/// A new stack is mapped whole.
fn switch<T>(size: usize, work: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            UNCLAIMED.set(self.0);
        }
    }
    let _restore = Restore(UNCLAIMED.replace(0));
    stacker::grow(size, work)
}
