//! Where frames, functions and code keep things, for the code that generates machine code.

use std::mem::offset_of;

use super::frame::Header;
use super::frame_pool::FramePool;
use super::{Code, Function, Generator, Register};
use crate::cpython::spots::Spot;

/// A frame's address is that of the host's part, which ours comes before.
const fn in_header(name: &'static str, offset: usize) -> Spot {
    Spot::word(name, offset.wrapping_sub(offset_of!(Header, host)))
}

pub const FRAME_FUNCTION: Spot = in_header("function", offset_of!(Header, function));
pub const FRAME_CODE: Spot = in_header("code", offset_of!(Header, code));
pub const CURSOR: Spot = in_header("cursor", offset_of!(Header, cursor));
pub const LINK: Spot = in_header("link", offset_of!(Header, link));

pub const fn slot(register: Register) -> Spot {
    Spot::word("slot", register.0 as usize)
}

pub const fn slot_index(slot: Spot) -> u32 {
    Register(slot.offset as u32).index()
}

pub const CODE: Spot = Spot::word("code", offset_of!(Function, code));
pub const STAND_IN: Spot = Spot::word("stand-in", offset_of!(Function, stand_in));
pub const GLOBALS: Spot = Spot::word("globals", offset_of!(Function, globals));
pub const BUILTINS: Spot = Spot::word("builtins", offset_of!(Function, builtins));
pub const DEFAULTS: Spot = Spot::word("defaults", offset_of!(Function, defaults));
pub const KEYWORD_DEFAULTS: Spot =
    Spot::word("keyword defaults", offset_of!(Function, keyword_defaults));
pub const CLOSURE: Spot = Spot::word("closure", offset_of!(Function, closure));

pub const IDENTITY: Spot = Spot::word("identity", offset_of!(Code, identity));
pub const EXACT_ARITY: Spot = Spot::new("exact arity", offset_of!(Code, exact_arity), 4);
pub const PLAIN_ENTRY: Spot = Spot::word("entry", offset_of!(Code, entries));
pub const NATIVE: Spot = Spot::word("native", offset_of!(Code, native));
pub const IDLE_FRAME: Spot =
    Spot::word("idle frame", offset_of!(Code, frames) + offset_of!(FramePool, first));
pub const POOL_ROOM: Spot =
    Spot::word("room", offset_of!(Code, frames) + offset_of!(FramePool, room));

pub const STATE: Spot = Spot::new("state", offset_of!(Generator, state), 1);
/// The same, from the generator's item on the stack of handled exceptions.
pub const STATE_BY_HANDLED: Spot =
    Spot { offset: STATE.offset - offset_of!(Generator, handled) as i32, ..STATE };
