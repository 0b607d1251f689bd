//! Calling the functions that `sys.settrace` and `sys.setprofile` have set on a thread.

use std::ffi::c_int;

use super::{Fallible, FrameObject, Object, Pointer, Raised, Thread, layout};

type Function = unsafe extern "C" fn(Pointer, Pointer, c_int, Pointer) -> c_int;

#[derive(Clone, Copy)]
pub enum Hook {
    Profile,
    Trace,
}

/// What a hook is told, numbered as `PyTrace_CALL` and the rest are.
#[derive(Clone, Copy)]
pub enum Occasion {
    Call,
    Exception,
    Line,
    Return,
    BuiltinCall,
    BuiltinException,
    BuiltinReturn,
    Opcode,
}

impl Thread {
    #[inline(always)]
    fn hook(self, hook: Hook) -> Option<Function> {
        self.field(layout::THREAD_PROFILE_FUNCTION + 8 * hook as usize).get()
    }

    #[inline(always)]
    pub fn has_hook(self, hook: Hook) -> bool {
        self.hook(hook).is_some()
    }

    /// Does nothing if the hook is not set. `line` spares the host a search, if it is above 0.
    #[inline]
    pub fn call_hook(
        self,
        hook: Hook,
        (frame, line): (&FrameObject, i32),
        occasion: Occasion,
        argument: Option<&Object>,
    ) -> Fallible {
        let Some(function) = self.hook(hook) else { return Ok(()) };
        let object: Pointer =
            self.field(layout::THREAD_PROFILE_FUNCTION + 16 + 8 * hook as usize).get();
        // The hook may remove itself, and its object with it.
        let _held = unsafe { Object::from_ptr(object) }.map(Object::owned);
        let argument = argument.map_or(std::ptr::null_mut(), Object::as_ptr);
        frame.line.set(line.max(0));
        let status = self
            .as_tool(|| unsafe { function(object, frame.as_ptr(), occasion as c_int, argument) });
        frame.line.set(0);
        if status == 0 { Ok(()) } else { Err(Raised) }
    }
}
