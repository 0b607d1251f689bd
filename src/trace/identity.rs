//! Whether an object is the one that was seen at its address before, so that one row is one object.
//!
//! Nothing is held between steps, and the host gives a dead object's address to the next of its
//! size. A weak reference settles the question. Lists, tuples and dicts allow none, so they are judged
//! by what held them at the last step. In doubt an object gets a new row.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::journal::{Journal, NO_FRAME, Row};
use super::room::make_room;
use super::view::{Key, Parts};
use super::words::name_of;
use crate::cpython::{Fallible, Int, Object, Str, Weak, exception};

/// What has a reference to an object.
#[derive(Clone, Copy)]
pub enum Holder {
    /// Something that outlasts the step, as the globals do.
    Lasting,
    /// The frame of this call.
    Frame(usize),
    /// The instruction that is about to run, and will give the reference up.
    Instruction,
    Object(Row),
}

/// What happened to the frames between two steps.
#[derive(Default)]
pub struct Gap {
    /// The calls that came to an end.
    pub ended: Vec<usize>,
    /// Whether one frame left and another came, with no step of their caller in between.
    pub is_between_callbacks: bool,
}

/// How an object has been held across a gap. One that has no hold may have died in it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hold {
    ByVariable,
    /// The host's code could have taken it out of there.
    ByObject,
}

struct Known {
    row: Row,
    /// The call that made it, for a function or a cell.
    maker: i32,
    weak: Option<Weak>,
    class: usize,
    last_seen: Option<usize>,
    /// A hash of its items.
    contents: u64,
    is_shared: bool,
}

#[derive(Default)]
pub struct Identities {
    by_address: FxHashMap<usize, Known>,
    /// Those that have been found at this step.
    references: Vec<(Holder, Row)>,
    holds: FxHashMap<Row, Hold>,
    is_between_callbacks: bool,
}

impl Identities {
    pub fn make_room(&mut self) -> Fallible {
        make_room!(self.by_address, self.references, self.holds);
        Ok(())
    }

    pub fn note_reference(&mut self, holder: Holder, row: Row) {
        self.references.push((holder, row));
    }

    /// Finds out which objects of the last step have been held ever since.
    pub fn cross(&mut self, gap: &Gap) {
        self.is_between_callbacks = gap.is_between_callbacks;
        self.holds.clear();
        let mut count = None;
        while count.replace(self.holds.len()) != Some(self.holds.len()) {
            for &(holder, row) in &self.references {
                match holder {
                    Holder::Instruction => {}
                    Holder::Frame(call) if gap.ended.contains(&call) => {}
                    Holder::Frame(_) | Holder::Lasting => {
                        self.holds.insert(row, Hold::ByVariable);
                    }
                    Holder::Object(outer) if self.holds.contains_key(&outer) => {
                        self.holds.entry(row).or_insert(Hold::ByObject);
                    }
                    Holder::Object(_) => {}
                }
            }
        }
        self.references.clear();
    }

    /// The row that an object has already been given at this step.
    pub fn row_at(&self, object: &Object, now: usize) -> Option<Row> {
        let known = self.by_address.get(&object.address())?;
        (known.last_seen == Some(now)).then_some(known.row)
    }

    /// Gives a new row to an object. `maker` is the call that has just made it, if that was seen.
    pub fn add(&mut self, object: &Object, maker: i32, journal: &mut Journal) -> Fallible {
        let weak = match Weak::new(object) {
            Ok(weak) => Some(weak),
            Err(raised) => raised.ignore(exception!(TypeError)).map(|()| None)?,
        };
        let (row, class) = (journal.new_row(), object.type_of().address());
        let new = Known { row, maker, weak, class, last_seen: None, contents: 0, is_shared: false };
        self.by_address.insert(object.address(), new);
        Ok(())
    }

    /// The row and the maker of an object that has come into sight at this step.
    pub fn recognise(
        &mut self,
        object: &Object,
        parts: &Parts,
        journal: &mut Journal,
    ) -> Fallible<(Row, i32)> {
        let (address, now, contents) = (object.address(), journal.now(), fingerprint(parts));
        let known = self.by_address.get(&address);
        if !known.is_some_and(|known| self.is_same(known, object, contents, now)) {
            self.add(object, NO_FRAME, journal)?;
        }
        let known = self.by_address.get_mut(&address).expect("it was known, or has been added");
        // One reference is its holder's, and one is the recorder's own.
        known.is_shared = object.reference_count() > 2;
        (known.last_seen, known.contents) = (Some(now), contents);
        Ok((known.row, known.maker))
    }

    fn is_same(&self, known: &Known, object: &Object, contents: u64, now: usize) -> bool {
        if let Some(weak) = &known.weak {
            return weak.get().is_some();
        }
        let (is_unchanged, was_in_sight) =
            (known.contents == contents, known.last_seen.is_some_and(|step| step + 1 == now));
        known.class == object.type_of().address()
            && match self.holds.get(&known.row) {
                // Any later cell at this address would have been seen being made too.
                _ if known.maker != NO_FRAME => true,
                Some(Hold::ByVariable) => true,
                Some(Hold::ByObject) => is_unchanged || known.is_shared,
                None => was_in_sight && is_unchanged && !self.is_between_callbacks,
            }
    }
}

/// Numbers and strings count by value, since their addresses are reused most of all.
fn fingerprint(parts: &Parts) -> u64 {
    let mut hasher = FxHasher::default();
    parts.omitted.hash(&mut hasher);
    let keys = parts.items.iter().filter_map(|(key, _)| match key {
        Key::Object(key) => Some(&**key),
        Key::Name(_) | Key::None => None,
    });
    for item in keys.chain(parts.items.iter().filter_map(|(_, item)| item.as_deref())) {
        let text = item.exactly::<Str>().map(|_| name_of(item));
        (item.address(), Int::read(item), text).hash(&mut hasher);
    }
    hasher.finish()
}
