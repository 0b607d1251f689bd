//! The builtins that are *pure* for plain arguments: they change nothing, and run no Python code.
//!
//! A call of one is no escape, and one that fails can be made again by the loop. Left out are those
//! that may run signal handlers, as `str` and arithmetic on long ints do, or import, or warn.

use std::ffi::CStr;

use super::feedback::{Identity, StaticClass};
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::cpython::{Class, Float, Int, Object, Str};

#[rustfmt::skip]
const OF_STR: &[&CStr] = &[
    c"capitalize", c"casefold", c"center", c"count", c"endswith", c"expandtabs", c"find", c"index",
    c"isalnum", c"isalpha", c"isascii", c"isdecimal", c"isdigit", c"isidentifier", c"islower",
    c"isnumeric", c"isprintable", c"isspace", c"istitle", c"isupper", c"ljust", c"lower", c"lstrip",
    c"removeprefix", c"removesuffix", c"replace", c"rfind", c"rindex", c"rjust", c"rstrip",
    c"startswith", c"strip", c"title", c"upper", c"zfill", c"partition", c"rpartition", c"rsplit", c"split", c"splitlines",
];
#[rustfmt::skip]
const OF_MATH: &[&CStr] = &[
    c"acos", c"asin", c"atan", c"atan2", c"ceil", c"copysign", c"cos", c"exp", c"fabs", c"floor",
    c"hypot", c"isfinite", c"isinf", c"isnan", c"log", c"log10", c"log2", c"pow", c"sin", c"tan",
    c"tanh", c"trunc",
];
const OF_BUILTINS: &[&CStr] = &[c"chr", c"max", c"min", c"ord"];

/// How to know the callable again, and the classes of the arguments, if this call is pure.
pub fn of(callable: &Object, arguments: &[&Object]) -> Option<(Identity, Vec<StaticClass>)> {
    // Even an error is a container, whose making could run the collector.
    (!COLLECTS_ON_ALLOCATION).then_some(())?;
    let class_of = |argument: &&Object| {
        let plain = [Int::class(), Float::class(), Str::class()];
        plain.into_iter().find(|class| argument.type_of().is(class)).map(StaticClass)
    };
    let classes: Vec<_> = arguments.iter().map(class_of).collect::<Option<_>>()?;
    let has_text = arguments.iter().any(|argument| argument.exactly::<Str>().is_some());
    let is_pure = callable.is_method_of_str(OF_STR)
        || callable.is_function_of(c"math", OF_MATH)
        || callable.is_function_of(c"builtins", OF_BUILTINS);
    if is_pure {
        return Some((Identity::Builtin(callable.definition()?), classes));
    }
    let is_conversion = callable.is(Float::class()) || callable.is(Int::class()) && !has_text;
    let class = callable.as_type()?.as_static().filter(|_| is_conversion)?;
    Some((Identity::Class(StaticClass(class)), classes))
}
