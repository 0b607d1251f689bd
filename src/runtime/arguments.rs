//! Reading the arguments of our builtins and methods, with the errors that the host's give.

use super::suggest_keyword;
use crate::cpython::{Arguments, Class, Fallible, Int, Object, Raised, Str, raise, version};

pub struct Signature<const COUNT: usize> {
    pub function: &'static str,
    /// A positional-only parameter has an empty name.
    pub names: [&'static str; COUNT],
    pub required: usize,
    /// The rest are keyword-only.
    pub positional: usize,
}

impl<const COUNT: usize> Signature<COUNT> {
    /// The value of each parameter that was given one.
    pub fn read<'a>(&self, arguments: Arguments<'a>) -> Fallible<[Option<&'a Object>; COUNT]> {
        let (function, given) = (self.function, arguments.positional());
        self.check_counts(given.len(), arguments.values.len())?;
        let mut values = std::array::from_fn(|index| given.get(index).copied());
        let mut stray = None;
        for (keyword, value) in arguments.named() {
            match self.index_of(keyword) {
                Some(index) if index >= given.len() => values[index] = Some(value),
                index => stray = stray.or(Some((keyword, index))),
            }
        }
        if let Some(index) = values[..self.required].iter().position(Option::is_none) {
            let (name, position) = (self.names[index], index + 1);
            return Err(raise!(
                TypeError,
                "{function}() missing required argument '{name}' (pos {position})"
            ));
        }
        stray.map_or(Ok(values), |(keyword, index)| Err(self.refuse_keyword(keyword, index)))
    }

    /// The argument for parameter `index` as a `T`, which errors call `expected`.
    pub fn typed<'a, T: Class>(
        &self,
        index: usize,
        value: &'a Object,
        expected: &str,
    ) -> Fallible<&'a T> {
        value.cast().ok_or_else(|| {
            let (function, name) = (self.function, self.names[index]);
            let found = value.unless_none().map_or("None".into(), Object::type_name);
            raise!(TypeError, "{function}() argument '{name}' must be {expected}, not {found}")
        })
    }

    fn index_of(&self, keyword: &Object) -> Option<usize> {
        let text = keyword.cast::<Str>()?.as_str().filter(|text| !text.is_empty())?;
        self.names.iter().position(|name| *name == text)
    }

    fn check_counts(&self, positional: usize, total: usize) -> Fallible {
        let function = self.function;
        let refuse = |bound: &str, limit: usize, kind: &str, given: usize| {
            let plural = if limit == 1 { "" } else { "s" };
            Err(raise!(
                TypeError,
                "{function}() takes {bound} {limit} {kind}argument{plural} ({given} given)"
            ))
        };
        let unnamed = self.names[..self.required].iter().filter(|name| name.is_empty()).count();
        if positional > 0 && self.positional == 0 {
            Err(raise!(TypeError, "{function}() takes no positional arguments"))
        } else if total > COUNT {
            refuse("at most", COUNT, if positional == 0 { "keyword " } else { "" }, total)
        } else if positional > self.positional {
            refuse("at most", self.positional, "positional ", positional)
        } else if positional < unnamed {
            refuse("at least", unnamed, "positional ", positional)
        } else {
            Ok(())
        }
    }

    fn refuse_keyword(&self, keyword: &Object, index: Option<usize>) -> Raised {
        let function = self.function;
        if let Some(position) = index.map(|index| index + 1) {
            return raise!(
                TypeError,
                "argument for {function}() given by name ('{keyword}') and position ({position})"
            );
        }
        if !version::SUGGESTS_KEYWORDS {
            return raise!(
                TypeError,
                "'{keyword}' is an invalid keyword argument for {function}()"
            );
        }
        let names = self.names.iter().filter_map(|name| Str::new(name).ok());
        let names: Vec<_> = names.filter(|name| name.length() > 0).collect();
        let names: Vec<&Object> = names.iter().map(|name| name.as_object()).collect();
        let hint = suggest_keyword(&names, keyword);
        raise!(TypeError, "{function}() got an unexpected keyword argument '{keyword}'{hint}")
    }
}

/// An argument that the host would read as a C `int`.
pub fn small_integer(value: &Object) -> Fallible<i32> {
    let small = value.index()?.cast::<Int>().and_then(Int::value).map(i32::try_from);
    small
        .and_then(Result::ok)
        .ok_or_else(|| raise!(OverflowError, "Python int too large to convert to C int"))
}

/// The arguments of a method of `this` that takes no keywords.
#[inline]
pub fn positional<'a>(
    this: &Object,
    method: &str,
    given: Arguments<'a>,
) -> Fallible<&'a [&'a Object]> {
    match given.names() {
        [] => Ok(given.values),
        _ => Err(raise!(TypeError, "{}.{method}() takes no keyword arguments", this.type_name())),
    }
}

#[inline]
pub fn one_argument<'a>(this: &Object, method: &str, given: Arguments<'a>) -> Fallible<&'a Object> {
    match positional(this, method, given)? {
        [value] => Ok(value),
        values => Err(miscounted(this, method, "exactly one argument", values.len())),
    }
}

pub fn no_arguments(this: &Object, method: &str, given: Arguments<'_>) -> Fallible {
    match positional(this, method, given)?.len() {
        0 => Ok(()),
        count => Err(miscounted(this, method, "no arguments", count)),
    }
}

#[cold]
fn miscounted(this: &Object, method: &str, wanted: &str, count: usize) -> Raised {
    raise!(TypeError, "{}.{method}() takes {wanted} ({count} given)", this.type_name())
}
