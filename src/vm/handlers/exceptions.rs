//! Raising, matching and handling exceptions.

use crate::bytecode::CommonConstant;
use crate::cpython::{
    self, Fallible, Int, KnownBuiltin, Object, Raised, Ref, Tuple, Type, add_traceback_entry,
    boolean, exception, host_type, name, none, version,
};
use crate::vm::handlers::stack::Stack;

pub fn load_assertion_error(stack: &mut Stack, _: u32) -> Fallible {
    load_common_constant(stack, CommonConstant::AssertionError.into())
}

pub fn load_common_constant(stack: &mut Stack, constant: u32) -> Fallible {
    use CommonConstant::{All, Any, AssertionError, List, NotImplementedError, Set, Tuple};
    stack.push(match CommonConstant::from_argument(constant) {
        Some(AssertionError) | None => exception!(AssertionError).owned(),
        Some(NotImplementedError) => exception!(NotImplementedError).owned(),
        Some(Tuple) => host_type!(PyTuple_Type).owned(),
        Some(List) => host_type!(PyList_Type).owned(),
        Some(Set) => host_type!(PySet_Type).owned(),
        Some(All) => KnownBuiltin::All.in_builtins(c"all")?,
        Some(Any) => KnownBuiltin::Any.in_builtins(c"any")?,
    });
    Ok(())
}

pub fn raise(stack: &mut Stack, count: u32) -> Fallible {
    if count == 0 {
        return Err(match stack.thread.handled_exception() {
            Some(handled) => stack.reraise(handled),
            None => cpython::raise!(RuntimeError, "No active exception to reraise"),
        });
    }
    let cause = (count == 2).then(|| stack.pop());
    let given = stack.pop();
    let (class, exception) = if given.is_exception() {
        (given.type_of().owned(), given)
    } else if given.is_exception_class() {
        (given.clone(), instantiate(&given)?)
    } else {
        return Err(cpython::raise!(TypeError, "exceptions must derive from BaseException"));
    };
    if let Some(cause) = cause {
        exception.set_cause(as_cause(cause)?);
    }
    Err(Raised::with(&class, &exception))
}

fn instantiate(class: &Object) -> Fallible<Ref> {
    let instance = class.call(&[])?;
    if instance.is_exception() {
        return Ok(instance);
    }
    let got: &Object = instance.type_of();
    Err(cpython::raise!(
        TypeError,
        "calling {class:?} should have returned an instance of BaseException, not {got:?}"
    ))
}

fn as_cause(given: Ref) -> Fallible<Option<Ref>> {
    if given.is_exception() {
        Ok(Some(given))
    } else if given.is_exception_class() {
        if version::CHECKS_CAUSE_INSTANCE { instantiate(&given) } else { given.call(&[]) }.map(Some)
    } else if given.is_none() {
        Ok(None)
    } else {
        Err(cpython::raise!(TypeError, "exception causes must derive from BaseException"))
    }
}

/// If `depth` is not 0, the stack has there the instruction that first raised the exception.
pub fn reraise(stack: &mut Stack, depth: u32) -> Fallible {
    let exception = stack.pop();
    let raised = stack.reraise(exception);
    // The number may come from saved state.
    let instructions = 0..stack.frame.code().parts.body.instructions.len() as i64;
    if let Some(origin) = (depth > 0).then(|| Int::read(stack.peek(depth))).flatten()
        && instructions.contains(&origin)
    {
        stack.frame.set_instruction(origin as u32);
    }
    Err(raised)
}

pub fn begin_handling(stack: &mut Stack, _: u32) -> Fallible {
    let exception = stack.pop();
    let before = stack.thread.handled().value.replace(Some(exception.clone()));
    stack.push(before.unwrap_or_else(|| none().owned()));
    stack.push(exception);
    Ok(())
}

pub fn end_handling(stack: &mut Stack, _: u32) -> Fallible {
    let before = stack.pop();
    let is_empty = version::EMPTIES_HANDLED_EXCEPTION && before.is_none();
    stack.thread.handled().value.set((!is_empty).then_some(before));
    Ok(())
}

/// The classes that an `except` clause names.
#[inline]
fn catchable<'a>(classes: &'a &'a Object) -> Fallible<&'a [&'a Object]> {
    if classes.is_exception_class() {
        return Ok(std::slice::from_ref(classes));
    }
    let each = classes.cast().map(Tuple::items);
    each.filter(|each| each.iter().all(|class| class.is_exception_class())).ok_or_else(|| {
        cpython::raise!(
            TypeError,
            "catching classes that do not inherit from BaseException is not allowed"
        )
    })
}

pub fn check_match(stack: &mut Stack, _: u32) -> Fallible {
    let classes = stack.pop();
    catchable(&&*classes)?;
    stack.push(boolean(stack.peek(1).is_caught_by(&classes)).owned());
    Ok(())
}

fn group_class() -> &'static Type {
    exception!(BaseExceptionGroup)
}

pub fn check_group_match(stack: &mut Stack, _: u32) -> Fallible {
    let (classes, exception) = (stack.pop(), stack.pop());
    for class in catchable(&&*classes)? {
        if class.is_subclass(group_class())? {
            return Err(cpython::raise!(
                TypeError,
                "catching ExceptionGroup with except* is not allowed. Use except instead."
            ));
        }
    }
    let [matched, rest] = split(exception, &classes)?;
    if !matched.is_none() {
        stack.thread.handled().value.set(Some(matched.clone()));
    }
    stack.push(rest);
    stack.push(matched);
    Ok(())
}

/// The part of an exception that `except* classes` takes, and the rest. Either may be `None`.
fn split(exception: Ref, classes: &Object) -> Fallible<[Ref; 2]> {
    match (exception.is_caught_by(classes), exception.has_type(group_class())) {
        (true, true) => Ok([exception, none().owned()]),
        (true, false) => Ok([wrap_in_group(&exception)?, none().owned()]),
        (false, false) => Ok([none().owned(), exception]),
        (false, true) => {
            let parts = exception.call_method(name!("split"), &[classes])?;
            let is_part = |part: &Object| part.is_exception() || part.is_none();
            let wanted = match parts.exactly().map(Tuple::items) {
                Some([matched, rest, ..]) if is_part(matched) && is_part(rest) => {
                    return Ok([matched.owned(), rest.owned()]);
                }
                Some([_, _, ..]) => "exceptions or None".to_owned(),
                Some(few) => format!("a 2-tuple, got tuple of size {}", few.len()),
                None => format!("a tuple, not {:.200}", parts.type_name()),
            };
            let class = exception.type_name();
            Err(cpython::raise!(TypeError, "{class:.200}.split must return {wanted}"))
        }
    }
}

fn wrap_in_group(exception: &Object) -> Fallible<Ref> {
    let group = group_class().call(&[name!(""), &*Tuple::of(&[exception])?])?;
    if !version::traces_implicit_groups() {
        return Ok(group);
    }
    let raised = Raised::restore(group);
    add_traceback_entry(&raised);
    Ok(raised.take())
}
