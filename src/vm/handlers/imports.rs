//! `import`, `from ... import` and `from ... import *`.

use super::names;
use crate::cpython::{
    Class, Fallible, Module, Object, Raised, Ref, Str, exception, import, imported_module, name,
    none, raise, services, version,
};
use crate::vm::handlers::stack::Stack;

pub fn import_name(stack: &mut Stack, index: u32) -> Fallible {
    match version::HAS_LAZY_IMPORTS {
        true => import_when_allowed(stack, index, false),
        false => import_name_eagerly(stack, index),
    }
}

pub fn import_name_lazily(stack: &mut Stack, index: u32) -> Fallible {
    import_when_allowed(stack, index, true)
}

fn import_when_allowed(stack: &mut Stack, index: u32, is_lazy: bool) -> Fallible {
    let (names, level, name) = (stack.pop(), stack.pop(), stack.name(index));
    stack.push(services::import_lazily(stack.frame.host(), name, &names, &level, is_lazy)?);
    Ok(())
}

pub fn import_name_eagerly(stack: &mut Stack, index: u32) -> Fallible {
    let (names, level, frame) = (stack.pop(), stack.pop(), stack.frame);
    let importer = names::find(frame.builtins(), name!("__import__"))?
        .ok_or_else(|| raise!(ImportError, "__import__ not found"))?;
    let locals = frame.host().locals.get_or_none();
    stack.push(importer.call(&[stack.name(index), frame.globals(), &locals, &names, &level])?);
    Ok(())
}

pub fn import_from(stack: &mut Stack, index: u32) -> Fallible {
    let (module, name) = (stack.peek(1), stack.name(index));
    stack.push(if services::is_lazy_import(module) {
        services::import_lazily_from(stack.frame.host(), module, name)?
    } else {
        module.optional_attribute(name)?.map_or_else(|| submodule(module, name), Ok)?
    });
    Ok(())
}

/// In a circular import, a submodule is in `sys.modules` before it is an attribute of its package.
#[cold]
fn submodule(package: &Object, name: &Str) -> Fallible<Ref> {
    let package_name = package.optional_attribute(name!("__name__"))?;
    if let Some(package_name) = package_name.as_deref().filter(|it| it.cast::<Str>().is_some())
        && let Some(found) =
            imported_module(&*Str::concatenate(&[package_name, name!("."), name])?)?
    {
        return Ok(found);
    }
    // The error is worded from an empty likeness, so that the package is not asked twice.
    let likeness = match package.cast::<Module>() {
        Some(_) => Module::class().call_method(name!("__new__"), &[Module::class()])?,
        None => import(c"types")?.call_method(name!("SimpleNamespace"), &[])?,
    };
    let own = |name| match package.cast().and_then(Module::dict) {
        Some(dict) => dict.get_name(name),
        None => package.optional_attribute(name),
    };
    for (name, value) in [
        (name!("__name__"), package_name),
        (name!("__spec__"), own(name!("__spec__"))?),
        (name!("__file__"), own(name!("__file__"))?),
    ] {
        value.map_or(Ok(()), |value| likeness.set_attribute(name, &value))?;
    }
    Err(services::failed_import(&likeness, name))
}

pub(super) fn import_star(stack: &Stack, module: &Object) -> Fallible<Ref> {
    let namespace = stack.namespace()?;
    let (names, is_listed) = match module.optional_attribute(name!("__all__"))? {
        Some(names) => (names, true),
        None => {
            let dict = module.optional_attribute(name!("__dict__"))?.ok_or_else(|| {
                raise!(ImportError, "from-import-* object has no __dict__ and no __all__")
            })?;
            (dict.keys()?.erase(), false)
        }
    };
    for index in 0.. {
        let name = match names.sequence_item(index) {
            Ok(name) => name,
            Err(raised) => {
                raised.ignore(exception!(IndexError))?;
                break;
            }
        };
        let text = name.cast::<Str>().ok_or_else(|| not_a_name(module, &name, is_listed))?;
        if is_listed || !text.is_private_name() {
            names::store(&namespace, &name, &*module.attribute(&name)?)?;
        }
    }
    Ok(none().owned())
}

#[cold]
fn not_a_name(module: &Object, name: &Object, is_listed: bool) -> Raised {
    let Ok(module) = module.attribute(name!("__name__")) else { return Raised };
    if module.cast::<Str>().is_none() {
        let class = module.type_name();
        return raise!(TypeError, "module __name__ must be a string, not {class:.100}");
    }
    let (part, whole) = if is_listed { ("Item", "__all__") } else { ("Key", "__dict__") };
    raise!(TypeError, "{part} in {module}.{whole} must be str, not {:.100}", name.type_name())
}
