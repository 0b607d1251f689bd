//! Joining, repeating and indexing constant strings, bytes and tuples.

use crate::bytecode::Constant;
use crate::syntax::BinaryOp;

/// Repeating is not folded if it would give more characters or bytes than this,
const LONGEST_TEXT: usize = 4096;
/// or a longer tuple than this,
const LONGEST_TUPLE: usize = 256;
/// or a tuple with more than this in it at all depths.
const HEAVIEST_TUPLE: usize = 16 * 1024;

pub fn binary(left: Constant, op: BinaryOp, right: Constant) -> Option<Constant> {
    match op {
        BinaryOp::Add => join(left, right),
        BinaryOp::Mult => repeat(&left, &right).or_else(|| repeat(&right, &left)),
        _ => None,
    }
}

pub fn item(sequence: &Constant, index: &Constant) -> Option<Constant> {
    fn pick<T>(mut items: impl DoubleEndedIterator<Item = T>, index: i64) -> Option<T> {
        match usize::try_from(index) {
            Ok(index) => items.nth(index),
            Err(_) => items.nth_back(usize::try_from(!index).ok()?),
        }
    }
    let index = small_integer(index)?;
    match sequence {
        Constant::Str(text) => pick(characters(text), index).map(|one| Constant::Str(one.to_vec())),
        Constant::Bytes(bytes) => pick(bytes.iter(), index).map(|&byte| Constant::Int(byte.into())),
        Constant::Tuple(items) => pick(items.iter(), index).cloned(),
        _ => None,
    }
}

fn join(mut left: Constant, right: Constant) -> Option<Constant> {
    match (&mut left, right) {
        (Constant::Str(start), Constant::Str(end))
        | (Constant::Bytes(start), Constant::Bytes(end)) => start.extend(end),
        (Constant::Tuple(start), Constant::Tuple(end)) => start.extend(end),
        _ => return None,
    }
    Some(left)
}

fn repeat(sequence: &Constant, count: &Constant) -> Option<Constant> {
    let count = usize::try_from(small_integer(count)?).ok()?;
    let fits = |size: usize, limit| size.saturating_mul(count) <= limit;
    match sequence {
        Constant::Str(text) if fits(characters(text).count(), LONGEST_TEXT) => {
            Some(Constant::Str(text.repeat(count)))
        }
        Constant::Bytes(bytes) if fits(bytes.len(), LONGEST_TEXT) => {
            Some(Constant::Bytes(bytes.repeat(count)))
        }
        Constant::Tuple(items)
            if fits(items.len(), LONGEST_TUPLE) && fits(weight(items), HEAVIEST_TUPLE) =>
        {
            Some(Constant::Tuple(items.iter().cycle().take(items.len() * count).cloned().collect()))
        }
        _ => None,
    }
}

/// Roughly how much copying the items costs.
fn weight(items: &[Constant]) -> usize {
    let contents = items.iter().map(|item| match item {
        Constant::Tuple(inner) => weight(inner),
        Constant::Str(bytes) | Constant::Bytes(bytes) => bytes.len(),
        Constant::BigInt(value) => value.iter_u64_digits().len(),
        _ => 0,
    });
    items.len() + contents.sum::<usize>()
}

fn small_integer(value: &Constant) -> Option<i64> {
    match value {
        Constant::Bool(value) => Some((*value).into()),
        Constant::Int(value) => Some(*value),
        _ => None,
    }
}

fn characters(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.chunk_by(|_, next| next & 0xC0 == 0x80)
}
