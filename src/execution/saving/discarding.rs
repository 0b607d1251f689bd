//! Letting go of suspended work without unwinding it.

use super::walk::{ByAddress, address};
use crate::cpython::{
    Dict, Fallible, Module, Object, Ref, Slot, Type, exception, imported_module, is_shutting_down,
    name, raise, within_memory,
};
use crate::execution::{ExecutionState, Status};
use crate::runtime::{Frame, Generator};

/// Sees to it that nothing cleans up after the generators and temporary resources that die with
/// `root`'s contents. Those that something else holds too are left alone, until the process ends.
/// `parked` are frames of the root's that it does not show the collector.
pub fn disarm(root: &Object, parked: &[Frame]) -> Fallible {
    for object in within_memory(0, || Ok(dependants(root, parked)))? {
        if Generator::of_any_kind(&object).is_some() || object.is_suspendable_of_host() {
            object.skip_finalizer();
        } else if is_weak_finalizer(&object)? {
            object.call_method(name!("detach"), &[])?;
        }
    }
    Ok(())
}

/// A paused execution ends in `GeneratorExit`, as one that is closed does.
pub fn discard_execution(execution: &ExecutionState) -> Fallible {
    match execution.status.get() {
        Status::Running => Err(raise!(ValueError, "the execution is running")),
        Status::Paused => {
            let exit = exception!(GeneratorExit).call(&[])?;
            execution.discard();
            execution.end(Status::Raised, exit);
            Ok(())
        }
        Status::Returned | Status::Raised => Ok(()),
    }
}

fn is_named_finalize(class: &Type) -> bool {
    class.is_mutable() && class.name() == "finalize"
}

fn is_weak_finalizer(object: &Object) -> Fallible<bool> {
    let class = object.type_of();
    Ok(is_named_finalize(class) && {
        let module = imported_module(name!("weakref"))?;
        let expected = module.map(|module| module.attribute(name!("finalize"))).transpose()?;
        expected.is_some_and(|expected| expected.is(class))
    })
}

/// The objects that only `root` keeps alive, found as the cycle collector finds garbage.
fn dependants(root: &Object, parked: &[Frame]) -> Vec<Ref> {
    // Each comes with the number of its references that are from the others.
    let mut found = vec![(root.owned(), 0)];
    let mut numbers = ByAddress::from_iter([(address(root), 0)]);
    let mut next = 0;
    while let Some(holder) = found.get(next).map(|(holder, _)| holder.clone()) {
        crate::memory::check();
        let mut count = |object: &Object| {
            if object.can_hold_others() && !is_boundary(object) {
                let number = *numbers.entry(address(object)).or_insert_with(|| {
                    found.push((object.owned(), 0));
                    found.len() - 1
                });
                found[number].1 += 1;
            }
        };
        holder.for_each_referent(&mut count);
        // A generator shows its own frame.
        for frame in parked.iter().filter(|it| next == 0 && !it.link().get().is_generator()) {
            let slots = frame.variables().iter().chain(frame.stack());
            slots.filter_map(Slot::get).for_each(|value| count(&value));
        }
        next += 1;
    }
    // A `weakref.finalize` is also in its class's registry, and the callback of a reference there.
    let is_held_outside = |(object, inside): &(Ref, usize)| {
        let is_registered = is_named_finalize(object.type_of());
        object.reference_count() > 1 + inside + 2 * usize::from(is_registered)
            && !is_shutting_down()
    };
    let mut is_kept: Vec<bool> = found.iter().map(is_held_outside).collect();
    let mut pending: Vec<usize> = (1..found.len()).filter(|&number| is_kept[number]).collect();
    is_kept[0] = true;
    while let Some(holder) = pending.pop() {
        found[holder].0.for_each_referent(&mut |object| {
            if let Some(&number) = numbers.get(&address(object))
                && !std::mem::replace(&mut is_kept[number], true)
            {
                pending.push(number);
            }
        });
    }
    found
        .into_iter()
        .zip(is_kept)
        .filter(|(_, is_kept)| !is_kept)
        .map(|((one, _), _)| one)
        .collect()
}

/// The search ends at modules and their globals, which lead to all that there is, and at the
/// registry of `weakref.finalize`, which keeps nothing alive for its own sake.
fn is_boundary(object: &Object) -> bool {
    object.cast::<Module>().is_some()
        || object.as_type().is_some_and(is_named_finalize)
        || object.exactly::<Dict>().is_some_and(Dict::is_of_a_module)
}
