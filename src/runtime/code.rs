//! A code object: the static, read-only description of one block of source.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::frame_pool::FramePool;
use super::unpacking::Deferred;
use super::{Parameters, own_class};
use crate::bytecode::Body;
use crate::bytecode::flags::{code as flag, variable};
use crate::cpython::{
    Attention, Class, Fallible, Global, Head, Instance, Lazy, Object, Raised, Ref, Shim,
    ShimSource, Str, Tuple, Visitor, Wishes, allocate, raise, version, within_memory,
};

/// With its tables, everything that makes one code object differ from another.
#[derive(Clone)]
pub struct CodeParts {
    pub name: Ref<Str>,
    pub qualname: Ref<Str>,
    pub filename: Ref<Str>,
    pub first_line: u32,
    pub flags: u32,
    pub argument_count: u32,
    pub positional_only_count: u32,
    pub keyword_only_count: u32,
    /// Interned strings.
    pub variable_names: Ref<Tuple>,
    pub variable_kinds: SmallVec<[u8; 16]>,
    pub body: Deferred<Body>,
}

/// The objects that the instructions refer to.
#[derive(Clone)]
pub struct CodeTables {
    pub constants: Ref<Tuple>,
    /// Interned strings.
    pub names: Ref<Tuple>,
}

/// How many forms the VM can derive from one code object.
pub const FORM_COUNT: usize = 5;

#[repr(C)]
pub struct Code {
    head: Head,
    /// These two repeat what the parts say, beside all else that a call reads.
    pub(super) exact_arity: u32,
    variable_count: u32,
    /// How many more calls and turns of a loop it takes until the VM asks whether this code is hot.
    pub patience: Cell<i32>,
    /// The machine code that a new frame can start in, or null.
    pub native: Cell<*const ()>,
    /// The first operation of each form that runs, or null before the VM has derived it.
    pub entries: [Cell<*const ()>; FORM_COUNT],
    pub(super) frames: FramePool,
    /// Those forms, whose type this layer does not know.
    pub programs: [OnceCell<Box<dyn Any>>; FORM_COUNT],
    pub parameters: Parameters,
    /// Never used again by other code, so a cache can remember it without keeping this alive.
    pub identity: u64,
    pub free_count: usize,
    pub parts: CodeParts,
    tables: Deferred<CodeTables>,
    /// The form that `sys.monitoring` was last found to need, and what it was asking for then.
    pub monitored_form: Cell<(Attention, Wishes, u8)>,
    shim: Lazy<Shim>,
    depths: Lazy<Box<[Option<u32>]>>,
    /// Whatever other layers derive from this code, kept as long as it lives.
    derived: RefCell<Vec<Rc<dyn Any>>>,
}
own_class!(Code);

/// The patience that new code starts with.
pub static FIRST_PATIENCE: Global<Cell<i32>> = Global::new(Cell::new(i32::MAX));

/// The code that each shim describes.
static SHIMS: Global<RefCell<FxHashMap<usize, *const Code>>> =
    Global::new(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));

impl Code {
    /// The parts must be consistent, as the compiler's are: the VM trusts them.
    pub(super) fn new(parts: CodeParts, tables: Deferred<CodeTables>) -> Fallible<Ref<Self>> {
        static LAST_IDENTITY: Global<Cell<u64>> = Global::new(Cell::new(0));
        LAST_IDENTITY.set(LAST_IDENTITY.get() + 1);
        let counts = [parts.argument_count, parts.positional_only_count, parts.keyword_only_count];
        let parameters = Parameters::new(parts.variable_names.clone(), counts, parts.flags);
        allocate(Self::class(), |head| Self {
            head,
            exact_arity: parameters.exact_arity.try_into().unwrap_or(u32::MAX),
            variable_count: parts.variable_kinds.len() as u32,
            patience: Cell::new(FIRST_PATIENCE.get()),
            native: Cell::new(std::ptr::null()),
            frames: FramePool::new(),
            entries: [const { Cell::new(std::ptr::null()) }; _],
            programs: Default::default(),
            parameters,
            identity: LAST_IDENTITY.get(),
            free_count: parts
                .variable_kinds
                .iter()
                .filter(|&kind| kind & variable::FREE != 0)
                .count(),
            parts,
            tables,
            monitored_form: Cell::new((Attention::NEVER, Wishes::default(), 0)),
            shim: Lazy::new(),
            depths: Lazy::new(),
            derived: RefCell::default(),
        })
        // The collector would be shown nothing in it, but would still visit it in each collection.
        .inspect(|code| code.as_object().hide_from_collector())
    }

    #[inline(always)]
    pub fn has_flag(&self, flags: u32) -> bool {
        self.parts.flags & flags != 0
    }

    /// Whether it is an *understudy*: a version in Python of some of the host's C code.
    #[inline(always)]
    pub fn is_understudy(&self) -> bool {
        self.has_flag(flag::HIDDEN) && self.has_flag(flag::UNCOUNTED)
    }

    #[inline(always)]
    pub fn variable_count(&self) -> usize {
        self.variable_count as usize
    }

    /// How many positional arguments fill every parameter, or more than any call has.
    #[inline(always)]
    pub fn exact_arity(&self) -> usize {
        self.exact_arity as usize
    }

    pub fn tables(&self) -> Fallible<&CodeTables> {
        self.tables.get()
    }

    #[inline(always)]
    fn tables_in_use(&self) -> &CodeTables {
        self.tables.if_unpacked().expect("code that has a shim has its tables")
    }

    /// Only for code that has its [tables](Self::tables), as any with a frame or a program does.
    pub fn constant(&self, index: u32) -> &Object {
        self.tables_in_use().constants.items()[index as usize]
    }

    /// Likewise.
    pub fn name_at(&self, index: u32) -> &Str {
        // SAFETY: the names are strings.
        unsafe { self.tables_in_use().names.items()[index as usize].assume() }
    }

    pub fn variable_name(&self, index: u32) -> &Object {
        self.parts.variable_names.items()[index as usize]
    }

    /// The names of the variables that have any of the bits of `kind`.
    pub fn variables_of_kind(&self, kind: u8) -> Vec<&Object> {
        let all = self.parts.variable_names.items().iter().zip(&*self.parts.variable_kinds);
        all.filter(|(_, kinds)| *kinds & kind != 0).map(|(name, _)| *name).collect()
    }

    /// What a new function's `__doc__` is.
    pub fn docstring(&self) -> Fallible<&Object> {
        let first =
            self.tables()?.constants.items().first().filter(|first| first.cast::<Str>().is_some());
        let counts = !version::FLAGS_DOCSTRINGS || self.has_flag(flag::HAS_DOCSTRING);
        Ok(first.filter(|_| counts).map_or(crate::cpython::none(), |first| first))
    }

    /// Does work that builds a few tables of this code's instructions or variables.
    pub fn within_memory<T>(&self, work: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        const BYTES_PER_ENTRY: usize = 64;
        let entries = self.parts.body.instructions.len() + self.variable_count();
        within_memory(entries * BYTES_PER_ENTRY, work)
    }

    pub fn shim_source(&self) -> Fallible<ShimSource<'_>> {
        let parts = &self.parts;
        Ok(ShimSource {
            name: &parts.name,
            qualname: &parts.qualname,
            filename: &parts.filename,
            first_line: parts.first_line,
            flags: parts.flags,
            parameter_counts: [
                parts.argument_count,
                parts.positional_only_count,
                parts.keyword_only_count,
            ],
            names: &self.tables()?.names,
            variable_names: &parts.variable_names,
            variable_kinds: &parts.variable_kinds,
        })
    }

    #[inline(always)]
    pub fn shim(&self) -> Fallible<&Shim> {
        self.shim.get().map_or_else(|| self.make_shim(), Ok)
    }

    #[cold]
    fn make_shim(&self) -> Fallible<&Shim> {
        let (source, constants) = (self.shim_source()?, &self.tables()?.constants);
        SHIMS.borrow_mut().try_reserve(1).map_err(|_| Raised::no_memory())?;
        let make = || Shim::new(&source, &self.parts.body, constants);
        let shim = self.shim.get_or_make(|| self.within_memory(make))?;
        SHIMS.borrow_mut().insert(shim.code().as_ptr().addr(), self);
        Ok(shim)
    }

    pub(super) fn existing_shim(&self) -> Option<&Object> {
        self.shim.get().map(Shim::code)
    }

    /// How many values are on the stack before each instruction that can be reached.
    #[inline]
    pub fn stack_depths(&self) -> Fallible<&[Option<u32>]> {
        let work_out = || match self.parts.body.stack_depths() {
            Ok(depths) => Ok(depths.into()),
            Err(invalid) => Err(raise!(SystemError, "{invalid}")),
        };
        self.depths.get_or_make(|| self.within_memory(work_out)).map(|depths| &**depths)
    }

    /// The code that a real code object is the shim of.
    pub fn behind_shim(shim: &Object) -> Option<Ref<Self>> {
        let code = *SHIMS.borrow().get(&shim.as_ptr().addr())?;
        // SAFETY: code leaves the table when it is freed, and one that is waiting to be has no count.
        unsafe { Some(&*code).filter(|code| code.is_alive()).map(Self::to_ref) }
    }

    pub fn derived<T: Any>(&self) -> Option<Rc<T>> {
        self.derived.borrow().iter().find_map(|one| one.clone().downcast().ok())
    }

    /// The value of this type that was derived from this code, made now if there is none.
    pub fn derive<T: Any>(&self, make: impl FnOnce() -> Fallible<T>) -> Fallible<Rc<T>> {
        self.derive_shared(|| make().map(Rc::new))
    }

    /// As `derive`, for a value that is made in its `Rc`.
    pub fn derive_shared<T: Any>(&self, make: impl FnOnce() -> Fallible<Rc<T>>) -> Fallible<Rc<T>> {
        if let Some(found) = self.derived() {
            return Ok(found);
        }
        let made = make()?;
        // Making it may have let in another thread that did the same.
        Ok(self.derived().unwrap_or_else(|| {
            self.derived.borrow_mut().push(made.clone());
            made
        }))
    }
}

impl Instance for Code {
    /// As with the host's code objects, the collector is not shown the constants.
    fn traverse(&self, _: &mut Visitor) {}
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some(shim) = self.shim.get() {
            SHIMS.borrow_mut().remove(&shim.code().as_ptr().addr());
        }
    }
}
