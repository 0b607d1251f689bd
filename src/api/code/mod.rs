//! The class of code objects.

mod equality;
mod replace;

use super::listing;
use super::readers::Reader;
use crate::bytecode::Instruction;
use crate::bytecode::flags::variable::{CELL, FREE, LOCAL};
use crate::bytecode::listing::span;
use crate::cpython::{
    Arguments, Class, ClassBuilder, Fallible, Int, Ref, Str, Tuple, Type, bytes, host_type, name,
    none, plain_list, stub, version,
};
use crate::runtime::Code;
use crate::runtime::arguments::{Signature, no_arguments, small_integer};
use crate::vm::{self, Form};

pub fn build_class() -> Fallible<&'static Type> {
    let number = |value: u32| Int::make(value.into());
    let doc = c"The static, read-only description of one block of source, compiled by funcvm.";
    super::saving::pickled(ClassBuilder::<Code>::new(Code::class(), c"code", doc))
        .passes_for(apparent_class)
        .repr(describe)
        .equality(equality::equals, equality::hash)
        .readonly(c"co_name", |code| Ok(code.parts.name.owned()))
        .readonly(c"co_qualname", |code| Ok(code.parts.qualname.owned()))
        .readonly(c"co_filename", |code| Ok(code.parts.filename.owned()))
        .readonly(c"co_firstlineno", move |code| number(code.parts.first_line))
        .readonly(c"co_flags", move |code| number(code.parts.flags))
        .readonly(c"co_argcount", move |code| number(code.parts.argument_count))
        .readonly(c"co_posonlyargcount", move |code| number(code.parts.positional_only_count))
        .readonly(c"co_kwonlyargcount", move |code| number(code.parts.keyword_only_count))
        .readonly(c"co_nlocals", move |code| number(code.variables_of_kind(LOCAL).len() as u32))
        .readonly(c"co_stacksize", move |code| number(code.parts.body.stack_size))
        .readonly(c"co_consts", |code| Ok(code.tables()?.constants.owned()))
        .readonly(c"co_names", |code| Ok(code.tables()?.names.owned()))
        .getter(c"co_varnames", |code| variables(code, LOCAL))
        .getter(c"co_cellvars", |code| variables(code, CELL))
        .getter(c"co_freevars", |code| variables(code, FREE))
        .getter(c"co_code", outline)
        .getter(c"_co_code_adaptive", outline)
        .readonly(c"co_linetable", |code| {
            code.within_memory(|| stub::line_table(&code.parts.body, code.parts.first_line))
        })
        .readonly(c"co_exceptiontable", |_| bytes(&[]))
        .when(version::HAS_LNOTAB, |class| class.getter(c"co_lnotab", old_line_table))
        .method(
            c"_varname_from_oparg",
            c"_varname_from_oparg($self, /, oparg)\n--\n\n",
            variable_name,
        )
        .method(
            c"co_lines",
            c"co_lines($self, /)\n--\n\nEach range of offsets, with its line.",
            lines,
        )
        .method(
            c"co_positions",
            c"co_positions($self, /)\n--\n\nThe span of source of each instruction.",
            positions,
        )
        .method(
            c"replace",
            c"replace($self, /, **changes)\n--\n\nA copy with some attributes changed.",
            replace::replace,
        )
        .when(version::HAS_REPLACE_PROTOCOL, |class| {
            let doc = c"__replace__($self, /, **changes)\n--\n\nThe same as replace().";
            class.method(c"__replace__", doc, replace::replace)
        })
        .method(c"__copy__", c"__copy__($self, /)\n--\n\n", |code, _| Ok(code.owned()))
        .method(
            c"__deepcopy__",
            c"__deepcopy__($self, memo, /)\n--\n\n",
            |code, _| Ok(code.owned()),
        )
        .getter(c"_variable_names", |code| Ok(code.parts.variable_names.owned()))
        .method(c"_instructions", c"_instructions($self, /)\n--\n\n", |code, _| {
            listing::instructions(&code.parts.body)
        })
        .method(c"_handlers", c"_handlers($self, /)\n--\n\n", |code, _| {
            listing::handlers(&code.parts.body)
        })
        .method(c"_operations", c"_operations($self, metered, /)\n--\n\n", |code, arguments| {
            let is_metered = arguments.values.first().map_or(Ok(false), |flag| flag.is_true())?;
            let form = if is_metered { Form::Metered } else { Form::Plain };
            Str::new(&code.within_memory(|| vm::listing(code, form))?).map(Ref::erase)
        })
        .finish()
}

fn apparent_class() -> &'static Type {
    if Reader::current() == Some(Reader::Copy) { Code::class() } else { host_type!(PyCode_Type) }
}

fn describe(code: &Code) -> Fallible<Ref> {
    let parts = &code.parts;
    let line = if parts.first_line == 0 { -1 } else { i64::from(parts.first_line) };
    Str::concatenate(&[
        name!("<code object "),
        &parts.name,
        &*Str::new(&format!(" at {:p}, file \"", code.as_ptr()))?,
        &parts.filename,
        &*Str::new(&format!("\", line {line}>"))?,
    ])
}

fn variables(code: &Code, kind: u8) -> Fallible<Ref> {
    Tuple::of(&code.variables_of_kind(kind)).map(Ref::erase)
}

fn outline(code: &Code) -> Fallible<Ref> {
    code.within_memory(|| stub::outline(&code.parts.body, code.variable_count()))
}

fn old_line_table(code: &Code) -> Fallible<Ref> {
    code.shim()?.code().attribute(name!("co_lnotab"))
}

/// The host's `dis` names variables through this, and so prints the outline's notice.
fn variable_name(code: &Code, arguments: Arguments<'_>) -> Fallible<Ref> {
    const SIGNATURE: Signature<1> =
        Signature { function: "_varname_from_oparg", names: ["oparg"], required: 1, positional: 1 };
    let [index] = SIGNATURE.read(arguments)?.map(|index| index.unwrap_or(none()));
    if small_integer(index)? as usize == code.variable_count() {
        return Ok(name!("this is not the bytecode that runs: see that with funcvm.dis").owned());
    }
    code.parts.variable_names.item(index)
}

fn lines(code: &Code, arguments: Arguments<'_>) -> Fallible<Ref> {
    no_arguments(code, "co_lines", arguments)?;
    let positions = &code.parts.body.positions;
    let runs =
        positions.chunk_by(|left, right| version::MERGES_LINE_RANGES && left.line == right.line);
    let mut end = 0;
    let ranges = runs.map(|run| {
        let start = end;
        end += run.len() as u32 * Instruction::SIZE;
        (start, end, run[0].has_line().then_some(run[0].line))
    });
    plain_list(ranges)?.iterate()
}

fn positions(code: &Code, arguments: Arguments<'_>) -> Fallible<Ref> {
    no_arguments(code, "co_positions", arguments)?;
    let spans = code.parts.body.positions.iter().map(span);
    plain_list(spans)?.iterate()
}
