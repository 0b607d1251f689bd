//! Making a function. That needs no frame, so a function that makes a closure can be inlined.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold, used_up};
use super::{Builder, Built, Refusal, require};
use crate::bytecode::flags::make_function::{CLOSURE, DEFAULTS};
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::cpython::{Class, Tuple, name, spots};
use crate::native::feedback::{Detail, Feedback};
use crate::native::helpers::{self, helper};
use crate::runtime::{Register, spots as ours};

impl Builder {
    /// The code is below `top`, and the `parts` are below that.
    pub(super) fn make_function(
        &mut self,
        top: Register,
        parts: u32,
        feedback: &Feedback,
    ) -> Built {
        let Detail::Entry(hint) = &feedback.seen.detail else { return Err(Refusal) };
        require(!COLLECTS_ON_ALLOCATION && parts & !(CLOSURE | DEFAULTS) == 0)?;
        let first = top.minus(1 + parts.count_ones());
        let inputs = self.topmost(top, 1 + parts.count_ones());
        let objects = self.objects(&inputs)?;
        let (&code, tuples) = objects.split_last().expect("there is code");
        tuples.iter().for_each(|&tuple| self.guard_class(tuple, Tuple::class()));
        let closure = if parts & CLOSURE != 0 { tuples[tuples.len() - 1] } else { self.word(0) };

        // This also shows that all the keys are strings, so no search runs Python code.
        let globals = self.namespace(spots::GLOBALS, ours::GLOBALS);
        self.at_hint(globals, name!("__builtins__"), hint);
        let sibling = self.namespace(spots::STAND_IN, ours::STAND_IN);
        let function = self.call_for_object(
            helper!(Writes helpers::new_function),
            &[code, closure, globals, sibling],
        );

        let fields = [(DEFAULTS, ours::DEFAULTS), (CLOSURE, ours::CLOSURE)];
        let fields = fields.into_iter().filter(|field| parts & field.0 != 0);
        let mut results = Vec::new();
        for ((_, spot), &input) in fields.zip(&inputs) {
            results.push((Destination::new_field(function, spot), self.read(input)?));
        }
        results.push((Destination::Slot(self.slot(first)), Held::Object(function, Hold::Owned)));
        // The function has the code from now on.
        self.mark_inert(inputs[tuples.len()]);
        self.conclude(&used_up(&inputs), &results, Releases::Escaping);
        Ok(())
    }
}
