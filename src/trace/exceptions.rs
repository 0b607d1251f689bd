//! The exceptions of a run: where each was raised, passed on and caught.

use rustc_hash::FxHashMap;

use super::journal::Token;
use super::room::make_room;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Fallible, Object, exception};

/// The step that was under way, the exception's number, the call that it was in, and whether a
/// handler took it there. If not, it was raised there or passed through.
pub type Sighting = (usize, usize, i32, bool);

#[derive(Default)]
pub struct Exceptions {
    /// The text and the purpose of each.
    pub all: Vec<(Token, &'static str)>,
    pub sightings: Vec<Sighting>,
    /// The index of the last sighting at each address.
    by_address: FxHashMap<usize, usize>,
}

impl Exceptions {
    pub fn make_room(&mut self) -> Fallible {
        make_room!(self.all, self.sightings, self.by_address);
        Ok(())
    }

    /// `by` is the instruction that the call was at, if there is a call.
    pub fn raised(
        &mut self,
        (exception, text): (&Object, Token),
        (step, call): (usize, i32),
        by: Option<Instruction>,
    ) {
        // A new exception may have the address of an old one, but it has not come a long way.
        let has_travelled = exception.traceback().is_some();
        let is_same = |&(last_step, number, _, is_caught): &Sighting| {
            self.all[number].0 == text
                && match by.and_then(passes_on) {
                    Some(is_passed_on) => is_passed_on && has_travelled,
                    None => !is_caught && (has_travelled || last_step == step),
                }
        };
        let number = self.last_at(exception).filter(is_same).map_or(self.all.len(), |last| last.1);
        if number == self.all.len() {
            self.all.push((text, purpose(exception)));
        }
        self.add(exception, (step, number, call, false));
    }

    pub fn caught(&mut self, exception: &Object, (step, call): (usize, i32)) {
        if let Some((_, number, ..)) = self.last_at(exception) {
            self.add(exception, (step, number, call, true));
        }
    }

    fn last_at(&self, exception: &Object) -> Option<Sighting> {
        self.by_address.get(&exception.address()).map(|&index| self.sightings[index])
    }

    fn add(&mut self, exception: &Object, sighting: Sighting) {
        self.by_address.insert(exception.address(), self.sightings.len());
        self.sightings.push(sighting);
    }
}

/// Whether an instruction sends an earlier exception on its way, if the instruction settles that.
fn passes_on(instruction: Instruction) -> Option<bool> {
    use Opcode::*;
    match instruction.opcode {
        RaiseVarargs => Some(instruction.argument == 0),
        Reraise | CleanupThrow | EndAsyncFor | WithExceptStart => Some(true),
        // It has been thrown into a suspended frame.
        YieldValue | ReturnGenerator => Some(true),
        _ => None,
    }
}

/// Some exceptions are only the interpreter's way to say something.
fn purpose(exception: &Object) -> &'static str {
    let signals = [
        (exception!(StopIteration), "stop"),
        (exception!(StopAsyncIteration), "stop"),
        (exception!(GeneratorExit), "close"),
        (exception!(SystemExit), "exit"),
    ];
    signals.into_iter().find(|(class, _)| exception.has_type(class)).map_or("error", |(_, it)| it)
}
