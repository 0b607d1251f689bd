//! Work that only the host's own instructions can ask for: type parameters, templates, lazy imports.
//!
//! Newer hosts export a C function for each. Older ones are given a real function whose body is
//! that one instruction.

#[cfg(Py_3_14)]
use std::ffi::c_int;

use pyo3::ffi;

#[cfg(Py_3_12)]
use super::Pointer;
use super::layout::opcode;
use super::{Dict, Fallible, HostFrame, Object, Raised, Ref, Str, Tuple};
use crate::bytecode::{Intrinsic1, Intrinsic2};

#[cfg(Py_3_13)]
type State = *mut ffi::PyThreadState;

/// An entry of one of the host's tables of intrinsics.
#[cfg(Py_3_13)]
#[repr(C)]
struct Entry<F> {
    function: F,
    name: *const std::ffi::c_char,
}

#[cfg(Py_3_13)]
#[cfg_attr(windows, link(name = "pythonXY"))]
unsafe extern "C" {
    static _PyIntrinsics_UnaryFunctions:
        [Entry<unsafe extern "C" fn(State, Pointer) -> Pointer>; 12];
    static _PyIntrinsics_BinaryFunctions:
        [Entry<unsafe extern "C" fn(State, Pointer, Pointer) -> Pointer>; 6];
}

#[cfg(Py_3_14)]
unsafe extern "C" {
    fn _PyTemplate_Build(strings: Pointer, fields: Pointer) -> Pointer;
    fn _PyInterpolation_Build(
        value: Pointer,
        source: Pointer,
        conversion: c_int,
        specification: Pointer,
    ) -> Pointer;
}

#[cfg(Py_3_15)]
#[cfg_attr(windows, link(name = "pythonXY"))]
unsafe extern "C" {
    static mut PyLazyImport_Type: ffi::PyTypeObject;
    fn _PyLazyImport_Reify(state: State, lazy: Pointer, name: Pointer, home: Pointer) -> Pointer;
    fn _PyEval_LazyImportFrom(
        state: State,
        frame: *const std::ffi::c_void,
        lazy: Pointer,
        name: Pointer,
    ) -> Pointer;
    fn _PyEval_LazyImportName(
        state: State,
        builtins: Pointer,
        globals: Pointer,
        locals: Pointer,
        name: Pointer,
        names: Pointer,
        level: Pointer,
        is_lazy: c_int,
    ) -> Pointer;
}

/// The first block on hosts that have the feature, and an error on those that cannot compile it.
macro_rules! since {
    ($version:ident, ($($used:expr),*), $call:expr) => {{
        #[cfg($version)]
        return unsafe { Ref::from_result($call) };
        #[cfg(not($version))]
        {
            let _ = ($($used),*);
            Err(super::raise!(SystemError, "this instruction needs a newer Python"))
        }
    }};
}

/// Runs one of the host's instructions on `operands`, unseen by tracebacks and by tools.
fn run_instruction(instruction: [u8; 2], names: &Tuple, operands: &[&Object]) -> Fallible<Ref> {
    let mut units = vec![[opcode::RESUME, 0]];
    units.extend((0..operands.len() as u8).map(|index| [opcode::LOAD_FAST, index]));
    units.extend([instruction, [opcode::RETURN_VALUE, 0]]);
    let parameters: [&Object; 2] = [super::name!("first"), super::name!("second")];
    let count = super::Int::make(operands.len() as i64)?;
    let changes = Dict::new()?;
    changes.set(super::name!("co_code"), &*super::bytes(units.as_flattened())?)?;
    changes.set(super::name!("co_names"), names)?;
    changes.set(super::name!("co_varnames"), &*Tuple::of(&parameters[..operands.len()])?)?;
    changes.set(super::name!("co_argcount"), &count)?;
    changes.set(super::name!("co_nlocals"), &count)?;
    changes.set(super::name!("co_stacksize"), &*super::Int::make(2)?)?;
    let replace = super::Shim::empty()?.attribute(super::name!("replace"))?;
    let (code, globals) = (replace.call_spread(Tuple::empty(), Some(&changes))?, Dict::new()?);
    // The host may import `typing` on the instruction's behalf.
    globals.set(super::name!("__builtins__"), &*super::import(c"builtins")?)?;
    let function: Ref =
        unsafe { Ref::from_result(ffi::PyFunction_New(code.as_ptr(), globals.as_ptr())) }?;
    super::Thread::current().as_tool(|| function.call(operands)).map_err(|raised| {
        raised.amend(|exception| {
            let inner = exception.traceback().map(|own| own.attribute(super::name!("tb_next")));
            exception.set_traceback(inner.transpose()?.as_deref());
            Ok(())
        })
    })
}

/// The host trusts its operands to be what the compiler gives, but `Code.replace` can change any
/// that are constants.
fn require(are_as_compiled: bool) -> Fallible {
    let refuse = || super::raise!(SystemError, "a constant does not fit its instruction");
    are_as_compiled.then_some(()).ok_or_else(refuse)
}

fn is_text(value: &Object) -> bool {
    value.cast::<Str>().is_some()
}

pub fn unary_intrinsic(intrinsic: Intrinsic1, value: &Object) -> Fallible<Ref> {
    require(match (intrinsic, value.cast().map(Tuple::items)) {
        (Intrinsic1::TypeAlias, Some([name, parameters, _])) => {
            is_text(name) && (parameters.is_none() || parameters.cast::<Tuple>().is_some())
        }
        (Intrinsic1::SubscriptGeneric, Some(_)) => true,
        _ => is_text(value),
    })?;
    #[cfg(Py_3_13)]
    return unsafe {
        let function = _PyIntrinsics_UnaryFunctions[intrinsic as usize].function;
        Ref::from_result(function(ffi::PyThreadState_Get(), value.as_ptr()))
    };
    #[cfg(not(Py_3_13))]
    run_instruction([opcode::CALL_INTRINSIC_1, intrinsic as u8], Tuple::empty(), &[value])
}

pub fn binary_intrinsic(intrinsic: Intrinsic2, left: &Object, right: &Object) -> Fallible<Ref> {
    let is_named =
        matches!(intrinsic, Intrinsic2::TypeVarWithBound | Intrinsic2::TypeVarWithConstraints);
    require(!is_named || is_text(left))?;
    #[cfg(all(Py_3_12, not(Py_3_13)))]
    // This refuses a group with no traceback, as one that was pickled has none.
    if intrinsic == Intrinsic2::PrepReraiseStar && left.traceback().is_some() {
        unsafe extern "C" {
            fn PyUnstable_Exc_PrepReraiseStar(caught: Pointer, raised: Pointer) -> Pointer;
        }
        return unsafe {
            Ref::from_result(PyUnstable_Exc_PrepReraiseStar(left.as_ptr(), right.as_ptr()))
        };
    }
    #[cfg(Py_3_13)]
    return unsafe {
        let function = _PyIntrinsics_BinaryFunctions[intrinsic as usize].function;
        Ref::from_result(function(ffi::PyThreadState_Get(), left.as_ptr(), right.as_ptr()))
    };
    #[cfg(not(Py_3_13))]
    run_instruction([opcode::CALL_INTRINSIC_2, intrinsic as u8], Tuple::empty(), &[left, right])
}

/// Has the host word the `ImportError` for a name that `module` does not have.
pub fn failed_import(module: &Object, name: &Str) -> Raised {
    let attempt = Tuple::of(&[name])
        .and_then(|names| run_instruction([opcode::IMPORT_FROM, 0], &names, &[module]));
    attempt.map_or(Raised, |_| super::raise!(ImportError, "cannot import name '{name}'"))
}

pub fn template(strings: &Tuple, fields: &Tuple) -> Fallible<Ref> {
    let texts = strings.items();
    require(texts.len() == fields.items().len() + 1 && texts.iter().all(|text| is_text(text)))?;
    since!(Py_3_14, (strings, fields), _PyTemplate_Build(strings.as_ptr(), fields.as_ptr()))
}

/// One field of a template.
pub fn interpolation(value: &Object, source: &Str, conversion: u8, format: &Str) -> Fallible<Ref> {
    since!(
        Py_3_14,
        (value, source, conversion, format),
        _PyInterpolation_Build(value.as_ptr(), source.as_ptr(), conversion.into(), format.as_ptr())
    )
}

/// Whether this stands for an import that has not happened yet.
#[inline(always)]
pub fn is_lazy_import(value: &Object) -> bool {
    lazy_import_class().is_some_and(|class| value.type_of().is(class))
}

#[inline(always)]
pub fn lazy_import_class() -> Option<&'static super::Type> {
    #[cfg(Py_3_15)]
    return Some(unsafe { &*(&raw const PyLazyImport_Type).cast() });
    #[cfg(not(Py_3_15))]
    None
}

/// Imports now, or gives a stand-in if the import `is_lazy` or the host's settings make it so.
pub fn import_lazily(
    frame: &HostFrame,
    name: &Str,
    names: &Object,
    level: &Object,
    is_lazy: bool,
) -> Fallible<Ref> {
    since!(
        Py_3_15,
        (frame, name, names, level, is_lazy),
        _PyEval_LazyImportName(
            ffi::PyThreadState_Get(),
            frame.builtins.get().cast_mut().cast(),
            frame.globals.get().cast_mut().cast(),
            frame.locals.peek().map_or(std::ptr::null_mut(), Object::as_ptr),
            name.as_ptr(),
            names.as_ptr(),
            level.as_ptr(),
            is_lazy.into(),
        )
    )
}

/// A stand-in for an attribute of the module that `lazy` stands for.
pub fn import_lazily_from(frame: &HostFrame, lazy: &Object, name: &Str) -> Fallible<Ref> {
    since!(
        Py_3_15,
        (frame, lazy, name),
        _PyEval_LazyImportFrom(
            ffi::PyThreadState_Get(),
            std::ptr::from_ref(frame).cast(),
            lazy.as_ptr(),
            name.as_ptr(),
        )
    )
}

/// Does the import that `lazy` stands for, and puts the result in its place in `home`.
pub fn resolve_import(lazy: &Object, name: &Str, home: &Object) -> Fallible<Ref> {
    since!(
        Py_3_15,
        (lazy, name, home),
        _PyLazyImport_Reify(ffi::PyThreadState_Get(), lazy.as_ptr(), name.as_ptr(), home.as_ptr())
    )
}
