//! Keeping the host's C code out from between VM frames, so that a pause there can be saved.
//!
//! Where `sum` would drive a VM generator, a run that could be saved calls an *understudy* instead:
//! a version of `sum` in Python, which takes no steps and whose frame nothing shows. It goes on only
//! at its *cue*, when the original would call VM code. Some functions of the standard library, such
//! as those of `contextlib`, likewise have a *twin*: their own source, compiled for the VM.
//!
//! All this is optional. Without it the host makes the call, and a pause inside that is parked.

mod attributes;
mod calls;
mod cues;
mod instructions;

use std::cell::RefCell;

use rustc_hash::{FxBuildHasher, FxHashMap};

pub use instructions::may_intercept;
use smallvec::SmallVec;

use super::entry::new_function;
use crate::cpython::{
    Class, Dict, Fallible, Field, Global, HostFunction, Lazy, Object, Raised, Ref, Str, Thread,
    Type,
};
use crate::runtime::{Code, Function};
use crate::vm::dispatch::Machine;

/// What happens in place of a call of one of the host's callables.
pub enum Role {
    /// It consumes an iterable or calls a function. It may also call these methods of the items.
    Consumer {
        understudy: Ref<Function>,
        item_methods: Vec<Ref<Str>>,
        receiver: Option<Ref<Type>>,
    },
    /// It calls the first of these special methods that its argument has. The understudy is given
    /// the method's name and the method first.
    Converter {
        understudy: Ref<Function>,
        methods: Vec<Ref<Str>>,
    },
    Next,
    Send,
    Throw,
    /// Its instances are partials.
    Partial,
    /// It is the code of functions that have twins. `adopt` gives the twins' code, or `None`.
    Twin {
        adopt: Ref,
        code: Lazy,
    },
}

/// By the address of the original, which is kept alive.
static ROLES: Global<RefCell<FxHashMap<usize, &'static Role>>> =
    Global::new(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));
/// The globals of the understudies that are asked for by name.
static COMPANY: Global<Field<Dict>> = Global::new(Field::new(None));

pub fn assign_role(original: Ref, role: Role) {
    ROLES.borrow_mut().insert(original.leak().as_ptr().addr(), Box::leak(Box::new(role)));
}

pub fn receive_understudies(namespace: Ref<Dict>) {
    COMPANY.set(Some(namespace));
}

#[inline(always)]
fn role_of(original: &Object) -> Option<&'static Role> {
    ROLES.borrow().get(&original.as_ptr().addr()).copied()
}

fn understudy(name: &Str) -> Option<Ref<Function>> {
    COMPANY.get()?.get(name).map_err(Raised::clear).ok()??.into_exactly().ok()
}

/// A call of VM code that does what the host was about to do.
struct Call {
    function: Ref<Function>,
    /// Its first arguments, or all of them.
    leading: SmallVec<[Ref; 4]>,
}

impl Call {
    #[inline(always)]
    fn new(function: Ref<Function>, leading: &[&Object]) -> Self {
        Self { function, leading: leading.iter().map(|value| value.owned()).collect() }
    }

    fn named(name: &Str, leading: &[&Object]) -> Option<Self> {
        understudy(name).map(|function| Self::new(function, leading))
    }

    #[inline(always)]
    fn values(&self) -> SmallVec<[&Object; 8]> {
        self.leading.iter().map(|value| &**value).collect()
    }
}

/// The VM function that this is, or else its twin.
fn vm_function(function: &Object) -> Option<Ref<Function>> {
    function.exactly().map(Function::to_ref).or_else(|| twin_of(function.exactly()?))
}

fn twin_of(original: &HostFunction) -> Option<Ref<Function>> {
    let host_code = original.code().get()?;
    let Role::Twin { adopt, code } = role_of(&host_code)? else { return None };
    let make = || -> Fallible<_> {
        let code = code.get_or_make(|| Thread::current().as_tool(|| adopt.call(&[original])))?;
        let (Some(code), Some(globals)) = (code.exactly::<Code>(), original.globals().get()) else {
            return Ok(None);
        };
        let twin = new_function(code.to_ref(), globals.expect()?)?;
        twin.closure.set(original.closure().get());
        twin.defaults.set(original.defaults().get());
        Ok(Some(twin))
    };
    make().map_err(Raised::clear).ok()?
}

impl Machine<'_> {
    /// Whether a pause here could be saved, so that it is worth keeping the host out.
    #[inline(always)]
    pub(in crate::vm) fn wants_understudies(&self) -> bool {
        self.meter.is_some_and(|meter| meter.is_open())
    }

    /// The function to enter for one of the methods of a context manager, if there is any.
    #[inline(always)]
    pub(super) fn function_to_enter(&self, method: &Object) -> Option<Ref<Function>> {
        match self.wants_understudies() {
            true => vm_function(method),
            false => method.exactly().map(Function::to_ref),
        }
    }
}
