//! The version of the language, and a name for each way in which its syntax has changed.

/// A release of Python. Other layers name their own differences in `impl Version` blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    minor: u8,
    micro: u8,
}

impl Version {
    pub const V3_12: Self = Self::new(12, 0);
    pub const V3_13: Self = Self::new(13, 0);
    pub const V3_14: Self = Self::new(14, 0);
    pub const V3_15: Self = Self::new(15, 0);

    /// Python 3.`minor`.`micro`.
    pub const fn new(minor: u8, micro: u8) -> Self {
        Self { minor, micro }
    }

    /// Whether this has a change that first came in these releases, one for each series from the
    /// oldest that got it.
    pub fn since(self, releases: &[(u8, u8)]) -> bool {
        let first = releases.iter().rfind(|&&(minor, _)| minor <= self.minor);
        first.is_some_and(|&first| (self.minor, self.micro) >= first)
    }

    /// PEP 695: `def f[T]()` and the `type` statement.
    pub fn has_type_parameters(self) -> bool {
        self >= Self::V3_12
    }

    /// PEP 701: an f-string's fields are ordinary tokens, and its parts have their own positions.
    pub fn tokenizes_format_strings(self) -> bool {
        self >= Self::V3_12
    }

    /// An invalid escape is a `SyntaxWarning`, no longer a `DeprecationWarning`.
    pub fn shows_invalid_escapes(self) -> bool {
        self >= Self::V3_12
    }

    /// The warning about an invalid escape has the line of the escape, not that of a token.
    pub fn locates_invalid_escapes(self) -> bool {
        self.since(&[(12, 10), (13, 3)])
    }

    /// `from __future__ import barry_as_FLUFL` acts on the rest of its own source.
    pub fn applies_barry_at_once(self) -> bool {
        self.since(&[(12, 10), (13, 3)])
    }

    /// In single quotes, a newline ends a format spec and is otherwise ignored.
    pub fn ends_specs_at_newline(self) -> bool {
        self.since(&[(12, 1)]) && !self.since(&[(13, 4)])
    }

    /// Escapes in a format spec are decoded even if the string is raw.
    pub fn decodes_raw_specs(self) -> bool {
        self >= Self::V3_12 && !self.since(&[(13, 6)])
    }

    /// What `f"{a=}"` shows is copied as plain text, with no regard for the strings in it.
    pub fn rereads_shown_source(self) -> bool {
        self >= Self::V3_12 && !self.since(&[(13, 6)])
    }

    /// That copy leaves out whatever follows a `#` on its line.
    pub fn hides_comments_in_shown_source(self) -> bool {
        self.since(&[(12, 1)])
    }

    /// That copy has its escapes decoded.
    pub fn decodes_shown_source(self) -> bool {
        !self.since(&[(12, 9), (13, 2)])
    }

    /// The source of a field is taken to end at its first `!=` outside brackets.
    pub fn ends_fields_at_first_inequality(self) -> bool {
        self >= Self::V3_12 && !self.since(&[(12, 9), (13, 2)])
    }

    /// It is taken to end at the last, if the field has a format spec and no conversion.
    pub fn ends_fields_at_last_inequality(self) -> bool {
        self.since(&[(12, 10), (13, 3)]) && !self.since(&[(13, 16), (14, 8)])
    }

    /// The `expression` of a t-string's field has no space at its end.
    pub fn trims_interpolations(self) -> bool {
        !self.since(&[(14, 8)])
    }

    /// A name that normalises to `None`, `True` or `False` is an error.
    pub fn refuses_respelled_constants(self) -> bool {
        self.since(&[(13, 4)])
    }

    /// PEP 696: `def f[T = int]()`.
    pub fn has_type_parameter_defaults(self) -> bool {
        self >= Self::V3_13
    }

    /// PEP 750: `t"..."`.
    pub fn has_template_strings(self) -> bool {
        self >= Self::V3_14
    }

    /// PEP 758: `except A, B:`.
    pub fn has_bare_exception_tuples(self) -> bool {
        self >= Self::V3_14
    }

    /// The warning about an invalid escape says what to write instead.
    pub fn explains_invalid_escapes(self) -> bool {
        self >= Self::V3_14
    }

    /// The host's parser measures the native stack, and so must not be moved to another.
    pub fn parser_watches_stack(self) -> bool {
        self >= Self::V3_14
    }

    /// `case +1:`.
    pub fn has_plus_signs_in_patterns(self) -> bool {
        self >= Self::V3_15
    }

    /// After a field in a format spec, `{{` is a brace and not the start of another field.
    pub fn doubles_braces_in_specs(self) -> bool {
        self.since(&[(12, 5)])
    }

    /// PEP 810: `lazy import a`.
    pub fn has_lazy_imports(self) -> bool {
        self >= Self::V3_15
    }

    /// PEP 798: `[*a for a in b]`.
    pub fn has_unpacking_comprehensions(self) -> bool {
        self >= Self::V3_15
    }
}
