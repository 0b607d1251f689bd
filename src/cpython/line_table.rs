//! Writing source positions in the format of `co_linetable`.

use crate::bytecode::Position;

const LONG_FORM: u8 = 0x80 | 14 << 3;
const NO_POSITION: u8 = 0x80 | 15 << 3;

/// One entry for each position, each covering one code unit.
pub fn encode_positions(first_line: i32, positions: impl Iterator<Item = Position>) -> Vec<u8> {
    let (mut table, mut line) = (Vec::new(), first_line);
    for position in positions {
        if !position.has_line() {
            table.push(NO_POSITION);
            continue;
        }
        table.push(LONG_FORM);
        let step = position.line.wrapping_sub(line);
        push_number(&mut table, step.unsigned_abs() << 1 | u32::from(step < 0));
        push_number(&mut table, position.end_line.saturating_sub(position.line).max(0) as u32);
        for column in [position.column, position.end_column] {
            push_number(&mut table, column.saturating_add(1).max(0) as u32);
        }
        line = position.line;
    }
    table
}

/// Six bits at a time, lowest first, with a flag on each byte but the last.
fn push_number(table: &mut Vec<u8>, mut number: u32) {
    while number >= 0x40 {
        table.push(0x40 | (number & 0x3f) as u8);
        number >>= 6;
    }
    table.push(number as u8);
}
