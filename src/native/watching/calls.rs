//! What an operation calls, by name or as a special method.

use super::{Watcher, entry_of, kind_of};
use crate::cpython::{
    Class, Dict, HostFunction, KnownBuiltin, Method, Object, Ref, Set, Str, Tuple, Type, host_type,
    name,
};
use crate::native::feedback::{
    Callee, Consumer, Detail, Identity, Kinds, KnownFunction, Route, Signs, StaticClass, Target,
};
use crate::native::unit::Unit;
use crate::native::{helpers, purity};
use crate::runtime::{Function, Purpose};
use crate::vm::{CallSite, SpreadSite, is_foreign, special_method};

impl Watcher {
    pub(super) fn call(&mut self, site: &CallSite) -> bool {
        let (has_receiver, (callable, sources)) =
            (site.has_receiver(self.frame), site.callable_and_arguments(self.frame));
        let callable = self.frame.read(callable).owned();
        let count = Some(sources.len()).filter(|_| site.keywords().is_none());
        if let Some(function) = callable.exactly() {
            return self.function(has_receiver, Route::Direct, Some(function), count);
        } else if let Some(method) = callable.exactly::<Method>() {
            return self.function(has_receiver, Route::Bound, method.function.exactly(), None);
        } else if !is_foreign(&callable) {
            return match callable.as_type() {
                Some(class) => self.construction(has_receiver, class),
                None if !callable.type_of().is_mutable() => self.opaque(has_receiver, &callable),
                None => self.callable_object(has_receiver, callable.type_of()),
            };
        }
        let arguments: Vec<_> =
            (0..).zip(sources).map(|(at, &one)| self.operand(at, one)).collect();
        let (arguments, mut is_plain) = (Ref::borrow_all(&arguments), true);
        let target = if let Some((builtin, definition)) =
            builtin(&callable, count).zip(callable.definition())
        {
            is_plain = helpers::can_answer(builtin, arguments);
            Target::Builtin(builtin, definition)
        } else if let (Some(1), Some(definition)) = (count, callable.definition())
            && callable.is_function_of(c"math", &[c"sqrt"])
        {
            Target::SquareRoot(definition)
        } else if callable.is(host_type!(PyRange_Type))
            && matches!(count, Some(1..=3))
            && arguments.iter().all(|bound| kind_of(bound) == Kinds::SMALL_INT)
        {
            Target::Range
        } else if let Some((consumer, identity)) = consumer(&callable, count) {
            Target::Consumer(consumer, identity)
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

    /// The host's own functions are left out, as they are handed their arguments in another way.
    fn opaque(&mut self, has_receiver: bool, callable: &Object) -> bool {
        // A class has no version until something is looked up in it.
        let (class, method) = (callable.type_of(), callable.type_of().lookup(name!("__call__")));
        let is_opaque = method.is_some_and(|method| method.exactly::<Function>().is_none())
            && !class.is(HostFunction::class())
            && class.version() != 0;
        if is_opaque {
            self.seen.detail =
                Detail::Callee(Callee { has_receiver, target: Target::Opaque(class.version()) });
        }
        is_opaque
    }

    fn callable_object(&mut self, has_receiver: bool, class: &Type) -> bool {
        let function = class.lookup_exactly::<Function>(name!("__call__"));
        let Some(function) = function.filter(|_| class.version() != 0) else {
            return false;
        };
        let route = Route::Callable { version: class.version(), function: function.address() };
        self.function(has_receiver, route, Some(&function), None)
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

    pub(super) fn spread(&mut self, site: &SpreadSite) -> bool {
        let frame = self.frame;
        let Some(function) = frame.read(site.callable).exactly().map(Function::to_ref) else {
            return false;
        };
        let count = frame.read(site.sequence).exactly().map(|tuple: &Tuple| tuple.items().len());
        let is_empty = |keywords| frame.read(keywords).exactly().map(Dict::length) == Some(0);
        if count == Some(function.code().exact_arity()) && site.keywords.is_none_or(is_empty) {
            self.seen.signs |= Signs::FITS;
        }
        known_function(&function)
            .map(|known| self.seen.detail = Detail::Functions(vec![known]))
            .is_some()
    }

    /// The names are those of the methods that enter and exit.
    pub(super) fn context(&mut self, manager: &Object, names: [&Str; 2]) -> bool {
        let [Some(enter), Some(exit)] = names.map(|name| special_method(manager, name)) else {
            return false;
        };
        let version = manager.type_of().version();
        let route = Route::Context { version, enter: enter.address(), exit: exit.address() };
        self.function(false, route, Some(&*enter).filter(|_| version != 0), None)
    }

    pub(super) fn special_method(&mut self, owner: &Object, name: &Str, purpose: Purpose) {
        if let Some(function) = special_method(owner, name) {
            self.special(&function, [owner, owner], purpose);
        }
    }

    pub(super) fn special(
        &mut self,
        function: &Function,
        operands: [&Object; 2],
        purpose: Purpose,
    ) {
        let versions = operands.map(|operand| operand.type_of().version());
        let route = Route::Special { versions, function: function.address(), purpose };
        self.function(false, route, Some(function).filter(|_| !versions.contains(&0)), None);
    }

    /// `count` is that of the arguments, if they are all positional.
    pub(super) fn function(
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

/// The builtin that this is, if native code can carry it out for so many arguments.
fn builtin(callable: &Object, count: Option<usize>) -> Option<KnownBuiltin> {
    use KnownBuiltin::*;
    let candidates: &[_] = match count? {
        1 => &[Abs, Len, ListPop],
        2 => &[DictGet, DivMod, GetAttr, HasAttr, IsInstance, ListAppend, Max, Min],
        3 => &[DictGet, GetAttr],
        _ => &[],
    };
    candidates.iter().copied().find(|builtin| builtin.is(callable))
}

/// These do with a list what they would do with a generator of its items. `list` and `sorted` do not,
/// as their results would have other capacities.
fn consumer(callable: &Object, count: Option<usize>) -> Option<(Consumer, Identity)> {
    let is_builtin = |names| callable.is_function_of(c"builtins", names);
    let consumer = match count? {
        1 if is_builtin(&[c"any"]) => Consumer::Any,
        1 if is_builtin(&[c"all"]) => Consumer::All,
        1 if is_builtin(&[c"sum"]) => Consumer::Sum,
        1 if is_builtin(&[c"max", c"min"]) => Consumer::Comparing,
        1 if callable.is(Set::class()) || callable.is(host_type!(PyFrozenSet_Type)) => {
            Consumer::Comparing
        }
        1 if callable.is(Tuple::class()) => Consumer::Storing,
        2 if callable.is_method_of_str(&[c"join"]) => Consumer::Storing,
        _ => return None,
    };
    let class = || Some(Identity::Class(StaticClass(callable.as_type()?.as_static()?)));
    Some((consumer, callable.definition().map(Identity::Builtin).or_else(class)?))
}
