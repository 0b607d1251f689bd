//! The operations that each instruction becomes.

use super::{LATER, Lowering};
use crate::bytecode::{Instruction, Intrinsic1, Opcode};
use crate::cpython::{Event, version};
use crate::runtime::Register;
use crate::vm::fast::UnaryOperator;
use crate::vm::handlers;
use crate::vm::handlers::functions;
use crate::vm::handlers::stack::Handler;
use crate::vm::program::Action;
use crate::vm::program::Form;
use crate::vm::transfer::ContextProtocol;
use crate::vm::transfer::understudies::may_intercept;

impl Lowering<'_> {
    pub(super) fn instruction(&mut self, Instruction { opcode, argument }: Instruction) {
        use Opcode::*;
        let variable = || Register::new(argument);
        match opcode {
            Resume if self.form.reports() => {
                self.report(if argument == 0 { Event::Start } else { Event::Resume })
            }
            // The C code that an understudy stands for does not poll.
            Resume if self.code.is_understudy() => {}
            JumpBackward if self.code.is_understudy() => {
                self.emit_jump(Action::Jump { target: LATER }, argument)
            }
            // Nor does it ask an iterator for an iterator. An understudy calls `iter` where it means to.
            GetIter if self.code.is_understudy() => {}
            // After a yield that is passed on, only the innermost frame polls.
            Resume if self.form == Form::Metered && argument < 2 => self.emit(Action::Poll {}),
            Nop | Resume | KwNames => {}
            PushNull => _ = self.push(),
            PopTop => self.pop_top(),
            Copy => self.copy(argument as usize),
            Swap => self.swap(argument as usize),
            LoadConst if self.with_known_int(argument) => {}
            LoadConst => self.load_constant(argument),

            LoadFast if self.form == Form::Plain || !version::CAN_UNBIND_VARIABLES => {
                self.push_later(variable())
            }
            LoadFast | LoadFastCheck | LoadClosure => {
                self.produce(|to| Action::LoadChecked { to, variable: variable() })
            }
            StoreFast => self.store_variable(argument),
            MakeCell => self.make_cell(argument),
            CopyFreeVars => self.copy_free_variables(argument),
            LoadDeref => self.produce(|to| Action::LoadCell { to, cell: variable() }),
            StoreDeref => self.consume(|[from]| Action::StoreCell { cell: variable(), from }),
            LoadGlobal if self.call_primitive(argument) => {}
            LoadGlobal => self.load_global(argument),

            BinaryOp => self.binary(argument),
            UnaryNegative => self.unary(UnaryOperator::Negative),
            CallIntrinsic1 if argument == Intrinsic1::UnaryPositive as u32 => {
                self.unary(UnaryOperator::Positive)
            }
            UnaryInvert => self.unary(UnaryOperator::Invert),
            GetIter => self.unary(UnaryOperator::Iterate),
            UnaryNot => self.apply(|to, [value]| Action::Not { to, value }),
            CompareOp => self.compare(argument),
            IsOp => self.is(argument == 1),
            ContainsOp => self.contains(argument == 1),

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

            _ if opcode.always_jumps() && self.form.reports() => self.report_jump(argument),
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

            BeforeWith => self.enter_context(ContextProtocol::Plain),
            BeforeAsyncWith => self.enter_context(ContextProtocol::Asynchronous),
            WithExceptStart => self.exit_context(),

            ReturnGenerator => self.return_generator(),
            YieldValue => self.yield_value(),
            Send => {
                self.emit_jump(Action::Send { value: self.top().minus(1), target: LATER }, argument)
            }
            EndSend => self.end_send(),

            _ => self.on_stack(handlers::handler(opcode)),
        }
    }

    /// Runs the current instruction by a handler that works on the stack.
    pub(super) fn on_stack(&mut self, handler: Handler) {
        let instruction = self.instruction_at(self.current);
        self.settle();
        let depth = instruction.stack_effect().apply(self.stack.len() as u32);
        let depth = depth.expect("the depths were checked");
        if matches!(self.form, Form::Metered | Form::Stepwise) && may_intercept(instruction.opcode)
        {
            let has_result = instruction.opcode == Opcode::FormatValue;
            let to = has_result.then(|| self.place(depth as usize - 1));
            self.emit(Action::Intercept { top: self.top(), to });
        }
        self.emit(Action::Stack { top: self.top(), argument: instruction.argument, handler });
        self.start_stack(depth);
    }

    /// Emits a handler that changes the thread's depth, and leaves the stack alone.
    pub(super) fn change_depth(&mut self, handler: Handler) {
        self.emit(Action::Stack { top: self.top(), argument: 0, handler });
    }

    /// A module's or class's body that is called as a function has its globals for a namespace.
    pub(super) fn default_namespace(&mut self) {
        let handler = functions::default_namespace;
        self.emit(Action::Stack { top: self.top(), argument: 0, handler });
    }
}
