//! f-strings and t-strings.

use smallvec::SmallVec;

use crate::bytecode::flags::format_value::{AS_STR, CONVERSION, HAS_SPEC};
use crate::cpython::{Class, Fallible, Object, Str, name, services};
use crate::vm::handlers::stack::Stack;

pub fn format_value(stack: &mut Stack, flags: u32) -> Fallible {
    let specification = (flags & HAS_SPEC != 0).then(|| stack.pop());
    let value = stack.pop();
    let value = match flags & CONVERSION {
        0 => value,
        AS_STR => value.str()?.erase(),
        2 => value.repr()?.erase(),
        _ => value.ascii()?.erase(),
    };
    stack.push(match specification {
        None if value.exactly::<Str>().is_some() => value,
        None => value.format(name!(""))?.erase(),
        Some(specification) => value.format(&specification)?.erase(),
    });
    Ok(())
}

pub fn build_string(stack: &mut Stack, count: u32) -> Fallible {
    let parts: SmallVec<[&Object; 16]> = (1..=count).rev().map(|depth| stack.peek(depth)).collect();
    let text = Str::concatenate(&parts)?;
    stack.pop_many(count).for_each(drop);
    stack.push(text);
    Ok(())
}

pub fn build_interpolation(stack: &mut Stack, flags: u32) -> Fallible {
    let format = if flags & 1 == 0 { name!("").to_ref() } else { stack.pop().into_expected()? };
    let (source, value) = (stack.pop(), stack.pop());
    let conversion = (flags >> 2 & CONVERSION) as u8;
    stack.push(services::interpolation(&value, source.expect()?, conversion, &format)?);
    Ok(())
}

pub fn build_template(stack: &mut Stack, _: u32) -> Fallible {
    let (fields, strings) = (stack.pop(), stack.pop());
    stack.push(services::template(strings.expect()?, fields.expect()?)?);
    Ok(())
}
