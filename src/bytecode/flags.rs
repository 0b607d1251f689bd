//! The bit flags of code objects, variables and instructions, with CPython's values.

/// The bits of `co_flags`.
pub mod code {
    pub const OPTIMIZED: u32 = 0x1;
    pub const NEWLOCALS: u32 = 0x2;
    pub const VARARGS: u32 = 0x4;
    pub const VARKEYWORDS: u32 = 0x8;
    pub const NESTED: u32 = 0x10;
    pub const GENERATOR: u32 = 0x20;
    pub const COROUTINE: u32 = 0x80;
    pub const ITERABLE_COROUTINE: u32 = 0x100;
    pub const ASYNC_GENERATOR: u32 = 0x200;
    pub const FUTURE_BARRY_AS_BDFL: u32 = 0x40_0000;
    pub const FUTURE_ANNOTATIONS: u32 = 0x100_0000;
    /// The flags of every future feature, also of those that change nothing.
    pub const FUTURES: u32 = 0x1fe_0000;
    /// Set from Python 3.14.
    pub const HAS_DOCSTRING: u32 = 0x400_0000;
    /// Set from Python 3.14.
    pub const METHOD: u32 = 0x800_0000;
    /// Ours: tracebacks, tools and `sys._getframe` pass over its frames.
    pub const HIDDEN: u32 = 0x2000_0000;
    /// Ours: it runs in place of the host's code, so its instructions are not steps.
    pub const UNCOUNTED: u32 = 0x4000_0000;
    /// Any of these makes a call return a suspended frame.
    pub const SUSPENDS: u32 = GENERATOR | COROUTINE | ASYNC_GENERATOR;
}

/// The bits of a variable's kind.
pub mod variable {
    /// Belongs to a comprehension inlined in a module or class body.
    pub const HIDDEN: u8 = 0x10;
    pub const LOCAL: u8 = 0x20;
    pub const CELL: u8 = 0x40;
    pub const FREE: u8 = 0x80;
}

/// The bits of `MAKE_FUNCTION`'s argument: what lies on the stack below the code.
///
/// The order from the bottom is defaults, keyword defaults, annotations or annotate, closure.
pub mod make_function {
    pub const DEFAULTS: u32 = 0x01;
    pub const KEYWORD_DEFAULTS: u32 = 0x02;
    pub const ANNOTATIONS: u32 = 0x04;
    pub const CLOSURE: u32 = 0x08;
    /// An `__annotate__` function, in the place of the annotations tuple.
    pub const ANNOTATE: u32 = 0x10;
    pub const ALL: u32 = 0x1f;
}

/// The bits of `FORMAT_VALUE`'s argument.
pub mod format_value {
    /// Selects no conversion (0), `str` (1), `repr` (2) or `ascii` (3).
    pub const CONVERSION: u32 = 0x3;
    pub const AS_STR: u32 = 1;
    pub const HAS_SPEC: u32 = 0x4;
}
