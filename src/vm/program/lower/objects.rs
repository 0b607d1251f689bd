//! Lowering the instructions for attributes and containers.

use super::Lowering;
use crate::bytecode::Opcode;
use crate::cpython::Event;
use crate::cpython::name;
use crate::runtime::{Register, Source};
use crate::vm::fast::{self, AttributeSite, SuperSite, UnpackSite};
use crate::vm::program::Action;

impl Lowering<'_> {
    pub(super) fn load_attribute(&mut self, argument: u32) {
        let name = self.name(argument >> 1);
        if argument & 1 == 1 {
            let ([owner], to, _) = (self.pop_for_escape(), self.push(), self.push());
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

    pub(super) fn load_super_attribute(&mut self, argument: u32) {
        self.settle();
        let (_, base) = (self.pop_array::<3>(), self.push());
        if argument & 1 == 1 {
            self.push();
        }
        let site = SuperSite::new(self.name(argument >> 2), argument & 3);
        self.report(Event::Call);
        self.emit(Action::LoadSuperAttribute { base, site });
    }

    pub(super) fn store_attribute(&mut self, name: u32) {
        let site = AttributeSite::new(self.name(name));
        self.consume(|[value, owner]| Action::StoreAttribute { owner, value, site });
    }

    pub(super) fn build(&mut self, count: u32, action: fn(Register, Box<[Source]>) -> Action) {
        let (items, to) = (self.pop_many(count as usize), self.destination());
        self.emit(action(to, items));
    }

    /// The first items go straight to their variables, if that is where they are stored. No variable
    /// gets two, as the first would then outlive its store in the sequence.
    pub(super) fn unpack(&mut self, count: u32) {
        let [sequence] = self.pop_for_escape();
        let (base, mut targets) = (self.top(), Vec::new());
        while targets.len() < count as usize
            && let Some(variable) = self.absorb_if(Opcode::StoreFast, |variable| {
                !targets.contains(&Register::new(variable))
            })
        {
            targets.push(self.overwrite(variable));
        }
        let stacked: Vec<_> = (targets.len()..count as usize).map(|_| self.push()).collect();
        targets.extend(stacked.into_iter().rev());
        self.emit(Action::Unpack { sequence, site: UnpackSite::new(base, targets) });
    }

    pub(super) fn list_append(&mut self, depth: usize) {
        let item = self.pop();
        self.emit(Action::ListAppend {
            list: self.stack[self.stack.len() - depth].register(),
            item,
        });
    }
}
