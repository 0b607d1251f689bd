//! The builtins that need no call. The host polls after each, and these leave that to the loop.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots::{SIZE, TEXT_LENGTH};
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::cpython::{
    Class, Definition, KnownBuiltin as Builtin, List, Str, Type as HostType, host_type, none,
};
use crate::native::feedback::{Feedback, Identity, Kinds, StaticClass, Target};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::runtime::Register;
use crate::vm::CallSite;
use crate::vm::fast::UnaryOperator;
use crate::vm::program::Action;

impl Builder {
    /// The first input is the callable. If the bet on it has been lost, it is called as any C code.
    pub(super) fn call_without_escape(
        &mut self,
        target: &Target,
        to: Register,
        site: &CallSite,
        inputs: &[Input],
        feedback: &Feedback,
    ) -> Built {
        let plainly = |this: &mut Self| match *target {
            _ if feedback.caution > 0 || !feedback.is_mostly_plain() => Err(Refusal),
            Target::Builtin(builtin, definition) => {
                this.call_builtin(builtin, definition, to, inputs, feedback)
            }
            Target::Pure(identity, ref classes) => this.call_pure(identity, classes, to, inputs),
            Target::SquareRoot(definition) => this.square_root(definition, to, inputs, feedback),
            Target::Range => this.iterate_range(to, inputs),
            Target::TypeOf => this.call_type(to, inputs),
            _ => Err(Refusal),
        };
        self.attempt(plainly).or_else(|_| self.call_foreign(to, site, inputs, target.class()))
    }

    fn guard_definition(&mut self, callable: Value, definition: Definition) {
        self.guard_class(callable, definition.class());
        self.guard_address(callable, definition.spot, definition.address);
    }

    pub(super) fn guard_identity(&mut self, callable: Value, identity: Identity) {
        match identity {
            Identity::Builtin(definition) => self.guard_definition(callable, definition),
            Identity::Class(StaticClass(class)) => {
                let is_same = self.is_address(callable, class.address(), class.static_name());
                self.guard(is_same);
            }
        }
    }

    fn call_pure(
        &mut self,
        identity: Identity,
        classes: &[StaticClass],
        to: Register,
        inputs: &[Input],
    ) -> Built {
        let objects = self.objects(inputs)?;
        self.guard_identity(objects[0], identity);
        for ((&object, &input), &StaticClass(class)) in
            objects.iter().zip(inputs).skip(1).zip(classes)
        {
            self.guard_class(object, class);
            self.mark_inert(input);
        }
        self.guard_quiet();
        self.allocate(&used_up(inputs), to, |this| {
            let [values, count] = this.line_up(&objects[1..]);
            let result = this
                .call_for_object(helper!(Writes helpers::call_pure), &[objects[0], values, count]);
            Ok(Held::Object(result, Hold::Owned))
        })
    }

    fn call_type(&mut self, to: Register, inputs: &[Input]) -> Built {
        let (callable, instance) = (self.object(inputs[0])?, self.object(inputs[1])?);
        self.guard_identity(callable, Identity::Class(StaticClass(HostType::class())));
        self.guard_quiet();
        let class = self.class_of(instance);
        self.give(inputs, to, Held::Object(class, Hold::Lasting));
        Ok(())
    }

    fn square_root(
        &mut self,
        definition: Definition,
        to: Register,
        inputs: &[Input],
        feedback: &Feedback,
    ) -> Built {
        let callable = self.object(inputs[0])?;
        self.guard_definition(callable, definition);
        self.guard_quiet();
        self.with_number(inputs[1], feedback.seen.kinds[0], &|this, number| {
            let (number, zero) = (this.convert(number), this.float(0.0));
            let is_defined = this.relate(Relation::GreaterOrEqual, number, zero);
            this.guard(is_defined);
            let root = this.add(Kind::Compute(Computation::SquareRoot), Type::Float, &[number]);
            this.give(inputs, to, Held::Number(root));
            Ok(())
        })
    }

    /// Also does the next operation, if that is to take the range's iterator. No range is made.
    fn iterate_range(&mut self, range: Register, inputs: &[Input]) -> Built {
        let next = self.top().current + 1;
        let Action::Unary { operator: UnaryOperator::Iterate, to, value } =
            *self.top().action_at(next)
        else {
            return Err(Refusal);
        };
        require(value.is_temporary() && value.register() == range)?;
        let callable = self.object(inputs[0])?;
        self.guard_identity(callable, Identity::Class(StaticClass(host_type!(PyRange_Type))));
        self.mark_inert(inputs[0]);
        self.guard_quiet();
        let mut bounds = [0, 0, 1].map(|default| self.int(default));
        for (place, &input) in (usize::from(inputs.len() == 2)..).zip(&inputs[1..]) {
            bounds[place] = self.small_int(input)?;
        }
        self.make(&used_up(inputs), to, helper!(Writes helpers::new_range_iterator), &bounds)?;
        self.go(next + 1)
    }

    fn call_builtin(
        &mut self,
        builtin: Builtin,
        definition: Definition,
        to: Register,
        inputs: &[Input],
        feedback: &Feedback,
    ) -> Built {
        let (callable, arguments, kinds) =
            (self.object(inputs[0])?, &inputs[1..], feedback.seen.kinds);
        self.guard_definition(callable, definition);
        self.guard_quiet();
        let give = |this: &mut Self, result| {
            this.give(inputs, to, result);
            Ok(())
        };
        match builtin {
            Builtin::Abs => self.with_number(arguments[0], kinds[0], &|this, number| {
                if !this.is_int(number) {
                    let size =
                        this.add(Kind::Compute(Computation::Absolute), Type::Float, &[number]);
                    return give(this, Held::Number(size));
                }
                // An int that is not negative is its own result.
                let (is_negative, zero) = (this.relate_to(Relation::Less, number, 0), this.int(0));
                this.fork(is_negative, |this| {
                    let size = this.checked(Computation::Subtract, zero, number);
                    give(this, Held::Number(size))
                })?;
                let same = this.read(arguments[0])?;
                give(this, same)
            }),
            Builtin::Max | Builtin::Min => {
                self.with_numbers([arguments[0], arguments[1]], kinds, &|this, [first, second]| {
                    let relation =
                        if builtin == Builtin::Max { Relation::Greater } else { Relation::Less };
                    let second_wins = this.order(relation, [second, first]);
                    this.fork(second_wins, |this| {
                        this.read(arguments[1]).and_then(|it| give(this, it))
                    })?;
                    this.read(arguments[0]).and_then(|it| give(this, it))
                })
            }
            Builtin::DivMod => self.unpack_divmod(to, inputs, kinds),
            Builtin::ListAppend => self.append(to, inputs),
            Builtin::ListPop => self.pop_last(to, inputs),
            _ => {
                let objects = self.objects(arguments)?;
                let result = self.answer(builtin, objects, kinds[0])?;
                // A default that is the result is then borrowed from its slot, and not from an object.
                if let (Held::Object(object, _), &[_, _, default]) = (result, arguments) {
                    let given = self.object(default)?;
                    let is_default = self.relate(Relation::Equal, object, given);
                    self.fork(is_default, |this| this.read(default).and_then(|it| give(this, it)))?;
                }
                give(self, result)
            }
        }
    }

    /// Also does the next operation, if that is to unpack the pair. No tuple is made.
    fn unpack_divmod(&mut self, pair: Register, inputs: &[Input], kinds: [Kinds; 2]) -> Built {
        let next = self.top().current + 1;
        let targets = self.top().unpacking_of(pair, 2).ok_or(Refusal)?;
        self.with_numbers([inputs[1], inputs[2]], kinds, &|this, [left, right]| {
            require(this.is_int(left) && this.is_int(right))?;
            let parts =
                [false, true].map(|is_last| Held::Number(this.divide(is_last, left, right)));
            let results: Vec<_> =
                targets.iter().map(|&to| Destination::Slot(to)).zip(parts).collect();
            this.conclude(&used_up(inputs), &results, Releases::Guarded);
            this.go(next + 1)
        })
    }

    /// The host's method does it, as that may also shrink the list. If it fails it changes nothing.
    fn pop_last(&mut self, to: Register, inputs: &[Input]) -> Built {
        require(!COLLECTS_ON_ALLOCATION)?;
        let (method, list) = (self.object(inputs[0])?, self.object(inputs[1])?);
        self.guard_class(list, List::class());
        self.own_borrowers(&[], |hold| hold == Hold::Heap);
        self.allocate(&used_up(inputs), to, |this| {
            let [values, count] = this.line_up(&[list]);
            let item =
                this.call_for_object(helper!(Writes helpers::call_pure), &[method, values, count]);
            this.note_effect();
            Ok(Held::Object(item, Hold::Owned))
        })
    }

    fn append(&mut self, to: Register, inputs: &[Input]) -> Built {
        let list = self.object(inputs[1])?;
        let ((place, size), item) = (self.room_in(list), self.read(inputs[2])?);
        let results =
            [(place, item), (Destination::Slot(self.slot(to)), self.constant_held(none()))];
        self.conclude_with(&used_up(inputs), &results, Releases::AsSeen, |this| {
            this.store(list, SIZE, size)
        });
        Ok(())
    }

    /// For the builtins that only look at objects.
    fn answer(&mut self, builtin: Builtin, mut objects: Vec<Value>, kinds: Kinds) -> Built<Held> {
        let (helper, default) = match builtin {
            Builtin::Len => return Ok(Held::Number(self.length(objects[0], kinds))),
            Builtin::IsInstance | Builtin::HasAttr => {
                let is_instance = helper!(Reads helpers::is_instance);
                let helper = if builtin == Builtin::HasAttr {
                    helper!(Reads helpers::has_attribute)
                } else {
                    is_instance
                };
                let truth = self.call_for_truth(helper, &objects);
                return Ok(self.boolean(truth, true));
            }
            Builtin::DictGet => {
                (helper!(Reads helpers::item_or), self.object_at(none().address(), "None"))
            }
            Builtin::GetAttr => (helper!(Reads helpers::attribute_or), self.word(0)),
            _ => return Err(Refusal),
        };
        objects.resize(3, default);
        Ok(Held::Object(self.call_for_object(helper, &objects), Hold::Heap))
    }

    fn length(&mut self, sized: Value, kinds: Kinds) -> Value {
        let (class, spot) = match Self::sequence_class(kinds) {
            Ok(class) => (class, SIZE),
            Err(_) if kinds == Kinds::STR => (Str::class(), TEXT_LENGTH),
            Err(_) => return self.call_for_int(helper!(Reads helpers::length), &[sized]),
        };
        self.guard_class(sized, class);
        self.add(Kind::Load(spot), Type::Int, &[sized])
    }
}
