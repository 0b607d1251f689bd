//! The class of functions.

mod annotations;
mod constructor;

use std::mem::offset_of;

pub use constructor::construct_either;

use super::readers::{Reader, is_vm_running};
use super::saving;
use crate::bytecode::flags::code::SUSPENDS;
use crate::cpython::{
    Arguments, Class, ClassBuilder, Fallible, Field, Object, Ref, Str, Tuple, Type, exception,
    host_type, name, none, raise, version, warn,
};
use crate::helpers::helper;
use crate::runtime::{Callee, Code, Function};
use crate::vm::launcher;

const DOC: &std::ffi::CStr =
    c"function(code, globals, name=None, argdefs=None, closure=None, kwdefaults=None)\n--\n\n\
      A code object packaged with the state that it runs in, in funcvm.";

pub fn build_class() -> Fallible<&'static Type> {
    saving::pickled(ClassBuilder::<Function>::new(Function::class(), c"function", DOC))
        .passes_for(apparent_class)
        .constructor(|positional, keywords| {
            Arguments::spread(positional.items(), keywords, constructor::construct)
        })
        .callable(offset_of!(Function, vectorcall))
        .binds_as_method()
        .dict(offset_of!(Function, dict))
        .repr(describe)
        .get_dunder_attribute(attribute)
        .readonly(c"__globals__", |function| Ok(function.globals.owned()))
        .readonly(c"__builtins__", |function| Ok(function.builtins.clone()))
        .readonly(c"__closure__", |function| Ok(function.closure.get_or_none()))
        .property(c"__code__", code, set_code)
        .property(
            c"__name__",
            |function| Ok(function.current_name().erase()),
            |function, value| set(&function.name, value, "__name__", "string object"),
        )
        .property(
            c"__qualname__",
            |function| Ok(function.qualified_name().erase()),
            |function, value| set(&function.qualname, value, "__qualname__", "string object"),
        )
        .property(c"__doc__", Function::current_doc, |function, value| {
            set(&function.doc, value.or(Some(none())), "__doc__", "value")
        })
        .property(
            c"__module__",
            |function| Ok(function.stand_in().module().owned()),
            |function, value| function.set_module(value.unwrap_or(none())),
        )
        .property(
            c"__defaults__",
            |function| defaults(function, &function.defaults, name!("__defaults__")),
            |function, value| {
                set_defaults(function, &function.defaults, name!("__defaults__"), value)
            },
        )
        .property(
            c"__kwdefaults__",
            |function| defaults(function, &function.keyword_defaults, name!("__kwdefaults__")),
            |function, value| {
                set_defaults(function, &function.keyword_defaults, name!("__kwdefaults__"), value)
            },
        )
        .property(c"__annotations__", annotations::get, annotations::set)
        .when(version::DEFERS_ANNOTATIONS, |class| {
            let get = |function: &Function| Ok(function.annotate.get_or_none());
            class.property(c"__annotate__", get, annotations::set_annotate)
        })
        .when(version::HAS_TYPE_PARAMETERS, |class| {
            class.property(
                c"__type_params__",
                |function| {
                    Ok(function.type_parameters.get().as_deref().unwrap_or(Tuple::empty()).owned())
                },
                |function, value| set(&function.type_parameters, value, "__type_params__", "tuple"),
            )
        })
        .method(c"__copy__", c"__copy__($self, /)\n--\n\n", |function, _| Ok(function.owned()))
        .method(c"__deepcopy__", c"__deepcopy__($self, memo, /)\n--\n\n", |function, _| {
            Ok(function.owned())
        })
        .method(c"__set_name__", c"__set_name__($self, owner, name, /)\n--\n\n", wrap_implicitly)
        .finish()
}

fn apparent_class() -> &'static Type {
    match Reader::current() {
        Some(Reader::Cloudpickle) => Function::class(),
        _ => host_type!(PyFunction_Type),
    }
}

fn describe(function: &Function) -> Fallible<Ref> {
    let address = Str::new(&format!(" at {:p}>", function.as_ptr()))?;
    Str::concatenate(&[name!("<function "), &function.qualified_name(), &address])
}

fn set<T: Class>(field: &Field<T>, value: Option<&Object>, name: &str, kind: &str) -> Fallible {
    let value = value.and_then(Object::cast::<T>);
    let value = value.ok_or_else(|| raise!(TypeError, "{name} must be set to a {kind}"))?;
    field.set(Some(value.to_ref()));
    Ok(())
}

fn defaults<T: Class>(function: &Function, field: &Field<T>, name: &Str) -> Fallible<Ref> {
    function.audit_read(name)?;
    Ok(field.get_or_none())
}

fn set_defaults<T: Class>(
    function: &Function,
    field: &Field<T>,
    name: &Str,
    value: Option<&Object>,
) -> Fallible {
    let value = value.and_then(Object::unless_none);
    let refuse = || raise!(TypeError, "{name} must be set to a {} object", T::class().name());
    let typed = value.map(|value| value.cast().map(T::to_ref).ok_or_else(refuse)).transpose()?;
    function.audit_write(name, value)?;
    field.set(typed);
    Ok(())
}

fn code(function: &Function) -> Fallible<Ref> {
    function.audit_read(name!("__code__"))?;
    let code = function.code();
    match Reader::current() {
        Some(Reader::Annotationlib) => launcher::host_code(&code),
        Some(Reader::Trio) => Ok(code.shim()?.code().owned()),
        _ => Ok(code.erase()),
    }
}

fn set_code(function: &Function, value: Option<&Object>) -> Fallible {
    let adopted = value.filter(|value| value.is_host_code()).map(adopt_code).transpose()?;
    let code = adopted.as_deref().or(value).and_then(Object::cast::<Code>);
    let code = code.ok_or_else(|| raise!(TypeError, "__code__ must be set to a code object"))?;
    function.audit_write(name!("__code__"), Some(code))?;
    let cells = function.code().free_count;
    if code.free_count != cells {
        let (name, found) = (function.current_name(), code.free_count);
        return Err(raise!(
            ValueError,
            "{name}() requires a code object with {cells} free vars, not {found}"
        ));
    }
    let changes_kind = (code.parts.flags ^ function.code().parts.flags) & SUSPENDS != 0;
    if version::DEPRECATES_MISMATCHED_CODE && changes_kind {
        let message = "Assigning a code object of non-matching type is deprecated \
                       (e.g., from a generator to a plain function)";
        warn(exception!(DeprecationWarning), message)?;
    }
    function.set_code(code.to_ref())
}

/// VM code may not know that its functions are not the host's, so the code is adopted for it.
fn adopt_code(host_code: &Object) -> Fallible<Ref> {
    if !is_vm_running() {
        return Err(super::refuse_host_code("__code__"));
    }
    helper(name!("adopt_code"))?.call(&[host_code])
}

/// `type` turns a few of a new class's functions into static and class methods, but only if they
/// are the host's. It does call `__set_name__` on ours, which then does the same.
fn wrap_implicitly(function: &Function, arguments: Arguments<'_>) -> Fallible<Ref> {
    if let [owner, name] = arguments.values
        && let (Some(owner), Some(name)) = (owner.cast::<Type>(), name.cast::<Str>())
    {
        let wrap = match name.as_str() {
            Some("__new__") => Object::static_method,
            Some("__init_subclass__" | "__class_getitem__") => Object::class_method,
            _ => return Ok(none().owned()),
        };
        if owner.own_attribute(name)?.is_some_and(|found| found.is(function)) {
            owner.set_own_attribute(name, &*wrap(function)?)?;
        }
    }
    Ok(none().owned())
}

/// The host's functions have no `__set_name__`, so ours is only found through the class.
///
/// A made function has the parameters that it shows, whatever it wraps. A `__signature__` of `None`
/// tells `inspect` so. It is kept out of the `__dict__`, which `functools.wraps` would copy.
fn attribute(function: &Function, name: &Str) -> Fallible<Ref> {
    let is = |other: &Str| name.may_equal(other) && name.as_str() == other.as_str();
    let own = |name| function.dict.get().map_or(Ok(None), |dict| dict.get(name));
    if is(name!("__signature__")) && function.is_made() && own(name!("__wrapped__"))?.is_some() {
        return Ok(own(name)?.unwrap_or_else(|| none().owned()));
    }
    if !is(name!("__set_name__")) {
        return function.generic_attribute(name);
    }
    own(name)?.ok_or_else(|| raise!(AttributeError, "'function' object has no attribute '{name}'"))
}
