//! A name for each way in which scoping differs between versions.

use crate::syntax::Version;

impl Version {
    /// PEP 709: list, set and dict comprehensions run in the frame around them.
    pub fn inlines_comprehensions(self) -> bool {
        self >= Self::V3_12
    }

    /// PEP 649: annotations are evaluated on demand, by an `__annotate__` function.
    pub fn defers_annotations(self) -> bool {
        self >= Self::V3_14
    }

    /// A parameter or keyword called `__debug__` is blamed, rather than the construct around it.
    pub(super) fn blames_debug_arguments(self) -> bool {
        self >= Self::V3_12
    }

    /// `__debug__`, `await` and the place of a future import are checked with the scopes, no longer
    /// while generating code.
    pub fn checks_context_early(self) -> bool {
        self >= Self::V3_14
    }

    /// With top-level `await`, merely making an asynchronous generator makes the code a coroutine.
    pub(super) fn suspends_modules_for_async_generators(self) -> bool {
        self < Self::V3_14
    }

    /// A name that a comprehension's target only reads may be the target of `:=`.
    pub(super) fn lets_walrus_bind_names_read_by_targets(self) -> bool {
        self >= Self::V3_12
    }

    /// Lambdas and comprehensions may stand in a type scope that sees a class's names.
    pub(super) fn nests_scopes_in_class_type_scopes(self) -> bool {
        self >= Self::V3_13
    }

    /// A `try` statement's handlers are scanned before its `else`, in the order of the source.
    pub(super) fn scans_handlers_before_else(self) -> bool {
        self >= Self::V3_13
    }

    /// No type parameter may be called `__classdict__`.
    pub(super) fn reserves_class_dict(self) -> bool {
        self.since(&[(12, 10), (13, 3)])
    }

    /// In the bases and bounds of a generic class, only its type parameters are private to it.
    pub(super) fn mangles_only_type_parameters_in_headers(self) -> bool {
        self.since(&[(12, 4)])
    }

    /// Messages tell a type variable's constraints from its bound.
    pub(super) fn names_constraints(self) -> bool {
        self >= Self::V3_13
    }

    /// The message about `yield`, `await` or `:=` in an annotation has its oldest wording.
    pub(super) fn quotes_misplaced_expressions(self) -> bool {
        self < Self::V3_12
    }

    /// What the message about a repeated parameter calls it.
    pub(super) fn word_for_parameter(self) -> &'static str {
        if self >= Self::V3_15 { "parameter" } else { "argument" }
    }
}
