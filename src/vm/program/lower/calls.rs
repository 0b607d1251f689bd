//! Lowering calls and returns, and the calls that `with` makes.

use super::Lowering;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Event, Object, Tuple};
use crate::runtime::{Register, Source};
use crate::vm::handlers::functions;
use crate::vm::program::Action;
use crate::vm::program::Form;
use crate::vm::transfer::{CallSite, ContextProtocol, SpreadSite};

impl Lowering<'_> {
    pub(super) fn call(&mut self, count: usize) {
        self.settle_for_report();
        self.settle_one(self.stack.len() - count - 2);
        let operands = self.pop_many(count + 2);
        self.settle_for_escape();
        let previous = self.instruction_at(self.current.saturating_sub(1));
        let to = self.destination();
        let names = (previous.opcode == Opcode::KwNames).then(|| self.constant(previous.argument));
        let (first, second) = (operands[0].register(), operands[1]);
        let origins = self.loans.get(&self.current).map_or(&[][..], Vec::as_slice);
        let site = CallSite::new(operands, names.and_then(Object::exactly::<Tuple>), origins);
        self.report(Event::Call);
        self.emit(Action::Call { to, first, second, site });
    }

    /// Whether an empty dict is only made to hold a copy of a variable: `f(..., **keywords)`.
    pub(super) fn forwards_keywords(&self) -> bool {
        use Opcode::{CallFunctionEx, DictMerge, LoadFast};
        let [load, merge, call, ..] = self.upcoming() else { return false };
        self.form == Form::Plain
            && load.opcode == LoadFast
            && *merge == Instruction::new(DictMerge, 1)
            && *call == Instruction::new(CallFunctionEx, 1)
    }

    pub(super) fn forward_keywords(&mut self) {
        let variable = Register::new(self.upcoming()[0].argument);
        self.skip(3);
        self.call_spread(Some(Source::kept(variable)));
    }

    pub(super) fn call_with_stars(&mut self, has_keywords: bool) {
        self.settle_for_report();
        if self.form == Form::Metered {
            // The run may pause while the arguments are being gathered.
            self.settle();
        }
        if has_keywords {
            self.settle_one(self.stack.len() - 1);
        }
        let keywords = has_keywords.then(|| self.pop());
        self.call_spread(keywords);
    }

    fn call_spread(&mut self, keywords: Option<Source>) {
        let [_, callable, sequence] = self.pop_array();
        self.settle_for_escape();
        let (base, to) = (self.top(), self.destination());
        let site = Box::new(SpreadSite { base, callable, sequence, keywords });
        self.report(Event::Call);
        self.emit(Action::CallSpread { to, site });
    }

    pub(super) fn enter_context(&mut self, protocol: ContextProtocol) {
        self.settle();
        self.emit(Action::EnterContext { protocol, manager: self.top().minus(1) });
        self.push();
    }

    pub(super) fn exit_context(&mut self) {
        self.settle();
        let to = self.push();
        self.emit(Action::ExitContext { to });
    }

    pub(super) fn empty_stack(&mut self) {
        while !self.stack.is_empty() {
            self.pop_top();
        }
    }

    pub(super) fn return_value(&mut self) {
        self.settle_for_report();
        let value = self.pop();
        self.empty_stack();
        self.report(Event::Return);
        if self.code.is_understudy() {
            self.change_depth(functions::take_level_again);
        }
        self.emit(if self.is_generator {
            Action::Finish { value }
        } else {
            Action::Return { value }
        });
    }
}
