//! Reuse: a load, a computation or a guard that was done on every way here is not done again.
//!
//! A store tells what the next load will give, and spoils what is known of that offset in any other
//! object. An escape spoils everything.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Replacements;
use crate::cpython::spots::Spot;
use crate::native::helpers::Effect;
use crate::native::ir::{Computation, Graph, Kind, Type, Value};

type Key = (Kind, Type, SmallVec<[Value; 4]>);
type Known = FxHashMap<Key, Value>;

/// It keeps a long block from taking quadratic time, and values from living too long.
const MOST_KNOWN: usize = 128;

pub fn reuse(graph: &mut Graph) {
    let mut replacements = Replacements::new(graph);
    let mut constants = FxHashMap::default();
    for (value, node) in (0..).map(Value).zip(&graph.nodes) {
        if let Kind::Constant(..) = node.kind {
            replacements.set(value, *constants.entry((node.kind, node.result)).or_insert(value));
        }
    }
    let mut arriving: Vec<Option<Known>> = vec![None; graph.blocks.len()];
    for block in graph.order.clone() {
        let arrived = arriving[block.0 as usize].take();
        let is_fresh = graph[block].is_entry || graph[block].is_inner_loop;
        let mut known = arrived.filter(|_| !is_fresh).unwrap_or_default();
        let mut body = std::mem::take(&mut graph[block].body);
        body.retain(|&value| {
            replacements.apply(&mut graph[value].operands);
            let earlier = visit(graph, value, &mut known);
            earlier.inspect(|&earlier| replacements.set(value, earlier)).is_none()
        });
        graph[block].body = body;
        for next in graph[block].end.successors().into_iter().filter(|&it| !graph[it].is_entry) {
            match &mut arriving[next.0 as usize] {
                Some(others) => others.retain(|key, value| known.get(key) == Some(value)),
                first => *first = Some(known.clone()),
            }
        }
    }
    replacements.finish(graph);
}

/// Gives the value that makes this node needless, if there is one.
fn visit(graph: &Graph, value: Value, known: &mut Known) -> Option<Value> {
    let node = &graph[value];
    if known.len() > MOST_KNOWN || node.kind.escapes() {
        known.clear();
    }
    let unboxing = |object, number: Value| {
        (Kind::Unbox { is_wide: true }, graph[number].result, [object].into_iter().collect())
    };
    let key = match (node.kind, &*node.operands) {
        (Kind::Store(spot), &[base, stored]) => {
            note_store(known, spot, base, stored, graph[stored].result);
            return None;
        }
        (Kind::Overwrite(spot), &[base, _, number]) => {
            note_store(known, spot, base, value, Type::Object);
            known.insert(unboxing(value, number), number);
            return None;
        }
        (Kind::Box, &[number]) => {
            known.insert(unboxing(value, number), number);
            return None;
        }
        (Kind::Call(helper), _) if helper.effect == Effect::Writes => {
            known.retain(|key, _| !matches!(key.0, Kind::Load(_)));
            return None;
        }
        // Only an empty slot, or one that the host has filled, has a tag to take off.
        (Kind::Compute(Computation::And), &[word, _])
            if node.result == Type::Object
                && !matches!(
                    graph[word].kind,
                    Kind::Constant(..) | Kind::Select | Kind::Load(Spot { name: "slot", .. })
                ) =>
        {
            return Some(word);
        }
        (Kind::Unbox { .. }, &[object]) => unboxing(object, value),
        (kind, _) if kind.is_pure() || kind == Kind::Guard => {
            (kind, node.result, node.operands.clone())
        }
        _ => return None,
    };
    Some(*known.entry(key).or_insert(value)).filter(|&earlier| earlier != value)
}

fn note_store(known: &mut Known, spot: Spot, base: Value, stored: Value, result: Type) {
    known.retain(|key, _| !matches!(key.0, Kind::Load(other) if other.offset == spot.offset));
    known.insert((Kind::Load(spot), result, [base].into_iter().collect()), stored);
}
