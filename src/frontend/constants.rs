//! Turns the compiler's plain data into code objects and the constants that they hold.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::bytecode::{CodeData, Constant};
use crate::cpython::{
    Class, Fallible, Float, Int, Object, Ref, Set, Str, Tuple, boolean, bytes, ellipsis, host_type,
    none, raise, version,
};
use crate::memory;
use crate::runtime::{Code, CodeParts};

/// The `str` or `bytes` that code with no file was compiled from, for a trace to show.
pub struct SourceText(pub Ref);

/// Code nests deeper than a small stack allows, so this works from the innermost outwards.
pub fn make_code(module: &CodeData, filename: &Str, source: &Object) -> Fallible<Ref<Code>> {
    let keeps_source = filename.as_str().is_some_and(|name| name.starts_with('<'))
        && [Str::class(), host_type!(PyBytes_Type)].iter().any(|class| source.type_of().is(class));
    let mut blocks = vec![module];
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        blocks.extend(block.constants.iter().rev().filter_map(|constant| match constant {
            Constant::Code(inner) => Some(&**inner),
            _ => None,
        }));
        next += 1;
    }
    let mut maker = Maker::default();
    for block in blocks.into_iter().rev() {
        let code = maker.code(block, filename)?;
        if keeps_source {
            code.derive(|| Ok(SourceText(source.owned())))?;
        }
        maker.finished.push_back(code);
    }
    maker.next_finished()
}

/// Within one compilation, equal constants are one object.
#[derive(Default)]
struct Maker<'a> {
    constants: FxHashMap<&'a Constant, Ref>,
    names: FxHashMap<&'a str, Ref<Str>>,
    /// Code that waits for the block around it, in the order in which it will be asked for.
    finished: VecDeque<Ref<Code>>,
}

impl<'a> Maker<'a> {
    fn code(&mut self, block: &'a CodeData, filename: &Str) -> Fallible<Ref<Code>> {
        let variables = block.variables.iter();
        Code::new(CodeParts {
            name: self.name(&block.name)?,
            qualname: self.name(&block.qualname)?,
            filename: filename.to_ref(),
            first_line: block.first_line,
            flags: block.flags,
            argument_count: block.argument_count,
            positional_only_count: block.positional_only_count,
            keyword_only_count: block.keyword_only_count,
            constants: self.tuple(&block.constants)?,
            names: self.names(block.names.iter())?,
            variable_names: self.names(variables.clone().map(|variable| &variable.name))?,
            variable_kinds: variables.map(|variable| variable.kind).collect(),
            body: Rc::new(block.body.clone()),
        })
    }

    fn next_finished(&mut self) -> Fallible<Ref<Code>> {
        self.finished.pop_front().ok_or_else(|| raise!(SystemError, "misplaced code constant"))
    }

    fn name(&mut self, text: &'a str) -> Fallible<Ref<Str>> {
        memory::check();
        if let Some(known) = self.names.get(text) {
            return Ok(known.clone());
        }
        let name = Str::interned(text)?;
        self.names.insert(text, name.clone());
        Ok(name)
    }

    fn names(&mut self, texts: impl Iterator<Item = &'a String>) -> Fallible<Ref<Tuple>> {
        let names = texts.map(|text| self.name(text).map(Ref::erase));
        Tuple::gather(names)
    }

    fn tuple(&mut self, items: &'a [Constant]) -> Fallible<Ref<Tuple>> {
        let items = items.iter().map(|item| self.constant(item));
        Tuple::gather(items)
    }

    fn constant(&mut self, constant: &'a Constant) -> Fallible<Ref> {
        memory::check();
        if let Constant::Code(_) = constant {
            return self.next_finished().map(Ref::erase);
        }
        if let Some(known) = self.constants.get(constant) {
            return Ok(known.clone());
        }
        let made = self.new_constant(constant)?;
        self.constants.insert(constant, made.clone());
        Ok(made)
    }

    fn new_constant(&mut self, constant: &'a Constant) -> Fallible<Ref> {
        match constant {
            Constant::None => Ok(none().owned()),
            Constant::Ellipsis => Ok(ellipsis().owned()),
            Constant::Bool(value) => Ok(boolean(*value).owned()),
            Constant::Int(value) => Int::make(*value),
            // Only decimal digits are limited in number.
            Constant::BigInt(value) => {
                Int::class().call(&[&*Str::new(&value.to_str_radix(16))?, &*Int::make(16)?])
            }
            Constant::Float(value) => Float::make(*value),
            &Constant::Complex(real, imaginary) => {
                host_type!(PyComplex_Type).call(&[&*Float::make(real)?, &*Float::make(imaginary)?])
            }
            Constant::Str(text) => {
                let string = Str::with_surrogates(text)?;
                let like_name =
                    text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
                Ok(if like_name { Str::intern(string)? } else { string }.erase())
            }
            Constant::Bytes(data) => bytes(data),
            Constant::Tuple(items) => self.tuple(items).map(Ref::erase),
            Constant::FrozenSet(items) => frozen_set(&*self.tuple(items)?),
            Constant::Code(_) => self.next_finished().map(Ref::erase),
        }
    }
}

/// The order of a set depends on how it was built, so this builds it as the host does.
fn frozen_set(items: &Tuple) -> Fallible<Ref> {
    if version::REBUILDS_CONSTANT_SETS {
        Set::frozen(&*Set::frozen(items)?.to_tuple()?)
    } else if version::FREEZES_CONSTANT_SETS_LAST {
        Set::frozen(&*Set::class().call(&[items])?)
    } else {
        Set::frozen(items)
    }
}
