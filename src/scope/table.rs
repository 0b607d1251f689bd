//! The result of name resolution: scopes, and the symbols in them.

use std::ptr;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::mangle::Mangler;
use super::{CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS};
use crate::syntax::{ComprehensionKind, Name, Span, SyntaxError};

bitflags::bitflags! {
    /// What a scope does with a name.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Uses: u16 {
        const READ = 1;
        const ASSIGNED = 1 << 1;
        const PARAMETER = 1 << 2;
        const IMPORTED = 1 << 3;
        const ANNOTATED = 1 << 4;
        const TYPE_PARAMETER = 1 << 5;
        const DECLARED_GLOBAL = 1 << 6;
        const DECLARED_NONLOCAL = 1 << 7;
        /// It appears in the target of a comprehension's `for`.
        const ITERATED = 1 << 8;
        /// Whatever it means in this class, an outer cell of that name passes through to a method.
        const PASSED_THROUGH = 1 << 9;
        /// It is a cell in a comprehension that is inlined here.
        const INLINED_CELL = 1 << 10;

        const BOUND = Self::ASSIGNED.bits() | Self::PARAMETER.bits() | Self::IMPORTED.bits();
        const DECLARED = Self::DECLARED_GLOBAL.bits() | Self::DECLARED_NONLOCAL.bits();
    }
}

/// Where a name's value is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    Local,
    /// A local that inner scopes share.
    Cell,
    /// A cell of an outer function.
    Free,
    /// Named in a `global` statement.
    ExplicitGlobal,
    /// Bound in no function around it.
    #[default]
    ImplicitGlobal,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol {
    pub uses: Uses,
    pub binding: Binding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    Module,
    Class,
    Function,
    AsyncFunction,
    Lambda,
    Comprehension(ComprehensionKind),
    /// The annotations of a function, a class or a module.
    Annotations,
    /// The hidden function that makes the type parameters of a generic definition.
    TypeParameters,
    /// A type parameter's bound, constraints or default, with the words that messages use for it.
    TypeVariable(&'static str),
    /// The value of a `type` statement.
    TypeAlias,
}

impl ScopeKind {
    /// Whether locals are slots of the frame, rather than entries of a namespace.
    pub fn is_function_like(self) -> bool {
        !matches!(self, Self::Module | Self::Class)
    }

    /// Whether the source spells this function out, unlike those that serve types.
    pub fn is_written_function(self) -> bool {
        matches!(self, Self::Function | Self::AsyncFunction | Self::Lambda | Self::Comprehension(_))
    }

    /// Whether this is a hidden function for annotations, type parameters or an alias.
    pub fn serves_types(self) -> bool {
        self.is_function_like() && !self.is_written_function()
    }
}

/// One block's names, and the facts about it that decide its code's flags and cells.
#[derive(Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    /// By mangled name, in order of first appearance.
    pub symbols: IndexMap<Name, Symbol, FxBuildHasher>,
    /// Mangled, in the order of their slots.
    pub parameters: Vec<Name>,
    /// Whether some scope around this one is like a function.
    pub is_nested: bool,
    /// Whether this is a function that stands directly in a class.
    pub is_method: bool,
    pub is_generator: bool,
    pub is_coroutine: bool,
    /// Whether this is a comprehension that runs in the frame around it.
    pub is_inlined: bool,
    /// Whether names are first sought in the namespace of the class around this scope.
    pub sees_class: bool,
    pub has_annotations: bool,
    pub has_conditional_annotations: bool,
    pub needs_class_cell: bool,
    pub needs_class_dict: bool,
    pub(super) mangler: Mangler,
    pub(super) children: Vec<ScopeId>,
    /// The scope that the annotations of this block's assignments share.
    pub(super) annotations: Option<ScopeId>,
    /// Where each name was first declared `global` or `nonlocal`.
    pub(super) declarations: FxHashMap<Name, Span>,
}

impl Scope {
    pub(super) fn new(kind: ScopeKind, parent: Option<&Scope>) -> Self {
        Self {
            kind,
            symbols: IndexMap::default(),
            parameters: Vec::new(),
            is_nested: parent.is_some_and(|up| up.is_nested || up.kind.is_function_like()),
            is_method: kind.is_written_function()
                && parent.is_some_and(|up| up.kind == ScopeKind::Class),
            is_generator: kind == ScopeKind::Comprehension(ComprehensionKind::Generator),
            is_coroutine: kind == ScopeKind::AsyncFunction,
            is_inlined: false,
            sees_class: false,
            has_annotations: false,
            has_conditional_annotations: false,
            needs_class_cell: false,
            needs_class_dict: false,
            mangler: parent.map(|up| up.mangler.clone()).unwrap_or_default(),
            children: Vec::new(),
            annotations: None,
            declarations: FxHashMap::default(),
        }
    }

    /// What `name` means here, if it is private to a class.
    pub fn mangle(&self, name: &Name) -> Name {
        self.mangler.mangle(name)
    }

    pub fn binding(&self, mangled: &str) -> Option<Binding> {
        self.symbols.get(mangled).map(|symbol| symbol.binding)
    }

    pub fn uses(&self, mangled: &str) -> Uses {
        self.symbols.get(mangled).map_or(Uses::empty(), |symbol| symbol.uses)
    }

    /// `co_cellvars`, before those that are also in `co_varnames` move to the front.
    pub fn cell_variables(&self) -> Vec<Name> {
        let mut names = self.sorted_names(Binding::Cell, Uses::INLINED_CELL);
        names.extend(self.implicit_cells().map(Name::from));
        names
    }

    /// Whether inner scopes that ask for this name get a cell that no variable here stands for.
    pub fn offers_class_cell(&self, name: &str) -> bool {
        self.implicit_cells().any(|cell| cell == name)
    }

    fn implicit_cells(&self) -> impl Iterator<Item = &'static str> {
        let cells = [
            (self.needs_class_cell, CLASS),
            (self.needs_class_dict, CLASS_DICT),
            (self.has_conditional_annotations, CONDITIONAL_ANNOTATIONS),
        ];
        cells.into_iter().filter_map(|(is_needed, name)| is_needed.then_some(name))
    }

    /// `co_freevars`.
    pub fn free_variables(&self) -> Vec<Name> {
        self.sorted_names(Binding::Free, Uses::PASSED_THROUGH)
    }

    fn sorted_names(&self, binding: Binding, or_use: Uses) -> Vec<Name> {
        let wanted = |symbol: &Symbol| symbol.binding == binding || symbol.uses.contains(or_use);
        let symbols = self.symbols.iter().filter(|(_, symbol)| wanted(symbol));
        let mut names: Vec<Name> = symbols.map(|(name, _)| name.clone()).collect();
        names.sort_unstable();
        names
    }
}

/// Which of a node's scopes is meant. A generic function with annotations has three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Body,
    Annotations,
    TypeParameters,
    /// A lazily evaluated expression: a bound, a default or the value of an alias.
    LazyValue,
}

pub(super) type ScopeId = usize;

/// A node is known by its address, so the tree must stay as it is while its scopes are in use.
pub(super) type NodeKey = (usize, Role);

pub(super) fn key<Node>(node: &Node, role: Role) -> NodeKey {
    (ptr::from_ref(node).addr(), role)
}

/// All the scopes of a module.
#[derive(Debug)]
pub struct Scopes {
    pub(super) all: Vec<Scope>,
    pub(super) by_node: FxHashMap<NodeKey, ScopeId>,
    /// Faults that the host finds only on generating the code for a node, by that node's span.
    pub(super) late_errors: FxHashMap<Span, SyntaxError>,
}

impl Scopes {
    pub(super) const MODULE: ScopeId = 0;

    pub fn module(&self) -> &Scope {
        &self.all[Self::MODULE]
    }

    /// Refuses a node that is out of place, now that code is to be generated for it.
    pub fn admit(&self, node: Span) -> Result<(), SyntaxError> {
        self.late_errors.get(&node).cloned().map_or(Ok(()), Err)
    }

    /// The scope that a node of the analyzed tree opens.
    pub fn of<Node>(&self, node: &Node, role: Role) -> &Scope {
        &self.all[self.by_node[&key(node, role)]]
    }

    /// The scope of the deferred annotations in the body of a module or class.
    pub fn annotations_in(&self, block: &Scope) -> Option<&Scope> {
        block.annotations.map(|id| &self.all[id])
    }
}
