//! Items of lists, tuples, dicts and strings, and packing and unpacking tuples.

use std::hint::cold_path;

use super::operand::Operand;
use crate::cpython::{
    Dict, Fallible, Int, List, Object, Raised, Ref, Str, Tuple, exception, name, none, slice,
};
use crate::runtime::{Frame, Purpose, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::handlers::containers::unpack_sequence;
use crate::vm::handlers::operators::binary_slice;
use crate::vm::handlers::stack::Stack;
use crate::vm::program::{Fields, Listed};
use crate::vm::transfer::special_method;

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
        if let Some(index) = key.small_int(frame)
            && let Some(item) = item_at(frame.read(container), index.value)
        {
            index.use_up(frame);
            frame.discard(container);
            frame.store(to, item);
            return Ok(());
        }
        cold_path();
        if let Some(item) = plain_item(frame.read(container), key.read(frame)).map(Object::owned) {
            frame.discard(container);
            drop(key.take_temporary(frame));
            frame.store(to, item);
            return Ok(());
        }
        let (container, key) = (frame.take(container), key.take(frame));
        self.aside(move |machine| machine.load_any_item(to, container, key))
    }

    #[inline(always)]
    fn load_any_item(&mut self, to: Register, container: Ref, key: Ref) -> Fallible {
        let item = if let Some(dict) = container.exactly::<Dict>() {
            dict.get(&key)?.ok_or_else(|| missing_key(&key))
        } else if let Some(text) = container.exactly::<Str>()
            && let Some(index) = Int::read_small(&key).map(|index| position(index, text.length()))
            && index < text.length()
        {
            text.character(index)
        } else if let Some(method) = special_method(&container, name!("__getitem__")) {
            return self.call_on(method, [container, key], [0, 1], Purpose::Value);
        } else {
            container.item(&key)
        };
        drop((container, key));
        item.map(|item| self.frame.store(to, item))
    }

    #[inline(always)]
    pub(in crate::vm) fn load_slice(&mut self, to: Register, operands: &[Source; 3]) -> Fallible {
        let [container, start, stop] = operands.map(|operand| self.frame.take(operand));
        if container.type_of().is_mutable() {
            let key = slice(&start, &stop, none())?;
            drop((stop, start));
            return self.load_any_item(to, container, key);
        }
        let part = binary_slice(&container, &start, &stop);
        drop((stop, start, container));
        part.map(|part| self.frame.store(to, part))
    }

    #[inline(always)]
    pub(in crate::vm) fn store_item(
        &mut self,
        container: Source,
        key: Source,
        value: Source,
    ) -> Fallible {
        let frame = self.frame;
        if let Some(list) = frame.read(container).usually::<List>()
            && let Some(index) = key.small_int(frame)
            && let Some(place) = list.place(position(index.value, list.length()))
        {
            index.use_up(frame);
            place.set(Some(frame.take(value)));
            frame.discard(container);
            return Ok(());
        }
        cold_path();
        self.aside(move |machine| machine.store_any_item(container, key, value))
    }

    #[inline(always)]
    fn store_any_item(&mut self, container: Source, key: Source, value: Source) -> Fallible {
        let [value, container, key] =
            [value, container, key].map(|operand| self.frame.take(operand));
        let outcome = if let Some(dict) = container.exactly::<Dict>() {
            dict.set(&key, &value)
        } else if let Some(method) = special_method(&container, name!("__setitem__")) {
            return self.call_on(method, [value, container, key], [1, 2, 0], Purpose::Value);
        } else {
            container.set_item(&key, &value)
        };
        drop((value, container, key));
        outcome
    }

    #[inline(always)]
    pub(in crate::vm) fn unpack(&mut self, sequence: Source, site: &UnpackSite) -> Fallible {
        let (frame, sequence) = (self.frame, self.frame.take(sequence));
        match sequence.usually().map(Tuple::items) {
            Some(items) if items.len() == site.targets.len() => {
                site.targets
                    .iter()
                    .zip(items)
                    .for_each(|(&to, item)| frame.store(to, item.owned()));
                Ok(())
            }
            _ => {
                cold_path();
                self.aside(move |machine| machine.unpack_any(sequence, site))
            }
        }
    }

    #[inline(always)]
    fn unpack_any(&mut self, sequence: Ref, site: &UnpackSite) -> Fallible {
        let (frame, count) = (self.frame, site.targets.len());
        // All the items are taken first, as storing one may run a finalizer that changes a list.
        if let Some(list) = sequence.exactly::<List>().filter(|list| list.length() == count) {
            match *site.targets {
                [a, b] => return store_items(frame, list, [a, b]),
                [a, b, c] => return store_items(frame, list, [a, b, c]),
                _ => {}
            }
        }
        if self.wants_understudies()
            && let Some(outcome) = self.divert_unpacking(&sequence, count as u32)
        {
            return outcome;
        }
        frame.slot(site.base).fill(sequence);
        unpack_sequence(&mut Stack::new(frame, self.thread, site.base.plus(1)), count as u32)?;
        let places = frame.slots(site.base, count);
        for (&to, place) in site.targets.iter().zip(places.iter().rev()) {
            if let Some(item) = place.take() {
                frame.store(to, item);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn store_items<const COUNT: usize>(
    frame: Frame,
    list: &List,
    targets: [Register; COUNT],
) -> Fallible {
    let items: [_; COUNT] = std::array::from_fn(
        #[inline(always)]
        |index| list.get(index),
    );
    for (to, item) in targets.into_iter().zip(items) {
        if let Some(item) = item {
            frame.store(to, item);
        }
    }
    Ok(())
}

#[inline(always)]
fn item_at(sequence: &Object, index: i64) -> Option<Ref> {
    if let Some(list) = sequence.usually::<List>() {
        return list.get(position(index, list.length()));
    }
    let items = sequence.usually::<Tuple>()?.items();
    items.get(position(index, items.len())).map(|item| item.owned())
}

/// An item of a dict or a string. The borrow must end before any Python code can run.
#[inline(never)]
pub fn plain_item<'a>(container: &'a Object, key: &Object) -> Option<&'a Object> {
    if let Some(dict) = container.exactly::<Dict>() {
        return dict.probe(key).found();
    }
    let text = container.exactly::<Str>()?;
    text.ascii_character(position(Int::read_small(key)?, text.length()))
}

#[cold]
fn missing_key(key: &Object) -> Raised {
    Tuple::of(&[key]).map_or(Raised, |arguments| Raised::with(exception!(KeyError), &arguments))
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

#[inline(always)]
pub fn list_append(frame: Frame, list: Register, item: Source) -> Fallible {
    frame.read(Source::kept(list)).expect::<List>()?.append(frame.take(item))
}

pub struct UnpackSite {
    /// The sequence's place on the stack.
    base: Register,
    /// Where each item goes.
    pub targets: Box<[Register]>,
}

impl UnpackSite {
    pub fn new(base: Register, targets: Vec<Register>) -> Box<Self> {
        Box::new(Self { base, targets: targets.into() })
    }
}

impl Listed for UnpackSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        self.targets.list("to", fields);
    }
}
