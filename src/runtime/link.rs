//! Who waits for a frame, and what they will do with its result.

use super::Register;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// An instruction of the VM frame below.
    Caller(Continuation),
    /// The host, which called a function.
    HostCall,
    /// The host, which resumed a generator or coroutine.
    HostResume,
    /// Nobody: the frame itself waits, for a value to be sent to it.
    Suspended(Inbox),
}

/// How to finish the instruction that entered a frame, once that frame has a result.
///
/// It is data and not a native call that is waiting, so the caller can be paused or change form
/// meanwhile. Each register is the caller's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Continuation {
    /// A call: store the result here.
    Store(Register),
    /// A call that the host makes through C code, and so polls after, as of a callable object.
    PollAndStore(Register),
    /// A call of a class: `__init__` gives `None`, and the result is the instance that waits here.
    Construct(Register),
    /// A `for` loop: store the generator's item here, or leave the loop at its end. Or a call such
    /// as `next(generator)`, which raises `StopIteration` then.
    Iterate(Register),
    /// `yield from` or `await`: store an item here and pass it on, or the result and stop.
    Delegate(Register),
    /// An instruction that is no call, such as `a + b`. Its operands wait from this register up.
    Implicit(Purpose, Register),
}

/// What an instruction asked of a property or a special method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Any value, for the instruction to use or to drop.
    Value,
    /// The same, where an `AttributeError` is told what was being read.
    Attribute,
    /// An operator's result. After `NotImplemented`, these other methods are tried.
    Operator(Attempts),
    /// The truth of an object, from `__bool__`.
    Truth,
    /// The truth of an object, from `__len__`.
    Length,
    /// An iterator, from `__iter__`.
    Iterator,
    /// The next item, or a `StopIteration` that ends the loop.
    Item,
    /// Something to use in place of the first operand that is held, when the instruction runs again.
    Operand,
}

impl Purpose {
    /// Saved state holds these numbers, so none ever changes. Those below are an operator's attempts.
    const NUMBERED: [(u8, Self); 7] = [
        (16, Self::Value),
        (17, Self::Attribute),
        (18, Self::Truth),
        (19, Self::Length),
        (20, Self::Iterator),
        (21, Self::Item),
        (22, Self::Operand),
    ];

    pub fn number(self) -> u8 {
        match self {
            Self::Operator(attempts) => attempts.bits(),
            _ => {
                Self::NUMBERED.iter().find(|(_, one)| *one == self).map_or(0, |&(number, _)| number)
            }
        }
    }

    pub fn from_number(number: u8) -> Option<Self> {
        let found = Self::NUMBERED.iter().find(|(one, _)| *one == number);
        found.map(|&(_, purpose)| purpose).or(Attempts::from_bits(number).map(Self::Operator))
    }
}

bitflags::bitflags! {
    /// The methods that may give an operator's result, in the order in which they are tried.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Attempts: u8 {
        /// `left.__iadd__(right)`
        const IN_PLACE = 1;
        /// `right.__radd__(left)`, where the right operand's class is derived from the left's.
        const REFLECTED_FIRST = 2;
        /// `left.__add__(right)`
        const FORWARD = 4;
        /// `right.__radd__(left)`
        const REFLECTED = 8;
    }
}

/// What a suspended frame will do with the value that it is sent, and its own register for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed)]
pub struct Inbox(pub Wait, pub Register);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Keep,
    Discard,
    /// Send it on, to the iterator in the register below.
    Forward,
}

const _: () = assert!(size_of::<Link>() == 8);

impl Link {
    pub fn is_generator(self) -> bool {
        use Continuation::{Delegate, Iterate};
        matches!(
            self,
            Self::Caller(Iterate(_) | Delegate(_)) | Self::HostResume | Self::Suspended(..)
        )
    }
}
