//! Variables that are found by name, and the errors for those that have no value.

use crate::bytecode::flags::variable;
use crate::cpython::services::is_lazy_import;
use crate::cpython::{
    CellObject, Dict, Fallible, Object, Raised, Ref, Str, exception, name, raise, services,
};
use crate::runtime::Frame;
use crate::vm::handlers::stack::Stack;

/// The error for a local, cell or free variable that is empty.
#[cold]
pub fn unbound(frame: Frame, variable: u32) -> Raised {
    const EMPTY: &str = "where it is not associated with a value";
    let (code, name) = (frame.code(), frame.code().variable_name(variable));
    if code.parts.variable_kinds[variable as usize] & variable::FREE == 0 {
        return raise!(UnboundLocalError, "cannot access local variable '{name}' {EMPTY}");
    }
    raise!(NameError, "cannot access free variable '{name}' {EMPTY} in enclosing scope")
        .amend(|error| error.set_attribute(name!("name"), name))
}

#[cold]
fn undefined(name: &Str) -> Raised {
    raise!(NameError, "name '{:.200}' is not defined", name.to_string())
        .amend(|error| error.set_attribute(name!("name"), name))
}

/// Looks an interned name up in any mapping.
#[inline]
pub(super) fn find(namespace: &Object, name: &Str) -> Fallible<Option<Ref>> {
    match namespace.exactly::<Dict>() {
        Some(dict) => dict.get_name(name),
        None => namespace.optional_item(name),
    }
}

#[inline]
pub(super) fn store(namespace: &Object, name: &Object, value: &Object) -> Fallible {
    match namespace.exactly::<Dict>() {
        Some(dict) => dict.set(name, value),
        None => namespace.set_item(name, value),
    }
}

/// What reading a name gives, now that `value` was found for it in `home`.
#[inline(always)]
fn resolved(value: Ref, name: &Str, home: &Object) -> Fallible<Ref> {
    if is_lazy_import(&value) { services::resolve_import(&value, name, home) } else { Ok(value) }
}

#[inline]
fn builtin(frame: Frame, name: &Str) -> Fallible<Ref> {
    let value = find(frame.builtins(), name)?.ok_or_else(|| undefined(name))?;
    resolved(value, name, frame.builtins())
}

/// A name's value from the globals, or else the builtins.
pub fn global(frame: Frame, name: &Str) -> Fallible<Ref> {
    match find(frame.globals(), name)? {
        Some(value) => resolved(value, name, frame.globals()),
        None => builtin(frame, name),
    }
}

pub fn store_global(stack: &mut Stack, index: u32) -> Fallible {
    let value = stack.pop();
    stack.frame.globals().set(stack.name(index), &value)
}

pub fn delete_global(stack: &mut Stack, index: u32) -> Fallible {
    let name = stack.name(index);
    let outcome = stack.frame.globals().delete(name);
    outcome.map_err(|raised| raised.reword(exception!(KeyError), || undefined(name)))
}

/// Unlike `LOAD_GLOBAL`, this reads the globals as a plain dict whatever their class.
pub fn load_name(stack: &mut Stack, index: u32) -> Fallible {
    let (namespace, name, frame) = (stack.namespace()?, stack.name(index), stack.frame);
    let value = if let Some(value) = find(&namespace, name)? {
        resolved(value, name, &namespace)
    } else if let Some(value) = frame.globals().get_name(name)? {
        resolved(value, name, frame.globals())
    } else {
        builtin(frame, name)
    };
    stack.push(value?);
    Ok(())
}

pub fn store_name(stack: &mut Stack, index: u32) -> Fallible {
    let value = stack.pop();
    store(&*stack.namespace()?, stack.name(index), &value)
}

pub fn delete_name(stack: &mut Stack, index: u32) -> Fallible {
    let name = stack.name(index);
    let outcome = stack.namespace()?.delete_item(name);
    outcome.map_err(|raised| raised.reword(exception!(BaseException), || undefined(name)))
}

pub fn load_locals(stack: &mut Stack, _: u32) -> Fallible {
    stack.push(stack.namespace()?);
    Ok(())
}

pub fn load_from_dict_or_globals(stack: &mut Stack, index: u32) -> Fallible {
    let (namespace, name) = (stack.pop(), stack.name(index));
    stack.push(match find(&namespace, name)? {
        Some(value) => resolved(value, name, &namespace)?,
        None => global(stack.frame, name)?,
    });
    Ok(())
}

pub fn setup_annotations(stack: &mut Stack, _: u32) -> Fallible {
    let (namespace, name) = (stack.namespace()?, name!("__annotations__"));
    match find(&namespace, name)? {
        Some(_) => Ok(()),
        None => store(&namespace, name, &*Dict::new()?),
    }
}

pub fn load_fast_and_clear(stack: &mut Stack, index: u32) -> Fallible {
    stack.push_or_null(stack.variable(index).take());
    Ok(())
}

pub fn delete_fast(stack: &mut Stack, index: u32) -> Fallible {
    stack.variable(index).take().map(drop).ok_or_else(|| unbound(stack.frame, index))
}

fn cell(stack: &Stack, index: u32) -> Option<&CellObject> {
    // SAFETY: `f_locals` writes into a cell, and never replaces it.
    unsafe { stack.variable(index).peek() }?.exactly()
}

pub fn delete_deref(stack: &mut Stack, index: u32) -> Fallible {
    let value = cell(stack, index).and_then(|cell| cell.contents.take());
    value.map(drop).ok_or_else(|| unbound(stack.frame, index))
}

pub fn load_from_dict_or_deref(stack: &mut Stack, index: u32) -> Fallible {
    let namespace = stack.pop();
    let value = namespace.optional_item(stack.frame.code().variable_name(index))?;
    let value = value.or_else(|| cell(stack, index)?.contents.get());
    stack.push(value.ok_or_else(|| unbound(stack.frame, index))?);
    Ok(())
}
