//! A name for each way in which generated code differs between versions.

use crate::bytecode::{CommonConstant, Habits};
use crate::syntax::Version;

impl Version {
    /// A failing test or pattern is blamed on itself, not on all that is around it.
    pub(super) fn blames_operands(self) -> bool {
        self >= Self::V3_12
    }

    /// A comparison that is used as a test is blamed even where other tests are not.
    pub(super) fn blames_tested_comparisons(self) -> bool {
        self.since(&[(11, 1)])
    }

    /// A failing `assert` is blamed on its test, not on the statement.
    pub(super) fn blames_asserted_tests(self) -> bool {
        self.since(&[(11, 9), (12, 3)])
    }

    /// A failure to iterate in a `for` statement is blamed on the iterable, not on the statement.
    pub(super) fn blames_iterables_of_for(self) -> bool {
        self.since(&[(12, 5)])
    }

    /// The same holds for `async for` and comprehensions.
    pub(super) fn blames_iterables(self) -> bool {
        self.since(&[(12, 6)])
    }

    /// A failing context manager is blamed, rather than its `with` statement.
    pub(super) fn blames_context_managers(self) -> bool {
        self.since(&[(12, 6)])
    }

    /// A missing attribute of `super()` is blamed on all of `super().name`, even over many lines.
    pub(super) fn blames_whole_super_attributes(self) -> bool {
        self >= Self::V3_12
    }

    /// The body of a generator or coroutine counts towards the limit on nested blocks.
    pub(super) fn counts_generators_as_blocks(self) -> bool {
        self.since(&[(12, 4)])
    }

    /// How many loops, `try` and `with` blocks may be open at once.
    pub(super) fn most_nested_blocks(self) -> usize {
        if self.counts_generators_as_blocks() { 21 } else { 20 }
    }

    /// `StopIteration` becomes `RuntimeError` in a handler that only `def` and generator
    /// expressions have. Before, every generator's did.
    pub(super) fn converts_stop_iteration_in_code(self) -> bool {
        self >= Self::V3_12
    }

    pub(super) fn assembler_habits(self) -> Habits {
        Habits {
            rejoining_polls: (Self::V3_12..Self::V3_13).contains(&self),
            branches_take_lines: self >= Self::V3_13,
            copies_loop_ends: self >= Self::V3_13,
        }
    }

    /// Each constant key of a dict is loaded on its own line, as is each item of a long list or set.
    pub(super) fn loads_constants_one_by_one(self) -> bool {
        self >= Self::V3_14
    }

    /// Messages tell `yield from` from `yield`.
    pub(super) fn names_yield_from(self) -> bool {
        self.since(&[(12, 5)])
    }

    /// The warning about `is` with a literal gives the literal's type.
    pub(super) fn names_literal_types(self) -> bool {
        self >= Self::V3_12
    }

    /// An unknown future feature is blamed, rather than the statement that imports it.
    pub(super) fn blames_future_features(self) -> bool {
        self.since(&[(12, 8), (13, 1)])
    }

    /// `from .__future__ import x` is an ordinary import.
    pub(super) fn ignores_relative_futures(self) -> bool {
        self >= Self::V3_13
    }

    /// Classes have `__firstlineno__` and `__static_attributes__`.
    pub(super) fn describes_class_bodies(self) -> bool {
        self >= Self::V3_13
    }

    pub(super) fn dedents_docstrings(self) -> bool {
        self >= Self::V3_13
    }

    /// A comprehension calls `iter` again on each of its iterators.
    pub(super) fn repeats_iter_in_comprehensions(self) -> bool {
        self.since(&[(13, 1)]) && self < Self::V3_14
    }

    /// In `(a and b) or c`, a false `a` is asked for its truth once, not twice.
    pub(super) fn remembers_truth_of_operands(self) -> bool {
        !(Self::V3_12..Self::V3_14).contains(&self)
    }

    /// That holds even if the two operations start on different lines.
    pub(super) fn remembers_truth_across_lines(self) -> bool {
        self >= Self::V3_14
    }

    /// A comprehension in a class body has a slot for each name that it mentions.
    pub(super) fn hides_every_name_in_class_comprehensions(self) -> bool {
        self < Self::V3_14
    }

    /// A captured variable of a comprehension in a class body has a cell of its own, even if the
    /// class has a free variable of that name.
    pub(super) fn gives_class_comprehensions_cells(self) -> bool {
        self >= Self::V3_14
    }

    /// Such a variable is kept in the class's free variable, which the rest of the class then sees.
    pub(super) fn lends_free_variables_to_class_comprehensions(self) -> bool {
        !self.since(&[(12, 4)])
    }

    /// Constants are folded before the code is checked, so `x is -1` compares with a literal.
    pub(super) fn folds_before_checking(self) -> bool {
        self < Self::V3_14
    }

    /// In the value `not a < b`, the comparison has the position of the whole.
    pub(super) fn blames_not_for_its_comparison(self) -> bool {
        self >= Self::V3_13
    }

    /// A real operand is not made complex first, which shows in the sign of a zero.
    pub(super) fn keeps_real_operands_real(self) -> bool {
        self >= Self::V3_14
    }

    /// `co_flags` marks methods and docstrings, so `None` need not mark the lack of one.
    pub(super) fn flags_docstrings_and_methods(self) -> bool {
        self >= Self::V3_14
    }

    /// PEP 765: `return`, `break` or `continue` out of `finally` is warned of.
    pub(super) fn warns_of_jumps_from_finally(self) -> bool {
        self >= Self::V3_14
    }

    /// The test of a `while` is compiled once, and so warned of once.
    pub(super) fn warns_once_of_loop_tests(self) -> bool {
        self >= Self::V3_14
    }

    /// A `finally` block is warned of once, however many copies of it there are.
    pub(super) fn warns_once_of_finally_blocks(self) -> bool {
        self.since(&[(13, 10), (14, 1)])
    }

    /// A lambda in the value of `type A` is called `A.<locals>.<lambda>`.
    pub(super) fn qualifies_names_by_aliases(self) -> bool {
        self < Self::V3_14
    }

    /// In `__annotations__`, positional-only parameters follow the other positional ones.
    pub(super) fn annotates_positional_only_second(self) -> bool {
        self < Self::V3_15
    }

    /// The first line of a pattern runs once more when its case has been chosen.
    pub(super) fn returns_to_matched_patterns(self) -> bool {
        self < Self::V3_14
    }

    /// A generator expression starts on the line of its first iterable.
    pub(super) fn starts_generators_at_iterables(self) -> bool {
        self >= Self::V3_15
    }

    /// A list or set that a comprehension's first `for` loops over is not made a constant.
    pub(super) fn builds_first_iterables(self) -> bool {
        self >= Self::V3_15
    }

    /// A generator expression is blamed as a whole if its first iterable cannot be iterated.
    pub(super) fn blames_whole_generator(self) -> bool {
        self >= Self::V3_15
    }

    /// The builtin of this name, if its call on a generator expression is a loop.
    pub(super) fn inlined_consumer(self, name: &str) -> Option<CommonConstant> {
        match name {
            "all" if self >= Self::V3_14 => Some(CommonConstant::All),
            "any" if self >= Self::V3_14 => Some(CommonConstant::Any),
            "tuple" if self >= Self::V3_14 => Some(CommonConstant::Tuple),
            "list" if self >= Self::V3_15 => Some(CommonConstant::List),
            "set" if self >= Self::V3_15 => Some(CommonConstant::Set),
            _ => None,
        }
    }

    /// What cleans up after a `finally` block that has failed is on the block's last line.
    pub(super) fn places_cleanup_of_finally(self) -> bool {
        self < Self::V3_12
    }

    /// The qualified name of a function's `__annotate__` includes the function's name.
    pub(super) fn qualifies_annotate_functions(self) -> bool {
        self >= Self::V3_15
    }
}
