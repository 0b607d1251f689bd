//! The walk over all that a value reaches, which copying and pickling share.
//!
//! It knows the built-in containers and ordinary instances. For any other object a *plan*, which is
//! written in Python, gives a *recipe*: a function that makes the object's *twin*, its arguments, and
//! the further calls, or *steps*, that complete it. The walk needs no recursion, and yields events in
//! an order in which they can be carried out. A copy does so at once, and a pickle when it is loaded.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::part;
use super::twins::{Action, Event, Shape};
use crate::cpython::{
    Dict, Fallible, Int, List, Object, Raised, Ref, Set, Tuple, name, none, not_implemented, raise,
};

/// A pickler recurses, so it is handed no value that nests deeper than this.
const TALLEST_PLAIN_VALUE: u32 = 40;
/// A recipe that is asked for so often while its arguments are being walked needs its own result.
const MOST_ATTEMPTS: u32 = 1000;

/// What a pickler would do if it were handed the object itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// The same as the recipe.
    Plain,
    /// Fail, or lose something. So it must not be handed what holds the object either.
    Special,
    /// Ask the plan for the twin, as for the VM's objects. What this holds then makes no difference.
    Answered,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// There is no twin before the arguments have theirs.
    Unmade {
        attempts: u32,
    },
    Unfinished {
        visit: usize,
    },
    Finished,
}

/// An object that the walk has met.
pub struct Node {
    pub original: Ref,
    pub twin: Option<Ref>,
    pub standing: Standing,
    /// It was reached from its own contents.
    pub is_cyclic: bool,
    /// How many references to it were followed.
    pub reached: u32,
    /// The latest of the `Walk::holders` that hold it.
    pub holder: Option<usize>,
    phase: Phase,
    height: u32,
}

/// An object whose parts are being walked.
struct Visit {
    node: usize,
    action: Action,
    parts: Vec<Ref>,
    next: usize,
    /// The steps of a recipe that are still to come.
    steps: Option<Ref>,
    /// What the plan has said of where the parts are.
    label: Option<Ref>,
    has_own_hash: bool,
}

#[derive(Default)]
pub struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("an address is hashed as one word")
    }

    fn write_usize(&mut self, address: usize) {
        self.0 = (address as u64 >> 4).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub type ByAddress<T> = HashMap<usize, T, BuildHasherDefault<AddressHasher>>;

pub fn address(object: &Object) -> usize {
    object.as_ptr() as usize
}

/// The key of an object in the memo of `copy.deepcopy`.
pub fn identity(object: &Object) -> Fallible<Ref> {
    Int::make(address(object) as i64)
}

/// All that has been met so far. One pickle may walk from several values.
#[derive(Default)]
pub struct Walk {
    pub nodes: Vec<Node>,
    pub numbers: ByAddress<usize>,
    /// Linked lists of the nodes that hold a node: each entry is a holder and the entry before.
    pub holders: Vec<(usize, Option<usize>)>,
    /// Those that wait to be pickled.
    pub events: Vec<Event>,
    visits: Vec<Visit>,
}

/// Whom a walk asks.
pub struct Guide<'a> {
    plan: &'a Object,
    /// The memo of a copy. A pickle has none.
    memo: Option<&'a Dict>,
    /// The ids of the objects that their class's rule may not fit, or `None` for all objects.
    singled_out: Option<Ref<Dict>>,
    /// By class, a function that gives recipes, or for ordinary instances whether they have a hash
    /// of their own.
    rules: ByAddress<(Ref, Ref)>,
}

impl<'a> Guide<'a> {
    pub fn new(plan: &'a Object, memo: Option<&'a Dict>) -> Fallible<Self> {
        let singled_out = plan.attribute(name!("singled_out"))?.into_exactly().ok();
        Ok(Self { plan, memo, singled_out, rules: ByAddress::default() })
    }

    fn rule(&mut self, class: &Object) -> Fallible<Ref> {
        if let Some((_, rule)) = self.rules.get(&address(class)) {
            return Ok(rule.clone());
        }
        let rule = self.plan.call_method(name!("rule"), &[class])?;
        self.rules.insert(address(class), (class.owned(), rule.clone()));
        Ok(rule)
    }

    fn may_be_special(&self, object: &Object, shape: Option<Shape>) -> Fallible<bool> {
        let Some(singled_out) = &self.singled_out else { return Ok(true) };
        if let Some(dict) = object.exactly::<Dict>()
            && dict.get_name(name!("__builtins__"))?.is_some()
        {
            return Ok(true);
        }
        Ok(shape != Some(Shape::Tuple) && singled_out.get(&*identity(object)?)?.is_some())
    }
}

impl Walk {
    /// After a failure the plan's `location` is the label of the innermost part that has one.
    pub fn from(&mut self, root: &Object, guide: &mut Guide<'_>) -> Fallible {
        self.run(root, guide).map_err(|raised| {
            let exception = raised.take();
            let label = self.visits.iter().rev().find_map(|visit| visit.label.clone());
            *self = Self::default();
            let label = label.as_deref().unwrap_or(none());
            guide.plan.set_attribute(name!("location"), label).unwrap_or_else(Raised::clear);
            Raised::restore(exception)
        })
    }

    fn run(&mut self, root: &Object, guide: &mut Guide<'_>) -> Fallible {
        self.reach(root, guide)?;
        while let Some(visit) = self.visits.last_mut() {
            match visit.parts.get(visit.next) {
                Some(part) if part.is_atom() => visit.next += 1,
                Some(part) => {
                    let part = part.clone();
                    visit.next += 1;
                    self.reach(&part, guide)?;
                }
                None => self.go_on(guide)?,
            }
        }
        Ok(())
    }

    /// Follows a reference from the innermost visit.
    fn reach(&mut self, object: &Object, guide: &mut Guide<'_>) -> Fallible {
        let fresh = self.nodes.len();
        let number = *self.numbers.entry(address(object)).or_insert(fresh);
        if number == fresh {
            crate::memory::check();
            let twin = guide.memo.map_or(Ok(None), |memo| memo.get(&*identity(object)?))?;
            self.nodes.push(Node {
                original: object.owned(),
                phase: if twin.is_some() { Phase::Finished } else { Phase::Unmade { attempts: 0 } },
                twin,
                standing: Standing::Plain,
                is_cyclic: false,
                reached: 0,
                holder: None,
                height: 0,
            });
        }
        let node = &mut self.nodes[number];
        node.reached += 1;
        if let (Some(visit), None) = (self.visits.last(), guide.memo) {
            self.holders.push((visit.node, node.holder));
            node.holder = Some(self.holders.len() - 1);
        }
        match node.phase {
            Phase::Finished => {
                self.pass_up(number);
                Ok(())
            }
            Phase::Unfinished { visit } => self.close_cycle(number, visit, guide),
            Phase::Unmade { attempts } => {
                if attempts > MOST_ATTEMPTS && !object.is_exactly::<Tuple>() {
                    let kind = object.type_name();
                    return Err(raise!(
                        TypeError,
                        "a '{kind}' object can only be made from itself"
                    ));
                }
                node.phase = Phase::Unmade { attempts: attempts + 1 };
                self.begin(number, object, guide)
            }
        }
    }

    /// Tells the innermost visit of a part that is finished.
    fn pass_up(&mut self, part: usize) {
        let Node { standing, height, .. } = self.nodes[part];
        if let Some(visit) = self.visits.last().filter(|_| standing != Standing::Answered) {
            let holder = &mut self.nodes[visit.node];
            holder.height = holder.height.max(height + 1);
            if standing == Standing::Special || holder.height > TALLEST_PLAIN_VALUE {
                holder.make_special();
            }
        }
    }

    /// An unfinished instance may now be hashed, so it gets the attributes that are ready.
    fn close_cycle(&mut self, number: usize, visit: usize, guide: &Guide<'_>) -> Fallible {
        self.nodes[number].is_cyclic = true;
        let visit = &mut self.visits[visit];
        if !std::mem::take(&mut visit.has_own_hash) {
            return Ok(());
        }
        let pairs = visit.parts.chunks(2).enumerate();
        let ready = pairs.filter(|(at, pair)| {
            2 * at + 2 < visit.next || pair.iter().all(|part| is_constant(part))
        });
        let parts = ready.flat_map(|(_, pair)| pair.iter().cloned()).collect();
        self.nodes[number].make_special();
        self.emit(Event { node: number, action: Action::Fill(Shape::Instance), parts }, guide)
    }

    fn begin(&mut self, node: usize, object: &Object, guide: &mut Guide<'_>) -> Fallible {
        let shape = Shape::of(object);
        if guide.may_be_special(object, shape)? {
            let recipe = guide.plan.call_method(name!("special"), &[object])?;
            if !recipe.is(not_implemented()) {
                return self.follow(node, &recipe);
            }
        }
        if let Some(shape) = shape {
            return self.open(node, shape, contents(object)?, guide);
        }
        let rule = guide.rule(object.type_of())?;
        if rule.is_callable() {
            return self.follow(node, &*rule.call(&[object])?);
        }
        let Some(attributes) = object.attributes_held_by_no_other()? else {
            return self.follow(node, &*guide.plan.call_method(name!("instance"), &[object])?);
        };
        // The class comes first, and may lead back to this instance.
        self.visits.push(Visit {
            steps: Some(attributes.erase()),
            has_own_hash: rule.is_true()?,
            ..Visit::new(node, Action::Make(Shape::Instance), vec![object.type_of().owned()])
        });
        Ok(())
    }

    fn open(&mut self, node: usize, shape: Shape, parts: Vec<Ref>, guide: &Guide<'_>) -> Fallible {
        if matches!(shape, Shape::Tuple | Shape::FrozenSet) {
            self.visits.push(Visit::new(node, Action::Make(shape), parts));
            return Ok(());
        }
        self.nodes[node].phase = Phase::Unfinished { visit: self.visits.len() };
        self.visits.push(Visit::new(node, Action::Fill(shape), parts));
        self.emit(Event { node, action: Action::Make(shape), parts: Vec::new() }, guide)
    }

    /// With no recipe an object is its own twin. With no function, the one argument is the twin.
    fn follow(&mut self, node: usize, recipe: &Object) -> Fallible {
        if recipe.is_none() {
            self.nodes[node].phase = Phase::Finished;
            return Ok(());
        }
        let &[make, arguments, steps, standing] = part::<Tuple>(recipe)?.items() else {
            return Err(raise!(ValueError, "a recipe has four parts"));
        };
        match Int::read(standing) {
            Some(0) => {}
            Some(1) => self.nodes[node].make_special(),
            _ => self.nodes[node].standing = Standing::Answered,
        }
        let arguments = part::<Tuple>(arguments)?.items().iter().map(|each| each.owned());
        let mut visit =
            Visit::new(node, Action::Call, Vec::from_iter(make.unless_none().map(Object::owned)));
        visit.parts.extend(arguments);
        if make.is_none() {
            (visit.action, visit.next) = (Action::Adopt, visit.parts.len());
        }
        visit.steps = Some(steps.iterate()?);
        self.visits.push(visit);
        Ok(())
    }

    /// Takes the innermost visit on, now that its parts have twins.
    fn go_on(&mut self, guide: &Guide<'_>) -> Fallible {
        let depth = self.visits.len() - 1;
        let visit = &mut self.visits[depth];
        let (node, action, parts) = (visit.node, visit.action, std::mem::take(&mut visit.parts));
        visit.next = 0;
        if matches!(action, Action::Make(_) | Action::Call | Action::Adopt) {
            if !matches!(self.nodes[node].phase, Phase::Unmade { .. }) {
                // It was made on the way through its own arguments.
                self.visits.pop();
                self.pass_up(node);
                return Ok(());
            }
            self.nodes[node].phase = Phase::Unfinished { visit: depth };
        }
        self.emit(Event { node, action, parts }, guide)?;
        let visit = &mut self.visits[depth];
        if action == Action::Make(Shape::Instance) {
            visit.parts = contents(visit.steps.take().as_deref().unwrap_or(none()))?;
            visit.action = Action::Fill(Shape::Instance);
            return Ok(());
        }
        while let Some(step) = visit.steps.as_ref().map_or(Ok(None), |steps| steps.next())? {
            if step.is_exactly::<Tuple>() {
                (visit.action, visit.parts) = (Action::Step, contents(&step)?);
                return Ok(());
            }
            visit.label = step.unless_none().map(Object::owned);
        }
        self.visits.pop();
        self.nodes[node].phase = Phase::Finished;
        self.pass_up(node);
        Ok(())
    }

    fn emit(&mut self, event: Event, guide: &Guide<'_>) -> Fallible {
        // A step with no function only has its arguments walked.
        if event.action == Action::Step && event.parts.first().is_none_or(|first| first.is_none()) {
            return Ok(());
        }
        match guide.memo {
            Some(memo) => self.carry_out(&event, memo),
            None => {
                self.events.push(event);
                Ok(())
            }
        }
    }

    pub fn node_of(&self, object: &Object) -> Option<&Node> {
        self.numbers.get(&address(object)).map(|&number| &self.nodes[number])
    }
}

impl Node {
    fn make_special(&mut self) {
        if self.standing == Standing::Plain {
            self.standing = Standing::Special;
        }
    }
}

impl Visit {
    fn new(node: usize, action: Action, parts: Vec<Ref>) -> Self {
        Self { node, action, parts, next: 0, steps: None, label: None, has_own_hash: false }
    }
}

fn is_constant(object: &Object) -> bool {
    let is_flat = |tuple: &Tuple| tuple.items().iter().all(|item| item.is_atom());
    object.is_atom() || object.exactly::<Tuple>().is_some_and(is_flat)
}

/// The items of a built-in container. Those of a dict are its keys and values in turn.
fn contents(container: &Object) -> Fallible<Vec<Ref>> {
    let dict = container.exactly::<Dict>();
    let count = container.length()? * if dict.is_some() { 2 } else { 1 };
    crate::memory::expect(count * size_of::<Ref>());
    let mut items = Vec::with_capacity(count);
    if let Some(dict) = dict {
        items.extend(dict.entries().flat_map(|(key, value)| [key, value]));
    } else if let Some(tuple) = container.exactly::<Tuple>() {
        items.extend(tuple.items().iter().map(|item| item.owned()));
    } else {
        let iterator = container.iterate()?;
        while let Some(item) = iterator.next()? {
            items.push(item);
        }
    }
    Ok(items)
}

impl Shape {
    fn of(object: &Object) -> Option<Self> {
        let shapes = [
            (object.is_exactly::<List>(), Self::List),
            (object.is_exactly::<Dict>(), Self::Dict),
            (object.is_exactly::<Tuple>(), Self::Tuple),
            (object.is_exactly::<Set>(), Self::Set),
            (object.is_exactly_frozenset(), Self::FrozenSet),
        ];
        shapes.into_iter().find_map(|(fits, shape)| fits.then_some(shape))
    }
}
