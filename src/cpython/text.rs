//! Strings and bytes, and objects as text in messages.

use std::fmt;

use pyo3::ffi;

use super::object::host_class;
use super::{Fallible, Object, Raised, Ref};

#[repr(transparent)]
pub struct Str(Object);
host_class!(Str, ffi::PyUnicode_Type);

/// An interned string that is made once.
macro_rules! name {
    ($text:expr) => {{
        static NAME: $crate::cpython::Lazy<&$crate::cpython::Str> = $crate::cpython::Lazy::new();
        match NAME.get() {
            Some(name) => *name,
            None => $crate::cpython::Str::intern_for_ever(&NAME, $text),
        }
    }};
}
pub(crate) use name;

unsafe extern "C" {
    fn _PyUnicode_JoinArray(
        separator: *mut ffi::PyObject,
        items: *const *mut ffi::PyObject,
        count: isize,
    ) -> *mut ffi::PyObject;
}

impl Str {
    pub fn new(text: &str) -> Fallible<Ref<Self>> {
        Self::with_surrogates(text.as_bytes())
    }

    /// Decodes UTF-8 in which lone surrogates are allowed.
    pub fn with_surrogates(bytes: &[u8]) -> Fallible<Ref<Self>> {
        let (start, length) = (bytes.as_ptr().cast(), bytes.len() as isize);
        unsafe {
            Ref::from_result(ffi::PyUnicode_DecodeUTF8(start, length, c"surrogatepass".as_ptr()))
        }
    }

    pub fn interned(text: &str) -> Fallible<Ref<Self>> {
        Self::intern(Self::new(text)?)
    }

    /// The one exact `str` with this text, which has its hash stored.
    pub fn intern(text: Ref<Self>) -> Fallible<Ref<Self>> {
        unsafe {
            let mut pointer =
                Ref::<Self>::from_result(ffi::PyUnicode_FromObject(text.as_ptr()))?.into_ptr();
            drop(text);
            ffi::PyUnicode_InternInPlace(&mut pointer);
            Ref::from_result(pointer)
        }
    }

    #[cold]
    pub fn intern_for_ever(place: &super::Lazy<&'static Self>, text: &str) -> &'static Self {
        let made = place.get_or_make(|| Self::interned(text).map(Ref::leak));
        made.copied().expect("there is memory for a short name")
    }

    pub fn concatenate(parts: &[&Object]) -> Fallible<Ref> {
        let (items, count) = (parts.as_ptr().cast(), parts.len() as isize);
        unsafe { Ref::from_result(_PyUnicode_JoinArray(name!("").as_ptr(), items, count)) }
    }

    /// `left + right`, in place if `left` is the only reference to its string.
    pub fn append(left: Ref, right: &Self) -> Fallible<Ref> {
        let mut pointer = left.into_ptr();
        unsafe {
            ffi::PyUnicode_Append(&mut pointer, right.as_ptr());
            Ref::from_result(pointer)
        }
    }

    /// The hash, if it has been computed, as it has for interned strings and dict keys.
    #[inline(always)]
    pub(super) fn stored_hash(&self) -> isize {
        unsafe { (*self.as_ptr().cast::<super::layout::Text>()).hash }
    }

    /// False only if the two strings are sure to differ. It reads none of their text.
    #[inline(always)]
    pub fn may_equal(&self, other: &Self) -> bool {
        let (left, right) = (self.stored_hash(), other.stored_hash());
        self.length() == other.length() && (left == right || left == -1 || right == -1)
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        unsafe { (*self.as_ptr().cast::<super::layout::Text>()).length }
    }

    pub fn is_private_name(&self) -> bool {
        self.length() > 0 && unsafe { ffi::PyUnicode_ReadChar(self.as_ptr(), 0) } == u32::from('_')
    }

    /// Compares by code points, whatever a subclass would say.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        unsafe { ffi::PyUnicode_Compare(self.as_ptr(), other.as_ptr()) }.cmp(&0)
    }

    /// The one-character string at an index that is in range.
    pub fn character(&self, index: usize) -> Fallible<Ref> {
        let index = index as isize;
        unsafe { Ref::from_result(ffi::PyUnicode_Substring(self.as_ptr(), index, index + 1)) }
    }

    /// The text, unless it has lone surrogates.
    pub fn as_str(&self) -> Option<&str> {
        let mut length = 0;
        // SAFETY: the string owns the UTF-8 that the host returns.
        unsafe {
            let start = ffi::PyUnicode_AsUTF8AndSize(self.as_ptr(), &mut length);
            if start.is_null() {
                Raised.clear();
                return None;
            }
            let bytes = std::slice::from_raw_parts(start.cast(), length as usize);
            Some(std::str::from_utf8_unchecked(bytes))
        }
    }
}

pub fn bytes(data: &[u8]) -> Fallible<Ref> {
    let (start, length) = (data.as_ptr().cast(), data.len() as isize);
    unsafe { Ref::from_result(ffi::PyBytes_FromStringAndSize(start, length)) }
}

impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => formatter.write_str(text),
            None => write_text(self.ascii(), formatter),
        }
    }
}

fn write_text(text: Fallible<Ref<Str>>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    match text {
        Ok(text) => fmt::Display::fmt(&*text, formatter),
        Err(raised) => {
            // The host handles signals whenever it makes text, and a Ctrl-C must not be lost.
            if raised.matches(super::exception!(KeyboardInterrupt)) {
                unsafe { ffi::PyErr_SetInterrupt() };
            }
            raised.clear();
            formatter.write_str("<unprintable>")
        }
    }
}

/// `{}` is `str(object)`.
impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_text(self.str(), formatter)
    }
}

/// `{:?}` is `repr(object)`.
impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_text(self.repr(), formatter)
    }
}

impl<T: super::Class> fmt::Display for Ref<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(T::as_object(self), formatter)
    }
}

impl<T: super::Class> fmt::Debug for Ref<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(T::as_object(self), formatter)
    }
}
