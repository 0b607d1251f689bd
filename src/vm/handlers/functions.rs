//! Making functions: what `def` and `lambda` do when they run.

use crate::bytecode::flags::make_function as part;
use crate::cpython::{CellObject, Dict, Fallible, Ref, StandIn, Str, Tuple, name, raise, version};
use crate::runtime::{Code, Function};
use crate::vm::handlers::stack::Stack;
use crate::vm::transfer::entry;

pub fn make_function(stack: &mut Stack, parts: u32) -> Fallible {
    let (frame, code) = (stack.frame, stack.pop().into_expected::<Code>()?);
    let mut pop = |part| (parts & part != 0).then(|| stack.pop());
    let closure = pop(part::CLOSURE).map(|cells| cells.into_expected::<Tuple>()).transpose()?;
    let function = function_for(code, closure.as_deref(), frame.globals(), frame.stand_in())?;
    function.closure.set(closure);
    function.annotate.set(pop(part::ANNOTATE));
    function.annotations.set(pop(part::ANNOTATIONS));
    function
        .keyword_defaults
        .set(pop(part::KEYWORD_DEFAULTS).map(|all| all.into_expected()).transpose()?);
    function.defaults.set(pop(part::DEFAULTS).map(|all| all.into_expected()).transpose()?);
    if parts & part::ANNOTATE != 0 && version::renames_annotate_functions() {
        qualify_annotate(&function)?;
    }
    stack.push(function.erase());
    Ok(())
}

/// A function that is ready to be given this closure, and whatever else it is to have.
#[inline(always)]
pub fn function_for(
    code: Ref<Code>,
    closure: Option<&Tuple>,
    globals: &Dict,
    sibling: &StandIn,
) -> Fallible<Ref<Function>> {
    let cells = closure.map_or(&[][..], Tuple::items);
    if cells.len() != code.free_count
        || cells.iter().any(|cell| cell.exactly::<CellObject>().is_none())
    {
        let name = &code.parts.name;
        return Err(raise!(SystemError, "the closure does not fit the code of {name}"));
    }
    Function::new(code, globals, Some(sibling), entry::VECTORCALL)
}

fn qualify_annotate(function: &Function) -> Fallible {
    let name = Str::concatenate(&[&function.code().parts.qualname, name!(".__annotate__")])?;
    function.annotate.get_or_none().set_attribute(name!("__qualname__"), &name)
}

/// Gives a module's or class's body its globals for a namespace, unless it has one.
pub fn default_namespace(stack: &mut Stack, _: u32) -> Fallible {
    let locals = &stack.frame.host().locals;
    if locals.is_empty() {
        locals.fill(stack.frame.globals().owned());
    }
    Ok(())
}

/// An understudy's frame does not count towards the recursion limit, as the C code's would not.
pub fn give_level_back(stack: &mut Stack, _: u32) -> Fallible {
    stack.thread.recursion_remaining().update(|left| left + 1);
    Ok(())
}

/// Undoes `give_level_back`, just before the frame is popped.
pub fn take_level_again(stack: &mut Stack, _: u32) -> Fallible {
    stack.thread.recursion_remaining().update(|left| left - 1);
    Ok(())
}
