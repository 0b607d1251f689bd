//! The functions that machine code calls. None runs Python code, unless its effect says so.
//!
//! One that may not know its answer gives null or `UNKNOWN`, and the guard after it then leaves the
//! operation to the loop. One that runs out of memory does the same, and the loop raises the error.

use crate::bytecode::BinaryOperator;
use crate::cpython::{
    Arguments, CellObject, Class, Dict, Float, Int, KnownBuiltin, List, Method, Object, Raised,
    RangeIterator, Ref, SequenceIterator, Slot, StandIn, Str, Tuple, Type, boolean,
    is_harmless_after_store, is_harmless_to_release, none,
};
use crate::runtime::{Code, Frame, Function};
use crate::vm::fast::attribute_site::Found;
use crate::vm::fast::{AttributeSite, BuiltinSite, plain_item, truth_of_others};
use crate::vm::gates::{Context, Status};
use crate::vm::program::{Form, Program};
use crate::vm::{function_for, shortcuts};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Helper {
    pub name: &'static str,
    pub address: usize,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Effect {
    /// It changes nothing that machine code reads.
    Reads,
    /// It may, but runs no Python code.
    Writes,
    Escapes,
}

/// Names a function for machine code to call.
macro_rules! helper {
    ($effect:ident $function:path) => {
        $crate::native::helpers::Helper {
            name: stringify!($function),
            address: $function as *const () as usize,
            effect: $crate::native::helpers::Effect::$effect,
        }
    };
}
pub(crate) use helper;

/// In place of 0, 1 or a length.
pub const UNKNOWN: i64 = -1;

#[inline(always)]
fn answer(truth: Option<bool>) -> i64 {
    truth.map_or(UNKNOWN, i64::from)
}

#[inline(always)]
fn unless_failed<T>(outcome: Result<T, Raised>) -> Option<T> {
    outcome.map_err(Raised::clear).ok()
}

pub extern "C" fn box_int(value: i64) -> Ref {
    Int::make_surely(value)
}

pub extern "C" fn box_float(value: f64) -> Ref {
    Float::make_surely(value)
}

/// This escapes, unless it is known to be harmless.
pub extern "C" fn release(object: Ref) {
    object.close();
}

pub unsafe extern "C" fn may_release(objects: *const &Object, count: usize) -> usize {
    // SAFETY: machine code has lined them up.
    is_harmless_to_release(unsafe { std::slice::from_raw_parts(objects, count) }).into()
}

/// The last is the owner, which is not released.
pub unsafe extern "C" fn may_release_after_store(objects: *const &Object, count: usize) -> usize {
    // SAFETY: machine code has lined them up.
    let all = unsafe { std::slice::from_raw_parts(objects, count) };
    all.split_last().is_some_and(|(owner, objects)| is_harmless_after_store(objects, owner)).into()
}

pub unsafe extern "C" fn call_pure(
    callable: &Object,
    values: *const &Object,
    count: usize,
) -> Option<Ref> {
    // SAFETY: machine code has lined them up.
    unless_failed(
        callable
            .call_directly(Arguments::new(unsafe { std::slice::from_raw_parts(values, count) })),
    )
}

pub extern "C" fn set_plain_item(dict: &Dict, key: &Object, value: &Object) -> usize {
    unless_failed(dict.set(key, value)).is_some().into()
}

pub extern "C" fn finish_sequence(iterator: &Object) -> usize {
    SequenceIterator::finish(iterator).into()
}

pub extern "C" fn new_cell() -> Option<Ref<CellObject>> {
    unless_failed(CellObject::new(None))
}

/// A field can be taken for a slot. Gives what is now there, unless the old value is not harmless.
#[inline(always)]
fn overwrite(place: &Slot, make: impl FnOnce() -> Ref) -> Option<&Object> {
    // SAFETY: no Python code runs here, nor before machine code has done with the result.
    unsafe {
        let is_plain = |old: &Object| !old.is_unique() || is_harmless_to_release(&[old]);
        place.peek().is_none_or(is_plain).then_some(())?;
        place.set(make());
        place.peek()
    }
}

pub extern "C" fn overwrite_with_int(place: &Slot, value: i64) -> Option<&Object> {
    overwrite(place, || Int::make_surely(value))
}

pub extern "C" fn overwrite_with_float(place: &Slot, value: f64) -> Option<&Object> {
    overwrite(place, || Float::make_surely(value))
}

/// NaN unless the host's answer is a plain one.
pub extern "C" fn power(base: f64, exponent: f64) -> f64 {
    use crate::vm::fast::operator::{Operator, Other};
    Other::floats(crate::bytecode::BinaryOperator::Power, base, exponent).unwrap_or(f64::NAN)
}

pub extern "C" fn truth(value: &Object) -> i64 {
    let is_false = value.is(boolean(false)) || value.is_none();
    answer(if is_false || value.is(boolean(true)) {
        Some(!is_false)
    } else {
        truth_of_others(value)
    })
}

pub extern "C" fn equality(left: &Object, right: &Object) -> i64 {
    answer(left.plain_equality(right))
}

pub extern "C" fn order(left: &Str, right: &Str) -> i64 {
    left.order(right) as i64
}

pub extern "C" fn membership(container: &Object, item: &Object) -> i64 {
    answer(container.plain_membership(item))
}

pub extern "C" fn item<'a>(container: &'a Object, key: &Object) -> Option<&'a Object> {
    plain_item(container, key)
}

pub extern "C" fn globals_lack(globals: &Dict, site: &BuiltinSite) -> usize {
    globals.lacks(site.name, &site.absence).into()
}

pub extern "C" fn attribute<'a>(owner: &'a Object, site: &AttributeSite) -> Option<&'a Object> {
    site.plain_value(owner)
}

/// A method that is to be bound to its owner, or else to the owner's class.
pub extern "C" fn method<'a>(
    owner: &'a Object,
    site: &AttributeSite,
    to_owner: usize,
) -> Option<&'a Object> {
    match site.find(owner, owner.type_of().known_attribute(site.name())?)? {
        Found::Method(method, receiver) if receiver.is(owner) == (to_owner != 0) => Some(method),
        _ => None,
    }
}

pub unsafe extern "C" fn record_insertion(instance: &Object, index: usize) {
    // SAFETY: machine code fills that value next.
    unsafe { instance.record_insertion(index as u8) };
}

pub extern "C" fn length(sized: &Object) -> i64 {
    sized.plain_length().map_or(UNKNOWN, |length| length as i64)
}

pub extern "C" fn is_instance(instance: &Object, classes: &Object) -> i64 {
    let is_exact = instance.type_of().is(classes).then_some(true);
    answer(is_exact.or_else(|| shortcuts::is_instance_of_any::<false>(instance, classes)))
}

pub extern "C" fn item_or<'a>(
    dict: &'a Object,
    key: &Object,
    default: &'a Object,
) -> Option<&'a Object> {
    shortcuts::item_or(dict, key, default)
}

pub extern "C" fn has_attribute(owner: &Object, name: &Object) -> i64 {
    answer(shortcuts::attribute::<false>(owner, name).map(|found| found.is_some()))
}

pub extern "C" fn attribute_or<'a>(
    owner: &'a Object,
    name: &Object,
    default: Option<&'a Object>,
) -> Option<&'a Object> {
    shortcuts::attribute::<false>(owner, name)?.map_or(default, shortcuts::value_of)
}

/// Whether a builtin's helper knows the answer. This may run Python code, to learn about a class.
pub fn can_answer(builtin: KnownBuiltin, arguments: &[&Object]) -> bool {
    use KnownBuiltin::*;
    match (builtin, arguments) {
        (ListPop, [list]) => list.exactly::<List>().is_some_and(|list| list.length() > 0),
        (Len, [sized]) => length(sized) != UNKNOWN,
        (DictGet, [dict, key, ..]) => item_or(dict, key, none()).is_some(),
        (IsInstance, [instance, classes]) => {
            shortcuts::is_instance_of_any::<true>(instance, classes);
            is_instance(instance, classes) != UNKNOWN
        }
        (HasAttr | GetAttr, [owner, name, rest @ ..]) => {
            shortcuts::attribute::<true>(owner, name);
            match builtin {
                HasAttr => has_attribute(owner, name) != UNKNOWN,
                _ => attribute_or(owner, name, rest.first().copied()).is_some(),
            }
        }
        _ => true,
    }
}

pub unsafe extern "C" fn new_tuple(length: usize) -> Option<Ref> {
    // SAFETY: machine code fills it next.
    unless_failed(unsafe { Tuple::unfilled(length) })
}

pub unsafe extern "C" fn new_list(length: usize) -> Option<Ref> {
    // SAFETY: machine code fills it next.
    unless_failed(unsafe { List::unfilled(length) })
}

/// Whether hashing and comparing it runs no Python code.
pub fn is_plain_key(key: &Object) -> bool {
    key.exactly::<Str>().is_some() || Int::read(key).is_some()
}

/// From keys and values in turn. Gives null unless the keys are plain and all differ.
pub unsafe extern "C" fn new_dict(entries: *const &Object, count: usize) -> Option<Ref<Dict>> {
    // SAFETY: machine code has lined them up.
    let entries = unsafe { std::slice::from_raw_parts(entries, count) };
    let dict = unless_failed(Dict::new())?;
    for entry in entries.chunks_exact(2) {
        is_plain_key(entry[0]).then_some(())?;
        unless_failed(dict.set(entry[0], entry[1]))?;
    }
    (2 * dict.length() == count).then_some(dict)
}

pub extern "C" fn add_texts(left: &Str, right: &Str) -> Option<Ref> {
    unless_failed(left.binary(BinaryOperator::Add, right))
}

pub unsafe extern "C" fn concatenate(parts: *const &Object, count: usize) -> Option<Ref> {
    // SAFETY: machine code has lined them up.
    unless_failed(Str::concatenate(unsafe { std::slice::from_raw_parts(parts, count) }))
}

pub extern "C" fn decimal(int: i64) -> Option<Ref> {
    unless_failed(Str::decimal(int))
}

/// For a list or a tuple.
pub extern "C" fn new_iterator(sequence: &Object) -> Option<Ref> {
    SequenceIterator::reused_for(sequence).or_else(|| unless_failed(sequence.iterate()))
}

pub extern "C" fn new_range_iterator(start: i64, stop: i64, step: i64) -> Option<Ref> {
    RangeIterator::over(start, stop, step).and_then(unless_failed)
}

pub extern "C" fn new_function(
    code: &Object,
    closure: Option<&Tuple>,
    globals: &Dict,
    sibling: &StandIn,
) -> Option<Ref<Function>> {
    unless_failed(function_for(code.exactly::<Code>()?.to_ref(), closure, globals, sibling))
}

/// Makes the `*args` and `**kwargs` that some code has, and fills the slots from `place` on with them.
/// After the surplus arguments, the values are names and their arguments in turn.
pub unsafe extern "C" fn collect(
    code: &Code,
    place: *const Slot,
    values: *const &Object,
    surplus: usize,
    count: usize,
) -> usize {
    // SAFETY: machine code has lined them up.
    let (surplus, named) = unsafe { std::slice::from_raw_parts(values, count) }.split_at(surplus);
    let make = || {
        let tuple = code.parameters.collects_positional.then(|| Tuple::of(surplus)).transpose()?;
        let dict = code.parameters.collects_keywords.then(Dict::new).transpose()?;
        if let Some(dict) = &dict {
            named.chunks_exact(2).try_for_each(|entry| dict.set(entry[0], entry[1]))?;
        }
        Ok([tuple.map(Ref::erase), dict.map(Ref::erase)])
    };
    // SAFETY: the frame is of this code.
    unless_failed(make())
        .map(|both| unsafe { fill(place, both.into_iter().flatten()) })
        .is_some()
        .into()
}

pub unsafe extern "C" fn pass_items(place: *const Slot, tuple: &Tuple) {
    // SAFETY: the frame has a parameter for each item.
    unsafe { fill(place, tuple.items().iter().map(|item| item.owned())) }
}

/// # Safety
/// There must be an empty slot for each value, from `place` on.
#[inline(always)]
unsafe fn fill(place: *const Slot, values: impl Iterator<Item = Ref>) {
    // SAFETY: the caller's promise.
    values.enumerate().for_each(|(at, value)| unsafe { &*place.add(at) }.fill(value));
}

pub extern "C" fn new_method(function: &Object, receiver: &Object) -> Option<Ref> {
    unless_failed(Method::make(function, receiver))
}

pub extern "C" fn new_instance(class: &Type) -> Option<Ref> {
    unless_failed(class.new_instance())
}

/// Grows a full list as one more item would.
pub extern "C" fn make_room(list: &List) -> usize {
    unless_failed(list.append(none().owned())).map(|()| list.pop()).is_some().into()
}

pub extern "C" fn stock_frame(code: &Code) -> usize {
    unless_failed(code.stock_frame()).is_some().into()
}

pub extern "C" fn clear_variables(frame: Frame) {
    frame.clear_variables();
}

pub unsafe extern "C" fn take_back(code: &Code, frame: Frame) {
    // SAFETY: machine code has emptied the frame, and is leaving it.
    unsafe { code.take_back(frame) };
}

/// Leaves a frame that has just been pushed to the loop.
pub extern "C" fn start_in_loop(context: &mut Context<'_>, frame: Frame) -> Status {
    let entry = Program::existing_entry(frame.code(), Form::Plain);
    let entry = entry.expect("only code that has run is called natively");
    context.start_in_loop(frame, entry)
}
