//! Calls: reading one off the value stack, and writing down how its arguments are bound.

use super::heap::Heap;
use super::journal::{Binding, EMPTY, Rejection};
use super::names::own_name;
use super::words::name_of;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Arguments, Fallible, Object, Ref, Slot, Str, Type, exception, host_type};
use crate::introspection::explain_binding;
use crate::introspection::hop::{Hop, Way};
use crate::runtime::{Frame, Function};

/// How many of a call's rejected arguments are shown.
const REJECTIONS: usize = 12;

/// The operands of the `CALL` that a frame is about to run.
pub struct PendingCall {
    pub callable: Ref,
    frame: Frame,
    values: Vec<Ref>,
    /// Whether the first value is the `self` of a method.
    has_receiver: bool,
}

impl PendingCall {
    pub fn new(frame: Frame, stack: &[Slot], count: usize) -> Option<Self> {
        let operands = &stack[stack.len() - count - 2..];
        let mut values = operands.iter().filter_map(Slot::get);
        let callable = values.next()?;
        // A decorator is called as a method is, but does not come straight from an attribute.
        let from_attribute = matches!(previous(frame).0, Opcode::LoadAttr | Opcode::LoadSuperAttr);
        let has_receiver = !operands[0].is_empty() && (count > 0 || from_attribute);
        Some(Self { callable, frame, values: values.collect(), has_receiver })
    }

    /// The class, if this call makes an instance and gives it to `__init__`.
    pub fn constructed_class(&self) -> Option<&Type> {
        Hop::of(&self.callable).filter(|hop| hop.way == Way::Construction)?.receiver.as_type()
    }

    /// If the VM will enter a function by itself, gives `then` that, its `self` and the arguments.
    pub fn with_entry(
        &self,
        then: impl FnOnce(&Function, Option<&Object>, Arguments<'_>) -> Fallible,
    ) -> Fallible {
        let values: Vec<&Object> = self.values.iter().map(|value| &**value).collect();
        let mut values = &values[..];
        let (function, receiver) = match Hop::of(&self.callable) {
            Some(hop) => (hop.callee, Some(hop.receiver)),
            None => {
                let receiver = self.has_receiver.then(|| values.split_off_first()).flatten();
                (self.callable.clone(), receiver.copied())
            }
        };
        let keywords = match previous(self.frame) {
            (Opcode::KwNames, index) => self.frame.code().constant(index).cast(),
            _ => None,
        };
        let arguments = Arguments { values, keywords };
        function.exactly().map_or(Ok(()), |function| then(function, receiver, arguments))
    }
}

/// If `next` calls one of the host's functions, has it call the *twin* that `twins` gives for that:
/// the same function in the VM, where it can be followed.
pub fn swap_callee(stack: &[Slot], next: Instruction, twins: &Object) -> Fallible {
    let count = match next.opcode {
        Opcode::Call => next.argument,
        Opcode::CallFunctionEx => 1 + (next.argument & 1),
        _ => return Ok(()),
    };
    let mut operands = stack[stack.len() - count as usize - 2..].iter();
    let Some((slot, callee)) = operands.find_map(|slot| Some((slot, slot.get()?))) else {
        return Ok(());
    };
    let function = Hop::of_method(&callee).map_or_else(|| callee.clone(), |hop| hop.callee);
    if !function.type_of().is(host_type!(PyFunction_Type)) {
        return Ok(());
    }
    match twins.call(&[&callee]) {
        Ok(twin) => slot.set(twin),
        Err(raised) => raised.ignore(exception!(RecursionError))?,
    }
    Ok(())
}

fn previous(frame: Frame) -> (Opcode, u32) {
    let previous = frame.code().parts.body.instructions[frame.instruction() as usize - 1];
    (previous.opcode, previous.argument)
}

/// How the arguments will be bound, and if they do not fit, those that are left over. There is no
/// answer if a keyword is of a subclass of `str`, which the binder would have to ask.
pub fn binding(
    heap: &mut Heap,
    function: &Function,
    receiver: Option<&Object>,
    arguments: Arguments<'_>,
) -> Fallible<Option<(Binding, Option<Vec<Rejection>>)>> {
    if arguments.names().iter().any(|name| name.exactly::<Str>().is_none()) {
        return Ok(None);
    }
    let outcome = explain_binding(function, receiver, arguments)?;
    let mut rows = Vec::new();
    for argument in outcome.rows {
        let value = argument.value.as_deref().map_or(Ok(EMPTY), |value| heap.brief(value))?;
        let [name, kind, source] = [&*argument.name, argument.kind, argument.source]
            .map(|text| heap.journal.text(&name_of(text)));
        rows.push((name, kind, value, source, argument.index));
    }
    let mut rejections = Vec::new();
    for rejected in outcome.rejected.iter().take(REJECTIONS) {
        let (keyword, value) = (rejected.name.unless_none(), heap.brief(&rejected.value)?);
        rejections.push((keyword.map(name_of), value, name_of(rejected.reason), rejected.index));
    }
    let name = heap.journal.text(&own_name(&function.code(), &function.current_name()));
    Ok(Some(((name, rows), outcome.error.map(|_| rejections))))
}
