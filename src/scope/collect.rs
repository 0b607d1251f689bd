//! The state of the pass that records how each scope uses each name.

use std::mem;

use rustc_hash::FxHashMap;

use super::table::{NodeKey, ScopeId};
use super::{CLASS_DICT, FORMAT, Options, Scope, ScopeKind, Scopes, Uses};
use crate::syntax::{Module, Name, Span, SyntaxError};

pub(super) type Outcome = Result<(), SyntaxError>;

/// The constructs of its scope that the pass is inside.
#[derive(Clone, Copy, Default)]
pub(super) struct Surroundings {
    pub in_compound_statement: bool,
    pub in_try: bool,
    pub in_comprehension_target: bool,
    /// The only one of these that inner scopes inherit.
    pub in_comprehension_iterable: bool,
    /// In the annotation of a function's local variable.
    pub in_unevaluated_annotation: bool,
}

pub(super) struct Collector {
    pub options: Options,
    pub scopes: Scopes,
    pub current: ScopeId,
    /// The scopes around the current one, outermost first.
    pub enclosing: Vec<ScopeId>,
    pub surroundings: Surroundings,
}

pub(super) fn collect(module: &Module, options: Options) -> Result<Scopes, SyntaxError> {
    let all = vec![Scope::new(ScopeKind::Module, None)];
    let mut collector = Collector {
        options,
        scopes: Scopes { all, by_node: FxHashMap::default(), late_errors: FxHashMap::default() },
        current: Scopes::MODULE,
        enclosing: Vec::new(),
        surroundings: Surroundings::default(),
    };
    match module {
        Module::Exec(body) | Module::Single(body) => collector.statements(body)?,
        Module::Eval(value) => collector.expression(value)?,
    }
    Ok(collector.scopes)
}

impl Collector {
    pub fn scope(&mut self) -> &mut Scope {
        &mut self.scopes.all[self.current]
    }

    pub fn kind(&self) -> ScopeKind {
        self.scopes.all[self.current].kind
    }

    /// Makes a scope inside the current one.
    pub fn new_scope(&mut self, kind: ScopeKind) -> ScopeId {
        let id = self.scopes.all.len();
        let mut scope = Scope::new(kind, Some(self.scope()));
        let is_lazy = kind.serves_types() && kind != ScopeKind::TypeParameters;
        if is_lazy && self.options.version.defers_annotations() {
            scope.parameters.push(FORMAT.into());
            scope.symbols.entry(FORMAT.into()).or_default().uses = Uses::PARAMETER;
        }
        // Annotations that become text capture no variables, so resolution never sees them.
        if !(kind == ScopeKind::Annotations && self.options.annotations_are_text) {
            self.scope().children.push(id);
        }
        if kind.serves_types() {
            scope.sees_class = self.kind() == ScopeKind::Class || self.scope().sees_class;
        }
        if scope.sees_class {
            scope.symbols.entry(CLASS_DICT.into()).or_default().uses = Uses::READ;
        }
        self.scopes.all.push(scope);
        id
    }

    /// Visits the contents of a new scope that belongs to a node.
    pub fn in_new_scope(
        &mut self,
        kind: ScopeKind,
        node: NodeKey,
        visit: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let id = self.new_scope(kind);
        self.scopes.by_node.insert(node, id);
        self.in_scope(id, visit)
    }

    pub fn in_scope(&mut self, id: ScopeId, visit: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let outer = mem::replace(&mut self.current, id);
        self.enclosing.push(outer);
        let in_comprehension_iterable = self.surroundings.in_comprehension_iterable;
        self.at(Surroundings { in_comprehension_iterable, ..Surroundings::default() }, visit)?;
        self.enclosing.pop();
        self.current = outer;
        Ok(())
    }

    pub fn at(
        &mut self,
        surroundings: Surroundings,
        visit: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let outer = mem::replace(&mut self.surroundings, surroundings);
        visit(self)?;
        self.surroundings = outer;
        Ok(())
    }

    /// Records a use of a name in the current scope.
    pub fn record(&mut self, name: &Name, uses: Uses, span: Span) -> Outcome {
        let refuse = |message| Err(SyntaxError::new(message, span));
        let scope = &mut self.scopes.all[self.current];
        let mangled = scope.mangle(name);
        let known = &mut scope.symbols.entry(mangled.clone()).or_default().uses;
        let repeated = *known & uses;
        if repeated.contains(Uses::PARAMETER) {
            let word = self.options.version.word_for_parameter();
            return refuse(format!("duplicate {word} '{name}' in function definition"));
        }
        if repeated.contains(Uses::TYPE_PARAMETER) {
            return refuse(format!("duplicate type parameter '{name}'"));
        }
        *known |= uses;
        if self.surroundings.in_comprehension_target {
            if known.intersects(Uses::DECLARED) {
                return refuse(format!(
                    "comprehension inner loop cannot rebind assignment expression target '{name}'"
                ));
            }
            *known |= Uses::ITERATED;
        }
        if uses.intersects(Uses::DECLARED) {
            scope.declarations.entry(mangled.clone()).or_insert(span);
        }
        if uses.contains(Uses::PARAMETER) {
            scope.parameters.push(mangled);
        } else if uses.contains(Uses::DECLARED_GLOBAL) {
            self.scopes.all[Scopes::MODULE].symbols.entry(mangled).or_default().uses |= uses;
        }
        Ok(())
    }

    /// Records that the source gives a name a value.
    pub fn assign(&mut self, name: &Name, span: Span) -> Outcome {
        self.check_not_debug(name, "assign to", span)?;
        self.record(name, Uses::ASSIGNED, span)
    }

    pub fn check_not_debug(&mut self, name: &str, verb: &str, span: Span) -> Outcome {
        if name == "__debug__" {
            return self.refuse_context(format!("cannot {verb} __debug__"), span);
        }
        Ok(())
    }

    /// The span of an error that newer hosts pin on a part, and older ones on the whole.
    pub fn part_or_whole(&self, part: Span, whole: Span) -> Span {
        if self.options.version.checks_context_early() { part } else { whole }
    }

    /// Refuses a construct that is out of place, at the stage where the host does.
    pub fn refuse_context(&mut self, message: impl Into<String>, span: Span) -> Outcome {
        self.refuse_node(span, SyntaxError::new(message, span))
    }

    pub fn refuse_node(&mut self, node: Span, error: SyntaxError) -> Outcome {
        if self.options.version.checks_context_early() {
            return Err(error);
        }
        self.scopes.late_errors.entry(node).or_insert(error);
        Ok(())
    }

    /// Notes that the current scope suspends, and tells whether it is one that is declared to.
    pub fn suspends(&mut self) -> bool {
        let kind = self.kind();
        let is_declared = match kind {
            ScopeKind::Module => self.options.allow_top_level_await,
            _ => matches!(kind, ScopeKind::AsyncFunction | ScopeKind::Comprehension(_)),
        };
        self.scope().is_coroutine |= is_declared || kind.is_function_like();
        is_declared
    }
}
