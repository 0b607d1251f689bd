//! Expressions and constants.

use num_bigint::BigInt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyComplex, PyFloat, PyFrozenSet, PyInt, PyString, PyTuple};

use super::node::{Node, invalid};
use crate::cpython::{Object, Str, name, raise};
use crate::memory;
use crate::syntax::*;

/// What is done with an expression. The host's tree says so, where ours lets the place tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Load,
    Store,
    Del,
}
use Context::*;

impl Node<'_> {
    pub fn expression(&self, field: &str, context: Context) -> PyResult<Expr> {
        self.child(field, "expr")?.as_expression(context)
    }

    pub fn expressions(&self, field: &str, context: Context) -> PyResult<Vec<Expr>> {
        self.children(field, "expr", |node| node.as_expression(context))
    }

    pub fn value(&self, field: &str) -> PyResult<Expr> {
        self.expression(field, Load)
    }

    pub fn values(&self, field: &str) -> PyResult<Vec<Expr>> {
        self.expressions(field, Load)
    }

    pub fn boxed(&self, field: &str) -> PyResult<Box<Expr>> {
        self.value(field).map(Box::new)
    }

    pub fn optional_value(&self, field: &str) -> PyResult<Option<Expr>> {
        self.optional_child(field, "expr")?.map(|node| node.as_expression(Load)).transpose()
    }

    pub fn optional_box(&self, field: &str) -> PyResult<Option<Box<Expr>>> {
        Ok(self.optional_value(field)?.map(Box::new))
    }

    /// A list in which `None` may stand.
    pub fn optional_values(&self, field: &str) -> PyResult<Vec<Option<Expr>>> {
        self.items(field, |item| {
            (!item.is_none()).then(|| Self::new(item, "expr")?.as_expression(Load)).transpose()
        })
    }

    pub fn as_expression(&self, context: Context) -> PyResult<Expr> {
        let span = self.span()?;
        self.check_context(context)?;
        let kind = match &*self.kind {
            "BoolOp" => match self.values("values")? {
                values if values.len() < 2 => return invalid("BoolOp with less than 2 values"),
                values => {
                    let choices = [("And", BoolOp::And), ("Or", BoolOp::Or)];
                    ExprKind::BoolOp { op: self.child("op", "boolop")?.choice(&choices)?, values }
                }
            },
            "NamedExpr" if self.child("target", "expr")?.kind != "Name" => {
                return Err(raise!(TypeError, "NamedExpr target isn't a Name").into());
            }
            "NamedExpr" => ExprKind::NamedExpr {
                target: Box::new(self.expression("target", Store)?),
                value: self.boxed("value")?,
            },
            "BinOp" => ExprKind::BinOp {
                left: self.boxed("left")?,
                op: self.operator()?,
                right: self.boxed("right")?,
            },
            "UnaryOp" => {
                ExprKind::UnaryOp { op: self.unary_operator()?, operand: self.boxed("operand")? }
            }
            "Lambda" => ExprKind::Lambda {
                parameters: Box::new(self.parameters()?),
                body: self.boxed("body")?,
            },
            "IfExp" => ExprKind::IfExp {
                test: self.boxed("test")?,
                body: self.boxed("body")?,
                orelse: self.boxed("orelse")?,
            },
            "Dict" => self.dict()?,
            "Set" => ExprKind::Set(self.values("elts")?),
            "ListComp" => self.comprehension(ComprehensionKind::List, "elt")?,
            "SetComp" => self.comprehension(ComprehensionKind::Set, "elt")?,
            "DictComp" => self.comprehension(ComprehensionKind::Dict, "key")?,
            "GeneratorExp" => self.comprehension(ComprehensionKind::Generator, "elt")?,
            "Await" => ExprKind::Await(self.boxed("value")?),
            "Yield" => ExprKind::Yield(self.optional_box("value")?),
            "YieldFrom" => ExprKind::YieldFrom(self.boxed("value")?),
            "Compare" => self.comparison()?,
            "Call" => ExprKind::Call {
                function: self.boxed("func")?,
                arguments: self.values("args")?,
                keywords: self.keywords()?,
            },
            "FormattedValue" => ExprKind::FormattedValue(self.replacement_field()?),
            "Interpolation" => ExprKind::Interpolation {
                field: self.replacement_field()?,
                source: self
                    .optional_field("str")?
                    .map_or(Ok(Text::new()), |source| text(&source))?,
            },
            "JoinedStr" => ExprKind::JoinedStr(self.values("values")?),
            "TemplateStr" => ExprKind::TemplateStr(self.values("values")?),
            "Constant" => {
                literal(&self.field("value")?, self.optional_field("kind")?.is_some(), span)?
            }
            "Attribute" => {
                ExprKind::Attribute { value: self.boxed("value")?, name: self.name("attr")? }
            }
            "Subscript" => {
                ExprKind::Subscript { value: self.boxed("value")?, index: self.boxed("slice")? }
            }
            "Starred" => ExprKind::Starred(Box::new(self.expression("value", context)?)),
            "Name" => match self.name("id")? {
                name if matches!(&*name, "None" | "True" | "False") => {
                    return invalid(format!("identifier field can't represent '{name}' constant"));
                }
                name => ExprKind::Name(name),
            },
            "List" => ExprKind::List(self.expressions("elts", context)?),
            "Tuple" => ExprKind::Tuple(self.expressions("elts", context)?),
            "Slice" => ExprKind::Slice {
                lower: self.optional_box("lower")?,
                upper: self.optional_box("upper")?,
                step: self.optional_box("step")?,
            },
            _ => return self.misplaced(),
        };
        Ok(Expr { kind, span })
    }

    fn check_context(&self, wanted: Context) -> PyResult<()> {
        if !matches!(&*self.kind, "Attribute" | "Subscript" | "Starred" | "Name" | "List" | "Tuple")
        {
            return match wanted {
                Load => Ok(()),
                _ => {
                    invalid(format!("expression which can't be assigned to in {wanted:?} context"))
                }
            };
        }
        match self.child("ctx", "expr_context")?.choice(&[
            ("Load", Load),
            ("Store", Store),
            ("Del", Del),
        ])? {
            found if found == wanted => Ok(()),
            found => invalid(format!(
                "expression must have {wanted:?} context but has {found:?} instead"
            )),
        }
    }

    pub fn operator(&self) -> PyResult<BinaryOp> {
        use BinaryOp::*;
        let all = [
            Add, Sub, Mult, MatMult, Div, Mod, Pow, LShift, RShift, BitOr, BitXor, BitAnd, FloorDiv,
        ];
        self.child("op", "operator")?.namesake(&all)
    }

    fn unary_operator(&self) -> PyResult<UnaryOp> {
        use UnaryOp::*;
        let choices = [("Invert", Invert), ("Not", Not), ("UAdd", Plus), ("USub", Minus)];
        self.child("op", "unaryop")?.choice(&choices)
    }

    /// The choice that has the name of this node's class.
    fn namesake<T: Copy + std::fmt::Debug>(&self, choices: &[T]) -> PyResult<T> {
        let found = choices.iter().find(|choice| format!("{choice:?}") == self.kind);
        found.map_or_else(|| self.misplaced(), |choice| Ok(*choice))
    }

    fn comparison(&self) -> PyResult<ExprKind> {
        use CompareOp::*;
        let all = [Eq, NotEq, Lt, LtE, Gt, GtE, Is, IsNot, In, NotIn];
        let operators = self.children("ops", "cmpop", |node| node.namesake(&all))?;
        let operands = self.values("comparators")?;
        if operands.is_empty() {
            return invalid("Compare with no comparators");
        } else if operands.len() != operators.len() {
            return invalid("Compare has a different number of comparators and operands");
        }
        let comparisons = operators.into_iter().zip(operands).collect();
        Ok(ExprKind::Compare { left: self.boxed("left")?, comparisons })
    }

    fn dict(&self) -> PyResult<ExprKind> {
        let (keys, values) = (self.optional_values("keys")?, self.values("values")?);
        if keys.len() != values.len() {
            return invalid("Dict doesn't have the same number of keys as values");
        }
        let items = keys.into_iter().zip(values).map(|(key, value)| DictItem { key, value });
        Ok(ExprKind::Dict(items.collect()))
    }

    fn comprehension(&self, kind: ComprehensionKind, element: &str) -> PyResult<ExprKind> {
        let clauses = self.children("generators", "comprehension", |node| {
            Ok(ForClause {
                is_async: node.flag("is_async")?,
                target: node.expression("target", Store)?,
                iter: node.value("iter")?,
                conditions: node.values("ifs")?,
            })
        })?;
        if clauses.is_empty() {
            return invalid("comprehension with no generators");
        }
        let value =
            if kind == ComprehensionKind::Dict { self.optional_value("value")? } else { None };
        let element = self.value(element)?;
        Ok(ExprKind::Comprehension(Box::new(Comprehension { kind, element, value, clauses })))
    }

    pub fn keywords(&self) -> PyResult<Vec<Keyword>> {
        self.children("keywords", "keyword", |node| {
            Ok(Keyword {
                name: node.optional_name("arg")?,
                value: node.value("value")?,
                span: node.span()?,
            })
        })
    }

    fn replacement_field(&self) -> PyResult<Box<Field>> {
        let letter = self.number("conversion")?.filter(|&letter| letter != -1);
        let all = [Conversion::Str, Conversion::Repr, Conversion::Ascii];
        let conversion = all.into_iter().find(|&each| Some(each as i32) == letter);
        if let (Some(letter), None) = (letter, conversion) {
            return invalid(format!("Unrecognized conversion character {letter}"));
        }
        let (value, format_spec) = (self.value("value")?, self.optional_value("format_spec")?);
        Ok(Box::new(Field { value, conversion, format_spec }))
    }
}

/// A `Constant` may hold values that have no literal. They become what would be folded into them.
fn literal(value: &Bound<'_, PyAny>, u_prefix: bool, span: Span) -> PyResult<ExprKind> {
    super::node::descend()?;
    if let Ok(items) = value.cast_exact::<PyTuple>() {
        let items = items.iter().map(|item| Ok(Expr { kind: literal(&item, false, span)?, span }));
        return items.collect::<PyResult<_>>().map(ExprKind::Tuple);
    }
    if let Ok(number) = value.cast_exact::<PyComplex>()
        && number.real().to_bits() != 0
    {
        let part = |constant| Box::new(Expr { kind: ExprKind::Constant(constant), span });
        let (left, right) = (Constant::Float(number.real()), Constant::Imaginary(-number.imag()));
        return Ok(ExprKind::BinOp { left: part(left), op: BinaryOp::Sub, right: part(right) });
    }
    constant(value, u_prefix).map(ExprKind::Constant)
}

pub fn constant(value: &Bound<'_, PyAny>, u_prefix: bool) -> PyResult<Constant> {
    Ok(if value.is_none() {
        Constant::None
    } else if value.is(value.py().Ellipsis()) {
        Constant::Ellipsis
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        Constant::Bool(truth.is_true())
    } else if value.is_exact_instance_of::<PyInt>() {
        value.extract().map(Constant::Int).or_else(|_| large_integer(value))?
    } else if let Ok(number) = value.cast_exact::<PyFloat>() {
        Constant::Float(number.value())
    } else if let Ok(number) = value.cast_exact::<PyComplex>() {
        Constant::Imaginary(number.imag())
    } else if value.is_exact_instance_of::<PyString>() {
        Constant::Str { value: text(value)?, u_prefix }
    } else if let Ok(data) = value.cast_exact::<PyBytes>() {
        memory::expect(data.as_bytes().len());
        Constant::Bytes(data.as_bytes().to_vec())
    } else if value.is_exact_instance_of::<PyFrozenSet>() {
        return Err(
            raise!(NotImplementedError, "funcvm cannot compile a frozenset in a Constant").into()
        );
    } else {
        let found = value.get_type().name()?;
        return Err(raise!(TypeError, "got an invalid type in Constant: {found}").into());
    })
}

fn large_integer(value: &Bound<'_, PyAny>) -> PyResult<Constant> {
    let digits = Object::from_bound(value).call_method(name!("__format__"), &[name!("x")])?;
    let digits = digits.expect::<Str>()?.to_str()?;
    memory::expect(4 * digits.len());
    Ok(Constant::BigInt(BigInt::parse_bytes(digits.as_bytes(), 16).unwrap_or_default()))
}

fn text(value: &Bound<'_, PyAny>) -> PyResult<Text> {
    let arguments: [&Object; _] = [name!("utf-32-le"), name!("surrogatepass")];
    let wide =
        Object::from_bound(value).call_method(name!("encode"), &arguments)?.to_bound(value.py());
    memory::expect(2 * wide.len()?);
    let (points, _) = wide.cast::<PyBytes>()?.as_bytes().as_chunks();
    Ok(points.iter().copied().map(u32::from_le_bytes).collect())
}
