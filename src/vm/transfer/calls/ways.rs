//! The ways in which a site calls what is not a VM function.
//!
//! A site chooses its way by its first such callable. Each way checks that it still fits, and gives
//! place for good to the general one if the site turns out to call other things too.

use super::invocation::Invocation;
use super::shortcuts;
use super::site::CallSite;
use crate::cpython::{Arguments, Class, Fallible, Object, Ref, Type, version};
use crate::runtime::{Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::substitutes;

/// Is given the register for the result, and the callable followed by its arguments.
pub type Way = fn(&mut Machine<'_>, Register, &[Source], &CallSite) -> Fallible;

pub fn choose(
    machine: &mut Machine<'_>,
    to: Register,
    all: &[Source],
    site: &CallSite,
) -> Fallible {
    let (callable, count) = (machine.frame.read(all[0]), all.len() - 1);
    let by_count = |ways: [Way; 4]| ways.get(count).copied().filter(|_| !version::LENDS_VARIABLES);
    let way = match shortcuts::for_call(callable, count) {
        _ if site.keywords().is_some() => None,
        Some(shortcut) => Some(shortcut),
        None if is_foreign(callable) => {
            by_count([foreign::<0>, foreign::<1>, foreign::<2>, foreign::<3>])
        }
        None => callable.as_type().map(|_| construct as Way),
    };
    site.way.set(way.unwrap_or(general));
    site.way.get()(machine, to, all, site)
}

#[inline(never)]
pub fn general(
    machine: &mut Machine<'_>,
    to: Register,
    all: &[Source],
    site: &CallSite,
) -> Fallible {
    let callable = machine.frame.take(all[0]);
    match is_foreign(&callable) {
        true => machine.call_foreign(to, callable, &all[1..], site),
        false => machine.call_any(to, callable, &all[1..], site),
    }
}

#[cold]
pub fn give_up(
    machine: &mut Machine<'_>,
    to: Register,
    all: &[Source],
    site: &CallSite,
) -> Fallible {
    site.way.set(general);
    general(machine, to, all, site)
}

/// For a class whose `__init__` is VM code.
fn construct(machine: &mut Machine<'_>, to: Register, all: &[Source], site: &CallSite) -> Fallible {
    let class = machine.frame.read(all[0]).as_type().map(Type::to_ref);
    let Some(invocation) = class.as_deref().map(Invocation::of_class).transpose()?.flatten() else {
        return give_up(machine, to, all, site);
    };
    drop((class, machine.frame.take_temporary(all[0])));
    machine.invoke_from(site, invocation, to, &all[1..])
}

/// Whether it is a function, a method or a class that is written in C.
#[inline(always)]
pub fn is_foreign(callable: &Object) -> bool {
    callable.is_c_function() || callable.as_type().is_some_and(|class| !class.is_mutable())
}

/// The arguments are held here, which is quicker than lining them up on the stack.
#[inline(never)]
pub fn foreign<const COUNT: usize>(
    machine: &mut Machine<'_>,
    to: Register,
    all: &[Source],
    site: &CallSite,
) -> Fallible {
    let frame = machine.frame;
    let Some(&callable) =
        all.first().filter(|&&it| all.len() == COUNT + 1 && is_foreign(frame.read(it)))
    else {
        return give_up(machine, to, all, site);
    };
    if version::LENDS_VARIABLES || machine.meter.is_some() {
        return general(machine, to, all, site);
    }
    let callable = frame.take(callable);
    let values: [_; COUNT] = std::array::from_fn(
        #[inline(always)]
        |index| frame.take(all[index + 1]),
    );
    let borrowed = Ref::borrow_all(&values);
    let result = substitutes::resolve(&callable).call_directly(Arguments::new(borrowed));
    drop(values);
    callable.close();
    machine.finish_host_call(to, result, true)
}
