//! The few modules that are given other answers than everyone else.
//!
//! Our functions and code pass for the host's, which is what nearly all code needs. Each module here
//! would then do something that only works on the real thing, and offers no hook to change that. So
//! it is recognised by the `__name__` of the running frame.

use crate::cpython::{Dict, FrameObject, Object, Raised, Str, caller_globals, name};
use crate::runtime::Code;

#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// `copy.replace` takes its method from `__class__`. It is told the true class of code.
    Copy,
    /// cloudpickle would rebuild one of the host's functions from ours. It is told their true class.
    Cloudpickle,
    /// To evaluate annotations over other globals, `annotationlib` gives the code of `__annotate__`
    /// to the host's function class. It is given a launcher.
    Annotationlib,
    /// trio marks `function.__code__` as safe from Ctrl-C, and looks for `frame.f_code` by identity.
    /// While it runs in the host, it is given the shim that it will find there.
    Trio,
}

impl Reader {
    pub fn current() -> Option<Self> {
        let name = caller_globals().and_then(|globals| match globals.cast::<Dict>() {
            Some(globals) => globals.get_name(name!("__name__")),
            None => Ok(None),
        });
        let name = name.map_err(Raised::clear).ok()??;
        match Object::cast(&name).and_then(Str::as_str)? {
            "copy" => Some(Self::Copy),
            "annotationlib" => Some(Self::Annotationlib),
            "trio._core._ki" if !is_vm_running() => Some(Self::Trio),
            // Other packages, such as joblib, have their own copies.
            other => matches!(other.rsplit('.').next(), Some("cloudpickle" | "cloudpickle_fast"))
                .then_some(Self::Cloudpickle),
        }
    }
}

/// Whether the innermost frame is the VM's.
pub fn is_vm_running() -> bool {
    let code =
        FrameObject::current().and_then(|frame| frame.host_code().map_err(Raised::clear).ok());
    code.is_some_and(|code| Code::behind_shim(&code).is_some())
}
