//! The host's private layouts. `facts` lists each, for a test to hold against the host's headers.

use std::cell::Cell;
use std::mem::offset_of;

use super::version::by_version;
use super::{
    Dict, Field, Float, FrameObject, HostFrame, Int, Module, Object, RangeIterator,
    SequenceIterator, Str,
};

/// `eval_breaker` in the thread state; before 3.13, `ceval.eval_breaker` in the interpreter.
pub(super) const EVAL_BREAKER: usize = by_version([100, 368, 24, 24, 24]);
pub(super) const THREAD_INTERPRETER: usize = 16;
/// `current_frame`; before 3.13, `cframe`, which points to the struct that holds it.
pub(super) const THREAD_FRAME: usize = by_version([56, 56, 72, 72, 72]);
pub(super) const CFRAME_CURRENT: usize = by_version([8, 0, 0, 0, 0]);
pub(super) const THREAD_RECURSION_REMAINING: usize = by_version([32, 28, 44, 48, 52]);
/// Each of these three is only on some hosts.
pub(super) const THREAD_C_RECURSION_REMAINING: usize = by_version([0, 36, 52, 0, 0]);
pub(super) const THREAD_PROFILED_FRAME: usize = by_version([0, 0, 0, 0, 88]);
pub(super) const THREAD_PROFILED_SEQUENCE: usize = by_version([0, 0, 0, 0, 96]);
pub(super) const THREAD_EXCEPTION_STACK: usize = by_version([120, 104, 120, 120, 144]);
/// It comes after the thread's two ids, which are narrower on Windows.
pub(super) const THREAD_ORIGIN_DEPTH: usize =
    by_version([184, 168, 168, 168, 192]) + 2 * size_of::<std::ffi::c_ulong>();
pub(super) const THREAD_FIRST_ITERATION_HOOK: usize = THREAD_ORIGIN_DEPTH + 8;
pub(super) const THREAD_FINALIZER_HOOK: usize = THREAD_ORIGIN_DEPTH + 16;
pub(super) const THREAD_ID: usize = THREAD_ORIGIN_DEPTH + 40;
/// How many calls of tools are under way. The thread's profile and trace functions follow each other,
/// and then their two objects.
pub(super) const THREAD_TRACING: usize = by_version([44, 44, 60, 60, 64]);
pub(super) const THREAD_PROFILE_FUNCTION: usize = by_version([64, 64, 80, 80, 104]);
/// In the interpreter on 3.12, and later in the upper bits of the eval breaker.
pub(super) const MONITORING_VERSION: usize = 48;
/// From the interpreter's `monitors` to its `monitoring_callables`, which its tools' names follow.
pub(super) const MONITORS_TO_CALLBACKS: usize = 40;
pub(super) const CALLBACKS_PER_TOOL: usize = by_version([0, 17, 17, 19, 19]);
pub(super) const CODE_MONITORING: usize = by_version([0, 168, 176, 176, 176]);
pub(super) const CODE_VARIABLE_KINDS: usize = 104;
pub(super) const CODE_UNITS: usize = by_version([184, 192, 200, 208, 208]);
pub(super) const TYPE_SHARED_KEYS: usize = by_version([872, 880, 880, 880, 888]);
/// Offsets from an instance, to the words before its header.
pub(super) const MANAGED_DICT: isize = -24;
#[cfg(not(Py_3_13))]
pub(super) const MANAGED_VALUES: isize = by_version([-32, -24, 0, 0, 0]);

/// The host's numbers for the few instructions that shims and launchers are made of.
pub(super) mod opcode {
    use super::by_version;

    pub const NOP: u8 = by_version([9, 9, 30, 27, 25]);
    pub const RESUME: u8 = by_version([151, 151, 149, 128, 128]);
    pub const MAKE_CELL: u8 = by_version([135, 135, 94, 97, 96]);
    pub const EXTENDED_ARG: u8 = by_version([144, 144, 71, 69, 67]);
    pub const LOAD_CONST: u8 = by_version([100, 100, 83, 82, 81]);
    pub const LOAD_FAST: u8 = by_version([124, 124, 85, 84, 83]);
    pub const IMPORT_FROM: u8 = by_version([109, 109, 74, 72, 71]);
    #[cfg(not(Py_3_13))]
    pub const CALL_INTRINSIC_1: u8 = 173;
    /// On 3.11 it is `PREP_RERAISE_STAR`, which is the only such operation there.
    #[cfg(not(Py_3_13))]
    pub const CALL_INTRINSIC_2: u8 = if cfg!(Py_3_12) { 174 } else { 88 };
    pub const RAISE_VARARGS: u8 = by_version([130, 130, 101, 104, 103]);
    pub const RETURN_VALUE: u8 = by_version([83, 83, 36, 35, 33]);
    pub const STORE_GLOBAL: u8 = by_version([97, 97, 113, 115, 114]);
    pub const DELETE_GLOBAL: u8 = by_version([98, 98, 66, 64, 62]);
    pub const COPY_FREE_VARS: u8 = by_version([149, 149, 62, 60, 58]);
    pub const UNARY_INVERT: u8 = by_version([15, 15, 41, 40, 38]);
    pub const LOAD_GLOBAL: u8 = by_version([116, 116, 91, 92, 91]);
    /// 3.11 has none.
    pub const LOAD_FROM_DICT_OR_GLOBALS: u8 = by_version([255, 175, 90, 91, 90]);
    pub const LOAD_ATTR: u8 = by_version([106, 106, 82, 80, 79]);
    pub const STORE_SUBSCR: u8 = by_version([60, 60, 39, 38, 36]);
    pub const STORE_SLICE: u8 = by_version([0, 27, 38, 37, 35]);
    pub const YIELD_VALUE: u8 = by_version([86, 150, 118, 120, 119]);
    pub const RERAISE: u8 = by_version([119, 119, 102, 105, 104]);
    pub const JUMP_FORWARD: u8 = by_version([110, 110, 79, 77, 76]);
    #[cfg(not(Py_3_13))]
    pub const JUMP_BACKWARD: u8 = 140;
    pub const JUMP_BACKWARD_NO_INTERRUPT: u8 = by_version([134, 134, 78, 76, 75]);
    /// On 3.11 it is `POP_JUMP_FORWARD_IF_FALSE`.
    pub const POP_JUMP_IF_FALSE: u8 = by_version([114, 114, 97, 100, 99]);

    /// How many units of inline cache follow an instruction.
    pub fn cache_count(opcode: u8) -> usize {
        match opcode {
            LOAD_GLOBAL => by_version([5, 4, 4, 4, 4]),
            LOAD_ATTR => by_version([4, 9, 9, 9, 9]),
            RESUME => by_version([0, 0, 0, 0, 1]),
            STORE_SUBSCR => 1,
            POP_JUMP_IF_FALSE => by_version([0, 0, 1, 1, 1]),
            _ => 0,
        }
    }
}

/// The start of a `str`.
#[repr(C)]
pub(super) struct Text {
    header: [usize; 2],
    pub length: usize,
    pub hash: isize,
    pub state: u32,
}

impl Text {
    /// Two bits of the state.
    pub const INTERNED: u32 = 0b11;
    /// The text follows the header, a byte for each character.
    pub const COMPACT_ASCII: u32 = 0b110_0000;
    pub const ASCII_HEADER: usize = by_version([48, 40, 40, 40, 40]);
}

/// A dict's table. The indices follow it, then the entries.
#[repr(C)]
pub(super) struct DictKeys {
    references: isize,
    pub log2_size: u8,
    pub log2_index_bytes: u8,
    pub kind: u8,
    pub padding: u8,
    version: u32,
    pub usable: isize,
    pub count: isize,
}

/// An entry in a table whose keys are all strings.
#[repr(C)]
pub(super) struct NameEntry {
    pub key: *const Str,
    pub value: Field,
}

/// An entry in a table whose keys can be anything.
#[repr(C)]
pub(super) struct AnyEntry {
    pub hash: isize,
    pub key: *const Object,
    pub value: Field,
}

/// An instance's values, in the order of its class's shared keys.
#[repr(C)]
pub(super) struct DictValues {
    #[cfg(Py_3_13)]
    capacity: u8,
    #[cfg(Py_3_13)]
    size: Cell<u8>,
    #[cfg(Py_3_13)]
    embedded: u8,
    #[cfg(Py_3_13)]
    pub valid: Cell<u8>,
    first: [Field; 0],
}

impl DictValues {
    /// # Safety
    /// `index` must be that of a shared key.
    #[inline(always)]
    pub unsafe fn place(&self, index: usize) -> &Field {
        unsafe { &*self.first.as_ptr().add(index) }
    }

    /// All of them, full or not, on a host whose values are inline.
    #[inline(always)]
    pub fn places(&self) -> &[Field] {
        #[cfg(Py_3_13)]
        return unsafe { std::slice::from_raw_parts(self.first.as_ptr(), self.capacity.into()) };
        #[cfg(not(Py_3_13))]
        &[]
    }

    /// For inline values that have all been taken out.
    #[inline(always)]
    pub fn forget_order(&self) {
        #[cfg(Py_3_13)]
        self.size.set(0);
    }

    /// Appends to the order of insertion, which lies after the values, or before 3.13 below them.
    ///
    /// # Safety
    /// `index` must be that of a value that has just been filled.
    #[inline(always)]
    pub unsafe fn record_insertion(&self, index: u8) {
        let first = self.first.as_ptr();
        #[cfg(Py_3_13)]
        unsafe {
            let order = first.add(self.capacity.into()).cast::<Cell<u8>>();
            (*order.add(self.size.replace(self.size.get() + 1).into())).set(index);
        }
        #[cfg(not(Py_3_13))]
        unsafe {
            let size = first.cast::<Cell<u8>>().sub(2);
            (*size).set((*size).get() + 1);
            (*size.sub((*size).get().into())).set(index);
        }
    }
}

/// Each C expression that we rely on, with the value that we take it to have.
pub fn facts() -> Vec<(String, usize)> {
    let mut facts = Vec::new();
    let mut offset = |structure: &str, field: &str, offset: usize| {
        facts.push((format!("offsetof({structure}, {field})"), offset));
    };
    let thread = "PyThreadState";
    offset(thread, "interp", THREAD_INTERPRETER);
    offset(thread, "exc_info", THREAD_EXCEPTION_STACK);
    offset(thread, "coroutine_origin_tracking_depth", THREAD_ORIGIN_DEPTH);
    offset(thread, "async_gen_firstiter", THREAD_FIRST_ITERATION_HOOK);
    offset(thread, "async_gen_finalizer", THREAD_FINALIZER_HOOK);
    offset(thread, "id", THREAD_ID);
    let remaining = if cfg!(Py_3_12) { "py_recursion_remaining" } else { "recursion_remaining" };
    offset(thread, remaining, THREAD_RECURSION_REMAINING);
    if super::version::COUNTS_C_LEVELS {
        offset(thread, "c_recursion_remaining", THREAD_C_RECURSION_REMAINING);
    }
    if super::version::MARKS_PROFILED_FRAMES {
        offset(thread, "last_profiled_frame", THREAD_PROFILED_FRAME);
        offset(thread, "last_profiled_frame_seq", THREAD_PROFILED_SEQUENCE);
    }
    if cfg!(Py_3_13) {
        offset(thread, "eval_breaker", EVAL_BREAKER);
        offset(thread, "current_frame", THREAD_FRAME);
    } else {
        offset("PyInterpreterState", "ceval.eval_breaker", EVAL_BREAKER);
        offset(thread, "cframe", THREAD_FRAME);
        offset("_PyCFrame", "current_frame", CFRAME_CURRENT);
    }
    for (field, value) in HostFrame::offsets() {
        offset("_PyInterpreterFrame", field, value);
    }
    offset(thread, "tracing", THREAD_TRACING);
    let hooks = ["c_profilefunc", "c_tracefunc", "c_profileobj", "c_traceobj"];
    for (field, value) in hooks.into_iter().zip((THREAD_PROFILE_FUNCTION..).step_by(8)) {
        offset(thread, field, value);
    }
    if !cfg!(Py_3_12) {
        offset("_PyCFrame", "use_tracing", 0);
    } else if !cfg!(Py_3_13) {
        offset("PyInterpreterState", "monitoring_version", MONITORING_VERSION);
    }
    if super::version::HAS_MONITORING {
        offset("PyCodeObject", "_co_monitoring", CODE_MONITORING);
        offset("_PyCoMonitoringData", "local_monitors", 0);
    }
    offset("PyFrameObject", "f_lineno", offset_of!(FrameObject, line));
    offset("PyFrameObject", "f_trace_lines", offset_of!(FrameObject, traces_lines));
    offset("PyFrameObject", "f_trace_opcodes", offset_of!(FrameObject, traces_opcodes));
    offset("PyFrameObject", "f_back", offset_of!(FrameObject, back));
    offset("PyFrameObject", "f_frame", offset_of!(FrameObject, frame));
    offset("PyFrameObject", "_f_frame_data", offset_of!(FrameObject, storage));
    offset("PyCodeObject", "co_localspluskinds", CODE_VARIABLE_KINDS);
    offset("PyCodeObject", "co_code_adaptive", CODE_UNITS);
    offset("PyHeapTypeObject", "ht_cached_keys", TYPE_SHARED_KEYS);
    offset("PyModuleObject", "md_dict", offset_of!(Module, dict));
    offset("PyASCIIObject", "length", offset_of!(Text, length));
    offset("PyASCIIObject", "hash", offset_of!(Text, hash));
    offset("PyASCIIObject", "state", offset_of!(Text, state));
    offset("PyDictKeyEntry", "me_key", offset_of!(AnyEntry, key));
    offset("PyDictKeyEntry", "me_value", offset_of!(AnyEntry, value));
    offset("PyFloatObject", "ob_fval", offset_of!(Float, value));
    let digits = if cfg!(Py_3_12) { "long_value.ob_digit" } else { "ob_digit" };
    offset("PyLongObject", digits, offset_of!(Int, digit));
    offset("PyDictObject", "ma_used", offset_of!(Dict, used));
    if super::version::TAGS_DICTS {
        offset("PyDictObject", "ma_version_tag", offset_of!(Dict, tag));
    }
    offset("PyDictObject", "ma_keys", offset_of!(Dict, keys));
    offset("PyDictObject", "ma_values", offset_of!(Dict, values));
    offset("PyDictKeysObject", "dk_log2_size", offset_of!(DictKeys, log2_size));
    offset("PyDictKeysObject", "dk_log2_index_bytes", offset_of!(DictKeys, log2_index_bytes));
    offset("PyDictKeysObject", "dk_kind", offset_of!(DictKeys, kind));
    offset("PyDictKeysObject", "dk_usable", offset_of!(DictKeys, usable));
    offset("PyDictKeysObject", "dk_nentries", offset_of!(DictKeys, count));
    offset("PyDictKeysObject", "dk_indices", size_of::<DictKeys>());
    offset("PyDictValues", "values", offset_of!(DictValues, first));
    #[cfg(Py_3_13)]
    offset("PyDictValues", "valid", offset_of!(DictValues, valid));
    #[cfg(Py_3_13)]
    offset("PyDictValues", "capacity", offset_of!(DictValues, capacity));
    // The headers of 3.11 do not declare its iterators.
    if cfg!(Py_3_12) {
        offset("_PyRangeIterObject", "start", offset_of!(RangeIterator, start));
        offset("_PyRangeIterObject", "step", offset_of!(RangeIterator, step));
        offset("_PyRangeIterObject", "len", offset_of!(RangeIterator, length));
        for iterator in ["_PyListIterObject", "_PyTupleIterObject"] {
            offset(iterator, "it_index", offset_of!(SequenceIterator, index));
            offset(iterator, "it_seq", offset_of!(SequenceIterator, sequence));
        }
    }
    let constants = [
        ("PyLong_SHIFT", super::number::DIGIT_BITS as usize),
        ("_PY_NSMALLPOSINTS - 1", super::version::LARGEST_SHARED_INT as usize),
        ("sizeof(PyASCIIObject)", Text::ASCII_HEADER),
        ("NOP", opcode::NOP.into()),
        ("RESUME", opcode::RESUME.into()),
        ("MAKE_CELL", opcode::MAKE_CELL.into()),
        ("EXTENDED_ARG", opcode::EXTENDED_ARG.into()),
        ("LOAD_CONST", opcode::LOAD_CONST.into()),
        ("LOAD_FAST", opcode::LOAD_FAST.into()),
        ("IMPORT_FROM", opcode::IMPORT_FROM.into()),
        ("RAISE_VARARGS", opcode::RAISE_VARARGS.into()),
        ("RETURN_VALUE", opcode::RETURN_VALUE.into()),
        ("STORE_GLOBAL", opcode::STORE_GLOBAL.into()),
        ("DELETE_GLOBAL", opcode::DELETE_GLOBAL.into()),
        ("COPY_FREE_VARS", opcode::COPY_FREE_VARS.into()),
        ("UNARY_INVERT", opcode::UNARY_INVERT.into()),
        ("LOAD_GLOBAL", opcode::LOAD_GLOBAL.into()),
        ("LOAD_ATTR", opcode::LOAD_ATTR.into()),
        ("STORE_SUBSCR", opcode::STORE_SUBSCR.into()),
        ("YIELD_VALUE", opcode::YIELD_VALUE.into()),
        ("RERAISE", opcode::RERAISE.into()),
        ("JUMP_FORWARD", opcode::JUMP_FORWARD.into()),
        ("JUMP_BACKWARD_NO_INTERRUPT", opcode::JUMP_BACKWARD_NO_INTERRUPT.into()),
        ("sizeof(_PyLoadGlobalCache) / 2", opcode::cache_count(opcode::LOAD_GLOBAL)),
        (
            if cfg!(Py_3_12) {
                "sizeof(_PyLoadMethodCache) / 2"
            } else {
                "sizeof(_PyAttrCache) / 2"
            },
            opcode::cache_count(opcode::LOAD_ATTR),
        ),
    ];
    if cfg!(Py_3_12) {
        facts.push(("LOAD_FROM_DICT_OR_GLOBALS".into(), opcode::LOAD_FROM_DICT_OR_GLOBALS.into()));
    }
    if super::version::HAS_MONITORING {
        let mut distance = |from: &str, to: &str, value: usize| {
            let [from, to] =
                [from, to].map(|field| format!("offsetof(PyInterpreterState, {field})"));
            facts.push((format!("{to} - {from}"), value));
        };
        distance("monitors", "monitoring_callables", MONITORS_TO_CALLBACKS);
        distance("monitoring_callables", "monitoring_tool_names", 8 * 8 * CALLBACKS_PER_TOOL);
    }
    if cfg!(Py_3_12) {
        facts.push(("STORE_SLICE".to_owned(), opcode::STORE_SLICE.into()));
        facts.push(("POP_JUMP_IF_FALSE".to_owned(), opcode::POP_JUMP_IF_FALSE.into()));
    }
    facts.extend(constants.map(|(expression, value)| (expression.to_owned(), value)));
    facts
}
