//! `Code.replace`.

use crate::bytecode::Operand;
use crate::bytecode::flags::variable::{CELL, FREE, HIDDEN, LOCAL};
use crate::cpython::{Arguments, Class, Fallible, Object, Ref, Str, Tuple, raise};
use crate::runtime::arguments::{Signature, small_integer};
use crate::runtime::{Code, CodeParts};

const REPLACE: Signature<18> = Signature {
    function: "replace",
    names: [
        "co_argcount",
        "co_posonlyargcount",
        "co_kwonlyargcount",
        "co_nlocals",
        "co_stacksize",
        "co_flags",
        "co_firstlineno",
        "co_code",
        "co_consts",
        "co_names",
        "co_varnames",
        "co_freevars",
        "co_cellvars",
        "co_filename",
        "co_name",
        "co_qualname",
        "co_linetable",
        "co_exceptiontable",
    ],
    required: 0,
    positional: 0,
};

pub fn replace(code: &Code, arguments: Arguments<'_>) -> Fallible<Ref> {
    code.within_memory(|| replaced(code, arguments))
}

fn replaced(code: &Code, arguments: Arguments<'_>) -> Fallible<Ref> {
    let (mut parts, mut tables) = (code.parts.clone(), code.tables()?.clone());
    let [mut locals, mut cells, mut free] =
        [LOCAL, CELL, FREE].map(|kind| code.variables_of_kind(kind));
    let (mut local_count, mut renames) = (locals.len() as u32, false);
    for (index, value) in REPLACE.read(arguments)?.into_iter().enumerate() {
        let (name, Some(value)) = (REPLACE.names[index], value) else { continue };
        let text = || REPLACE.typed::<Str>(index, value, "str").map(Str::to_ref);
        let tuple = || REPLACE.typed::<Tuple>(index, value, "tuple");
        let number = || {
            u32::try_from(small_integer(value)?)
                .map_err(|_| raise!(ValueError, "{name} must be a positive integer"))
        };
        renames |= matches!(name, "co_varnames" | "co_cellvars" | "co_freevars");
        match name {
            "co_argcount" => parts.argument_count = number()?,
            "co_posonlyargcount" => parts.positional_only_count = number()?,
            "co_kwonlyargcount" => parts.keyword_only_count = number()?,
            "co_nlocals" => local_count = number()?,
            "co_stacksize" => parts.body.stack_size = number()?,
            "co_flags" => parts.flags = number()?,
            "co_firstlineno" => move_to_line(&mut parts, number()?),
            "co_consts" => tables.constants = Tuple::of(tuple()?.items())?,
            "co_names" => tables.names = tuple()?.to_ref(),
            "co_varnames" => locals = tuple()?.items().to_vec(),
            "co_freevars" => free = tuple()?.items().to_vec(),
            "co_cellvars" => cells = tuple()?.items().to_vec(),
            "co_filename" => parts.filename = text()?,
            "co_name" => parts.name = text()?,
            "co_qualname" => parts.qualname = text()?,
            _ => keep_host_format(code, name, value)?,
        }
    }
    if renames {
        set_variables(&mut parts, &locals, &cells, &free)?;
    }
    let replaced = Code::checked(parts, tables)?;
    if local_count as usize != locals.len() {
        return Err(raise!(ValueError, "code: co_nlocals != len(co_varnames)"));
    }
    keeps_kinds_in_use(code, &replaced).map(|()| replaced.erase())
}

/// The host's lines are relative to the first, so they all move with it.
fn move_to_line(parts: &mut CodeParts, first_line: u32) {
    let shift = first_line as i32 - parts.first_line as i32;
    parts.first_line = first_line;
    for position in parts.body.positions.iter_mut().filter(|at| at.has_line()) {
        position.line = position.line.saturating_add(shift);
        position.end_line = position.end_line.saturating_add(shift);
    }
}

/// The attributes in the host's own binary formats can only be given as they are.
fn keep_host_format(code: &Code, name: &str, value: &Object) -> Fallible {
    if code.attribute(&*Str::new(name)?)?.equals(value)? {
        return Ok(());
    }
    Err(raise!(
        ValueError,
        "code: {name} cannot be replaced, as funcvm does not run CPython's bytecode"
    ))
}

fn set_variables(
    parts: &mut CodeParts,
    locals: &[&Object],
    cells: &[&Object],
    free: &[&Object],
) -> Fallible {
    let hidden = |index| parts.variable_kinds.get(index).map_or(0, |kind| kind & HIDDEN);
    let mut kinds: Vec<u8> = (0..locals.len()).map(|index| LOCAL | hidden(index)).collect();
    let mut names = locals.to_vec();
    let locals = Tuple::of(locals)?;
    for &cell in cells {
        if locals.contains(cell)? {
            let index = locals.call_method(crate::cpython::name!("index"), &[cell])?;
            kinds[small_integer(&index)? as usize] |= CELL;
        } else {
            names.push(cell);
            kinds.push(CELL);
        }
    }
    names.extend(free);
    kinds.resize(names.len(), FREE);
    (parts.variable_names, parts.variable_kinds) = (Tuple::of(&names)?, kinds.into());
    Ok(())
}

/// Instructions refer to variables by number, and would take a value for a cell or the reverse.
fn keeps_kinds_in_use(old: &Code, new: &Code) -> Fallible {
    let instructions = old.parts.body.instructions.iter();
    let uses =
        instructions.filter(|each| matches!(each.opcode.operand(), Operand::Local | Operand::Cell));
    let kind = |code: &Code, index: u32| code.parts.variable_kinds[index as usize];
    match uses.map(|each| each.argument).find(|&index| kind(old, index) != kind(new, index)) {
        None => Ok(()),
        Some(index) => Err(raise!(
            ValueError,
            "code: the instructions need variable {index} ({:?}) to stay of the same kind",
            old.variable_name(index)
        )),
    }
}
