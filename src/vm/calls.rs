//! Calling and returning. A call of VM code pushes a frame and stays in the loop.

use std::cell::Cell;
use std::hint::cold_path;

use smallvec::SmallVec;

use super::dispatch::{Exit, Flow, Machine, Stop};
use super::operation::{Cursor, Spread};
use super::program::{Form, Program};
use super::stack::Stack;
use super::suspension::paused_at;
use super::{ops, substitutes};
use crate::bytecode::Opcode;
use crate::cpython::{
    Arguments, Class, Dict, Fallible, HostFrame, Method, Object, Raised, Ref, Slot, Str, Thread,
    Tuple, name, raise, version,
};
use crate::runtime::{Code, Frame, Function, Link, Register, Source};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn call(&mut self, to: Register, operands: &[Source]) -> Fallible {
        self.thread.poll()?;
        let caller = self.frame;
        let (callable, arguments) = split(caller, operands);
        if let Some(function) = caller.read(callable).exactly::<Function>()
            && function.code().parameters.exact_arity == arguments.len()
            && let Some(entry) = Program::existing_entry(function.code(), self.form())
        {
            self.thread.check_recursion()?;
            // SAFETY: its class was checked above.
            let callee = Frame::new(unsafe { caller.take(callable).assume_class() })?;
            move_arguments(caller, arguments, callee, 0);
            callee.push(self.thread, Link::Call(to));
            self.enter(callee, entry);
            return Ok(());
        }
        cold_path();
        if caller.read(callable).is_builtin() {
            return self.caller(to).call_builtin(operands);
        }
        self.enter_if_any(self.caller(to).call_by_position(operands)?)
    }

    #[inline(always)]
    pub(super) fn call_with_keywords(&mut self, to: Register, site: &KeywordSite) -> Fallible {
        self.thread.poll()?;
        self.enter_if_any(self.caller(to).call_with_keywords(site)?)
    }

    #[inline(always)]
    pub(super) fn call_spread(
        &mut self,
        keywords: Spread,
        to: Register,
        base: Register,
    ) -> Fallible {
        self.thread.poll()?;
        self.enter_if_any(self.caller(to).call_spread(keywords, base)?)
    }

    #[inline(always)]
    pub(super) fn caller(&self, to: Register) -> Caller {
        Caller { frame: self.frame, thread: self.thread, form: self.form(), to }
    }

    /// Goes on in a frame that has just been pushed.
    #[inline(always)]
    fn enter(&mut self, callee: Frame, entry: Cursor) {
        self.frame.paused_at().set(self.at.address());
        self.go_to(callee, entry);
    }

    #[inline(always)]
    pub(super) fn enter_if_any(&mut self, callee: Option<Frame>) -> Fallible {
        if let Some(callee) = callee {
            self.enter(callee, paused_at(callee));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn return_value(&mut self, value: Source) -> Flow {
        let result = self.frame.take(value);
        let (link, caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        self.frame.release();
        self.deliver(link, caller, result)
    }

    /// Gives the result of a call to whoever waits for it.
    #[inline(always)]
    pub(super) fn deliver(&mut self, link: Link, caller: *mut HostFrame, result: Ref) -> Flow {
        if let Link::Call(to) = link {
            self.return_to(caller);
            self.frame.store(to, result);
            return Ok(());
        }
        cold_path();
        let Link::Construct(instance) = link else {
            return Err(Stop::Exit(Exit::Returned(result)));
        };
        self.return_to(caller);
        Ok(finish_construction(self.frame, instance, result)?)
    }

    /// Goes on in the VM frame that entered the one that has just been popped.
    #[inline(always)]
    pub(super) fn return_to(&mut self, caller: *mut HostFrame) {
        // SAFETY: the link that led here says that the caller is a VM frame.
        self.frame = unsafe { Frame::around(caller) };
        self.at = paused_at(self.frame);
    }
}

/// The callable and the arguments among a call's operands, the first of which may be NULL.
#[inline(always)]
fn split(frame: Frame, operands: &[Source]) -> (Source, &[Source]) {
    // SAFETY: lowering gives a call its first two operands, whatever its arguments.
    unsafe { std::hint::assert_unchecked(operands.len() >= 2) };
    match operands {
        [first, callable, arguments @ ..] if frame.slot(first.register()).is_empty() => {
            (*callable, arguments)
        }
        [method, arguments @ ..] => (*method, arguments),
        [] => unreachable!(),
    }
}

/// The register after the places that a call's operands have on the stack.
#[inline(always)]
fn end_of(operands: &[Source]) -> Register {
    operands[0].register().plus(operands.len() as u32)
}

#[inline(always)]
fn move_arguments(caller: Frame, arguments: &[Source], callee: Frame, first: u32) {
    for (slot, &argument) in
        callee.slots(Register::new(first), arguments.len()).iter().zip(arguments)
    {
        slot.fill(caller.take(argument));
    }
}

/// The first operation of a new frame, given how binding went. A frame that cannot run is released.
#[inline(always)]
pub(super) fn entry_of(
    callee: Frame,
    bound: Fallible,
    thread: Thread,
    form: Form,
) -> Fallible<Cursor> {
    if bound.is_ok()
        && thread.check_recursion().is_ok()
        && let Ok(entry) = Program::entry(callee.code(), form)
    {
        return Ok(entry);
    }
    cold_path();
    callee.abandon();
    Err(Raised)
}

#[inline(never)]
fn finish_construction(frame: Frame, instance: Register, result: Ref) -> Fallible {
    if !result.is_none() {
        return Err(raise!(
            TypeError,
            "__init__() should return None, not '{}'",
            result.type_name()
        ));
    }
    let to = paused_at(frame).operation().action.destination().unwrap_or(instance);
    frame.store(to, frame.take(Source::temporary(instance)));
    Ok(())
}

/// A call that VM code can carry out itself.
struct Invocation {
    function: Ref<Function>,
    receiver: Option<Ref>,
    /// Whether the function is the `__init__` of the receiver, which is the call's result.
    constructs: bool,
}

impl Invocation {
    #[inline(always)]
    fn of(callable: &Object) -> Fallible<Option<Self>> {
        let (function, receiver, constructs) =
            if let Some(function) = callable.exactly::<Function>() {
                (function.to_ref(), None, false)
            } else if let Some(method) = callable.exactly::<Method>()
                && let Some(function) = method.function.exactly::<Function>()
            {
                (function.to_ref(), Some(method.receiver.clone()), false)
            } else if let Some(class) = callable.as_type()
                && class.is_plainly_constructed()
                && let Some(function) =
                    class.lookup(name!("__init__")).and_then(Object::exactly::<Function>)
            {
                (function.to_ref(), Some(class.new_instance()?), true)
            } else if let Some(function) = special_method(callable, name!("__call__")) {
                (function, Some(callable.owned()), false)
            } else {
                return Ok(None);
            };
        Ok(Some(Self { function, receiver, constructs }))
    }
}

/// The VM function, if it is one, that a class of Python's gives this object for a special method.
#[inline(always)]
pub(super) fn special_method(object: &Object, name: &Str) -> Option<Ref<Function>> {
    let class = Some(object.type_of()).filter(|class| class.is_mutable())?;
    class.lookup(name)?.exactly().map(Function::to_ref)
}

/// The calling side of any call but the simplest. Each of its calls either stores a result, or
/// pushes the frame that will and gives that, with its first operation in `paused_at`.
pub(super) struct Caller {
    pub frame: Frame,
    thread: Thread,
    form: Form,
    pub to: Register,
}

impl Caller {
    #[inline(never)]
    fn call_builtin(&self, operands: &[Source]) -> Fallible {
        let (callable, arguments) = split(self.frame, operands);
        self.call_host(self.frame.take(callable), arguments, end_of(operands), None).map(drop)
    }

    #[inline(never)]
    fn call_by_position(&self, operands: &[Source]) -> Fallible<Option<Frame>> {
        self.call(operands, None)
    }

    #[inline(never)]
    fn call_with_keywords(&self, site: &KeywordSite) -> Fallible<Option<Frame>> {
        self.call(&site.operands, Some(site))
    }

    #[inline(always)]
    fn call_host(
        &self,
        callable: Ref,
        arguments: &[Source],
        end: Register,
        keywords: Option<&Tuple>,
    ) -> Fallible<Option<Frame>> {
        let result = self.with_arguments(None, arguments, end, |values| {
            substitutes::resolve(&callable).call_directly(Arguments { values, keywords })
        });
        drop(callable);
        self.finish(result?)
    }

    #[inline(always)]
    fn call(&self, operands: &[Source], site: Option<&KeywordSite>) -> Fallible<Option<Frame>> {
        let (base, (callable, arguments)) = (operands[0].register(), split(self.frame, operands));
        let (callable, end) = (self.frame.take(callable), end_of(operands));
        let keywords = site.map(|site| site.names);
        let Some(invocation) = Invocation::of(&callable)? else {
            return self.call_host(callable, arguments, end, keywords);
        };
        self.invoke(invocation, base, |callee, receiver| {
            let (code, first) = (callee.code(), usize::from(receiver.is_some()));
            let (by_position, by_name) =
                arguments.split_at(arguments.len() - site.map_or(0, |site| site.places.len()));
            let given = first + by_position.len();
            if !code.parameters.takes_singly(given)
                || site.is_some_and(|site| !site.fits(code, given))
            {
                return self.with_arguments(receiver, arguments, end, |values| {
                    callee.bind(Arguments { values, keywords })
                });
            }
            if let Some(receiver) = receiver {
                callee.slot(Register::new(0)).fill(receiver);
            }
            move_arguments(self.frame, by_position, callee, first as u32);
            for (place, &argument) in site.map_or(&[][..], |site| &site.places).iter().zip(by_name)
            {
                callee.slot(place.get()).fill(self.frame.take(argument));
            }
            code.parameters.fill_defaults(callee.function(), given, callee.variables())
        })
    }

    /// Lines the arguments up in their places on the stack, which end at `end`, for `body`.
    #[inline(always)]
    fn with_arguments<T>(
        &self,
        receiver: Option<Ref>,
        arguments: &[Source],
        end: Register,
        body: impl FnOnce(&[&Object]) -> T,
    ) -> T {
        let count = arguments.len() + usize::from(receiver.is_some());
        let slots = self.frame.slots(end.minus(count as u32), count);
        if let Some(receiver) = receiver {
            slots[0].fill(receiver);
        }
        for (slot, &argument) in slots[count - arguments.len()..].iter().zip(arguments) {
            if !argument.is_temporary() {
                slot.fill(self.frame.read(argument).owned());
            }
        }
        // SAFETY: each slot was filled above, or held its argument already.
        let outcome = body(unsafe { Slot::as_objects(slots) });
        slots.iter().for_each(Slot::clear);
        outcome
    }

    #[inline(never)]
    fn call_spread(&self, spread: Spread, base: Register) -> Fallible<Option<Frame>> {
        let operand = |index| self.frame.take(Source::temporary(base.plus(index)));
        let (callable, sequence) = (operand(1), operand(2));
        let mut keywords =
            (spread != Spread::Absent).then(|| operand(3).into_expected::<Dict>()).transpose()?;
        let mut is_shared = spread == Spread::Shared;
        let mut unshare = |keywords: &mut Option<Ref<Dict>>| {
            if std::mem::take(&mut is_shared) {
                *keywords = keywords
                    .take()
                    .filter(|all| all.length() > 0)
                    .map(|all| all.copy())
                    .transpose()?;
            }
            Fallible::Ok(())
        };
        let positional = if sequence.exactly::<Tuple>().is_some() {
            sequence.into_known()
        } else {
            unshare(&mut keywords)?;
            spread_arguments(&callable, sequence)?
        };
        let Some(invocation) = Invocation::of(&callable)? else {
            unshare(&mut keywords)?;
            let result =
                substitutes::resolve(&callable).call_spread(&positional, keywords.as_deref());
            drop((callable, positional, keywords));
            return self.finish(result?);
        };
        self.invoke(invocation, base, |callee, receiver| {
            let (mut with_receiver, mut named) =
                (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 4]>::new());
            let mut given = positional.items();
            if let Some(receiver) = receiver.as_deref() {
                with_receiver.push(receiver);
                with_receiver.extend_from_slice(given);
                given = &with_receiver;
            }
            for (name, value) in keywords.iter().flat_map(|keywords| keywords.entries()) {
                if name.cast::<Str>().is_none() {
                    return Err(raise!(TypeError, "keywords must be strings"));
                }
                named.push((name, value));
            }
            let named = named.iter().map(|(name, value)| (&**name, &**value));
            callee.code().parameters.bind_parts(callee.function(), given, named, callee.variables())
        })
    }

    /// Calls a property's getter or a special method.
    #[inline(always)]
    pub(super) fn call_implicitly(
        &self,
        function: Ref<Function>,
        arguments: &[&Object],
    ) -> Fallible<Option<Frame>> {
        let invocation = Invocation { function, receiver: None, constructs: false };
        self.invoke(invocation, self.to, |callee, _| callee.bind(Arguments::new(arguments)))
    }

    /// Whether a call can be entered in the middle of a block.
    pub(super) fn may_enter_anywhere(&self) -> bool {
        self.form == Form::Plain
    }

    /// A new instance waits in `spare` while it is initialized.
    #[inline(always)]
    fn invoke(
        &self,
        Invocation { function, receiver, constructs }: Invocation,
        spare: Register,
        bind: impl FnOnce(Frame, Option<Ref>) -> Fallible,
    ) -> Fallible<Option<Frame>> {
        let instance = receiver.as_ref().filter(|_| constructs).cloned();
        let callee = Frame::new(function)?;
        let entry = entry_of(callee, bind(callee, receiver), self.thread, self.form)?;
        callee.paused_at().set(entry.address());
        let link = instance.map_or(Link::Call(self.to), |instance| {
            self.frame.slot(spare).fill(instance);
            Link::Construct(spare)
        });
        callee.push(self.thread, link);
        Ok(Some(callee))
    }

    /// Takes the result of a call of the host's, during which a signal may have come.
    #[inline(always)]
    pub(super) fn finish(&self, result: Ref) -> Fallible<Option<Frame>> {
        self.thread.poll()?;
        self.frame.store(self.to, result);
        Ok(None)
    }
}

fn spread_arguments(callable: &Object, sequence: Ref) -> Fallible<Ref<Tuple>> {
    if sequence.is_iterable() {
        return sequence.to_tuple();
    }
    let subject = match version::NAMES_CALLEE_OF_BAD_STAR {
        true => format!("{} argument", callable.callable_name()?),
        false => "Value".to_owned(),
    };
    Err(raise!(TypeError, "{subject} after * must be an iterable, not {}", sequence.type_name()))
}

/// `DICT_MERGE` into a dict that has not been made yet, and need not be if it would be a copy.
pub(super) fn share_keywords(stack: &mut Stack, depth: u32) -> Fallible {
    if stack.peek(1).exactly::<Dict>().is_some() {
        stack.slot(1).swap(stack.slot(2));
        return Ok(());
    }
    stack.slot(2).fill(Dict::new()?.erase());
    ops::handler(Opcode::DictMerge)(stack, depth)
}

/// A call with keywords. It remembers which parameter each of them filled in the last callee.
pub struct KeywordSite {
    operands: Box<[Source]>,
    names: &'static Tuple,
    places: Box<[Cell<Register>]>,
    /// The identity of that callee's code, and how many positional arguments it had.
    planned_for: Cell<(u64, usize)>,
}

impl KeywordSite {
    pub(super) fn new(operands: Box<[Source]>, names: &'static Tuple) -> Box<Self> {
        let places = vec![Cell::new(Register::new(0)); names.items().len()].into();
        Box::new(Self { operands, names, places, planned_for: Cell::default() })
    }

    /// Whether each keyword fills a parameter of its own, which `places` then names.
    #[inline(always)]
    fn fits(&self, code: &Code, given: usize) -> bool {
        self.planned_for.get() == (code.identity, given) || self.plan(code, given).is_some()
    }

    #[inline(never)]
    fn plan(&self, code: &Code, given: usize) -> Option<()> {
        self.planned_for.take();
        for (done, keyword) in self.names.items().iter().enumerate() {
            let index = code.parameters.index_of_keyword(keyword.exactly::<Str>()?).ok()??;
            let place = Register::new(index as u32);
            if index < given || self.places[..done].iter().any(|taken| taken.get() == place) {
                return None;
            }
            self.places[done].set(place);
        }
        self.planned_for.set((code.identity, given));
        Some(())
    }
}
