//! Bounds: arithmetic on ints that are known to be small needs no test for overflow.

use crate::cpython::int_layout::DIGIT_BITS;
use crate::native::ir::{Computation, Graph, Kind, Type, Value};

/// The size of any 64-bit int but the lowest is below two to this power.
const ROOM: u32 = 63;

pub fn bound(graph: &mut Graph) {
    // For each int, its size is at most two to this power.
    let mut powers = vec![ROOM; graph.nodes.len()];
    for block in graph.order.clone() {
        let mut body = std::mem::take(&mut graph[block].body);
        body.retain(|&value| {
            let node = &graph[value];
            let power = |value: Value| match graph.constant(value) {
                Some(int) => u64::BITS - int.unsigned_abs().leading_zeros(),
                None => powers[value.0 as usize],
            };
            let of = |at: usize| power(node.operands[at]);
            let found = match node.kind {
                Kind::Guard => {
                    let test = &graph[node.operands[0]];
                    return !matches!(test.kind, Kind::Fits(bits) if power(test.operands[0]) < bits.into());
                }
                _ if node.result != Type::Int => return true,
                Kind::Unbox { is_wide } => DIGIT_BITS << u32::from(is_wide),
                Kind::Select => of(1).max(of(2)),
                Kind::Compute(Computation::Multiply) => of(0) + of(1),
                Kind::Compute(Computation::Remainder) => of(1),
                Kind::Compute(Computation::Divide | Computation::ShiftRight) => of(0),
                Kind::Compute(
                    Computation::Add | Computation::Subtract | Computation::And | Computation::Or | Computation::Xor,
                ) => of(0).max(of(1)) + 1,
                _ => ROOM,
            };
            if found < ROOM && matches!(node.kind, Kind::Compute(_)) {
                graph[value].exit = None;
            }
            powers[value.0 as usize] = found.min(ROOM);
            true
        });
        graph[block].body = body;
    }
}
