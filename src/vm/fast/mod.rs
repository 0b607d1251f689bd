//! The operations that run most. Each has its common cases inline, beside the general one.

mod arithmetic;
mod attribute_cache;
mod attributes;
mod conditions;
mod containers;
mod operand;
mod supers;
mod variables;

pub use arithmetic::{Operator, operator, unary};
pub use attribute_cache::AttributeSite;
pub use attributes::{load_frame_code, load_method, store_attribute};
pub use conditions::{Test, compare, contains, is, is_none, is_true, passes, store_truth};
pub use containers::{
    UnpackSite, build_list, build_tuple, list_append, load_slice, store_item, unpack,
};
pub use operand::KnownInt;
pub use supers::{SuperSite, load_super_attribute};
pub use variables::{
    BuiltinSite, copy_free_variables, load, load_builtin, load_cell, load_checked, load_global,
    make_cell, store_cell,
};
