//! What `exec` and `import` ask of the interpreter: their caller's state, `sys`, and auditing.

use std::ffi::{CStr, c_char, c_int};

use pyo3::ffi;

use super::{Fallible, Lazy, Object, Raised, Ref, Str, original_builtin, raise, version};

unsafe extern "C" {
    fn PyEval_MergeCompilerFlags(flags: *mut ffi::PyCompilerFlags) -> c_int;
    fn PySys_Audit(event: *const c_char, format: *const c_char, ...) -> c_int;
}

pub fn is_main_interpreter() -> bool {
    unsafe { ffi::PyInterpreterState_GetID(ffi::PyInterpreterState_Get()) == 0 }
}

/// The flags of the future features that are in force in the current frame.
pub fn inherited_future_flags() -> u32 {
    let mut flags = ffi::PyCompilerFlags { cf_flags: 0, cf_feature_version: 0 };
    unsafe { PyEval_MergeCompilerFlags(&mut flags) };
    flags.cf_flags as u32
}

pub fn caller_globals() -> Fallible<Ref> {
    unsafe { Object::from_ptr(ffi::PyEval_GetGlobals()) }
        .map(Object::owned)
        .ok_or_else(|| raise!(SystemError, "globals and locals cannot be NULL"))
}

/// What `locals()` gives in the current frame. No C function does the same on every host.
pub fn caller_locals() -> Fallible<Ref> {
    static LOCALS: Lazy = Lazy::new();
    LOCALS.get_or_make(|| original_builtin(c"locals"))?.call(&[])
}

/// Imports for funcvm's own use, past any `__import__` that a program has replaced or removed.
pub fn import(module: &CStr) -> Fallible<Ref> {
    let name = Str::new(&module.to_string_lossy())?;
    let nothing = std::ptr::null_mut();
    // SAFETY: an absolute import needs no namespaces. It gives the outermost package.
    let package: Ref = unsafe {
        Ref::from_result(ffi::PyImport_ImportModuleLevelObject(
            name.as_ptr(),
            nothing,
            nothing,
            nothing,
            0,
        ))
    }?;
    Ok(imported_module(&name)?.unwrap_or(package))
}

/// The entry of `sys.modules`, once any thread that is importing it has finished.
pub fn imported_module(name: &Object) -> Fallible<Option<Ref>> {
    let found = unsafe { Ref::from_result(ffi::PyImport_GetModule(name.as_ptr())) };
    found.map(Some).or_else(|_| Raised::check().map(|()| None))
}

pub fn sys_attribute(name: &CStr) -> Option<Ref> {
    unsafe { Object::from_ptr(ffi::PySys_GetObject(name.as_ptr())) }.map(Object::owned)
}

/// Tells the hooks of `sys.addaudithook`.
pub fn audit<const COUNT: usize>(event: &CStr, arguments: [&Object; COUNT]) -> Fallible {
    let format = [c"(O)", c"(OO)", c"(OOO)"][COUNT - 1];
    let [first, second, third] = std::array::from_fn(|index| arguments[index % COUNT].as_ptr());
    // SAFETY: the host reads as many objects as the format has, and only if there is a hook.
    Raised::status(unsafe { PySys_Audit(event.as_ptr(), format.as_ptr(), first, second, third) })
        .map(drop)
}

impl Object {
    /// Comes before an attribute that the host thinks sensitive is read.
    pub fn audit_read(&self, attribute: &Str) -> Fallible {
        audit(c"object.__getattr__", [self, attribute])
    }

    /// Comes before one is set, or deleted.
    pub fn audit_write(&self, attribute: &Str, value: Option<&Self>) -> Fallible {
        match value {
            Some(value) => audit(c"object.__setattr__", [self, attribute, value]),
            None => audit(c"object.__delattr__", [self, attribute]),
        }
    }

    /// A string, bytes or a path, as the name of a file.
    pub fn decode_path(&self) -> Fallible<Ref<Str>> {
        let mut name: *mut ffi::PyObject = std::ptr::null_mut();
        // SAFETY: on success, and only then, `name` is a new reference to a string.
        unsafe {
            ffi::PyUnicode_FSDecoder(self.as_ptr(), (&raw mut name).cast());
            Ref::from_result(name)
        }
    }

    pub fn is_frozen_dict(&self) -> bool {
        let mut bases = std::iter::successors(Some(self.type_of()), |class| {
            // SAFETY: a class keeps its base alive.
            unsafe { class.slots().tp_base.cast::<super::Type>().as_ref() }
        });
        version::HAS_FROZEN_DICT
            && bases.any(|class| {
                !class.has_flag(ffi::Py_TPFLAGS_HEAPTYPE) && class.name() == "frozendict"
            })
    }
}
