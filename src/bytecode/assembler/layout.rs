//! Flattens the blocks into a body, turning labels into indices.

use super::graph::{Directive, Graph, PerBlock};
use super::handlers::Entry;
use crate::bytecode::{Body, ExceptionHandler, Instruction, Opcode};

impl Graph {
    /// The body, all but its stack size.
    pub fn lay_out(&self, entries: &PerBlock<Entry>) -> Body {
        let mut starts = self.per_block(0);
        let mut length = 0;
        for &block in &self.order {
            starts[block] = length as u32;
            length += self[block].len();
        }
        let mut body = Body {
            instructions: Vec::with_capacity(length),
            positions: Vec::with_capacity(length),
            ..Body::default()
        };
        for (index, draft) in (0..).zip(self.order.iter().flat_map(|&block| &self[block])) {
            body.positions.push(draft.position);
            body.instructions.push(match draft.directive {
                Directive::Plain(opcode, argument) => Instruction { opcode, argument },
                Directive::Jump(opcode, target) => directed_jump(opcode, index, starts[target]),
                Directive::Setup(..) | Directive::PopBlock => Instruction::new(Opcode::Nop, 0),
            });
            if let Some(handler) = draft.handler {
                protect(&mut body.handlers, index, starts[handler], entries[handler]);
            }
        }
        body
    }
}

fn directed_jump(opcode: Opcode, index: u32, target: u32) -> Instruction {
    let opcode = match opcode {
        Opcode::JumpForward if target <= index => Opcode::JumpBackward,
        Opcode::JumpBackwardNoInterrupt if target > index => Opcode::JumpForward,
        _ => opcode,
    };
    Instruction::new(opcode, target)
}

fn protect(handlers: &mut Vec<ExceptionHandler>, index: u32, target: u32, entry: Entry) {
    let Entry { depth, push_lasti } = entry;
    match handlers.last_mut() {
        Some(last) if last.end == index && last.target == target => last.end += 1,
        _ => handlers.push(ExceptionHandler {
            start: index,
            end: index + 1,
            target,
            depth,
            push_lasti,
        }),
    }
}
