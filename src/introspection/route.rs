//! The way that a call's arguments take to a function, through methods and partials.
//!
//! That way is a *route*, and each method or partial on it is a *layer*.
//! `funcvm._introspection.routes` finds the routes of any callable but a plain function or method.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::function::{AnyFunction, Kind, in_signature_order};
use crate::cpython::{
    Arguments, Class, Dict, DictTemplate, Fallible, Int, Object, Raised, Ref, Slot, Tuple, Visitor,
    exception, name, raise,
};
use crate::runtime::Parameters;

/// What a method or a partial adds to the arguments that pass through it.
pub struct Layer {
    /// How many of the caller's arguments stay in front: one for a `partialmethod`.
    passed: usize,
    /// `None` is a `Placeholder`, which the caller fills.
    arguments: Vec<Option<Ref>>,
    keywords: Option<Ref<Dict>>,
}

pub type Positional<T> = SmallVec<[T; 12]>;

impl Layer {
    pub fn method(receiver: &Object) -> Self {
        Self { passed: 0, arguments: vec![Some(receiver.owned())], keywords: None }
    }

    fn read(layer: &Object) -> Fallible<Self> {
        let holes = layer.attribute(name!("holes"))?;
        let values = layer.attribute(name!("args"))?.into_expected::<Tuple>()?;
        let arguments = values.items().iter().zip(0..).map(|(value, index)| {
            Ok((!holes.contains(&*Int::make(index)?)?).then(|| value.owned()))
        });
        Ok(Self {
            passed: layer.attribute(name!("passes_self"))?.is_true()?.into(),
            arguments: arguments.collect::<Fallible<_>>()?,
            keywords: layer.attribute(name!("keywords"))?.cast().map(Dict::to_ref),
        })
    }

    fn holes(&self) -> usize {
        self.arguments.iter().filter(|argument| argument.is_none()).count()
    }

    /// Puts this layer's positional arguments, as `own` presents them, among those `given`.
    fn arrange<'a, T: Copy>(
        &'a self,
        given: &[T],
        own: impl Fn(&'a Object) -> T,
    ) -> Fallible<Positional<T>> {
        let (front, rest) = given.split_at(self.passed.min(given.len()));
        let (mut all, mut unused) = (Positional::from_slice(front), rest.iter().copied());
        for argument in &self.arguments {
            let value = argument.as_deref().map(&own).or_else(|| unused.next());
            all.push(value.ok_or_else(|| self.refuse(rest.len()))?);
        }
        all.extend(unused);
        Ok(all)
    }

    #[cold]
    fn refuse(&self, given: usize) -> Raised {
        let (class, holes) = (["partial", "partialmethod"][self.passed], self.holes());
        raise!(
            TypeError,
            "missing positional arguments in '{class}' call; expected at least {holes}, got {given}"
        )
    }
}

/// What a route works out once for each `__code__` that its function has.
pub struct Shape {
    code: Ref,
    pub parameters: Parameters,
    /// The parameters that are left for the caller, in the order of the signature.
    pub open: Vec<(usize, Kind)>,
    pub template: DictTemplate,
}

impl Shape {
    /// Lends an empty slot for each parameter.
    #[inline(always)]
    pub fn with_slots<T>(&self, body: impl FnOnce(&[Slot]) -> T) -> T {
        const FEW: usize = 8;
        let (few, many): ([Slot; FEW], Vec<Slot>);
        body(match self.parameters.count() {
            count @ ..=FEW => {
                few = [const { Slot::empty() }; FEW];
                &few[..count]
            }
            count => {
                many = (0..count).map(|_| Slot::empty()).collect();
                &many
            }
        })
    }
}

pub struct Route {
    function: Ref,
    /// The outermost comes first.
    layers: Vec<Layer>,
    /// For the first positions in the function's call, whether a layer supplies the argument.
    supplied: Vec<bool>,
    /// The words for any mismatch, where they are not a function's.
    refusal: Option<Ref>,
    shape: RefCell<Option<Rc<Shape>>>,
}

impl Route {
    pub fn new(function: &Object, layers: Vec<Layer>) -> Fallible<Self> {
        if AnyFunction::new(function).is_none() {
            return Err(raise!(SystemError, "a route must end in a function"));
        }
        let mut supplied = vec![false; layers.iter().map(|one| one.passed + one.holes()).sum()];
        for layer in &layers {
            supplied = layer.arrange(&supplied, |_| true)?.into_vec();
        }
        let (function, shape) = (function.owned(), RefCell::default());
        Ok(Self { function, layers, supplied, refusal: None, shape })
    }

    /// From the Python class of the same name.
    pub fn read(route: &Object) -> Fallible<Self> {
        let layers = route.attribute(name!("layers"))?.into_expected::<Tuple>()?;
        let layers = layers.items().iter().map(|layer| Layer::read(layer));
        let function = route.attribute(name!("function"))?;
        Ok(Self {
            refusal: route.attribute(name!("refusal"))?.unless_none().map(Object::owned),
            ..Self::new(&function, layers.collect::<Fallible<_>>()?)?
        })
    }

    #[inline(always)]
    pub fn function(&self) -> AnyFunction<'_> {
        AnyFunction::new(&self.function).expect("a function cannot change its class")
    }

    #[inline(always)]
    pub fn shape(&self) -> Fallible<Rc<Shape>> {
        let known = self.shape.borrow().clone();
        match known {
            Some(shape) if self.function().has_code(&shape.code) => Ok(shape),
            _ => self.reshape(),
        }
    }

    #[cold]
    fn reshape(&self) -> Fallible<Rc<Shape>> {
        let code = self.function().code();
        let parameters = super::function::parameters_of(&code)?;
        let open: Vec<_> = in_signature_order(&parameters)
            .filter(|&(slot, _)| slot >= parameters.positional || !self.supplies(slot))
            .collect();
        let template = DictTemplate::new(open.iter().map(|&(slot, _)| parameters.names()[slot]))?;
        let shape = Rc::new(Shape { code, parameters, open, template });
        self.shape.replace(Some(shape.clone()));
        Ok(shape)
    }

    fn supplies(&self, position: usize) -> bool {
        self.supplied.get(position) == Some(&true)
    }

    /// Which of the caller's arguments reaches the function at `position`, unless a layer's does.
    pub fn origin(&self, position: usize) -> Option<usize> {
        (!self.supplies(position)).then(|| (0..position).filter(|&at| !self.supplies(at)).count())
    }

    /// The keywords of each partial on the way.
    pub fn keywords(&self) -> impl Iterator<Item = &Dict> {
        self.layers.iter().filter_map(|layer| layer.keywords.as_deref())
    }

    /// Gives `body` the arguments that the function would receive.
    #[inline(always)]
    pub fn deliver(
        &self,
        arguments: Arguments<'_>,
        mut body: impl FnMut(Arguments<'_>) -> Fallible,
    ) -> Fallible {
        if self.layers.is_empty() { body(arguments) } else { self.relay(arguments, &mut body) }
    }

    /// The positional arguments that the function would receive.
    pub fn arrange<'a>(&'a self, given: &[&'a Object]) -> Fallible<Positional<&'a Object>> {
        let mut values = Positional::from_slice(given);
        for layer in &self.layers {
            values = layer.arrange(&values, |value| value)?;
        }
        Ok(values)
    }

    /// How many positional arguments the layers themselves demand of the caller.
    pub fn gaps(&self) -> usize {
        self.layers.iter().rev().fold(0, |inner, layer| {
            let own = layer.arguments.len() - layer.holes();
            (layer.passed + layer.holes()).max(inner.saturating_sub(own))
        })
    }

    /// The first slot that no positional argument can reach, as a partial fills it by keyword.
    pub fn first_named(&self, parameters: &Parameters) -> Fallible<Option<usize>> {
        let mut first = parameters.positional;
        for keywords in self.keywords() {
            for slot in parameters.positional_only..parameters.positional {
                if keywords.get(parameters.names()[slot])?.is_some() {
                    first = first.min(slot);
                }
            }
        }
        Ok((first < parameters.positional).then_some(first))
    }

    #[inline(never)]
    fn relay(
        &self,
        arguments: Arguments<'_>,
        body: &mut dyn FnMut(Arguments<'_>) -> Fallible,
    ) -> Fallible {
        let mut values = self.arrange(arguments.positional())?;
        let mut merged: Option<Ref<Dict>> = None;
        for keywords in self.keywords().filter(|keywords| keywords.length() > 0) {
            let all = keywords.copy()?;
            match &merged {
                Some(outer) => all.update(outer)?,
                None => arguments.named().try_for_each(|(name, value)| all.set(name, value))?,
            }
            merged = Some(all);
        }
        if merged.is_some() {
            return Arguments::spread(&values, merged.as_deref(), body);
        }
        values.extend(arguments.named().map(|(_, value)| value));
        body(Arguments { values: &values, keywords: arguments.keywords })
    }

    /// Gives a mismatch the callable's own words, if it has any.
    pub fn reword(&self, raised: Raised) -> Raised {
        match &self.refusal {
            Some(words) => raised.reword(exception!(TypeError), || raise!(TypeError, "{words}")),
            None => raised,
        }
    }

    /// Binds a call, and gives `finish` the slots with only the caller's arguments in `*args`.
    #[inline(always)]
    pub fn bind<T>(
        &self,
        arguments: Arguments<'_>,
        finish: impl FnOnce(&Shape, &[Slot]) -> Fallible<T>,
    ) -> Fallible<T> {
        let shape = self.shape()?;
        shape.with_slots(
            #[inline(always)]
            |slots| {
                self.deliver(arguments, |given| {
                    let bound = shape.parameters.bind(&self.function(), given, slots);
                    bound.map_err(|raised| self.reword(raised))
                })?;
                if self.supplied.len() > shape.parameters.positional {
                    self.trim_collected(&shape.parameters, slots)?;
                }
                finish(&shape, slots)
            },
        )
    }

    pub fn trim_collected(&self, parameters: &Parameters, slots: &[Slot]) -> Fallible {
        let slot = slots.get(parameters.single()).filter(|_| parameters.collects_positional);
        if let Some((slot, Some(all))) = slot.map(|slot| (slot, slot.get())) {
            let all = all.expect::<Tuple>()?.items().iter().zip(parameters.positional..);
            let kept = all.filter(|&(_, at)| !self.supplies(at)).map(|(value, _)| *value);
            slot.set(Tuple::of(&kept.collect::<Positional<_>>())?.erase());
        }
        Ok(())
    }

    pub fn traverse(&self, visitor: &mut Visitor) {
        let arguments = self.layers.iter().flat_map(|layer| layer.arguments.iter().flatten());
        for held in arguments.chain([&self.function]).chain(&self.refusal) {
            visitor.visit(Some(&**held));
        }
        self.keywords().for_each(|keywords| visitor.visit(Some(keywords)));
    }
}
