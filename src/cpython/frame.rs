//! The host's frames. Each VM frame has one built in, so the host sees VM code as it sees its own.

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::{null, null_mut};

use pyo3::ffi;

use super::object::host_class;
use super::{Class, Dict, Fallible, Field, Object, Ref, Slot, StandIn, Thread};

/// One instruction of a shim. Its address says where a frame is.
pub type CodeUnit = u16;

const OWNED_BY_THREAD: u8 = 0;
const OWNED_BY_FRAME_OBJECT: u8 = 2;

/// `_PyInterpreterFrame`. The variables follow it in memory.
///
/// The host is always told that a thread owns it, so that it neither frees nor clears it.
#[repr(C)]
pub struct HostFrame {
    #[cfg(Py_3_12)]
    pub(super) shim: *const Object,
    #[cfg(Py_3_12)]
    pub previous: Cell<*mut HostFrame>,
    /// This and the two namespaces are borrowed from the function that is running.
    pub stand_in: Cell<*const StandIn>,
    pub globals: Cell<*const Dict>,
    pub builtins: Cell<*const Object>,
    /// A module's or class's namespace; before 3.13, also a function's `locals()`.
    pub locals: Field,
    #[cfg(not(Py_3_12))]
    pub(super) shim: *const Object,
    pub(super) object: Field<FrameObject>,
    #[cfg(not(Py_3_12))]
    pub previous: Cell<*mut HostFrame>,
    pub position: Cell<*const CodeUnit>,
    /// Where the variables end. The host is not shown our stack.
    #[cfg(Py_3_14)]
    top: *const Slot,
    #[cfg(not(Py_3_14))]
    top: i32,
    #[cfg(Py_3_12)]
    return_offset: u16,
    #[cfg(not(Py_3_12))]
    is_entry: bool,
    owner: u8,
    visited: u8,
    variables: [Slot; 0],
}

impl HostFrame {
    /// Writes an idle frame.
    ///
    /// # Safety
    /// `place` must have room for the variables too, and `shim` must outlive the frame.
    pub unsafe fn initialize(place: *mut Self, shim: *const Object, variable_count: usize) {
        unsafe {
            place.write(Self {
                shim,
                previous: Cell::new(null_mut()),
                stand_in: Cell::new(null()),
                globals: Cell::new(null()),
                builtins: Cell::new(null()),
                locals: Field::default(),
                object: Field::default(),
                position: Cell::new(null()),
                #[cfg(Py_3_14)]
                top: place.add(1).cast::<Slot>().add(variable_count),
                #[cfg(not(Py_3_14))]
                top: variable_count as i32,
                #[cfg(Py_3_12)]
                return_offset: 0,
                #[cfg(not(Py_3_12))]
                is_entry: false,
                owner: OWNED_BY_THREAD,
                visited: 0,
                variables: [],
            });
        }
    }

    /// The frames that wait for this running one, the host's own among them.
    pub fn below(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: a frame outlives whatever it has called.
        std::iter::successors(Some(self), |frame| unsafe { frame.previous.get().as_ref() }).skip(1)
    }

    /// What the host takes the frame to be running.
    pub fn host_code(&self) -> Option<&Object> {
        // SAFETY: in the host's own frames this reference may be tagged, as slots are.
        unsafe { (*(&raw const self.shim).cast::<Slot>()).peek() }
    }

    /// Whether the host has attached a frame object or a namespace.
    #[inline(always)]
    pub fn has_attachments(&self) -> bool {
        !self.object.is_empty() | !self.locals.is_empty()
    }

    /// The frame object, if something has asked for one.
    pub fn existing_object(&self) -> Option<&FrameObject> {
        // SAFETY: a frame keeps its object until it ends.
        unsafe { self.object.peek() }
    }

    /// The frame object, for a frame that may be running or not.
    pub fn frame_object(&self) -> Option<Ref<FrameObject>> {
        self.object.get().or_else(|| {
            let current = Thread::current().frame();
            let saved = current.replace(std::ptr::from_ref(self).cast_mut());
            // 3.11 may collect in any allocation, and a finalizer could end or resume this frame.
            // SAFETY: these two calls only set a flag.
            let was_collecting = unsafe { ffi::PyGC_Disable() } != 0;
            FrameObject::current();
            was_collecting.then(|| unsafe { ffi::PyGC_Enable() });
            current.set(saved);
            self.object.get()
        })
    }

    /// Ends the frame for the host. A frame object that is still wanted takes over the variables,
    /// and keeps `function` alive in place of the stand-in, which the host only reads while the
    /// frame runs. The function owns the namespaces.
    #[cold]
    #[inline(never)]
    pub fn detach(&self, variables: &[Slot], function: &Object) {
        let pending = super::Raised::pending();
        if let Some(object) = self.object.take().filter(|object| !object.is_unique()) {
            let back =
                unsafe { Ref::from_result(ffi::PyFrame_GetBack(object.as_ptr().cast()).cast()) };
            super::Raised.clear();
            let copy = object.storage.as_ptr().cast_mut();
            // SAFETY: the host sized the object's storage for this shim's variables. Nothing
            // between here and the switch of `frame` can run Python code.
            unsafe {
                Self::initialize(copy, (*self.shim).owned().into_ptr().cast(), variables.len());
                (*copy).owner = OWNED_BY_FRAME_OBJECT;
                let places = copy.add(1).cast::<Slot>();
                for (index, variable) in variables.iter().enumerate() {
                    places.add(index).write(Slot::empty());
                    (*places.add(index)).swap(variable);
                }
                (*copy).stand_in.set(function.owned().into_ptr().cast());
                (*copy).globals.set(self.globals.get());
                (*copy).builtins.set(self.builtins.get());
                (*copy).locals.set(self.locals.take());
                (*copy).position.set(self.position.get());
                object.frame.set(copy);
                object.back.set(back.ok());
                if ffi::PyObject_GC_IsTracked(object.as_ptr()) == 0 {
                    ffi::PyObject_GC_Track(object.as_ptr().cast());
                }
            }
        }
        pending.map(super::Raised::restore);
    }

    pub(super) fn offsets() -> [(&'static str, usize); 11] {
        [
            (if cfg!(Py_3_13) { "f_executable" } else { "f_code" }, offset_of!(Self, shim)),
            (if cfg!(Py_3_12) { "f_funcobj" } else { "f_func" }, offset_of!(Self, stand_in)),
            (if cfg!(Py_3_13) { "instr_ptr" } else { "prev_instr" }, offset_of!(Self, position)),
            (if cfg!(Py_3_14) { "stackpointer" } else { "stacktop" }, offset_of!(Self, top)),
            ("previous", offset_of!(Self, previous)),
            ("f_globals", offset_of!(Self, globals)),
            ("f_builtins", offset_of!(Self, builtins)),
            ("f_locals", offset_of!(Self, locals)),
            ("frame_obj", offset_of!(Self, object)),
            ("owner", offset_of!(Self, owner)),
            ("localsplus", size_of::<Self>()),
        ]
    }
}

/// What the innermost frame was called with, even if it has not yet started.
pub struct HostCall {
    pub function: Ref,
    pub code: Ref,
    pub globals: Ref<Dict>,
    pub locals: Option<Ref>,
    pub arguments: Vec<Ref>,
}

impl HostCall {
    /// `None` unless there is such a frame, and its first `count` variables have values.
    pub fn current(count: usize) -> Fallible<Option<Self>> {
        // SAFETY: the innermost frame outlives whatever it has called.
        let Some(frame) = (unsafe { Thread::current().frame().get().as_ref() }) else {
            return Ok(None);
        };
        // SAFETY: in the host's own frames these two references may be tagged, as slots are.
        let (code, function) = unsafe {
            let (code, function) = (&raw const frame.shim, &raw const frame.stand_in);
            ((*code.cast::<Slot>()).get(), &*function.cast::<Slot>())
        };
        let Some(code) = code.filter(|code| code.is_host_code()) else {
            return Ok(None);
        };
        let variable_count = super::Int::read(&*code.attribute(super::name!("co_nlocals"))?);
        if variable_count.is_none_or(|variable_count| variable_count < count as i64) {
            return Ok(None);
        }
        // SAFETY: a frame that has code has globals, and at least as many slots as it has locals.
        let (globals, variables) = unsafe {
            (&*frame.globals.get(), std::slice::from_raw_parts(frame.variables.as_ptr(), count))
        };
        let arguments = variables.iter().map(Slot::get).collect::<Option<_>>();
        Ok(function.get().zip(arguments).zip(globals.cast()).map(
            |((function, arguments), globals)| Self {
                function,
                code,
                globals: Dict::to_ref(globals),
                locals: frame.locals.get(),
                arguments,
            },
        ))
    }
}

/// What `sys._getframe()` gives.
#[repr(C)]
pub struct FrameObject {
    object: Object,
    pub(super) back: Field<FrameObject>,
    pub(super) frame: Cell<*const HostFrame>,
    trace: usize,
    /// The line, while a tool is being told of it, and otherwise 0.
    pub(super) line: Cell<i32>,
    pub traces_lines: Cell<bool>,
    pub traces_opcodes: Cell<bool>,
    others: [usize; super::version::by_version([0, 0, 2, 3, 3])],
    pub(super) storage: [HostFrame; 0],
}
host_class!(FrameObject, ffi::PyFrame_Type);

impl FrameObject {
    /// The innermost frame that has started.
    pub fn current() -> Option<Ref<Self>> {
        unsafe { ffi::PyEval_GetFrame().cast::<Self>().as_ref() }.map(Self::to_ref)
    }

    /// The frame's real code object: a shim, if the frame is the VM's.
    pub fn host_code(&self) -> Fallible<Ref> {
        unsafe { Ref::from_result(ffi::PyFrame_GetCode(self.as_ptr().cast()).cast()) }
    }
}
