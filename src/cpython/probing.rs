//! Looking for a value in the host's containers, where that can be done without any Python code.
//!
//! Most keys are strings, ints, objects that are equal only to themselves, or flat tuples of
//! these. For any other the answer is that only the host can tell.

use pyo3::ffi;

use super::{Class, Dict, Int, List, Lookup, Object, Set, Str, Tuple, host_type};

impl Object {
    #[inline(always)]
    pub(super) fn plain_hash(&self) -> Option<isize> {
        if let Some(text) = self.exactly::<Str>() {
            return Some(text.stored_hash()).filter(|&hash| hash != -1);
        }
        self.hash_of_item().or_else(|| self.exactly::<Tuple>()?.hash_of_items())
    }

    /// Not for a tuple, which could be nested without end.
    #[inline(always)]
    fn hash_of_item(&self) -> Option<isize> {
        if let Some(int) = Int::read(self) {
            return Some(if int == -1 { -2 } else { int as isize });
        } else if let Some(text) = self.exactly::<Str>() {
            return Some(text.stored_hash()).filter(|&hash| hash != -1);
        }
        let hash = self.type_of().slots().tp_hash?;
        let by_identity = Self::class().slots().tp_hash?;
        std::ptr::fn_addr_eq(hash, by_identity).then(|| unsafe { hash(self.as_ptr()) })
    }

    /// `self == other`.
    #[inline(always)]
    pub fn plain_equality(&self, other: &Self) -> Option<bool> {
        if let (Some(left), Some(right)) = (self.exactly::<Str>(), other.exactly::<Str>()) {
            return Some(left.has_text_of(right));
        }
        self.equality_of_others(other)
    }

    #[inline(never)]
    fn equality_of_others(&self, other: &Self) -> Option<bool> {
        let (Some(left), Some(right)) = (self.exactly::<Tuple>(), other.exactly::<Tuple>()) else {
            return self.equality_of_items(other);
        };
        for (left, right) in left.items().iter().zip(right.items()) {
            if !left.is(right) && !left.equality_of_items(right)? {
                return Some(false);
            }
        }
        Some(left.items().len() == right.items().len())
    }

    #[inline(always)]
    fn equality_of_items(&self, other: &Self) -> Option<bool> {
        if let (Some(left), Some(right)) = (Int::read(self), Int::read(other)) {
            return Some(left == right);
        } else if let (Some(left), Some(right)) = (self.exactly::<Str>(), other.exactly::<Str>()) {
            return Some(left.has_text_of(right));
        }
        let is_aloof = |value: &Self| {
            // A string compares its text with that of a subclass, whatever that one would do.
            let class = value.type_of();
            class.compares_by_identity() && !class.has_flag(ffi::Py_TPFLAGS_UNICODE_SUBCLASS)
                || value.is_none()
                || value.exactly::<Str>().is_some()
        };
        (is_aloof(self) && is_aloof(other)).then(|| self.is(other))
    }

    /// `item in self`.
    #[inline(always)]
    pub fn plain_membership(&self, item: &Self) -> Option<bool> {
        if let Some(dict) = self.exactly::<Dict>() {
            match dict.probe(item) {
                Lookup::Found(_) => Some(true),
                Lookup::Absent => Some(false),
                Lookup::Unknown => None,
            }
        } else if let Some(set) = self.as_exact_set() {
            set.probe(item)
        } else if let Some(text) = self.exactly::<Str>() {
            let &[character] = item.exactly::<Str>()?.ascii_text()? else { return None };
            match text.ascii_text() {
                Some(text) => Some(text.contains(&character)),
                None => Some(text.has_character(character.into())),
            }
        } else {
            for other in self.sequence_items()? {
                if other.is(item) || other.plain_equality(item)? {
                    return Some(true);
                }
            }
            Some(false)
        }
    }

    /// The length of an exact list, tuple, string, dict or set.
    #[inline(always)]
    pub fn plain_length(&self) -> Option<usize> {
        (self.exactly().map(List::length))
            .or_else(|| self.exactly().map(Str::length))
            .or_else(|| self.exactly::<Tuple>().map(|tuple| tuple.items().len()))
            .or_else(|| self.exactly().map(Dict::length))
            .or_else(|| self.as_exact_set().map(|set| set.layout().used as usize))
    }

    /// The items of an exact tuple or list. The borrow must end before any Python code can run.
    #[inline(always)]
    fn sequence_items(&self) -> Option<&[&Self]> {
        self.exactly().map(Tuple::items).or_else(|| self.exactly().map(List::borrow_items))
    }

    /// A `set` or a `frozenset`, which are laid out alike.
    #[inline(always)]
    fn as_exact_set(&self) -> Option<&Set> {
        let class = self.type_of();
        (class.is(Set::class()) || class.is(host_type!(PyFrozenSet_Type)))
            .then(|| unsafe { self.assume() })
    }
}

impl Tuple {
    /// The host mixes the items' hashes in rounds of xxHash, and then adds the length.
    #[inline(never)]
    fn hash_of_items(&self) -> Option<isize> {
        const PRIMES: [u64; 3] = [11400714785074694791, 14029467366897019727, 2870177450012600261];
        // SAFETY: it is a tuple. The hash that it keeps stands, even if an item's has changed.
        #[cfg(Py_3_14)]
        match unsafe { (*self.as_ptr().cast::<ffi::PyTupleObject>()).ob_hash } {
            -1 => {}
            kept => return Some(kept),
        }
        let mut mixed = PRIMES[2];
        for item in self.items() {
            let term = (item.hash_of_item()? as u64).wrapping_mul(PRIMES[1]);
            mixed = mixed.wrapping_add(term).rotate_left(31).wrapping_mul(PRIMES[0]);
        }
        let hash = mixed.wrapping_add(self.items().len() as u64 ^ PRIMES[2] ^ 3527539) as isize;
        (hash != -1).then_some(hash)
    }
}

impl Set {
    #[inline(always)]
    fn layout(&self) -> &ffi::PySetObject {
        unsafe { &*self.as_ptr().cast() }
    }

    /// A set tries a run of neighbouring places before each leap, if the run fits in its table.
    #[inline(always)]
    fn probe(&self, item: &Object) -> Option<bool> {
        const NEIGHBOURS: usize = 9;
        let (hash, mask) = (item.plain_hash()?, self.layout().mask as usize);
        let (mut start, mut perturbation) = (hash as usize & mask, hash as usize);
        loop {
            let last = if start + NEIGHBOURS <= mask { start + NEIGHBOURS } else { start };
            for place in start..last + 1 {
                // SAFETY: the place is within the table, and an entry owns its key.
                let entry = unsafe { &*self.layout().table.add(place) };
                let Some(key) = (unsafe { Object::from_ptr(entry.key) }) else {
                    return Some(false);
                };
                if entry.hash == hash && (key.is(item) || key.plain_equality(item)?) {
                    return Some(true);
                }
            }
            perturbation >>= 5;
            start = start.wrapping_mul(5).wrapping_add(perturbation).wrapping_add(1) & mask;
        }
    }
}
