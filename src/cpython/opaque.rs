//! The fields of the standard library's objects that give no account of their state.
//!
//! No header describes these layouts, so `tests/test_saving_values.py` tries each on every host.

use std::ffi::{CStr, c_int};

use pyo3::ffi;

use super::{Fallible, Int, List, Object, Plain, Pointer, Ref, bytes, none, plain_list, raise};

/// A letter for each word after the header, as far as any is wanted. A capital can be written.
///
/// | Letter | The word is |
/// |---|---|
/// | `o` | An object or nothing |
/// | `i` | An iterator or nothing |
/// | `n` | A number or an address |
/// | `s` | An object whose class stays the same |
/// | `b` | A C `bool` |
/// | `c` | A C `int` |
/// | `x` | An array of indices, as long as the tuple in the next object field |
/// | `t` | A tuple that may have holes, which read as `None` |
/// | `-` | Not wanted |
const LAYOUTS: &[(&str, &str)] = &[
    ("itertools.accumulate", "OioO"),
    ("itertools.batched", if super::version::BATCHES_STRICTLY { "inb" } else { "in" }),
    ("itertools.chain", "II"),
    ("itertools.combinations", "oxonc"),
    ("itertools.combinations_with_replacement", "oxonc"),
    ("itertools.compress", "ii"),
    ("itertools.cycle", "ion"),
    ("itertools.dropwhile", "oiN"),
    ("itertools.filterfalse", "oi"),
    ("itertools.groupby", "ioOOOn"),
    ("itertools._grouper", "oo"),
    ("itertools.islice", "INNNN"),
    ("itertools.pairwise", "IO"),
    ("itertools.permutations", "ox-onc"),
    ("itertools.product", "oxoc"),
    ("itertools.repeat", "oN"),
    ("itertools.starmap", "oi"),
    ("itertools.takewhile", "oiN"),
    ("itertools._tee", "Sc"),
    ("itertools._tee_dataobject", "ico"),
    ("itertools.zip_longest", "-nt-o"),
    ("decimal.ContextManager", "SS"),
    ("functools._lru_cache_wrapper", "-------oNO-No"),
    ("_sre.SRE_Scanner", "o-nnno"),
];

impl Object {
    fn c_class_name(&self) -> &CStr {
        let is_written_in_c = !self.type_of().is_mutable();
        let name = unsafe { CStr::from_ptr((*ffi::Py_TYPE(self.as_ptr())).tp_name) };
        if is_written_in_c { name } else { c"" }
    }

    fn layout(&self) -> Fallible<&'static [u8]> {
        let name = self.c_class_name().to_bytes();
        let found = LAYOUTS.iter().find(|(class, _)| class.as_bytes() == name);
        let unknown = || raise!(TypeError, "cannot pickle '{}' object", self.type_name());
        found.map(|(_, layout)| layout.as_bytes()).ok_or_else(unknown)
    }

    fn field_at(&self, index: usize) -> *mut isize {
        self.as_ptr().wrapping_add(1).cast::<isize>().wrapping_add(index)
    }

    /// The wanted fields. Each that may be an object is a tuple of it, or else is empty.
    pub fn opaque_fields(&self) -> Fallible<Ref> {
        let layout = self.layout()?;
        // SAFETY: each word is what its letter says.
        let object = |index| unsafe { Self::from_ptr(*self.field_at(index) as Pointer) };
        let length = |index| object(index).map_or(Ok(0), Self::length);
        let fields = List::new(std::iter::empty())?;
        for (index, letter) in layout.iter().map(u8::to_ascii_lowercase).enumerate() {
            let word = unsafe { *self.field_at(index) };
            fields.append(match letter {
                b'-' => continue,
                b'n' => Int::make(word as i64)?,
                b'b' => Int::make(unsafe { *self.field_at(index).cast::<u8>() }.into())?,
                b'c' => Int::make(unsafe { *self.field_at(index).cast::<c_int>() }.into())?,
                b'x' => {
                    let count = length(index + 1 + usize::from(layout[index + 1] == b'-'))?;
                    plain_list((0..count).map(|at| unsafe { *(word as *const usize).add(at) }))?
                }
                b't' => plain_list((0..length(index)?).map(|at| {
                    let item = unsafe { ffi::PyTuple_GET_ITEM(word as Pointer, at as isize) };
                    unsafe { Self::from_ptr(item) }.unwrap_or(none()).owned()
                }))?,
                _ => super::Tuple::of(object(index).as_slice())?.erase(),
            })?;
        }
        Ok(fields.erase())
    }

    /// Writes the fields that can be written, from values such as `opaque_fields` gives.
    pub fn set_opaque_fields(&self, values: &[&Self]) -> Fallible {
        let writable = self.layout()?.iter().enumerate().filter(|(_, it)| it.is_ascii_uppercase());
        for ((index, letter), value) in writable.zip(values) {
            if *letter == b'N' {
                let number = value.to_size()?;
                unsafe { *self.field_at(index) = number };
                continue;
            }
            let new = value.expect::<super::Tuple>()?.items().first();
            let old = unsafe { Self::from_ptr(*self.field_at(index) as Pointer) };
            let fits = match letter {
                b'I' => new.is_none_or(|new| new.is_iterator()),
                b'S' => new.zip(old).is_some_and(|(new, old)| new.type_of().is(old.type_of())),
                _ => true,
            };
            if !fits {
                return Err(raise!(TypeError, "the value does not fit the field"));
            }
            let new = new.map_or(0, |new| new.owned().into_ptr() as isize);
            // SAFETY: the word owned the reference that it held.
            unsafe { ffi::Py_XDECREF(self.field_at(index).replace(new) as Pointer) };
        }
        Ok(())
    }

    /// The position and the words of a `random.Random`, far more quickly than `getstate` has them.
    pub fn twister_state(&self, base: &Self) -> Fallible<Ref> {
        let is_base = |class: &&super::Type| unsafe {
            CStr::from_ptr((*class.as_ptr().cast::<ffi::PyTypeObject>()).tp_name)
                == c"_random.Random"
        };
        if !base.as_type().filter(is_base).is_some_and(|base| self.has_type(base)) {
            return Err(raise!(TypeError, "expected a random.Random"));
        }
        let position = self.field_at(0).cast::<u32>();
        let key = bytes(unsafe { std::slice::from_raw_parts(position.add(1).cast(), 624 * 4) })?;
        (unsafe { *position }, key).into_object()
    }
}
