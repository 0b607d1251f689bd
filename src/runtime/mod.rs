//! Code, functions, frames and generators as data, and the binding of arguments to parameters.

pub mod arguments;
mod binding;
mod binding_error;
mod code;
mod consistency;
mod frame;
mod frame_pool;
mod function;
mod generator;
mod link;
mod register;
pub mod spots;
mod unpacking;

pub use binding::{Callee, Parameters};
pub use binding_error::suggest_keyword;
pub use code::{Code, CodeParts, CodeTables, FIRST_PATIENCE, FORM_COUNT};
pub use frame::{Frame, NewFrame};
pub use function::Function;
pub use generator::{Generator, GeneratorKind, GeneratorState};
pub use link::{Attempts, Continuation, Inbox, Link, Purpose, Wait};
pub use register::{Register, Source};
pub use unpacking::{SourceText, unpack};

/// Gives one of our structs its class, and the methods of any object.
macro_rules! own_class {
    ($view:ty) => {
        // SAFETY: the struct starts with a `Head`, and its class is built for it.
        unsafe impl $crate::cpython::Class for $view {
            const MAY_BE_IMMORTAL: bool = false;

            #[inline(always)]
            fn class() -> &'static $crate::cpython::Type {
                static CLASS: $crate::cpython::StaticType = $crate::cpython::StaticType::new();
                CLASS.get()
            }
        }

        impl std::ops::Deref for $view {
            type Target = $crate::cpython::Object;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                $crate::cpython::Class::as_object(self)
            }
        }
    };
}
pub(crate) use own_class;
