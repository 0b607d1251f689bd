//! Local variables, cells and globals.

use crate::cpython::{CellObject, Dict, EntryHint, Fallible, Lookup, Object, Ref, Str, Tuple};
use crate::runtime::{Frame, Register, Source};
use crate::vm::ops::imports::is_lazy;
use crate::vm::ops::names;

#[inline(always)]
pub fn load(frame: Frame, to: Register, from: Register) {
    frame.slot(to).fill(frame.take(Source::kept(from)));
}

#[inline(always)]
pub fn load_checked(frame: Frame, to: Register, variable: Register) -> Fallible {
    let value =
        frame.slot(variable).get().ok_or_else(|| names::unbound(frame, variable.index()))?;
    frame.store(to, value);
    Ok(())
}

#[inline(always)]
pub fn make_cell(frame: Frame, variable: Register) -> Fallible {
    let cell = CellObject::new(None)?;
    cell.contents.set(frame.slot(variable).take());
    frame.slot(variable).fill(cell.erase());
    Ok(())
}

#[inline(always)]
pub fn copy_free_variables(frame: Frame, first: Register, count: u32) {
    let cells = frame.function().closure.peek().map_or(&[][..], Tuple::items);
    for (slot, cell) in frame.slots(first, count as usize).iter().zip(cells) {
        slot.fill(cell.owned());
    }
}

#[inline(always)]
fn cell_in<'a>(frame: Frame, variable: Register) -> Option<&'a CellObject> {
    frame.slot(variable).peek()?.exactly()
}

#[inline(always)]
pub fn load_cell(frame: Frame, to: Register, variable: Register) -> Fallible {
    let value = cell_in(frame, variable).and_then(|cell| cell.contents.get());
    frame.store(to, value.ok_or_else(|| names::unbound(frame, variable.index()))?);
    Ok(())
}

#[inline(always)]
pub fn store_cell(frame: Frame, variable: Register, from: Source) -> Fallible {
    let cell = cell_in(frame, variable).ok_or_else(|| names::unbound(frame, variable.index()))?;
    cell.contents.set(Some(frame.take(from)));
    Ok(())
}

/// The hint says where the name was last found, in the globals or else in the builtins.
#[inline(always)]
pub fn load_global(frame: Frame, to: Register, name: &Str, hint: &EntryHint) -> Fallible {
    let value = match at_hint(frame.globals(), name, hint) {
        Some(value) => value.owned(),
        None => load_builtin(frame, name, hint)?,
    };
    frame.store(to, value);
    Ok(())
}

#[inline(always)]
fn at_hint<'a>(namespace: &'a Object, name: &Str, hint: &EntryHint) -> Option<&'a Object> {
    namespace.exactly::<Dict>()?.at_hint(name, hint).filter(|value| !is_lazy(value))
}

#[inline(never)]
fn load_builtin(frame: Frame, name: &Str, hint: &EntryHint) -> Fallible<Ref> {
    match frame.globals().exactly::<Dict>().map(|globals| globals.find(name)) {
        Some(Lookup::Absent) => {
            if let Some(value) = at_hint(frame.builtins(), name, hint) {
                return Ok(value.owned());
            } else if let Some(builtins) = frame.builtins().exactly::<Dict>() {
                builtins.update_hint(name, hint);
            }
        }
        Some(Lookup::Found(_)) => frame.globals().update_hint(name, hint),
        _ => {}
    }
    names::global(frame, name)
}
