//! A body as bytes, for saved state.
//!
//! The format is a sequence of little-endian 32-bit words: the format number, the stack size, the
//! number of instructions and the number of handlers; then each instruction as opcode, argument,
//! line, end line, column and end column; then each handler as start, end, target, depth and lasti.

use super::{Body, ExceptionHandler, Instruction, Invalid, Opcode, Position};

const FORMAT: u32 = 1;
const INSTRUCTION_WORDS: usize = 6;
const HANDLER_WORDS: usize = 5;

impl Body {
    pub fn to_bytes(&self) -> Vec<u8> {
        let counts = [self.instructions.len() as u32, self.handlers.len() as u32];
        let mut words = vec![FORMAT, self.stack_size, counts[0], counts[1]];
        for (instruction, at) in self.instructions.iter().zip(&self.positions) {
            words.extend([instruction.opcode as u32, instruction.argument]);
            words.extend([at.line, at.end_line, at.column, at.end_column].map(i32::cast_unsigned));
        }
        for &ExceptionHandler { start, end, target, depth, push_lasti } in &self.handlers {
            words.extend([start, end, target, depth, push_lasti.into()]);
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// Reads what [`Body::to_bytes`] wrote. The result still needs [`Body::verify`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Invalid> {
        let wrong_length = Invalid::new("the data has the wrong length");
        let (words, []) = bytes.as_chunks() else { return Err(wrong_length) };
        let words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
        let (&[format, stack_size, instruction_count, handler_count], rest) =
            words.split_first_chunk().ok_or(wrong_length)?;
        if format != FORMAT {
            return Err(Invalid::new("the data is in an unknown format"));
        }
        let (instructions, handlers) = rest
            .split_at_checked((instruction_count as usize).saturating_mul(INSTRUCTION_WORDS))
            .ok_or(wrong_length)?;
        if handlers.len() != (handler_count as usize).saturating_mul(HANDLER_WORDS) {
            return Err(wrong_length);
        }

        let mut body = Self { stack_size, ..Self::default() };
        for &[opcode, argument, ref span @ ..] in instructions.as_chunks::<INSTRUCTION_WORDS>().0 {
            let opcode = u8::try_from(opcode).ok().and_then(Opcode::from_number);
            let opcode = opcode.ok_or(Invalid::new("unknown opcode"))?;
            let [line, end_line, column, end_column] = span.map(u32::cast_signed);
            body.instructions.push(Instruction { opcode, argument });
            body.positions.push(Position { line, end_line, column, end_column });
        }
        for &[start, end, target, depth, lasti] in handlers.as_chunks::<HANDLER_WORDS>().0 {
            body.handlers.push(ExceptionHandler {
                start,
                end,
                target,
                depth,
                push_lasti: lasti != 0,
            });
        }
        Ok(body)
    }
}
