//! The host's side of `await`: its slots, its own generators and the thread's settings.

use std::ffi::{CStr, c_int};

use pyo3::ffi;

use super::callback::unary;
use super::{
    Fallible, Field, HostFrame, Int, Object, Raised, Ref, Thread, Type, host_type, layout, name,
};

/// Each of these gives `None` if the object's class lacks the slot.
impl Object {
    #[inline]
    fn call_async_slot(
        &self,
        choose: impl FnOnce(&ffi::PyAsyncMethods) -> Option<ffi::unaryfunc>,
    ) -> Option<Fallible<Ref>> {
        let slot = choose(unsafe { self.type_of().slots().tp_as_async.as_ref() }?)?;
        Some(unsafe { Ref::from_result(slot(self.as_ptr())) })
    }

    pub fn call_await(&self) -> Option<Fallible<Ref>> {
        self.call_async_slot(|slots| slots.am_await)
    }

    pub fn call_aiter(&self) -> Option<Fallible<Ref>> {
        self.call_async_slot(|slots| slots.am_aiter)
    }

    pub fn call_anext(&self) -> Option<Fallible<Ref>> {
        self.call_async_slot(|slots| slots.am_anext)
    }
}

impl Object {
    pub fn is_async_iterator(&self) -> bool {
        unsafe { self.type_of().slots().tp_as_async.as_ref() }
            .is_some_and(|slots| slots.am_anext.is_some())
    }

    pub fn is_host_generator(&self) -> bool {
        self.type_of().is(host_type!(PyGen_Type))
    }

    pub fn is_host_coroutine(&self) -> bool {
        self.type_of().is(host_type!(PyCoro_Type))
    }

    /// Whether this real code object has any of these flags.
    pub fn has_code_flag(&self, flags: u32) -> Fallible<bool> {
        let own = Int::read(&*self.attribute(name!("co_flags"))?);
        Ok(own.is_some_and(|own| own & i64::from(flags) != 0))
    }
}

/// These fill a slot of one of our finished classes, which must be sendable. The host's
/// instructions then use the slot, but the class gets no method for `isinstance` to find.
impl Type {
    pub fn set_unlisted_await<T, F: Fn(&T) -> Fallible<Ref> + Copy>(&self, _: F) {
        if let Some(slots) = unsafe { self.slots().tp_as_async.as_mut() } {
            slots.am_await = Some(unary::<T, F>);
        }
    }

    pub fn set_unlisted_iter<T, F: Fn(&T) -> Fallible<Ref> + Copy>(&self, _: F) {
        unsafe { (*self.as_type_ptr()).tp_iter = Some(unary::<T, F>) };
    }
}

impl Thread {
    /// What `sys.get_coroutine_origin_tracking_depth()` gives.
    #[inline(always)]
    pub fn origin_tracking_depth(self) -> usize {
        self.field::<c_int>(layout::THREAD_ORIGIN_DEPTH).get() as usize
    }

    /// What `sys.get_asyncgen_hooks()` gives: `firstiter`, then `finalizer`.
    pub fn async_generator_hooks(self) -> [Option<Ref>; 2] {
        // SAFETY: each is an owned reference or null.
        [layout::THREAD_FIRST_ITERATION_HOOK, layout::THREAD_FINALIZER_HOOK]
            .map(|offset| unsafe { &*self.field::<Field>(offset).as_ptr() }.get())
    }

    /// Shows a frame that is not running as the innermost, until `hide`. It is not counted as a call.
    pub fn show(self, frame: &HostFrame) {
        frame.previous.set(self.frame().replace(std::ptr::from_ref(frame).cast_mut()));
    }

    pub fn hide(self, frame: &HostFrame) {
        self.leave(frame);
        frame.previous.set(std::ptr::null_mut());
    }
}

impl Raised {
    /// Raises `class`, made from `value` unless that is an instance, and chains it to nothing.
    pub fn thrown(class: &Object, value: &Object, traceback: Option<&Object>) -> Self {
        let [mut class, mut value] = [class, value].map(|part| part.owned().into_ptr());
        let mut traceback = traceback.map_or(std::ptr::null_mut(), |one| one.owned().into_ptr());
        // SAFETY: all three are owned references, which the second call takes over.
        #[allow(deprecated)] // The one form that every host has.
        unsafe {
            ffi::PyErr_NormalizeException(&mut class, &mut value, &mut traceback);
            ffi::PyErr_Restore(class, value, traceback);
        }
        Self
    }

    /// Reports an exception in a finalizer. `activity` is what later hosts say of it: it has one `%R`.
    pub fn write_unraisable_while(self, activity: &CStr, source: &Object) {
        #[cfg(Py_3_13)]
        if super::version::DESCRIBES_UNRAISABLE {
            unsafe extern "C" {
                fn PyErr_FormatUnraisable(format: *const std::ffi::c_char, ...);
            }
            return unsafe { PyErr_FormatUnraisable(activity.as_ptr(), source.as_ptr()) };
        }
        let _ = (activity, super::version::DESCRIBES_UNRAISABLE);
        self.write_unraisable(source);
    }
}
