//! Comparing and hashing code by value. As on the host, its file and qualified name do not count.

use crate::cpython::{Class, Fallible, Object, Thread, Tuple, Type, host_type};
use crate::runtime::{Code, CodeParts};

fn numbers(parts: &CodeParts) -> [u32; 5] {
    [
        parts.first_line,
        parts.flags,
        parts.argument_count,
        parts.positional_only_count,
        parts.keyword_only_count,
    ]
}

/// The host's `frame.f_code` is a shim, which counts as the code that it describes.
pub fn equals(code: &Code, other: &Object) -> Fallible<Option<bool>> {
    let other = other.cast().map(Code::to_ref).or_else(|| Code::behind_shim(other));
    other.map(|other| same_code(code, &other)).transpose()
}

fn same_code(left: &Code, right: &Code) -> Fallible<bool> {
    let mut pending = vec![(left, right)];
    while let Some((left, right)) = pending.pop() {
        if left.is(right) {
            continue;
        }
        if !same_parts(&left.parts, &right.parts)? {
            return Ok(false);
        }
        let (left, right) = (left.tables()?, right.tables()?);
        let (lefts, rights) = (left.constants.items(), right.constants.items());
        if lefts.len() != rights.len() || !left.names.equals(&right.names)? {
            return Ok(false);
        }
        for (left, right) in lefts.iter().zip(rights) {
            if let Some(inner) = left.cast().zip(right.cast()) {
                pending.push(inner);
            } else if !same_constant(left, right)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn same_parts(left: &CodeParts, right: &CodeParts) -> Fallible<bool> {
    Ok(numbers(left) == numbers(right)
        && left.variable_kinds == right.variable_kinds
        && left.body.instructions == right.body.instructions
        && left.body.positions == right.body.positions
        && left.body.handlers == right.body.handlers
        && left.name.equals(&right.name)?
        && left.variable_names.equals(&right.variable_names)?)
}

/// Whether one can stand for the other: `1`, `1.0` and `True` differ, as do `0.0` and `-0.0`.
fn same_constant(left: &Object, right: &Object) -> Fallible<bool> {
    let class = left.type_of();
    let is_any = |classes: &[&Type]| classes.iter().any(|each| class.is(each));
    if left.is(right) || !class.is(right.type_of()) {
        return Ok(left.is(right));
    }
    Thread::current().check_native_stack()?;
    if is_any(&[host_type!(PyTuple_Type), host_type!(PyFrozenSet_Type)]) {
        let (lefts, rights) = (left.to_tuple()?, right.to_tuple()?);
        let is_ordered = left.cast::<Tuple>().is_some();
        return Ok(left.equals(right)? && same_items(lefts.items(), rights.items(), is_ordered)?);
    }
    if is_any(&[host_type!(PyFloat_Type), host_type!(PyComplex_Type)]) {
        return Ok(left.equals(right)? && left.repr()?.equals(&*right.repr()?)?);
    }
    let plain = [host_type!(PyLong_Type), host_type!(PyUnicode_Type), host_type!(PyBytes_Type)];
    Ok(is_any(&plain) && left.equals(right)?)
}

/// The two are known to be equal, and so of one length.
fn same_items(left: &[&Object], right: &[&Object], is_ordered: bool) -> Fallible<bool> {
    'items: for (item, opposite) in left.iter().zip(right) {
        let elsewhere = if is_ordered { &[] } else { right };
        for candidate in std::iter::once(opposite).chain(elsewhere) {
            if same_constant(item, candidate)? {
                continue 'items;
            }
        }
        return Ok(false);
    }
    Ok(true)
}

/// The hash of the shim. That takes in the inner code, which is hashed first, from the inside out,
/// as it may nest very deeply.
pub fn hash(code: &Code) -> Fallible<isize> {
    struct Hash(isize);
    if let Some(known) = code.derived::<Hash>() {
        return Ok(known.0);
    }
    let (mut all, mut next, mut hash) = (vec![code], 0, 0);
    while let Some(&outer) = all.get(next) {
        let inner = outer.tables()?.constants.items().iter().filter_map(|one| one.cast::<Code>());
        all.extend(inner.filter(|inner| inner.derived::<Hash>().is_none()));
        next += 1;
    }
    for each in all.into_iter().rev() {
        hash = each.derive(|| each.shim()?.code().hash().map(Hash))?.0;
    }
    Ok(hash)
}
