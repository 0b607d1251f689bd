//! The record of a run: rows of numbers, and how each step changed them.
//!
//! All that the page shows is a row. A value in a row is a `Token`. A step is its frame's number,
//! its instruction and the depth of the call stack, followed by a splice for each row that changed:
//! `row, start, how many go, how many come, those that come`.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::room::make_room;
use crate::cpython::{Fallible, plain_struct};

/// 0 for no value, the number of an object's row, or `-1 - i` for text `i`.
pub type Token = i32;
pub type Row = i32;

pub const EMPTY: Token = 0;
/// Stands for a frame's number where there is no frame.
pub const NO_FRAME: i32 = -1;

/// The numbers of the running frames, the outermost first.
pub const CALL_STACK: Row = 0;
/// The global namespaces of those frames.
pub const GLOBALS: Row = 1;
/// Generators that may be suspended where no variable leads to them.
pub const GENERATORS: Row = 2;

/// What happened during the steps. Each entry starts with the number of its step.
#[derive(Default)]
pub struct Events {
    /// What was stored, returned or yielded.
    pub values: Vec<(usize, Token)>,
    /// How many pieces of output there are so far.
    pub output: Vec<(usize, usize)>,
    /// A call whose arguments did not fit.
    pub refusals: Vec<(usize, Binding, Vec<Rejection>)>,
}
plain_struct!(Events { values, output, refusals });

/// The function's name, and for each parameter its name, kind, value, source and index there.
pub type Binding = (Token, Vec<(Token, Token, Token, Token, Option<usize>)>);
/// An argument that no parameter takes: its keyword, value, the reason, and its position.
pub type Rejection = (Option<String>, Token, String, Option<usize>);

pub struct Journal {
    pub texts: IndexSet<String, FxBuildHasher>,
    pub steps: Vec<Vec<i32>>,
    pub events: Events,
    /// Roughly how many bytes all this takes in a page.
    pub size: usize,
    rows: Vec<Vec<i32>>,
    numbers: FxHashMap<i64, Token>,
}

impl Journal {
    pub fn new() -> Self {
        Self {
            texts: IndexSet::default(),
            steps: Vec::new(),
            events: Events::default(),
            size: 0,
            numbers: FxHashMap::default(),
            rows: vec![Vec::new(); GENERATORS as usize + 1],
        }
    }

    pub fn make_room(&mut self) -> Fallible {
        let Events { values, output, refusals } = &mut self.events;
        make_room!(values, output, refusals);
        make_room!(self.texts, self.steps, self.rows, self.numbers);
        Ok(())
    }

    /// The number of the step that is under way.
    pub fn now(&self) -> usize {
        self.steps.len().saturating_sub(1)
    }

    pub fn text(&mut self, text: &str) -> Token {
        let index = self.texts.get_index_of(text).unwrap_or_else(|| {
            self.size += text.len() + 3;
            self.texts.insert_full(text.to_owned()).0
        });
        -1 - index as Token
    }

    /// The commonest kind of text, which is found without being written out.
    pub fn number(&mut self, number: i64) -> Token {
        self.numbers.get(&number).copied().unwrap_or_else(|| {
            let token = self.text(&number.to_string());
            self.numbers.insert(number, token);
            token
        })
    }

    pub fn new_row(&mut self) -> Row {
        self.rows.push(Vec::new());
        self.rows.len() as Row - 1
    }

    pub fn start_step(&mut self, frame: i32, instruction: u32, depth: usize) {
        self.size += 30;
        self.steps.push(vec![frame, instruction as i32, depth as i32]);
    }

    /// Gives a row its contents at this step.
    pub fn write(&mut self, row: Row, new: Vec<i32>) {
        let old = &mut self.rows[row as usize];
        let Some(step) = self.steps.last_mut().filter(|_| *old != new) else { return };
        let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let from_end = old[start..].iter().rev().zip(new[start..].iter().rev());
        let kept = from_end.take_while(|(old, new)| old == new).count();
        let added = &new[start..new.len() - kept];
        step.extend([row, start as i32, (old.len() - kept - start) as i32, added.len() as i32]);
        step.extend(added);
        self.size += 12 + 6 * added.len();
        *old = new;
    }
}
