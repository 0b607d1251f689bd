//! Items of lists, tuples, dicts and strings, and packing and unpacking tuples.

use crate::cpython::{
    Dict, Fallible, Int, List, Object, Raised, Ref, Str, Thread, Tuple, exception,
};
use crate::runtime::{Frame, Register, Source};
use crate::vm::ops::containers::unpack_sequence;
use crate::vm::stack::Stack;

/// An index that counts from the start. One that is out of range stays so.
#[inline(always)]
fn position(key: &Object, length: usize) -> Option<usize> {
    let index = Int::read(key)?;
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}

#[inline(always)]
pub fn load_item(frame: Frame, to: Register, container: Source, key: Source) -> Fallible {
    let (sequence, index) = (frame.read(container), frame.read(key));
    let item = if let Some(list) = sequence.exactly::<List>() {
        position(index, list.length()).and_then(|index| list.get(index))
    } else if let Some(items) = sequence.exactly().map(Tuple::items) {
        position(index, items.len()).and_then(|index| Some(items.get(index)?.owned()))
    } else {
        None
    };
    let item = match item {
        Some(item) => {
            frame.discard_number(key);
            frame.discard(container);
            item
        }
        None => load_any_item(frame, container, key)?,
    };
    frame.store(to, item);
    Ok(())
}

#[inline(never)]
fn load_any_item(frame: Frame, container: Source, key: Source) -> Fallible<Ref> {
    let (container, key) = (frame.take(container), frame.take(key));
    let item = if let Some(text) = container.exactly::<Str>()
        && let Some(index) = position(&key, text.length()).filter(|&index| index < text.length())
    {
        text.character(index)
    } else if let Some(dict) = container.exactly::<Dict>() {
        dict.get(&key)?.ok_or_else(|| missing_key(&key))
    } else {
        container.item(&key)
    };
    drop((container, key));
    item
}

#[cold]
fn missing_key(key: &Object) -> Raised {
    Tuple::of(&[key]).map_or(Raised, |arguments| Raised::with(exception!(KeyError), &arguments))
}

#[inline(always)]
pub fn store_item(frame: Frame, container: Source, key: Source, value: Source) -> Fallible {
    if let Some(list) = frame.read(container).exactly::<List>()
        && let Some(place) =
            position(frame.read(key), list.length()).and_then(|index| list.place(index))
    {
        place.set(Some(frame.take(value)));
        frame.discard_number(key);
        frame.discard(container);
        return Ok(());
    }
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
    match sequence.exactly().map(Tuple::items) {
        Some(items) if items.len() == site.targets.len() => {
            site.targets.iter().zip(items).for_each(|(&to, item)| frame.store(to, item.owned()));
            Ok(())
        }
        _ => unpack_any(frame, thread, sequence, site),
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
