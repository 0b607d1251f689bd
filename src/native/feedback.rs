//! Feedback: what one operation has been seen to work on.
//!
//! It keeps nothing alive. An address in it is only put into machine code, behind a guard that
//! proves it is still good: a class's version, or a code object's identity.

use std::rc::Weak;

use super::unit::Unit;
use crate::cpython::spots::{Spot, Values};
use crate::cpython::{Class, Definition, EntryHint, KnownBuiltin, Type};
use crate::runtime::Purpose;

bitflags::bitflags! {
    /// The kinds of value that an operand has had.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Kinds: u32 {
        /// Of one digit.
        const SMALL_INT = 1;
        /// Of two.
        const WIDE_INT = 1 << 1;
        const FLOAT = 1 << 2;
        const BOOL = 1 << 3;
        const NONE = 1 << 4;
        const STR = 1 << 5;
        const LIST = 1 << 6;
        const TUPLE = 1 << 7;
        const DICT = 1 << 8;
        const RANGE_ITERATOR = 1 << 9;
        const LIST_ITERATOR = 1 << 10;
        const TUPLE_ITERATOR = 1 << 11;
        const GENERATOR = 1 << 12;
        const COROUTINE = 1 << 13;
        const FUNCTION = 1 << 14;
        /// Of a mutable class, which may have special methods in VM code.
        const INSTANCE = 1 << 15;
        const OTHER = 1 << 16;
        const INT = Self::SMALL_INT.bits() | Self::WIDE_INT.bits();
        const NUMBER = Self::INT.bits() | Self::FLOAT.bits();
    }

    /// Other things that have happened.
    #[derive(Clone, Copy, Default, PartialEq)]
    pub struct Signs: u8 {
        /// The last reference to something other than a number was given up.
        const FREES = 1;
        /// An attribute was stored that had no value.
        const INSERTS = 1 << 1;
        const REPLACES = 1 << 2;
        /// A method was found that needs no `self`.
        const UNBOUND = 1 << 3;
        const BOUND_TO_OWNER = 1 << 4;
        const BOUND_TO_CLASS = 1 << 5;
        /// The items of `*` paired off with the parameters of a VM function.
        const FITS = 1 << 6;
    }
}

/// One run of an operation, or all of them together.
#[derive(Clone, Default, PartialEq)]
pub struct Seen {
    pub kinds: [Kinds; 2],
    pub signs: Signs,
    pub detail: Detail,
}

#[derive(Clone, Default)]
pub struct Feedback {
    pub seen: Seen,
    pub runs: u32,
    /// The runs that only the loop's general way could do.
    odd_runs: u32,
    /// It changes when anything is learnt that would change the machine code.
    pub revision: u32,
    /// How often its guards have kept failing with nothing to learn. Each time it bets on less.
    pub caution: u8,
}

#[derive(Clone, Default, PartialEq)]
pub enum Detail {
    #[default]
    Nothing,
    /// Where a global or a builtin is in its dict.
    Entry(EntryHint),
    Shapes(Vec<Shape>),
    Callee(Callee),
    /// The class of an iterator that is written in C.
    Class(StaticClass),
    /// `super()` has found this for an instance of a class with this version, after another class.
    Super {
        version: u32,
        start: usize,
        method: usize,
    },
    /// Those that a call with `*` has gone to.
    Functions(Vec<KnownFunction>),
    /// Too many different things.
    Varied,
}

/// Where the instances of one class, at one version, have an attribute.
#[derive(Clone, PartialEq)]
pub struct Shape {
    pub version: u32,
    pub place: Place,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    Value {
        values: Values,
        index: u8,
    },
    Slot {
        offset: u16,
    },
    /// The class has it. If the instances have values, it is not among so many keys.
    Inherited {
        found: Inherited,
        keys: Option<(Values, u8)>,
    },
    /// The instance has a dict, at this spot, and any values that it has are not in use. A store needs no entry.
    InDict {
        dict: Spot,
        values: Option<Values>,
        entry: Option<DictEntry>,
    },
    InModule(EntryHint),
    /// The instance is the class with this version.
    InClass {
        version: u32,
        found: Inherited,
    },
    /// It is `__class__`.
    OwnClass,
    /// It takes a search.
    Elsewhere,
}

/// What a class has along its MRO, by its address.
#[derive(Clone, Copy, PartialEq)]
pub enum Inherited {
    Method(usize),
    /// Unless it `is_fixed`, its own class could still gain a `__get__`.
    Value {
        value: usize,
        is_fixed: bool,
    },
    StaticMethod(usize),
    ClassMethod(usize),
}

#[derive(Clone, PartialEq)]
pub enum DictEntry {
    InTable(EntryHint),
    /// The dict has its class's shared keys, among which the name has this index.
    Shared(u8),
}

#[derive(Clone, PartialEq)]
pub struct Callee {
    /// Whether a call's first operand is the callable, and not NULL.
    pub has_receiver: bool,
    pub target: Target,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Identity {
    Builtin(Definition),
    Class(StaticClass),
}

/// A class that lives for ever.
#[derive(Clone, Copy)]
pub struct StaticClass(pub &'static Type);

impl PartialEq for StaticClass {
    fn eq(&self, other: &Self) -> bool {
        self.0.is(other.0)
    }
}

#[derive(Clone, PartialEq)]
pub enum Target {
    /// If they are all `exact`, the arguments pair off with the parameters of each.
    Functions {
        route: Route,
        all: Vec<KnownFunction>,
        are_exact: bool,
    },
    /// Many things, among which are VM functions whose parameters the arguments pair off with.
    AnyFunction,
    /// One that native code carries out with no escape.
    Builtin(KnownBuiltin, Definition),
    SquareRoot(Definition),
    /// A builtin that takes the items of its one argument.
    Consumer(Consumer, Identity),
    /// `range`, with small ints.
    Range,
    /// `type`, with one argument.
    TypeOf,
    /// Something written in C that runs no Python code for arguments of these classes.
    Pure(Identity, Vec<StaticClass>),
    /// Anything that is written in C. They have all been of this class, if it is given.
    Foreign(Option<StaticClass>),
    /// An instance of a class with this version, which is written in C, such as a `partial`.
    Opaque(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Consumer {
    Any,
    All,
    Sum,
    /// It takes all the items, and may compare or hash each before it takes the next.
    Comparing,
    /// It takes all the items before it looks at any.
    Storing,
}

/// How an operation gets to a VM function.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Direct,
    /// Through a bound method.
    Bound,
    /// It is the `__call__` of a class with this version.
    Callable {
        version: u32,
        function: usize,
    },
    /// It is the `__init__` of a class. The versions are the metaclass's and the class's.
    Construction {
        versions: [u32; 2],
        function: usize,
    },
    /// It is a special method of the first operand. The versions are of the operands' classes.
    Special {
        versions: [u32; 2],
        function: usize,
        purpose: Purpose,
    },
    /// It is the `__enter__` of a class with this version, whose `__exit__` is a VM function too.
    Context {
        version: u32,
        enter: usize,
        exit: usize,
    },
    /// The versions are of the classes that have had it. Any that are not needed repeat the first.
    Property {
        versions: [u32; MOST_SHAPES],
        property: usize,
    },
}

#[derive(Clone)]
pub struct KnownFunction {
    pub unit: Weak<Unit>,
    pub identity: u64,
    pub default_count: usize,
    /// For each keyword-only parameter, where its default is.
    pub keyword_defaults: Vec<Option<EntryHint>>,
}

impl PartialEq for KnownFunction {
    fn eq(&self, other: &Self) -> bool {
        (self.identity, self.default_count, &self.keyword_defaults)
            == (other.identity, other.default_count, &other.keyword_defaults)
    }
}

const MOST_SHAPES: usize = 4;
const MOST_FUNCTIONS: usize = 4;

impl Feedback {
    pub fn is_mostly_plain(&self) -> bool {
        self.odd_runs <= self.runs / 8
    }

    /// The property or special method that has been called, unless some operands had none.
    pub fn implicit_callee(&self) -> Option<(Route, &KnownFunction)> {
        let Detail::Callee(Callee { target: Target::Functions { route, all, .. }, .. }) =
            &self.seen.detail
        else {
            return None;
        };
        Some((*route, all.last()?)).filter(|_| self.seen.kinds[0] == Kinds::INSTANCE)
    }

    pub fn add(&mut self, seen: Seen, is_odd: bool) {
        let before = (self.runs > 0, self.is_mostly_plain(), self.seen.kinds, self.seen.signs);
        self.runs = self.runs.saturating_add(1);
        self.odd_runs = self.odd_runs.saturating_add(is_odd.into());
        self.seen.kinds = [0, 1].map(|index| self.seen.kinds[index] | seen.kinds[index]);
        self.seen.signs |= seen.signs;
        let has_changed = self.seen.detail.add(seen.detail)
            || before != (true, self.is_mostly_plain(), self.seen.kinds, self.seen.signs);
        self.revision = self.revision.wrapping_add(has_changed.into());
    }
}

impl Detail {
    /// Says whether that has changed anything.
    fn add(&mut self, new: Self) -> bool {
        *self = match (&mut *self, new) {
            (Self::Varied, _) | (_, Self::Nothing) => return false,
            (old, new) if *old == new => return false,
            (Self::Nothing, new) | (Self::Entry(_), new @ Self::Entry(_)) => new,
            (Self::Shapes(known), Self::Shapes(new)) => {
                if new.iter().all(|shape| known.contains(shape)) {
                    return false;
                }
                // Only the latest place in one class counts, unless it depends on the instance.
                known.retain(|old| {
                    matches!(
                        old.place,
                        Place::InClass { .. }
                            | Place::InModule(_)
                            | Place::InDict { .. }
                            | Place::Elsewhere
                    ) || new
                        .iter()
                        .any(|shape| matches!(shape.place, Place::InDict { .. } | Place::Elsewhere))
                        || new.iter().all(|shape| shape.version != old.version)
                });
                known.extend(new);
                if known.len() <= MOST_SHAPES {
                    return true;
                }
                Self::Varied
            }
            (Self::Functions(known), Self::Functions(new)) => {
                if new.iter().all(|function| known.contains(function)) {
                    return false;
                }
                known.extend(new);
                if known.len() <= MOST_SHAPES {
                    return true;
                }
                Self::Varied
            }
            (Self::Callee(old), Self::Callee(new)) if old.has_receiver == new.has_receiver => {
                match old.target.joined(new.target) {
                    Some(target) if target == old.target => return false,
                    Some(target) => Self::Callee(Callee { target, ..*old }),
                    None => Self::Varied,
                }
            }
            _ => Self::Varied,
        };
        true
    }
}

impl Target {
    /// One that covers both, if there is any.
    fn joined(&self, new: Self) -> Option<Self> {
        match (self, new) {
            (
                Self::Functions { route, all, are_exact },
                Self::Functions { route: other, all: new, are_exact: too },
            ) if *route == other => {
                let others =
                    all.iter().filter(|old| new.iter().all(|it| it.identity != old.identity));
                let is_known = new.iter().all(|it| all.contains(it));
                let all =
                    if is_known { all.clone() } else { others.chain(&new).cloned().collect() };
                let are_exact = *are_exact && too;
                match all.len() <= MOST_FUNCTIONS {
                    true => Some(Self::Functions { route: other, all, are_exact }),
                    false => are_exact.then_some(Self::AnyFunction),
                }
            }
            (
                Self::Functions { route: Route::Property { versions, property }, all, .. },
                Self::Functions {
                    route: Route::Property { versions: [new, ..], property: other },
                    all: same,
                    ..
                },
            ) if *property == other && *all == same => {
                let mut versions = *versions;
                if !versions.contains(&new) {
                    versions[(1..MOST_SHAPES).find(|&at| versions[at] == versions[0])?] = new;
                }
                let route = Route::Property { versions, property: other };
                Some(Self::Functions { route, all: same, are_exact: false })
            }
            (old, new) if old.has_exact_function() || new.has_exact_function() => {
                Some(Self::AnyFunction)
            }
            (old, new) if old.is_foreign() && new.is_foreign() => {
                Some(Self::Foreign(old.class().filter(|&class| Some(class) == new.class())))
            }
            _ => None,
        }
    }

    /// The class of a callable that is written in C, if it has always been the same.
    pub fn class(&self) -> Option<StaticClass> {
        match *self {
            Self::Functions { .. } | Self::AnyFunction | Self::Opaque(_) => None,
            Self::Foreign(class) => class,
            Self::Builtin(_, definition)
            | Self::SquareRoot(definition)
            | Self::Consumer(_, Identity::Builtin(definition))
            | Self::Pure(Identity::Builtin(definition), _) => Some(StaticClass(definition.class())),
            Self::Range | Self::TypeOf | Self::Consumer(..) | Self::Pure(..) => {
                Some(StaticClass(Type::class()))
            }
        }
    }

    fn has_exact_function(&self) -> bool {
        matches!(self, Self::AnyFunction | Self::Functions { are_exact: true, .. })
    }

    fn is_foreign(&self) -> bool {
        !matches!(self, Self::Functions { .. } | Self::AnyFunction)
    }
}
