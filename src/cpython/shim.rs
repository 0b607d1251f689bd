//! Shims: real code objects that describe VM code to the host, and are never run.
//!
//! A shim has the names, flags and variables of its `Code`, its constants and source positions,
//! and an outline for bytecode. That is all that tracebacks, `f_lineno` and `f_locals` read.

use std::ffi::c_int;

use super::layout::{self, opcode};
use super::line_table::encode_positions;
use super::outline::{IDLE, Unit, Units};
use super::{
    Class, CodeUnit, Fallible, Field, Lazy, Object, Pointer, Ref, Str, Tuple, bytes, name, version,
};
use crate::bytecode::flags::code::HIDDEN;
use crate::bytecode::flags::variable::{CELL, FREE, LOCAL};
use crate::bytecode::{Body, Position};

/// What a shim says about its code.
pub struct ShimSource<'a> {
    pub name: &'a Str,
    pub qualname: &'a Str,
    pub filename: &'a Str,
    pub first_line: u32,
    pub flags: u32,
    /// Positional, positional-only and keyword-only parameters.
    pub parameter_counts: [u32; 3],
    pub names: &'a Tuple,
    pub variable_names: &'a Tuple,
    pub variable_kinds: &'a [u8],
}

impl ShimSource<'_> {
    /// Makes a real code object with this description, from the host's own instructions.
    pub fn build(&self, units: &[u8], constants: &Tuple, line_table: &[u8]) -> Fallible<Ref> {
        let variables = |kind: u8| {
            let all = self.variable_names.items().iter().zip(self.variable_kinds);
            let chosen = all.filter(|(_, kinds)| *kinds & kind != 0).map(|(name, _)| *name);
            Tuple::of(&chosen.collect::<Vec<_>>())
        };
        let locals = variables(LOCAL)?;
        let [positional, positional_only, keyword_only] = self.parameter_counts;
        let (free, cells) = (variables(FREE)?, variables(CELL)?);
        let (units, line_table, handlers) = (bytes(units)?, bytes(line_table)?, bytes(&[])?);
        // SAFETY: each object is of the class that is expected, and the names are all strings.
        unsafe {
            Ref::from_result(new_code(
                positional as c_int,
                positional_only as c_int,
                keyword_only as c_int,
                locals.items().len() as c_int,
                STACK_SIZE,
                self.flags as c_int,
                &units,
                constants,
                self.names,
                &locals,
                &free,
                &cells,
                self.filename,
                self.name,
                self.qualname,
                self.first_line as c_int,
                &line_table,
                &handlers,
            ))
        }
    }
}

const STACK_SIZE: c_int = 8;

#[allow(improper_ctypes)] // Objects are only passed by reference.
unsafe extern "C" {
    /// Unlike a call of the class, this runs no audit hook, which may be VM code in need of a shim.
    #[cfg_attr(Py_3_12, link_name = "PyUnstable_Code_NewWithPosOnlyArgs")]
    #[cfg_attr(not(Py_3_12), link_name = "PyCode_NewWithPosOnlyArgs")]
    fn new_code(
        positional: c_int,
        positional_only: c_int,
        keyword_only: c_int,
        local_count: c_int,
        stack_size: c_int,
        flags: c_int,
        units: &Object,
        constants: &Tuple,
        names: &Tuple,
        locals: &Tuple,
        free: &Tuple,
        cells: &Tuple,
        filename: &Str,
        name: &Str,
        qualname: &Str,
        first_line: c_int,
        line_table: &Object,
        handlers: &Object,
    ) -> Pointer;
}

pub struct Shim {
    code: Ref,
    /// The unit that stands for instruction 0.
    first: *const CodeUnit,
}

impl Shim {
    pub fn new(source: &ShimSource<'_>, body: &Body, constants: &Tuple) -> Fallible<Self> {
        let line_table = encode_positions(source.first_line as i32, body.positions.iter().copied());
        // The host may replace the items of the tuple that it is given.
        let constants = Tuple::of(constants.items())?;
        let units = match source.flags & HIDDEN {
            0 => Units::for_shim(body),
            _ => Units::for_hidden_shim(body),
        };
        let code = source.build(units.0.as_flattened(), &constants, &line_table)?;

        // The constructor has no way to say that a variable is hidden.
        // SAFETY: the kinds are an owned bytes object, replaced by one of the same length.
        let kinds =
            unsafe { &*code.as_ptr().byte_add(layout::CODE_VARIABLE_KINDS).cast::<Field>() };
        if kinds.get_or_none().length()? != source.variable_kinds.len() {
            return Err(super::raise!(ValueError, "code: variables are inconsistent"));
        }
        kinds.set(Some(bytes(source.variable_kinds)?));
        let first = code.as_ptr().wrapping_byte_add(layout::CODE_UNITS).cast::<CodeUnit>();
        let this = Self { code, first };
        if version::HAS_MONITORING {
            this.hide_caches(&units)?;
        }
        Ok(this)
    }

    /// While a tool listens to lines, the host gives none to a unit that it takes for an inline cache.
    /// So only `co_code`, which the host keeps once it has been read, has opcodes with caches.
    fn hide_caches(&self, units: &Units) -> Fallible {
        let mut hidden = units.with_caches().peekable();
        if hidden.peek().is_some() {
            self.code.attribute(name!("co_code"))?;
        }
        for index in hidden {
            // SAFETY: the code was made from these units, and nothing else has seen it yet.
            unsafe { self.unit(index as u32).cast::<Unit>().cast_mut().write(IDLE) }
        }
        Ok(())
    }

    pub fn code(&self) -> &Object {
        &self.code
    }

    /// The position that stands for an instruction.
    #[inline]
    pub fn unit(&self, index: u32) -> *const CodeUnit {
        self.first.wrapping_add(index as usize)
    }

    /// The instruction that a position stands for.
    #[inline]
    pub fn index(&self, unit: *const CodeUnit) -> u32 {
        (unit.addr().wrapping_sub(self.first.addr()) / size_of::<CodeUnit>()) as u32
    }

    /// The real code of a function that returns `None`.
    pub(super) fn empty() -> Fallible<&'static Object> {
        static EMPTY: Lazy = Lazy::new();
        let units = [opcode::RESUME, opcode::NOP, opcode::LOAD_CONST, opcode::RETURN_VALUE];
        EMPTY.get_or_make(|| Self::bare(&units.map(|unit| [unit, 0]))).map(|code| code.as_object())
    }

    /// Real code with these instructions, no variables, and `None` for its one constant.
    pub(super) fn bare(units: &[[u8; 2]]) -> Fallible<Ref> {
        let source = ShimSource {
            name: name!("<funcvm>"),
            qualname: name!("<funcvm>"),
            filename: name!("<funcvm>"),
            first_line: 1,
            flags: crate::bytecode::flags::code::OPTIMIZED,
            parameter_counts: [0; 3],
            names: Tuple::empty(),
            variable_names: Tuple::empty(),
            variable_kinds: &[],
        };
        let line = Position { line: 1, end_line: 1, ..Position::NONE };
        let line_table = encode_positions(1, std::iter::repeat_n(line, units.len()));
        source.build(units.as_flattened(), &*Tuple::of(&[super::none()])?, &line_table)
    }
}
