//! Ints and floats, read in place and made from spares.
//!
//! Arithmetic mostly frees one number for each that it makes, so reusing them spares both trips to
//! the allocator. Only an object with no other reference is reused, which keeps identity exact.

use std::cell::Cell;
use std::hint::cold_path;
use std::ptr::null_mut;

use pyo3::ffi;

use super::object::host_class;
use super::spares::{FLOATS, INTS, LONG_INTS, REUSABLE_FLOAT, REUSABLE_INT};
use super::version::{HAS_IMMORTALS, LARGEST_SHARED_INT, PACKS_INT_TAGS};
use super::{Class, Fallible, Global, Object, Raised, Ref, Slot, Spares, Type, likely};

pub(super) const DIGIT_BITS: u32 = 30;
/// The parts of an int's tag, where it is packed.
const ZERO: isize = 1;
const NEGATIVE: isize = 2;
const SHARED_MARK: isize = 4;
const ONE_DIGIT: isize = 8;
const SMALLEST_SHARED: i64 = -5;
const SHARED_COUNT: usize = (LARGEST_SHARED_INT - SMALLEST_SHARED + 1) as usize;

/// The host's one object for each small int.
static SHARED: Global<[Cell<*mut ffi::PyObject>; SHARED_COUNT]> =
    Global::new([const { Cell::new(null_mut()) }; SHARED_COUNT]);

pub fn initialize_numbers() {
    for (place, value) in SHARED.iter().zip(SMALLEST_SHARED..) {
        place.set(unsafe { ffi::PyLong_FromLongLong(value) });
    }
}

/// How ints are laid out, for the code that generates machine code.
pub mod int_layout {
    use std::ops::RangeInclusive;

    use super::{LARGEST_SHARED_INT, PACKS_INT_TAGS, SMALLEST_SHARED};

    pub const DIGIT_BITS: u32 = super::DIGIT_BITS;
    /// The tag of a positive int of one digit.
    pub const ONE_DIGIT: i64 = if PACKS_INT_TAGS { super::ONE_DIGIT as i64 } else { 1 };
    /// The values that the host has one object for.
    pub const SHARED: RangeInclusive<i64> = SMALLEST_SHARED..=LARGEST_SHARED_INT;

    /// The address of an array of those objects.
    pub fn shared_table() -> usize {
        super::SHARED.as_ptr().addr()
    }
}

/// For a number that there is no memory for, where nothing may fail. It comes from Rust's reserve,
/// and has too many references ever to be freed.
#[cold]
fn make_lasting<T: Class>(fill: impl FnOnce(&T)) -> Ref {
    Raised.clear();
    let words = Box::leak(Box::new([1 << 29, T::class().address(), 0, 0, 0]));
    // SAFETY: this is a header, with room for a float or an int of three digits.
    unsafe {
        fill(&*words.as_mut_ptr().cast());
        Ref::from_result(words.as_mut_ptr().cast()).unwrap_unchecked()
    }
}

/// # Safety
/// `spares` must be those of `T`.
#[inline(always)]
unsafe fn reuse<T: Class>(spares: &Spares) -> Option<Ref<T>> {
    spares.take().and_then(|object| unsafe { Ref::from_result(object.as_ptr()) }.ok())
}

/// The spares that an object belongs with, if it is a number worth keeping.
#[inline(always)]
pub(super) fn spares_for(object: &Object) -> Option<&'static Spares> {
    match object.exactly::<Int>().map(|int| int.sign_and_size().1) {
        Some(1) => Some(&INTS),
        Some(2) => Some(&LONG_INTS),
        _ => object.exactly::<Float>().map(|_| &*FLOATS),
    }
}

/// The number in a slot, if it is of this class and nothing else refers to it.
#[inline(always)]
fn overwritable<'a, T: Class>(slot: &'a Slot, class: Option<&Type>) -> Option<&'a T> {
    let class = class.map_or(std::ptr::null(), std::ptr::from_ref);
    let number = unsafe { slot.peek() }.filter(|held| std::ptr::eq(held.type_of(), class))?;
    // SAFETY: the callers give the class of `T`.
    number.is_unique().then(|| unsafe { number.assume() })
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
        if PACKS_INT_TAGS {
            (1 - (tag & 3) as i64, tag as usize >> 3)
        } else {
            (tag.signum() as i64, tag.unsigned_abs())
        }
    }

    /// Whether it has at most two digits. A longer one's memory is too much for a small value.
    #[inline(always)]
    fn is_short(&self) -> bool {
        match PACKS_INT_TAGS {
            true => (self.tag.get() as usize) < 3 * ONE_DIGIT as usize,
            false => (-2..=2).contains(&self.tag.get()),
        }
    }

    #[inline(always)]
    fn second_digit(&self) -> *mut u32 {
        self.as_ptr().cast::<u32>().wrapping_byte_add(std::mem::offset_of!(Self, digit) + 4)
    }

    /// The value, if it has at most one digit: its size is then below 2**30.
    #[inline(always)]
    fn small_value(&self) -> Option<i64> {
        let (tag, digit) = (self.tag.get(), i64::from(self.digit.get()));
        if !PACKS_INT_TAGS && (-1..=1).contains(&tag) {
            return Some(tag as i64 * digit);
        } else if PACKS_INT_TAGS && tag & !(ONE_DIGIT | ZERO | SHARED_MARK) == 0 {
            return Some(digit);
        }
        // A real branch, so that the common case does not pay for this one.
        cold_path();
        std::hint::black_box(());
        (PACKS_INT_TAGS && tag & !SHARED_MARK == ONE_DIGIT | NEGATIVE).then_some(-digit)
    }

    /// The value, if it has at most two digits: its size is then below 2**60.
    #[inline(always)]
    pub fn value(&self) -> Option<i64> {
        self.small_value().or_else(|| {
            let (sign, 2) = self.sign_and_size() else { return None };
            // SAFETY: the size says that the digit is there.
            let high = i64::from(unsafe { *self.second_digit() });
            Some(sign * (high << DIGIT_BITS | i64::from(self.digit.get())))
        })
    }

    /// The value of an exact `int` of at most one digit.
    #[inline(always)]
    pub fn read_small(object: &Object) -> Option<i64> {
        object.usually::<Self>()?.small_value()
    }

    /// Drops an int without a call.
    ///
    /// # Safety
    /// `read_small` must give its value.
    #[inline(always)]
    pub unsafe fn drop_small(int: Ref) {
        unsafe { int.recycle(&INTS) };
    }

    /// The value of an exact `int` that is small enough for `value`.
    #[inline(always)]
    pub fn read(object: &Object) -> Option<i64> {
        object.exactly::<Self>()?.value()
    }

    /// Whether `read` gives its value, and that fits in a C `long`.
    #[inline(always)]
    pub fn is_small_long(object: &Object) -> bool {
        Self::read(object)
            .is_some_and(|value| value.unsigned_abs() < 1 << (std::ffi::c_long::BITS - 1))
    }

    #[inline(always)]
    fn set(&self, value: i64, size: isize) {
        let (mut tag, mut magnitude) =
            (if PACKS_INT_TAGS { size * ONE_DIGIT } else { size }, value);
        if value < 0 {
            cold_path();
            (tag, magnitude) = (if PACKS_INT_TAGS { tag | NEGATIVE } else { -tag }, -value);
        }
        self.tag.set(tag);
        self.digit.set(magnitude as u32 & ((1 << DIGIT_BITS) - 1));
    }

    /// The host's one object for a value, if it has one.
    #[inline(always)]
    fn shared(value: i64) -> Option<Ref> {
        let place = SHARED.get(value.wrapping_sub(SMALLEST_SHARED) as usize)?;
        // SAFETY: the table was filled when the module was imported. An immortal needs no count.
        unsafe {
            let int = std::mem::ManuallyDrop::new(Ref::from_result(place.get()).unwrap_unchecked());
            Some(if HAS_IMMORTALS {
                std::mem::ManuallyDrop::into_inner(int)
            } else {
                Ref::clone(&int)
            })
        }
    }

    #[inline(always)]
    fn fits_one_digit(value: i64) -> bool {
        (1 - (1 << DIGIT_BITS)..1 << DIGIT_BITS).contains(&value)
    }

    #[inline(always)]
    pub fn make(value: i64) -> Fallible<Ref> {
        Self::shared(value).map_or_else(|| Self::make_unshared(value), Ok)
    }

    #[inline(always)]
    pub fn make_surely(value: i64) -> Ref {
        let fill = |int: &Self| {
            let digit = |place: u32| {
                (value.unsigned_abs() >> (place * DIGIT_BITS)) as u32 % (1 << DIGIT_BITS)
            };
            int.set(value.signum(), (value.unsigned_abs().ilog2() / DIGIT_BITS + 1) as isize);
            // SAFETY: there is room for three.
            unsafe { int.digit.as_ptr().cast::<[u32; 3]>().write([0, 1, 2].map(digit)) };
        };
        Self::make(value).unwrap_or_else(|_| make_lasting(fill))
    }

    #[inline(always)]
    fn make_unshared(value: i64) -> Fallible<Ref> {
        if likely(Self::fits_one_digit(value))
            && let Some(int) = unsafe { reuse::<Self>(&INTS) }
        {
            int.set(value, 1);
            return Ok(int.erase());
        }
        cold_path();
        Self::make_other(value)
    }

    /// The result of one of the host's operators. A small int that came from long ones may still
    /// have their memory, which a spare would keep, so it is made anew.
    #[inline(always)]
    pub fn compact(result: Ref) -> Fallible<Ref> {
        let Some(value) = Self::read(&result).filter(|_| result.is_unique()) else {
            return Ok(result);
        };
        // SAFETY: the reference is the only one, and the host frees the int without our spares.
        unsafe { ffi::Py_DECREF(result.into_ptr()) };
        Self::make(value)
    }

    /// Puts a number in a slot. An int that only the slot refers to is given the new value.
    #[inline(always)]
    pub fn store(slot: &Slot, value: i64) -> Fallible {
        if let Some(shared) = Self::shared(value) {
            slot.set(shared);
        } else if let Some(int) = overwritable::<Self>(slot, REUSABLE_INT.get())
            && likely(int.is_short())
            && likely(Self::fits_one_digit(value))
        {
            int.set(value, 1);
        } else {
            slot.set(Self::make_unshared(value)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn make_other(value: i64) -> Fallible<Ref> {
        let high = value.unsigned_abs() >> DIGIT_BITS;
        if (1..1 << DIGIT_BITS).contains(&high)
            && let Some(int) = unsafe { reuse::<Self>(&LONG_INTS) }
        {
            int.set(value, 2);
            // SAFETY: these spares have two digits.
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

    /// As `read`, where anything else is rare.
    #[inline(always)]
    pub fn read_usual(object: &Object) -> Option<f64> {
        object.usually::<Self>().map(|float| float.value.get())
    }

    /// Drops a float without a call.
    ///
    /// # Safety
    /// `read` must give its value.
    #[inline(always)]
    pub unsafe fn drop(float: Ref) {
        unsafe { float.recycle(&FLOATS) };
    }

    /// Puts a number in a slot. A float that only the slot refers to is given the new value.
    #[inline(always)]
    pub fn store(slot: &Slot, value: f64) -> Fallible {
        match overwritable::<Self>(slot, REUSABLE_FLOAT.get()) {
            Some(float) => float.value.set(value),
            None => slot.set(Self::make(value)?),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn make(value: f64) -> Fallible<Ref> {
        let Some(float) = (unsafe { reuse::<Self>(&FLOATS) }) else {
            cold_path();
            return Self::allocate(value);
        };
        float.value.set(value);
        Ok(float.erase())
    }

    #[inline(always)]
    pub fn make_surely(value: f64) -> Ref {
        Self::make(value).unwrap_or_else(|_| make_lasting(|float: &Self| float.value.set(value)))
    }

    #[inline(never)]
    fn allocate(value: f64) -> Fallible<Ref> {
        unsafe { Ref::from_result(ffi::PyFloat_FromDouble(value)) }
    }
}
