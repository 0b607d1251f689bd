//! Statements and definitions.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use super::expressions::Context::{Del, Store};
use super::node::{Node, identifier, invalid};
use crate::syntax::*;

impl Node<'_> {
    pub fn statements(&self, field: &str) -> PyResult<Vec<Stmt>> {
        self.children(field, "stmt", |node| {
            Ok(Stmt { span: node.span()?, kind: node.statement()? })
        })
    }

    pub fn body(&self) -> PyResult<Vec<Stmt>> {
        self.filled("body", self.statements("body")?)
    }

    fn statement(&self) -> PyResult<StmtKind> {
        let is_async = self.kind.starts_with("Async");
        let target = || self.expression("target", Store).map(Box::new);
        let targets = |context| self.filled("targets", self.expressions("targets", context)?);
        let names = || self.filled("names", self.items("names", identifier)?);
        let orelse = || self.statements("orelse");
        Ok(match &*self.kind {
            "FunctionDef" | "AsyncFunctionDef" => StmtKind::FunctionDef(Box::new(FunctionDef {
                is_async,
                name: self.name("name")?,
                body: self.body()?,
                type_params: self.type_parameters()?,
                parameters: self.parameters()?,
                returns: self.optional_value("returns")?,
                decorators: self.values("decorator_list")?,
            })),
            "ClassDef" => StmtKind::ClassDef(Box::new(ClassDef {
                name: self.name("name")?,
                body: self.body()?,
                type_params: self.type_parameters()?,
                bases: self.values("bases")?,
                keywords: self.keywords()?,
                decorators: self.values("decorator_list")?,
            })),
            "Return" => StmtKind::Return(self.optional_box("value")?),
            "Delete" => StmtKind::Delete(targets(Del)?),
            "Assign" => StmtKind::Assign { targets: targets(Store)?, value: self.boxed("value")? },
            "TypeAlias" => self.type_alias()?,
            "AugAssign" => StmtKind::AugAssign {
                target: self.single_target()?,
                op: self.operator()?,
                value: self.boxed("value")?,
            },
            "AnnAssign" => self.annotated_assignment()?,
            "For" | "AsyncFor" => StmtKind::For {
                is_async,
                target: target()?,
                iter: self.boxed("iter")?,
                body: self.body()?,
                orelse: orelse()?,
            },
            "While" => {
                StmtKind::While { test: self.boxed("test")?, body: self.body()?, orelse: orelse()? }
            }
            "If" => {
                StmtKind::If { test: self.boxed("test")?, body: self.body()?, orelse: orelse()? }
            }
            "With" | "AsyncWith" => StmtKind::With {
                is_async,
                items: self
                    .filled("items", self.children("items", "withitem", Self::with_item)?)?,
                body: self.body()?,
            },
            "Match" => StmtKind::Match {
                subject: self.boxed("subject")?,
                cases: self.filled("cases", self.children("cases", "match_case", Self::case)?)?,
            },
            "Raise" => match (self.optional_box("exc")?, self.optional_box("cause")?) {
                (None, Some(_)) => return invalid("Raise with cause but no exception"),
                (exception, cause) => StmtKind::Raise { exception, cause },
            },
            "Try" | "TryStar" => StmtKind::Try(Box::new(self.try_statement()?)),
            "Assert" => {
                StmtKind::Assert { test: self.boxed("test")?, message: self.optional_box("msg")? }
            }
            "Import" => StmtKind::Import { names: self.aliases()?, is_lazy: self.flag("is_lazy")? },
            "ImportFrom" => StmtKind::ImportFrom {
                module: self.optional_name("module")?,
                level: u32::try_from(self.number("level")?.unwrap_or(0))
                    .or_else(|_| invalid("Negative ImportFrom level"))?,
                names: self.aliases()?,
                is_lazy: self.flag("is_lazy")?,
            },
            "Global" => StmtKind::Global(names()?),
            "Nonlocal" => StmtKind::Nonlocal(names()?),
            "Expr" => StmtKind::Expr(self.boxed("value")?),
            "Pass" => StmtKind::Pass,
            "Break" => StmtKind::Break,
            "Continue" => StmtKind::Continue,
            _ => return self.misplaced(),
        })
    }

    fn single_target(&self) -> PyResult<Box<Expr>> {
        let target = self.expression("target", Store)?;
        match target.kind {
            ExprKind::Name(_) | ExprKind::Attribute { .. } | ExprKind::Subscript { .. } => {
                Ok(Box::new(target))
            }
            _ => invalid(format!("{} target must be a Name, Attribute or Subscript", self.kind)),
        }
    }

    fn annotated_assignment(&self) -> PyResult<StmtKind> {
        let (target, simple) = (self.single_target()?, self.flag("simple")?);
        if simple && !matches!(target.kind, ExprKind::Name(_)) {
            return Err(PyTypeError::new_err("AnnAssign with simple non-Name target"));
        }
        let (annotation, value) = (self.boxed("annotation")?, self.optional_box("value")?);
        Ok(StmtKind::AnnAssign { target, annotation, value, simple })
    }

    fn type_alias(&self) -> PyResult<StmtKind> {
        let target = self.expression("name", Store)?;
        let ExprKind::Name(name) = &target.kind else {
            return Err(PyTypeError::new_err("TypeAlias with non-Name name"));
        };
        let (type_params, value) = (self.type_parameters()?, self.boxed("value")?);
        Ok(StmtKind::TypeAlias { name: name.clone(), name_span: target.span, type_params, value })
    }

    fn with_item(&self) -> PyResult<WithItem> {
        let target = self.optional_child("optional_vars", "expr")?;
        Ok(WithItem {
            context: self.value("context_expr")?,
            target: target.map(|target| target.as_expression(Store)).transpose()?,
        })
    }

    fn try_statement(&self) -> PyResult<Try> {
        let statement = Try {
            is_star: self.kind == "TryStar",
            body: self.body()?,
            handlers: self.children("handlers", "excepthandler", |node| {
                let (class, name) = (node.optional_value("type")?, node.optional_name("name")?);
                Ok(ExceptHandler { span: node.span()?, class, name, body: node.body()? })
            })?,
            orelse: self.statements("orelse")?,
            finalbody: self.statements("finalbody")?,
        };
        match statement.handlers.is_empty() {
            true if statement.finalbody.is_empty() => {
                invalid(format!("{} has neither except handlers nor finalbody", self.kind))
            }
            true if !statement.orelse.is_empty() => {
                invalid(format!("{} has orelse but no except handlers", self.kind))
            }
            _ => Ok(statement),
        }
    }

    fn aliases(&self) -> PyResult<Vec<Alias>> {
        let read = |node: &Self| {
            let (name, asname) = (node.name("name")?, node.optional_name("asname")?);
            Ok(Alias { name, asname, span: node.span()? })
        };
        self.filled("names", self.children("names", "alias", read)?)
    }

    fn type_parameters(&self) -> PyResult<Vec<TypeParam>> {
        use TypeParamKind::*;
        self.children("type_params", "type_param", |node| {
            Ok(TypeParam {
                kind: node.choice(&[
                    ("TypeVar", TypeVar),
                    ("TypeVarTuple", TypeVarTuple),
                    ("ParamSpec", ParamSpec),
                ])?,
                name: node.name("name")?,
                bound: node.optional_box("bound")?,
                default: node.optional_box("default_value")?,
                span: node.span()?,
            })
        })
    }

    pub fn parameters(&self) -> PyResult<Parameters> {
        let node = self.child("args", "arguments")?;
        let list = |field| node.children(field, "arg", Self::parameter);
        let starred =
            |field| node.optional_child(field, "arg")?.as_ref().map(Self::parameter).transpose();
        let mut parameters = Parameters {
            positional_only: list("posonlyargs")?,
            positional: list("args")?,
            var_positional: starred("vararg")?,
            keyword_only: list("kwonlyargs")?,
            var_keyword: starred("kwarg")?,
        };
        let mut positional =
            parameters.positional_only.iter_mut().chain(&mut parameters.positional);
        for default in node.values("defaults")?.into_iter().rev() {
            let Some(parameter) = positional.next_back() else {
                return invalid("more positional defaults than args on arguments");
            };
            parameter.default = Some(Box::new(default));
        }
        let defaults = node.optional_values("kw_defaults")?;
        if defaults.len() != parameters.keyword_only.len() {
            return invalid("length of kwonlyargs is not the same as kw_defaults on arguments");
        }
        for (parameter, default) in parameters.keyword_only.iter_mut().zip(defaults) {
            parameter.default = default.map(Box::new);
        }
        Ok(parameters)
    }

    fn parameter(&self) -> PyResult<Parameter> {
        let (name, annotation) = (self.name("arg")?, self.optional_box("annotation")?);
        Ok(Parameter { name, annotation, default: None, span: self.span()? })
    }
}
