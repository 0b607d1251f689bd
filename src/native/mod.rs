//! The native tier: machine code for the functions that run most.
//!
//! | Step | Where |
//! |---|---|
//! | Decide that code is hot, and when to compile it or give up | `unit`, `budget` |
//! | Watch its operands for a while | `watching`, into `feedback` |
//! | Turn its operations into our IR, betting that those will not change | `build`, into `ir` |
//! | Tidy that | `passes` |
//! | Hand it to Cranelift, and map the result | `emit`, `memory` |
//! | Put the frames together again when a bet is lost | `exits` |
//!
//! An *escape* is whatever may run Python code or look at frames. Frames are whole before each, and
//! nothing that was known before one is relied on after it.

mod budget;
mod build;
mod counts;
mod emit;
mod escaping;
mod exits;
mod feedback;
mod helpers;
mod ir;
mod listing;
mod memory;
mod passes;
mod purity;
mod unit;
mod watching;

use std::cell::Cell;

pub use budget::stop_clock;
pub use counts::counts;
use unit::Unit;

use crate::cpython::{Fallible, Global, learn_usual_destructor, raise};
use crate::runtime::{Code, FIRST_PATIENCE};
use crate::vm::gates::{TIER, Tier};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Off,
    On,
    /// For tests: all code is compiled at its first use, and again as soon as more is known.
    Eager,
    /// For tests: as `Eager`, and each guard in turn fails for no reason.
    Failing,
}

static MODE: Global<Cell<Mode>> = Global::new(Cell::new(Mode::Off));

impl Mode {
    pub fn current() -> Self {
        MODE.get()
    }

    /// As `FUNCVM_NATIVE` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "0",
            Self::On => "1",
            Self::Eager => "eager",
            Self::Failing => "failing",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Off, Self::On, Self::Eager, Self::Failing].into_iter().find(|it| it.name() == name)
    }

    fn is_eager(self) -> bool {
        matches!(self, Self::Eager | Self::Failing)
    }
}

/// Turns the tier on, unless the environment says otherwise.
pub fn install() -> Fallible {
    let given = std::env::var_os("FUNCVM_NATIVE").filter(|given| !given.is_empty());
    let given = given.as_deref().map_or("1".into(), |given| given.to_string_lossy());
    let refuse =
        || raise!(ImportError, "FUNCVM_NATIVE must be 0, 1, eager or failing, not '{given}'");
    choose(Mode::named(&given).ok_or_else(refuse)?);
    budget::start_clock();
    learn_usual_destructor()
}

pub fn choose(mode: Mode) {
    let mode =
        if cfg!(all(target_os = "linux", target_arch = "x86_64")) { mode } else { Mode::Off };
    MODE.set(mode);
    TIER.set((mode != Mode::Off).then_some(Tier { consider: Unit::consider, watch: Unit::watch }));
    FIRST_PATIENCE.set(match mode {
        Mode::Off => i32::MAX,
        Mode::On => unit::PATIENCE,
        Mode::Eager | Mode::Failing => 0,
    });
}

/// The IR that some code would now be compiled to, if it has been watched.
pub fn listing(code: &Code) -> Fallible<Option<String>> {
    let Some(unit) = code.derived::<Unit>().filter(|unit| unit.program().is_some()) else {
        return Ok(None);
    };
    code.within_memory(|| Ok(Some(unit.graph().to_string())))
}
