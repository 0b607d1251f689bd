//! The host interpreter: references, its C API, its private layouts and its version differences.
//!
//! Everything here runs with the GIL held, which is what makes plain `Cell`s and statics sound.
//! That is the standing reason for each `unsafe` call into the C API below; a block says more only
//! when it relies on more.
#![allow(clippy::undocumented_unsafe_blocks)]

mod adapters;
mod allocation;
mod attachment;
mod attention;
mod attributes;
mod bare;
mod bridge;
mod caches;
mod call;
mod callback;
mod class;
mod class_only;
mod coroutine;
mod count;
mod dict;
mod error;
mod exception;
mod frame;
mod function;
mod global;
mod graph;
mod harmless;
mod holders;
mod hooks;
mod instance;
mod interpreter;
mod iterator;
mod known;
pub mod layout;
mod layout_check;
mod line_table;
mod monitoring;
mod native_stack;
mod number;
mod object;
mod opaque;
mod outline;
mod passive;
mod pending;
mod plain;
mod probing;
mod protocol;
mod sequence;
pub mod services;
mod shim;
mod shutdown;
mod slot;
mod slotted;
pub mod spares;
pub mod spots;
mod stand_in;
pub mod stub;
mod text;
mod thread;
mod types;
pub mod version;

pub use adapters::{Adapter, next_index};
pub use allocation::{Head, Instance, Visitor, allocate, allocate_memory, free_memory};
pub use attachment::Attachment;
pub use attention::Attention;
pub use attributes::{Access, Attribute};
pub use bridge::with_python;
pub use caches::Cache;
pub use call::{Arguments, Method, Vectorcall, vectorcall_entry};
pub use callback::builtin;
pub use class::{ClassBuilder, StaticType};
pub use dict::{AbsenceHint, Dict, DictTemplate, EntryHint, Lookup};
pub use error::{Fallible, Raised, guard, within_memory, write};
pub(crate) use error::{exception, raise, text};
pub use exception::{add_traceback_entry, warn};
pub use frame::{CodeUnit, FrameObject, HostCall, HostFrame};
pub use function::{HostFunction, global_instructions};
pub use global::{Field, Global, Lazy};
pub use harmless::{is_harmless_after_store, is_harmless_to_release, learn_usual_destructor};
pub use hooks::{Hook, Occasion};
pub use instance::{Member, Storage};
pub use interpreter::{
    audit, caller_globals, caller_locals, import, imported_module, inherited_future_flags,
    is_main_interpreter, sys_attribute,
};
pub use iterator::{RangeIterator, Sent, SequenceIterator};
pub use known::{Definition, KnownBuiltin, original_builtin};
pub use layout_check::unexpected_layout;
pub use monitoring::{Answer, Event, Monitoring, ToolSet, Wishes};
pub use number::{Float, Int, initialize_numbers, int_layout};
pub use object::{Class, Object, Ref};
pub use passive::Weak;
pub(crate) use plain::plain_struct;
pub use plain::{Plain, plain_list};
pub use protocol::{boolean, builtins, ellipsis, none, not_implemented};
pub use sequence::{CellObject, List, Set, Tuple, slice};
pub use shim::{Shim, ShimSource};
pub use shutdown::is_shutting_down;
pub use slot::Slot;
pub use spares::{Burst, Spares, heed_memory_tracer, is_memory_traced, memory_traced_address};
pub use stand_in::StandIn;
pub(crate) use text::name;
pub use text::{Bytes, Name, Str, bytes};
pub use thread::{HandledException, Thread};
pub(crate) use types::host_type;
pub use types::{Module, Type};

type Pointer = *mut pyo3::ffi::PyObject;

/// Tells the optimiser to lay the code out for `condition` being true. The hint is lost if it is
/// given after the outcome has been wrapped in an `Option`, so it belongs beside the comparison.
#[inline(always)]
pub fn likely(condition: bool) -> bool {
    if condition {
        true
    } else {
        std::hint::cold_path();
        false
    }
}
