//! What an instruction's argument means.

/// The kind of an instruction's argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// Unused, and zero.
    None,
    /// A count, or a choice that the instruction's meaning explains.
    Number,
    /// A place on the stack, counted from 1 at the top.
    Depth,
    /// An index into the constants.
    Constant,
    /// An index into the names.
    Name,
    /// `name << 1`, plus 1 to push NULL first.
    Global,
    /// `name << 1`, plus 1 to load a method.
    Attribute,
    /// `name << 2`, plus 1 to load a method, plus 2 if `super` was given arguments.
    SuperAttribute,
    /// An index into the variables.
    Local,
    /// An index into the variables, of one that holds a cell.
    Cell,
    /// The index of an instruction.
    Jump,
    BinaryOperator,
    Comparison,
    Intrinsic1,
    Intrinsic2,
    CommonConstant,
    /// Bits of [`super::flags::make_function`].
    FunctionFlags,
    /// Bits of [`super::flags::format_value`].
    Format,
    /// `conversion << 2 | 2`, plus 1 if there is a format spec.
    Interpolation,
}

/// Declares an operand that is one of a few numbered choices, each with the text that lists it.
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident { $($number:literal $variant:ident $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum $name {
            $($variant = $number,)*
        }

        impl $name {
            pub const fn from_argument(argument: u32) -> Option<Self> {
                match argument {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub const fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl From<$name> for u32 {
            fn from(choice: $name) -> u32 {
                choice as u32
            }
        }
    };
}

choices! {
    /// The argument of `BINARY_OP`.
    BinaryOperator {
        0 Add "+",
        1 And "&",
        2 FloorDivide "//",
        3 LeftShift "<<",
        4 MatrixMultiply "@",
        5 Multiply "*",
        6 Remainder "%",
        7 Or "|",
        8 Power "**",
        9 RightShift ">>",
        10 Subtract "-",
        11 TrueDivide "/",
        12 Xor "^",
        13 InplaceAdd "+=",
        14 InplaceAnd "&=",
        15 InplaceFloorDivide "//=",
        16 InplaceLeftShift "<<=",
        17 InplaceMatrixMultiply "@=",
        18 InplaceMultiply "*=",
        19 InplaceRemainder "%=",
        20 InplaceOr "|=",
        21 InplacePower "**=",
        22 InplaceRightShift ">>=",
        23 InplaceSubtract "-=",
        24 InplaceTrueDivide "/=",
        25 InplaceXor "^=",
    }
}

impl BinaryOperator {
    /// The form that augmented assignment uses: `+=` for `+`.
    pub fn inplace(self) -> Self {
        Self::from_argument(self as u32 + Self::InplaceAdd as u32).unwrap_or(self)
    }
}

choices! {
    /// The argument of `COMPARE_OP`, numbered as `Py_LT` to `Py_GE`.
    Comparison {
        0 Less "<",
        1 LessOrEqual "<=",
        2 Equal "==",
        3 NotEqual "!=",
        4 Greater ">",
        5 GreaterOrEqual ">=",
    }
}

choices! {
    /// The argument of `CALL_INTRINSIC_1`.
    Intrinsic1 {
        1 Print "INTRINSIC_PRINT",
        2 ImportStar "INTRINSIC_IMPORT_STAR",
        3 StopIterationError "INTRINSIC_STOPITERATION_ERROR",
        4 AsyncGenWrap "INTRINSIC_ASYNC_GEN_WRAP",
        5 UnaryPositive "INTRINSIC_UNARY_POSITIVE",
        6 ListToTuple "INTRINSIC_LIST_TO_TUPLE",
        7 TypeVar "INTRINSIC_TYPEVAR",
        8 ParamSpec "INTRINSIC_PARAMSPEC",
        9 TypeVarTuple "INTRINSIC_TYPEVARTUPLE",
        10 SubscriptGeneric "INTRINSIC_SUBSCRIPT_GENERIC",
        11 TypeAlias "INTRINSIC_TYPEALIAS",
    }
}

choices! {
    /// The argument of `CALL_INTRINSIC_2`.
    Intrinsic2 {
        1 PrepReraiseStar "INTRINSIC_PREP_RERAISE_STAR",
        2 TypeVarWithBound "INTRINSIC_TYPEVAR_WITH_BOUND",
        3 TypeVarWithConstraints "INTRINSIC_TYPEVAR_WITH_CONSTRAINTS",
        4 SetFunctionTypeParams "INTRINSIC_SET_FUNCTION_TYPE_PARAMS",
        5 SetTypeParamDefault "INTRINSIC_SET_TYPEPARAM_DEFAULT",
    }
}

choices! {
    /// The argument of `LOAD_COMMON_CONSTANT`.
    CommonConstant {
        0 AssertionError "AssertionError",
        1 NotImplementedError "NotImplementedError",
        2 Tuple "tuple",
        3 All "all",
        4 Any "any",
        5 List "list",
        6 Set "set",
    }
}
