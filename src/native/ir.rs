//! The IR: blocks of typed nodes, each of which is the one definition of a value.
//!
//! It is close to the machine, but knows of references, of numbers in and out of their objects, and
//! of guards. A node with an exit is a guard: it goes back to the loop unless its bet holds.

use std::rc::Rc;

use smallvec::SmallVec;

use super::exits::Snapshot;
use super::helpers::{Effect, Helper};
use crate::cpython::spots::Spot;
use crate::runtime::Link;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ExitId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The address of a Python object, or null.
    Object,
    /// Any other address, or a count.
    Word,
    /// A Python int that fits in 64 bits, with no object.
    Int,
    Float,
    Truth,
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// It is in no block. Listings show the label, if it has one, in place of the bits.
    Constant(i64, &'static str),
    /// What the loop gave to the native code, and the frame that it runs. They are in no block.
    Context,
    Frame,
    /// Each jump to its block gives it a value.
    Parameter,
    StackPointer,

    /// `(base)`
    Load(Spot),
    /// A load of what a release, or a store at another offset, may change. It is never reused.
    LoadAfresh(Spot),
    /// `(base, value)`
    Store(Spot),
    /// With an exit, it leaves if the result does not fit.
    Compute(Computation),
    Compare(Relation),
    /// Whether an int's size is below two to this power.
    Fits(u8),
    /// `(truth, if true, if false)`
    Select,
    /// `(truth)`
    Guard,

    /// The number in an object, which must be of the node's type. Only a wide int may have two digits.
    Unbox {
        is_wide: bool,
    },
    /// A new reference to an object with a number in it.
    Box,
    /// `(base, old, number)`: replaces a reference with one to a number, and gives that object. If
    /// nothing else has the old one, it is reused. Leaves unless giving it up is harmless.
    Overwrite(Spot),
    Retain,
    /// Gives up a reference. Unless it `escapes`, that is known to be harmless.
    Release {
        may_be_null: bool,
        escapes: bool,
    },
    /// Leaves unless giving up a reference to each operand is harmless.
    MayRelease,
    /// As `MayRelease`, with one more operand: an object that is being stored in, and must survive.
    MayReleaseAfterStore,

    /// The address of an array of its operands, which is good until the next node that has an exit.
    LineUp,
    Call(Helper),
    /// `(native code, frame)`: runs a new frame, and gives the status.
    Enter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Computation {
    Add,
    Subtract,
    Multiply,
    /// For ints these two round towards zero.
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Negate,
    Absolute,
    SquareRoot,
    ToFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    /// Less, where a negative number counts as huge.
    Below,
}

pub struct Node {
    pub kind: Kind,
    pub result: Type,
    pub operands: SmallVec<[Value; 4]>,
    pub exit: Option<ExitId>,
}

#[derive(Default)]
pub struct Block {
    pub parameters: Vec<Value>,
    pub body: Vec<Value>,
    pub end: End,
    /// Whether the loop or a jump back can arrive here, so that nothing is known.
    pub is_entry: bool,
    /// Whether it heads the loop of an inlined generator, where nothing is known either.
    pub is_inner_loop: bool,
    pub is_cold: bool,
}

#[derive(Clone, Default)]
pub enum End {
    /// While it is being built.
    #[default]
    Open,
    Jump(BlockId, Vec<Value>),
    Branch(Value, BlockId, BlockId),
    Exit(ExitId),
    /// With a status.
    Return(Value),
}

pub struct Exit {
    pub snapshot: Snapshot,
    /// One for each of the snapshot's words.
    pub values: Vec<Value>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    /// The blocks in use. Each comes after all that jump to it, but for jumps back.
    pub order: Vec<BlockId>,
    pub exits: Vec<Exit>,
    /// The numbers of the operations at which the loop can come in, with their blocks.
    pub entries: Vec<(u32, BlockId)>,
    /// The links that the code reads. They must stay where they are while it is in use.
    pub links: Vec<Rc<Link>>,
    pub inlined: u64,
    /// Whether enough of it does better than the loop would.
    pub is_worth_compiling: bool,
}

impl Kind {
    /// Whether it can go if its value is not used. An exit is no effect: the bet was for the value.
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Self::Load(_)
                | Self::Compute(_)
                | Self::Compare(_)
                | Self::Fits(_)
                | Self::Select
                | Self::StackPointer
        )
    }

    pub fn escapes(self) -> bool {
        matches!(
            self,
            Self::Enter
                | Self::Release { escapes: true, .. }
                | Self::Call(Helper { effect: Effect::Escapes, .. })
        )
    }
}

impl End {
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match *self {
            Self::Jump(to, _) => [to].into_iter().collect(),
            Self::Branch(_, then, otherwise) => [then, otherwise].into(),
            _ => SmallVec::new(),
        }
    }

    pub fn operands(&mut self) -> &mut [Value] {
        match self {
            Self::Jump(_, arguments) => arguments,
            Self::Branch(value, ..) | Self::Return(value) => std::slice::from_mut(value),
            Self::Open | Self::Exit(_) => &mut [],
        }
    }
}

impl Graph {
    /// Makes a node that is in no block yet.
    pub fn add(
        &mut self,
        kind: Kind,
        result: Type,
        operands: &[Value],
        exit: Option<ExitId>,
    ) -> Value {
        self.nodes.push(Node { kind, result, operands: operands.into(), exit });
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        if let Kind::Constant(bits, _) = self[value].kind { Some(bits) } else { None }
    }
}

macro_rules! indexed {
    ($($id:ty => $field:ident: $item:ty;)*) => {$(
        impl std::ops::Index<$id> for Graph {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }

        impl std::ops::IndexMut<$id> for Graph {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0 as usize]
            }
        }
    )*};
}

indexed! {
    Value => nodes: Node;
    BlockId => blocks: Block;
    ExitId => exits: Exit;
}
