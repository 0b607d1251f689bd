//! Writing down the frames and the objects that they lead to, afresh at each step.
//!
//! An object is *opened* when it gets a [row](super::journal) for its parts, and not just a text.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::blocks::Blocks;
use super::identity::{Holder, Identities};
use super::journal::{Binding, EMPTY, Journal, NO_FRAME, Row, Token};
use super::room::make_room;
use super::view::{Key, Parts, Shape, View, Viewer};
use crate::bytecode::flags::code as flag;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Dict, Fallible, Int, Object, Ref, Slot, plain_struct};
use crate::memory;
use crate::runtime::{Frame, Generator, GeneratorState};

/// How many objects are opened at one step. It is halved whenever the record outgrows its allowance.
const OBJECTS: usize = 128;
const FEWEST_OBJECTS: usize = 4;
const FREE_BYTES: usize = 500_000;
const BYTES_PER_STEP: usize = 130;

/// One call. Its `row` holds its function, its namespace's row and its variables. The next row is
/// its value stack, and the one after that is for the namespace.
pub struct Call {
    row: Row,
    block: usize,
    pub binding: Option<Binding>,
    /// Whether the host made the call.
    pub is_callback: bool,
}
plain_struct!(Call { row, block, binding, is_callback });

pub struct Heap {
    pub journal: Journal,
    pub viewer: Viewer,
    pub blocks: Blocks,
    pub calls: Vec<Call>,
    pub identities: Identities,
    /// The last call that each frame's memory was used for.
    frames: FxHashMap<usize, usize>,
    /// Objects that have a token, and wait to have their row written.
    queue: VecDeque<(Row, i32, Ref, Parts)>,
    opened: usize,
    capacity: usize,
    allowance: usize,
}

impl Heap {
    pub fn new() -> Self {
        Self {
            journal: Journal::new(),
            viewer: Viewer::default(),
            blocks: Blocks::default(),
            calls: Vec::new(),
            identities: Identities::default(),
            frames: FxHashMap::default(),
            queue: VecDeque::new(),
            opened: 0,
            capacity: OBJECTS,
            allowance: FREE_BYTES,
        }
    }

    pub fn make_room(&mut self) -> Fallible {
        make_room!(self.calls, self.frames);
        self.identities.make_room()?;
        self.journal.make_room()
    }

    /// The number of the call that a frame is for.
    pub fn call_of(&mut self, frame: Frame, is_new: bool) -> Fallible<usize> {
        let block = self.blocks.number(frame.code(), &self.viewer)?;
        let address = std::ptr::from_ref(frame.host()).addr();
        match self.frames.get(&address) {
            Some(&call) if !is_new && self.calls[call].block == block => return Ok(call),
            _ => self.frames.insert(address, self.calls.len()),
        };
        let [row, _stack, _namespace] = std::array::from_fn(|_| self.journal.new_row());
        self.calls.push(Call { row, block, binding: None, is_callback: false });
        self.journal.size += 70 + 25 * frame.code().parameters.count();
        Ok(self.calls.len() - 1)
    }

    /// How many values a frame has on its stack before the instruction that it is at.
    pub fn depth(&self, frame: Frame, call: usize) -> usize {
        self.blocks.depth(self.calls[call].block, frame.instruction())
    }

    /// Takes note of a function or cell that `call` has just made.
    pub fn born(&mut self, object: &Object, call: usize) -> Fallible {
        self.identities.add(object, call as i32, &mut self.journal)
    }

    pub fn brief(&mut self, object: &Object) -> Fallible<Token> {
        Ok(self.journal.text(&self.viewer.brief(object)?))
    }

    pub fn token(&mut self, object: Option<&Object>, holder: Holder) -> Fallible<Token> {
        memory::check();
        let Some(object) = object else { return Ok(EMPTY) };
        if let Some(number) = Int::read(object) {
            return Ok(self.journal.number(number));
        }
        let row = match self.identities.row_at(object, self.journal.now()) {
            Some(row) => row,
            None => match self.viewer.view(object)? {
                View::Text(text) => return Ok(self.journal.text(&text)),
                View::Parts(parts) if self.opened < self.capacity => self.open(object, parts)?,
                View::Parts(_) => {
                    return Ok(self.journal.text(&self.viewer.summary(object, 0, 0)?));
                }
            },
        };
        self.identities.note_reference(holder, row);
        Ok(row)
    }

    /// Gives an object its row, which will hold `parts`.
    fn open(&mut self, object: &Object, parts: Parts) -> Fallible<Row> {
        let (row, maker) = self.identities.recognise(object, &parts, &mut self.journal)?;
        self.opened += 1;
        self.queue.push_back((row, maker, object.owned(), parts));
        Ok(row)
    }

    /// An object's row is its shape, title, call and number of omitted items, then its items.
    pub fn write_parts(&mut self, row: Row, call: i32, parts: Parts, holder: Holder) -> Fallible {
        let shape = self.journal.text(parts.shape.name());
        let omitted = parts.omitted.try_into().unwrap_or(i32::MAX);
        let mut contents = vec![shape, self.journal.text(&parts.title), call, omitted];
        for (key, value) in &parts.items {
            match key {
                Key::None => {}
                Key::Name(name) => contents.push(self.journal.text(name)),
                Key::Object(key) => contents.push(self.token(Some(key), holder)?),
            }
            contents.push(self.token(value.as_deref(), holder)?);
        }
        self.journal.write(row, contents);
        Ok(())
    }

    /// `is_next` says that the frame is about to run its instruction, rather than partway through.
    pub fn write_frame(&mut self, frame: Frame, call: usize, is_next: bool) -> Fallible {
        let mut stack = &frame.stack()[..self.depth(frame, call)];
        let at = frame.decode();
        if !is_next {
            if matches!(at.opcode, Opcode::Call | Opcode::CallFunctionEx) {
                stack = &stack[..stack.len() - at.opcode.stack_effect(at.argument).pops as usize];
            }
            stack = &stack[..stack.iter().rposition(|slot| !slot.is_empty()).map_or(0, |i| i + 1)];
        }
        let holder = Holder::Frame(call);
        let is_function = frame.code().has_flag(flag::OPTIMIZED);
        let mut variables =
            vec![self.token(is_function.then(|| &**frame.function()), holder)?, EMPTY];
        if let Some(namespace) = frame.host().locals.get().as_deref().and_then(Object::cast::<Dict>)
            && !is_function
            && !namespace.is(frame.globals())
        {
            let members = Parts::members(Shape::Namespace, String::new(), namespace);
            variables[1] = self.calls[call].row + 2;
            self.write_parts(variables[1], NO_FRAME, members, holder)?;
        }
        for slot in frame.variables() {
            variables.push(self.token(slot.get().as_deref(), holder)?);
        }
        let kept = stack.len().saturating_sub(if is_next { given_up_by(at) } else { 0 });
        let token = |(index, slot): (usize, &Slot)| {
            let holder = if index < kept { holder } else { Holder::Instruction };
            self.token(slot.get().as_deref(), holder)
        };
        let stack = stack.iter().enumerate().map(token).collect::<Fallible<_>>()?;
        self.journal.write(self.calls[call].row, variables);
        self.journal.write(self.calls[call].row + 1, stack);
        Ok(())
    }

    /// A generator's row is its shape, title, call, state and instruction.
    fn write_generator(&mut self, row: Row, generator: &Generator, title: &str) -> Fallible {
        let (state, mut call, mut instruction) = (generator.state.get(), NO_FRAME, 0);
        if let Some(frame) = generator.frame.get() {
            let number = self.call_of(frame, false)?;
            call = number as i32;
            if state != GeneratorState::Running {
                instruction = frame.instruction() as i32;
                self.write_frame(frame, number, false)?;
            }
        }
        let [shape, title, state] = [Shape::Generator.name(), title, &format!("{state:?}")]
            .map(|text| self.journal.text(text));
        self.journal.write(row, vec![shape, title, call, state, instruction]);
        Ok(())
    }

    /// Writes the objects that have been given tokens at this step, and those that they lead to.
    pub fn finish_step(&mut self) -> Fallible {
        while let Some((row, maker, object, parts)) = self.queue.pop_front() {
            match Generator::of_any_kind(&object) {
                Some(generator) => self.write_generator(row, generator, &parts.title)?,
                None => self.write_parts(row, maker, parts, Holder::Object(row))?,
            }
        }
        self.opened = 0;
        self.allowance += BYTES_PER_STEP;
        if self.journal.size > self.allowance && self.capacity > FEWEST_OBJECTS {
            self.capacity /= 2;
            self.allowance += FREE_BYTES / 4;
        }
        Ok(())
    }
}

/// How many values an instruction takes off the stack for good.
fn given_up_by(instruction: Instruction) -> usize {
    let effect = instruction.opcode.stack_effect(instruction.argument);
    let is_yield = instruction.opcode == Opcode::YieldValue;
    (effect.pops as usize).saturating_sub(effect.pushes as usize) + usize::from(is_yield)
}
