//! A frame that is not running as plain values: `(function, instruction, slots, namespace)`.
//!
//! `slots` maps the number of each slot that is in use to its value: first the variables, then the
//! stack from the bottom. `namespace` is that of a module's or a class's body, or else `None`.

use pyo3::prelude::*;

use super::{code_of, part};
use crate::bytecode::Opcode;
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::{Class, Dict, Fallible, Int, Object, Ref, Tuple, none, plain_list, raise};
use crate::runtime::{Frame, Function, NewFrame, Register};
use crate::vm;

/// Each value of the stack must be in its place, as it is at a yield or a pause.
pub fn capture(frame: Frame, instruction: u32) -> Fallible<Ref> {
    // Everything is read before the first allocation, as the collector may resume the frame.
    let slots = frame.variables().iter().chain(frame.stack());
    let values: Vec<_> =
        frame.code().within_memory(|| Ok(slots.map(|slot| slot.get()).collect()))?;
    let namespace = frame.host().locals.get().filter(|_| !frame.code().has_flag(OPTIMIZED));
    let (mut function, code) = (frame.function().to_ref(), frame.code().to_ref());
    if !function.has_code(&code) {
        let closure = function.closure.get();
        function = vm::new_function(code, &function.globals)?;
        function.closure.set(closure);
    }
    let slots = Dict::new()?;
    for (number, value) in (0..).zip(values) {
        value.map_or(Ok(()), |value| slots.set(&*Int::make(number)?, &value))?;
    }
    let (instruction, namespace) = (Int::make(instruction.into())?, namespace.as_deref());
    Tuple::of(&[&function, &instruction, &slots, namespace.unwrap_or(none())]).map(Ref::erase)
}

/// A new frame that stands at the saved instruction.
pub fn rebuild(saved: &Object) -> Fallible<NewFrame> {
    let &[function, instruction, slots, namespace] = part::<Tuple>(saved)?.items() else {
        return Err(raise!(ValueError, "a frame has four parts"));
    };
    let (function, slots) = (part::<Function>(function)?, part::<Dict>(slots)?);
    let code = function.code();
    let number = |object: &Object| Int::read(object).and_then(|value| u32::try_from(value).ok());
    let depths = code.stack_depths()?;
    let (instruction, depth) = number(instruction)
        .and_then(|index| Some((index, (*depths.get(index as usize)?)?)))
        .ok_or_else(|| raise!(ValueError, "the frame is at no instruction of its code"))?;
    // While a context manager is being entered, it is held above its exit method.
    let opcode = code.parts.body.instructions[instruction as usize].opcode;
    let is_entering = matches!(opcode, Opcode::BeforeWith | Opcode::BeforeAsyncWith);
    let in_use = 0..code.variable_count() as u32 + depth + u32::from(is_entering);
    let values = slots
        .entries()
        .map(|(slot, value)| Some((number(&slot).filter(|slot| in_use.contains(slot))?, value)));
    let values: Option<Vec<_>> = code.within_memory(|| Ok(values.collect()))?;
    let values = values.ok_or_else(|| raise!(ValueError, "the frame has a value out of place"))?;

    let frame = NewFrame::new(function.to_ref())?;
    for (slot, value) in values {
        frame.store(Register::new(slot), value);
    }
    frame.host().locals.set(namespace.unless_none().map(Object::owned));
    frame.set_instruction(instruction);
    Ok(frame)
}

/// The numbers of the slots whose values a frame at this instruction changes in place.
#[pyfunction]
pub fn frame_workspace(code: &Bound<'_, PyAny>, instruction: u32) -> PyResult<Ref> {
    let code = code_of(code)?;
    let stack =
        code.within_memory(|| Ok(code.parts.body.workspace_at(instruction).unwrap_or_default()))?;
    Ok(plain_list(stack.into_iter().map(|slot| code.variable_count() + slot as usize))?)
}
