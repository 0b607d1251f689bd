//! Reading and filling a `functools.lru_cache` in two separate steps, without calling its function.
//!
//! The host has one entry for both. So for each step an *interceptor* takes the function's place,
//! and the host still makes the key, keeps the order and evicts.

use std::cell::Cell;
use std::ffi::c_int;

use super::{
    Arguments, Fallible, Field, Int, Lazy, Method, Object, Raised, Ref, Thread, Tuple, builtin,
    exception, none, raise,
};

/// `lru_cache_object`, which no header has. `recognize` checks it.
#[repr(C)]
pub struct Cache {
    object: Object,
    root: [usize; 5],
    entry: usize,
    is_typed: c_int,
    entries: Field,
    hits: Cell<isize>,
    function: Field,
    most_entries: isize,
    misses: Cell<isize>,
}

static CLASS: Lazy = Lazy::new();

impl Cache {
    /// Learns the class from a cache of `function` that holds 3 entries, after 2 hits and a miss.
    pub fn recognize(sample: &Object, function: &Object) -> Fallible {
        let size = sample.type_of().slots().tp_basicsize as usize;
        // SAFETY: the object is large enough, and nothing that is read is followed as a pointer.
        let fits = size >= size_of::<Self>()
            && unsafe {
                let this = &*sample.as_ptr().cast::<Self>();
                (this.hits.get(), this.most_entries, this.misses.get()) == (2, 3, 1)
                    && *(&raw const this.function).cast::<usize>() == function.as_ptr().addr()
            };
        if fits { CLASS.get_or_make(|| Ok(sample.type_of().owned())).map(drop) } else { Ok(()) }
    }

    #[inline]
    pub fn of(object: &Object) -> Option<&Self> {
        // SAFETY: the class has been recognized.
        object.type_of().is(CLASS.get()?).then(|| unsafe { &*object.as_ptr().cast() })
    }

    pub fn function(&self) -> Ref {
        self.function.get_or_none()
    }

    /// The result that is kept for these arguments. It counts as a hit or a miss.
    pub fn look_up(&self, arguments: Arguments<'_>) -> Fallible<Option<Ref>> {
        match self.call_intercepted(arguments, None)? {
            (Err(raised), true) => raised.ignore(exception!(KeyError)).map(|()| None),
            (outcome, _) => outcome.map(Some),
        }
    }

    /// Keeps the result of a call that has missed.
    pub fn remember(&self, arguments: Arguments<'_>, result: &Object) -> Fallible {
        let (outcome, has_missed) = self.call_intercepted(arguments, Some(result))?;
        let count = if has_missed { &self.misses } else { &self.hits };
        outcome.map(|_| count.update(|count| (count - 1).max(0)))
    }

    /// Calls the cache, whose function gives `result` or else fails. Also says whether it was called.
    fn call_intercepted(
        &self,
        arguments: Arguments<'_>,
        result: Option<&Object>,
    ) -> Fallible<(Fallible<Ref>, bool)> {
        static INTERCEPT: Lazy = Lazy::new();
        let intercept = INTERCEPT
            .get_or_make(|| builtin(c"intercept", c"", none(), |_, all| intercept(all)))?;
        let (function, caller) = (self.function(), Int::make(innermost_frame())?);
        let orders = [&self.object, &function, &caller, result.unwrap_or(none())];
        let orders = Tuple::of(&orders[..3 + usize::from(result.is_some())])?;
        let interceptor = Method::make(intercept, &orders)?;
        self.function.set(Some(interceptor.clone()));
        let outcome = self.object.call_with(arguments);
        let was_called = !self.function().is(&interceptor);
        self.function.set(Some(function));
        Ok((outcome, was_called))
    }
}

fn innermost_frame() -> i64 {
    Thread::current().frame().get().addr() as i64
}

/// Hashing a key may run code that calls the same cache, and that gets the real function.
fn intercept(all: Arguments<'_>) -> Fallible<Ref> {
    let orders = all.values.first().and_then(|orders| orders.exactly::<Tuple>());
    let Some([cache, function, caller, result @ ..]) = orders.map(Tuple::items) else {
        return Err(raise!(TypeError, "expected the orders of an interceptor"));
    };
    let function = function.owned();
    let Some(cache) = Cache::of(cache).filter(|_| Int::read(caller) == Some(innermost_frame()))
    else {
        return function.call_with(Arguments { values: &all.values[1..], ..all });
    };
    cache.function.set(Some(function));
    let missing = || Raised::with(exception!(KeyError), none());
    result.first().map(|result| result.owned()).ok_or_else(missing)
}
