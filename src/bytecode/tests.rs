//! Assembles small bodies and checks the result.

use super::Opcode::*;
use super::*;

fn on_line(line: i32) -> Assembler {
    let mut assembler = Assembler::new();
    assembler.set_position(Position { line, end_line: line, column: 0, end_column: 1 });
    assembler
}

fn emit_all(assembler: &mut Assembler, instructions: &[(Opcode, u32)]) {
    for &(opcode, argument) in instructions {
        assembler.emit(opcode, argument);
    }
}

fn finish(assembler: Assembler, parameter_count: u32, variable_count: u32) -> Body {
    let Assembled { body, constants } =
        assembler.finish(parameter_count, variable_count, Habits::default()).unwrap();
    let variable_kinds = &vec![flags::variable::LOCAL; variable_count as usize];
    body.verify(Tables { constant_count: constants.len(), name_count: 1, variable_kinds }).unwrap();
    body
}

fn opcodes(body: &Body) -> Vec<Opcode> {
    body.instructions.iter().map(|instruction| instruction.opcode).collect()
}

fn loads(body: &Body) -> Vec<Opcode> {
    opcodes(body).into_iter().filter(|opcode| matches!(opcode, LoadFast | LoadFastCheck)).collect()
}

/// `try: del a; name` with a handler that returns `a`.
fn protected_delete() -> Body {
    let mut code = on_line(1);
    let (handler, end) = (code.new_label(), code.new_label());
    code.setup(Setup::Finally, handler);
    emit_all(&mut code, &[(DeleteFast, 0), (LoadName, 0), (StoreFast, 0)]);
    code.pop_block();
    code.jump(end);
    code.bind(handler);
    emit_all(&mut code, &[(PopTop, 0), (LoadFast, 0), (PopTop, 0)]);
    code.bind(end);
    emit_all(&mut code, &[(LoadFast, 0), (UnaryNot, 0), (UnaryNot, 0), (UnaryNot, 0)]);
    code.emit(ReturnValue, 0);
    finish(code, 1, 1)
}

#[test]
fn a_branch_on_a_constant_is_resolved() {
    let mut code = on_line(1);
    let otherwise = code.new_label();
    code.load_constant(Constant::Int(0));
    code.emit_jump(PopJumpIfFalse, otherwise);
    code.load_constant(Constant::Int(1));
    code.emit(ReturnValue, 0);
    code.bind(otherwise);
    code.load_constant(Constant::Int(2));
    code.emit(ReturnValue, 0);
    let Assembled { body, constants } = code.finish(0, 0, Habits::default()).unwrap();
    assert_eq!(body.instructions, [Instruction::new(ReturnConst, 1)]);
    assert_eq!(constants, [Constant::Int(0), Constant::Int(2)]);
}

#[test]
fn every_loop_passes_through_jump_backward() {
    let mut code = on_line(1);
    let top = code.new_label();
    code.bind(top);
    code.emit(LoadName, 0);
    code.emit_jump(PopJumpIfTrue, top);
    let spin = code.new_label();
    code.bind(spin);
    code.jump(spin);
    assert_eq!(
        opcodes(&finish(code, 0, 0)),
        [LoadName, PopJumpIfFalse, JumpBackward, JumpBackward]
    );
}

#[test]
fn a_handler_moves_to_the_end_and_sees_a_deletion() {
    let body = protected_delete();
    assert_eq!(
        body.handlers,
        [ExceptionHandler { start: 0, end: 3, target: 8, depth: 0, push_lasti: false }]
    );
    assert_eq!(loads(&body), [LoadFast, LoadFastCheck]);
    assert_eq!(body.handler_at(3), None);
}

#[test]
fn restoring_a_saved_variable_may_unbind_it() {
    for variable in [0, 69_999] {
        let mut code = on_line(1);
        emit_all(&mut code, &[(LoadFastAndClear, variable), (LoadName, 0), (StoreFast, variable)]);
        emit_all(&mut code, &[(LoadFast, variable), (Swap, 2), (StoreFast, variable)]);
        emit_all(&mut code, &[(LoadFast, variable), (ReturnValue, 0)]);
        assert_eq!(loads(&finish(code, 0, 70_000)), [LoadFast, LoadFastCheck]);
    }
}

#[test]
fn loads_are_marked_again_for_fewer_parameters() {
    let mut code = on_line(1);
    emit_all(&mut code, &[(LoadFast, 0), (ReturnValue, 0)]);
    let mut body = finish(code, 1, 1);
    assert_eq!(loads(&body), [LoadFast]);
    body.mark_unbound_loads(0, 1);
    assert_eq!(loads(&body), [LoadFastCheck]);
}

#[test]
fn faulty_code_is_refused() {
    for instructions in [&[(ReturnValue, 0)], &[(LoadName, 0)]] {
        let mut code = on_line(1);
        emit_all(&mut code, instructions);
        assert!(code.finish(0, 0, Habits::default()).is_err());
    }
    let tables = Tables { constant_count: 0, name_count: 0, variable_kinds: &[0] };
    assert_eq!(protected_delete().verify(tables).unwrap_err().index, Some(1));
}

#[test]
fn bytes_round_trip_and_damage_never_panics() {
    let body = protected_delete();
    let bytes = body.to_bytes();
    assert_eq!(Body::from_bytes(&bytes), Ok(body));
    let tables = Tables { constant_count: 0, name_count: 1, variable_kinds: &[0] };
    for index in 0..bytes.len() {
        assert!(Body::from_bytes(&bytes[..index]).is_err());
        for value in [0, 1, 99, 255] {
            let mut damaged = bytes.clone();
            damaged[index] = value;
            if let Ok(mut body) = Body::from_bytes(&damaged)
                && body.verify(tables).is_ok()
            {
                body.mark_unbound_loads(0, 1);
            }
        }
    }
}
