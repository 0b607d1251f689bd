//! A frame: the state of one call, as data that can be suspended, inspected and resumed.
//!
//! In memory a frame is our header, the host's, then one array of slots: the variables, the value
//! stack, and copies of a few constants. A slot owns its value, and one that is not in use is empty.

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};

use super::{Code, Function, Link, Register, Source};
use crate::bytecode::Instruction;
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::{
    Arguments, Dict, Fallible, Field, HostFrame, Object, Ref, Slot, StandIn, Thread, Visitor,
    version,
};

#[repr(C)]
pub(super) struct Header {
    pub function: Field<Function>,
    /// The function may be given other code while this frame runs.
    pub code: Field<Code>,
    /// The operation at which the frame entered another, or at which a suspended one will go on.
    pub cursor: Cell<*const ()>,
    pub link: Cell<Link>,
    pub host: HostFrame,
}

/// A handle to a frame, which it does not own.
///
/// The methods that take a `Register` or a `Source` trust that it was made for this frame's code.
/// A debug build checks that, and that the frame has not been released.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Frame(pub(super) NonNull<HostFrame>);

impl Frame {
    #[inline(always)]
    fn with_code(function: Ref<Function>, code: Ref<Code>) -> Fallible<Self> {
        let frame = code.frames.take(&code)?;
        let header = frame.idle_header();
        // The host must not take it for a frame that has started, and so has its cells.
        header.host.position.set(std::ptr::null());
        header.host.stand_in.set(function.stand_in());
        header.host.globals.set(&*function.globals);
        header.host.builtins.set(&*function.builtins);
        header.function.fill(function);
        header.code.fill(code);
        Ok(frame)
    }

    /// Fills the parameters of a new frame.
    #[inline(always)]
    pub fn bind(self, arguments: Arguments<'_>) -> Fallible {
        let Arguments { values, keywords } = arguments;
        if keywords.is_some() || values.len() != self.code().exact_arity() {
            return self.bind_any(arguments);
        }
        let slots = self.slots(Register::new(0), values.len());
        slots.iter().zip(values).for_each(|(slot, value)| slot.fill(value.owned()));
        Ok(())
    }

    #[inline(never)]
    pub fn bind_any(self, arguments: Arguments<'_>) -> Fallible {
        self.code().parameters.bind(self.function(), arguments, self.variables())
    }

    /// Ends a frame whose stack is empty.
    ///
    /// # Safety
    /// The caller must own the frame, which must be on no thread. No handle to it is used again.
    #[inline(always)]
    pub unsafe fn release(self) {
        let header = self.header();
        debug_assert!(self.stack().iter().all(Slot::is_empty), "a value is left on the stack");
        if header.host.has_attachments() {
            self.release_attachments();
        }
        self.clear_variables();
        // SAFETY: the fields are full until now, and an idle frame's are not read.
        let (function, code) = unsafe { (header.function.vacate(), header.code.vacate()) };
        code.frames.give_back(self);
        drop((function, code));
    }

    /// As in the host, the namespace goes after the variables.
    #[cold]
    fn release_attachments(self) {
        self.host().detach(self.variables(), self.function());
        self.clear_variables();
        self.host().locals.set(None);
    }

    #[inline(always)]
    pub fn clear_variables(self) {
        match version::RELEASES_VARIABLES_BACKWARDS {
            true => self.variables().iter().rev().for_each(Slot::clear),
            false => self.variables().iter().for_each(Slot::clear),
        }
    }

    /// Ends a frame, whatever its stack holds.
    ///
    /// # Safety
    /// As for `release`.
    #[inline(never)]
    pub unsafe fn abandon(self) {
        if version::releases_stack_last() {
            if self.host().has_attachments() {
                self.release_attachments();
            }
            self.variables().iter().chain(self.stack()).for_each(Slot::clear);
        } else {
            self.stack().iter().rev().for_each(Slot::clear);
        }
        // SAFETY: the caller promises the same.
        unsafe { self.release() };
    }

    #[inline(always)]
    pub(super) fn memory(self) -> NonNull<Header> {
        // SAFETY: the host's header lies within ours.
        unsafe { self.0.byte_sub(offset_of!(Header, host)).cast() }
    }

    #[inline(always)]
    pub(super) fn idle_header<'a>(self) -> &'a Header {
        // SAFETY: a handle is only used while the frame is live or in its pool.
        unsafe { self.memory().as_ref() }
    }

    #[inline(always)]
    fn header<'a>(self) -> &'a Header {
        debug_assert!(!self.idle_header().code.is_empty(), "a frame is used after its release");
        self.idle_header()
    }

    #[inline(always)]
    pub fn host<'a>(self) -> &'a HostFrame {
        &self.header().host
    }

    /// What the frames that this one calls have for their `previous`.
    pub fn host_address(self) -> *mut HostFrame {
        self.0.as_ptr()
    }

    /// # Safety
    /// `host` must be part of a VM frame.
    #[inline(always)]
    pub unsafe fn around(host: *mut HostFrame) -> Self {
        // SAFETY: part of a frame is not null.
        Self(unsafe { NonNull::new_unchecked(host) })
    }

    #[inline(always)]
    pub fn function<'a>(self) -> &'a Function {
        // SAFETY: the field is full until the frame is released.
        unsafe { self.header().function.peek().unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn code<'a>(self) -> &'a Code {
        // SAFETY: the field is full until the frame is released.
        unsafe { self.header().code.peek().unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn stand_in<'a>(self) -> &'a StandIn {
        // SAFETY: the function keeps alive each stand-in that it has had.
        unsafe { self.host().stand_in.get().as_ref().unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn globals<'a>(self) -> &'a Dict {
        // SAFETY: the function keeps its globals alive.
        unsafe { self.host().globals.get().as_ref().unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn builtins<'a>(self) -> &'a Object {
        // SAFETY: the function keeps its builtins alive.
        unsafe { self.host().builtins.get().as_ref().unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn link<'a>(self) -> &'a Cell<Link> {
        &self.header().link
    }

    #[inline(always)]
    pub fn cursor<'a>(self) -> &'a Cell<*const ()> {
        &self.header().cursor
    }

    /// The index of the instruction that the frame is at.
    #[inline]
    pub fn instruction(self) -> u32 {
        self.code().shim().map_or(0, |shim| shim.index(self.host().position.get()))
    }

    /// The instruction that has that index.
    pub fn decode(self) -> Instruction {
        self.code().parts.body.instructions[self.instruction() as usize]
    }

    #[inline]
    pub fn set_instruction(self, index: u32) {
        if let Ok(shim) = self.code().shim() {
            self.host().position.set(shim.unit(index));
        }
    }

    /// Makes this the thread's innermost frame. There must be room: see `Thread::check_recursion`.
    #[inline(always)]
    pub fn push(self, thread: Thread, link: Link) {
        let remaining = thread.recursion_remaining();
        remaining.set(remaining.get() - 1);
        self.link().set(link);
        self.host().previous.set(thread.frame().replace(self.0.as_ptr()));
    }

    /// Makes the caller the innermost frame again, and gives its host frame.
    #[inline(always)]
    pub fn pop(self, thread: Thread) -> *mut HostFrame {
        debug_assert!(thread.frame().get() == self.host_address(), "only the innermost is popped");
        thread.recursion_remaining().update(|left| left + 1);
        thread.leave(self.host())
    }

    /// The VM frames below this running one, the nearest first.
    pub fn callers(self) -> impl Iterator<Item = Self> {
        self.host().below().filter_map(Self::of_host)
    }

    /// The VM frames on the thread, from the outermost. The innermost frame need not be one.
    pub fn all_on(thread: Thread) -> Vec<Self> {
        // SAFETY: the innermost frame outlives whatever it has called.
        let innermost = unsafe { thread.frame().get().as_ref() };
        let all = innermost.into_iter().chain(innermost.into_iter().flat_map(HostFrame::below));
        let mut frames: Vec<_> = all.filter_map(Self::of_host).collect();
        frames.reverse();
        frames
    }

    fn of_host(host: &HostFrame) -> Option<Self> {
        host.host_code().and_then(Code::behind_shim)?;
        // SAFETY: a shim is the code of a VM frame.
        Some(unsafe { Self::around(std::ptr::from_ref(host).cast_mut()) })
    }

    /// Forgets the caller, which a suspended frame may outlive.
    #[inline(always)]
    pub fn suspend(self, link: Link) {
        self.host().previous.set(null_mut());
        self.link().set(link);
    }

    #[inline(always)]
    pub fn slot<'a>(self, register: Register) -> &'a Slot {
        debug_assert!(self.has_registers(register, 1), "{register:?} is out of bounds");
        // SAFETY: the register was made for this frame's code.
        unsafe { self.0.byte_add(register.0 as usize).cast().as_ref() }
    }

    #[inline(always)]
    pub fn slots<'a>(self, first: Register, count: usize) -> &'a [Slot] {
        debug_assert!(self.has_registers(first, count), "{first:?} + {count} is out of bounds");
        // SAFETY: the range was made for this frame's code.
        unsafe {
            std::slice::from_raw_parts(self.0.byte_add(first.0 as usize).cast().as_ptr(), count)
        }
    }

    fn has_registers(self, first: Register, count: usize) -> bool {
        first.0 >= Register::new(0).0 && first.index() as usize + count <= self.code().slot_count()
    }

    #[inline(always)]
    pub fn variables<'a>(self) -> &'a [Slot] {
        self.slots(Register::new(0), self.code().variable_count())
    }

    /// All the room for the value stack, from the bottom.
    #[inline]
    pub fn stack<'a>(self) -> &'a [Slot] {
        let code = self.code();
        self.slots(Register::new(code.variable_count() as u32), code.parts.body.stack_size as usize)
    }

    /// Borrows an operand. The borrow must end before any Python code can run.
    #[inline(always)]
    pub fn read<'a>(self, source: Source) -> &'a Object {
        debug_assert!(!self.slot(source.register()).is_empty(), "{source:?} has no value");
        // SAFETY: an operand is a bound variable, a constant or a value on the stack.
        unsafe { self.slot(source.register()).peek().unwrap_unchecked() }
    }

    /// Takes an operand as an owned reference.
    #[inline(always)]
    pub fn take(self, source: Source) -> Ref {
        if !source.is_temporary() {
            return self.read(source).owned();
        }
        debug_assert!(!self.slot(source.register()).is_empty(), "{source:?} has no value");
        // SAFETY: as for `read`.
        unsafe { self.slot(source.register()).take().unwrap_unchecked() }
    }

    /// Takes an operand that may be the stack's NULL.
    #[inline(always)]
    pub fn take_if_any(self, source: Source) -> Option<Ref> {
        let slot = self.slot(source.register());
        if source.is_temporary() { slot.take() } else { slot.get() }
    }

    /// Uses up an operand that was only read.
    #[inline(always)]
    pub fn discard(self, source: Source) {
        if let Some(value) = self.take_temporary(source) {
            value.close();
        }
    }

    /// Takes an operand that was only read, if it is a value on the stack that must now go.
    #[inline(always)]
    pub fn take_temporary(self, source: Source) -> Option<Ref> {
        if source.0 & Source::TEMPORARY != 0 { Some(self.take(source)) } else { None }
    }

    #[inline(always)]
    pub fn store(self, register: Register, value: Ref) {
        self.slot(register).set(value);
    }

    /// Whether a debugger may have taken the value from a variable that was sure to have one.
    #[inline(always)]
    pub fn may_have_lost_variables(self) -> bool {
        version::CAN_UNBIND_VARIABLES
            && !self.host().locals.is_empty()
            && self.code().has_flag(OPTIMIZED)
    }

    /// Shows the collector what a frame that is not running owns.
    pub fn traverse(self, visitor: &mut Visitor) {
        let header = self.header();
        visitor.field(&header.function);
        visitor.field(&header.code);
        visitor.field(&header.host.locals);
        visitor.visit(header.host.existing_object());
        for slot in self.variables().iter().chain(self.stack()) {
            visitor.slot(slot);
        }
    }
}

/// A frame that is on no thread and belongs to nothing else yet. It is abandoned if this is dropped.
pub struct NewFrame(Frame);

impl NewFrame {
    /// A frame for a call of `function`, with all its variables unbound.
    #[inline(always)]
    pub fn new(function: Ref<Function>) -> Fallible<Self> {
        let code = function.code();
        Self::with_code(function, code)
    }

    /// As `new`, for a caller that has the function's code at hand.
    #[inline(always)]
    pub fn with_code(function: Ref<Function>, code: Ref<Code>) -> Fallible<Self> {
        Frame::with_code(function, code).map(Self)
    }

    /// Hands the frame to whatever will end it: the thread, a generator or a chain.
    #[inline(always)]
    pub fn hand_over(self) -> Frame {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl std::ops::Deref for NewFrame {
    type Target = Frame;

    #[inline(always)]
    fn deref(&self) -> &Frame {
        &self.0
    }
}

impl Drop for NewFrame {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the frame has not been handed over.
        unsafe { self.0.abandon() };
    }
}
