//! Building lists and sets, and taking iterables apart.

use smallvec::SmallVec;

use crate::cpython::{
    Dict, Fallible, List, Object, Raised, Ref, Set, Tuple, exception, raise, version,
};
use crate::vm::handlers::stack::Stack;

type Items = SmallVec<[Ref; 8]>;

pub fn build_set(stack: &mut Stack, count: u32) -> Fallible {
    let set = Set::new()?;
    (1..=count).rev().try_for_each(|depth| set.add(stack.peek(depth)))?;
    stack.pop_many(count).for_each(drop);
    stack.push(set.erase());
    Ok(())
}

pub fn list_extend(stack: &mut Stack, depth: u32) -> Fallible {
    let items = stack.pop();
    stack.peek(depth).expect::<List>()?.extend(&items).map_err(|raised| {
        unless_iterable(raised, &items, |class| {
            raise!(TypeError, "Value after * must be an iterable, not {class:.200}")
        })
    })
}

pub fn set_add(stack: &mut Stack, depth: u32) -> Fallible {
    let item = stack.pop();
    stack.peek(depth).expect::<Set>()?.add(&item)
}

pub fn set_update(stack: &mut Stack, depth: u32) -> Fallible {
    let items = stack.pop();
    stack.peek(depth).expect::<Set>()?.update(&items)
}

/// Rewords the failure to iterate over a value that cannot be iterated over at all.
#[cold]
fn unless_iterable(raised: Raised, value: &Object, other: fn(String) -> Raised) -> Raised {
    if value.is_iterable() {
        return raised;
    }
    raised.reword(exception!(TypeError), || other(value.type_name()))
}

/// Up to `count` items of an iterable, and the iterator that has the rest.
fn take(iterable: &Object, count: usize) -> Fallible<(Items, Ref)> {
    let iterator = iterable.iterate().map_err(|raised| {
        unless_iterable(raised, iterable, |class| {
            raise!(TypeError, "cannot unpack non-iterable {class:.200} object")
        })
    })?;
    let mut items = Items::new();
    while items.len() < count
        && let Some(item) = iterator.next()?
    {
        items.push(item);
    }
    Ok((items, iterator))
}

pub fn unpack_sequence(stack: &mut Stack, count: u32) -> Fallible {
    let (iterable, count) = (stack.pop(), count as usize);
    if let Some(list) = iterable.exactly::<List>().filter(|list| list.length() == count) {
        (0..count).rev().for_each(|index| stack.push_or_null(list.get(index)));
        return Ok(());
    } else if let Some(items) = Tuple::iterated_items(&iterable).filter(|all| all.len() == count) {
        items.iter().rev().for_each(|item| stack.push(item.owned()));
        return Ok(());
    }
    let (items, rest) = take(&iterable, count)?;
    if items.len() < count {
        let got = items.len();
        return Err(raise!(
            ValueError,
            "not enough values to unpack (expected {count}, got {got})"
        ));
    }
    if rest.next()?.is_some() {
        return Err(too_many(&iterable, count));
    }
    items.into_iter().rev().for_each(|item| stack.push(item));
    Ok(())
}

#[cold]
fn too_many(iterable: &Object, count: usize) -> Raised {
    let length = (iterable.exactly::<List>().map(List::length))
        .or(iterable.exactly::<Tuple>().map(|tuple| tuple.items().len()))
        .or(iterable.exactly::<Dict>().map(Dict::length));
    match length.filter(|&length| version::COUNTS_SURPLUS_VALUES && length > count) {
        Some(got) => raise!(ValueError, "too many values to unpack (expected {count}, got {got})"),
        None => raise!(ValueError, "too many values to unpack (expected {count})"),
    }
}

pub fn unpack_starred(stack: &mut Stack, counts: u32) -> Fallible {
    let (before, after) = (counts as usize & 0xff, counts as usize >> 8);
    let too_few = |got: usize| {
        let least = before + after;
        raise!(ValueError, "not enough values to unpack (expected at least {least}, got {got})")
    };
    let iterable = stack.pop();
    let (first, rest) = take(&iterable, before)?;
    if first.len() < before {
        return Err(too_few(first.len()));
    }
    let starred = rest.to_list()?;
    if starred.length() < after {
        return Err(too_few(before + starred.length()));
    }
    (0..after).for_each(|_| stack.push_or_null(starred.pop()));
    stack.push(starred.erase());
    first.into_iter().rev().for_each(|item| stack.push(item));
    Ok(())
}
