//! Writing source positions in the format of `co_linetable`.

use crate::bytecode::Position;

const ONE_LINE_FORM: u8 = 0x80 | 10 << 3;
const LONG_FORM: u8 = 0x80 | 14 << 3;
const NO_POSITION: u8 = 0x80 | 15 << 3;

/// One entry for each position, each covering one code unit.
pub fn encode_positions(first_line: i32, positions: impl Iterator<Item = Position>) -> Vec<u8> {
    // Most entries take three bytes, and the others about six.
    let (mut table, mut line) = (Vec::with_capacity(4 * positions.size_hint().0), first_line);
    for position in positions {
        if !position.has_line() {
            table.push(NO_POSITION);
            continue;
        }
        let step = position.line.wrapping_sub(line);
        let span = position.end_line.saturating_sub(position.line).max(0);
        match (step, span, position.column, position.end_column) {
            (0..3, 0, column @ 0..0x80, end @ 0..0x80) => {
                table.extend([ONE_LINE_FORM + ((step as u8) << 3), column as u8, end as u8]);
            }
            (_, _, column, end) => {
                table.push(LONG_FORM);
                push_number(&mut table, step.unsigned_abs() << 1 | u32::from(step < 0));
                push_number(&mut table, span as u32);
                push_number(&mut table, column.saturating_add(1).max(0) as u32);
                push_number(&mut table, end.saturating_add(1).max(0) as u32);
            }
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
