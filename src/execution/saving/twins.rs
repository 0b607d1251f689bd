//! What becomes of the events of a [walk](super::walk): copies, or stand-ins for a pickler.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use super::walk::{Guide, Standing, Walk, address, identity};
use crate::cpython::{
    Class, Dict, Fallible, Head, Instance, List, Object, Ref, Set, Tuple, Visitor, allocate, name,
    raise, within_memory,
};
use crate::runtime::own_class;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    List,
    Dict,
    Set,
    Tuple,
    FrozenSet,
    /// An object that is nothing but its class and its `__dict__`.
    Instance,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// The twin is made: empty if it can be filled, or else of the parts.
    Make(Shape),
    Fill(Shape),
    /// The twin is the result of calling the first part with the others.
    Call,
    /// The twin is the one part, as it is.
    Adopt,
    /// A call whose result is not wanted.
    Step,
}

/// One thing to do for a node. The parts are originals, for which their twins stand in.
pub struct Event {
    pub node: usize,
    pub action: Action,
    pub parts: Vec<Ref>,
}

/// A call that is made when a pickle is loaded. It pickles as its result.
#[repr(C)]
pub struct Deferred {
    head: Head,
    pub reduced: Ref<Tuple>,
}
own_class!(Deferred);

impl Instance for Deferred {
    fn traverse(&self, visitor: &mut Visitor) {
        visitor.visit(Some(&*self.reduced));
    }
}

impl Deferred {
    fn of(reduced: &[&Object]) -> Fallible<Ref> {
        let reduced = Tuple::of(reduced)?;
        Ok(allocate(Self::class(), |head| Self { head, reduced })?.erase())
    }

    fn call(function: &Object, arguments: &[&Object]) -> Fallible<Ref> {
        Self::of(&[function, &*Tuple::of(arguments)?])
    }
}

/// A walk as an object. The collector is not shown what it holds, none of which leads back to it.
#[repr(C)]
pub struct Walker {
    head: Head,
    walk: RefCell<Walk>,
}
own_class!(Walker);

impl Instance for Walker {
    fn traverse(&self, _: &mut Visitor) {}
}

impl Walker {
    pub fn new() -> Fallible<Ref<Self>> {
        allocate(Self::class(), |head| Self { head, walk: RefCell::default() })
    }

    fn with<T>(&self, work: impl FnOnce(&mut Walk) -> Fallible<T>) -> Fallible<T> {
        let busy = |_| raise!(RuntimeError, "a value was pickled while it was being taken apart");
        let mut walk = self.walk.try_borrow_mut().map_err(busy)?;
        within_memory(0, || work(&mut walk))
    }

    pub fn copy(&self, root: &Object, plan: &Object, memo: &Dict) -> Fallible<Ref> {
        self.with(|walk| {
            walk.from(root, &mut Guide::new(plan, Some(memo))?)?;
            Ok(walk.twin(root))
        })
    }

    /// The stand-ins that a pickler must save, in order, for the twins of all that is new.
    pub fn stand_ins(&self, root: &Object, plan: &Object) -> Fallible<Ref> {
        self.with(|walk| {
            let first = walk.nodes.len();
            walk.from(root, &mut Guide::new(plan, None)?)?;
            walk.spread_standing(first, plan)?;
            walk.stand_ins(plan)
        })
    }

    /// What makes the twin of one of the VM's objects, if the walk has met it.
    pub fn answer(&self, object: &Object) -> Fallible<Option<Ref>> {
        self.with(|walk| Ok(walk.node_of(object).and_then(|node| node.twin.clone())))
    }

    /// How many references to an object the walk has followed.
    pub fn reached(&self, object: &Object) -> Fallible<u32> {
        self.with(|walk| Ok(walk.node_of(object).map_or(0, |node| node.reached)))
    }
}

impl Walk {
    fn twin(&self, original: &Object) -> Ref {
        let node = if original.is_atom() { None } else { self.node_of(original) };
        let node = node.filter(|node| node.standing != Standing::Answered);
        node.and_then(|node| node.twin.clone()).unwrap_or_else(|| original.owned())
    }

    fn twins(&self, event: &Event) -> Fallible<Ref<Tuple>> {
        Tuple::new(event.parts.iter().map(|part| self.twin(part)))
    }

    /// A new container of the twins of the parts. That for an instance is a dict.
    fn container(&self, shape: Shape, event: &Event) -> Fallible<Ref> {
        match shape {
            Shape::Tuple => self.twins(event).map(Ref::erase),
            Shape::Dict | Shape::Instance => {
                let dict = Dict::new()?;
                self.store(&dict, event)?;
                Ok(dict.erase())
            }
            _ => List::new(event.parts.iter().map(|part| self.twin(part))).map(Ref::erase),
        }
    }

    fn store(&self, dict: &Dict, event: &Event) -> Fallible {
        event
            .parts
            .chunks(2)
            .try_for_each(|pair| dict.set(&self.twin(&pair[0]), &self.twin(&pair[1])))
    }

    /// Does for a copy what the event says.
    pub(super) fn carry_out(&mut self, event: &Event, memo: &Dict) -> Fallible {
        let original = &self.nodes[event.node].original;
        let twin = match event.action {
            Action::Make(Shape::List) => List::new(std::iter::empty())?.erase(),
            Action::Make(Shape::Dict) => Dict::new()?.erase(),
            Action::Make(Shape::Set) => Set::new()?.erase(),
            Action::Make(Shape::Instance) => self.twin(&event.parts[0]).as_type().map_or_else(
                || Err(raise!(TypeError, "the twin of a class is no class")),
                |class| class.new_instance(),
            )?,
            Action::Make(_) if event.parts.iter().all(|part| self.twin(part).is(part)) => {
                original.clone()
            }
            Action::Make(Shape::Tuple) => self.twins(event)?.erase(),
            Action::Make(Shape::FrozenSet) => Set::frozen(&*self.twins(event)?)?,
            Action::Adopt => event.parts.first().unwrap_or(original).clone(),
            Action::Call | Action::Step => {
                let twins = self.twins(event)?;
                twins.items()[0].call(&twins.items()[1..])?
            }
            Action::Fill(shape) => return self.fill(shape, event),
        };
        if event.action != Action::Step {
            memo.set(&*identity(original)?, &twin)?;
            let node = &mut self.nodes[event.node];
            (node.twin, node.standing) = (Some(twin), Standing::Special);
        }
        Ok(())
    }

    fn fill(&self, shape: Shape, event: &Event) -> Fallible {
        let node = &self.nodes[event.node];
        let twin = node.twin.as_ref().unwrap_or(&node.original);
        match shape {
            Shape::List => twin.expect::<List>()?.extend(&*self.twins(event)?),
            Shape::Set => twin.expect::<Set>()?.update(&*self.twins(event)?),
            Shape::Dict => self.store(twin.expect()?, event),
            _ => {
                let attributes = twin.attributes()?;
                if attributes.length() > 0 {
                    attributes.call_method(name!("clear"), &[])?;
                }
                self.store(&attributes, event)
            }
        }
    }

    /// What holds a special object is special, unless the pickler has saved it already.
    fn spread_standing(&mut self, first: usize, plan: &Object) -> Fallible {
        let new = first..self.nodes.len();
        let mut pending: Vec<_> =
            new.clone().filter(|&node| self.nodes[node].standing == Standing::Special).collect();
        while let Some(number) = pending.pop() {
            let node = &self.nodes[number];
            // Each reference that was followed is also in an event.
            let is_held_outside = node.original.reference_count() > 1 + 2 * node.reached as usize;
            if is_held_outside
                && plan.call_method(name!("is_saved"), &[&node.original])?.is_true()?
            {
                self.nodes[number].standing = Standing::Plain;
                continue;
            }
            let mut entry = self.nodes[number].holder.take();
            while let Some((holder, earlier)) = entry.map(|entry| self.holders[entry]) {
                if new.contains(&holder) && self.nodes[holder].standing == Standing::Plain {
                    self.nodes[holder].standing = Standing::Special;
                    pending.push(holder);
                }
                entry = earlier;
            }
        }
        Ok(())
    }

    /// Only an object in a cycle is made before it is filled. So no stand-in holds a later one, and
    /// a pickler that saves them in order does not recurse.
    fn stand_ins(&mut self, plan: &Object) -> Fallible<Ref> {
        let tools = plan.attribute(name!("tools"))?;
        let &[call, new, fill, list, dict, set, frozenset] = tools.expect::<Tuple>()?.items()
        else {
            return Err(raise!(ValueError, "a plan has seven tools"));
        };
        let in_order = List::new(std::iter::empty())?;
        // The instances of a class are all made with one tuple of arguments.
        let mut classes = super::walk::ByAddress::<Ref>::default();
        for event in std::mem::take(&mut self.events) {
            let node = &self.nodes[event.node];
            if node.standing == Standing::Plain {
                continue;
            }
            let mut instance = |state: &[&Object]| {
                let class = node.original.type_of();
                if let Entry::Vacant(entry) = classes.entry(address(class)) {
                    entry.insert(Tuple::of(&[&self.twin(class)])?.erase());
                }
                match (&classes[&address(class)], state) {
                    (arguments, [state]) => Deferred::of(&[new, arguments, state]),
                    (arguments, _) => Deferred::of(&[new, arguments]),
                }
            };
            let (stand_in, is_twin) = match event.action {
                Action::Make(Shape::Tuple) => (self.container(Shape::Tuple, &event)?, true),
                Action::Make(Shape::FrozenSet) => {
                    (Deferred::call(frozenset, &[&*self.container(Shape::List, &event)?])?, true)
                }
                Action::Make(_) if !node.is_cyclic => continue,
                Action::Make(Shape::List) => (Deferred::call(list, &[])?, true),
                Action::Make(Shape::Dict) => (Deferred::call(dict, &[])?, true),
                Action::Make(Shape::Set) => (Deferred::call(set, &[])?, true),
                Action::Make(Shape::Instance) => (instance(&[])?, true),
                Action::Fill(shape) => {
                    let contents = self.container(shape, &event)?;
                    match (&node.twin, shape) {
                        (Some(twin), _) => (Deferred::call(fill, &[twin, &contents])?, false),
                        (None, Shape::Instance) => (instance(&[&contents])?, true),
                        (None, Shape::Set) => (Deferred::call(set, &[&contents])?, true),
                        (None, _) => (contents, true),
                    }
                }
                Action::Adopt => (event.parts.first().unwrap_or(&node.original).clone(), true),
                Action::Call | Action::Step => {
                    let twins = self.twins(&event)?;
                    let twins = twins.items();
                    let deferred = match twins[0].is_callable() {
                        true => Deferred::call(twins[0], &twins[1..])?,
                        false => Deferred::call(call, twins)?,
                    };
                    (deferred, event.action == Action::Call)
                }
            };
            if !is_twin || node.standing == Standing::Special && event.action != Action::Adopt {
                in_order.append(stand_in.clone())?;
            }
            if is_twin {
                self.nodes[event.node].twin = Some(stand_in);
            }
        }
        Ok(in_order.erase())
    }
}
