//! Adding nodes to the open block.

use super::Builder;
use crate::cpython::spots::{self, Path, Spot};
use crate::cpython::{Attention, Object, Type as Class};
use crate::native::helpers::{Helper, UNKNOWN};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::vm::gates::Context;

/// The label of a constant that the code keeps alive, so that the builder may look at it.
pub const CONSTANT: &str = "constant";

impl Builder {
    pub(super) fn add(&mut self, kind: Kind, result: Type, operands: &[Value]) -> Value {
        if matches!(kind, Kind::Store(_) | Kind::Overwrite(_)) {
            self.note_effect();
        }
        let value = self.graph.add(kind, result, operands, None);
        let block = self.block.expect("a block is open");
        self.graph[block].body.push(value);
        value
    }

    /// From now on, what has been inlined cannot be done again without a difference.
    pub(super) fn note_effect(&mut self) {
        self.state.has_effects = true;
        self.effect_count += 1;
    }

    /// Adds a node that may go back to the start of the current operation.
    pub(super) fn add_guarded(&mut self, kind: Kind, result: Type, operands: &[Value]) -> Value {
        let (exit, value) = (self.exit(), self.add(kind, result, operands));
        self.graph[value].exit = Some(exit);
        value
    }

    pub(super) fn constant(&mut self, result: Type, bits: i64, label: &'static str) -> Value {
        self.graph.add(Kind::Constant(bits, label), result, &[], None)
    }

    pub(super) fn word(&mut self, bits: i64) -> Value {
        self.constant(Type::Word, bits, "")
    }

    pub(super) fn int(&mut self, int: i64) -> Value {
        self.constant(Type::Int, int, "")
    }

    pub(super) fn float(&mut self, float: f64) -> Value {
        self.constant(Type::Float, float.to_bits() as i64, "")
    }

    pub(super) fn address(&mut self, address: usize, label: &'static str) -> Value {
        self.constant(Type::Word, address as i64, label)
    }

    pub(super) fn object_at(&mut self, address: usize, label: &'static str) -> Value {
        self.constant(Type::Object, address as i64, label)
    }

    /// The constant of the code that a value is, if it is one.
    pub(super) fn constant_object(&self, value: Value) -> Option<&'static Object> {
        let Kind::Constant(address, CONSTANT) = self.graph[value].kind else { return None };
        // SAFETY: see `CONSTANT`.
        Some(unsafe { &*(address as *const Object) })
    }

    pub(super) fn load(&mut self, base: Value, spot: Spot) -> Value {
        self.add(Kind::Load(spot), Type::Word, &[base])
    }

    pub(super) fn load_object(&mut self, base: Value, spot: Spot) -> Value {
        self.add(Kind::Load(spot), Type::Object, &[base])
    }

    /// Loads an object that must be there.
    pub(super) fn load_present(&mut self, base: Value, spot: Spot) -> Value {
        let object = self.load_object(base, spot);
        self.guard_present(object)
    }

    pub(super) fn store(&mut self, base: Value, spot: Spot, value: Value) {
        self.add(Kind::Store(spot), Type::Nothing, &[base, value]);
    }

    pub(super) fn store_word(&mut self, base: Value, spot: Spot, bits: i64) {
        let word = self.word(bits);
        self.store(base, spot, word);
    }

    /// Adds to a count in memory.
    pub(super) fn increase(&mut self, base: Value, spot: Spot, by: i64) {
        let old = self.load(base, spot);
        let new = self.compute_with(Computation::Add, old, by);
        self.store(base, spot, new);
    }

    pub(super) fn compute(&mut self, how: Computation, left: Value, right: Value) -> Value {
        self.add(Kind::Compute(how), self.graph[left].result, &[left, right])
    }

    pub(super) fn compute_with(&mut self, how: Computation, left: Value, right: i64) -> Value {
        let right = self.word(right);
        self.compute(how, left, right)
    }

    pub(super) fn relate(&mut self, relation: Relation, left: Value, right: Value) -> Value {
        self.add(Kind::Compare(relation), Type::Truth, &[left, right])
    }

    pub(super) fn relate_to(&mut self, relation: Relation, left: Value, right: i64) -> Value {
        let right = self.word(right);
        self.relate(relation, left, right)
    }

    pub(super) fn is_address(
        &mut self,
        value: Value,
        address: usize,
        label: &'static str,
    ) -> Value {
        let address = self.address(address, label);
        self.relate(Relation::Equal, value, address)
    }

    pub(super) fn differs(&mut self, value: Value, address: usize, label: &'static str) -> Value {
        let address = self.address(address, label);
        self.relate(Relation::NotEqual, value, address)
    }

    /// An array of the objects and its length, for a helper.
    pub(super) fn line_up(&mut self, objects: &[Value]) -> [Value; 2] {
        let count = self.word(objects.len() as i64);
        [self.add(Kind::LineUp, Type::Word, objects), count]
    }

    pub(super) fn select(&mut self, truth: Value, then: Value, otherwise: Value) -> Value {
        self.add(Kind::Select, self.graph[then].result, &[truth, then, otherwise])
    }

    pub(super) fn call(&mut self, helper: Helper, result: Type, arguments: &[Value]) -> Value {
        self.add(Kind::Call(helper), result, arguments)
    }

    /// Calls a helper that gives an object, or else null for the loop to see to.
    pub(super) fn call_for_object(&mut self, helper: Helper, arguments: &[Value]) -> Value {
        let object = self.call(helper, Type::Object, arguments);
        self.guard_present(object)
    }

    /// Calls a helper that gives a number, or else `UNKNOWN`.
    pub(super) fn call_for_int(&mut self, helper: Helper, arguments: &[Value]) -> Value {
        let answer = self.call(helper, Type::Int, arguments);
        self.guard_that(Relation::NotEqual, answer, UNKNOWN);
        answer
    }

    pub(super) fn call_for_truth(&mut self, helper: Helper, arguments: &[Value]) -> Value {
        let answer = self.call_for_int(helper, arguments);
        self.relate_to(Relation::NotEqual, answer, 0)
    }

    pub(super) fn guard(&mut self, truth: Value) {
        self.add_guarded(Kind::Guard, Type::Nothing, &[truth]);
    }

    pub(super) fn guard_that(&mut self, relation: Relation, left: Value, right: i64) {
        let truth = self.relate_to(relation, left, right);
        self.guard(truth);
    }

    pub(super) fn guard_present(&mut self, value: Value) -> Value {
        self.guard_that(Relation::NotEqual, value, 0);
        value
    }

    pub(super) fn guard_field(&mut self, base: Value, spot: Spot, bits: i64) {
        let field = self.load(base, spot);
        self.guard_that(Relation::Equal, field, bits);
    }

    /// For a field whose value differs from run to run, and so is shown by its name.
    pub(super) fn guard_address(&mut self, base: Value, spot: Spot, address: usize) {
        let field = self.load(base, spot);
        let truth = self.is_address(field, address, spot.name);
        self.guard(truth);
    }

    pub(super) fn class_of(&mut self, object: Value) -> Value {
        self.load_object(object, spots::CLASS)
    }

    pub(super) fn has_class(&mut self, object: Value, class: &'static Class) -> Value {
        let own = self.class_of(object);
        self.is_address(own, class.address(), class.static_name())
    }

    pub(super) fn guard_class(&mut self, object: Value, class: &'static Class) {
        let truth = self.has_class(object, class);
        self.guard(truth);
    }

    pub(super) fn guard_version(&mut self, object: Value, version: u32) {
        let class = self.class_of(object);
        self.guard_address(class, spots::VERSION, version as usize);
    }

    pub(super) fn has_any_version(&mut self, object: Value, versions: &[u32]) -> Value {
        let class = self.class_of(object);
        let own = self.load(class, spots::VERSION);
        let first = self.is_address(own, versions[0] as usize, "version");
        versions.iter().filter(|&&version| version != versions[0]).fold(first, |any, &version| {
            let is_this = self.is_address(own, version as usize, "version");
            self.compute(Computation::Or, any, is_this)
        })
    }

    pub(super) fn guard_immutable(&mut self, class: Value) {
        let flags = self.load(class, spots::FLAGS);
        let flag = self.compute_with(Computation::And, flags, spots::IMMUTABLE.into());
        self.guard_present(flag);
    }

    /// The current operation, for a helper.
    pub(super) fn cursor(&mut self) -> Value {
        self.address(std::ptr::from_ref(self.top().operation()).addr(), "operation")
    }

    pub(super) fn thread(&mut self) -> Value {
        self.load(self.context, Context::THREAD)
    }

    /// What has the last field of a path from the thread, and that field.
    pub(super) fn follow(&mut self, path: Path) -> (Value, Spot) {
        let (thread, (&last, way)) =
            (self.thread(), path.split_last().expect("a path leads somewhere"));
        (way.iter().fold(thread, |base, &spot| self.load(base, spot)), last)
    }

    /// Leaves to the loop a poll that has work to do, and any tool that has come.
    pub(super) fn guard_quiet(&mut self) {
        let is_quiet = self.attention(Relation::Equal);
        self.guard(is_quiet);
    }

    /// Compares the thread's attention with that which wants nothing.
    pub(super) fn attention(&mut self, relation: Relation) -> Value {
        let (owner, spot) = self.follow(spots::EVAL_BREAKER);
        let mut attention = self.load(owner, spot);
        if let Some(path) = spots::TOOLS {
            let (owner, spot) = self.follow(path);
            let tools = self.load(owner, spot);
            let tools = self.compute_with(Computation::ShiftLeft, tools, 8);
            attention = self.compute(Computation::Or, attention, tools);
        }
        let quiet = match Attention::quiet_address() {
            Some(address) => {
                let address = self.address(address, "quiet");
                self.load(address, Spot::new("attention", 0, 4))
            }
            None => self.word(0),
        };
        self.relate(relation, attention, quiet)
    }
}
