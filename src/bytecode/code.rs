//! Everything that the compiler knows about one block of source.

use super::{Body, Constant, flags};
use crate::memory::drop_nested;

/// One slot of a frame.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub name: String,
    /// Bits of [`flags::variable`].
    pub kind: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeData {
    pub name: String,
    pub qualname: String,
    pub first_line: u32,
    /// Bits of [`flags::code`].
    pub flags: u32,
    /// Positional parameters, the positional-only ones included.
    pub argument_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    pub constants: Vec<Constant>,
    pub names: Vec<String>,
    /// Parameters, other locals, cells that are not locals, then free variables.
    pub variables: Vec<Variable>,
    pub body: Body,
}

impl CodeData {
    /// How many variables a call fills, `*args` and `**kwargs` included.
    pub fn parameter_count(&self) -> u32 {
        let starred = self.flags & (flags::code::VARARGS | flags::code::VARKEYWORDS);
        self.argument_count + self.keyword_only_count + starred.count_ones()
    }
}

// Code can be nested thousands deep.
impl Drop for CodeData {
    fn drop(&mut self) {
        drop_nested(std::mem::take(&mut self.constants));
    }
}
