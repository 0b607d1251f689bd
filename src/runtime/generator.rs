//! A generator, coroutine or asynchronous generator: an object that owns a suspended frame.

use std::cell::{Cell, OnceCell};
use std::mem::offset_of;

use super::{Code, Frame, Inbox, Link, Wait, own_class};
use crate::bytecode::flags::code as flag;
use crate::cpython::{
    Class, Fallible, Field, HandledException, Head, Instance, Object, Ref, Spares, StaticType, Str,
    Thread, Type, Visitor, allocate, spares, version,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneratorKind {
    Generator,
    Coroutine,
    AsyncGenerator,
}

impl GeneratorKind {
    #[inline(always)]
    pub fn class(self) -> &'static Type {
        static COROUTINE: StaticType = StaticType::new();
        static ASYNC_GENERATOR: StaticType = StaticType::new();
        match self {
            Self::Generator => Generator::class(),
            Self::Coroutine => COROUTINE.get(),
            Self::AsyncGenerator => ASYNC_GENERATOR.get(),
        }
    }

    /// What error messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Generator => "generator",
            Self::Coroutine => "coroutine",
            Self::AsyncGenerator => "async generator",
        }
    }

    #[inline]
    pub fn of(code: &Code) -> Self {
        if code.has_flag(flag::COROUTINE) {
            Self::Coroutine
        } else if code.has_flag(flag::ASYNC_GENERATOR) {
            Self::AsyncGenerator
        } else {
            Self::Generator
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneratorState {
    Created,
    Suspended,
    Running,
    Finished,
}

/// What only an asynchronous generator keeps track of.
#[derive(Default)]
pub struct AsyncStatus {
    /// The hooks of `sys.set_asyncgen_hooks` have been told of it.
    pub is_hooked: Cell<bool>,
    /// An `asend()`, `athrow()` or `aclose()` has started and not ended.
    pub is_claimed: Cell<bool>,
    pub is_closed: Cell<bool>,
}

/// What most generators do without. There may be millions of them.
#[derive(Default)]
pub struct Rare {
    /// These two are empty as long as they are the code's.
    pub name: Field<Str>,
    pub qualname: Field<Str>,
    /// Where a coroutine was made, or the hook that finalizes an asynchronous generator.
    pub origin_or_finalizer: Field,
    /// The frame of a closed generator, on the hosts that keep it until the generator is freed.
    closed_frame: Cell<Option<Frame>>,
}

/// The three kinds share this layout. `Generator::class()` is the plain generator's class.
#[repr(C)]
pub struct Generator {
    head: Head,
    /// Empty once finished.
    pub frame: Cell<Option<Frame>>,
    pub handled: HandledException,
    pub state: Cell<GeneratorState>,
    pub kind: GeneratorKind,
    pub asynchronous: AsyncStatus,
    pub code: Ref<Code>,
    rare: OnceCell<Box<Rare>>,
}
own_class!(Generator);

impl Generator {
    /// A generator that is finished until it is given a frame.
    #[inline]
    pub fn new(code: &Code) -> Fallible<Ref<Self>> {
        let kind = GeneratorKind::of(code);
        allocate(kind.class(), |head| Self {
            head,
            frame: Cell::new(None),
            handled: HandledException::new(),
            state: Cell::new(GeneratorState::Finished),
            kind,
            asynchronous: AsyncStatus::default(),
            code: code.to_ref(),
            rare: OnceCell::new(),
        })
    }

    /// The object as a generator, if it is of this kind.
    #[inline(always)]
    pub fn of_kind(object: &Object, kind: GeneratorKind) -> Option<&Self> {
        // SAFETY: the class of each kind is built for this struct.
        object.type_of().is(kind.class()).then(|| unsafe { object.assume() })
    }

    pub fn of_any_kind(object: &Object) -> Option<&Self> {
        Self::drivable(object).or_else(|| Self::of_kind(object, GeneratorKind::AsyncGenerator))
    }

    /// The object as something that `yield from` or `await` can drive directly.
    #[inline(always)]
    pub fn drivable(object: &Object) -> Option<&Self> {
        Self::of_kind(object, GeneratorKind::Generator)
            .or_else(|| Self::of_kind(object, GeneratorKind::Coroutine))
    }

    #[inline(always)]
    pub fn is_resumable(&self) -> bool {
        matches!(self.state.get(), GeneratorState::Created | GeneratorState::Suspended)
    }

    #[inline(always)]
    pub fn has_finished(&self) -> bool {
        self.state.get() == GeneratorState::Finished
    }

    /// Marks the generator as running, and gives it a turn at `sys.exc_info()`.
    #[inline(always)]
    pub fn enter(&self, thread: Thread) {
        self.state.set(GeneratorState::Running);
        thread.push_handled(&self.handled);
    }

    /// Ends the turn of the generator whose frame has just been popped, and gives that generator.
    #[inline(always)]
    pub fn leave<'a>(thread: Thread) -> &'a Self {
        let generator = Self::running(thread);
        thread.pop_handled();
        generator
    }

    /// The owner of the thread's innermost frame, which must be a generator's.
    #[inline(always)]
    pub fn running<'a>(thread: Thread) -> &'a Self {
        // SAFETY: the thread's top item is a generator's for as long as its frame runs.
        unsafe { Self::around(thread.handled()) }
    }

    /// # Safety
    /// `handled` must be part of a generator.
    #[inline(always)]
    pub unsafe fn around<'a>(handled: *const HandledException) -> &'a Self {
        // SAFETY: the caller promises that.
        unsafe { &*handled.byte_sub(offset_of!(Self, handled)).cast() }
    }

    pub fn rare(&self) -> &Rare {
        self.rare.get_or_init(Box::default)
    }

    pub fn current_name(&self) -> Ref<Str> {
        self.rare
            .get()
            .and_then(|rare| rare.name.get())
            .unwrap_or_else(|| self.code.parts.name.clone())
    }

    pub fn qualified_name(&self) -> Ref<Str> {
        self.rare
            .get()
            .and_then(|rare| rare.qualname.get())
            .unwrap_or_else(|| self.code.parts.qualname.clone())
    }

    /// The iterator that a suspended `yield from` or `await` is waiting on.
    pub fn delegate(&self) -> Option<Ref> {
        let frame = self.frame.get().filter(|_| self.state.get() == GeneratorState::Suspended)?;
        match frame.link().get() {
            Link::Suspended(Inbox(Wait::Forward, register)) => frame.slot(register.minus(1)).get(),
            _ => None,
        }
    }

    /// Ends a generator whose frame is not running, without running any more of it.
    #[inline]
    pub fn finish(&self) {
        self.state.set(GeneratorState::Finished);
        let frame = self.frame.take();
        self.handled.value.set(None);
        if let Some(frame) = frame {
            if frame.host().has_attachments() && !version::finished_generator_keeps_caller() {
                frame.host().previous.set(std::ptr::null_mut());
            }
            // SAFETY: the frame was this generator's, and is not running.
            unsafe { frame.abandon() };
        }
    }

    /// What `close` does to a generator that has nothing to run.
    pub fn close_idle(&self) {
        let keeps_frame = match self.state.get() {
            GeneratorState::Created => version::closing_keeps_unstarted_frame(),
            _ => version::closing_keeps_suspended_frame(),
        };
        // A frame object must see the frame end.
        let is_unseen = |frame: &Frame| frame.host().existing_object().is_none();
        if keeps_frame && self.frame.get().filter(is_unseen).is_some() {
            self.rare().closed_frame.set(self.frame.take());
        }
        self.finish();
    }

    #[inline]
    fn release_frames(&self) {
        self.finish();
        if let Some(frame) = self.rare.get().and_then(|rare| rare.closed_frame.take()) {
            // SAFETY: the frame is not running, and this was its only handle.
            unsafe { frame.abandon() };
        }
    }
}

impl Instance for Generator {
    fn traverse(&self, visitor: &mut Visitor) {
        if let Some(frame) = self.frame.get() {
            frame.traverse(visitor);
        }
        visitor.field(&self.handled.value);
        visitor.visit(Some(&*self.code));
        if let Some(rare) = self.rare.get() {
            visitor.field(&rare.name);
            visitor.field(&rare.qualname);
            visitor.field(&rare.origin_or_finalizer);
            if let Some(frame) = rare.closed_frame.get() {
                frame.traverse(visitor);
            }
        }
    }

    fn clear(&self) {
        if self.state.get() != GeneratorState::Running {
            self.release_frames();
        }
    }

    #[inline(always)]
    fn needs_finalizing(&self) -> bool {
        !self.has_finished()
    }

    #[inline(always)]
    fn spares() -> Option<&'static Spares> {
        Some(&spares::GENERATORS)
    }
}

impl Drop for Generator {
    #[inline]
    fn drop(&mut self) {
        self.release_frames();
    }
}
