//! The `TypeError` for a call whose arguments do not fit, in the host's words.

use super::{Callee, Parameters};
use crate::cpython::{
    Fallible, List, Object, Raised, Slot, Str, import, name, raise, text, version,
};

pub(super) enum Mismatch<'a> {
    Repeated(&'a Object),
    /// A keyword that fills nothing, and all the call's keywords.
    Unexpected(&'a Object, &'a [&'a Object]),
    /// How many positional arguments there were.
    TooMany(usize),
    /// How many positional parameters have no default.
    MissingPositional(usize),
    MissingKeywordOnly,
}

impl Parameters {
    #[cold]
    #[inline(never)]
    pub(super) fn refuse(
        &self,
        callee: &dyn Callee,
        mismatch: Mismatch<'_>,
        slots: &[Slot],
    ) -> Raised {
        let complaint = match mismatch {
            Mismatch::Repeated(keyword) => text!("got multiple values for argument '{keyword}'"),
            Mismatch::Unexpected(keyword, all) => self.unexpected(keyword, all),
            Mismatch::TooMany(given) => Ok(self.too_many(callee, given, slots)),
            Mismatch::MissingPositional(required) => self.missing("positional", 0..required, slots),
            Mismatch::MissingKeywordOnly => {
                self.missing("keyword-only", self.positional..self.single(), slots)
            }
        };
        complaint.map_or(Raised, |complaint| {
            raise!(TypeError, "{}() {complaint}", *callee.qualified_name())
        })
    }

    fn unexpected(&self, keyword: &Object, all: &[&Object]) -> Fallible<String> {
        let mut misplaced = Vec::new();
        for name in &self.names()[..self.positional_only] {
            for given in all {
                if name.equals(given)? {
                    misplaced.push(text!("{}", given.expect::<Str>()?)?);
                }
            }
        }
        if !misplaced.is_empty() {
            let names = misplaced.join(", ");
            return Ok(format!(
                "got some positional-only arguments passed as keyword arguments: '{names}'"
            ));
        }
        let advice = suggest_keyword(&self.names()[self.positional_only..self.single()], keyword);
        text!("got an unexpected keyword argument '{keyword}'{advice}")
    }

    fn too_many(&self, callee: &dyn Callee, given: usize, slots: &[Slot]) -> String {
        let most = self.positional;
        let takes = match callee.defaults().get().map_or(0, |defaults| defaults.items().len()) {
            0 => counted(most, "positional argument"),
            defaults => {
                format!("from {} to {most} positional arguments", most as isize - defaults as isize)
            }
        };
        let got = match slots[most..self.single()].iter().filter(|slot| !slot.is_empty()).count() {
            0 if given == 1 => "1 was".to_owned(),
            0 => format!("{given} were"),
            keywords => format!(
                "{} (and {}) were",
                counted(given, "positional argument"),
                counted(keywords, "keyword-only argument")
            ),
        };
        format!("takes {takes} but {got} given")
    }

    fn missing(
        &self,
        kind: &str,
        range: std::ops::Range<usize>,
        slots: &[Slot],
    ) -> Fallible<String> {
        let empty = range.filter(|&index| slots[index].is_empty());
        let names = empty.map(|index| text!("{:?}", self.names()[index]));
        let names = names.collect::<Fallible<Vec<_>>>()?;
        let listed = match names.as_slice() {
            [most @ .., last] if most.len() > 1 => format!("{}, and {last}", most.join(", ")),
            few => few.join(" and "),
        };
        text!("missing {}: {listed}", counted(names.len(), &format!("required {kind} argument")))
    }
}

/// The end of the error for an unexpected keyword: the closest name, on hosts that offer one.
pub fn suggest_keyword(names: &[&Object], keyword: &Object) -> String {
    let closest = || {
        let names = List::new(names.iter().map(|name| name.owned()))?;
        import(c"_suggestions")?.call_method(name!("_generate_suggestions"), &[&names, keyword])
    };
    match version::SUGGESTS_KEYWORDS.then(|| closest().map_err(Raised::clear)) {
        Some(Ok(ref name)) if let Some(name) = name.cast::<Str>() => {
            format!(". Did you mean '{name}'?")
        }
        _ => String::new(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
