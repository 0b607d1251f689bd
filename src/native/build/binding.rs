//! Binding the parameters of a known callee, now and for all its calls.

use super::state::{Held, Hold};
use super::{Builder, Built, Refusal, require};
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::spots::{SIZE, TUPLE_ITEM};
use crate::cpython::{Class, Object, Str};
use crate::native::feedback::KnownFunction;
use crate::native::ir::Value;
use crate::native::unit::Unit;
use crate::runtime::{Function, spots as ours};
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Held>,
    pub named: Vec<(&'static Object, Held)>,
}

/// A call whose callee has been proved.
pub struct Bound {
    pub unit: Rc<Unit>,
    pub function: Held,
    pub code: Value,
    /// For the parameters that take one argument each.
    pub parameters: Vec<Held>,
    /// For `*args` and `**kwargs`.
    pub collected: Arguments,
    /// An idle frame of its code, if the guard for that has been made.
    pub frame: Option<Value>,
}

impl Bound {
    /// Whether the parameters are all that a new frame needs.
    pub fn fits_a_frame(&self) -> bool {
        let parameters = &self.unit.code().parameters;
        parameters.count() == parameters.single()
    }
}

impl Builder {
    pub(super) fn code_of(&mut self, function: Held) -> Built<(Value, Value)> {
        let Held::Object(function, _) = function else { return Err(Refusal) };
        self.guard_class(function, Function::class());
        Ok((function, self.load_object(function, ours::CODE)))
    }

    pub(super) fn has_identity(&mut self, function: Held, known: &KnownFunction) -> Built<Value> {
        let (_, code) = self.code_of(function)?;
        let identity = self.load(code, ours::IDENTITY);
        Ok(self.is_address(identity, known.identity as usize, "identity"))
    }

    /// Refuses a call that would fail, so that the loop words the error.
    pub(super) fn bind(
        &mut self,
        function: Held,
        known: &KnownFunction,
        mut arguments: Arguments,
    ) -> Built<Bound> {
        let unit = known
            .unit
            .upgrade()
            .filter(|unit| unit.code().is_alive() && unit.code().has_flag(OPTIMIZED));
        let (unit, (object, code)) = (unit.ok_or(Refusal)?, self.code_of(function)?);
        self.guard_address(code, ours::IDENTITY, known.identity as usize);
        let wanted = &unit.code().parameters;
        let surplus =
            arguments.positional.split_off(arguments.positional.len().min(wanted.positional));
        let mut collected = Arguments { positional: surplus, named: Vec::new() };
        let mut given: Vec<_> = arguments.positional.into_iter().map(Some).collect();
        given.resize(wanted.single(), None);
        for (name, value) in arguments.named {
            let name =
                name.exactly::<Str>().filter(|name| name.is_interned()).ok_or(Refusal)?.as_object();
            let is_meant = |&index: &usize| wanted.names()[index].is(name);
            match (wanted.positional_only..wanted.single()).find(is_meant) {
                Some(index) if given[index].is_none() => given[index] = Some(value),
                None if wanted.collects_keywords
                    && collected.named.iter().all(|other| !other.0.is(name)) =>
                {
                    collected.named.push((name, value))
                }
                _ => return Err(Refusal),
            }
        }
        require(collected.positional.is_empty() || wanted.collects_positional)?;
        let mut parameters = Vec::new();
        for (index, value) in given.into_iter().enumerate() {
            parameters.push(match value {
                Some(value) => value,
                None => Held::Object(self.default(object, known, &unit, index)?, Hold::Lasting),
            });
        }
        Ok(Bound { unit, function, code, parameters, collected, frame: None })
    }

    fn default(
        &mut self,
        function: Value,
        known: &KnownFunction,
        unit: &Unit,
        index: usize,
    ) -> Built<Value> {
        let parameters = &unit.code().parameters;
        if let Some(index_among_keywords) = index.checked_sub(parameters.positional) {
            let hint = known.keyword_defaults[index_among_keywords].as_ref().ok_or(Refusal)?;
            let defaults = self.load_present(function, ours::KEYWORD_DEFAULTS);
            return Ok(self.at_hint(
                defaults,
                parameters.names()[index].exactly().ok_or(Refusal)?,
                hint,
            ));
        }
        let place =
            (index + known.default_count).checked_sub(parameters.positional).ok_or(Refusal)?;
        let defaults = self.load_present(function, ours::DEFAULTS);
        self.guard_field(defaults, SIZE, known.default_count as i64);
        Ok(self.load_object(defaults, TUPLE_ITEM.plus(place)))
    }
}
