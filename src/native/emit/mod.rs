//! From our IR to Cranelift's, and through that to machine code.
//!
//! Cranelift only chooses instructions and registers. Each address is a constant in the code, so
//! the result needs no relocation.

mod objects;

use std::sync::OnceLock;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::Ieee64;
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, InstBuilder, JumpTableData, MemFlagsData, Signature,
    StackSlotData, StackSlotKind,
};
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::exits::{self, GUARDS_LEFT, Snapshot};
use super::helpers::{Effect, Helper, helper};
use super::ir::{Computation, End, ExitId, Graph, Kind, Node, Relation, Type, Value};
use crate::cpython::spots::{ITEM, Spot};

fn target() -> Option<&'static OwnedTargetIsa> {
    static TARGET: OnceLock<Option<OwnedTargetIsa>> = OnceLock::new();
    let make = || {
        let mut flags = settings::builder();
        // The optimiser would take a load that another thread changes out of its loop.
        flags.set("opt_level", "none").ok()?;
        flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }).ok()?;
        let builder = isa::lookup_by_name("x86_64-unknown-linux-gnu").ok()?;
        builder.finish(settings::Flags::new(flags)).ok()
    };
    TARGET.get_or_init(make).as_ref()
}

/// A function of the type `NativeCode`. The snapshots must stay where they are while it is in use.
pub fn emit(graph: &Graph, snapshots: &[Snapshot], fails_guards: bool) -> Option<Vec<u8>> {
    let mut context = cranelift_codegen::Context::new();
    context.func.signature = signature(&[I64, I64, I32], Some(I64));
    Emitter::new(graph, &mut context.func, fails_guards).run(snapshots);
    let compiled = context.compile(&**target()?, &mut ControlPlane::default());
    let compiled = compiled.unwrap_or_else(|error| panic!("{:?} in\n{graph}", error.inner));
    assert!(compiled.buffer.relocs().is_empty());
    Some(compiled.code_buffer().to_vec())
}

fn signature(parameters: &[clif::Type], result: Option<clif::Type>) -> Signature {
    let mut signature = Signature::new(CallConv::SystemV);
    signature.params.extend(parameters.iter().copied().map(AbiParam::new));
    signature.returns.extend(result.map(AbiParam::new));
    signature
}

fn machine_type(kind: Type) -> Option<clif::Type> {
    match kind {
        Type::Object | Type::Word | Type::Int => Some(I64),
        Type::Float => Some(F64),
        Type::Truth => Some(I8),
        Type::Nothing => None,
    }
}

type Shape = (SmallVec<[clif::Type; 4]>, Option<clif::Type>);

struct Emitter<'a> {
    graph: &'a Graph,
    cursor: FuncCursor<'a>,
    values: Vec<Option<clif::Value>>,
    blocks: Vec<clif::Block>,
    exits: Vec<Option<clif::Block>>,
    signatures: FxHashMap<Shape, clif::SigRef>,
    /// Where values are lined up for a helper.
    words: clif::StackSlot,
    context: clif::Value,
    frame: clif::Value,
    entry: clif::Value,
    fails_guards: bool,
}

impl<'a> Emitter<'a> {
    fn new(graph: &'a Graph, function: &'a mut clif::Function, fails_guards: bool) -> Self {
        let lengths = graph.exits.iter().map(|exit| exit.values.len());
        let most = lengths.chain(graph.nodes.iter().map(|node| node.operands.len())).max();
        let size = 8 * most.unwrap_or(0).max(1) as u32;
        let words = function.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            size,
            3,
        ));
        let start = function.dfg.make_block();
        let [context, frame, entry] =
            [I64, I64, I32].map(|kind| function.dfg.append_block_param(start, kind));
        let blocks = graph.blocks.iter().map(|_| function.dfg.make_block()).collect();
        let mut cursor = FuncCursor::new(function);
        cursor.insert_block(start);
        Self {
            graph,
            cursor,
            values: vec![None; graph.nodes.len()],
            blocks,
            exits: vec![None; graph.exits.len()],
            signatures: FxHashMap::default(),
            words,
            context,
            frame,
            entry,
            fails_guards,
        }
    }

    fn run(mut self, snapshots: &[Snapshot]) {
        let graph = self.graph;
        self.choose_entry();
        for &id in &graph.order {
            for &parameter in &graph[id].parameters {
                let kind = machine_type(graph[parameter].result).expect("a parameter has a value");
                let made =
                    self.cursor.func.dfg.append_block_param(self.blocks[id.0 as usize], kind);
                self.values[parameter.0 as usize] = Some(made);
            }
            self.start(self.blocks[id.0 as usize], graph[id].is_cold);
            for &value in &graph[id].body {
                self.values[value.0 as usize] = self.node(&graph[value]);
            }
            self.end(&graph[id].end);
        }
        self.add_exits(snapshots);
    }

    /// The first entry is the likeliest, and is spared the table.
    fn choose_entry(&mut self) {
        let entries: Vec<_> =
            self.graph.entries.iter().map(|entry| self.blocks[entry.1.0 as usize]).collect();
        let (others, entry) = (self.new_block(), self.entry);
        self.cursor.ins().brif(entry, others, &[], entries[0], &[]);
        self.start(others, false);
        let calls: Vec<_> =
            entries.iter().map(|&block| self.cursor.func.dfg.block_call(block, &[])).collect();
        let table = self.cursor.func.create_jump_table(JumpTableData::new(calls[0], &calls));
        self.cursor.ins().br_table(entry, table);
    }

    /// Each exit lines its values up, and all share the call that puts the frames together.
    fn add_exits(&mut self, snapshots: &[Snapshot]) {
        let common = self.new_block();
        let snapshot = self.cursor.func.dfg.append_block_param(common, I64);
        for (index, block) in std::mem::take(&mut self.exits).into_iter().enumerate() {
            let Some(block) = block else { continue };
            self.start(block, true);
            let values: Vec<_> =
                self.graph.exits[index].values.iter().map(|&it| self.value(it)).collect();
            self.line_up(&values);
            let address = self.word(std::ptr::from_ref(&snapshots[index]).addr() as i64);
            self.jump(common, &[address]);
        }
        self.start(common, true);
        let words = self.line_up(&[]);
        let status = self.call(
            helper!(Escapes exits::leave),
            &[self.context, self.frame, snapshot, words],
            Some(I64),
        );
        self.cursor.ins().return_(status.as_slice());
    }

    fn line_up(&mut self, values: &[clif::Value]) -> clif::Value {
        let words = self.cursor.ins().stack_addr(I64, self.words, 0);
        values.iter().enumerate().for_each(|(at, &value)| self.store(ITEM.plus(at), words, value));
        words
    }

    fn new_block(&mut self) -> clif::Block {
        self.cursor.func.dfg.make_block()
    }

    fn start(&mut self, block: clif::Block, is_cold: bool) {
        self.cursor.func.layout.append_block(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        self.cursor.goto_bottom(block);
    }

    fn is_cold(&self) -> bool {
        self.cursor.current_block().is_some_and(|block| self.cursor.func.layout.is_cold(block))
    }

    fn jump(&mut self, to: clif::Block, values: &[clif::Value]) {
        let arguments: SmallVec<[_; 4]> = values.iter().copied().map(BlockArg::Value).collect();
        self.cursor.ins().jump(to, &arguments);
    }

    /// Goes on in a new block if `truth` holds, and else to `otherwise`.
    fn unless(&mut self, truth: clif::Value, otherwise: clif::Block) {
        let (next, is_cold) = (self.new_block(), self.is_cold());
        self.cursor.ins().brif(truth, next, &[], otherwise, &[]);
        self.start(next, is_cold);
    }

    fn exit_block(&mut self, exit: ExitId) -> clif::Block {
        let function = &mut *self.cursor.func;
        *self.exits[exit.0 as usize].get_or_insert_with(|| function.dfg.make_block())
    }

    /// The block of a node's exit. In the mode for tests, that is taken now and then for no reason.
    fn exit_of(&mut self, node: &Node) -> clif::Block {
        let exit = self.exit_block(node.exit.expect("a guard has an exit"));
        if self.fails_guards && !self.checks_helper(node) {
            let address = self.word(GUARDS_LEFT.as_ptr().addr() as i64);
            let left = self.load(ITEM, address);
            let left = self.cursor.ins().iadd_imm_s(left, -1);
            self.store(ITEM, address, left);
            let goes_on = self.compare(IntCC::SignedGreaterThan, left, 0);
            self.unless(goes_on, exit);
        }
        exit
    }

    /// The exit of such a guard takes it that the helper has failed, and so has made and done nothing.
    fn checks_helper(&self, node: &Node) -> bool {
        let compared = node.operands.iter().flat_map(|&truth| &self.graph[truth].operands);
        node.kind == Kind::Guard
            && compared
                .map(|&value| &self.graph[value])
                .any(|made| matches!(made.kind, Kind::Call(Helper { effect: Effect::Writes, .. })))
    }

    fn end(&mut self, end: &End) {
        match *end {
            End::Open => unreachable!("the builder ends each block"),
            End::Jump(to, ref arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|&value| self.value(value)).collect();
                self.jump(self.blocks[to.0 as usize], &arguments);
            }
            End::Branch(truth, then, otherwise) => {
                let (truth, [then, otherwise]) =
                    (self.value(truth), [then, otherwise].map(|it| self.blocks[it.0 as usize]));
                self.cursor.ins().brif(truth, then, &[], otherwise, &[]);
            }
            End::Exit(exit) => {
                let exit = self.exit_block(exit);
                self.jump(exit, &[]);
            }
            End::Return(status) => {
                let status = self.value(status);
                self.cursor.ins().return_(&[status]);
            }
        }
    }

    /// A constant is made anew for each use, so that it never ties up a register.
    fn value(&mut self, value: Value) -> clif::Value {
        match (self.graph[value].kind, machine_type(self.graph[value].result)) {
            (Kind::Constant(bits, _), Some(F64)) => {
                self.cursor.ins().f64const(Ieee64::with_bits(bits as u64))
            }
            (Kind::Constant(bits, _), Some(kind)) => self.cursor.ins().iconst(kind, bits),
            (Kind::Context, _) => self.context,
            (Kind::Frame, _) => self.frame,
            _ => self.values[value.0 as usize].expect("a value is defined before it is used"),
        }
    }

    fn word(&mut self, bits: i64) -> clif::Value {
        self.cursor.ins().iconst(I64, bits)
    }

    fn compare(&mut self, condition: IntCC, left: clif::Value, right: i64) -> clif::Value {
        self.cursor.ins().icmp_imm_s(condition, left, right)
    }

    fn load(&mut self, spot: Spot, base: clif::Value) -> clif::Value {
        let (flags, at) = (MemFlagsData::trusted(), self.cursor.ins());
        match spot.size {
            1 => at.uload8(I64, flags, base, spot.offset),
            4 => at.uload32(flags, base, spot.offset),
            _ => at.load(I64, flags, base, spot.offset),
        }
    }

    fn store(&mut self, spot: Spot, base: clif::Value, value: clif::Value) {
        let (flags, at) = (MemFlagsData::trusted(), self.cursor.ins());
        match spot.size {
            1 => at.istore8(flags, value, base, spot.offset),
            4 => at.istore32(flags, value, base, spot.offset),
            _ => at.store(flags, value, base, spot.offset),
        };
    }

    fn call(
        &mut self,
        helper: Helper,
        arguments: &[clif::Value],
        result: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let address = self.word(helper.address as i64);
        self.call_address(address, arguments, result)
    }

    fn call_address(
        &mut self,
        address: clif::Value,
        arguments: &[clif::Value],
        result: Option<clif::Type>,
    ) -> Option<clif::Value> {
        let function = &mut *self.cursor.func;
        let shape =
            (arguments.iter().map(|&value| function.dfg.value_type(value)).collect(), result);
        let signature = *(self.signatures.entry(shape))
            .or_insert_with_key(|shape| function.import_signature(signature(&shape.0, result)));
        let call = self.cursor.ins().call_indirect(signature, address, arguments);
        self.cursor.func.dfg.inst_results(call).first().copied()
    }

    fn node(&mut self, node: &Node) -> Option<clif::Value> {
        let exit = node.exit.map(|_| self.exit_of(node));
        let operands: SmallVec<[_; 4]> = node.operands.iter().map(|&it| self.value(it)).collect();
        let is_float = |at: usize| self.graph[node.operands[at]].result == Type::Float;
        Some(match (node.kind, &*operands, exit) {
            (Kind::LineUp, ..) => self.line_up(&operands),
            (Kind::StackPointer, ..) => self.cursor.ins().get_stack_pointer(I64),
            (Kind::Load(spot) | Kind::LoadAfresh(spot), &[base], _) => self.load(spot, base),
            (Kind::Compute(how), _, _) if node.result == Type::Float => {
                self.compute_float(how, &operands)
            }
            (Kind::Compute(how), &[left, right], _) => self.compute_int(how, left, right, exit),
            (Kind::Compare(relation), &[left, right], _) => {
                let (for_ints, for_floats) = conditions(relation);
                match is_float(0) {
                    true => self.cursor.ins().fcmp(for_floats, left, right),
                    false => self.cursor.ins().icmp(for_ints, left, right),
                }
            }
            (Kind::Fits(bits), &[int], _) => {
                let raised = self.cursor.ins().iadd_imm_s(int, (1_i64 << bits) - 1);
                self.compare(IntCC::UnsignedLessThan, raised, (2_i64 << bits) - 1)
            }
            (Kind::Select, &[truth, then, otherwise], _) => {
                self.cursor.ins().select(truth, then, otherwise)
            }
            (Kind::Unbox { .. }, &[object], Some(exit)) if node.result == Type::Float => {
                self.unbox_float(object, exit)
            }
            (Kind::Unbox { is_wide }, &[object], Some(exit)) => {
                self.unbox_int(object, is_wide, exit)
            }
            (Kind::Box, &[number], _) => self.make_box(number, is_float(0)),
            (Kind::Overwrite(spot), &[base, old, number], Some(exit)) => {
                self.overwrite(spot, [base, old, number], is_float(2), exit)
            }
            (Kind::Call(helper), ..) => {
                return self.call(helper, &operands, machine_type(node.result));
            }
            (Kind::Enter, &[code, frame], _) => {
                let first = self.cursor.ins().iconst(I32, 0);
                return self.call_address(code, &[self.context, frame, first], Some(I64));
            }
            (kind, operands, exit) => {
                match (kind, operands, exit) {
                    (Kind::Store(spot), &[base, value], _) => self.store(spot, base, value),
                    (Kind::Guard, &[truth], Some(exit)) => self.unless(truth, exit),
                    (Kind::Retain, &[object], _) => self.retain(object),
                    (Kind::Release { may_be_null, .. }, &[object], _) => {
                        self.release(object, may_be_null)
                    }
                    (Kind::MayRelease, objects, Some(exit)) => {
                        self.may_release(objects, None, exit)
                    }
                    (Kind::MayReleaseAfterStore, [objects @ .., owner], Some(exit)) => {
                        self.may_release(objects, Some(*owner), exit)
                    }
                    _ => unreachable!("the builder makes no other node"),
                }
                return None;
            }
        })
    }

    fn compute_float(&mut self, how: Computation, operands: &[clif::Value]) -> clif::Value {
        let at = self.cursor.ins();
        match (how, operands) {
            (Computation::Add, &[left, right]) => at.fadd(left, right),
            (Computation::Subtract, &[left, right]) => at.fsub(left, right),
            (Computation::Multiply, &[left, right]) => at.fmul(left, right),
            (Computation::Divide, &[left, right]) => at.fdiv(left, right),
            (Computation::Negate, &[value]) => at.fneg(value),
            (Computation::Absolute, &[value]) => at.fabs(value),
            (Computation::SquareRoot, &[value]) => at.sqrt(value),
            (Computation::ToFloat, &[value]) => at.fcvt_from_sint(F64, value),
            _ => unreachable!("floats have no other computation"),
        }
    }

    fn compute_int(
        &mut self,
        how: Computation,
        left: clif::Value,
        right: clif::Value,
        exit: Option<clif::Block>,
    ) -> clif::Value {
        let at = self.cursor.ins();
        let ((result, overflows), exit) = match (how, exit) {
            (Computation::Add, Some(exit)) => (at.sadd_overflow(left, right), exit),
            (Computation::Subtract, Some(exit)) => (at.ssub_overflow(left, right), exit),
            (Computation::Multiply, Some(exit)) => (at.smul_overflow(left, right), exit),
            (Computation::Add, _) => return at.iadd(left, right),
            (Computation::Subtract, _) => return at.isub(left, right),
            (Computation::Multiply, _) => return at.imul(left, right),
            (Computation::Divide, _) => return at.sdiv(left, right),
            (Computation::Remainder, _) => return at.srem(left, right),
            (Computation::And, _) => return at.band(left, right),
            (Computation::Or, _) => return at.bor(left, right),
            (Computation::Xor, _) => return at.bxor(left, right),
            (Computation::ShiftLeft, _) => return at.ishl(left, right),
            (Computation::ShiftRight, _) => return at.sshr(left, right),
            _ => unreachable!("ints have no other computation"),
        };
        let (next, is_cold) = (self.new_block(), self.is_cold());
        self.cursor.ins().brif(overflows, exit, &[], next, &[]);
        self.start(next, is_cold);
        result
    }
}

fn conditions(relation: Relation) -> (IntCC, FloatCC) {
    match relation {
        Relation::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        Relation::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Relation::Equal => (IntCC::Equal, FloatCC::Equal),
        Relation::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
        Relation::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Relation::GreaterOrEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
        Relation::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
    }
}
