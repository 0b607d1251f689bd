//! What happens to a generator that is dropped before its end, and the origin that a warning cites.

use super::close;
use crate::cpython::{
    Fallible, FrameObject, Object, Ref, Thread, Tuple, exception, import, name, warn,
};
use crate::runtime::{Generator, GeneratorKind, GeneratorState};

/// `__del__`. Whatever goes wrong is reported here.
#[inline]
pub fn finalize(generator: &Generator) {
    match (generator.state.get(), generator.kind) {
        // One that is running belongs to a paused execution, which is being dropped with it.
        (GeneratorState::Finished | GeneratorState::Running, _) => {}
        (GeneratorState::Created, GeneratorKind::Coroutine) => warn_never_awaited(generator),
        _ => close_abandoned(generator),
    }
}

fn close_abandoned(generator: &Generator) {
    let is_open_and_asynchronous =
        generator.kind == GeneratorKind::AsyncGenerator && !generator.asynchronous.is_closed.get();
    let hook =
        is_open_and_asynchronous.then(|| generator.rare().origin_or_finalizer.get()).flatten();
    let (outcome, activity) = match hook {
        Some(hook) => (hook.call(&[generator]), c"Exception ignored while finalizing generator %R"),
        None => (close(generator), c"Exception ignored while closing generator %R"),
    };
    if let Err(raised) = outcome {
        raised.write_unraisable_while(activity, generator);
    }
}

/// The `warnings` module adds the origin. Without it, as at shutdown, the warning is plain.
#[cold]
fn warn_never_awaited(coroutine: &Generator) {
    let activity = c"Exception ignored while finalizing coroutine %R";
    let with_origin = || match import(c"warnings") {
        Ok(module) => match module.optional_attribute(name!("_warn_unawaited_coroutine"))? {
            Some(function) => function.call(&[coroutine]).map(|_| true),
            None => Ok(false),
        },
        Err(raised) => raised.ignore(exception!(ImportError)).map(|()| false),
    };
    let has_warned = with_origin().unwrap_or_else(|raised| {
        let is_the_warning = raised.matches(exception!(RuntimeWarning));
        raised.write_unraisable_while(activity, coroutine);
        is_the_warning
    });
    if !has_warned {
        let message = format!("coroutine '{}' was never awaited", coroutine.qualified_name());
        if let Err(raised) = warn(exception!(RuntimeWarning), &message) {
            raised.write_unraisable_while(activity, coroutine);
        }
    }
}

/// Notes where a new coroutine was made, if `sys.set_coroutine_origin_tracking_depth` asks for it.
/// The thread's innermost frame is the coroutine's own.
#[inline]
pub fn record_origin(coroutine: &Generator, thread: Thread) -> Fallible {
    let depth = thread.origin_tracking_depth();
    if depth > 0 && coroutine.kind == GeneratorKind::Coroutine {
        coroutine.rare().origin_or_finalizer.set(Some(callers(depth)?));
    }
    Ok(())
}

/// The file, line and name of each of the innermost frame's nearest callers.
#[cold]
fn callers(depth: usize) -> Fallible<Ref> {
    let caller_of = |frame: &Object| frame.attribute(name!("f_back"));
    let (mut places, mut frame) = (Vec::new(), FrameObject::current().map(Ref::erase));
    while let Some(callee) = frame.take().filter(|_| places.len() < depth) {
        if let Some(caller) = caller_of(&callee)?.unless_none() {
            let code = caller.attribute(name!("f_code"))?;
            let place = [
                code.attribute(name!("co_filename"))?,
                caller.attribute(name!("f_lineno"))?,
                code.attribute(name!("co_name"))?,
            ];
            places.push(Tuple::new(place.into_iter())?.erase());
            frame = Some(caller.owned());
        }
    }
    Tuple::new(places.into_iter()).map(Ref::erase)
}
