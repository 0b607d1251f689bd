//! One test for whether the host wants anything of the VM: a poll, or events for a tool.
//!
//! A *tool* is a debugger, profiler or coverage meter. It listens through `sys.settrace` and
//! `sys.setprofile` (see `hooks`), or through `sys.monitoring` (see `monitoring`).

use std::cell::Cell;

use super::{Global, Thread, layout, version};

/// The thread's flags of pending work, below a number that changes when the host's tools do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Attention(u32);

/// The attention at which there was last found to be no tool and no work.
static QUIET: Global<Cell<Attention>> = Global::new(Cell::new(Attention(0)));

impl Attention {
    /// Equal to no thread's.
    pub const NEVER: Self = Self(u32::MAX);

    /// The same, with no work pending.
    #[inline(always)]
    pub fn idle(self) -> Self {
        Self(self.0 & !0xff)
    }

    /// Notes that there are no tools, until the host's number for them changes.
    pub(super) fn take_as_quiet(self) {
        QUIET.set(self.idle());
    }

    /// Where the attention is kept that wants nothing, unless that is always zero.
    pub fn quiet_address() -> Option<usize> {
        version::HAS_MONITORING.then(|| QUIET.as_ptr().addr())
    }

    /// For a tool that listens to one code object alone, which does not change that number.
    pub fn demand() {
        QUIET.set(Self::NEVER);
    }
}

impl Thread {
    #[inline(always)]
    pub fn attention(self) -> Attention {
        if version::THREAD_HOLDS_EVAL_BREAKER {
            return Attention(self.eval_breaker());
        }
        let tools = match version::HAS_MONITORING {
            true => Self(self.field(layout::THREAD_INTERPRETER).get())
                .field::<u32>(layout::MONITORING_VERSION)
                .get(),
            // The first field of the `_PyCFrame` is `use_tracing`.
            false => Self(self.field(layout::THREAD_FRAME).get()).field::<u8>(0).get().into(),
        };
        Attention(tools << 8 | self.eval_breaker())
    }

    /// False only if there is no work pending and no tool.
    #[inline(always)]
    pub fn wants_attention(self) -> bool {
        self.attention() != if version::HAS_MONITORING { QUIET.get() } else { Attention(0) }
    }

    #[inline(always)]
    pub fn may_have_tools(self) -> bool {
        self.attention().idle() != QUIET.get()
    }

    /// Whether this is a tool's own code, which sends no events.
    #[inline(always)]
    pub fn is_in_tool(self) -> bool {
        self.field::<i32>(layout::THREAD_TRACING).get() != 0
    }

    #[inline(always)]
    pub fn as_tool<T>(self, body: impl FnOnce() -> T) -> T {
        unsafe extern "C" {
            fn PyThreadState_EnterTracing(thread: *mut u8);
            fn PyThreadState_LeaveTracing(thread: *mut u8);
        }
        unsafe { PyThreadState_EnterTracing(self.0.as_ptr()) };
        let outcome = body();
        unsafe { PyThreadState_LeaveTracing(self.0.as_ptr()) };
        outcome
    }
}
