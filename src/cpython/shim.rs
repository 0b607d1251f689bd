//! Shims: real code objects that describe VM code to the host, and are never run.
//!
//! A shim has the names, flags and variables of its `Code`, and one idle instruction with the same
//! source position for each of ours. That is all that tracebacks, `f_lineno` and `f_locals` read.

use std::ffi::c_int;

use super::layout::{self, opcode};
use super::line_table::encode_positions;
use super::{
    Class, CodeUnit, Fallible, Field, Lazy, Object, Pointer, Ref, Str, Tuple, bytes, exception,
    name,
};
use crate::bytecode::flags::variable::{CELL, FREE, LOCAL};
use crate::bytecode::{Body, Opcode, Position};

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
    pub fn new(source: &ShimSource<'_>, body: &Body) -> Fallible<Self> {
        // Before 3.13 the host only looks inside a cell if it finds that MAKE_CELL has run.
        // It takes free variables for granted, even in a shim that was called.
        let mut units = Vec::new();
        let starts = |opcode| matches!(opcode, Opcode::Resume | Opcode::ReturnGenerator);
        let prologue = body.instructions.iter().take_while(|one| !starts(one.opcode));
        for one in prologue.clone() {
            let opcode = match one.opcode {
                Opcode::MakeCell => opcode::MAKE_CELL,
                Opcode::CopyFreeVars => opcode::COPY_FREE_VARS,
                _ => continue,
            };
            let [high @ .., low] = one.argument.to_be_bytes();
            let high = high.into_iter().skip_while(|&byte| byte == 0);
            units.extend(high.map(|byte| [opcode::EXTENDED_ARG, byte]));
            units.push([opcode, low]);
        }
        // A shim that is called ends here. The rest is unreachable, so the host refuses to set
        // `f_lineno`, which would move a frame from under the VM.
        units.extend([[opcode::LOAD_CONST, 0], [opcode::RAISE_VARARGS, 1]]);
        let shift = units.len();
        // The host hides a frame until it has passed RESUME, and so until its cells are in place.
        units.resize(shift + prologue.count(), [opcode::NOP, 0]);
        units.push([opcode::RESUME, 0]);
        units.resize(shift + body.instructions.len() + 1, [opcode::NOP, 0]);

        let none = std::iter::repeat(Position::NONE);
        let positions = none.clone().take(shift).chain(body.positions.iter().copied()).chain(none);
        let line_table = encode_positions(source.first_line as i32, positions.take(units.len()));
        let refusal = Tuple::of(&[exception!(NotImplementedError)])?;
        let code = source.build(units.as_flattened(), &refusal, &line_table)?;

        // The constructor has no way to say that a variable is hidden.
        // SAFETY: the kinds are an owned bytes object, replaced by one of the same length.
        let kinds =
            unsafe { &*code.as_ptr().byte_add(layout::CODE_VARIABLE_KINDS).cast::<Field>() };
        if kinds.get_or_none().length()? != source.variable_kinds.len() {
            return Err(super::raise!(ValueError, "code: variables are inconsistent"));
        }
        kinds.set(Some(bytes(source.variable_kinds)?));
        let first = code.as_ptr().wrapping_byte_add(layout::CODE_UNITS).cast::<CodeUnit>();
        Ok(Self { code, first: first.wrapping_add(shift) })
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
        let made = EMPTY.get_or_make(|| {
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
            let units = [opcode::RESUME, opcode::NOP, opcode::LOAD_CONST, opcode::RETURN_VALUE];
            let line = Position { line: 1, end_line: 1, ..Position::NONE };
            let line_table = encode_positions(1, [line; 4].into_iter());
            let constants = Tuple::of(&[super::none()])?;
            source.build(units.map(|unit| [unit, 0]).as_flattened(), &constants, &line_table)
        });
        made.map(|code| code.as_object())
    }
}
