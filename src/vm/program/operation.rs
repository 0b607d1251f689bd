//! The form that runs: operations on a frame's registers, derived from the stack bytecode.
//!
//! The instructions that run most have an operation of their own, which names its operands and the
//! place of its result. All the others run as `Action::Stack`.

use std::ptr::NonNull;

use crate::bytecode::BinaryOperator;
use crate::cpython::{CodeUnit, EntryHint, Fallible, Object, Ref, Str};
use crate::runtime::{Link, Register, Source};
use crate::vm::fast::{AttributeSite, BuiltinSite, KnownInt, SuperSite, Test, UnpackSite};
use crate::vm::handlers::stack::Handler;
use crate::vm::transfer::calls::{CallSite, SpreadSite};

pub struct Operation {
    pub action: Action,
    /// The instruction that the frame is at meanwhile.
    pub position: *const CodeUnit,
}

const _: () = assert!(size_of::<Operation>() <= 32);

/// The `'static` borrows are of the names and constants of the code, which owns its operations.
#[repr(u8)]
pub enum Action {
    /// Any instruction without an operation of its own, on a stack that ends below `top`.
    Stack {
        top: Register,
        argument: u32,
        handler: Handler,
    },

    /// Copies into a free place on the stack.
    Load {
        to: Register,
        from: Register,
    },
    LoadChecked {
        to: Register,
        variable: Register,
    },
    LoadConstant {
        to: Register,
        value: &'static Object,
    },
    Store {
        to: Register,
        from: Source,
    },
    Clear {
        register: Register,
    },
    Swap {
        first: Register,
        second: Register,
    },

    LoadGlobal {
        to: Register,
        name: &'static Str,
        hint: EntryHint,
    },
    /// A global name that is likely to be found among the builtins.
    LoadBuiltin {
        to: Register,
        site: Box<BuiltinSite>,
    },
    MakeCell {
        variable: Register,
    },
    CopyFreeVariables {
        first: Register,
        count: u32,
    },
    LoadCell {
        to: Register,
        cell: Register,
    },
    StoreCell {
        cell: Register,
        from: Source,
    },

    Add(Binary),
    Subtract(Binary),
    Multiply(Binary),
    TrueDivide(Binary),
    FloorDivide(Binary),
    Remainder(Binary),
    /// Any other operator.
    Binary(Binary),
    AddInt(Binary<KnownInt>),
    SubtractInt(Binary<KnownInt>),
    MultiplyInt(Binary<KnownInt>),
    FloorDivideInt(Binary<KnownInt>),
    RemainderInt(Binary<KnownInt>),
    BinaryInt(Binary<KnownInt>),
    Unary {
        to: Register,
        value: Source,
        apply: fn(&Object) -> Fallible<Ref>,
    },
    Compare {
        test: Test,
        to: Register,
        left: Source,
        right: Source,
    },
    Is {
        negate: bool,
        to: Register,
        left: Source,
        right: Source,
    },
    Contains {
        negate: bool,
        to: Register,
        item: Source,
        container: Source,
    },

    LoadAttribute {
        to: Register,
        owner: Source,
        site: Box<AttributeSite>,
    },
    /// Leaves a method and its `self`, or NULL and a callable, in `to` and the register after it.
    LoadMethod {
        to: Register,
        owner: Source,
        site: Box<AttributeSite>,
    },
    LoadSuperAttribute {
        base: Register,
        site: Box<SuperSite>,
    },
    StoreAttribute {
        owner: Source,
        value: Source,
        site: Box<AttributeSite>,
    },
    LoadItem {
        to: Register,
        container: Source,
        key: Source,
    },
    LoadItemAt {
        to: Register,
        container: Source,
        key: KnownInt,
    },
    LoadSlice {
        to: Register,
        operands: [Source; 3],
    },
    StoreItem {
        container: Source,
        key: Source,
        value: Source,
    },
    BuildTuple {
        to: Register,
        items: Box<[Source]>,
    },
    BuildList {
        to: Register,
        items: Box<[Source]>,
    },
    Unpack {
        sequence: Source,
        site: Box<UnpackSite>,
    },
    ListAppend {
        list: Register,
        item: Source,
    },

    Jump {
        target: Target,
    },
    /// A jump back, which lets in signals and other threads.
    Loop {
        target: Target,
    },
    JumpIf {
        when: bool,
        value: Source,
        target: Target,
    },
    JumpIfNone {
        when: bool,
        value: Source,
        target: Target,
    },
    JumpIfIs {
        when: bool,
        left: Source,
        right: Source,
        target: Target,
    },
    JumpIfCompare {
        test: Test,
        left: Source,
        right: Source,
        target: Target,
    },
    JumpIfCompareInt {
        test: Test,
        left: Source,
        right: KnownInt,
        target: Target,
    },
    /// Goes to `body` with the next item, or else to `target`.
    ForIter {
        to: Register,
        iterator: Register,
        body: Target,
        target: Target,
    },

    /// `first` holds a method or NULL, and `second` is `self` or the callable.
    Call {
        to: Register,
        first: Register,
        second: Source,
        site: Box<CallSite>,
    },
    CallSpread {
        to: Register,
        site: Box<SpreadSite>,
    },
    Return {
        value: Source,
    },

    /// `link` is how the frame will wait.
    ReturnGenerator {
        link: Link,
    },
    /// The frame will go on at `target`.
    Yield {
        link: Link,
        value: Source,
        target: Target,
    },
    /// Sends `value` to the iterator below it, and jumps if that has finished.
    Send {
        value: Register,
        target: Target,
    },
    /// A generator's return.
    Finish {
        value: Source,
    },

    /// Pays for a block's instructions, or else jumps to the copy that pays for them one by one.
    Charge {
        steps: u32,
        target: Target,
    },
    Step,
}

#[derive(Clone, Copy)]
pub struct Binary<Right = Source> {
    pub operator: BinaryOperator,
    pub to: Register,
    pub left: Source,
    pub right: Right,
}

impl Action {
    /// Where a loop or a delegation goes when its iterator has finished.
    pub fn target(&self) -> Option<Target> {
        match *self {
            Self::ForIter { target, .. } | Self::Send { target, .. } => Some(target),
            _ => None,
        }
    }

    pub fn set_target(&mut self, new: Target) {
        match self {
            Self::Jump { target }
            | Self::Loop { target }
            | Self::JumpIf { target, .. }
            | Self::JumpIfNone { target, .. }
            | Self::JumpIfIs { target, .. }
            | Self::JumpIfCompare { target, .. }
            | Self::JumpIfCompareInt { target, .. }
            | Self::ForIter { target, .. }
            | Self::Yield { target, .. }
            | Self::Send { target, .. }
            | Self::Charge { target, .. } => *target = new,
            _ => unreachable!("only jumps are given targets"),
        }
    }

    /// Where the result of a call goes.
    pub fn destination(&self) -> Option<Register> {
        match *self {
            Self::Call { to, .. } | Self::CallSpread { to, .. } => Some(to),
            _ => None,
        }
    }
}

/// The distance in bytes from the operation after a jump to the one that it goes to.
#[derive(Clone, Copy)]
pub struct Target(i32);

impl Target {
    pub const NEXT: Self = Self(0);

    pub fn between(jump: usize, target: usize) -> Self {
        Self((target as i32 - jump as i32 - 1) * size_of::<Operation>() as i32)
    }
}

/// A place in a program. Only a frame of the program's code may hold one, as that keeps it alive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor(NonNull<Operation>);

impl Cursor {
    pub fn new(operations: &[Operation], index: usize) -> Self {
        assert!(index < operations.len());
        // SAFETY: the index was checked.
        Self(unsafe { NonNull::from(operations).cast().add(index) })
    }

    /// Reads back a cursor that was kept as a plain address.
    #[inline(always)]
    pub fn from_address(address: *const ()) -> Option<Self> {
        NonNull::new(address.cast_mut().cast()).map(Self)
    }

    #[inline(always)]
    pub fn address(self) -> *const () {
        self.0.as_ptr().cast()
    }

    #[inline(always)]
    pub fn operation<'a>(self) -> &'a Operation {
        // SAFETY: control never leaves a verified body, so neither does a cursor that follows it.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub fn following(self) -> Self {
        Self(opaque(self.jump(Target::between(0, 2)).0))
    }

    #[inline(always)]
    pub fn preceding(self) -> Self {
        self.jump(Target::between(0, 0))
    }

    /// Moves by a jump's distance. The place before the first operation can be named, but not read.
    #[inline(always)]
    pub fn jump(self, target: Target) -> Self {
        // SAFETY: a program is never that near to address zero.
        Self(unsafe {
            NonNull::new_unchecked(self.0.as_ptr().wrapping_byte_offset(target.0 as isize))
        })
    }
}

/// The same pointer, without its history. The optimiser would otherwise keep the old cursor and the
/// new one in a register each.
#[inline(always)]
#[allow(clippy::pointers_in_nomem_asm_block)]
fn opaque<T>(pointer: NonNull<T>) -> NonNull<T> {
    let mut pointer = pointer.as_ptr();
    // SAFETY: there are no instructions.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) pointer, options(pure, nomem, nostack, preserves_flags));
        NonNull::new_unchecked(pointer)
    }
}
