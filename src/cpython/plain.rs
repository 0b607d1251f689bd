//! Plain Rust values as the host's objects. Unlike PyO3's conversions, these never panic.

use super::{Class, Fallible, Int, List, Ref, Str, Tuple, boolean, none, within_memory};

pub trait Plain {
    fn into_object(self) -> Fallible<Ref>;
}

impl<T: Class> Plain for Ref<T> {
    fn into_object(self) -> Fallible<Ref> {
        Ok(self.erase())
    }
}

impl<T: Plain> Plain for Option<T> {
    fn into_object(self) -> Fallible<Ref> {
        self.map_or_else(|| Ok(none().owned()), T::into_object)
    }
}

macro_rules! simple {
    ($($($kind:ty),+ => $make:expr;)+) => {$($(
        impl Plain for $kind {
            fn into_object(self) -> Fallible<Ref> {
                $make(self)
            }
        }
    )+)+};
}
simple! {
    bool => |truth| Ok(boolean(truth).owned());
    u8, u32, i32 => |number| Int::make(i64::from(number));
    &str => |text| Str::new(text).map(Ref::erase);
    String => |text: String| text.as_str().into_object();
}

macro_rules! tuples {
    ($(($($item:ident),+))+) => {$(
        impl<$($item: Plain),+> Plain for ($($item,)+) {
            #[allow(non_snake_case)]
            fn into_object(self) -> Fallible<Ref> {
                let ($($item,)+) = self;
                Tuple::new([$($item.into_object()?),+].into_iter()).map(Ref::erase)
            }
        }
    )+};
}
tuples!((A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F));

/// A list of any number of values.
pub fn plain_list(values: impl Iterator<Item = impl Plain>) -> Fallible<Ref> {
    within_memory(0, || {
        let objects = values.inspect(|_| crate::memory::check()).map(Plain::into_object);
        List::new(objects.collect::<Fallible<Vec<_>>>()?.into_iter()).map(Ref::erase)
    })
}
