//! Any text must be refused or become valid bytecode, with no panic on the way.
//!
//! The front end is included by path, so that the fuzzer needs no Python to build or to run.
#![no_main]
#![allow(dead_code, unused_imports, reason = "parts of the front end serve only the VM")]

#[path = "../src/bytecode/mod.rs"]
mod bytecode;
#[path = "../src/compile/mod.rs"]
mod compile;
#[path = "../src/scope/mod.rs"]
mod scope;
#[path = "../src/syntax/mod.rs"]
mod syntax;

use bytecode::{CodeData, Constant, Tables};
use syntax::{Mode, Version};

/// The last byte of an input chooses among these, so any Python file is a good first input.
const MODES: [Mode; 5] = [Mode::Exec, Mode::Exec, Mode::Exec, Mode::Eval, Mode::Single];
const FLAGS: [u32; 3] =
    [0, bytecode::flags::code::FUTURE_ANNOTATIONS, compile::ALLOW_TOP_LEVEL_AWAIT];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, source)) = input.split_last() else { return };
    let version = Version::new(11 + choice % 5, choice % 2 * 20);
    let choice = usize::from(choice);
    let (mode, flags) = (MODES[choice / 5 % 5], FLAGS[choice / 25 % 3]);
    let options = compile::Options { version, flags, optimize: (choice / 75 % 3) as u8 };

    let source = String::from_utf8_lossy(source);
    let warnings = &mut Vec::new();
    if let Ok(module) = syntax::parse(&source, mode, syntax::Options::new(version), &Host, warnings)
        && let Ok(code) = compile::compile(&module, &options, warnings)
    {
        verify(&code);
    }
});

fn verify(code: &CodeData) {
    let kinds: Vec<u8> = code.variables.iter().map(|variable| variable.kind).collect();
    let tables = Tables {
        constant_count: code.constants.len(),
        name_count: code.names.len(),
        variable_kinds: &kinds,
    };
    assert_eq!(code.body.verify(tables), Ok(()), "in {}", code.qualname);
    for constant in &code.constants {
        if let Constant::Code(inner) = constant {
            verify(inner);
        }
    }
}

/// Stands in for the host's Unicode database, with answers of every shape that it can give.
struct Host;

impl syntax::Host for Host {
    fn identifier(&self, name: &str) -> Option<String> {
        let is_identifier = name.chars().all(|each| each == '_' || each.is_alphanumeric());
        is_identifier.then(|| name.replace('ª', "a").replace('ﬁ', "fi"))
    }

    fn character_named(&self, name: &str) -> Option<char> {
        name.chars().next_back()
    }
}
