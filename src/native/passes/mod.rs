//! The passes over the IR. The builder repeats itself freely, and leaves the tidying to these.

mod bound;
mod fold;
mod prune;
mod reuse;

use super::ir::{Graph, Value};

pub fn run(graph: &mut Graph) {
    reuse::reuse(graph);
    fold::fold(graph);
    bound::bound(graph);
    prune::prune(graph);
}

/// Which value stands for each of those that a pass has taken out.
struct Replacements(Vec<Value>);

impl Replacements {
    fn new(graph: &Graph) -> Self {
        Self((0..graph.nodes.len() as u32).map(Value).collect())
    }

    fn set(&mut self, old: Value, new: Value) {
        self.0[old.0 as usize] = new;
    }

    fn apply(&self, values: &mut [Value]) {
        for value in values {
            *value = self.0.get(value.0 as usize).copied().unwrap_or(*value);
        }
    }

    /// Applies them to all but the nodes, which the pass has seen to as it went.
    fn finish(self, graph: &mut Graph) {
        graph.blocks.iter_mut().for_each(|block| self.apply(block.end.operands()));
        graph.exits.iter_mut().for_each(|exit| self.apply(&mut exit.values));
    }
}
