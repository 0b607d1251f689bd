//! The attributes that the three kinds of generator have, under `gi_`, `cr_` or `ag_`.

use crate::cpython::{Class, Fallible, Field, Object, Ref, Str, boolean, name, none, raise};
use crate::runtime::{Generator, GeneratorKind, GeneratorState};

pub fn repr(this: &Generator) -> Fallible<Ref> {
    let before = Str::new(&format!("<{} object ", this.type_name()))?;
    let after = Str::new(&format!(" at {:p}>", this.as_ptr()))?;
    Str::concatenate(&[&before, &this.qualified_name(), &after])
}

pub fn name(this: &Generator) -> Fallible<Ref> {
    Ok(this.current_name().erase())
}

pub fn qualname(this: &Generator) -> Fallible<Ref> {
    Ok(this.qualified_name().erase())
}

pub fn set_name(this: &Generator, value: Option<&Object>) -> Fallible {
    set_text(&this.rare().name, "__name__", value)
}

pub fn set_qualname(this: &Generator, value: Option<&Object>) -> Fallible {
    set_text(&this.rare().qualname, "__qualname__", value)
}

fn set_text(field: &Field<Str>, attribute: &str, value: Option<&Object>) -> Fallible {
    let text = value.and_then(Object::cast::<Str>);
    let text =
        text.ok_or_else(|| raise!(TypeError, "{attribute} must be set to a string object"))?;
    field.set(Some(text.to_ref()));
    Ok(())
}

pub fn code(this: &Generator) -> Fallible<Ref> {
    let names = [name!("gi_code"), name!("cr_code"), name!("ag_code")];
    this.audit_read(names[this.kind as usize])?;
    Ok(this.code.owned())
}

pub fn frame(this: &Generator) -> Fallible<Ref> {
    let names = [name!("gi_frame"), name!("cr_frame"), name!("ag_frame")];
    this.audit_read(names[this.kind as usize])?;
    let object = this.frame.get().and_then(|frame| frame.host().frame_object());
    Ok(object.map_or_else(|| none().owned(), Ref::erase))
}

pub fn delegate(this: &Generator) -> Fallible<Ref> {
    Ok(this.delegate().unwrap_or_else(|| none().owned()))
}

pub fn is_in(this: &Generator, state: GeneratorState) -> Fallible<Ref> {
    Ok(boolean(this.state.get() == state).owned())
}

/// The state as `inspect` names it.
pub fn state(this: &Generator) -> Fallible<Ref> {
    let kind = match this.kind {
        GeneratorKind::Generator => "GEN",
        GeneratorKind::Coroutine => "CORO",
        GeneratorKind::AsyncGenerator => "AGEN",
    };
    let state = match this.state.get() {
        GeneratorState::Created => "CREATED",
        GeneratorState::Suspended => "SUSPENDED",
        GeneratorState::Running => "RUNNING",
        GeneratorState::Finished => "CLOSED",
    };
    Str::interned(&format!("{kind}_{state}")).map(Ref::erase)
}
