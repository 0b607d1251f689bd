//! Pruning: blocks that cannot be reached go, and so do values that nothing uses.

use crate::native::ir::{End, Graph, Value};

pub fn prune(graph: &mut Graph) {
    let mut is_reached = vec![false; graph.blocks.len()];
    let mut order = std::mem::take(&mut graph.order);
    order.retain(|&block| {
        let is_kept = is_reached[block.0 as usize] || graph[block].is_entry;
        graph[block]
            .end
            .successors()
            .iter()
            .for_each(|next| is_reached[next.0 as usize] |= is_kept);
        is_kept
    });

    // Only parameters are carried round a loop, so each use is met before its definition.
    let mut is_used = vec![false; graph.nodes.len()];
    let mark = |is_used: &mut [bool], values: &[Value]| {
        values.iter().for_each(|value| is_used[value.0 as usize] = true);
    };
    for &block in order.iter().rev() {
        mark(&mut is_used, graph[block].end.operands());
        if let End::Exit(exit) = graph[block].end {
            mark(&mut is_used, &graph[exit].values);
        }
        let mut body = std::mem::take(&mut graph[block].body);
        body.reverse();
        body.retain(|&value| {
            let node = &graph[value];
            let is_kept = is_used[value.0 as usize] || !node.kind.is_pure();
            if is_kept {
                mark(&mut is_used, &node.operands);
                node.exit.inspect(|&exit| mark(&mut is_used, &graph[exit].values));
            }
            is_kept
        });
        body.reverse();
        graph[block].body = body;
    }
    graph.order = order;
}
