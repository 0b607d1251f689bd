//! The operations that run most. Each has its common cases inline, beside the general one.

mod arithmetic;
pub mod attribute_site;
mod attributes;
mod conditions;
mod containers;
mod operand;
mod supers;
mod variables;

pub use crate::vm::handlers::operators::binary_slice;
pub use arithmetic::{UnaryOperator, append_to_text, operator};
pub use attribute_site::AttributeSite;
pub use attributes::load_frame_code;
pub use conditions::{Test, is, is_none, store_truth, truth_of_others};
pub use containers::{UnpackSite, build_list, build_tuple, list_append, plain_item};
pub use operand::KnownInt;
pub use supers::{SuperSite, load_super_attribute};
pub use variables::{
    BuiltinSite, copy_free_variables, load, load_builtin, load_cell, load_checked, load_global,
    make_cell, store_cell,
};
