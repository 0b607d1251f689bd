//! Watching: looking at the operands of an operation that is about to run, for its feedback.

mod attributes;
mod calls;

use super::feedback::{Detail, Kinds, Seen, Signs, StaticClass};
use super::helpers;
use super::unit::Unit;
use crate::bytecode::{Comparison, Opcode};
use crate::cpython::services::is_lazy_import;
use crate::cpython::{
    Class, Dict, EntryHint, Float, Int, List, Object, Raised, Ref, Slot, Str, Tuple, host_type,
    name,
};
use crate::runtime::{
    Frame, Function, Generator, GeneratorKind, GeneratorState, Purpose, Register, Source,
};
use crate::vm::fast::attribute_site::Found;
use crate::vm::fast::{KnownInt, plain_item};
use crate::vm::program::{Action, Binary};
use crate::vm::{Operator, first_attempt, shortcuts};

pub fn watch(unit: &Unit, number: usize, frame: Frame, action: &Action) {
    let mut watcher = Watcher { frame, seen: Seen::default() };
    let is_plain = watcher.watch(action);
    unit.feedback.borrow_mut()[number].add(watcher.seen, !is_plain);
}

struct Watcher {
    frame: Frame,
    seen: Seen,
}

/// The methods that give a `bool` say whether native code could have done this run without a call.
impl Watcher {
    fn watch(&mut self, action: &Action) -> bool {
        use Action::*;
        let frame = self.frame;
        if let Some(to) = action.destination().filter(|to| self.is_variable(to.index())) {
            self.note_release(frame.slot(to));
        }
        match *action {
            Store { to, from } => {
                self.note_release(frame.slot(to));
                !frame.slot(from.register()).is_empty()
            }
            Clear { register: to }
            | LoadChecked { to, .. }
            | LoadCell { to, .. }
            | BuildTuple { to, .. }
            | BuildList { to, .. } => {
                if matches!(action, Clear { .. }) || self.is_variable(to.index()) {
                    self.note_release(frame.slot(to));
                }
                true
            }
            Swap { first, second } => {
                !frame.slot(first).is_empty() && !frame.slot(second).is_empty()
            }
            Stack { top, argument, .. } => self.on_stack(top, argument),
            Send { value, .. } => {
                self.operand(0, Source::kept(value.minus(1)));
                true
            }
            LoadGlobal { name, .. } => self.entry(Some(frame.globals()), name),
            LoadBuiltin { ref site, .. } => {
                frame.globals().lacks(site.name, &site.absence)
                    && self.entry(frame.builtins().exactly(), site.name)
            }
            Add { operands }
            | Subtract { operands }
            | Multiply { operands }
            | TrueDivide { operands }
            | FloorDivide { operands }
            | Remainder { operands }
            | Action::Binary { operands } => {
                let both = [self.operand(0, operands.left), self.operand(1, operands.right)];
                self.operator(action, both)
            }
            AddInt { operands }
            | SubtractInt { operands }
            | MultiplyInt { operands }
            | FloorDivideInt { operands }
            | RemainderInt { operands }
            | BinaryInt { operands } => {
                let self::Binary { left, right, .. } = operands;
                let both = [self.operand(0, left), self.known(right)];
                self.operator(action, both)
            }
            Compare { left, right, .. } | JumpIfCompare { left, right, .. } => {
                let both = [self.operand(0, left), self.operand(1, right)];
                self.operator(action, both)
            }
            JumpIfCompareInt { left, right, .. } => {
                let both = [self.operand(0, left), self.known(right)];
                self.operator(action, both)
            }
            Unary { operator, value, .. } => {
                let (value, (name, purpose)) = (self.operand(0, value), operator.method());
                if purpose == Purpose::Value {
                    self.special_method(&value, name, purpose);
                }
                true
            }
            JumpIfNone { value, .. } | LoadSlice { operands: [value, ..], .. } => {
                self.operand(0, value);
                true
            }
            Is { left, right, .. } | JumpIfIs { left, right, .. } => {
                drop((self.operand(0, left), self.operand(1, right)));
                true
            }
            Not { value, .. } | JumpIf { value, .. } | Yield { value, .. } => {
                let value = self.operand(0, value);
                if matches!(action, JumpIf { .. }) && value.type_of().decides_truth() {
                    self.special_method(&value, name!("__bool__"), Purpose::Truth);
                }
                helpers::truth(&value) != helpers::UNKNOWN
            }
            Contains { item, container, .. } | JumpIfContains { item, container, .. } => {
                let (container, item) = (self.operand(0, container), self.operand(1, item));
                if matches!(action, JumpIfContains { .. }) {
                    self.special_method(&container, name!("__contains__"), Purpose::Value);
                }
                container.plain_membership(&item).is_some()
            }
            LoadAttribute { owner, ref site, .. } => {
                let owner = self.operand(0, owner);
                self.load(&owner, site.name(), false)
            }
            LoadMethod { owner, ref site, .. } => {
                self.load(&frame.read(owner).owned(), site.name(), true)
            }
            StoreAttribute { owner, ref site, .. } => {
                let owner = self.operand(0, owner);
                self.store(&owner, site.name())
            }
            LoadItem { container, key, .. } => {
                let both = [self.operand(0, container), self.operand(1, key)];
                self.item(both)
            }
            LoadItemAt { container, key, .. } => {
                let both = [self.operand(0, container), self.known(key)];
                self.item(both)
            }
            StoreItem { container, key, .. } => {
                let (container, key) = (self.operand(0, container), self.operand(1, key));
                self.special_method(&container, name!("__setitem__"), Purpose::Value);
                let place = container.exactly().zip(Int::read(&key));
                let old = place.and_then(|(list, index)| List::place(list, index as usize));
                // SAFETY: the borrow ends at once.
                self.note_release_of(old.and_then(|old| unsafe { old.peek() }));
                shortcuts::item_or(&container, &key, &key).is_some()
            }
            Unpack { sequence, ref site } => {
                self.operand(0, sequence);
                let variables = site
                    .targets
                    .iter()
                    .filter(|to| to.index() < frame.code().variable_count() as u32);
                variables.for_each(|&to| self.note_release(frame.slot(to)));
                true
            }
            StoreCell { cell, .. } => {
                let contents = frame.slot(cell).get();
                let contents =
                    contents.as_deref().and_then(Object::exactly::<crate::cpython::CellObject>);
                // SAFETY: the borrow ends at once.
                self.note_release_of(contents.and_then(|cell| unsafe { cell.contents.peek() }));
                true
            }
            ForIter { iterator, .. } => {
                let iterator = self.operand(0, Source::kept(iterator));
                let class =
                    iterator.type_of().as_static().filter(|_| self.seen.kinds[0] == Kinds::OTHER);
                class.inspect(|&class| self.seen.detail = Detail::Class(StaticClass(class)));
                self.special_method(&iterator, name!("__next__"), Purpose::Item);
                true
            }
            LoadSuperAttribute { base, ref site } => {
                let [callable, start, receiver] =
                    [0, 1, 2].map(|at| frame.read(Source::kept(base.plus(at))).owned());
                let is_usual = site.is_method
                    && callable.is(host_type!(PySuper_Type))
                    && receiver.as_type().is_none();
                let found = is_usual.then(|| site.find(&start, &receiver).map_err(Raised::clear));
                let Some(Ok(Some(Found::Method(method, bound)))) = found else { return false };
                let (version, start, method) =
                    (receiver.type_of().version(), start.address(), method.address());
                self.seen.detail = Detail::Super { version, start, method };
                bound.is(&receiver)
            }
            Call { ref site, .. } => self.call(site),
            CallSpread { ref site, .. } => self.spread(site),
            EnterContext { protocol, manager } => {
                let manager = self.operand(0, Source::kept(manager));
                self.context(&manager, protocol.methods())
            }
            Return { .. } => !frame.host().has_attachments(),
            _ => true,
        }
    }

    fn on_stack(&mut self, top: Register, argument: u32) -> bool {
        let frame = self.frame;
        match frame.decode().opcode {
            Opcode::StoreGlobal => {
                let name = frame.code().name_at(argument);
                self.note_release_of(frame.globals().find(name).found());
                self.entry(Some(frame.globals()), name)
            }
            Opcode::MakeFunction => self.entry(Some(frame.globals()), name!("__builtins__")),
            Opcode::FormatValue => {
                self.operand(0, Source::kept(top.minus(1)));
                true
            }
            Opcode::BuildMap => (1..=argument)
                .all(|pair| helpers::is_plain_key(frame.read(Source::kept(top.minus(2 * pair))))),
            Opcode::GetYieldFromIter | Opcode::GetAwaitable => {
                let delegate = self.operand(0, Source::kept(top.minus(1)));
                Generator::of_kind(&delegate, GeneratorKind::Coroutine)
                    .is_none_or(|coroutine| coroutine.state.get() == GeneratorState::Created)
            }
            _ => true,
        }
    }

    fn is_variable(&self, index: u32) -> bool {
        (index as usize) < self.frame.code().variable_count()
    }

    fn note_release(&mut self, slot: &Slot) {
        // SAFETY: the borrow ends at once.
        self.note_release_of(unsafe { slot.peek() });
    }

    fn note_release_of(&mut self, value: Option<&Object>) {
        if value.is_some_and(|value| value.is_unique() && !kind_of(value).intersects(Kinds::NUMBER))
        {
            self.seen.signs |= Signs::FREES;
        }
    }

    /// It is owned, as learning about a class may run Python code.
    fn operand(&mut self, index: usize, source: Source) -> Ref {
        let value = self.frame.read(source);
        self.note_release_of(source.is_temporary().then_some(value));
        if let Some(kinds) = self.seen.kinds.get_mut(index) {
            *kinds = kind_of(value);
        }
        value.owned()
    }

    fn known(&mut self, int: KnownInt) -> Ref {
        self.seen.kinds[1] = Kinds::SMALL_INT;
        self.frame.code().constant(int.index).owned()
    }

    fn entry(&mut self, namespace: Option<&Dict>, name: &Str) -> bool {
        let hint = namespace.and_then(|dict| entry_of(dict.exactly()?, name));
        hint.map(|hint| self.seen.detail = Detail::Entry(hint)).is_some()
    }

    fn operator(&mut self, action: &Action, [left, right]: [Ref; 2]) -> bool {
        let operator = Operator::of(action);
        if Kinds::NUMBER.contains(self.seen.kinds[0] | self.seen.kinds[1]) {
            return true;
        } else if let Some((function, rest)) = first_attempt(operator, [&left, &right]) {
            self.special(&function, [&left, &right], Purpose::Operator(rest));
        }
        matches!(operator, Operator::Comparison(Comparison::Equal | Comparison::NotEqual))
            && left.plain_equality(&right).is_some()
    }

    fn item(&mut self, [container, key]: [Ref; 2]) -> bool {
        self.special_method(&container, name!("__getitem__"), Purpose::Value);
        let [container_kind, key_kind] = self.seen.kinds;
        container_kind.intersects(Kinds::LIST | Kinds::TUPLE) && key_kind == Kinds::SMALL_INT
            || plain_item(&container, &key).is_some()
    }
}

fn entry_of(dict: &Dict, name: &Str) -> Option<EntryHint> {
    let hint = EntryHint::new();
    dict.update_hint(name, &hint);
    dict.at_hint(name, &hint).is_some_and(|value| !is_lazy_import(value)).then_some(hint)
}

fn kind_of(value: &Object) -> Kinds {
    if let Some(int) = Int::read(value) {
        return if int.unsigned_abs() < 1 << 30 { Kinds::SMALL_INT } else { Kinds::WIDE_INT };
    }
    let kinds = [
        (Float::class(), Kinds::FLOAT),
        (host_type!(PyBool_Type), Kinds::BOOL),
        (crate::cpython::none().type_of(), Kinds::NONE),
        (Str::class(), Kinds::STR),
        (List::class(), Kinds::LIST),
        (Tuple::class(), Kinds::TUPLE),
        (Dict::class(), Kinds::DICT),
        (host_type!(PyRangeIter_Type), Kinds::RANGE_ITERATOR),
        (host_type!(PyListIter_Type), Kinds::LIST_ITERATOR),
        (host_type!(PyTupleIter_Type), Kinds::TUPLE_ITERATOR),
        (Function::class(), Kinds::FUNCTION),
        (Generator::class(), Kinds::GENERATOR),
        (GeneratorKind::Coroutine.class(), Kinds::COROUTINE),
    ];
    let other = if value.type_of().is_mutable() { Kinds::INSTANCE } else { Kinds::OTHER };
    kinds.iter().find(|(class, _)| value.type_of().is(class)).map_or(other, |found| found.1)
}
