//! Operations: what the loop runs. They work on a frame's registers, where bytecode has a stack.
//!
//! The instructions that run most have an operation of their own, which names its operands and the
//! register for its result. All the others run as `Action::Stack`.

use std::cell::Cell;
use std::num::NonZeroU32;

use super::listing::{Fields, Listed};
use super::{Edge, Target};
use crate::bytecode::BinaryOperator;
use crate::cpython::{Attention, CodeUnit, EntryHint, Event, Object, Str};
use crate::runtime::{Code, Link, Register, Source};
use crate::vm::fast::{
    AttributeSite, BuiltinSite, KnownInt, SuperSite, Test, UnaryOperator, UnpackSite,
};
use crate::vm::gates::NativeCode;
use crate::vm::handlers::stack::Handler;
use crate::vm::transfer::{CallSite, ContextProtocol, SpreadSite};

pub struct Operation {
    pub action: Action,
    /// The instruction that the frame is at meanwhile.
    pub position: *const CodeUnit,
}

impl Operation {
    /// The index of the instruction that it stands for, in the code that it was made from.
    pub fn instruction(&self, code: &Code) -> usize {
        code.shim().map_or(0, |shim| shim.index(self.position)) as usize
    }
}

const _: () = assert!(size_of::<Operation>() <= 32);

/// Declares the operations once, for both the enum and its listing.
macro_rules! actions {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* })*) => {
        /// The `'static` borrows are of the code's names and constants, and the code owns this too.
        #[repr(u8)]
        pub enum Action {
            $($(#[$doc])* $name { $($field: $kind),* },)*
        }

        impl Action {
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => stringify!($name),)*
                }
            }

            pub(super) fn list(&self, fields: &mut Fields<'_>) {
                match self {
                    $(Self::$name { $($field),* } => {
                        $($field.list(stringify!($field), fields);)*
                    })*
                }
            }
        }
    };
}

actions! {
    /// Any instruction without an operation of its own, on a stack that ends below `top`.
    Stack { top: Register, argument: u32, handler: Handler }

    /// Copies into a free place on the stack.
    Load { to: Register, from: Register }
    LoadChecked { to: Register, variable: Register }
    LoadConstant { to: Register, value: &'static Object }
    Store { to: Register, from: Source }
    Clear { register: Register }
    Swap { first: Register, second: Register }

    LoadGlobal { to: Register, name: &'static Str, hint: EntryHint }
    /// A global name that is likely to be found among the builtins.
    LoadBuiltin { to: Register, site: Box<BuiltinSite> }
    MakeCell { variable: Register }
    CopyFreeVariables { first: Register, count: u32 }
    LoadCell { to: Register, cell: Register }
    StoreCell { cell: Register, from: Source }

    Add { operands: Binary }
    Subtract { operands: Binary }
    Multiply { operands: Binary }
    TrueDivide { operands: Binary }
    FloorDivide { operands: Binary }
    Remainder { operands: Binary }
    /// Any other operator.
    Binary { operands: Binary }
    AddInt { operands: Binary<KnownInt> }
    SubtractInt { operands: Binary<KnownInt> }
    MultiplyInt { operands: Binary<KnownInt> }
    FloorDivideInt { operands: Binary<KnownInt> }
    RemainderInt { operands: Binary<KnownInt> }
    BinaryInt { operands: Binary<KnownInt> }
    Unary { operator: UnaryOperator, to: Register, value: Source }
    Not { to: Register, value: Source }
    Compare { test: Test, to: Register, left: Source, right: Source }
    Is { negate: bool, to: Register, left: Source, right: Source }
    Contains { negate: bool, to: Register, item: Source, container: Source }

    LoadAttribute { site: AttributeSite, to: Register, owner: Source }
    /// Leaves a method and its `self`, or NULL and a callable, in `to` and the register after it.
    LoadMethod { site: AttributeSite, to: Register, owner: Source }
    LoadSuperAttribute { base: Register, site: Box<SuperSite> }
    StoreAttribute { site: AttributeSite, owner: Source, value: Source }
    LoadItem { to: Register, container: Source, key: Source }
    LoadItemAt { to: Register, container: Source, key: KnownInt }
    LoadSlice { to: Register, operands: [Source; 3] }
    StoreItem { container: Source, key: Source, value: Source }
    BuildTuple { to: Register, items: Box<[Source]> }
    BuildList { to: Register, items: Box<[Source]> }
    Unpack { sequence: Source, site: Box<UnpackSite> }
    ListAppend { list: Register, item: Source }

    Jump { target: Target }
    /// A jump back, which polls.
    Loop { target: Target }
    JumpIf { when: bool, value: Source, target: Target }
    JumpIfNone { when: bool, value: Source, target: Target }
    JumpIfIs { when: bool, left: Source, right: Source, target: Target }
    JumpIfContains { when: bool, item: Source, container: Source, target: Target }
    JumpIfCompare { test: Test, left: Source, right: Source, target: Target }
    JumpIfCompareInt { test: Test, left: Source, right: KnownInt, target: Target }
    /// Goes to `body` with the next item, or else to `target`. At the end of a loop it also stands
    /// for the instruction that jumps back, its `edge`, and polls there.
    ForIter { to: Register, iterator: Register, body: Target, target: Target, edge: Option<NonZeroU32> }

    /// `first` holds a method or NULL, and `second` is `self` or the callable.
    Call { to: Register, first: Register, second: Source, site: Box<CallSite> }
    CallSpread { to: Register, site: Box<SpreadSite> }
    Return { value: Source }
    /// Replaces the manager with its exit method, and puts the result of entering it above that.
    EnterContext { protocol: ContextProtocol, manager: Register }
    /// Gives the exception below `to` to the exit method.
    ExitContext { to: Register }

    /// `link` is how the frame will wait.
    ReturnGenerator { link: Link }
    /// The frame will go on at `target`.
    Yield { link: Link, value: Source, target: Target }
    /// Sends `value` to the iterator below it, and jumps if that has finished.
    Send { value: Register, target: Target }
    /// A generator's return.
    Finish { value: Source }

    /// Pays for a block's instructions, or else jumps to the copy that pays for them one by one.
    Charge { steps: u32, target: Target }
    /// Pays for one instruction.
    Step {}
    /// Comes before a `Stack`, whose work a call of VM code may do instead. Any result goes to `to`.
    Intercept { top: Register, to: Option<Register> }
    /// A metered `RESUME`. The plain form needs none, as a frame with work pending starts watched.
    Poll {}

    /// Tells tools of the instruction that the next operation carries out. It and `Arrive` do nothing
    /// while the thread's attention is what it was when they last found nobody to tell.
    Report { event: Event, quiet: Cell<Attention> }
    /// Tells tools of an edge from the instruction `from`, and goes to its end.
    Arrive { edge: Edge, from: u32, target: Target, quiet: Cell<Attention> }

    /// Goes on in machine code, if there is some with an `entry` here. Otherwise it lets the
    /// `watcher` see the operands of the next operation.
    Gate { entry: Cell<u32>, code: Cell<Option<NativeCode>>, watcher: Cell<*const ()> }
}

#[derive(Clone, Copy)]
pub struct Binary<Right = Source> {
    pub operator: BinaryOperator,
    pub to: Register,
    pub left: Source,
    pub right: Right,
}

macro_rules! target_of {
    ($action:expr) => {
        match $action {
            Self::Jump { target }
            | Self::Loop { target }
            | Self::JumpIf { target, .. }
            | Self::JumpIfNone { target, .. }
            | Self::JumpIfIs { target, .. }
            | Self::JumpIfContains { target, .. }
            | Self::JumpIfCompare { target, .. }
            | Self::JumpIfCompareInt { target, .. }
            | Self::ForIter { target, .. }
            | Self::Yield { target, .. }
            | Self::Send { target, .. }
            | Self::Arrive { target, .. }
            | Self::Charge { target, .. } => Some(target),
            _ => None,
        }
    };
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
        *self.target_mut().expect("only jumps are given targets") = new;
    }

    /// For a program that is about to have twice as many operations.
    pub(super) fn double_distances(&mut self) {
        if let Self::ForIter { body, .. } = self {
            *body = body.doubled();
        }
        if let Some(target) = self.target_mut() {
            *target = target.doubled();
        }
    }

    fn target_mut(&mut self) -> Option<&mut Target> {
        target_of!(self)
    }

    /// Where any jump goes.
    pub fn jump(&self) -> Option<Target> {
        target_of!(self).copied()
    }

    /// Whether it takes its frame off the thread.
    pub fn leaves_frame(&self) -> bool {
        matches!(
            self,
            Self::Return { .. }
                | Self::ReturnGenerator { .. }
                | Self::Yield { .. }
                | Self::Finish { .. }
        )
    }

    /// The same, or whether a frame that it enters may do so, by yielding through it.
    pub fn may_leave_frame(&self) -> bool {
        self.leaves_frame() || matches!(self, Self::Send { .. })
    }

    /// The operator of an arithmetic operation, and where its result goes.
    pub fn arithmetic(&self) -> Option<(BinaryOperator, Register)> {
        match *self {
            Self::Add { operands }
            | Self::Subtract { operands }
            | Self::Multiply { operands }
            | Self::TrueDivide { operands }
            | Self::FloorDivide { operands }
            | Self::Remainder { operands }
            | Self::Binary { operands } => Some((operands.operator, operands.to)),
            Self::AddInt { operands }
            | Self::SubtractInt { operands }
            | Self::MultiplyInt { operands }
            | Self::FloorDivideInt { operands }
            | Self::RemainderInt { operands }
            | Self::BinaryInt { operands } => Some((operands.operator, operands.to)),
            _ => None,
        }
    }

    /// Where an operation that can enter a frame stores the value that it gets from there.
    #[inline]
    pub fn destination(&self) -> Option<Register> {
        match *self {
            Self::Call { to, .. }
            | Self::CallSpread { to, .. }
            | Self::Unary { to, .. }
            | Self::Compare { to, .. }
            | Self::LoadAttribute { to, .. }
            | Self::LoadItem { to, .. }
            | Self::LoadItemAt { to, .. }
            | Self::LoadSlice { to, .. }
            | Self::ForIter { to, .. }
            | Self::Send { value: to, .. }
            | Self::ExitContext { to } => Some(to),
            Self::Intercept { to, .. } => to,
            Self::LoadMethod { to: below, .. } | Self::EnterContext { manager: below, .. } => {
                Some(below.plus(1))
            }
            _ => self.arithmetic().map(|(_, to)| to),
        }
    }
}
