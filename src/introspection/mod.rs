//! Questions about the parameters of any function, the host's or the VM's.

pub mod binder;
pub mod captures;
pub mod explanation;
mod function;
pub mod hop;
mod key;
pub mod parameters;
mod partial;
mod route;
pub mod signature;
mod unbinding;

pub use explanation::explain_binding;
pub use function::AnyFunction;
