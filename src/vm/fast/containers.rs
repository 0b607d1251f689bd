//! Items of lists, tuples, dicts and strings, and packing and unpacking tuples.

use std::hint::cold_path;

use super::operand::Operand;
use crate::cpython::{
    Dict, Fallible, Int, List, Object, Raised, Ref, Str, Thread, Tuple, exception, name,
};
use crate::runtime::{Frame, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::handlers::containers::unpack_sequence;
use crate::vm::handlers::operators::binary_slice;
use crate::vm::handlers::stack::Stack;
use crate::vm::transfer::calls::{Caller, special_method};

/// An index that counts from the start. One that is out of range stays so.
#[inline(always)]
fn position(index: i64, length: usize) -> usize {
    (if index < 0 { index + length as i64 } else { index }) as usize
}

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn load_item(
        &mut self,
        to: Register,
        container: Source,
        key: impl Operand,
    ) -> Fallible {
        let frame = self.frame;
        if let Some(item) =
            key.small_int(frame).and_then(|index| item_at(frame.read(container), index))
        {
            key.discard(frame, Int::drop_small);
            frame.discard(container);
            frame.store(to, item);
            return Ok(());
        }
        cold_path();
        self.enter_if_any(load_any_item(&self.caller(to), container.take(frame), key.take(frame))?)
    }
}

#[inline(always)]
fn item_at(sequence: &Object, index: i64) -> Option<Ref> {
    if let Some(list) = sequence.usually::<List>() {
        return list.get(position(index, list.length()));
    }
    let items = sequence.usually::<Tuple>()?.items();
    items.get(position(index, items.len())).map(|item| item.owned())
}

#[inline(never)]
fn load_any_item(caller: &Caller, container: Ref, key: Ref) -> Fallible<Option<Frame>> {
    let item = if let Some(dict) = container.exactly::<Dict>() {
        dict.get(&key)?.ok_or_else(|| missing_key(&key))
    } else if let Some(text) = container.exactly::<Str>()
        && let Some(index) = Int::read_small(&key).map(|index| position(index, text.length()))
        && index < text.length()
    {
        text.character(index)
    } else if caller.may_enter_anywhere()
        && let Some(method) = special_method(&container, name!("__getitem__"))
    {
        return caller.call_implicitly(method, &[&container, &key]);
    } else {
        container.item(&key)
    };
    drop((container, key));
    caller.frame.store(caller.to, item?);
    Ok(None)
}

#[cold]
fn missing_key(key: &Object) -> Raised {
    Tuple::of(&[key]).map_or(Raised, |arguments| Raised::with(exception!(KeyError), &arguments))
}

#[inline(always)]
pub fn store_item(frame: Frame, container: Source, key: Source, value: Source) -> Fallible {
    if let Some(list) = frame.read(container).usually::<List>()
        && let Some(index) = key.small_int(frame)
        && let Some(place) = list.place(position(index, list.length()))
    {
        key.discard(frame, Int::drop_small);
        place.set(Some(frame.take(value)));
        frame.discard(container);
        return Ok(());
    }
    cold_path();
    store_any_item(frame, container, key, value)
}

#[inline(never)]
fn store_any_item(frame: Frame, container: Source, key: Source, value: Source) -> Fallible {
    let [value, container, key] = [value, container, key].map(|operand| frame.take(operand));
    let outcome = match container.exactly::<Dict>() {
        Some(dict) => dict.set(&key, &value),
        None => container.set_item(&key, &value),
    };
    drop((value, container, key));
    outcome
}

#[inline(always)]
pub fn build_tuple(frame: Frame, to: Register, items: &[Source]) -> Fallible {
    frame.store(to, Tuple::new(items.iter().map(|&item| frame.take(item)))?.erase());
    Ok(())
}

#[inline(never)]
pub fn build_list(frame: Frame, to: Register, items: &[Source]) -> Fallible {
    frame.store(to, List::new(items.iter().map(|&item| frame.take(item)))?.erase());
    Ok(())
}

#[inline(never)]
pub fn load_slice(frame: Frame, to: Register, &[container, start, stop]: &[Source; 3]) -> Fallible {
    let (container, start, stop) = (frame.take(container), frame.take(start), frame.take(stop));
    let part = binary_slice(&container, &start, &stop);
    drop((stop, start, container));
    part.map(|part| frame.store(to, part))
}

#[inline(always)]
pub fn list_append(frame: Frame, list: Register, item: Source) -> Fallible {
    frame.read(Source::kept(list)).expect::<List>()?.append(frame.take(item))
}

pub struct UnpackSite {
    /// The sequence's place on the stack.
    base: Register,
    /// Where each item goes.
    targets: Box<[Register]>,
}

impl UnpackSite {
    pub fn new(base: Register, targets: Vec<Register>) -> Box<Self> {
        Box::new(Self { base, targets: targets.into() })
    }
}

#[inline(always)]
pub fn unpack(frame: Frame, thread: Thread, sequence: Source, site: &UnpackSite) -> Fallible {
    let sequence = frame.take(sequence);
    match sequence.usually().map(Tuple::items) {
        Some(items) if items.len() == site.targets.len() => {
            site.targets.iter().zip(items).for_each(|(&to, item)| frame.store(to, item.owned()));
            Ok(())
        }
        _ => {
            cold_path();
            unpack_any(frame, thread, sequence, site)
        }
    }
}

#[inline(never)]
fn unpack_any(frame: Frame, thread: Thread, sequence: Ref, site: &UnpackSite) -> Fallible {
    let mut stack = Stack::new(frame, thread, site.base);
    stack.push(sequence);
    unpack_sequence(&mut stack, site.targets.len() as u32)?;
    site.targets.iter().for_each(|&to| frame.store(to, stack.pop()));
    Ok(())
}
