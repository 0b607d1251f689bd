//! Driving iterators, with the host's range, list and tuple iterators advanced in place.

use std::cell::Cell;
use std::ffi::c_long;
use std::ptr::NonNull;

use pyo3::ffi;

use super::object::host_class;
use super::spares::{RANGE_ITERATORS, SEQUENCE_ITERATORS};
use super::{
    Class, Fallible, Field, List, Object, Raised, Ref, Tuple, exception, host_type, likely, raise,
};

/// What an iterator answered.
pub enum Sent {
    Returned(Ref),
    Yielded(Ref),
}

impl Object {
    /// The iterator's next item, or `None` at its end.
    #[inline]
    pub fn next(&self) -> Fallible<Option<Ref>> {
        let Some(item) = self.next_or_stop() else {
            let ended = Raised::check().or_else(|raised| raised.ignore(exception!(StopIteration)));
            return ended.map(|()| None);
        };
        Ok(Some(item))
    }

    /// The iterator's next item. Without one, any exception that it raised is still set.
    #[inline]
    pub fn next_or_stop(&self) -> Option<Ref> {
        let Some(next) = self.type_of().slots().tp_iternext else {
            raise!(TypeError, "'{}' object is not an iterator", self.type_name());
            return None;
        };
        unsafe { Ref::from_result(next(self.as_ptr())) }.ok()
    }

    /// Sends a value in, as `yield from` does.
    pub fn send(&self, value: &Self) -> Fallible<Sent> {
        let mut answer = std::ptr::null_mut();
        unsafe {
            let status = ffi::PyIter_Send(self.as_ptr(), value.as_ptr(), &mut answer);
            let finished = status == ffi::PySendResult::PYGEN_RETURN;
            Ref::from_result(answer).map(if finished { Sent::Returned } else { Sent::Yielded })
        }
    }
}

#[repr(C)]
pub struct RangeIterator {
    object: Object,
    #[cfg(not(Py_3_12))]
    index: Cell<c_long>,
    pub(super) start: Cell<c_long>,
    pub(super) step: Cell<c_long>,
    pub(super) length: Cell<c_long>,
}
host_class!(RangeIterator, ffi::PyRangeIter_Type);

#[allow(clippy::useless_conversion)] // A C long is 32 bits on Windows.
impl RangeIterator {
    /// `iter(range(start, stop, step))`, unless the step is zero or any of them is large.
    #[inline(always)]
    pub fn over(start: i64, stop: i64, step: i64) -> Option<Fallible<Ref>> {
        let (start, stop, step) = (small(start)?, small(stop)?, small(step)?);
        let length = match step {
            0 => return None,
            1 => stop - start,
            _ => (stop - start + step - step.signum()) / step,
        };
        let object = RANGE_ITERATORS
            .take()
            .map(NonNull::as_ptr)
            .unwrap_or_else(|| unsafe { ffi::PyObject_New(Self::class().as_type_ptr()) });
        // SAFETY: it has a header, and nothing else has seen it.
        Some(unsafe { Ref::from_result(object) }.inspect(|_| {
            let this = unsafe { &*object.cast::<Self>() };
            #[cfg(not(Py_3_12))]
            this.index.set(0);
            this.start.set(start);
            this.step.set(step);
            this.length.set(length.max(0));
        }))
    }

    #[cfg(Py_3_12)]
    #[inline(always)]
    pub fn advance(&self) -> Option<i64> {
        likely(self.length.get() > 0).then(|| {
            self.length.set(self.length.get() - 1);
            self.start.replace(self.start.get().wrapping_add(self.step.get())).into()
        })
    }

    #[cfg(not(Py_3_12))]
    #[inline(always)]
    pub fn advance(&self) -> Option<i64> {
        likely(self.index.get() < self.length.get()).then(|| {
            let index = self.index.replace(self.index.get() + 1);
            self.start.get().wrapping_add(index.wrapping_mul(self.step.get())).into()
        })
    }
}

/// Small enough that a sum of three fits in a C long.
#[inline(always)]
fn small(bound: i64) -> Option<c_long> {
    c_long::try_from(bound).ok().filter(|bound| bound.checked_mul(4).is_some())
}

/// The layout that list and tuple iterators share.
#[repr(C)]
pub struct SequenceIterator {
    object: Object,
    pub(super) index: Cell<usize>,
    pub(super) sequence: Field,
}

impl SequenceIterator {
    /// `iter(sequence)`, if that is an exact list or tuple and there is a spare.
    #[inline(always)]
    pub fn reused_for(sequence: &Object) -> Option<Ref> {
        let class = match (sequence.exactly::<List>(), sequence.exactly::<Tuple>()) {
            (Some(_), _) => host_type!(PyListIter_Type),
            (_, tuple) => tuple.map(|_| host_type!(PyTupleIter_Type))?,
        };
        let object = SEQUENCE_ITERATORS.take()?.as_ptr();
        // SAFETY: a spare has no sequence, and is whole before the collector hears of it.
        unsafe {
            (*object).ob_type = class.as_type_ptr();
            let this = &*object.cast::<Self>();
            this.index.set(0);
            this.sequence.fill(sequence.owned());
            ffi::PyObject_GC_Track(object.cast());
            Ref::from_result(object).ok()
        }
    }

    #[inline(always)]
    pub(super) fn is_one(object: &Object) -> bool {
        let class = object.type_of();
        class.is(host_type!(PyListIter_Type)) || class.is(host_type!(PyTupleIter_Type))
    }

    /// # Safety
    /// It must be one of these, and nothing may refer to it.
    #[inline(never)]
    pub(super) unsafe extern "C" fn keep_or_free(iterator: &Object) {
        unsafe {
            if !SEQUENCE_ITERATORS.keep(iterator) {
                return SEQUENCE_ITERATORS.free_surplus(iterator);
            }
            ffi::PyObject_GC_UnTrack(iterator.as_ptr().cast());
            (*iterator.as_ptr().cast::<Self>()).sequence.set(None);
        }
    }

    /// The next item of a list or tuple iterator. Its end is left for the host to handle.
    #[inline(always)]
    pub fn advance(iterator: &Object) -> Option<Ref> {
        let over_list = iterator.type_of().is(host_type!(PyListIter_Type));
        if !over_list && !iterator.type_of().is(host_type!(PyTupleIter_Type)) {
            return None;
        }
        // SAFETY: the iterator's class says what it and its sequence are.
        unsafe {
            let this = &*iterator.as_ptr().cast::<Self>();
            let (sequence, index) = (this.sequence.peek()?, this.index.get());
            let item = if over_list {
                sequence.assume::<List>().get(index)?
            } else {
                sequence.assume::<Tuple>().items().get(index)?.owned()
            };
            this.index.set(index + 1);
            Some(item)
        }
    }

    /// Ends an iterator that `advance` has found no item in, if it is one of these two and nothing
    /// else can see it. It lets go of its sequence, as the host's does.
    #[inline(always)]
    pub fn finish(iterator: &Object) -> bool {
        let is_ours = iterator.is_unique() && Self::is_one(iterator);
        if is_ours {
            let this = unsafe { &*iterator.as_ptr().cast::<Self>() };
            this.index.set(usize::MAX);
            this.sequence.set(None);
        }
        is_ours
    }
}
