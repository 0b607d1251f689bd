//! `captured`: what a function takes from outside itself.
//!
//! The names that a class body reads from outside are found by `funcvm._introspection.captures`.

use super::function::AnyFunction;
use super::hop::function_in;
use crate::bytecode::Opcode;
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::{
    Arguments, CellObject, Dict, Fallible, Int, Object, Ref, Set, Tuple, global_instructions, name,
    none, raise,
};
use crate::helpers::helper;
use crate::runtime::Code;
use crate::runtime::arguments::Signature;

pub fn captured(arguments: Arguments<'_>) -> Fallible<Ref> {
    const SIGNATURE: Signature<1> =
        Signature { function: "captured", names: [""], required: 1, positional: 1 };
    let subject = SIGNATURE.read(arguments)?[0].unwrap_or(none());
    let inner = function_in(subject)?.0;
    let Some(function) = AnyFunction::new(&inner) else {
        return Err(raise!(
            TypeError,
            "captured() needs a function written in Python, not {subject:?}"
        ));
    };
    let (code, cells, mut empty) = (function.code(), Dict::new()?, Vec::new());
    if let Some(closure) = function.closure() {
        let names = code.attribute(name!("co_freevars"))?.into_expected::<Tuple>()?;
        for (name, cell) in names.items().iter().zip(closure.items()) {
            match cell.expect::<CellObject>()?.contents.get() {
                Some(value) => cells.set(name, &value)?,
                None => empty.push(name.owned()),
            }
        }
    }

    let mut found = Found {
        namespaces: function.namespaces(),
        globals: Dict::new()?,
        builtins: Dict::new()?,
        unbound: Vec::new(),
    };
    let mut pending = vec![(code, Tuple::empty().owned())];
    while let Some((code, class_names)) = pending.pop() {
        let class_names = found.look_through(&code, class_names)?;
        let constants = code.attribute(name!("co_consts"))?.into_expected::<Tuple>()?;
        let inner = constants.items().iter().filter(|it| it.type_of().is(code.type_of()));
        pending.extend(inner.rev().map(|inner| (inner.owned(), class_names.clone())));
    }

    let Found { globals, builtins, unbound, .. } = found;
    let mut missing = Vec::new();
    for name in unbound {
        if builtins.get(&name)?.is_none() {
            missing.push(name);
        }
    }
    let frozen = |names: Vec<Ref>| Set::frozen(&*Tuple::new(names.into_iter())?);
    let fields = Tuple::of(&[&cells, &globals, &builtins, &*frozen(missing)?, &*frozen(empty)?])?;
    helper(name!("make_captured"))?.call(&[&fields])
}

struct Found {
    /// The function's globals and builtins.
    namespaces: [Ref; 2],
    globals: Ref<Dict>,
    builtins: Ref<Dict>,
    unbound: Vec<Ref>,
}

impl Found {
    /// Notes one code object's names. Takes and gives those that the nearest class body binds.
    fn look_through(&mut self, code: &Object, mut class_names: Ref) -> Fallible<Ref> {
        let flags = Int::read(&*code.attribute(name!("co_flags"))?).unwrap_or(0) as u32;
        if flags & OPTIMIZED == 0 {
            let body = helper(name!("read_class_body"))?.call(&[code])?;
            class_names = body.attribute(name!("bound"))?;
            for (name, is_certain) in body.attribute(name!("misses"))?.expect::<Dict>()?.entries() {
                self.note(&name, true, is_certain.is_true()?)?;
            }
        }
        let instructions = match code.exactly::<Code>() {
            Some(code) => {
                let all = code.parts.body.instructions.iter();
                all.filter_map(|each| Some((each.opcode, each.name_index()?))).collect()
            }
            None => global_instructions(code)?,
        };
        let names = code.attribute(name!("co_names"))?.into_expected::<Tuple>()?;
        for (opcode, index) in instructions {
            let Some(name) = names.items().get(index as usize) else { continue };
            match opcode {
                Opcode::LoadFromDictOrGlobals if class_names.contains(name)? => {}
                Opcode::LoadGlobal | Opcode::LoadFromDictOrGlobals => {
                    self.note(name, true, true)?
                }
                Opcode::StoreGlobal | Opcode::DeleteGlobal => self.note(name, false, true)?,
                _ => {}
            }
        }
        Ok(class_names)
    }

    /// `is_certain` is false if a class body may have bound the name itself.
    fn note(&mut self, name: &Object, is_read: bool, is_certain: bool) -> Fallible {
        let [globals, builtins] = &self.namespaces;
        if let Some(value) = globals.optional_item(name)? {
            self.globals.set(name, &value)
        } else if is_read && let Some(value) = builtins.optional_item(name)? {
            self.builtins.set(name, &value)
        } else {
            self.unbound.extend(is_certain.then(|| name.owned()));
            Ok(())
        }
    }
}
