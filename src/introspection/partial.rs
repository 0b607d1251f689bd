//! `Binder.partial`: binds the arguments that are given, and leaves the other parameters out.

use super::route::{Positional, Route};
use crate::cpython::{Arguments, Dict, Fallible, Object, Ref, Slot, Tuple};

pub fn bind(route: &Route, arguments: Arguments<'_>) -> Fallible<Ref> {
    let (shape, function) = (route.shape()?, route.function());
    let parameters = &shape.parameters;
    // A partial's placeholders must be filled with something for the rest to get through.
    let filler = Dict::new()?;
    let mut given = Positional::from_slice(arguments.positional());
    given.resize(given.len().max(route.gaps()), &filler);
    let positional = route.arrange(&given)?;
    let is_given = |value: &Object| !value.is(&filler);

    shape.with_slots(|slots| {
        // A partial's keywords act as defaults, so they are left out. They can still be in the way.
        let all = [&given[..], &arguments.values[arguments.positional().len()..]].concat();
        route.deliver(Arguments { values: &all, ..arguments }, |all| {
            let placed = parameters.place(&function, all.positional(), all.named(), slots);
            placed.map_err(|raised| route.reword(raised))
        })?;
        slots.iter().for_each(Slot::clear);
        parameters.place(&function, &positional, arguments.named(), slots)?;
        route.trim_collected(parameters, slots)?;

        let bound = Dict::new()?;
        for &(slot, kind) in &shape.open {
            let Some(mut value) = slots[slot].take().filter(|value| is_given(value)) else {
                continue;
            };
            if let Some(collected) = value.exactly::<Tuple>().filter(|_| kind.collects()) {
                let items = collected.items().iter().filter(|item| is_given(item));
                value = Tuple::gather(items.map(|item| Ok(item.owned())))?.erase();
            }
            if !kind.collects() || value.is_true()? {
                bound.set(parameters.names()[slot], &value)?;
            }
        }
        Ok(bound.erase())
    })
}
