//! Where the host keeps things, as data, for the code that generates machine code.

use std::mem::offset_of;

use pyo3::ffi;

use super::layout::{self, DictKeys, DictValues, Text};
use super::{
    CellObject, Dict, Float, HostFrame, Int, Method, Module, RangeIterator, SequenceIterator, Type,
    version,
};

/// A field: how far it is from the start of what has it, and how many bytes it takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Spot {
    pub name: &'static str,
    pub offset: i32,
    pub size: u8,
}

impl Spot {
    pub const fn new(name: &'static str, offset: usize, size: u8) -> Self {
        Self { name, offset: offset as i32, size }
    }

    pub const fn word(name: &'static str, offset: usize) -> Self {
        Self::new(name, offset, 8)
    }

    /// The word that comes so many after this one.
    pub const fn plus(self, words: usize) -> Self {
        Self { offset: self.offset + 8 * words as i32, ..self }
    }
}

pub const COUNT: Spot = Spot::new("count", 0, if version::HAS_IMMORTALS { 4 } else { 8 });
pub const CLASS: Spot = Spot::word("class", offset_of!(ffi::PyObject, ob_type));
pub const SIZE: Spot = Spot::word("size", offset_of!(ffi::PyVarObject, ob_size));
pub const VERSION: Spot = Spot::new("version", offset_of!(ffi::PyTypeObject, tp_version_tag), 4);
pub const FLAGS: Spot = Spot::new("flags", offset_of!(ffi::PyTypeObject, tp_flags), 4);
pub const IMMUTABLE: u32 = ffi::Py_TPFLAGS_IMMUTABLETYPE as u32;

pub const GETTER: Spot = Spot::word("__get__", offset_of!(ffi::PyTypeObject, tp_descr_get));
pub const SETTER: Spot = Spot::word("__set__", offset_of!(ffi::PyTypeObject, tp_descr_set));
pub const SHARED_KEYS: Spot = Spot::word("shared keys", layout::TYPE_SHARED_KEYS);

pub const INT_TAG: Spot = Spot::word("tag", offset_of!(Int, tag));
pub const DIGIT: Spot = Spot::new("digit", offset_of!(Int, digit), 4);
pub const FLOAT: Spot = Spot::word("value", offset_of!(Float, value));
pub const TEXT_LENGTH: Spot = Spot::word("length", offset_of!(Text, length));
pub const TUPLE_ITEM: Spot = Spot::word("item", offset_of!(ffi::PyTupleObject, ob_item));
pub const LIST_ITEMS: Spot = Spot::word("items", offset_of!(ffi::PyListObject, ob_item));
pub const LIST_ROOM: Spot = Spot::word("room", offset_of!(ffi::PyListObject, allocated));
/// At an address that has been worked out.
pub const ITEM: Spot = Spot::word("item", 0);
pub const CONTENTS: Spot = Spot::word("contents", offset_of!(CellObject, contents));
pub const METHOD_FUNCTION: Spot = Spot::word("function", offset_of!(Method, function));
pub const METHOD_RECEIVER: Spot = Spot::word("receiver", offset_of!(Method, receiver));
/// The getter of a property, or the function of a class method or a static method.
pub const WRAPPED: Spot = Spot::word("wrapped", size_of::<ffi::PyObject>());
pub const PROPERTY_SETTER: Spot = Spot { name: "setter", ..WRAPPED.plus(1) };
pub const MODULE_DICT: Spot = Spot::word("dict", offset_of!(Module, dict));
pub(super) const FUNCTION_DEFINITION: Spot =
    Spot::word("definition", offset_of!(ffi::PyCFunctionObject, m_ml));
pub(super) const METHOD_DEFINITION: Spot =
    Spot::word("definition", offset_of!(ffi::PyMethodDescrObject, d_method));

pub const DICT_LENGTH: Spot = Spot::word("length", offset_of!(Dict, used));
pub const DICT_TAG: Spot = Spot::word("tag", offset_of!(Dict, tag));
/// A bit for each watcher, which the host tells of every change.
pub const DICT_WATCHERS: Option<Spot> =
    if cfg!(Py_3_12) { Some(Spot { name: "watchers", size: 1, ..DICT_TAG }) } else { None };
pub const DICT_KEYS: Spot = Spot::word("keys", offset_of!(Dict, keys));
/// Null unless the keys are shared. Then the values are there, from `SHARED_VALUE` on.
pub const DICT_VALUES: Spot = Spot::word("values", offset_of!(Dict, values));
pub const SHARED_VALUE: Spot = Spot::word("value", size_of::<DictValues>());
/// Only the bits of `SHAPE_MASK` count.
pub const KEYS_SHAPE: Spot = Spot::new("shape", offset_of!(DictKeys, log2_size), 4);
pub const SHAPE_MASK: u32 = u32::from_ne_bytes([u8::MAX, 0, u8::MAX, 0]);
pub const KEY_COUNT: Spot = Spot::word("count", offset_of!(DictKeys, count));

pub const MANAGED_DICT: Spot = Spot::word("dict", layout::MANAGED_DICT as usize);

pub const RANGE_START: Spot = Spot::word("start", offset_of!(RangeIterator, start));
pub const RANGE_STEP: Spot = Spot::word("step", offset_of!(RangeIterator, step));
pub const RANGE_LENGTH: Spot = Spot::word("length", offset_of!(RangeIterator, length));
/// On a host that has it, the start and the length do not change.
pub const RANGE_INDEX: Option<Spot> =
    if cfg!(Py_3_12) { None } else { Some(Spot::word("index", size_of::<ffi::PyObject>())) };
pub const ITERATOR_INDEX: Spot = Spot::word("index", offset_of!(SequenceIterator, index));
pub const ITERATOR_SEQUENCE: Spot = Spot::word("sequence", offset_of!(SequenceIterator, sequence));

pub const PREVIOUS: Spot = Spot::word("previous", offset_of!(HostFrame, previous));
pub const STAND_IN: Spot = Spot::word("stand-in", offset_of!(HostFrame, stand_in));
pub const GLOBALS: Spot = Spot::word("globals", offset_of!(HostFrame, globals));
pub const BUILTINS: Spot = Spot::word("builtins", offset_of!(HostFrame, builtins));
pub const LOCALS: Spot = Spot::word("locals", offset_of!(HostFrame, locals));
pub const FRAME_OBJECT: Spot = Spot::word("object", offset_of!(HostFrame, object));
pub const POSITION: Spot = Spot::word("position", offset_of!(HostFrame, position));

pub const RECURSION_LEFT: Spot = Spot::new("recursion left", layout::THREAD_RECURSION_REMAINING, 4);
pub const PROFILED_FRAME: Option<Spot> = match version::MARKS_PROFILED_FRAMES {
    true => Some(Spot::word("profiled frame", layout::THREAD_PROFILED_FRAME)),
    false => None,
};
pub const HANDLED_STACK: Spot = Spot::word("handled", layout::THREAD_EXCEPTION_STACK);
pub const HANDLED_BELOW: Spot = Spot::word("below", size_of::<usize>());

/// The way from a thread to a field: each but the last is a pointer to follow.
pub type Path = &'static [Spot];

const INTERPRETER: Spot = Spot::word("interpreter", layout::THREAD_INTERPRETER);
const FRAME: Spot = Spot::word("frame", layout::THREAD_FRAME);
const BREAKER: Spot = Spot::new("eval breaker", layout::EVAL_BREAKER, 4);

pub const INNERMOST: Path = match version::THREAD_HOLDS_FRAME {
    true => &[FRAME],
    false => &[FRAME, Spot::word("current", layout::CFRAME_CURRENT)],
};
/// These two make up an [`Attention`](super::Attention).
pub const EVAL_BREAKER: Path =
    if version::THREAD_HOLDS_EVAL_BREAKER { &[BREAKER] } else { &[INTERPRETER, BREAKER] };
pub const TOOLS: Option<Path> = match (version::THREAD_HOLDS_EVAL_BREAKER, version::HAS_MONITORING)
{
    (true, _) => None,
    (_, true) => Some(&[INTERPRETER, Spot::new("tools", layout::MONITORING_VERSION, 4)]),
    _ => Some(&[FRAME, Spot::new("tools", 0, 1)]),
};

/// How to get from an instance to its values.
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code)] // Each host has one of the two.
pub enum Values {
    /// They lie in the instance, from `first` on, and are in use unless `valid` is zero.
    Inline { valid: Spot, first: Spot },
    /// A word leads to them, unless it is null. If it `is_tagged`, it is one less, and odd.
    Apart { pointer: Spot, is_tagged: bool },
}

impl Type {
    /// For a class whose instances keep attributes among their values.
    pub fn values(&self) -> Values {
        #[cfg(Py_3_13)]
        {
            let start = self.values_offset() as usize;
            let valid = Spot::new("valid", start + offset_of!(DictValues, valid), 1);
            Values::Inline { valid, first: Spot::word("value", start + size_of::<DictValues>()) }
        }
        #[cfg(not(Py_3_13))]
        {
            let offset = layout::MANAGED_VALUES as usize + size_of::<DictValues>();
            let is_tagged = version::TAGS_INSTANCE_VALUES;
            Values::Apart { pointer: Spot::word("values", offset), is_tagged }
        }
    }
}
