//! The operations that are too rare to have an instruction each.

use super::imports;
use crate::bytecode::{Intrinsic1, Intrinsic2};
use crate::cpython::{Fallible, Object, Raised, Ref, Tuple, raise, services, sys_attribute};
use crate::runtime::Function;
use crate::runtime::GeneratorKind;
use crate::vm::generators::replacement_for_stop;
use crate::vm::handlers::stack::Stack;
use crate::vm::launcher::host_function;

pub fn call_intrinsic_1(stack: &mut Stack, number: u32) -> Fallible {
    use Intrinsic1::*;
    let (intrinsic, value) = (Intrinsic1::from_argument(number).ok_or_else(unknown)?, stack.pop());
    stack.push(match intrinsic {
        Print => display(&value),
        ImportStar => imports::import_star(stack, &value),
        StopIterationError => replacement_for_stop(GeneratorKind::of(stack.frame.code()), value),
        // An item needs no wrapper: unlike a frame that awaits, one that yields has no delegate.
        AsyncGenWrap => Ok(value),
        UnaryPositive => unreachable!("it has an operation of its own"),
        ListToTuple => value.to_tuple().map(Ref::erase),
        TypeVar | ParamSpec | TypeVarTuple | SubscriptGeneric => {
            services::unary_intrinsic(intrinsic, &value)
        }
        TypeAlias => type_alias(value.expect()?),
    }?);
    Ok(())
}

pub fn call_intrinsic_2(stack: &mut Stack, number: u32) -> Fallible {
    use Intrinsic2::*;
    let intrinsic = Intrinsic2::from_argument(number).ok_or_else(unknown)?;
    let (right, left) = (stack.pop(), stack.pop());
    stack.push(match intrinsic {
        PrepReraiseStar => services::binary_intrinsic(intrinsic, &left, &right)?,
        TypeVarWithBound | TypeVarWithConstraints | SetTypeParamDefault => {
            services::binary_intrinsic(intrinsic, &left, &*lazy_value(&right)?)?
        }
        SetFunctionTypeParams => {
            left.expect::<Function>()?.type_parameters.set(Some(right.into_expected()?));
            left
        }
    });
    Ok(())
}

#[cold]
fn unknown() -> Raised {
    raise!(SystemError, "unknown intrinsic")
}

fn display(value: &Object) -> Fallible<Ref> {
    let hook = sys_attribute(c"displayhook");
    hook.ok_or_else(|| raise!(RuntimeError, "lost sys.displayhook"))?.call(&[value])
}

fn type_alias(parts: &Tuple) -> Fallible<Ref> {
    let [name, parameters, value] = parts.items() else { return Err(unknown()) };
    let parts = Tuple::of(&[name, parameters, &*lazy_value(value)?])?;
    services::unary_intrinsic(Intrinsic1::TypeAlias, &parts)
}

/// The host reads the function behind a bound, a default or an alias as one of its own.
fn lazy_value(function: &Object) -> Fallible<Ref> {
    host_function(function.expect()?)
}
