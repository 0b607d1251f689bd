//! The budget for compiling: whether hot code may be compiled now, or has to wait.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::counts;
use crate::cpython::Global;
use crate::runtime::Code;

/// After so many times that count, code is compiled whatever that costs.
const MOST_CONSIDERATIONS: u32 = 66;
/// The same for code that has had a third of all considerations since its first, as the heart of
/// a program would. A library's time is spread over many functions, so each pays off later.
const MOST_WHILE_DOMINANT: u32 = 13;
/// Reading Cranelift in takes about 4 MB and a few milliseconds. So until there have been so many
/// considerations in all, only brisk ones count.
const EARLY: u32 = 256;
/// The longest gap before a brisk one. That is 50 ns for each turn, as in a tight loop, which gains most.
const BRISK: Duration = Duration::from_micros(75);

static STARTED: Global<Cell<Option<Instant>>> = Global::new(Cell::new(None));
static CONSIDERATIONS: Global<Cell<u32>> = Global::new(Cell::new(0));

pub fn start_clock() {
    STARTED.set(Some(Instant::now()));
}

/// For tests and listings, which must not depend on the clock: all compiling is now affordable.
pub fn stop_clock() {
    STARTED.set(None);
}

/// One code object's claim to be compiled.
#[derive(Clone, Copy, PartialEq)]
pub struct Claim {
    /// How often it has been considered.
    times: u32,
    /// The count of all considerations at its first.
    since: u32,
    latest: Instant,
    /// How many of the times came briskly after the one before.
    brisk_times: u32,
}

impl Claim {
    pub fn new() -> Self {
        Self { times: 0, since: CONSIDERATIONS.get(), latest: Instant::now(), brisk_times: 0 }
    }

    /// Has the code considered once more, and says whether its time has come.
    pub fn press(&mut self, code: &Code) -> bool {
        CONSIDERATIONS.update(|count| count.saturating_add(1));
        let before = std::mem::replace(&mut self.latest, Instant::now());
        self.times += 1;
        self.brisk_times += u32::from(self.latest - before < BRISK);
        let is_dominant = CONSIDERATIONS.get() - self.since <= 3 * self.times;
        let most = if is_dominant { MOST_WHILE_DOMINANT } else { MOST_CONSIDERATIONS };
        let times = if CONSIDERATIONS.get() <= EARLY { self.brisk_times } else { self.times };
        times > most || can_afford(code)
    }
}

/// Compiling may take a fifth of the time, once the process has proved not to be a short one: by the
/// clock, or by how often hot code has been considered. The hottest code comes first and gains most,
/// so beyond `GENEROUS` it may take only a fiftieth.
fn can_afford(code: &Code) -> bool {
    const COST_OF_INSTRUCTION: Duration = Duration::from_micros(20);
    const WORTH_OF_CONSIDERATION: Duration = Duration::from_micros(600);
    const SHORT: Duration = Duration::from_millis(450);
    const GENEROUS: Duration = Duration::from_millis(250);
    let Some(elapsed) = STARTED.get().map(|started| started.elapsed()) else { return true };
    let age = elapsed.max(WORTH_OF_CONSIDERATION * CONSIDERATIONS.get());
    let cost = COST_OF_INSTRUCTION * code.parts.body.instructions.len() as u32;
    let allowance = (age.saturating_sub(SHORT) / 5).min(GENEROUS + age / 50);
    Duration::from_micros(counts::total("microseconds")) + cost <= allowance
}
