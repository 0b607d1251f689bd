//! Recognising a few of the host's builtins, whatever names they go by.

use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;

use pyo3::ffi;

use super::spots::{self, Spot};
use super::{Class, Dict, Fallible, Global, List, Module, Object, Ref, Str, Type, import, raise};

#[derive(Clone, Copy, PartialEq)]
pub enum KnownBuiltin {
    Abs,
    All,
    Any,
    DivMod,
    GetAttr,
    HasAttr,
    IsInstance,
    Len,
    Max,
    Min,
    DictGet,
    InstanceCheck,
    ListAppend,
    ListPop,
}

/// In the order of the variants. The methods come last.
const FUNCTIONS: [&CStr; 10] = [
    c"abs",
    c"all",
    c"any",
    c"divmod",
    c"getattr",
    c"hasattr",
    c"isinstance",
    c"len",
    c"max",
    c"min",
];
const COUNT: usize = FUNCTIONS.len() + 4;

static DEFINITIONS: Global<[Cell<*mut ffi::PyMethodDef>; COUNT]> =
    Global::new([const { Cell::new(null_mut()) }; _]);

impl KnownBuiltin {
    pub fn initialize() -> Fallible {
        let functions = builtin_functions(&*import(c"builtins")?);
        let methods = [
            (Dict::class(), c"get"),
            (Type::class(), c"__instancecheck__"),
            (List::class(), c"append"),
            (List::class(), c"pop"),
        ];
        let all = (FUNCTIONS.into_iter().map(|name| find(functions, name)))
            .chain(methods.map(|(class, name)| find(class.slots().tp_methods, name)));
        DEFINITIONS.iter().zip(all).for_each(|(place, definition)| place.set(definition));
        super::Raised::check()
    }

    #[inline(always)]
    pub fn is(self, callable: &Object) -> bool {
        let (class, object) = (callable.type_of(), callable.as_ptr());
        // SAFETY: each layout is read after its class is checked.
        let definition = unsafe {
            match (self as usize) < FUNCTIONS.len() {
                true => (class.is(super::host_type!(PyCFunction_Type)))
                    .then(|| (*object.cast::<ffi::PyCFunctionObject>()).m_ml),
                false => (class.is(super::host_type!(PyMethodDescr_Type)))
                    .then(|| (*object.cast::<ffi::PyMethodDescrObject>()).d_method),
            }
        };
        definition == Some(DEFINITIONS[self as usize].get())
    }

    /// The object that `builtins` has for a function. A copy stands in while it has another.
    pub fn in_builtins(self, name: &CStr) -> Fallible<Ref> {
        static FOUND: Global<[Cell<Option<&Object>>; COUNT]> =
            Global::new([const { Cell::new(None) }; _]);
        let found = &FOUND[self as usize];
        if found.get().is_none() {
            let key = Str::new(&name.to_string_lossy())?;
            let named = import(c"builtins")?.optional_attribute(&key)?;
            found.set(named.filter(|named| self.is(named)).map(Ref::leak));
        }
        found.get().map_or_else(|| original_builtin(name), |found| Ok(found.owned()))
    }
}

/// What makes a builtin the one that it is: its class, and the address at a spot in it.
#[derive(Clone, Copy, PartialEq)]
pub struct Definition {
    pub spot: Spot,
    pub address: usize,
}

impl Definition {
    pub fn class(self) -> &'static Type {
        match self.spot == spots::FUNCTION_DEFINITION {
            true => super::host_type!(PyCFunction_Type),
            false => super::host_type!(PyMethodDescr_Type),
        }
    }
}

impl Object {
    pub fn definition(&self) -> Option<Definition> {
        let is_function = self.type_of().is(super::host_type!(PyCFunction_Type));
        let spot = if is_function { spots::FUNCTION_DEFINITION } else { spots::METHOD_DEFINITION };
        // SAFETY: each layout is read after its class is checked.
        let address = || unsafe { *self.as_ptr().byte_offset(spot.offset as isize).cast() };
        self.is_builtin().then(|| Definition { spot, address: address() })
    }

    /// Whether this is one of the methods of `str` that have these names.
    pub fn is_method_of_str(&self, names: &[&CStr]) -> bool {
        let is_it = |name| {
            self.definition().map(|it| it.address)
                == Some(find(Str::class().slots().tp_methods, name).addr())
        };
        self.type_of().is(super::host_type!(PyMethodDescr_Type)) && names.iter().copied().any(is_it)
    }

    /// Whether this is one of some functions of a module that is written in C.
    pub fn is_function_of(&self, module: &CStr, names: &[&CStr]) -> bool {
        // SAFETY: each layout is read after its class is checked.
        self.type_of().is(super::host_type!(PyCFunction_Type))
            && unsafe {
                let function = &*self.as_ptr().cast::<ffi::PyCFunctionObject>();
                let home = Self::from_ptr(function.m_self).and_then(Self::exactly::<Module>);
                let home = home.and_then(|home| ffi::PyModule_GetDef(home.as_ptr()).as_ref());
                home.is_some_and(|home| CStr::from_ptr(home.m_name) == module)
                    && names.contains(&CStr::from_ptr((*function.m_ml).ml_name))
            }
    }
}

/// A builtin function as the host defines it, whatever a program has put in its place.
pub fn original_builtin(name: &CStr) -> Fallible<Ref> {
    let module = import(c"builtins")?;
    let definition = find(builtin_functions(&module), name);
    if definition.is_null() {
        return Err(raise!(SystemError, "the host has no builtin {name:?}"));
    }
    // SAFETY: the definition is static.
    unsafe { Ref::from_result(ffi::PyCFunction_NewEx(definition, module.as_ptr(), null_mut())) }
}

/// The host's own table, as the module's attributes may have been changed.
fn builtin_functions(module: &Object) -> *mut ffi::PyMethodDef {
    // SAFETY: the result is null or a module's static definition.
    let definition = unsafe { ffi::PyModule_GetDef(module.as_ptr()).as_ref() };
    definition.map_or(null_mut(), |definition| definition.m_methods)
}

fn find(mut table: *mut ffi::PyMethodDef, name: &CStr) -> *mut ffi::PyMethodDef {
    // SAFETY: the table is null, or ends in an entry without a name.
    unsafe {
        while !table.is_null() && !(*table).ml_name.is_null() {
            if CStr::from_ptr((*table).ml_name) == name {
                return table;
            }
            table = table.add(1);
        }
    }
    null_mut()
}
