//! Binding: filling a function's parameters from the arguments of a call.

use std::hint::cold_path;

use super::binding_error::Mismatch;
use crate::bytecode::flags::code as flag;
use crate::cpython::{
    Arguments, Dict, Fallible, Field, Lookup, Object, Raised, Ref, Slot, Str, Tuple,
};

/// What binding needs from a function, besides its parameters. Any of it may change between calls.
pub trait Callee {
    fn defaults(&self) -> &Field<Tuple>;
    fn keyword_defaults(&self) -> &Field<Dict>;
    fn qualified_name(&self) -> Ref<Str>;
}

/// The parameters of a code object. Their slots are in the order of `co_varnames`: positional,
/// keyword-only, `*args`, `**kwargs`.
#[derive(Clone)]
pub struct Parameters {
    /// How many positional arguments fill every parameter, or `usize::MAX` if no number does.
    pub exact_arity: usize,
    /// Includes the positional-only ones.
    pub positional: usize,
    pub positional_only: usize,
    pub keyword_only: usize,
    pub collects_positional: bool,
    pub collects_keywords: bool,
    /// Interned strings. Other variables may follow the parameters.
    names: Ref<Tuple>,
}

impl Parameters {
    /// The counts are `co_argcount`, `co_posonlyargcount` and `co_kwonlyargcount`.
    pub fn new(names: Ref<Tuple>, counts: [u32; 3], flags: u32) -> Self {
        let [positional, positional_only, keyword_only] = counts.map(|count| count as usize);
        let only_positional = keyword_only == 0 && flags & (flag::VARARGS | flag::VARKEYWORDS) == 0;
        Self {
            exact_arity: if only_positional { positional } else { usize::MAX },
            positional,
            positional_only,
            keyword_only,
            collects_positional: flags & flag::VARARGS != 0,
            collects_keywords: flags & flag::VARKEYWORDS != 0,
            names,
        }
    }

    /// How many parameters take one argument each.
    #[inline(always)]
    pub fn single(&self) -> usize {
        self.positional + self.keyword_only
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.single() + usize::from(self.collects_positional) + usize::from(self.collects_keywords)
    }

    /// Whether so many positional arguments each fill a parameter, and none collects the rest.
    #[inline(always)]
    pub fn takes_singly(&self, given: usize) -> bool {
        given <= self.positional && !self.collects_positional && !self.collects_keywords
    }

    #[inline(always)]
    pub fn names(&self) -> &[&Object] {
        &self.names.items()[..self.count()]
    }

    /// Fills empty `slots`, one for each parameter, or raises what the host's call would.
    /// After a failure they hold what had been bound.
    #[inline]
    pub fn bind(&self, callee: &impl Callee, arguments: Arguments<'_>, slots: &[Slot]) -> Fallible {
        self.bind_parts(callee, arguments.positional(), arguments.named(), slots)
    }

    /// As `bind`, for keywords that come from anywhere.
    #[inline(always)]
    pub fn bind_parts<'a>(
        &self,
        callee: &impl Callee,
        given: &[&Object],
        named: impl Iterator<Item = (&'a Object, &'a Object)> + Clone,
        slots: &[Slot],
    ) -> Fallible {
        self.place(callee, given, named, slots)?;
        self.fill_defaults(callee, given.len().min(self.positional), slots)
    }

    /// The first step of binding, which puts each argument in its slot.
    #[inline(always)]
    pub fn place<'a>(
        &self,
        callee: &impl Callee,
        given: &[&Object],
        named: impl Iterator<Item = (&'a Object, &'a Object)> + Clone,
        slots: &[Slot],
    ) -> Fallible {
        let slots = &slots[..self.count()];
        let (taken, surplus) = given.split_at(given.len().min(self.positional));
        for (slot, value) in slots.iter().zip(taken) {
            slot.fill(value.owned());
        }
        if self.collects_positional {
            slots[self.single()].fill(Tuple::of(surplus)?.erase());
        }
        let collected = self.collects_keywords.then(Dict::new).transpose()?;
        if let Some(collected) = &collected {
            slots[self.count() - 1].fill(collected.owned());
        }
        for (keyword, value) in named.clone() {
            match (self.index_of_keyword(keyword)?, &collected) {
                (Some(index), _) if slots[index].is_empty() => slots[index].fill(value.owned()),
                (Some(_), _) => {
                    return Err(self.refuse(callee, Mismatch::Repeated(&keyword.owned()), slots));
                }
                (None, Some(collected)) => collected.set(keyword, value)?,
                (None, None) => {
                    return Err(self.refuse_keyword(callee, keyword, named, slots));
                }
            }
        }
        if !surplus.is_empty() && !self.collects_positional {
            return Err(self.refuse(callee, Mismatch::TooMany(given.len()), slots));
        }
        Ok(())
    }

    /// Wording the error can run Python code, so the keywords are first made ours.
    #[cold]
    fn refuse_keyword<'a>(
        &self,
        callee: &impl Callee,
        keyword: &Object,
        named: impl Iterator<Item = (&'a Object, &'a Object)>,
        slots: &[Slot],
    ) -> Raised {
        let held: Vec<Ref> = named.map(|(keyword, _)| keyword.owned()).collect();
        let all: Vec<&Object> = held.iter().map(|keyword| &**keyword).collect();
        self.refuse(callee, Mismatch::Unexpected(keyword, &all), slots)
    }

    /// The parameter that a keyword fills. A positional-only name is not one.
    #[inline]
    pub fn index_of_keyword(&self, keyword: &Object) -> Fallible<Option<usize>> {
        let names = &self.names.items()[self.positional_only..self.single()];
        let found = match names.iter().position(|name| name.is(keyword)) {
            None if !names.is_empty() || keyword.exactly::<Str>().is_none() => {
                find_equal(names, keyword)?
            }
            found => found,
        };
        Ok(found.map(|index| index + self.positional_only))
    }

    /// The last step of binding. The first `given` slots are known to be full.
    #[inline(always)]
    pub fn fill_defaults(&self, callee: &impl Callee, given: usize, slots: &[Slot]) -> Fallible {
        let slots = &slots[..self.single()];
        // SAFETY: no Python code runs before the last use of these.
        let defaults = unsafe { callee.defaults().peek() }.map_or(&[][..], Tuple::items);
        for index in given..slots.len() {
            let slot = &slots[index];
            if !slot.is_empty() {
                continue;
            } else if index >= self.positional {
                let Some(default) = self.quick_keyword_default(callee, index) else {
                    cold_path();
                    return self.fill_keyword_defaults(callee, slots);
                };
                slot.fill(default.owned());
            // Defaults are aligned from the right.
            } else if let Some(default) =
                defaults.get((index + defaults.len()).wrapping_sub(self.positional))
            {
                slot.fill(default.owned());
            } else {
                let required = self.positional - defaults.len();
                return Err(self.refuse(callee, Mismatch::MissingPositional(required), slots));
            }
        }
        Ok(())
    }

    /// A keyword-only parameter's default, if it can be found without running Python code.
    #[inline(always)]
    fn quick_keyword_default<'a>(
        &self,
        callee: &'a impl Callee,
        index: usize,
    ) -> Option<&'a Object> {
        // SAFETY: the names are strings.
        let name = unsafe { self.names.items().get(index)?.assume::<Str>() };
        // SAFETY: the caller takes a reference before any Python code runs.
        match unsafe { callee.keyword_defaults().peek() }?.find(name) {
            Lookup::Found(default) => Some(default),
            _ => None,
        }
    }

    #[inline(never)]
    fn fill_keyword_defaults(&self, callee: &impl Callee, slots: &[Slot]) -> Fallible {
        let range = self.positional..self.single();
        for (slot, name) in slots[range.clone()].iter().zip(&self.names.items()[range.clone()]) {
            if slot.is_empty()
                && let Some(all) = callee.keyword_defaults().get()
                && let Some(default) = all.get(name)?
            {
                slot.fill(default);
            }
        }
        if slots[range].iter().any(Slot::is_empty) {
            return Err(self.refuse(callee, Mismatch::MissingKeywordOnly, slots));
        }
        Ok(())
    }
}

/// The slow way to match a keyword: it was built at run time, or is of a subclass of `str`.
#[inline(never)]
fn find_equal(names: &[&Object], keyword: &Object) -> Fallible<Option<usize>> {
    let Some(text) = keyword.cast::<Str>() else {
        return Err(crate::cpython::raise!(TypeError, "keywords must be strings"));
    };
    let exact = keyword.exactly::<Str>().is_some();
    for (index, name) in names.iter().enumerate() {
        let may_equal = !exact || name.cast::<Str>().is_some_and(|name| name.may_equal(text));
        if may_equal && keyword.equals(name)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
