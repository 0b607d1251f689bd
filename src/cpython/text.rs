//! Strings and bytes, and objects as text in messages.

use std::cell::Cell;
use std::fmt;

use pyo3::ffi;

use super::layout::Text;
use super::object::host_class;
use super::{Fallible, Global, Lazy, Object, Raised, Ref};

#[repr(transparent)]
pub struct Str(Object);
host_class!(Str, ffi::PyUnicode_Type);

/// An interned string that is made when funcvm is imported, so that using it cannot fail.
macro_rules! name {
    ($text:expr) => {{
        static NAME: $crate::cpython::Name = $crate::cpython::Name::new($text);
        inventory::submit!(&NAME);
        NAME.get()
    }};
}
pub(crate) use name;

/// What stands behind one use of `name!`.
pub struct Name {
    text: &'static str,
    string: Lazy<Ref<Str>>,
}
inventory::collect!(&'static Name);

impl Name {
    pub const fn new(text: &'static str) -> Self {
        Self { text, string: Lazy::new() }
    }

    pub fn intern_all() -> Fallible {
        let intern = |name: &&Self| name.string.get_or_make(|| Str::interned(name.text)).map(drop);
        inventory::iter::<&Self>().try_for_each(intern)
    }

    #[inline(always)]
    pub fn get(&self) -> &Str {
        self.string.get().expect("the names are interned first")
    }
}

unsafe extern "C" {
    fn _PyUnicode_JoinArray(
        separator: *mut ffi::PyObject,
        items: *const *mut ffi::PyObject,
        count: isize,
    ) -> *mut ffi::PyObject;
}

/// The host's one string for each ASCII character that has been asked for.
static CHARACTERS: Global<[Cell<Option<&Object>>; 128]> =
    Global::new([const { Cell::new(None) }; _]);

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

    /// A new string of pieces of ASCII that have this length in all.
    #[inline(always)]
    fn of_ascii<'a>(length: usize, pieces: impl Iterator<Item = &'a [u8]>) -> Fallible<Ref> {
        // SAFETY: such a string has room for so many bytes after its header.
        unsafe {
            let text: Ref = Ref::from_result(ffi::PyUnicode_New(length as isize, 0x7f))?;
            let mut end = text.as_ptr().byte_add(Text::ASCII_HEADER).cast::<u8>();
            for piece in pieces {
                end.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                end = end.add(piece.len());
            }
            Ok(text)
        }
    }

    /// As `str` gives it: even a single digit is a new string.
    pub fn decimal(int: i64) -> Fallible<Ref> {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(int).as_bytes();
        Self::of_ascii(digits.len(), [digits].into_iter())
    }

    pub fn concatenate(parts: &[&Object]) -> Fallible<Ref> {
        let pieces = parts.iter().map(|part| part.exactly().and_then(Self::ascii_text));
        let length: Option<usize> = pieces.clone().map(|piece| Some(piece?.len())).sum();
        if let (Some(length), [_, _, ..]) = (length, parts) {
            return Self::of_ascii(length, pieces.flatten());
        }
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
        unsafe { (*self.as_ptr().cast::<Text>()).hash }
    }

    /// False only if the two strings are sure to differ. It reads none of their text.
    #[inline(always)]
    pub fn may_equal(&self, other: &Self) -> bool {
        let (left, right) = (self.stored_hash(), other.stored_hash());
        self.length() == other.length() && (left == right || left == -1 || right == -1)
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        unsafe { (*self.as_ptr().cast::<Text>()).length }
    }

    #[inline(always)]
    fn state(&self) -> u32 {
        unsafe { (*self.as_ptr().cast::<Text>()).state }
    }

    #[inline(always)]
    pub fn is_interned(&self) -> bool {
        self.state() & Text::INTERNED != 0
    }

    /// The text, if it is all ASCII and lies in the object itself.
    #[inline(always)]
    pub fn ascii_text(&self) -> Option<&[u8]> {
        (self.state() & Text::COMPACT_ASCII == Text::COMPACT_ASCII).then(|| unsafe {
            let start = self.as_ptr().byte_add(Text::ASCII_HEADER).cast();
            std::slice::from_raw_parts(start, self.length())
        })
    }

    #[inline(always)]
    pub fn has_text_of(&self, other: &Self) -> bool {
        self.is(other)
            || match (self.ascii_text(), other.ascii_text()) {
                // Most strings that differ do so at once, which saves a call.
                (Some(left), Some(right)) => left.first() == right.first() && left == right,
                _ => self.order(other).is_eq(),
            }
    }

    pub fn has_character(&self, character: char) -> bool {
        let length = self.length() as isize;
        unsafe { ffi::PyUnicode_FindChar(self.as_ptr(), character.into(), 0, length, 1) >= 0 }
    }

    pub fn is_private_name(&self) -> bool {
        self.length() > 0 && unsafe { ffi::PyUnicode_ReadChar(self.as_ptr(), 0) } == u32::from('_')
    }

    /// Compares by code points, whatever a subclass would say.
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        match (self.ascii_text(), other.ascii_text()) {
            (Some([left, ..]), Some([right, ..])) if left != right => left.cmp(right),
            _ => unsafe { ffi::PyUnicode_Compare(self.as_ptr(), other.as_ptr()) }.cmp(&0),
        }
    }

    /// The one-character string at an index, if that is in range and the text is ASCII.
    #[inline(always)]
    pub fn ascii_character(&self, index: usize) -> Option<&'static Object> {
        CHARACTERS[usize::from(self.ascii_text()?.get(index)? & 0x7f)].get()
    }

    /// The one-character string at an index that is in range.
    pub fn character(&self, index: usize) -> Fallible<Ref> {
        let point = unsafe { ffi::PyUnicode_ReadChar(self.as_ptr(), index as isize) };
        let character: Ref = unsafe { Ref::from_result(ffi::PyUnicode_FromOrdinal(point as _)) }?;
        if let Some(place) = CHARACTERS.get(point as usize).filter(|place| place.get().is_none()) {
            place.set(Some(character.clone().leak()));
        }
        Ok(character)
    }

    /// The text, unless it has lone surrogates.
    pub fn as_str(&self) -> Option<&str> {
        self.to_str().map_err(Raised::clear).ok()
    }

    pub fn to_str(&self) -> Fallible<&str> {
        let mut length = 0;
        // SAFETY: the string owns the UTF-8 that the host returns.
        unsafe {
            let start = ffi::PyUnicode_AsUTF8AndSize(self.as_ptr(), &mut length);
            if start.is_null() {
                return Err(Raised);
            }
            let bytes = std::slice::from_raw_parts(start.cast(), length as usize);
            Ok(std::str::from_utf8_unchecked(bytes))
        }
    }
}

#[repr(transparent)]
pub struct Bytes(Object);
host_class!(Bytes, ffi::PyBytes_Type);

impl Bytes {
    pub fn data(&self) -> &[u8] {
        // SAFETY: the object owns its bytes, which never change.
        unsafe {
            let (start, length) =
                (ffi::PyBytes_AsString(self.as_ptr()), ffi::Py_SIZE(self.as_ptr()));
            std::slice::from_raw_parts(start.cast(), length as usize)
        }
    }
}

pub fn bytes(data: &[u8]) -> Fallible<Ref> {
    let (start, length) = (data.as_ptr().cast(), data.len() as isize);
    unsafe { Ref::from_result(ffi::PyBytes_FromStringAndSize(start, length)) }
}

/// The text itself, with lone surrogates escaped. This runs no Python code, and cannot fail.
impl fmt::Display for Str {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.as_str() {
            return formatter.write_str(text);
        }
        (0..self.length() as isize).try_for_each(|index| {
            let point = unsafe { ffi::PyUnicode_ReadChar(self.as_ptr(), index) };
            match char::from_u32(point) {
                Some(character) => write!(formatter, "{character}"),
                None => write!(formatter, "\\u{point:x}"),
            }
        })
    }
}

/// `{}` is `str(object)`. As that may raise, it is for `raise!` and `text!`, never `format!`.
impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `str` would run signal handlers, which the host does not do to put a name in a message.
        match self.exactly::<Str>() {
            Some(text) => fmt::Display::fmt(text, formatter),
            None => fmt::Display::fmt(&self.str()?, formatter),
        }
    }
}

/// `{:?}` is `repr(object)`, which may raise too.
impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.repr()?, formatter)
    }
}

impl<T: super::Class + fmt::Display> fmt::Display for Ref<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, formatter)
    }
}

impl<T: super::Class> fmt::Debug for Ref<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(T::as_object(self), formatter)
    }
}
