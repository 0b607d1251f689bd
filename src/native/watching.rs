//! Watching: looking at the operands of an operation that is about to run, for its feedback.

use super::feedback::{
    Builtin, Callee, Detail, DictEntry, Inherited, Kinds, KnownFunction, Place, Route, Seen, Shape,
    Signs, StaticClass, Target,
};
use super::unit::Unit;
use super::{helpers, purity};
use crate::bytecode::Comparison;
use crate::cpython::services::is_lazy_import;
use crate::cpython::{
    Access, Attribute, Class, Dict, EntryHint, Float, Int, KnownBuiltin, List, Method, Module,
    Object, Raised, Ref, Slot, Storage, Str, Tuple, Type, host_type, name,
};
use crate::runtime::{Frame, Function, Generator, Purpose, Source};
use crate::vm::fast::attribute_site::{self, Found, prepare_to_find};
use crate::vm::fast::{KnownInt, plain_item};
use crate::vm::program::{Action, Binary};
use crate::vm::{CallSite, Operator, first_attempt, is_foreign};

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
            Unary { value, .. } => !self.operand(0, value).type_of().is_mutable(),
            JumpIfNone { value, .. } => {
                self.operand(0, value);
                true
            }
            Is { left, right, .. } | JumpIfIs { left, right, .. } => {
                drop((self.operand(0, left), self.operand(1, right)));
                true
            }
            Not { value, .. } | JumpIf { value, .. } => {
                helpers::truth(&self.operand(0, value)) != helpers::UNKNOWN
            }
            Contains { item, container, .. } | JumpIfContains { item, container, .. } => {
                self.operand(0, container).plain_membership(&self.operand(1, item)).is_some()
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
                let place = container.exactly().zip(Int::read(&key));
                let old = place.and_then(|(list, index)| List::place(list, index as usize));
                // SAFETY: the borrow ends at once.
                self.note_release_of(old.and_then(|old| unsafe { old.peek() }));
                true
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
                true
            }
            LoadSlice { operands: [container, ..], .. } => {
                !self.operand(0, container).type_of().is_mutable()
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
            CallSpread { ref site, .. } => {
                let function = frame.read(site.callable).exactly().map(Function::to_ref);
                let known = function.as_deref().and_then(known_function);
                known.map(|known| self.seen.detail = Detail::Functions(vec![known])).is_some()
            }
            Return { .. } => !frame.host().has_attachments(),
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
        let class = container.type_of();
        if class.is_mutable()
            && let Some(function) = class.lookup_exactly(name!("__getitem__"))
        {
            self.special(&function, [&container, &container], Purpose::Value);
        }
        let [container_kind, key_kind] = self.seen.kinds;
        container_kind.intersects(Kinds::LIST | Kinds::TUPLE) && key_kind == Kinds::SMALL_INT
            || plain_item(&container, &key).is_some()
    }

    fn special(&mut self, function: &Function, operands: [&Object; 2], purpose: Purpose) {
        let versions = operands.map(|operand| operand.type_of().version());
        let route = Route::Special { versions, function: function.address(), purpose };
        self.function(false, route, Some(function).filter(|_| !versions.contains(&0)), None);
    }

    /// `count` is that of the arguments, if they are all positional.
    fn function(
        &mut self,
        has_receiver: bool,
        route: Route,
        function: Option<&Function>,
        count: Option<usize>,
    ) -> bool {
        let Some(function) = function else { return false };
        let is_exact = count == Some(function.code().exact_arity());
        let Some(function) = known_function(function) else { return true };
        let target = Target::Functions { route, all: vec![function], are_exact: is_exact };
        self.seen.detail = Detail::Callee(Callee { has_receiver, target });
        true
    }

    fn load(&mut self, owner: &Object, name: &Str, is_method: bool) -> bool {
        let (attribute, class) = (prepare_to_find(owner, name), owner.type_of());
        let version = class.version();
        if let (Access::Property, Some(property)) = (attribute.reading, attribute.in_class) {
            let getter = property.property_getter().and_then(Object::exactly).map(Function::to_ref);
            let route = Route::Property { version, property: property.address() };
            self.function(
                false,
                route,
                getter.as_deref().filter(|_| !attribute.has_fallback),
                None,
            );
            return false;
        }
        self.seen.signs |= match attribute_site::find(owner, name, &attribute, &mut 0).found() {
            None if attribute.is_real_class => Signs::UNBOUND,
            Some(Found::Value(_)) => Signs::UNBOUND,
            Some(Found::Method(_, receiver)) if is_method && receiver.is(owner) => {
                Signs::BOUND_TO_OWNER
            }
            Some(Found::Method(..)) if is_method => Signs::BOUND_TO_CLASS,
            _ => return false,
        };
        let place = place_of(owner, name, &attribute).unwrap_or(Place::Elsewhere);
        self.seen.detail = Detail::Shapes(vec![Shape { version, place }]);
        true
    }

    fn store(&mut self, owner: &Object, name: &Str) -> bool {
        let (attribute, class) = (prepare_to_find(owner, name), owner.type_of());
        let (place, old) = match (attribute.writing, attribute.storage) {
            (Access::Slot, Storage::Slot(member)) => {
                // SAFETY: the borrow ends before any Python code runs.
                (Place::Slot { offset: member.offset }, unsafe { member.of(owner).peek() })
            }
            (Access::Instance | Access::Method, Storage::Values { index })
                if attribute.favours_instance() && owner.has_values_to_itself() =>
            {
                (Place::Value { values: class.values(), index }, owner.value_at(index))
            }
            _ => return false,
        };
        self.note_release_of(old);
        self.seen.signs |= if old.is_some() { Signs::REPLACES } else { Signs::INSERTS };
        self.seen.detail = Detail::Shapes(vec![Shape { version: class.version(), place }]);
        true
    }

    fn call(&mut self, site: &CallSite) -> bool {
        let (has_receiver, (callable, sources)) =
            (site.has_receiver(self.frame), site.callable_and_arguments(self.frame));
        let callable = self.frame.read(callable).owned();
        let count = Some(sources.len()).filter(|_| site.keywords().is_none());
        if let Some(function) = callable.exactly() {
            return self.function(has_receiver, Route::Direct, Some(function), count);
        } else if let Some(method) = callable.exactly::<Method>() {
            return self.function(has_receiver, Route::Bound, method.function.exactly(), None);
        } else if !is_foreign(&callable) {
            return callable.as_type().is_some_and(|class| self.construction(has_receiver, class));
        }
        let arguments: Vec<_> =
            (0..).zip(sources).map(|(at, &one)| self.operand(at, one)).collect();
        let (arguments, mut is_plain) = (Ref::borrow_all(&arguments), true);
        let target = if let Some((builtin, definition)) =
            builtin(&callable, count).zip(callable.definition())
        {
            is_plain = helpers::can_answer(builtin, arguments);
            Target::Builtin(builtin, definition)
        } else if callable.is(Type::class()) && count == Some(1) {
            Target::TypeOf
        } else if let Some((identity, classes)) =
            count.and_then(|_| purity::of(&callable, arguments))
        {
            Target::Pure(identity, classes)
        } else {
            Target::Foreign(callable.type_of().as_static().map(StaticClass))
        };
        self.seen.detail = Detail::Callee(Callee { has_receiver, target });
        is_plain
    }

    fn construction(&mut self, has_receiver: bool, class: &Type) -> bool {
        let function = class
            .is_plainly_constructed()
            .then(|| class.lookup_exactly::<Function>(name!("__init__")));
        // A class has no version until something is looked up in it.
        class.type_of().attribute_named(name!("__call__"));
        let versions = [class.type_of().version(), class.version()];
        let Some(function) = function.flatten().filter(|_| !versions.contains(&0)) else {
            return false;
        };
        let route = Route::Construction { versions, function: function.address() };
        self.function(has_receiver, route, Some(&function), None)
    }
}

/// `None` for one whose code has not run yet.
fn known_function(function: &Function) -> Option<KnownFunction> {
    let code = function.code();
    let (parameters, defaults) = (&code.parameters, function.keyword_defaults.get());
    let keyword_only = &parameters.names()[parameters.positional..parameters.single()];
    let entry = |name: &&Object| entry_of(defaults.as_deref()?.exactly()?, name.exactly()?);
    Some(KnownFunction {
        unit: Unit::of_callee(&code)?.weak(),
        identity: code.identity,
        default_count: function.defaults.get().map_or(0, |all| all.items().len()),
        keyword_defaults: keyword_only.iter().map(entry).collect(),
    })
}

fn builtin(callable: &Object, count: Option<usize>) -> Option<Builtin> {
    use KnownBuiltin::*;
    Some(match count? {
        1 if Abs.is(callable) => Builtin::Abs,
        1 if Len.is(callable) => Builtin::Len,
        1 if callable.is_function_of(c"math", &[c"sqrt"]) => Builtin::SquareRoot,
        2 if ListAppend.is(callable) => Builtin::Append,
        2 if HasAttr.is(callable) => Builtin::HasAttr,
        2 if IsInstance.is(callable) => Builtin::IsInstance,
        2 if Max.is(callable) => Builtin::Max,
        2 if Min.is(callable) => Builtin::Min,
        2 | 3 if DictGet.is(callable) => Builtin::DictGet,
        2 | 3 if GetAttr.is(callable) => Builtin::GetAttr,
        _ => return None,
    })
}

fn entry_of(dict: &Dict, name: &Str) -> Option<EntryHint> {
    let hint = EntryHint::new();
    dict.update_hint(name, &hint);
    dict.at_hint(name, &hint).is_some_and(|value| !is_lazy_import(value)).then_some(hint)
}

/// For an attribute that has been found without any Python code.
fn place_of(owner: &Object, name: &Str, attribute: &Attribute) -> Option<Place> {
    let (class, storage) = (owner.type_of(), attribute.storage);
    let has_values = matches!(storage, Storage::Values { .. } | Storage::NotInValues { .. });
    let values = has_values.then(|| class.values());
    Some(match (attribute.reading, storage) {
        _ if attribute.is_real_class => Place::OwnClass,
        (Access::Slot, Storage::Slot(member)) => Place::Slot { offset: member.offset },
        (Access::Module, _) => Place::InModule(entry_of(owner.exactly::<Module>()?.dict()?, name)?),
        (Access::Class, _) => {
            let found = owner.as_type()?.known_attribute(name)?.in_class?;
            Place::InClass { version: owner.as_type()?.version(), found: inherited(found, false)? }
        }
        _ if owner.lacks_attribute(storage) => {
            let keys = if let Storage::NotInValues { key_count } = storage {
                Some((values?, key_count))
            } else {
                None
            };
            Place::Inherited {
                found: inherited(attribute.in_class?, attribute.reading == Access::Method)?,
                keys,
            }
        }
        _ if !attribute.favours_instance() => return None,
        (_, Storage::Values { index }) if owner.value_at(index).is_some() => {
            Place::Value { values: values?, index }
        }
        _ => {
            let dict = owner.own_dict(storage)?.exactly::<Dict>()?;
            let mut index = 0;
            dict.find_by_guess(name, &mut index).found()?;
            let entry = match owner.shares_keys_with(dict) {
                true => DictEntry::Shared(index.try_into().ok()?),
                false => DictEntry::InTable(entry_of(dict, name)?),
            };
            Place::InDict { dict: Object::spot_of_dict(storage), values, entry }
        }
    })
}

fn inherited(found: &Object, is_method: bool) -> Option<Inherited> {
    let address = found.address();
    Some(match found.class_method_function() {
        _ if is_method => Inherited::Method(address),
        Some(function) => {
            function.exactly::<Function>().map(|_| Inherited::ClassMethod(address))?
        }
        None if found.static_method_function().is_some() => Inherited::StaticMethod(address),
        None => Inherited::Value { value: address, is_fixed: !found.may_change_class() },
    })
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
        (Generator::class(), Kinds::GENERATOR),
    ];
    kinds.iter().find(|(class, _)| value.type_of().is(class)).map_or(Kinds::OTHER, |found| found.1)
}
