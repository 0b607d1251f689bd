//! `exec` and `eval`.

use super::origins::{has_origin, vm_code_for};
use super::refuse_host_code;
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::{
    Arguments, CellObject, Class, Dict, Fallible, Object, Ref, Str, Tuple, audit, builtins, bytes,
    caller_globals, caller_locals, name, none, raise, version,
};
use crate::frontend::{bytes_of, compile_text};
use crate::runtime::Code;
use crate::runtime::arguments::Signature;
use crate::syntax::Mode;
use crate::vm;

const EXEC: Signature<4> = Signature {
    function: "exec",
    names: ["", "globals", "locals", "closure"],
    required: 1,
    positional: 3,
};
const EVAL: Signature<3> =
    Signature { function: "eval", names: ["", "globals", "locals"], required: 1, positional: 3 };

const OR_FROZEN: &str = if version::HAS_FROZEN_DICT { " or a frozendict" } else { "" };

pub fn exec(arguments: Arguments<'_>) -> Fallible<Ref> {
    let [source, globals, locals, closure] = EXEC.read(arguments)?;
    let closure = closure.and_then(Object::unless_none);
    let [globals, locals] = [globals, locals].map(|given| given.and_then(Object::unless_none));
    if let Some(other) = globals.filter(|globals| !can_be_globals(globals)) {
        let found = other.type_name();
        return Err(raise!(TypeError, "exec() globals must be a dict{OR_FROZEN}, not {found}"));
    }
    if let Some(other) = locals.filter(|locals| !locals.is_mapping()) {
        let found = other.type_name();
        return Err(raise!(TypeError, "locals must be a mapping or None, not {found}"));
    }
    let namespaces = Namespaces::new(globals, locals)?;
    let given = source.unwrap_or(none());
    let source = unwrapped(given)?;
    let (code, closure) = match source.cast::<Code>() {
        Some(code) => (code.to_ref(), closure_for(code, closure)?),
        None if closure.is_some() && !source.is_host_code() => {
            return Err(raise!(TypeError, "closure can only be used when source is a code object"));
        }
        None => (compile_text(&*text_of(&source, "exec")?, Mode::Exec)?, None),
    };
    namespaces.run(given, code, closure).map(|_| none().owned())
}

pub fn eval(arguments: Arguments<'_>) -> Fallible<Ref> {
    let [source, globals, locals] = EVAL.read(arguments)?;
    let [globals, locals] = [globals, locals].map(|given| given.and_then(Object::unless_none));
    if locals.is_some_and(|locals| !locals.is_mapping()) {
        return Err(raise!(TypeError, "locals must be a mapping"));
    }
    if let Some(other) = globals.filter(|globals| !can_be_globals(globals)) {
        return Err(if other.is_mapping() {
            raise!(
                TypeError,
                "globals must be a real dict{OR_FROZEN}; try eval(expr, {{}}, mapping)"
            )
        } else {
            raise!(TypeError, "globals must be a dict{OR_FROZEN}")
        });
    }
    let namespaces = Namespaces::new(globals, locals)?;
    let given = source.unwrap_or(none());
    let source = unwrapped(given)?;
    let code = match source.cast::<Code>() {
        Some(code) if code.free_count > 0 => {
            return Err(raise!(
                TypeError,
                "code object passed to eval() may not contain free variables"
            ));
        }
        Some(code) => code.to_ref(),
        None => compile_text(&*without_indentation(&*text_of(&source, "eval")?)?, Mode::Eval)?,
    };
    namespaces.run(given, code, None)
}

/// Whether a call of the builtin `exec` or `eval` from VM code is left to that builtin: it runs code
/// that VM code did not compile, or will be refused by a host that takes no namespaces by keyword.
pub fn is_for_host(arguments: Arguments<'_>, keywords: &[&str]) -> bool {
    let is_known = |name: &&Object| {
        name.cast().and_then(Str::as_str).is_some_and(|name| keywords.contains(&name))
    };
    match arguments.positional() {
        [source, rest @ ..]
            if rest.len() <= 2 && (!source.is_host_code() || has_origin(source)) =>
        {
            !version::EXEC_TAKES_KEYWORDS && !arguments.names().iter().all(is_known)
        }
        _ => true,
    }
}

/// Real code that stands for ours, as a loader's `get_code` and `compile` give, counts as ours.
fn unwrapped(source: &Object) -> Fallible<Ref> {
    Ok(vm_code_for(source)?.map_or_else(|| source.owned(), Ref::erase))
}

fn can_be_globals(object: &Object) -> bool {
    object.cast::<Dict>().is_some() || object.is_frozen_dict()
}

pub struct Namespaces {
    pub globals: Ref<Dict>,
    pub locals: Ref,
}

impl Namespaces {
    pub fn new(globals: Option<&Object>, locals: Option<&Object>) -> Fallible<Self> {
        let locals = locals.or(globals).map_or_else(caller_locals, |locals| Ok(locals.owned()))?;
        let globals = globals.map_or_else(caller_globals, |globals| Ok(globals.owned()))?;
        let key = name!("__builtins__");
        let globals = match globals.cast::<Dict>() {
            Some(globals) => globals.to_ref(),
            // The VM's globals are always a dict.
            None if globals.contains(key)? => Dict::class().call(&[&globals])?.into_expected()?,
            None => {
                let kind = globals.type_name();
                return Err(raise!(TypeError, "cannot assign __builtins__ to {kind} globals"));
            }
        };
        if globals.get_name(key)?.is_none() {
            globals.set(key, &builtins())?;
        }
        Ok(Self { globals, locals })
    }

    fn run(self, given: &Object, code: Ref<Code>, closure: Option<Ref<Tuple>>) -> Fallible<Ref> {
        audit(c"exec", [if given.is_host_code() { given } else { &code }])?;
        let is_function = code.has_flag(OPTIMIZED) || code.parameters.count() > 0;
        let function = vm::new_function(code, &self.globals)?;
        function.closure.set(closure);
        if is_function {
            vm::call(&function, Arguments::new(&[]))
        } else {
            vm::evaluate(&function, self.locals)
        }
    }
}

fn closure_for(code: &Code, closure: Option<&Object>) -> Fallible<Option<Ref<Tuple>>> {
    let fits = |cells: &&Tuple| {
        let cells = cells.items();
        cells.len() == code.free_count
            && cells.iter().all(|cell| cell.cast::<CellObject>().is_some())
    };
    match (code.free_count, closure) {
        (0, None) => Ok(None),
        (0, Some(_)) => Err(raise!(TypeError, "cannot use a closure with this code object")),
        (count, _) => match closure.and_then(Object::exactly).filter(fits) {
            Some(cells) => Ok(Some(cells.to_ref())),
            None => {
                Err(raise!(TypeError, "code object requires a closure of exactly length {count}"))
            }
        },
    }
}

/// The source as a `str` or `bytes`.
fn text_of(source: &Object, function: &str) -> Fallible<Ref> {
    if source.cast::<Str>().is_some() {
        return Ok(source.owned());
    }
    if source.is_host_code() {
        return Err(refuse_host_code(&format!("{function}() arg 1")));
    }
    bytes_of(source)?.ok_or_else(|| {
        raise!(TypeError, "{function}() arg 1 must be a string, bytes or code object")
    })
}

fn without_indentation(text: &Object) -> Fallible<Ref> {
    match text.cast::<Str>() {
        Some(_) => Str::class().call_method(name!("lstrip"), &[text, name!(" \t")]),
        None => text.call_method(name!("lstrip"), &[&*bytes(b" \t")?]),
    }
}
