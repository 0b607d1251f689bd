//! `super().name`, with no `super` object if finding the name takes no Python code.

use std::cell::Cell;

use super::attribute_site::{Found, of_class};
use crate::cpython::{Class, Fallible, Object, Ref, Str, Type, host_type, name};
use crate::runtime::{Frame, Register, Source};
use crate::vm::program::{Fields, Listed};

pub struct SuperSite {
    name: &'static Str,
    pub is_method: bool,
    has_arguments: bool,
    /// The version of the last class whose MRO was searched, the class that the search started
    /// after, and what it found. The first keeps the other two alive.
    last: Cell<Option<(u32, *const Object, &'static Object)>>,
}

impl SuperSite {
    pub fn new(name: &'static Str, flags: u32) -> Box<Self> {
        let (is_method, has_arguments) = (flags & 1 != 0, flags & 2 != 0);
        Box::new(Self { name, is_method, has_arguments, last: Cell::new(None) })
    }

    /// What the MRO of `class` has for the name after `start`.
    #[inline(always)]
    fn inherited(&self, start: &Object, class: &Type) -> Fallible<Option<&'static Object>> {
        let version = class.version();
        if let Some((_, _, found)) =
            self.last.get().filter(|last| (last.0, last.1) == (version, start))
        {
            // Before 3.13 a replaced value is freed first, and the version changes after that.
            return Ok(Some(found).filter(|found| found.is_alive()));
        }
        // A version follows only the bases, and a metaclass may put other classes in the MRO.
        let [order, usual] = [class.type_of(), Type::class()].map(|it| it.address_of(name!("mro")));
        let can_remember = version != 0 && order == usual;
        let Some(after) = start.as_type().filter(|_| can_remember) else { return Ok(None) };
        let found = class.to_ref().lookup_after(after, self.name)?;
        let found =
            found.filter(|_| class.version() == version && !self.name.is(name!("__class__")));
        // SAFETY: a class of the MRO holds it for as long as the version lasts.
        let found = found.map(|found| unsafe { &*found.as_ptr().cast::<Object>() });
        self.last.set(found.map(|found| (version, std::ptr::from_ref(start), found)));
        Ok(found)
    }

    /// What `super(start, receiver).name` gives, if that takes no Python code.
    #[inline(always)]
    pub fn find<'a>(&self, start: &Object, receiver: &'a Object) -> Fallible<Option<Found<'a>>> {
        let class = receiver.as_type().unwrap_or(receiver.type_of());
        Ok(self.inherited(start, class)?.and_then(|found| {
            match !class.is(receiver) && found.type_of().is_method_descriptor() {
                true => Some(Found::Method(found, receiver)),
                false => of_class(found, class),
            }
        }))
    }

    /// Looks the name up on the `super` object that `call` makes.
    pub fn load_by_proxy(
        &self,
        frame: Frame,
        base: Register,
        call: impl FnOnce(&Object, &[&Object]) -> Fallible<Ref>,
    ) -> Fallible {
        let [receiver, class, callable] =
            [2, 1, 0].map(|index| frame.take(Source::temporary(base.plus(index))));
        let arguments: &[&Object] = if self.has_arguments { &[&class, &receiver] } else { &[] };
        let found = call(&callable, arguments)?.attribute(self.name)?;
        frame.slot(base.plus(self.is_method.into())).fill(found);
        drop((callable, class, receiver));
        Ok(())
    }
}

/// From `base` up, the stack has `super`, the class and the receiver.
#[inline(never)]
pub fn load_super_attribute(frame: Frame, base: Register, site: &SuperSite) -> Fallible {
    let [callable, class, receiver] = [0, 1, 2].map(|index| Source::temporary(base.plus(index)));
    if frame.read(callable).is(host_type!(PySuper_Type))
        && let Some(found) = site.find(frame.read(class), frame.read(receiver))?
    {
        let results = match (found, site.is_method) {
            (Found::Method(method, receiver), true) => [Some(method), Some(receiver)],
            (Found::Value(value), true) => [None, Some(value)],
            (Found::Value(value), false) => [Some(value), None],
            (Found::Method(..), false) => return site.load_by_proxy(frame, base, Object::call),
        };
        let results = results.map(|result| result.map(Object::owned));
        let operands = (frame.take(callable), frame.take(class), frame.take(receiver));
        let [first, second] = results;
        first.into_iter().for_each(|first| frame.slot(base).fill(first));
        second.into_iter().for_each(|second| frame.slot(base.plus(1)).fill(second));
        drop(operands);
        return Ok(());
    }
    site.load_by_proxy(frame, base, Object::call)
}

impl Listed for SuperSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        fields.add("name", self.name);
    }
}
