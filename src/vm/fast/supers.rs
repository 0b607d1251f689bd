//! `super().name`, with no `super` object if the name is a plain method's.

use std::cell::Cell;

use crate::cpython::{Fallible, Object, Ref, Str, host_type};
use crate::runtime::{Frame, Register, Source};
use crate::vm::program::{Fields, Listed};

pub struct SuperSite {
    name: &'static Str,
    is_method: bool,
    has_arguments: bool,
    /// The version of the last receiver's class, the class that the search started after, and the
    /// method that it found. The first keeps the other two alive.
    last: Cell<Option<(u32, *const Object, &'static Object)>>,
}

impl SuperSite {
    pub fn new(name: &'static Str, flags: u32) -> Box<Self> {
        let (is_method, has_arguments) = (flags & 1 != 0, flags & 2 != 0);
        Box::new(Self { name, is_method, has_arguments, last: Cell::new(None) })
    }

    /// The function that `super(class, receiver).name` would bind, if it is one.
    #[inline(always)]
    fn method<'a>(&self, class: &Object, receiver: &'a Object) -> Fallible<Option<&'a Object>> {
        let version = receiver.type_of().version();
        if let Some((_, _, method)) =
            self.last.get().filter(|last| (last.0, last.1) == (version, class))
        {
            return Ok(Some(method));
        }
        let Some(start) = class.as_type().filter(|_| version != 0 && receiver.as_type().is_none())
        else {
            return Ok(None);
        };
        let found = receiver.type_of().lookup_after(start, self.name)?;
        let is_current = receiver.type_of().version() == version;
        let found = found.filter(|found| is_current && found.type_of().is_method_descriptor());
        // SAFETY: a class of the MRO holds the method for as long as the version lasts.
        let method = found.map(|found| unsafe { &*found.as_ptr().cast::<Object>() });
        self.last.set(method.map(|method| (version, std::ptr::from_ref(class), method)));
        Ok(method)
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
    if site.is_method
        && frame.read(callable).is(host_type!(PySuper_Type))
        && let Some(method) = site.method(frame.read(class), frame.read(receiver))?
    {
        let unused = (frame.take(callable), frame.take(class));
        frame.slot(base).fill(method.owned());
        frame.slot(base.plus(1)).fill(frame.take(receiver));
        drop(unused);
        return Ok(());
    }
    site.load_by_proxy(frame, base, Object::call)
}

impl Listed for SuperSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        fields.add("name", self.name);
    }
}
