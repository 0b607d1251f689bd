//! A body as it lies in a pack: small, and quick to read at a function's first call.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{Body, ExceptionHandler, Instruction, Opcode, Position};

/// An instruction and its position: the opcode, two bytes of argument, the step from the last
/// instruction's line, how many more lines it spans, and its two columns.
type Row = [u8; 7];

/// Stands for the next of the instructions that do not fit a row.
const WIDE: Row = [u8::MAX; 7];
const _: () = assert!(Opcode::from_number(WIDE[0]).is_none());

#[derive(Serialize, Deserialize)]
pub(super) struct PackedBody {
    rows: ByteBuf,
    wide: Vec<(Instruction, Position)>,
    handlers: Vec<ExceptionHandler>,
    stack_size: u32,
}

impl PackedBody {
    pub fn of(body: &Body) -> Self {
        let (mut rows, mut wide, mut line) = (ByteBuf::new(), Vec::new(), 0);
        for (&instruction, &at) in body.instructions.iter().zip(&body.positions) {
            rows.extend(row(instruction, at, line).unwrap_or_else(|| {
                wide.push((instruction, at));
                WIDE
            }));
            line = if at.has_line() { at.line } else { line };
        }
        Self { rows, wide, handlers: body.handlers.clone(), stack_size: body.stack_size }
    }

    pub fn unpack(self) -> Body {
        let (mut wide, mut line) = (self.wide.into_iter(), 0);
        let read = |row: &Row| {
            let (instruction, at) = read_row(row, line)
                .unwrap_or_else(|| wide.next().expect("each wide row has its instruction"));
            line = if at.has_line() { at.line } else { line };
            (instruction, at)
        };
        let (instructions, positions) = self.rows.as_chunks().0.iter().map(read).unzip();
        Body { instructions, positions, handlers: self.handlers, stack_size: self.stack_size }
    }
}

fn row(instruction: Instruction, at: Position, last_line: i32) -> Option<Row> {
    let [low, high] = u16::try_from(instruction.argument).ok()?.to_le_bytes();
    let step = i8::try_from(at.line.checked_sub(last_line)?).ok()?.cast_unsigned();
    let [span, column, end_column] = [at.end_line.checked_sub(at.line)?, at.column, at.end_column]
        .map(|number| u8::try_from(number).ok());
    Some([instruction.opcode as u8, low, high, step, span?, column?, end_column?])
}

/// `None` for [`WIDE`], which starts with no opcode.
#[inline]
fn read_row(row: &Row, last_line: i32) -> Option<(Instruction, Position)> {
    let &[opcode, low, high, step, span, column, end_column] = row;
    let argument = u16::from_le_bytes([low, high]).into();
    let instruction = Instruction::new(Opcode::from_number(opcode)?, argument);
    let line = last_line + i32::from(step.cast_signed());
    let [span, column, end_column] = [span, column, end_column].map(i32::from);
    Some((instruction, Position { line, end_line: line + span, column, end_column }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_comes_back() {
        const EDGES: [i32; 10] = [i32::MIN, -1, 0, 1, 127, 128, 255, 256, 65_536, i32::MAX];
        let mut body = Body::default();
        for choice in 0..100_000 {
            let [line, end_line, column, end_column, argument] =
                [1, 10, 100, 1000, 10_000].map(|place| EDGES[choice / place % 10]);
            body.instructions.push(Instruction::new(Opcode::LoadConst, argument.cast_unsigned()));
            body.positions.push(Position { line, end_line, column, end_column });
        }
        assert!(PackedBody::of(&body).unpack() == body);
    }
}
