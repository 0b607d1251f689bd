//! The handlers of the instructions that run on the stack, by family.

pub mod awaiting;
pub mod classes;
pub mod containers;
mod exceptions;
pub mod functions;
pub mod imports;
mod intrinsics;
mod mappings;
pub mod names;
pub mod operators;
mod patterns;
pub mod stack;
mod strings;

use crate::bytecode::Opcode::{self, *};
use crate::vm::handlers::stack::Handler;

/// The handler of an instruction that has no operation of its own.
pub fn handler(opcode: Opcode) -> Handler {
    match opcode {
        LoadFastAndClear => names::load_fast_and_clear,
        DeleteFast => names::delete_fast,
        DeleteDeref => names::delete_deref,
        LoadFromDictOrDeref => names::load_from_dict_or_deref,
        StoreGlobal => names::store_global,
        DeleteGlobal => names::delete_global,
        LoadName => names::load_name,
        StoreName => names::store_name,
        DeleteName => names::delete_name,
        LoadLocals => names::load_locals,
        LoadFromDictOrGlobals => names::load_from_dict_or_globals,
        SetupAnnotations => names::setup_annotations,

        LoadBuildClass => classes::load_build_class,
        CallIntrinsic1 => intrinsics::call_intrinsic_1,
        CallIntrinsic2 => intrinsics::call_intrinsic_2,

        DeleteAttr => operators::delete_attribute,
        DeleteSubscr => operators::delete_item,
        StoreSlice => operators::store_slice,
        BuildSlice => operators::build_slice,

        BuildSet => containers::build_set,
        ListExtend => containers::list_extend,
        SetAdd => containers::set_add,
        SetUpdate => containers::set_update,
        UnpackEx => containers::unpack_starred,

        BuildMap => mappings::build_map,
        BuildConstKeyMap => mappings::build_constant_key_map,
        MapAdd => mappings::map_add,
        DictUpdate => mappings::dict_update,
        DictMerge => mappings::dict_merge,

        FormatValue => strings::format_value,
        BuildString => strings::build_string,
        BuildInterpolation => strings::build_interpolation,
        BuildTemplate => strings::build_template,

        LoadAssertionError => exceptions::load_assertion_error,
        LoadCommonConstant => exceptions::load_common_constant,
        RaiseVarargs => exceptions::raise,
        Reraise => exceptions::reraise,
        PushExcInfo => exceptions::begin_handling,
        PopExcept => exceptions::end_handling,
        CheckExcMatch => exceptions::check_match,
        CheckEgMatch => exceptions::check_group_match,

        ImportName => imports::import_name,
        ImportNameLazy => imports::import_name_lazily,
        ImportNameEager => imports::import_name_eagerly,
        ImportFrom => imports::import_from,

        GetLen => patterns::get_length,
        MatchMapping => patterns::match_mapping,
        MatchSequence => patterns::match_sequence,
        MatchKeys => patterns::match_keys,
        MatchClass => patterns::match_class,

        GetYieldFromIter => awaiting::get_yield_from_iter,
        CleanupThrow => awaiting::cleanup_throw,
        GetAwaitable => awaiting::get_awaitable,
        GetAiter => awaiting::get_aiter,
        GetAnext => awaiting::get_anext,
        EndAsyncFor => awaiting::end_async_for,

        _ => unreachable!("{} has an operation of its own", opcode.name()),
    }
}
