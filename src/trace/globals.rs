//! The global variables that the run has used. A module or notebook may have many more.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::heap::Heap;
use super::identity::Holder;
use super::journal::{GLOBALS, NO_FRAME, Row};
use super::view::{Parts, Shape};
use super::words::name_of;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Class, Dict, Fallible, Lookup, Ref, Str, name};
use crate::runtime::Frame;

/// How many names of one namespace are shown: those that came into use last.
const NAMES: usize = 60;

struct Namespace {
    row: Row,
    /// Interned names by address, in the order of their first use.
    used: IndexMap<usize, Ref<Str>, FxBuildHasher>,
}

/// The namespaces by address.
#[derive(Default)]
pub struct Globals(rustc_hash::FxHashMap<usize, Namespace>);

impl Globals {
    /// Takes note of the name that `frame` is about to use, if any.
    pub fn note(&mut self, heap: &mut Heap, frame: Frame, instruction: Instruction) {
        let namespace = self.0.entry(frame.globals().address()).or_insert_with(|| {
            heap.viewer.modules.push(module_name(frame.globals()));
            Namespace { row: heap.journal.new_row(), used: IndexMap::default() }
        });
        use Opcode::{LoadFromDictOrGlobals, LoadGlobal, LoadName, StoreGlobal, StoreName};
        if let LoadFromDictOrGlobals | LoadGlobal | LoadName | StoreGlobal | StoreName =
            instruction.opcode
            && let Some(name) = instruction.name_index().map(|index| frame.code().name_at(index))
            && !name.is(name!("__name__"))
            && !name.is(name!("__doc__"))
        {
            namespace.used.entry(name.address()).or_insert_with(|| name.to_ref());
        }
    }

    pub fn write<'a>(&self, heap: &mut Heap, all: impl Iterator<Item = &'a Dict>) -> Fallible {
        let mut rows = Vec::new();
        for dict in all {
            let namespace = self.0.get(&dict.address()).filter(|one| !rows.contains(&one.row));
            let Some(Namespace { row, used }) = namespace else { continue };
            let values = used.values().rev().filter_map(|name| Some((name, find(dict, name)?)));
            let shown: Vec<_> = values.take(NAMES).collect();
            let is_full = shown.len() == NAMES;
            let shown = shown.into_iter().rev().map(|(name, value)| (name_of(name), value));
            let mut parts = Parts::named(Shape::Namespace, module_name(dict), shown);
            parts.omitted = if is_full { dict.length() - NAMES } else { 0 };
            heap.write_parts(*row, NO_FRAME, parts, Holder::Lasting)?;
            rows.push(*row);
        }
        heap.journal.write(GLOBALS, rows);
        Ok(())
    }
}

/// The `__module__` of a class that is made with these globals.
fn module_name(globals: &Dict) -> String {
    find(globals, name!("__name__")).map_or_else(|| "builtins".to_owned(), |name| name_of(&name))
}

/// Looks up an interned name without asking any key whether it is equal.
fn find(dict: &Dict, name: &Str) -> Option<Ref> {
    match dict.find(name) {
        Lookup::Found(value) => Some(value.owned()),
        Lookup::Absent => None,
        Lookup::Unknown => dict.entries().find_map(|(key, value)| {
            key.exactly::<Str>().is_some_and(|key| key.order(name).is_eq()).then_some(value)
        }),
    }
}
