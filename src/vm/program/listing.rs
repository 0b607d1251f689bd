//! A program as text, for people.

use std::cell::Cell;
use std::fmt::{Display, Write};
use std::num::NonZeroU32;

use super::{Binary, Edge, Form, Program, Target};
use crate::bytecode::{BinaryOperator, Instruction};
use crate::cpython::{Attention, EntryHint, Event, Fallible, Object, Raised, Str, text};
use crate::runtime::{Code, Inbox, Link, Register, Source, Wait};
use crate::vm::gates::NativeCode;
use crate::vm::handlers::stack::Handler;

/// One line for each operation: its number, the offset of its instruction, its name and its fields.
pub fn listing(code: &Code, form: Form) -> Fallible<String> {
    let (program, shim) = (Program::of(code, form)?, code.shim()?);
    let mut text = String::new();
    for (index, operation) in program.operations.iter().enumerate() {
        crate::memory::check();
        let instruction = shim.index(operation.position);
        let mut fields = Fields { code, index, instruction, texts: Vec::new() };
        operation.action.list(&mut fields);
        let (offset, name) = (instruction * Instruction::SIZE, operation.action.name());
        let mut line = format!(
            "{index:>4} {:>6}  {name:<18} {}",
            format!("@{offset}"),
            fields.texts.join(", ")
        );
        for load in program.map.deferred_before(index as u32) {
            _ = write!(line, "  [{} is {}]", fields.name(load.place), fields.name(load.from));
        }
        _ = writeln!(text, "{}", line.trim_end());
    }
    Ok(text)
}

/// The fields of the operation that is being listed.
pub struct Fields<'a> {
    code: &'a Code,
    index: usize,
    instruction: u32,
    texts: Vec<String>,
}

impl Fields<'_> {
    pub fn add(&mut self, label: &str, value: impl Display) {
        self.texts.push(format!("{label}: {value}"));
    }

    /// A variable's name, a constant's value, or a place on the stack.
    fn name(&self, register: Register) -> String {
        let (index, variables) = (register.index(), self.code.variable_count() as u32);
        match self.code.constant_in(register) {
            Some(constant) => literal(constant),
            None if index < variables => literal(self.code.variable_name(index)).replace('\'', ""),
            None => format!("stack {}", index - variables),
        }
    }
}

/// Code is shown without its address, so that a listing is the same in each run.
fn literal(constant: &Object) -> String {
    match constant.cast::<Code>() {
        Some(code) => format!("<code {}>", code.parts.name),
        // An int may be too long to show, and `Code.replace` can bring in any object.
        None => text!("{constant:?}")
            .map_err(Raised::clear)
            .unwrap_or_else(|()| format!("<{}>", constant.type_name())),
    }
}

/// What can be a field of an operation.
pub trait Listed {
    fn list(&self, label: &str, fields: &mut Fields<'_>);
}

/// Implements `Listed` for fields that are one piece of text, or `None` to be left out.
macro_rules! listed {
    ($($kind:ty: |$value:pat_param, $fields:pat_param| $text:expr;)*) => {$(
        impl Listed for $kind {
            fn list(&self, label: &str, fields: &mut Fields<'_>) {
                let text = { let ($value, $fields) = (self, &*fields); $text };
                Option::into_iter(text).for_each(|text| fields.add(label, text));
            }
        }
    )*};
}

listed! {
    u32: |number, _| Some(number);
    bool: |truth, _| Some(truth);
    Source: |source, fields| Some(fields.name(source.register()));
    Target: |target, fields| Some(target.from(fields.index));
    &Object: |constant, _| Some(literal(constant));
    &Str: |name, _| Some(name);
    BinaryOperator: |operator, _| Some(operator.text());
    EntryHint: |_, _| None::<&str>;
    Cell<u32>: |_, _| None::<&str>;
    Cell<Option<NativeCode>>: |_, _| None::<&str>;
    Cell<*const ()>: |_, _| None::<&str>;
    Cell<Attention>: |_, _| None::<&str>;
    Event: |event, _| Some(format!("{event:?}"));
    Edge: |edge, _| {
        let line = (edge.starts_line || edge.repeats_line).then_some(Event::Line);
        Some(format!("{:?}", edge.flow.iter().chain(&line).collect::<Vec<_>>()))
    };
    Option<NonZeroU32>: |edge, _| edge.map(|edge| format!("@{}", edge.get() * Instruction::SIZE));
    Option<Register>: |register, fields| register.map(|register| fields.name(register));
    Handler: |_, fields| {
        Some(fields.code.parts.body.instructions[fields.instruction as usize].opcode.name())
    };
    Link: |link, fields| match *link {
        Link::Suspended(Inbox(Wait::Keep, to)) => Some(format!("keep in {}", fields.name(to))),
        Link::Suspended(Inbox(Wait::Forward, to)) => Some(format!("forward from {}", fields.name(to))),
        _ => Some("discard".to_owned()),
    };
}

impl Listed for Register {
    fn list(&self, label: &str, fields: &mut Fields<'_>) {
        match label {
            // The top of a full stack is the first register after it.
            "top" => fields.add("depth", self.index() as usize - fields.code.variable_count()),
            _ => fields.add(label, fields.name(*self)),
        }
    }
}

impl<T: Listed + ?Sized> Listed for Box<T> {
    fn list(&self, label: &str, fields: &mut Fields<'_>) {
        T::list(self, label, fields);
    }
}

impl<T: Listed> Listed for [T] {
    fn list(&self, label: &str, fields: &mut Fields<'_>) {
        let first = fields.texts.len();
        self.iter().for_each(|item| item.list("", fields));
        let items: Vec<_> =
            fields.texts.drain(first..).map(|text| text[": ".len()..].to_owned()).collect();
        fields.add(label, format!("({})", items.join(", ")));
    }
}

impl<Right: Listed> Listed for Binary<Right> {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        self.to.list("to", fields);
        self.left.list("left", fields);
        self.operator.list("operator", fields);
        self.right.list("right", fields);
    }
}
