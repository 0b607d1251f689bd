//! Annotations, which are evaluated at once, kept as text, or deferred to an `__annotate__`.

use std::mem;

use super::unit::Slots;
use super::{Compiler, Outcome};
use crate::bytecode::Opcode::*;
use crate::bytecode::flags::make_function;
use crate::bytecode::{CodeData, CommonConstant, Comparison, Constant, Label};
use crate::scope::{CONDITIONAL_ANNOTATIONS, FORMAT, Role, Scope, ScopeKind};
use crate::syntax::{Expr, ExprKind, FunctionDef, Name, Span, unparse, with_stack};

/// An annotated name in a module or class, which waits for the block's `__annotate__`.
pub(super) struct Deferred<'a> {
    name: &'a Name,
    annotation: &'a Expr,
    statement: Span,
    /// If the statement might not run, the number that it adds to a set when it does.
    condition: Option<usize>,
}

impl<'a> Compiler<'a> {
    pub(super) fn defers_variable_annotations(&self) -> bool {
        self.version.defers_annotations() && !self.annotations_are_text
    }

    /// Pushes a function's annotations or its `__annotate__`, and returns the flag for that.
    pub(super) fn function_annotations(
        &mut self,
        function: &FunctionDef,
        span: Span,
    ) -> Outcome<u32> {
        let parameters = &function.parameters;
        let returns = Name::from("return");
        let mut positional = [&parameters.positional_only, &parameters.positional];
        if self.version.annotates_positional_only_second() {
            positional.reverse();
        }
        let annotations: Vec<(&Name, &Expr)> = (positional.into_iter().flatten())
            .chain(&parameters.var_positional)
            .chain(&parameters.keyword_only)
            .chain(&parameters.var_keyword)
            .filter_map(|parameter| Some((&parameter.name, parameter.annotation.as_deref()?)))
            .chain(function.returns.iter().map(|annotation| (&returns, annotation)))
            .collect();
        let push_pairs = |this: &mut Self| {
            annotations.iter().try_for_each(|(name, annotation)| {
                this.load_mangled(name);
                this.annotation(annotation)
            })
        };
        if annotations.is_empty() {
            return Ok(0);
        }
        if !self.version.defers_annotations() {
            push_pairs(self)?;
            self.counted(BuildTuple, 2 * annotations.len());
            return Ok(make_function::ANNOTATIONS);
        }
        let mut code =
            self.annotate(self.scopes.of(function, Role::Annotations), span, |this| {
                push_pairs(this)?;
                this.counted(BuildMap, annotations.len());
                Ok(())
            })?;
        let is_top_level_generic = self.unit.scope.kind.serves_types() && self.enclosing.len() == 1;
        if self.version.qualifies_annotate_functions() && !is_top_level_generic {
            let start = code.qualname.len() - code.name.len();
            code.qualname.insert_str(start, &format!("{}.", function.name));
        }
        self.make_function(code, 0);
        Ok(make_function::ANNOTATE)
    }

    fn load_mangled(&mut self, name: &Name) {
        self.load(Constant::string(&self.unit.scope.mangle(name)));
    }

    fn annotation(&mut self, annotation: &Expr) -> Outcome {
        if !self.annotations_are_text {
            return self.type_expression(annotation);
        }
        let text = Constant::Str(unparse(annotation, self.version).into_bytes());
        self.visiting(self.unit.assembler.position(), |this| {
            this.at_operand(annotation.span);
            this.load(text);
        });
        Ok(())
    }

    /// An expression in which `*Ts` stands for the one item that `Ts` yields.
    pub(super) fn type_expression(&mut self, value: &Expr) -> Outcome {
        let ExprKind::Starred(iterable) = &value.kind else { return self.expression(value) };
        self.expression(iterable)?;
        self.counted(UnpackSequence, 1);
        Ok(())
    }

    /// The code of an `__annotate__` function that returns the dict that `build` pushes.
    fn annotate(
        &mut self,
        scope: &'a Scope,
        span: Span,
        build: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome<CodeData> {
        let mut code = self.nested_code(scope, "__annotate__", span.line, |this| {
            this.at(span);
            this.accept_format();
            build(this)?;
            this.op(ReturnValue);
            Ok(())
        })?;
        // Until now the parameter's name was one that no annotation could mention.
        code.variables[0].name = "format".into();
        Ok(code)
    }

    /// Opens a function that is given a format, and serves only those that ask for plain values.
    pub(super) fn accept_format(&mut self) {
        const VALUE_WITH_FAKE_GLOBALS: usize = 2;
        self.unit.code.argument_count = 1;
        self.unit.code.positional_only_count = 1;
        let accepted = self.label();
        self.slotted(LoadFast, Slots::Local, FORMAT.into());
        self.load_number(VALUE_WITH_FAKE_GLOBALS);
        self.emit(CompareOp, Comparison::Greater);
        self.branch_on(false, accepted);
        self.emit(LoadCommonConstant, CommonConstant::NotImplementedError);
        self.counted(RaiseVarargs, 1);
        self.bind(accepted);
    }

    /// The `__annotate__` of the current module or class, if it has deferred any annotations.
    pub(super) fn annotate_namespace(&mut self, span: Span) -> Outcome<Option<CodeData>> {
        let deferred = mem::take(&mut self.unit.deferred_annotations);
        let in_class = self.unit.scope.kind == ScopeKind::Class;
        let scope = self.scopes.annotations_in(self.unit.scope).filter(|_| !deferred.is_empty());
        let build = |this: &mut Self| {
            this.counted(BuildMap, 0);
            for Deferred { name, annotation, statement, condition } in deferred {
                let skipped = this.label();
                this.at(statement);
                if let Some(number) = condition {
                    this.skip_unless_run(number, in_class, skipped);
                }
                this.expression(annotation)?;
                this.copy(2);
                this.load_mangled(name);
                this.at(span);
                this.op(StoreSubscr);
                this.bind(skipped);
            }
            Ok(())
        };
        scope.map(|scope| self.annotate(scope, span, build)).transpose()
    }

    fn skip_unless_run(&mut self, number: usize, in_class: bool, skipped: Label) {
        let set = CONDITIONAL_ANNOTATIONS.into();
        self.load_number(number);
        if in_class {
            self.slotted(LoadDeref, Slots::Free, set);
        } else {
            self.load_variable(&set);
        }
        self.emit(ContainsOp, false);
        self.branch_on(false, skipped);
    }

    pub(super) fn annotated_assignment(
        &mut self,
        target: &'a Expr,
        annotation: &'a Expr,
        value: Option<&Expr>,
        is_simple: bool,
        span: Span,
    ) -> Outcome {
        match (value, &target.kind) {
            (Some(value), _) => {
                self.expression(value)?;
                self.assign(target)?;
            }
            (None, ExprKind::Attribute { value, .. }) => self.evaluate(value)?,
            (None, ExprKind::Subscript { value, index }) => {
                self.evaluate(value)?;
                self.evaluate_index(index)?;
            }
            (None, _) => {}
        }
        self.at(span);
        match &target.kind {
            _ if self.unit.scope.kind.is_function_like() => {}
            ExprKind::Name(name) if is_simple && self.defers_variable_annotations() => {
                self.defer(name, annotation, span);
            }
            ExprKind::Name(name) if is_simple => {
                self.annotation(annotation)?;
                self.named(LoadName, &"__annotations__".into());
                self.load_mangled(name);
                self.op(StoreSubscr);
            }
            _ if self.annotations_are_text || self.version.defers_annotations() => {}
            _ => self.evaluate(annotation)?,
        }
        Ok(())
    }

    fn defer(&mut self, name: &'a Name, annotation: &'a Expr, statement: Span) {
        let unit = &mut self.unit;
        let might_not_run = unit.scope.kind == ScopeKind::Module || unit.in_compound_statement;
        let condition = might_not_run.then(|| {
            let last = unit.deferred_annotations.iter().rev().find_map(|each| each.condition);
            last.map_or(0, |number| number + 1)
        });
        unit.deferred_annotations.push(Deferred { name, annotation, statement, condition });
        if let Some(number) = condition {
            self.conditional_annotations(LoadDeref, LoadName);
            self.load_number(number);
            self.counted(SetAdd, 1);
            self.op(PopTop);
        }
    }

    /// Evaluates an expression only for its effects.
    fn evaluate(&mut self, value: &Expr) -> Outcome {
        self.expression(value)?;
        self.at(value.span);
        self.op(PopTop);
        Ok(())
    }

    fn evaluate_index(&mut self, index: &Expr) -> Outcome {
        match &index.kind {
            ExprKind::Slice { lower, upper, step } => {
                [lower, upper, step].into_iter().flatten().try_for_each(|part| self.evaluate(part))
            }
            ExprKind::Tuple(items) => {
                with_stack(|| items.iter().try_for_each(|item| self.evaluate_index(item)))
            }
            _ => self.evaluate(index),
        }
    }
}
