//! A list of the functions that a source defines, noted while their code is generated.

use indexmap::IndexMap;

use super::Compiler;
use crate::syntax::{Name, Parameter, Parameters, Text, unparse};

/// Each function by the address of its node, since the code for some is generated twice.
pub(super) type Definitions = IndexMap<usize, Definition>;

/// A `def` or a `lambda`, named as its code object is.
pub struct Definition {
    pub qualname: String,
    pub first_line: u32,
    /// Positional-only, positional, `*args`, keyword-only and `**kwargs`: each parameter's mangled
    /// name and the source of its default.
    pub parameters: [Vec<(Name, Option<Text>)>; 5],
}

impl Compiler<'_> {
    /// Notes the function whose code has just begun.
    pub(super) fn note_definition(&mut self, parameters: &Parameters) {
        let Some(definitions) = &mut self.definitions else { return };
        let describe = |parameter: &Parameter| {
            let default = parameter.default.as_ref().map(|value| unparse(value, self.version));
            (self.unit.scope.mangle(&parameter.name), default)
        };
        let by_kind = [
            &parameters.positional_only[..],
            &parameters.positional,
            parameters.var_positional.as_slice(),
            &parameters.keyword_only,
            parameters.var_keyword.as_slice(),
        ];
        let definition = Definition {
            qualname: self.unit.code.qualname.to_string(),
            first_line: self.unit.code.first_line,
            parameters: by_kind.map(|kind| kind.iter().map(describe).collect()),
        };
        definitions.insert(std::ptr::from_ref(parameters).addr(), definition);
    }
}
