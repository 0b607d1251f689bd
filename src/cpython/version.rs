//! The host's version, and a name for each way in which hosts behave differently at run time.

/// Picks this build's value from one for each of 3.11 to 3.15.
pub const fn by_version<T: Copy>(values: [T; 5]) -> T {
    values[MINOR as usize - 11]
}

pub const MINOR: u8 =
    11 + cfg!(Py_3_12) as u8 + cfg!(Py_3_13) as u8 + cfg!(Py_3_14) as u8 + cfg!(Py_3_15) as u8;

pub(super) const LARGEST_SHARED_INT: i64 = by_version([256, 256, 256, 256, 1024]);
/// PEP 683: some objects are never freed, and their counts do not change.
pub const HAS_IMMORTALS: bool = MINOR >= 12;
/// An immortal object's count has all 32 bits set, so that adding to it carries.
pub const IMMORTAL_COUNTS_CAN_CARRY: bool = matches!(MINOR, 12 | 13);
/// PEP 509: each change gives a dict a tag that no dict has had.
pub const TAGS_DICTS: bool = MINOR <= 13;
/// An int has its sign and size packed in one tag, in place of a signed size.
pub const PACKS_INT_TAGS: bool = MINOR >= 12;
/// One word before an instance is its dict or, with the low bit set, its values.
#[cfg(not(Py_3_13))]
pub(super) const TAGS_INSTANCE_VALUES: bool = MINOR == 12;
/// An instance's values follow it in memory, and its dict may share them.
pub const HAS_INLINE_VALUES: bool = MINOR >= 13;
/// Those values start at the class's basic size, not straight after the header.
#[cfg(Py_3_13)]
pub(super) const INLINES_VALUES_AFTER_SLOTS: bool = MINOR >= 14;
/// The low bit of a frame's slot marks a reference that is not counted.
pub const TAGS_SLOTS: bool = MINOR >= 14;
/// The thread state holds the current frame itself, not through a `_PyCFrame`.
pub(super) const THREAD_HOLDS_FRAME: bool = MINOR >= 13;
/// The flags of pending work are each thread's, not the interpreter's.
pub(super) const THREAD_HOLDS_EVAL_BREAKER: bool = MINOR >= 13;
/// The host guards its native stack by counting the levels of recursion in its C code.
pub(super) const COUNTS_C_LEVELS: bool = matches!(MINOR, 12 | 13);
/// A profiler in another process marks the frame that it last saw.
pub(super) const MARKS_PROFILED_FRAMES: bool = MINOR >= 15;
/// `itertools.batched` has the option `strict`.
pub(super) const BATCHES_STRICTLY: bool = MINOR >= 13;
/// `a[i:j] = x` has an instruction of its own.
pub(super) const HAS_STORE_SLICE: bool = MINOR >= 12;
/// The low bit of the argument of the host's `LOAD_ATTR` asks for a method.
pub(super) const FLAGS_METHOD_LOADS: bool = MINOR >= 12;

/// Making a container may run the collector at once. Later hosts wait for the next poll.
pub const COLLECTS_ON_ALLOCATION: bool = MINOR == 11;
/// `PyFrame_LocalsToFast` can leave a variable of a running frame without a value.
pub const CAN_UNBIND_VARIABLES: bool = MINOR == 11;
/// A call through C code, as of a class, a comparison or `str`, counts towards the recursion limit.
pub const COUNTS_C_CALLS_AS_DEPTH: bool = MINOR == 11;
/// A variable that is passed to C code gains no reference for the call.
pub const LENDS_VARIABLES: bool = MINOR >= 14;
/// `f(*x)` enters a Python function without leaving the loop, and so does not poll afterwards.
pub const ENTERS_SPREAD_CALLS: bool = MINOR >= 12;
/// `sys.monitoring` has an event for each way of a branch, whose tools then read the jumps.
pub const SPLITS_BRANCH_EVENTS: bool = MINOR >= 14;
/// A wrong result of a special method is worded "`C.__iter__()` must return".
pub const NAMES_BAD_SPECIAL_METHOD: bool = MINOR >= 15;
/// PEP 669: there is `sys.monitoring`.
pub const HAS_MONITORING: bool = MINOR >= 12;
/// Reporting an exception reads its code's monitoring data, and crashes if there is none.
pub(super) const MONITORS_EXCEPTIONS_BY_CODE: bool = MINOR >= 15;
/// What follows a loop sends no line event if it is on the line on which the loop's body ends.
pub const OVERLOOKS_LINES_OF_LOOP_ENDS: bool = MINOR >= 14;
/// How many of its events, from the first, can be set and disabled for one code object.
pub(super) const LOCAL_EVENT_COUNT: usize = by_version([0, 10, 10, 11, 16]);
/// While a tool hears of a yield, the frame is already at the `RESUME` after it.
pub const REPORTS_YIELD_AT_RESUME: bool = MINOR == 13;
/// A suspended frame is at that `RESUME`, so a handler that a throw leads to starts a line.
pub const THROWS_AT_RESUME: bool = MINOR >= 13;
/// A call of a bound method that is given its first argument in the place of `self`, as `with`
/// calls `__exit__`, is reported like one of C code.
pub const REPORTS_EXIT_AS_BUILTIN: bool = matches!(MINOR, 12 | 13);
/// `YIELD_VALUE` has an argument, by which coverage.py tells a throw from a call.
pub(super) const YIELD_HAS_ARGUMENT: bool = MINOR >= 12;
/// The end of any generator in `yield from` counts as an exception, even if none was raised.
pub const REPORTS_EVERY_DELEGATES_END: bool = MINOR >= 12;
/// A tool hears of a call of a bound method as one of its function.
pub const REPORTS_METHODS_UNBOUND: bool = MINOR >= 14;
/// A profile function is given the exception with the `call` event of a throw.
pub const PROFILES_THROWN_EXCEPTION: bool = MINOR == 12;
/// `with` calls `__enter__` by an ordinary call, of which tools hear.
pub const REPORTS_ENTER_AS_CALL: bool = MINOR >= 14;
/// PEP 695: functions have `__type_params__`.
pub const HAS_TYPE_PARAMETERS: bool = MINOR >= 12;
/// `throw(type, value, traceback)` warns.
pub const DEPRECATES_THREE_ARGUMENT_THROW: bool = MINOR >= 12;
/// Closing a generator that has not started runs nothing.
pub const CLOSES_UNSTARTED_AT_ONCE: bool = MINOR >= 12;
/// With no exception being handled, the thread holds nothing instead of `None`.
pub const EMPTIES_HANDLED_EXCEPTION: bool = MINOR >= 13;
/// Any `KeyError` from the mapping in `f(**x)` is taken for a repeated keyword.
pub const TAKES_KEY_ERROR_FOR_REPEAT: bool = matches!(MINOR, 12..=14);
/// Any `AttributeError` from the mapping in `**x` is taken to mean that it is not one.
pub const TAKES_ATTRIBUTE_ERROR_FOR_NO_KEYS: bool = MINOR < 15;
/// PEP 810: an import may give a stand-in, and happen when that is first used.
pub const HAS_LAZY_IMPORTS: bool = MINOR >= 15;
/// The error for `case x():` where `x` is not a class.
pub const NOT_A_CLASS_PATTERN: &str = match MINOR {
    11 => "called match pattern must be a type",
    12..=14 => "called match pattern must be a class",
    _ => "class pattern must refer to a class",
};
/// `co_lines` gives one range for neighbouring instructions of one line.
pub const MERGES_LINE_RANGES: bool = MINOR >= 12;
/// A constant set is built a second time, from its own order.
pub const REBUILDS_CONSTANT_SETS: bool = MINOR < 14;
/// A constant set is a frozen copy of a mutable one.
pub const FREEZES_CONSTANT_SETS_LAST: bool = MINOR >= 15;
/// Code has `co_lnotab`.
pub const HAS_LNOTAB: bool = MINOR < 15;
/// `compile` takes `PyCF_OPTIMIZED_AST`.
pub const OPTIMIZES_TREES: bool = MINOR >= 13;
/// A thread's chain of frames ends in a sentinel.
pub const HAS_BASE_FRAME: bool = MINOR >= 15;
/// PEP 814: there is a `frozendict`, which `exec` takes for globals.
pub const HAS_FROZEN_DICT: bool = MINOR >= 15;
/// A wrong result of `__annotate__` is worded "must return a dict".
pub const SAYS_MUST_RETURN: bool = MINOR >= 15;
/// An unexpected keyword gets "Did you mean ...?".
pub const SUGGESTS_KEYWORDS: bool = MINOR >= 13;
/// `generator.close()` gives what the generator returned.
pub const CLOSE_RETURNS_VALUE: bool = MINOR >= 13;
/// `generator[int]` works.
pub const HAS_GENERIC_GENERATORS: bool = MINOR >= 13;
/// `exec` and `eval` take their namespaces by keyword.
pub const EXEC_TAKES_KEYWORDS: bool = MINOR >= 13;
/// `copy.replace(code)` works.
pub const HAS_REPLACE_PROTOCOL: bool = MINOR >= 13;
/// Giving a function code of another kind, such as a generator's, warns.
pub const DEPRECATES_MISMATCHED_CODE: bool = MINOR >= 13;
/// `raise ... from cls` checks what the class returns.
pub const CHECKS_CAUSE_INSTANCE: bool = MINOR >= 13;
/// PEP 649: functions have `__annotate__`, and `__annotations__` is made from it.
pub const DEFERS_ANNOTATIONS: bool = MINOR >= 14;
/// A flag says whether the first constant is the docstring.
pub const FLAGS_DOCSTRINGS: bool = MINOR >= 14;
/// "too many values to unpack" says how many there were.
pub const COUNTS_SURPLUS_VALUES: bool = MINOR >= 14;
/// `with` looks up `__exit__` first, and its errors suggest the other kind of `with`.
pub const LOOKS_UP_EXIT_FIRST: bool = MINOR >= 14;
/// Errors in `f(*x)` and `f(**x)` name the function.
pub const NAMES_CALLEE_OF_BAD_STAR: bool = MINOR < 15;
/// The error for a repeated keyword says "function" if the callee's `__str__` raises.
pub const REPEAT_OUTLIVES_BAD_NAME: bool = MINOR >= 15;
/// The result of a `yield from` can come from any `StopIteration` that is thrown in, and one that
/// is thrown into a generator that has not started comes out as it is.
pub const HANDLES_STOP_ITERATION_IN_CODE: bool = MINOR >= 12;
/// Asynchronous generators have `ag_suspended`.
pub const HAS_AG_SUSPENDED: bool = MINOR >= 12;
/// An `asend()`, `athrow()` or `aclose()` that is never awaited warns.
pub const WARNS_OF_UNAWAITED_STEPS: bool = MINOR >= 13;
/// Closing an `asend()`, `athrow()` or `aclose()` throws `GeneratorExit` into its generator.
pub const CLOSING_STEP_THROWS: bool = MINOR >= 13;
/// An asynchronous generator that returns while it is finalized is reported as having raised.
pub const REPORTS_RETURN_OF_CLOSED_STREAM: bool = MINOR < 15;
/// "'int' object can't be awaited".
pub const SAYS_CANNOT_BE_AWAITED: bool = MINOR >= 14;
/// An exception in a finalizer is reported with what was being done, in place of the object.
pub const DESCRIBES_UNRAISABLE: bool = MINOR >= 14;
/// `athrow()` counts its arguments when it is called, not when it is awaited.
pub const ATHROW_CHECKS_AT_ONCE: bool = MINOR >= 15;
/// An error about what `__await__` returned names the awaitable's class.
pub const NAMES_BAD_AWAITABLE: bool = MINOR >= 15;
/// Generators have `gi_state`.
pub const HAS_GENERATOR_STATE: bool = MINOR >= 15;
/// A frame is on the stack while it passes an exception to any delegate, not only to a generator.
pub const LINKS_FRAME_FOR_ANY_DELEGATE: bool = MINOR >= 14;
/// A frame that ends lets go of its last variable first.
pub const RELEASES_VARIABLES_BACKWARDS: bool = MINOR >= 14;

/// The running host's `sys.hexversion`.
pub fn release() -> u32 {
    // SAFETY: the host never changes this number.
    unsafe { pyo3::ffi::Py_Version as u32 }
}

/// The last part of the running host's version.
pub fn micro() -> u8 {
    let [.., micro, _] = release().to_be_bytes();
    micro
}

/// Whether the running host is this release or a later one.
fn is_at_least(minor: u8, first_micro: u8) -> bool {
    (MINOR, micro()) >= (minor, first_micro)
}

/// The group that `except*` wraps a lone exception in has a traceback.
pub fn traces_implicit_groups() -> bool {
    if MINOR == 12 { is_at_least(12, 9) } else { is_at_least(13, 2) }
}

/// At shutdown, a daemon thread that asks for the GIL is ended instead of being left to wait.
#[inline(always)]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(super) fn exits_daemon_threads() -> bool {
    MINOR < 13 || MINOR == 13 && !is_at_least(13, 8)
}

/// A function gives its `__annotate__` a qualified name that the code does not have.
pub fn renames_annotate_functions() -> bool {
    MINOR == 14 && is_at_least(14, 5)
}

/// Throwing into an `asend()`, `athrow()` or `aclose()` starts and ends it as sending does.
pub fn throwing_claims_async_generator() -> bool {
    is_at_least(12, 4)
}

/// The `StopIteration` that carries a result gets the exception being handled as its context.
pub fn chains_results() -> bool {
    !is_at_least(MINOR, by_version([u8::MAX, 9, 2, 0, 0]))
}

/// The frame of a generator that has ended has an `f_back`: whoever resumed it last.
pub fn finished_generator_keeps_caller() -> bool {
    MINOR >= 12 && !is_at_least(MINOR, by_version([0, u8::MAX, 12, 3, 0]))
}

/// A generator that is closed before it has started holds its arguments until it is freed.
pub fn closing_keeps_unstarted_frame() -> bool {
    finished_generator_keeps_caller()
}

/// So does one that is closed at a `yield` with nothing to run.
pub fn closing_keeps_suspended_frame() -> bool {
    MINOR == 12 && micro() == 3
}

/// A generator that is closed without running lets go of its variables before its stack.
#[inline]
pub fn releases_stack_last() -> bool {
    MINOR == 13 || MINOR == 12 && matches!(micro(), 3 | 4)
}

/// A generator with nothing to run is resumed by `close` all the same, if a tool would see that.
pub fn reports_idle_closing() -> bool {
    is_at_least(MINOR, by_version([0, 5, 12, 1, 0])) || MINOR == 12 && micro() < 3
}

/// A tool hears of `f(*x)` even if `f` is written in Python.
pub fn reports_every_spread_call() -> bool {
    is_at_least(12, 3)
}

/// `map` takes `strict`, as `zip` does.
pub const HAS_STRICT_MAP: bool = MINOR >= 14;
