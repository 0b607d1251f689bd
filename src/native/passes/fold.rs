//! Folding: what is known now is not worked out when the code runs.

use super::Replacements;
use crate::native::ir::{Computation, End, Graph, Kind, Relation, Type, Value};

pub fn fold(graph: &mut Graph) {
    let mut replacements = Replacements::new(graph);
    for block in graph.order.clone() {
        let mut body = std::mem::take(&mut graph[block].body);
        body.retain(|&value| {
            replacements.apply(&mut graph[value].operands);
            simpler(graph, value).inspect(|&new| replacements.set(value, new)).is_none()
        });
        graph[block].body = body;
    }
    replacements.finish(graph);
    for block in graph.order.clone() {
        if let End::Branch(truth, then, otherwise) = graph[block].end
            && let Some(bits) = graph.constant(truth)
        {
            graph[block].end = End::Jump(if bits != 0 { then } else { otherwise }, Vec::new());
        }
    }
}

fn simpler(graph: &mut Graph, value: Value) -> Option<Value> {
    let node = &graph[value];
    let whole = |at: usize| {
        let operand = *node.operands.get(at).filter(|&&it| graph[it].result != Type::Float)?;
        graph.constant(operand)
    };
    let bits = match (node.kind, whole(0), whole(1)) {
        (Kind::Guard, Some(1), _) => return Some(value),
        (Kind::Select, Some(truth), _) => {
            return Some(node.operands[if truth != 0 { 1 } else { 2 }]);
        }
        (Kind::Compute(Computation::And), Some(1), _) if node.result == Type::Truth => {
            return Some(node.operands[1]);
        }
        (Kind::Compute(Computation::ToFloat), Some(int), _) => (int as f64).to_bits() as i64,
        (Kind::Compute(computation), Some(left), Some(right)) => match computation {
            Computation::Add => left.checked_add(right)?,
            Computation::Subtract => left.checked_sub(right)?,
            Computation::Multiply => left.checked_mul(right)?,
            Computation::ShiftLeft => left << (right & 63),
            Computation::ShiftRight => left >> (right & 63),
            Computation::And => left & right,
            Computation::Or => left | right,
            _ => return None,
        },
        (Kind::Compute(Computation::Or), Some(1), _) if node.result == Type::Truth => 1,
        (Kind::Compare(relation), Some(left), Some(right)) => i64::from(match relation {
            Relation::Less => left < right,
            Relation::LessOrEqual => left <= right,
            Relation::Equal => left == right,
            Relation::NotEqual => left != right,
            Relation::Greater => left > right,
            Relation::GreaterOrEqual => left >= right,
            Relation::Below => (left as u64) < right as u64,
        }),
        _ => return None,
    };
    Some(graph.add(Kind::Constant(bits, ""), graph[value].result, &[], None))
}
