//! The operations that each instruction becomes.

use super::Lowering;
use crate::bytecode::{BinaryOperator, Comparison, Instruction, Opcode};
use crate::cpython::{Dict, EntryHint, Fallible, Lookup, Object, Ref, Str, Tuple, builtins, name};
use crate::runtime::{Link, Register, Source, Wait};
use crate::vm::calls::{CallSite, SpreadSite};
use crate::vm::fast::{self, AttributeSite, BuiltinSite, KnownInt, SuperSite, Test, UnpackSite};
use crate::vm::operation::{Action, Binary, Target};
use crate::vm::ops::operators;
use crate::vm::program::Form;
use crate::vm::stack::Handler;
use crate::vm::{functions, ops};

/// Stands for a target until all of them are known.
const LATER: Target = Target::NEXT;

fn binary_operator(argument: u32) -> BinaryOperator {
    BinaryOperator::from_argument(argument).expect("the operator was checked")
}

fn divides(operator: u32) -> bool {
    binary_operator(operator).inplace() == BinaryOperator::InplaceTrueDivide
}

fn test(comparison: u32, wanted: bool) -> Test {
    Test::new(Comparison::from_argument(comparison).expect("the comparison was checked"), wanted)
}

impl Lowering<'_> {
    pub(super) fn instruction(&mut self, Instruction { opcode, argument }: Instruction) {
        use Opcode::*;
        let variable = || Register::new(argument);
        match opcode {
            Nop | Resume | KwNames => {}
            PushNull => _ = self.push(),
            PopTop => self.pop_top(),
            Copy => self.copy(argument as usize),
            Swap => self.swap(argument as usize),
            LoadConst if self.with_known_int(argument) => {}
            LoadConst => self.load_constant(argument),

            LoadFast => self.push_later(variable()),
            LoadFastCheck | LoadClosure => {
                self.produce(|to| Action::LoadChecked { to, variable: variable() })
            }
            StoreFast => self.store_variable(argument),
            MakeCell => self.make_cell(argument),
            CopyFreeVars => self.copy_free_variables(argument),
            LoadDeref => self.produce(|to| Action::LoadCell { to, cell: variable() }),
            StoreDeref => self.consume(|[from]| Action::StoreCell { cell: variable(), from }),
            LoadGlobal => self.load_global(argument),

            BinaryOp => self.binary(argument),
            UnaryNegative => self.unary(operators::negative),
            UnaryInvert => self.unary(operators::invert),
            UnaryNot => self.unary(operators::not),
            GetIter => self.unary(Object::iterate),
            CompareOp => self.compare(argument),
            IsOp => self.is(argument == 1),
            ContainsOp => self.apply(|to, [item, container]| Action::Contains {
                negate: argument == 1,
                to,
                item,
                container,
            }),

            LoadAttr => self.load_attribute(argument),
            LoadSuperAttr => self.load_super_attribute(argument),
            StoreAttr => self.store_attribute(argument),
            BinarySubscr => {
                self.apply(|to, [container, key]| Action::LoadItem { to, container, key })
            }
            StoreSubscr => {
                self.consume(|[value, container, key]| Action::StoreItem { container, key, value })
            }
            BinarySlice => self.apply(|to, operands| Action::LoadSlice { to, operands }),
            BuildTuple => self.build(argument, |to, items| Action::BuildTuple { to, items }),
            BuildList => self.build(argument, |to, items| Action::BuildList { to, items }),
            UnpackSequence => self.unpack(argument),
            ListAppend => self.list_append(argument as usize),

            JumpForward | JumpBackwardNoInterrupt => {
                self.emit_jump(Action::Jump { target: LATER }, argument)
            }
            JumpBackward => self.jump_back(argument),
            PopJumpIfTrue | PopJumpIfFalse => {
                let (when, value) = (opcode == PopJumpIfTrue, self.pop());
                self.emit_jump(Action::JumpIf { when, value, target: LATER }, argument);
            }
            PopJumpIfNone | PopJumpIfNotNone => {
                let (when, value) = (opcode == PopJumpIfNone, self.pop());
                self.emit_jump(Action::JumpIfNone { when, value, target: LATER }, argument);
            }
            ForIter => self.for_iter(argument),
            EndFor => self.end_for(),

            MakeFunction => self.on_stack(functions::make_function),
            Call => self.call(argument as usize),
            BuildMap if argument == 0 && self.forwards_keywords() => self.forward_keywords(),
            CallFunctionEx => self.call_with_stars(argument == 1),
            ReturnValue => self.return_value(),
            ReturnConst => {
                self.empty_stack();
                self.load_constant(argument);
                self.return_value();
            }

            ReturnGenerator => self.return_generator(),
            YieldValue => self.yield_value(),
            Send => {
                self.emit_jump(Action::Send { value: self.top().minus(1), target: LATER }, argument)
            }
            EndSend => self.end_send(),

            _ => self.on_stack(ops::handler(opcode)),
        }
    }

    /// Runs the current instruction by a handler that works on the stack.
    fn on_stack(&mut self, handler: Handler) {
        let instruction = self.instruction_at(self.current);
        self.settle();
        self.emit(Action::Stack { top: self.top(), argument: instruction.argument, handler });
        let depth = instruction.stack_effect().apply(self.stack.len() as u32);
        self.start_stack(depth.expect("the depths were checked"));
    }

    /// A module's or class's body that is called as a function has its globals for a namespace.
    pub(super) fn default_namespace(&mut self) {
        let handler = functions::default_namespace;
        self.emit(Action::Stack { top: self.top(), argument: 0, handler });
    }

    fn produce(&mut self, action: impl FnOnce(Register) -> Action) {
        self.apply(|to, []| action(to));
    }

    fn consume<const COUNT: usize>(&mut self, action: impl FnOnce([Source; COUNT]) -> Action) {
        let operands = self.pop_array();
        self.emit(action(operands));
    }

    fn apply<const COUNT: usize>(
        &mut self,
        action: impl FnOnce(Register, [Source; COUNT]) -> Action,
    ) {
        let operands = self.pop_array();
        let to = self.destination();
        self.emit(action(to, operands.map(|operand| operand.overwritten_by(to))));
    }

    fn constant(&self, index: u32) -> &'static Object {
        // SAFETY: the code owns both its constants and its operations.
        unsafe { &*std::ptr::from_ref(self.code.constant(index)) }
    }

    fn name(&self, index: u32) -> &'static Str {
        // SAFETY: the code owns both its names and its operations.
        unsafe { &*std::ptr::from_ref(self.code.name_at(index)) }
    }

    fn pop_top(&mut self) {
        let value = self.pop();
        if value.is_temporary() {
            self.emit(Action::Clear { register: value.register() });
        }
    }

    fn copy(&mut self, depth: usize) {
        let original = self.stack[self.stack.len() - depth];
        self.push_later(original.register());
        if original.is_temporary() {
            self.settle_one(self.stack.len() - 1);
        }
    }

    /// The swaps that end an augmented assignment only decide which operand is which.
    fn swap(&mut self, depth: usize) {
        use Opcode::{StoreAttr, StoreSubscr, Swap};
        let (top, other) = (self.stack.len() - 1, self.stack.len() - depth);
        match (depth, self.upcoming()) {
            (2, &[Instruction { opcode: StoreAttr, argument }, ..]) => {
                self.skip(1);
                let site = AttributeSite::new(self.name(argument));
                self.consume(|[owner, value]| Action::StoreAttribute { owner, value, site });
            }
            (
                3,
                [
                    Instruction { opcode: Swap, argument: 2 },
                    Instruction { opcode: StoreSubscr, .. },
                    ..,
                ],
            ) => {
                self.skip(2);
                self.consume(|[container, key, value]| Action::StoreItem { container, key, value });
            }
            _ => {
                self.settle_one(top);
                self.settle_one(other);
                self.emit(Action::Swap { first: self.place(top), second: self.place(other) });
            }
        }
    }

    fn load_constant(&mut self, index: u32) {
        match self.code.register_of_constant(index) {
            Some(register) => self.push_later(register),
            None => {
                let (to, value) = (self.push(), self.constant(index));
                self.emit(Action::LoadConstant { to, value });
            }
        }
    }

    fn store_variable(&mut self, variable: u32) {
        let (from, to) = (self.pop(), self.overwrite(variable));
        self.emit(Action::Store { to, from });
    }

    fn make_cell(&mut self, variable: u32) {
        let variable = self.overwrite(variable);
        self.emit(Action::MakeCell { variable });
    }

    fn copy_free_variables(&mut self, count: u32) {
        self.emit(Action::CopyFreeVariables { first: self.place(0).minus(count), count });
    }

    fn load_global(&mut self, argument: u32) {
        if argument & 1 == 1 {
            self.push();
        }
        let name = self.name(argument >> 1);
        let is_builtin = |builtins: &Dict| matches!(builtins.find(name), Lookup::Found(_));
        if builtins().cast().is_some_and(is_builtin) {
            self.produce(|to| Action::LoadBuiltin { to, site: BuiltinSite::new(name) });
        } else {
            self.produce(|to| Action::LoadGlobal { to, name, hint: EntryHint::new() });
        }
    }

    fn unary(&mut self, apply: fn(&Object) -> Fallible<Ref>) {
        self.apply(|to, [value]| Action::Unary { to, value, apply });
    }

    fn binary(&mut self, argument: u32) {
        use BinaryOperator::*;
        let operator = binary_operator(argument);
        let action = match operator.inplace() {
            InplaceAdd => Action::Add,
            InplaceSubtract => Action::Subtract,
            InplaceMultiply => Action::Multiply,
            InplaceTrueDivide => Action::TrueDivide,
            InplaceFloorDivide => Action::FloorDivide,
            InplaceRemainder => Action::Remainder,
            _ => Action::Binary,
        };
        self.apply(|to, [left, right]| action(Binary { operator, to, left, right }));
    }

    /// Lowers the next instruction with this constant built in, if it is one that can be.
    fn with_known_int(&mut self, index: u32) -> bool {
        use Opcode::*;
        let Some(right) = KnownInt::new(self.constant(index), index) else { return false };
        match *self.upcoming() {
            [Instruction { opcode: BinaryOp, argument }, ..] if !divides(argument) => {
                self.skip(1);
                self.binary_with_int(argument, right);
            }
            [Instruction { opcode: BinarySubscr, .. }, ..] => {
                self.skip(1);
                self.apply(|to, [container]| Action::LoadItemAt { to, container, key: right });
            }
            [
                Instruction { opcode: CompareOp, argument },
                Instruction { opcode: jump @ (PopJumpIfTrue | PopJumpIfFalse), argument: target },
                ..,
            ] => {
                self.skip(1);
                self.remaining.start += 1;
                let (test, left) = (test(argument, jump == PopJumpIfTrue), self.pop());
                self.emit_jump(
                    Action::JumpIfCompareInt { test, left, right, target: LATER },
                    target,
                );
            }
            _ => return false,
        }
        true
    }

    fn binary_with_int(&mut self, argument: u32, right: KnownInt) {
        use BinaryOperator::*;
        let operator = binary_operator(argument);
        let action = match operator.inplace() {
            InplaceAdd => Action::AddInt,
            InplaceSubtract => Action::SubtractInt,
            InplaceMultiply => Action::MultiplyInt,
            InplaceFloorDivide => Action::FloorDivideInt,
            InplaceRemainder => Action::RemainderInt,
            _ => Action::BinaryInt,
        };
        self.apply(|to, [left]| action(Binary { operator, to, left, right }));
    }

    /// Takes a conditional jump that comes straight after a test: when it jumps, and where to.
    fn absorb_branch(&mut self) -> Option<(bool, u32)> {
        let &Instruction { opcode, argument } = self.upcoming().first()?;
        matches!(opcode, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse).then(|| {
            self.remaining.start += 1;
            (opcode == Opcode::PopJumpIfTrue, argument)
        })
    }

    fn compare(&mut self, argument: u32) {
        let Some((when, target)) = self.absorb_branch() else {
            let test = test(argument, true);
            return self.apply(|to, [left, right]| Action::Compare { test, to, left, right });
        };
        let (test, [left, right]) = (test(argument, when), self.pop_array());
        self.emit_jump(Action::JumpIfCompare { test, left, right, target: LATER }, target);
    }

    fn is(&mut self, negate: bool) {
        let Some((when, target)) = self.absorb_branch() else {
            return self.apply(|to, [left, right]| Action::Is { negate, to, left, right });
        };
        let (when, [left, right]) = (when != negate, self.pop_array());
        self.emit_jump(Action::JumpIfIs { when, left, right, target: LATER }, target);
    }

    fn load_attribute(&mut self, argument: u32) {
        let name = self.name(argument >> 1);
        if argument & 1 == 1 {
            let (owner, to, _) = (self.pop(), self.push(), self.push());
            self.emit(Action::LoadMethod { to, owner, site: AttributeSite::new(name) });
        } else if name.is(name!("f_code")) {
            self.on_stack(fast::load_frame_code);
        } else {
            self.apply(|to, [owner]| Action::LoadAttribute {
                to,
                owner,
                site: AttributeSite::new(name),
            });
        }
    }

    fn load_super_attribute(&mut self, argument: u32) {
        self.settle();
        let (_, base) = (self.pop_many(3), self.push());
        if argument & 1 == 1 {
            self.push();
        }
        let site = SuperSite::new(self.name(argument >> 2), argument & 3);
        self.emit(Action::LoadSuperAttribute { base, site });
    }

    fn store_attribute(&mut self, name: u32) {
        let site = AttributeSite::new(self.name(name));
        self.consume(|[value, owner]| Action::StoreAttribute { owner, value, site });
    }

    fn build(&mut self, count: u32, action: fn(Register, Box<[Source]>) -> Action) {
        let (items, to) = (self.pop_many(count as usize), self.destination());
        self.emit(action(to, items));
    }

    /// The first items go straight to their variables, if that is where they are stored.
    fn unpack(&mut self, count: u32) {
        let sequence = self.pop();
        let (base, mut targets) = (self.top(), Vec::new());
        while targets.len() < count as usize
            && let Some(variable) = self.absorb(Opcode::StoreFast)
        {
            targets.push(self.overwrite(variable));
        }
        let stacked: Vec<_> = (targets.len()..count as usize).map(|_| self.push()).collect();
        targets.extend(stacked.into_iter().rev());
        self.emit(Action::Unpack { sequence, site: UnpackSite::new(base, targets) });
    }

    fn list_append(&mut self, depth: usize) {
        let item = self.pop();
        self.emit(Action::ListAppend {
            list: self.stack[self.stack.len() - depth].register(),
            item,
        });
    }

    /// A jump back to the head of a `for` loop does what the head does.
    fn jump_back(&mut self, head: u32) {
        self.settle();
        let first = self.starts[head as usize] as usize;
        let Instruction { opcode, argument: end } = self.instruction_at(head);
        match self.operations.get(first).map(|operation| &operation.action) {
            Some(&Action::ForIter { to, iterator, .. }) if opcode == Opcode::ForIter => {
                let body = Target::between(self.operations.len(), first + 1);
                self.current = head;
                self.emit_jump(Action::ForIter { to, iterator, body, target: LATER }, end);
            }
            _ => self.emit_jump(Action::Loop { target: LATER }, head),
        }
    }

    fn for_iter(&mut self, end: u32) {
        self.settle();
        let (iterator, to) = (self.top().minus(1), self.destination());
        self.emit_jump(Action::ForIter { to, iterator, body: Target::NEXT, target: LATER }, end);
    }

    /// The placeholder on top is only NULL.
    fn end_for(&mut self) {
        self.pop();
        self.pop_top();
    }

    /// The callee can change this frame's variables through `f_locals`, and can be paused.
    fn settle_before_call(&mut self) {
        match self.form {
            Form::Metered => self.settle(),
            Form::Plain => {
                let stack = self.place(0).index();
                self.settle_where(|from| from.index() < stack);
            }
        }
    }

    fn call(&mut self, count: usize) {
        self.settle_one(self.stack.len() - count - 2);
        let operands = self.pop_many(count + 2);
        self.settle_before_call();
        let previous = self.instruction_at(self.current.saturating_sub(1));
        let to = self.destination();
        let names = (previous.opcode == Opcode::KwNames).then(|| self.constant(previous.argument));
        let (first, second) = (operands[0].register(), operands[1]);
        let site = CallSite::new(operands, names.and_then(Object::exactly::<Tuple>));
        self.emit(Action::Call { to, first, second, site });
    }

    /// Whether an empty dict is only made to hold a copy of a variable: `f(..., **keywords)`.
    fn forwards_keywords(&self) -> bool {
        use Opcode::{CallFunctionEx, DictMerge, LoadFast};
        let [load, merge, call, ..] = self.upcoming() else { return false };
        self.form == Form::Plain
            && load.opcode == LoadFast
            && *merge == Instruction::new(DictMerge, 1)
            && *call == Instruction::new(CallFunctionEx, 1)
    }

    fn forward_keywords(&mut self) {
        let variable = Register::new(self.upcoming()[0].argument);
        self.skip(3);
        self.call_spread(Some(Source::kept(variable)));
    }

    fn call_with_stars(&mut self, has_keywords: bool) {
        if has_keywords {
            self.settle_one(self.stack.len() - 1);
        }
        let keywords = has_keywords.then(|| self.pop());
        self.call_spread(keywords);
    }

    fn call_spread(&mut self, keywords: Option<Source>) {
        let [_, callable, sequence] = self.pop_array();
        self.settle_before_call();
        let (base, to) = (self.top(), self.destination());
        let site = Box::new(SpreadSite { base, callable, sequence, keywords });
        self.emit(Action::CallSpread { to, site });
    }

    fn empty_stack(&mut self) {
        while !self.stack.is_empty() {
            self.pop_top();
        }
    }

    fn return_value(&mut self) {
        let value = self.pop();
        self.empty_stack();
        self.emit(if self.is_generator {
            Action::Finish { value }
        } else {
            Action::Return { value }
        });
    }

    /// Emits a suspension, given what becomes of the value that ends it and where that goes.
    fn suspend(&mut self, action: impl FnOnce(Link) -> Action) {
        self.settle();
        let (to, next) = (self.top(), self.body.instructions.get(self.current as usize + 1));
        let wait = match next {
            Some(Instruction { opcode: Opcode::Resume, argument: 2.. }) => Wait::Forward,
            _ if self.absorb(Opcode::PopTop).is_some() => Wait::Discard,
            _ => Wait::Keep,
        };
        if wait != Wait::Discard {
            self.push();
        }
        if self.form == Form::Plain {
            self.starts[self.current as usize] = self.operations.len() as u32;
        }
        self.emit(action(Link::Suspended(wait, to)));
    }

    fn return_generator(&mut self) {
        self.suspend(|link| Action::ReturnGenerator { link });
    }

    /// After a yield that is passed on from another iterator, the frame goes straight to `SEND`.
    fn yield_value(&mut self) {
        let value = self.pop();
        self.suspend(|link| Action::Yield { link, value, target: Target::NEXT });
        if let [resume, jump, ..] = *self.upcoming()
            && (resume.opcode, jump.opcode) == (Opcode::Resume, Opcode::JumpBackwardNoInterrupt)
            && resume.argument >= 2
        {
            self.jumps.push((self.operations.len() - 1, jump.argument));
        }
    }

    fn end_send(&mut self) {
        self.settle();
        let ([_, from], to) = (self.pop_array(), self.push());
        self.emit(Action::Store { to, from });
    }
}
