//! Slices and deletion.

use crate::cpython::{Fallible, Int, List, Object, Ref, Tuple, none, slice};
use crate::vm::handlers::stack::Stack;

pub fn delete_attribute(stack: &mut Stack, index: u32) -> Fallible {
    stack.pop().delete_attribute(stack.name(index))
}

pub fn delete_item(stack: &mut Stack, _: u32) -> Fallible {
    let (key, container) = (stack.pop(), stack.pop());
    container.delete_item(&key)
}

pub fn build_slice(stack: &mut Stack, count: u32) -> Fallible {
    let step = (count == 3).then(|| stack.pop());
    let (stop, start) = (stack.pop(), stack.pop());
    stack.push(slice(&start, &stop, step.as_deref().unwrap_or(none()))?);
    Ok(())
}

/// The ends of a slice, if each is left out or a small int.
#[inline(always)]
fn simple_bounds(start: &Object, stop: &Object) -> Option<[isize; 2]> {
    let read = |bound: &Object, default| match bound.is_none() {
        true => Some(default),
        false => Int::read_small(bound).map(|bound| bound as isize),
    };
    Some([read(start, 0)?, read(stop, isize::MAX)?])
}

#[inline(always)]
fn clamp(bounds: [isize; 2], length: isize) -> [isize; 2] {
    bounds.map(|end| if end < 0 { (end + length).max(0) } else { end.min(length) })
}

#[inline(always)]
pub fn binary_slice(container: &Object, start: &Object, stop: &Object) -> Fallible<Ref> {
    simple_bounds(start, stop)
        .and_then(|bounds| container.builtin_slice(|length| clamp(bounds, length)))
        .unwrap_or_else(|| container.item(&*slice(start, stop, none())?))
}

pub fn store_slice(stack: &mut Stack, _: u32) -> Fallible {
    let (stop, start, container, value) = (stack.pop(), stack.pop(), stack.pop(), stack.pop());
    if let Some(list) = container.exactly::<List>()
        && (value.exactly::<List>().is_some() || value.exactly::<Tuple>().is_some())
        && let Some(bounds) = simple_bounds(&start, &stop)
    {
        return list.set_slice(clamp(bounds, list.length() as isize), &value);
    }
    container.set_item(&*slice(&start, &stop, none())?, &value)
}
