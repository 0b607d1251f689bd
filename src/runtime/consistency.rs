//! Checks the parts of a code object that did not come straight from the compiler.

use super::{Code, CodeParts, CodeTables};
use crate::bytecode::flags::{code as flag, make_function, variable};
use crate::bytecode::{Instruction, Opcode, Operand, Tables};
use crate::cpython::{Class, Fallible, Object, Ref, Str, Tuple, raise};

/// Far more than any source needs, and few enough for a `Register` to address.
const MOST_SLOTS: usize = 1 << 24;

fn require(holds: bool, otherwise: &str) -> Fallible {
    if holds { Ok(()) } else { Err(raise!(ValueError, "code: {otherwise}")) }
}

impl Code {
    /// Makes code from parts that may contradict each other, or raises an error that says how.
    pub fn checked(mut parts: CodeParts, mut tables: CodeTables) -> Fallible<Ref<Self>> {
        tables.names = interned(&tables.names)?;
        parts.variable_names = interned(&parts.variable_names)?;
        parts.check_variables()?;
        let limits = Tables {
            constant_count: tables.constants.items().len(),
            name_count: tables.names.items().len(),
            variable_kinds: &parts.variable_kinds,
        };
        parts.body.verify(limits).map_err(|invalid| raise!(ValueError, "code: {invalid}"))?;
        parts.check_prologue()?;
        parts.check_constants(&tables.constants)?;
        let counts = (parts.parameter_count() as u32, parts.variable_kinds.len() as u32);
        parts.body.mark_unbound_loads(counts.0, counts.1);
        Self::new(parts, tables.into())
    }
}

fn interned(names: &Tuple) -> Fallible<Ref<Tuple>> {
    let names = names.items().iter().map(|name| match name.cast::<Str>() {
        Some(name) => Str::intern(name.to_ref()).map(Ref::erase),
        None => Err(raise!(SystemError, "non-string found in code slot")),
    });
    Tuple::gather(names)
}

impl CodeParts {
    fn parameter_count(&self) -> usize {
        let starred = (self.flags & (flag::VARARGS | flag::VARKEYWORDS)).count_ones();
        self.argument_count as usize + self.keyword_only_count as usize + starred as usize
    }

    fn check_variables(&self) -> Fallible {
        let kinds = &*self.variable_kinds;
        let rank = |kind: &u8| match kind & !variable::HIDDEN {
            variable::FREE => Some(2),
            variable::CELL => Some(1),
            kind => (kind & !variable::CELL == variable::LOCAL).then_some(0),
        };
        let in_order =
            kinds.iter().all(|kind| rank(kind).is_some()) && kinds.is_sorted_by_key(rank);
        let named = kinds.len() == self.variable_names.items().len();
        require(in_order && named, "the variables are inconsistent")?;
        let locals = kinds.iter().filter(|&kind| kind & variable::LOCAL != 0).count();
        require(self.parameter_count() <= locals, "co_varnames is too small")?;
        require(
            self.positional_only_count <= self.argument_count,
            "co_posonlyargcount is greater than co_argcount",
        )?;
        require(kinds.len() + self.body.stack_size as usize <= MOST_SLOTS, "the frame is too large")
    }

    /// What comes before `RESUME` sets up the cells, and makes the generator if there is one.
    fn check_prologue(&self) -> Fallible {
        let instructions = &self.body.instructions;
        let start = instructions.iter().position(|each| each.opcode == Opcode::Resume);
        require(start.is_some(), "the instructions have no RESUME")?;
        let prologue = &instructions[..start.unwrap_or(0)];
        let has = |opcode| prologue.iter().any(|each| each.opcode == opcode);

        let kinds_of_generator = (self.flags & flag::SUSPENDS).count_ones();
        require(
            kinds_of_generator == u32::from(has(Opcode::ReturnGenerator)),
            "co_flags and the instructions disagree on whether this is a generator or coroutine",
        )?;
        let mut is_cell: Vec<_> =
            self.variable_kinds.iter().map(|kind| kind & variable::FREE != 0).collect();
        require(
            has(Opcode::CopyFreeVars) || !is_cell.contains(&true),
            "co_freevars has variables that the instructions do not take from a closure",
        )?;
        for made in instructions.iter().filter(|each| each.opcode == Opcode::MakeCell) {
            is_cell[made.argument as usize] = true;
        }
        let mut uses = instructions.iter().filter(|each| each.opcode.operand() == Operand::Cell);
        require(
            uses.all(|each| is_cell[each.argument as usize]),
            "co_cellvars has variables that the instructions do not make cells for",
        )
    }

    /// Some instructions take a constant of one shape, as their argument or from just before them.
    fn check_constants(&self, constants: &Tuple) -> Fallible {
        let instructions = &self.body.instructions;
        for (index, pair) in instructions.windows(2).enumerate() {
            let (load, Instruction { opcode, argument }) = (pair[0], pair[1]);
            if load.opcode.operand() != Operand::Constant || load.opcode == Opcode::ReturnConst {
                continue;
            }
            let constant = constants.items()[load.argument as usize];
            let items = constant.exactly::<Tuple>().map(Tuple::items);
            let names = items.filter(|items| items.iter().all(|item| is_name(item)));
            let (fits, wanted) = match opcode {
                Opcode::Call if load.opcode == Opcode::KwNames => (
                    names.is_some_and(|names| (1..=argument as usize).contains(&names.len())),
                    "a tuple of keywords for its call",
                ),
                Opcode::MatchClass => (names.is_some(), "a tuple of attribute names"),
                Opcode::MatchKeys => (items.is_some(), "a tuple of keys"),
                Opcode::BuildConstKeyMap => (
                    items.is_some_and(|keys| keys.len() == argument as usize),
                    "a tuple with a key for each value",
                ),
                Opcode::MakeFunction => {
                    let has_closure = argument & make_function::CLOSURE != 0;
                    let closure = instructions[..index].last().filter(|_| has_closure);
                    let cells = closure.map_or(0, |built| built.argument as usize);
                    (
                        constant.cast::<Code>().is_some_and(|code| code.free_count == cells),
                        "funcvm code with a free variable for each cell of its closure",
                    )
                }
                _ => continue,
            };
            if !fits {
                return Err(raise!(
                    ValueError,
                    "code: co_consts[{}] must be {wanted}",
                    load.argument
                ));
            }
        }
        Ok(())
    }
}

fn is_name(item: &Object) -> bool {
    item.exactly::<Str>().is_some()
}
