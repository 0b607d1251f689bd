//! Instructions that would have the host loop over VM code, or call a special method in it.

use super::{Call, cues};
use crate::bytecode::Opcode;
use crate::bytecode::flags::format_value::{CONVERSION, HAS_SPEC};
use crate::cpython::{Fallible, Int, List, Object, Raised, Ref, Tuple, name, none, slice};
use crate::runtime::{Purpose, Register};
use crate::vm::dispatch::Machine;
use crate::vm::handlers::stack::Stack;
use crate::vm::transfer::special_method;

/// Whether an instruction that runs on the stack has an `Intercept` before it.
pub fn may_intercept(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        ListExtend | SetUpdate | UnpackEx | FormatValue | DeleteSubscr | DeleteAttr | StoreSlice
    )
}

fn number(value: u32) -> Option<Ref> {
    Int::make(value.into()).map_err(Raised::clear).ok()
}

/// The call that does an instruction's work, and how many operands that uses up.
fn call_for(opcode: Opcode, argument: u32, stack: &Stack) -> Option<(Call, u32)> {
    let last = stack.peek(1);
    Some(match opcode {
        Opcode::FormatValue => {
            let count = 1 + u32::from(argument & HAS_SPEC != 0);
            let names = [name!("__format__"), name!("__str__"), name!("__repr__")];
            let (value, conversion) = (stack.peek(count), argument & CONVERSION);
            cues::first_method(value, names.get(conversion as usize..)?.iter().copied())?;
            let specification: &Object = if count == 2 { last } else { name!("") };
            (
                Call::named(name!("format_field"), &[value, &*number(conversion)?, specification])?,
                count,
            )
        }
        Opcode::DeleteSubscr => {
            let method = special_method(stack.peek(2), name!("__delitem__"))?;
            (Call::new(method, &[stack.peek(2), last]), 2)
        }
        Opcode::DeleteAttr => (super::attributes::deletion(last, stack.name(argument))?, 1),
        Opcode::StoreSlice => {
            let method = special_method(stack.peek(3), name!("__setitem__"))?;
            let key = slice(stack.peek(2), last, none()).map_err(Raised::clear).ok()?;
            (Call::new(method, &[stack.peek(3), &key, stack.peek(4)]), 4)
        }
        _ if !cues::iterates_in_vm(last) => return None,
        Opcode::ListExtend => (Call::named(name!("extend"), &[stack.peek(argument + 1), last])?, 1),
        Opcode::SetUpdate => {
            (Call::named(name!("update_set"), &[stack.peek(argument + 1), last])?, 1)
        }
        _ => (Call::named(name!("take_all"), &[last, &*number(argument & 0xff)?])?, 1),
    })
}

impl Machine<'_> {
    pub(super) fn call_instead(
        &mut self,
        call: Call,
        purpose: Purpose,
        held: Register,
    ) -> Fallible {
        self.call_implicitly(call.function.clone(), &call.values(), purpose, held)
    }

    /// May do the work of the operation that follows, whose stack ends below `top`.
    #[inline(always)]
    pub(in crate::vm) fn intercept(&mut self, top: Register) -> Fallible {
        if !self.wants_understudies() {
            return Ok(());
        }
        let instruction = self.frame.decode();
        let stack = Stack::new(self.frame, self.thread, top);
        let Some((call, count)) = call_for(instruction.opcode, instruction.argument, &stack) else {
            return Ok(());
        };
        let is_whole = instruction.opcode != Opcode::UnpackEx;
        let purpose = if is_whole { Purpose::Value } else { Purpose::Operand };
        self.call_instead(call, purpose, top.minus(count))
    }

    /// Asks an iterator for an item on behalf of a loop or a `yield from`, if that runs VM code.
    #[inline(never)]
    pub(in crate::vm) fn divert_next(
        &mut self,
        iterator: &Object,
        above: Register,
    ) -> Option<Fallible> {
        cues::next_call(iterator).map(|call| self.call_instead(call, Purpose::Item, above))
    }

    /// Gathers the items for an unpacking into so many targets, with one more if there is one.
    #[inline(never)]
    pub(in crate::vm) fn divert_unpacking(
        &mut self,
        iterable: &Object,
        count: u32,
    ) -> Option<Fallible> {
        cues::iterates_in_vm(iterable).then_some(())?;
        let call = Call::named(name!("take"), &[iterable, &*number(count + 1)?])?;
        Some(
            self.hold([iterable.owned()])
                .and_then(|held| self.call_instead(call, Purpose::Operand, held)),
        )
    }

    /// Gathers the arguments after a `*`, which are in this place.
    #[inline(never)]
    pub(in crate::vm::transfer) fn divert_star(&mut self, place: Register) -> Option<Fallible> {
        let iterable = self.frame.slot(place).get().filter(|it| cues::iterates_in_vm(it))?;
        let call = Call::named(name!("make_tuple"), &[&iterable])?;
        Some(self.call_instead(call, Purpose::Operand, place))
    }

    #[inline(never)]
    pub(in crate::vm) fn divert_search(
        &mut self,
        item: &Object,
        container: &Object,
    ) -> Option<Fallible> {
        let is_sequence =
            container.exactly::<List>().is_some() || container.exactly::<Tuple>().is_some();
        let is_cue = match is_sequence {
            true => [item, container].iter().any(|it| cues::offers_method(it, name!("__eq__"))),
            false => !container.type_of().is_mutable() && cues::advances_in_vm(container),
        };
        let call = is_cue.then(|| Call::named(name!("contains"), &[container, item]))??;
        let held = self.hold([item.owned(), container.owned()]);
        Some(held.and_then(|held| self.call_instead(call, Purpose::Value, held)))
    }
}
