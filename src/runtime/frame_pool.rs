//! The memory of frames. Each code object keeps the frames that its finished calls left behind.
//!
//! A kept frame already has its shim, its constants and empty slots, so a call writes only what
//! differs between calls. Frames never move, so a generator takes its frame as it is.

use std::cell::{Cell, OnceCell};
use std::hint::cold_path;
use std::ptr::{NonNull, null, null_mut};

use super::frame::Header;
use super::{Code, Frame, Link, Register};
use crate::bytecode::{Opcode, flags};
use crate::cpython::{
    Burst, Fallible, Field, HostFrame, Object, Slot, allocate_memory, free_memory,
};

/// How much memory one code object may keep in idle frames.
const KEPT_BYTES: usize = 64 * 1024;
/// How many constants a frame carries. A suspended frame may be one of millions, so it has none.
const RESIDENT_CONSTANTS: usize = 24;

#[repr(C)]
pub struct FramePool {
    /// The idle frames, chained through the field that otherwise leads to the caller.
    pub(super) first: Cell<Option<Frame>>,
    /// How many more may be kept.
    pub(super) room: Cell<usize>,
    burst: Burst,
    resident: OnceCell<Box<[u32]>>,
}

impl FramePool {
    pub(super) fn new() -> Self {
        let (first, room) = (Cell::new(None), Cell::new(0));
        Self { first, room, burst: Burst::default(), resident: OnceCell::new() }
    }

    #[inline(always)]
    pub(super) fn take(&self, code: &Code) -> Fallible<Frame> {
        self.take_idle().map_or_else(|| make_frame(code), Ok)
    }

    #[inline(always)]
    fn take_idle(&self) -> Option<Frame> {
        let Some(frame) = self.first.get() else {
            cold_path();
            return None;
        };
        self.first.set(NonNull::new(frame.idle_header().host.previous.get()).map(Frame));
        self.room.set(self.room.get() + 1);
        Some(frame)
    }

    #[inline(always)]
    pub(super) fn give_back(&self, frame: Frame) {
        let Some(room) = self.room.get().checked_sub(1) else {
            cold_path();
            return self.overflow(frame);
        };
        self.room.set(room);
        let next = self.first.replace(Some(frame));
        frame.idle_header().host.previous.set(next.map_or(null_mut(), Frame::host_address));
    }

    /// It cannot unwind, so a return needs no landing pad.
    #[inline(never)]
    extern "C" fn overflow(&self, frame: Frame) {
        free_frame(frame);
        if self.burst.overflows() {
            self.close();
        }
    }

    fn close(&self) {
        std::iter::from_fn(|| self.take_idle()).for_each(free_frame);
        self.room.set(0);
    }
}

impl Drop for FramePool {
    fn drop(&mut self) {
        self.close();
    }
}

impl Code {
    /// Sees to it that the next call finds an idle frame.
    pub fn stock_frame(&self) -> Fallible {
        self.frames.take(self).map(|frame| self.frames.give_back(frame))
    }

    /// # Safety
    /// The frame must be this code's, hold nothing, and not be used again.
    pub unsafe fn take_back(&self, frame: Frame) {
        self.frames.give_back(frame);
    }

    /// The constants that each frame has a copy of, so that they can be operands like variables.
    fn resident_constants(&self) -> &[u32] {
        self.frames.resident.get_or_init(|| choose_constants(self))
    }

    pub(super) fn slot_count(&self) -> usize {
        self.working_slots() + self.resident_constants().len()
    }

    /// `RETURN_CONST` needs a place for its constant, which the stack's size does not count.
    pub fn working_slots(&self) -> usize {
        self.variable_count() + self.parts.body.stack_size.max(1) as usize
    }

    /// Where frames keep a copy of a constant, if they do.
    pub fn register_of_constant(&self, index: u32) -> Option<Register> {
        let place = self.resident_constants().iter().position(|&resident| resident == index)?;
        Some(Register::new((self.working_slots() + place) as u32))
    }

    /// The constant that frames keep in a register, if it is one of those.
    pub fn constant_in(&self, register: Register) -> Option<&Object> {
        let place = (register.index() as usize).checked_sub(self.working_slots())?;
        self.resident_constants().get(place).map(|&index| self.constant(index))
    }
}

/// The constants in loops come first, as they are used most.
fn choose_constants(code: &Code) -> Box<[u32]> {
    if code.has_flag(flags::code::SUSPENDS) {
        return Box::default();
    }
    let add = |chosen: &mut Vec<u32>, index| {
        if chosen.len() < RESIDENT_CONSTANTS && !chosen.contains(&index) {
            chosen.push(index);
        }
    };
    let instructions = &code.parts.body.instructions;
    let (mut in_loops, mut others) = (Vec::new(), Vec::new());
    let mut loop_start = u32::MAX;
    for (index, instruction) in instructions.iter().enumerate().rev() {
        match instruction.opcode {
            Opcode::JumpBackward => loop_start = loop_start.min(instruction.argument),
            Opcode::LoadConst if index as u32 >= loop_start => {
                add(&mut in_loops, instruction.argument)
            }
            Opcode::LoadConst | Opcode::ReturnConst => add(&mut others, instruction.argument),
            _ => {}
        }
    }
    others.into_iter().for_each(|index| add(&mut in_loops, index));
    in_loops.into()
}

#[inline(never)]
fn make_frame(code: &Code) -> Fallible<Frame> {
    let (shim, constants) = (code.shim()?, code.resident_constants());
    let size = size_of::<Header>() + code.slot_count() * size_of::<Slot>();
    let header = allocate_memory(size)?.cast::<Header>();
    // The pool is empty, so all its room is free.
    code.frames.burst.end();
    code.frames.room.set((KEPT_BYTES / size).max(1));
    // SAFETY: each write is within the size asked for. The code outlives its frames, so they
    // borrow its shim and constants.
    unsafe {
        let place = header.as_ptr();
        (&raw mut (*place).function).write(Field::default());
        (&raw mut (*place).code).write(Field::default());
        (&raw mut (*place).cursor).write(Cell::new(null()));
        (&raw mut (*place).link).write(Cell::new(Link::HostCall));
        HostFrame::initialize(&raw mut (*place).host, shim.code(), code.variable_count());
        let slots = place.add(1).cast::<Slot>();
        (0..code.working_slots()).for_each(|index| slots.add(index).write(Slot::empty()));
        let copies = slots.add(code.working_slots()).cast::<&Object>();
        for (place, &index) in constants.iter().enumerate() {
            copies.add(place).write(code.constant(index));
        }
        Ok(Frame::around(&raw mut (*place).host))
    }
}

fn free_frame(frame: Frame) {
    // SAFETY: an idle frame owns nothing, and `make_frame` allocated it.
    unsafe { free_memory(frame.memory().cast()) }
}
