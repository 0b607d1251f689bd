//! Ints and floats, read in place and made from a small stock of dead ones.
//!
//! Arithmetic mostly frees one number for each that it makes, so reusing them spares both trips to
//! the allocator. Only an object with no other reference is reused, which keeps identity exact.

use std::cell::Cell;
use std::ptr::null_mut;

use pyo3::ffi;

use super::object::host_class;
use super::{Fallible, Global, Object, Ref, Slot, version};

pub(super) const DIGIT_BITS: u32 = 30;
const SMALLEST_SHARED: i64 = -5;
const SHARED_COUNT: usize = (version::LARGEST_SHARED_INT - SMALLEST_SHARED + 1) as usize;

/// The host's one object for each small int.
static SHARED: Global<[Cell<*mut ffi::PyObject>; SHARED_COUNT]> =
    Global::new([const { Cell::new(null_mut()) }; SHARED_COUNT]);

pub fn initialize_numbers() {
    for (place, value) in SHARED.iter().zip(SMALLEST_SHARED..) {
        place.set(unsafe { ffi::PyLong_FromLongLong(value) });
    }
}

/// Numbers that nothing else refers to, each with its last reference.
struct Spares {
    count: Cell<usize>,
    objects: [Cell<*mut ffi::PyObject>; 63],
}

static SPARE_INTS: Global<Spares> = Spares::new();
static SPARE_LONG_INTS: Global<Spares> = Spares::new();
static SPARE_FLOATS: Global<Spares> = Spares::new();

impl Spares {
    const fn new() -> Global<Self> {
        Global::new(Self { count: Cell::new(0), objects: [const { Cell::new(null_mut()) }; _] })
    }

    #[inline(always)]
    fn keep(&self, object: &Object) -> bool {
        let Some(place) = self.objects.get(self.count.get()) else { return false };
        place.set(object.as_ptr());
        self.count.set(self.count.get() + 1);
        true
    }

    #[inline(always)]
    fn take<T: super::Class>(&self) -> Option<Ref<T>> {
        let index = self.count.get().checked_sub(1)?;
        self.count.set(index);
        // SAFETY: the places below the count hold owned references of this stock's class.
        Some(unsafe {
            Ref::from_result(self.objects.get_unchecked(index).get()).unwrap_unchecked()
        })
    }
}

/// Takes over the last reference to an object, if it is a number worth keeping.
#[inline(always)]
pub(super) fn keep_spare(object: &Object) -> bool {
    if let Some(int) = object.exactly::<Int>() {
        match int.sign_and_size().1 {
            1 => SPARE_INTS.keep(object),
            2 => SPARE_LONG_INTS.keep(object),
            _ => false,
        }
    } else {
        object.exactly::<Float>().is_some() && SPARE_FLOATS.keep(object)
    }
}

#[repr(C)]
pub struct Int {
    object: Object,
    /// The signed count of digits on 3.11; later the count, shifted past three bits for the sign.
    pub(super) tag: Cell<isize>,
    pub(super) digit: Cell<u32>,
}
host_class!(Int, ffi::PyLong_Type);

impl Int {
    #[inline(always)]
    fn sign_and_size(&self) -> (i64, usize) {
        let tag = self.tag.get();
        if cfg!(Py_3_12) {
            (1 - (tag & 3) as i64, tag as usize >> 3)
        } else {
            (tag.signum() as i64, tag.unsigned_abs())
        }
    }

    #[inline(always)]
    fn second_digit(&self) -> *mut u32 {
        self.as_ptr().cast::<u32>().wrapping_byte_add(std::mem::offset_of!(Self, digit) + 4)
    }

    /// The value, if it has at most two digits: its size is then below 2**60.
    #[inline(always)]
    pub fn value(&self) -> Option<i64> {
        let (tag, low) = (self.tag.get(), i64::from(self.digit.get()));
        if !cfg!(Py_3_12) && (-1..=1).contains(&tag) {
            return Some(tag as i64 * low);
        }
        match self.sign_and_size() {
            (sign, 0 | 1) => Some(sign * low),
            // SAFETY: the size says that the digit is there.
            (sign, 2) => {
                Some(sign * (low | i64::from(unsafe { *self.second_digit() }) << DIGIT_BITS))
            }
            _ => None,
        }
    }

    /// The value of an exact `int` that is small enough for `value`.
    #[inline(always)]
    pub fn read(object: &Object) -> Option<i64> {
        object.exactly::<Self>()?.value()
    }

    #[inline(always)]
    fn set(&self, value: i64, size: isize) {
        let negative = value < 0;
        self.tag.set(match cfg!(Py_3_12) {
            true => size << 3 | isize::from(negative) << 1,
            false if negative => -size,
            false => size,
        });
        self.digit.set(value.unsigned_abs() as u32 & ((1 << DIGIT_BITS) - 1));
    }

    #[inline(always)]
    pub fn make(value: i64) -> Fallible<Ref> {
        if let Some(shared) = SHARED.get(value.wrapping_sub(SMALLEST_SHARED) as usize) {
            // SAFETY: the table was filled when the module was imported.
            return Ok(unsafe { &*shared.get().cast::<Object>() }.owned());
        }
        if value.unsigned_abs() >> DIGIT_BITS == 0
            && let Some(int) = SPARE_INTS.take::<Self>()
        {
            int.set(value, 1);
            return Ok(int.erase());
        }
        Self::make_other(value)
    }

    /// Puts a number in a slot. An int that only the slot refers to is given the new value.
    #[inline(always)]
    pub fn store(slot: &Slot, value: i64) -> Fallible {
        let is_shared = (value.wrapping_sub(SMALLEST_SHARED) as usize) < SHARED_COUNT;
        if !is_shared
            && value.unsigned_abs() >> DIGIT_BITS == 0
            && let Some(int) = slot.peek().and_then(Object::exactly::<Self>)
            && int.is_unique()
        {
            int.set(value, 1);
        } else {
            slot.set(Self::make(value)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn make_other(value: i64) -> Fallible<Ref> {
        let high = value.unsigned_abs() >> DIGIT_BITS;
        if (1..1 << DIGIT_BITS).contains(&high)
            && let Some(int) = SPARE_LONG_INTS.take::<Self>()
        {
            int.set(value, 2);
            // SAFETY: this stock holds ints of two digits.
            unsafe { int.second_digit().write(high as u32) };
            return Ok(int.erase());
        }
        unsafe { Ref::from_result(ffi::PyLong_FromLongLong(value)) }
    }
}

#[repr(C)]
pub struct Float {
    object: Object,
    pub(super) value: Cell<f64>,
}
host_class!(Float, ffi::PyFloat_Type);

impl Float {
    /// The value of an exact `float`.
    #[inline(always)]
    pub fn read(object: &Object) -> Option<f64> {
        object.exactly::<Self>().map(|float| float.value.get())
    }

    /// Puts a number in a slot. A float that only the slot refers to is given the new value.
    #[inline(always)]
    pub fn store(slot: &Slot, value: f64) -> Fallible {
        match slot.peek().and_then(Object::exactly::<Self>) {
            Some(float) if float.is_unique() => float.value.set(value),
            _ => slot.set(Self::make(value)?),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn make(value: f64) -> Fallible<Ref> {
        let Some(float) = SPARE_FLOATS.take::<Self>() else {
            return unsafe { Ref::from_result(ffi::PyFloat_FromDouble(value)) };
        };
        float.value.set(value);
        Ok(float.erase())
    }
}
