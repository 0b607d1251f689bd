//! The instruction table: each instruction's number, name, operand, stack effect and meaning.
//!
//! Saved state holds these numbers, so they never change. `[a => b]` says that the instruction
//! needs `a` values on the stack and leaves `b` in their place, whether or not it jumps; `n` is its
//! argument. As in CPython 3.12, a finished `FOR_ITER` is counted as pushing a placeholder that
//! `END_FOR` pops, and `RETURN_GENERATOR` as pushing the value that first resumes the frame.

use serde::{Deserialize, Serialize};

use super::{Operand, StackEffect};

macro_rules! instructions {
    (|$n:ident| $($family:literal {$(
        $number:literal $variant:ident $name:ident($operand:ident) [$pops:expr => $pushes:expr]
        $meaning:literal
    )*})*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum Opcode {
            $($(#[doc = $meaning] $variant = $number,)*)*
        }

        impl Opcode {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            pub const fn from_number(number: u8) -> Option<Self> {
                match number {
                    $($($number => Some(Self::$variant),)*)*
                    _ => None,
                }
            }

            pub const fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => stringify!($name),)*)*
                }
            }

            pub const fn operand(self) -> Operand {
                match self {
                    $($(Self::$variant => Operand::$operand,)*)*
                }
            }

            /// One sentence on what the instruction does.
            pub const fn meaning(self) -> &'static str {
                match self {
                    $($(Self::$variant => $meaning,)*)*
                }
            }

            /// The heading that the reference lists the instruction under.
            pub const fn family(self) -> &'static str {
                match self {
                    $($(Self::$variant)|* => $family,)*
                }
            }

            pub fn stack_effect(self, argument: u32) -> StackEffect {
                // No real argument is this large, and a damaged one must not overflow.
                let $n = argument.min(u32::MAX / 4);
                match self {
                    $($(Self::$variant => StackEffect { pops: $pops, pushes: $pushes },)*)*
                }
            }
        }
    };
}

instructions! { |n|
    "The stack" {
        9 Nop NOP(None) [0 => 0]
            "Do nothing; it marks a line that has no other instruction."
        1 PopTop POP_TOP(None) [1 => 0]
            "Discard the top value."
        2 PushNull PUSH_NULL(None) [0 => 1]
            "Push NULL, to say that the coming call has no self."
        120 Copy COPY(Depth) [n => n + 1]
            "Push the value that is n places from the top again."
        99 Swap SWAP(Depth) [n => n]
            "Exchange the top value with the one n places from the top."
        100 LoadConst LOAD_CONST(Constant) [0 => 1]
            "Push a constant of this code object."
        74 LoadAssertionError LOAD_ASSERTION_ERROR(None) [0 => 1]
            "Push the AssertionError class, whatever that name means here."
        180 LoadCommonConstant LOAD_COMMON_CONSTANT(CommonConstant) [0 => 1]
            "Push a built-in class or function, whatever its name means here."
    }
    "Local variables" {
        124 LoadFast LOAD_FAST(Local) [0 => 1]
            "Push a local variable that is sure to have a value."
        127 LoadFastCheck LOAD_FAST_CHECK(Local) [0 => 1]
            "Push a local variable, or raise UnboundLocalError if it has no value."
        143 LoadFastAndClear LOAD_FAST_AND_CLEAR(Local) [0 => 1]
            "Move a local variable to the stack, so that a comprehension can borrow its slot."
        125 StoreFast STORE_FAST(Local) [1 => 0]
            "Pop a value into a local variable."
        126 DeleteFast DELETE_FAST(Local) [0 => 0]
            "Empty a local variable."
    }
    "Cells" {
        135 MakeCell MAKE_CELL(Cell) [0 => 0]
            "Put a variable in a new cell, so that inner functions can share it."
        149 CopyFreeVars COPY_FREE_VARS(Number) [0 => 0]
            "Copy the n cells of the function's closure into this frame."
        136 LoadClosure LOAD_CLOSURE(Cell) [0 => 1]
            "Push a cell itself, to become part of a closure."
        137 LoadDeref LOAD_DEREF(Cell) [0 => 1]
            "Push the value that a cell holds."
        138 StoreDeref STORE_DEREF(Cell) [1 => 0]
            "Pop a value into a cell."
        139 DeleteDeref DELETE_DEREF(Cell) [0 => 0]
            "Empty a cell."
        176 LoadFromDictOrDeref LOAD_FROM_DICT_OR_DEREF(Cell) [1 => 1]
            "Pop a namespace and look a variable up there, then in its cell."
    }
    "Names" {
        116 LoadGlobal LOAD_GLOBAL(Global) [0 => 1 + (n & 1)]
            "Push a name's value from the globals, or else the builtins."
        97 StoreGlobal STORE_GLOBAL(Name) [1 => 0]
            "Pop a value into a global name."
        98 DeleteGlobal DELETE_GLOBAL(Name) [0 => 0]
            "Remove a global name."
        101 LoadName LOAD_NAME(Name) [0 => 1]
            "Push a name's value from this block's namespace, the globals or the builtins."
        90 StoreName STORE_NAME(Name) [1 => 0]
            "Pop a value into a name in this block's namespace."
        91 DeleteName DELETE_NAME(Name) [0 => 0]
            "Remove a name from this block's namespace."
        87 LoadLocals LOAD_LOCALS(None) [0 => 1]
            "Push this block's namespace."
        175 LoadFromDictOrGlobals LOAD_FROM_DICT_OR_GLOBALS(Name) [1 => 1]
            "Pop a namespace and look a name up there, then in the globals and builtins."
        85 SetupAnnotations SETUP_ANNOTATIONS(None) [0 => 0]
            "Give this block's namespace an annotations dict if it has none."
    }
    "Functions and calls" {
        132 MakeFunction MAKE_FUNCTION(FunctionFlags) [1 + n.count_ones() => 1]
            "Make a function from a code object and the defaults, annotations and closure below it."
        151 Resume RESUME(Number) [0 => 0]
            "Mark where a block starts, or goes on after a yield or await."
        172 KwNames KW_NAMES(Constant) [0 => 0]
            "Name the last arguments of the next call, making them keywords."
        171 Call CALL(Number) [n + 2 => 1]
            "Pop n arguments and a callable, call it, and push the result."
        142 CallFunctionEx CALL_FUNCTION_EX(Number) [3 + (n & 1) => 1]
            "Call with a sequence of arguments and, if n is 1, a dict of keywords."
        83 ReturnValue RETURN_VALUE(None) [1 => 0]
            "End this frame and give the top value to the caller."
        121 ReturnConst RETURN_CONST(Constant) [0 => 0]
            "End this frame and give a constant to the caller."
        71 LoadBuildClass LOAD_BUILD_CLASS(None) [0 => 1]
            "Push the function that runs a class body and makes the class."
        173 CallIntrinsic1 CALL_INTRINSIC_1(Intrinsic1) [1 => 1]
            "Apply one of the interpreter's own functions to the top value."
        174 CallIntrinsic2 CALL_INTRINSIC_2(Intrinsic2) [2 => 1]
            "Apply one of the interpreter's own functions to the top two values."
    }
    "Attributes and items" {
        106 LoadAttr LOAD_ATTR(Attribute) [1 => 1 + (n & 1)]
            "Replace an object with its attribute, or with a method and its self."
        141 LoadSuperAttr LOAD_SUPER_ATTR(SuperAttribute) [3 => 1 + (n & 1)]
            "Pop super, a class and self, and push the attribute that the next class provides."
        95 StoreAttr STORE_ATTR(Name) [2 => 0]
            "Pop an object and a value, and set the object's attribute."
        96 DeleteAttr DELETE_ATTR(Name) [1 => 0]
            "Pop an object and remove its attribute."
        25 BinarySubscr BINARY_SUBSCR(None) [2 => 1]
            "Pop a key and a container, and push the item."
        60 StoreSubscr STORE_SUBSCR(None) [3 => 0]
            "Pop a key, a container and a value, and set the item."
        61 DeleteSubscr DELETE_SUBSCR(None) [2 => 0]
            "Pop a key and a container, and remove the item."
        26 BinarySlice BINARY_SLICE(None) [3 => 1]
            "Pop an end, a start and a container, and push that slice of it."
        27 StoreSlice STORE_SLICE(None) [4 => 0]
            "Pop an end, a start, a container and a value, and set that slice."
    }
    "Operators" {
        11 UnaryNegative UNARY_NEGATIVE(None) [1 => 1]
            "Negate the top value."
        12 UnaryNot UNARY_NOT(None) [1 => 1]
            "Replace the top value with True if it is false, and False otherwise."
        15 UnaryInvert UNARY_INVERT(None) [1 => 1]
            "Invert the bits of the top value."
        122 BinaryOp BINARY_OP(BinaryOperator) [2 => 1]
            "Pop two values, apply an operator, and push the result."
        107 CompareOp COMPARE_OP(Comparison) [2 => 1]
            "Pop two values, compare them, and push the result."
        117 IsOp IS_OP(Number) [2 => 1]
            "Pop two values and push whether they are one object, or the opposite if n is 1."
        118 ContainsOp CONTAINS_OP(Number) [2 => 1]
            "Pop a container and a value and push whether it is in there, or the opposite if n is 1."
    }
    "Containers" {
        102 BuildTuple BUILD_TUPLE(Number) [n => 1]
            "Pop n values into a new tuple."
        103 BuildList BUILD_LIST(Number) [n => 1]
            "Pop n values into a new list."
        104 BuildSet BUILD_SET(Number) [n => 1]
            "Pop n values into a new set."
        105 BuildMap BUILD_MAP(Number) [2 * n => 1]
            "Pop n keys and values into a new dict."
        156 BuildConstKeyMap BUILD_CONST_KEY_MAP(Number) [n + 1 => 1]
            "Pop a tuple of keys and n values into a new dict."
        133 BuildSlice BUILD_SLICE(Number) [n => 1]
            "Pop a start, a stop and, if n is 3, a step into a slice object."
        145 ListAppend LIST_APPEND(Depth) [n + 1 => n]
            "Pop a value and append it to the list n places from the top."
        162 ListExtend LIST_EXTEND(Depth) [n + 1 => n]
            "Pop an iterable and add its items to the list n places from the top."
        146 SetAdd SET_ADD(Depth) [n + 1 => n]
            "Pop a value and add it to the set n places from the top."
        163 SetUpdate SET_UPDATE(Depth) [n + 1 => n]
            "Pop an iterable and add its items to the set n places from the top."
        147 MapAdd MAP_ADD(Depth) [n + 2 => n]
            "Pop a value and a key into the dict n places from the top."
        165 DictUpdate DICT_UPDATE(Depth) [n + 1 => n]
            "Pop a mapping and add its items to the dict n places from the top."
        164 DictMerge DICT_MERGE(Depth) [n + 3 => n + 2]
            "Pop a mapping and add it to a call's keywords, refusing a repeated name."
        92 UnpackSequence UNPACK_SEQUENCE(Number) [1 => n]
            "Replace an iterable with its n items, the first on top."
        94 UnpackEx UNPACK_EX(Number) [1 => (n & 0xff) + (n >> 8) + 1]
            "Replace an iterable with its items, gathering the starred ones in a list."
    }
    "Strings" {
        155 FormatValue FORMAT_VALUE(Format) [1 + ((n >> 2) & 1) => 1]
            "Turn a value into text, as one field of an f-string."
        157 BuildString BUILD_STRING(Number) [n => 1]
            "Pop n strings and join them."
        181 BuildInterpolation BUILD_INTERPOLATION(Interpolation) [2 + (n & 1) => 1]
            "Pop a value, its source text and any format spec into one field of a t-string."
        182 BuildTemplate BUILD_TEMPLATE(None) [2 => 1]
            "Pop a tuple of fields and a tuple of strings into a template."
    }
    "Jumps and loops" {
        110 JumpForward JUMP_FORWARD(Jump) [0 => 0]
            "Go on at a later instruction."
        140 JumpBackward JUMP_BACKWARD(Jump) [0 => 0]
            "Go back to an earlier instruction."
        134 JumpBackwardNoInterrupt JUMP_BACKWARD_NO_INTERRUPT(Jump) [0 => 0]
            "Go back to an earlier instruction, without letting signals or other threads in."
        114 PopJumpIfFalse POP_JUMP_IF_FALSE(Jump) [1 => 0]
            "Pop a value, and jump if it is false."
        115 PopJumpIfTrue POP_JUMP_IF_TRUE(Jump) [1 => 0]
            "Pop a value, and jump if it is true."
        129 PopJumpIfNone POP_JUMP_IF_NONE(Jump) [1 => 0]
            "Pop a value, and jump if it is None."
        128 PopJumpIfNotNone POP_JUMP_IF_NOT_NONE(Jump) [1 => 0]
            "Pop a value, and jump unless it is None."
        68 GetIter GET_ITER(None) [1 => 1]
            "Replace an iterable with an iterator over it."
        93 ForIter FOR_ITER(Jump) [1 => 2]
            "Push the iterator's next item, or jump to the loop's end if there is none."
        4 EndFor END_FOR(None) [2 => 0]
            "End a loop, dropping its finished iterator."
    }
    "Exceptions" {
        130 RaiseVarargs RAISE_VARARGS(Number) [n => 0]
            "Raise the exception being handled (n is 0), a new one (1), or one with a cause (2)."
        119 Reraise RERAISE(Number) [n + 1 => n]
            "Pop an exception and raise it again."
        35 PushExcInfo PUSH_EXC_INFO(None) [1 => 2]
            "Start handling the top exception, saving below it the one handled before."
        89 PopExcept POP_EXCEPT(None) [1 => 0]
            "Finish handling an exception, and go back to the one handled before."
        36 CheckExcMatch CHECK_EXC_MATCH(None) [2 => 2]
            "Pop a class and push whether the exception below is one of its kind."
        37 CheckEgMatch CHECK_EG_MATCH(None) [2 => 2]
            "Split an exception group by class into the rest and the part that matches."
        53 BeforeWith BEFORE_WITH(None) [1 => 2]
            "Replace a context manager with its exit method and the result of entering it."
        49 WithExceptStart WITH_EXCEPT_START(None) [4 => 5]
            "Call a context manager's exit method with the exception, and push the result."
    }
    "Generators and coroutines" {
        75 ReturnGenerator RETURN_GENERATOR(None) [0 => 1]
            "Suspend this new frame in a generator or coroutine, and return that."
        150 YieldValue YIELD_VALUE(Number) [1 => 1]
            "Suspend this frame, handing out the top value; what is sent back takes its place."
        69 GetYieldFromIter GET_YIELD_FROM_ITER(None) [1 => 1]
            "Replace an iterable with the iterator that yield from will drive."
        123 Send SEND(Jump) [2 => 2]
            "Send the top value to the iterator below and push its answer, jumping if it has finished."
        5 EndSend END_SEND(None) [2 => 1]
            "Drop a finished iterator and keep its result."
        55 CleanupThrow CLEANUP_THROW(None) [3 => 2]
            "Take a result from a StopIteration that was thrown in, or raise any other exception again."
        131 GetAwaitable GET_AWAITABLE(Number) [1 => 1]
            "Replace an awaitable with the iterator that await will drive."
        50 GetAiter GET_AITER(None) [1 => 1]
            "Replace an asynchronous iterable with its iterator."
        51 GetAnext GET_ANEXT(None) [1 => 2]
            "Push an awaitable for the asynchronous iterator's next item."
        54 EndAsyncFor END_ASYNC_FOR(None) [2 => 0]
            "End an async for loop on StopAsyncIteration, or raise any other exception again."
        52 BeforeAsyncWith BEFORE_ASYNC_WITH(None) [1 => 2]
            "Replace an asynchronous context manager with its exit method and an awaitable that enters it."
    }
    "Imports" {
        108 ImportName IMPORT_NAME(Name) [2 => 1]
            "Pop a list of names and a level, and push the imported module."
        183 ImportNameLazy IMPORT_NAME_LAZY(Name) [2 => 1]
            "Pop a list of names and a level, and push a proxy that imports the module at first use."
        184 ImportNameEager IMPORT_NAME_EAGER(Name) [2 => 1]
            "Pop a list of names and a level, and import the module now even if imports are lazy by default."
        109 ImportFrom IMPORT_FROM(Name) [1 => 2]
            "Push an attribute of the module on top."
    }
    "Pattern matching" {
        30 GetLen GET_LEN(None) [1 => 2]
            "Push the length of the top value."
        31 MatchMapping MATCH_MAPPING(None) [1 => 2]
            "Push whether the top value is a mapping."
        32 MatchSequence MATCH_SEQUENCE(None) [1 => 2]
            "Push whether the top value is a sequence."
        33 MatchKeys MATCH_KEYS(None) [2 => 3]
            "Push a mapping's values for a tuple of keys, or None if one is missing."
        152 MatchClass MATCH_CLASS(Number) [3 => 1]
            "Pop attribute names, a class and a subject, and push the attributes, or None if it does not match."
    }
}
