//! The code that has run, copied as plain data so that the record does not keep it alive.
//!
//! A *block* is the copy of one code object.

use rustc_hash::FxHashMap;

use super::room::make_room;
use super::view::Viewer;
use super::words::name_of;
use crate::bytecode::flags::{code as flag, variable};
use crate::bytecode::listing;
use crate::bytecode::{Instruction, Operand};
use crate::cpython::{Fallible, Ref, plain_struct, raise};
use crate::memory;
use crate::runtime::{Code, GeneratorKind, SourceText};

type Span = (Option<i32>, Option<i32>, Option<i32>, Option<i32>);

pub struct Block {
    name: String,
    is_function: bool,
    /// What a call makes, if it does not run the body: a generator or the like.
    makes: Option<&'static str>,
    filename: Ref,
    /// The source, if no file has it.
    text: Option<Ref>,
    /// Each variable's name and kind.
    variables: Vec<(String, &'static str)>,
    /// Each instruction's name, argument, the argument in words, and span.
    instructions: Vec<(&'static str, Option<u32>, String, Span)>,
}
plain_struct!(Block { name, is_function, makes, filename, text, variables, instructions });

#[derive(Default)]
pub struct Blocks {
    pub all: Vec<Block>,
    /// For each block, the depth of the stack before each instruction.
    depths: Vec<Vec<Option<u32>>>,
    by_identity: FxHashMap<u64, usize>,
}

impl Blocks {
    pub fn number(&mut self, code: &Code, viewer: &Viewer) -> Fallible<usize> {
        if let Some(&number) = self.by_identity.get(&code.identity) {
            return Ok(number);
        }
        make_room!(self.all, self.depths, self.by_identity);
        let copied = || Ok((copy(code, viewer)?, code.parts.body.stack_depths()));
        let (block, depths) = code.within_memory(copied)?;
        self.depths.push(depths.map_err(|invalid| raise!(SystemError, "{invalid}"))?);
        self.by_identity.insert(code.identity, self.all.len());
        self.all.push(block);
        Ok(self.all.len() - 1)
    }

    pub fn depth(&self, block: usize, instruction: u32) -> usize {
        self.depths[block][instruction as usize].unwrap_or(0) as usize
    }
}

fn copy(code: &Code, viewer: &Viewer) -> Fallible<Block> {
    let parts = &code.parts;
    let kind = |kind: u8| match kind {
        _ if kind & variable::FREE != 0 => "free",
        _ if kind & variable::CELL != 0 => "cell",
        _ => "local",
    };
    let variables = parts.variable_names.items().iter().zip(&*parts.variable_kinds);
    let instructions =
        parts.body.instructions.iter().zip(&parts.body.positions).map(|(&one, at)| {
            memory::check();
            let argument = (one.opcode.operand() != Operand::None).then_some(one.argument);
            Ok((one.opcode.name(), argument, operand(code, one, viewer)?, listing::span(at)))
        });
    let suspends = code.has_flag(flag::GENERATOR | flag::COROUTINE | flag::ASYNC_GENERATOR);
    Ok(Block {
        name: name_of(&parts.name),
        is_function: code.has_flag(flag::OPTIMIZED),
        makes: suspends.then(|| GeneratorKind::of(code).noun()),
        filename: parts.filename.head(parts.filename.length())?.erase(),
        text: code.derived::<SourceText>().map(|source| source.0.clone()),
        variables: variables.map(|(name, &bits)| (name_of(name), kind(bits))).collect(),
        instructions: instructions.collect::<Fallible<_>>()?,
    })
}

fn operand(code: &Code, instruction: Instruction, viewer: &Viewer) -> Fallible<String> {
    let subject = match listing::reference(instruction) {
        ("constant", index) => viewer.brief(code.tables()?.constants.items()[index as usize])?,
        ("name", index) => name_of(code.tables()?.names.items()[index as usize]),
        ("variable", index) => name_of(code.variable_name(index)),
        (_, number) => number.to_string(),
    };
    Ok(listing::note(instruction).replace("{}", &subject))
}
