//! What a call with keywords remembers: which parameter each of them filled in the last callee.

use std::cell::Cell;

use crate::cpython::{Str, Tuple};
use crate::runtime::{Code, Register, Source};

pub struct KeywordSite {
    pub(super) operands: Box<[Source]>,
    pub(super) names: &'static Tuple,
    pub(super) places: Box<[Cell<Register>]>,
    /// The identity of that callee's code, and how many positional arguments it had.
    planned_for: Cell<(u64, usize)>,
}

impl KeywordSite {
    pub fn new(operands: Box<[Source]>, names: &'static Tuple) -> Box<Self> {
        let places = vec![Cell::new(Register::new(0)); names.items().len()].into();
        Box::new(Self { operands, names, places, planned_for: Cell::default() })
    }

    /// Whether each keyword fills a parameter of its own, which `places` then names.
    #[inline(always)]
    pub(super) fn fits(&self, code: &Code, given: usize) -> bool {
        self.planned_for.get() == (code.identity, given) || self.plan(code, given).is_some()
    }

    #[inline(never)]
    fn plan(&self, code: &Code, given: usize) -> Option<()> {
        self.planned_for.take();
        for (done, keyword) in self.names.items().iter().enumerate() {
            let index = code.parameters.index_of_keyword(keyword.exactly::<Str>()?).ok()??;
            let place = Register::new(index as u32);
            if index < given || self.places[..done].iter().any(|taken| taken.get() == place) {
                return None;
            }
            self.places[done].set(place);
        }
        self.planned_for.set((code.identity, given));
        Some(())
    }
}
