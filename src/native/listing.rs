//! The IR as text, for people. Values are numbered as they appear, and no address is shown.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use super::ir::{BlockId, End, ExitId, Graph, Kind, Type, Value};

struct Names<'a> {
    graph: &'a Graph,
    values: FxHashMap<Value, usize>,
}

impl Names<'_> {
    fn value(&mut self, value: Value) -> String {
        let (node, next) = (&self.graph[value], self.values.len());
        match node.kind {
            Kind::Constant(bits, "") if node.result == Type::Float => {
                format!("{:?}", f64::from_bits(bits as u64))
            }
            Kind::Constant(bits, "") => bits.to_string(),
            Kind::Constant(_, label) => format!("<{label}>"),
            Kind::Context => "context".to_owned(),
            Kind::Frame => "frame".to_owned(),
            _ => format!("v{}", self.values.entry(value).or_insert(next)),
        }
    }

    fn all(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    fn block(&self, block: BlockId) -> String {
        format!("b{}", self.graph.order.iter().position(|&other| other == block).unwrap_or(0))
    }

    /// The operation that each frame is at, and the values that they are missing.
    fn exit(&mut self, exit: ExitId) -> String {
        let exit = &self.graph[exit];
        let path: Vec<_> = exit.snapshot.frames.iter().map(|it| it.operation.to_string()).collect();
        let values = self.all(&exit.values);
        format!(
            "exit to {}{}{values}",
            path.join("/"),
            if values.is_empty() { "" } else { " with " }
        )
    }

    fn node(&mut self, value: Value) -> String {
        let node = &self.graph[value];
        let lower = |name: &dyn fmt::Debug| format!("{name:?}").to_lowercase();
        let mut text = match node.result {
            Type::Nothing => String::new(),
            result => format!("{}: {} = ", self.value(value), lower(&result)),
        };
        let spot = |verb, spot: crate::cpython::spots::Spot| match spot.name {
            "slot" => format!("{verb} slot {}", crate::runtime::spots::slot_index(spot)),
            name => format!("{verb} {name}"),
        };
        text += &match node.kind {
            Kind::Load(at) | Kind::LoadAfresh(at) => spot("load", at) + " of",
            Kind::Store(at) => spot("store", at) + " of",
            Kind::Overwrite(at) => spot("overwrite", at) + " of",
            Kind::Compute(computation) => lower(&computation),
            Kind::Compare(relation) => lower(&relation),
            Kind::Fits(bits) => format!("fits {bits} bits"),
            Kind::Unbox { is_wide } => if is_wide { "unbox wide" } else { "unbox" }.to_owned(),
            Kind::Release { escapes, .. } => {
                if escapes { "release and escape" } else { "release" }.to_owned()
            }
            Kind::Call(helper) => {
                format!("call {}", helper.name.rsplit(':').next().unwrap_or("").trim())
            }
            Kind::Select => "select".to_owned(),
            Kind::Guard => "guard".to_owned(),
            Kind::Box => "box".to_owned(),
            Kind::Retain => "retain".to_owned(),
            Kind::MayRelease => "may release".to_owned(),
            Kind::MayReleaseAfterStore => "may release all but the last of".to_owned(),
            Kind::LineUp => "line up".to_owned(),
            Kind::Enter => "enter".to_owned(),
            Kind::StackPointer => "stack pointer".to_owned(),
            Kind::Constant(..) | Kind::Context | Kind::Frame | Kind::Parameter => String::new(),
        };
        _ = write!(text, " {}", self.all(&node.operands));
        node.exit.inspect(|&exit| _ = write!(text, ", else {}", self.exit(exit)));
        text
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Names { graph: self, values: FxHashMap::default() };
        for &id in &self.order {
            let block = &self[id];
            write!(out, "{}", names.block(id))?;
            if !block.parameters.is_empty() {
                write!(out, "({})", names.all(&block.parameters))?;
            }
            match self.entries.iter().find(|entry| entry.1 == id) {
                Some((operation, _)) => writeln!(out, ": entry at operation {operation}"),
                None => writeln!(out, ":{}", if block.is_cold { " cold" } else { "" }),
            }?;
            for &value in &block.body {
                writeln!(out, "    {}", names.node(value).trim_end())?;
            }
            let end = match block.end {
                End::Open => String::new(),
                End::Jump(to, ref values) if values.is_empty() => {
                    format!("jump {}", names.block(to))
                }
                End::Jump(to, ref values) => {
                    format!("jump {}({})", names.block(to), names.all(values))
                }
                End::Branch(truth, then, otherwise) => {
                    format!(
                        "if {} then {} else {}",
                        names.value(truth),
                        names.block(then),
                        names.block(otherwise)
                    )
                }
                End::Exit(exit) => names.exit(exit),
                End::Return(status) => format!("return {}", names.value(status)),
            };
            writeln!(out, "    {end}")?;
        }
        Ok(())
    }
}
