//! f-strings and t-strings.

use super::emit::MOST_STACKED;
use super::{Compiler, Outcome};
use crate::bytecode::Constant;
use crate::bytecode::Opcode::*;
use crate::bytecode::flags::format_value::HAS_SPEC;
use crate::syntax::{self, Conversion, Expr, ExprKind, Field, Text};

fn conversion_number(conversion: Option<Conversion>) -> u32 {
    match conversion {
        None => 0,
        Some(Conversion::Str) => 1,
        Some(Conversion::Repr) => 2,
        Some(Conversion::Ascii) => 3,
    }
}

impl Compiler<'_> {
    /// Joins the strings that `push` makes of the parts.
    pub(super) fn joined<Part>(
        &mut self,
        parts: &[Part],
        push: impl Fn(&mut Self, &Part) -> Outcome,
    ) -> Outcome {
        if parts.len() <= MOST_STACKED {
            parts.iter().try_for_each(|part| push(self, part))?;
            match parts.len() {
                0 => self.load(Constant::string("")),
                1 => {}
                count => self.counted(BuildString, count),
            }
            return Ok(());
        }
        self.load(Constant::string(""));
        let join = self.name_index(&"join".into());
        self.emit(LoadAttr, join << 1 | 1);
        self.counted(BuildList, 0);
        for part in parts {
            push(self, part)?;
            self.counted(ListAppend, 1);
        }
        self.counted(Call, 1);
        Ok(())
    }

    pub(super) fn formatted_value(&mut self, field: &Field) -> Outcome {
        self.expression(&field.value)?;
        self.expressions(&field.format_spec)?;
        self.format(field.conversion, field.format_spec.is_some());
        Ok(())
    }

    pub(super) fn format(&mut self, conversion: Option<Conversion>, has_spec: bool) {
        self.emit(FormatValue, conversion_number(conversion) | if has_spec { HAS_SPEC } else { 0 });
    }

    /// A template has a string before each field and after the last, even if it is empty.
    pub(super) fn template(&mut self, parts: &[Expr]) -> Outcome {
        let mut fields = Vec::new();
        let mut strings = vec![Vec::new()];
        for part in parts {
            if let ExprKind::Constant(syntax::Constant::Str { value, .. }) = &part.kind {
                strings[fields.len()].extend_from_slice(value.as_bytes());
            } else {
                fields.push(part);
                strings.push(Vec::new());
            }
        }
        self.load(Constant::Tuple(strings.into_iter().map(Constant::Str).collect()));
        self.expressions(fields.iter().copied())?;
        self.counted(BuildTuple, fields.len());
        self.op(BuildTemplate);
        Ok(())
    }

    pub(super) fn interpolation(&mut self, field: &Field, source: &Text) -> Outcome {
        self.expression(&field.value)?;
        self.load(Constant::Str(source.as_bytes().to_vec()));
        self.expressions(&field.format_spec)?;
        let has_spec = u32::from(field.format_spec.is_some());
        self.emit(BuildInterpolation, conversion_number(field.conversion) << 2 | 2 | has_spec);
        Ok(())
    }
}
