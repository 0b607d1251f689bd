//! Plain Rust values as the host's objects. Unlike PyO3's conversions, these never panic.

use pyo3::ffi;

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

impl<T: Plain> Plain for Vec<T> {
    fn into_object(self) -> Fallible<Ref> {
        plain_list(self.into_iter())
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
    u64 => unsigned;
    usize => |number| unsigned(number as u64);
    &str => |text| Str::new(text).map(Ref::erase);
    String => |text: String| text.as_str().into_object();
}

fn unsigned(number: u64) -> Fallible<Ref> {
    // SAFETY: the host gives a new reference, or null with an exception.
    unsafe { Ref::from_result(ffi::PyLong_FromUnsignedLongLong(number)) }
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
tuples!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, F));

/// Makes a struct `Plain`, as a dict of the given fields.
macro_rules! plain_struct {
    ($name:ident { $($field:ident),+ $(,)? }) => {
        impl $crate::cpython::Plain for $name {
            fn into_object(self) -> $crate::cpython::Fallible<$crate::cpython::Ref> {
                let Self { $($field),+ } = self;
                let dict = $crate::cpython::Dict::new()?;
                $({
                    let key = $crate::cpython::Str::interned(stringify!($field))?;
                    dict.set(&key, &*$crate::cpython::Plain::into_object($field)?)?;
                })+
                Ok(dict.erase())
            }
        }
    };
}
pub(crate) use plain_struct;

/// A list of any number of values.
pub fn plain_list(values: impl Iterator<Item = impl Plain>) -> Fallible<Ref> {
    let (expected, _) = values.size_hint();
    within_memory(expected * size_of::<Ref>(), || {
        let mut objects = Vec::with_capacity(expected);
        for value in values {
            crate::memory::check();
            objects.push(value.into_object()?);
        }
        List::new(objects.into_iter()).map(Ref::erase)
    })
}
