//! Local variables, cells and globals.

use std::hint::cold_path;

use crate::cpython::services::is_lazy_import;
use crate::cpython::{
    AbsenceHint, CellObject, Dict, EntryHint, Fallible, Object, Raised, Ref, Str, Tuple,
};
use crate::runtime::{Frame, Register, Source};
use crate::vm::handlers::names;
use crate::vm::program::{Fields, Listed};

#[inline(always)]
pub fn load(frame: Frame, to: Register, from: Register) {
    frame.slot(to).fill(frame.take(Source::kept(from)));
}

#[inline(always)]
pub fn load_checked(frame: Frame, to: Register, variable: Register) -> Fallible {
    let value = frame.slot(variable).get().ok_or_else(|| unbound(frame, variable))?;
    frame.store(to, value);
    Ok(())
}

#[cold]
fn unbound(frame: Frame, variable: Register) -> Raised {
    names::unbound(frame, variable.index())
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
    // SAFETY: filling empty slots runs no Python code.
    let cells = unsafe { frame.function().closure.peek() }.map_or(&[][..], Tuple::items);
    for (slot, cell) in frame.slots(first, count as usize).iter().zip(cells) {
        slot.fill(cell.owned());
    }
}

#[inline(always)]
fn cell_in<'a>(frame: Frame, variable: Register) -> Option<&'a CellObject> {
    // SAFETY: `f_locals` writes into a cell, and never replaces it.
    unsafe { frame.slot(variable).peek() }?.usually()
}

#[inline(always)]
pub fn load_cell(frame: Frame, to: Register, variable: Register) -> Fallible {
    let value = cell_in(frame, variable).and_then(|cell| cell.contents.get());
    frame.store(to, value.ok_or_else(|| unbound(frame, variable))?);
    Ok(())
}

#[inline(always)]
pub fn store_cell(frame: Frame, variable: Register, from: Source) -> Fallible {
    let cell = cell_in(frame, variable).ok_or_else(|| unbound(frame, variable))?;
    cell.contents.set(Some(frame.take(from)));
    Ok(())
}

#[inline(always)]
pub fn load_global(frame: Frame, to: Register, name: &Str, hint: &EntryHint) -> Fallible {
    match at_hint(frame.globals(), name, hint) {
        Some(value) => frame.store(to, value.owned()),
        None => {
            cold_path();
            frame.store(to, load_any_global(frame, name, hint)?);
        }
    }
    Ok(())
}

pub struct BuiltinSite {
    pub name: &'static Str,
    pub absence: AbsenceHint,
    hint: EntryHint,
}

impl BuiltinSite {
    pub fn new(name: &'static Str) -> Box<Self> {
        Box::new(Self { name, absence: AbsenceHint::default(), hint: EntryHint::new() })
    }
}

#[inline(always)]
pub fn load_builtin(frame: Frame, to: Register, site: &BuiltinSite) -> Fallible {
    if frame.globals().lacks(site.name, &site.absence)
        && let Some(value) = at_hint(frame.builtins(), site.name, &site.hint)
    {
        frame.store(to, value.owned());
        return Ok(());
    }
    cold_path();
    load_global(frame, to, site.name, &site.hint)
}

#[inline(always)]
fn at_hint<'a>(namespace: &'a Object, name: &Str, hint: &EntryHint) -> Option<&'a Object> {
    namespace.usually::<Dict>()?.at_hint(name, hint).filter(|value| !is_lazy_import(value))
}

/// Leaves the hint at the name's entry, in the globals or else in the builtins.
#[inline(never)]
fn load_any_global(frame: Frame, name: &Str, hint: &EntryHint) -> Fallible<Ref> {
    for namespace in [frame.builtins(), frame.globals()] {
        namespace.exactly::<Dict>().inspect(|dict| dict.update_hint(name, hint));
    }
    names::global(frame, name)
}

impl Listed for BuiltinSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        fields.add("name", self.name);
    }
}
