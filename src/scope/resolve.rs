//! Turns each scope's uses of a name into a binding, and threads free variables through scopes.

use std::mem;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::table::ScopeId;
use super::{
    Binding, CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS, Scope, ScopeKind, Scopes, Symbol, Uses,
};
use crate::syntax::{Name, SyntaxError, Version, with_stack};

type Names = IndexSet<Name, FxBuildHasher>;

/// The cells that a class offers to the scopes inside it. Its other names are hidden from them.
fn class_cells(version: Version) -> &'static [&'static str] {
    match (version.has_type_parameters(), version.defers_annotations()) {
        (_, true) => &[CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS],
        (true, _) => &[CLASS, CLASS_DICT],
        _ => &[CLASS],
    }
}

pub(super) fn resolve(scopes: &mut Scopes, version: Version) -> Result<(), SyntaxError> {
    let mut resolver = Resolver { scopes: &mut scopes.all, version, visible: FxHashMap::default() };
    resolver.scope(Scopes::MODULE, None).map(drop)
}

struct Resolver<'a> {
    scopes: &'a mut [Scope],
    version: Version,
    /// The variables of the functions around the current scope, with how they were bound.
    visible: FxHashMap<Name, Uses>,
}

impl Resolver<'_> {
    /// Resolves a scope and those inside it, and returns the names that they need from outside.
    /// `class` is the class whose names this scope sees.
    fn scope(&mut self, id: ScopeId, class: Option<ScopeId>) -> Result<Names, SyntaxError> {
        let mut needed = Names::default();
        for index in 0..self.scopes[id].symbols.len() {
            let binding = self.binding(id, index, class)?;
            let symbols = &mut self.scopes[id].symbols;
            symbols[index].binding = binding;
            if binding == Binding::Free {
                needed.insert(symbols.keys()[index].clone());
            }
        }

        let shadowed = self.offer_variables(id);
        let mut captured = with_stack(|| self.children(id, class))?;
        for (name, previous) in shadowed {
            self.set_visible(name, previous);
        }

        provide(&mut self.scopes[id], &mut captured, self.version);
        needed.extend(captured);
        Ok(needed)
    }

    fn binding(
        &self,
        id: ScopeId,
        index: usize,
        class: Option<ScopeId>,
    ) -> Result<Binding, SyntaxError> {
        let scope = &self.scopes[id];
        let (name, uses) = (&scope.symbols.keys()[index], scope.symbols[index].uses);
        if uses.contains(Uses::DECLARED_NONLOCAL) {
            let message = match self.visible.get(name) {
                _ if uses.contains(Uses::DECLARED_GLOBAL) => {
                    format!("name '{name}' is nonlocal and global")
                }
                _ if scope.kind == ScopeKind::Module => {
                    "nonlocal declaration not allowed at module level".into()
                }
                None => format!("no binding for nonlocal '{name}' found"),
                Some(outer) if outer.contains(Uses::TYPE_PARAMETER) => {
                    format!("nonlocal binding not allowed for type parameter '{name}'")
                }
                Some(_) => return Ok(Binding::Free),
            };
            return Err(SyntaxError::new(message, scope.declarations[name]));
        }
        let in_class = class.map_or(Uses::empty(), |class| self.scopes[class].uses(name));
        Ok(if uses.contains(Uses::DECLARED_GLOBAL) {
            Binding::ExplicitGlobal
        } else if uses.intersects(Uses::BOUND) {
            Binding::Local
        } else if in_class.contains(Uses::DECLARED_GLOBAL) {
            Binding::ExplicitGlobal
        } else if in_class.intersects(Uses::BOUND) && !in_class.contains(Uses::DECLARED_NONLOCAL) {
            // As in the class itself, an unset name falls back on the globals.
            Binding::ImplicitGlobal
        } else if self.visible.contains_key(name) {
            Binding::Free
        } else {
            Binding::ImplicitGlobal
        })
    }

    /// Shows a scope's variables to its children, and returns what to restore afterwards.
    fn offer_variables(&mut self, id: ScopeId) -> Vec<(Name, Option<Uses>)> {
        let scope = &self.scopes[id];
        let mut changes: Vec<(Name, Option<Uses>)> = match scope.kind {
            _ if scope.children.is_empty() => Vec::new(),
            ScopeKind::Module => Vec::new(),
            ScopeKind::Class => (class_cells(self.version).iter())
                .map(|&name| (name.into(), Some(Uses::ASSIGNED)))
                .collect(),
            _ => (scope.symbols.iter())
                .filter_map(|(name, symbol)| match symbol.binding {
                    Binding::Local => Some((name.clone(), Some(symbol.uses))),
                    _ if symbol.uses.contains(Uses::DECLARED_GLOBAL) => Some((name.clone(), None)),
                    _ => None,
                })
                .collect(),
        };
        for (name, uses) in &mut changes {
            *uses = self.set_visible(name.clone(), *uses);
        }
        changes
    }

    fn set_visible(&mut self, name: Name, uses: Option<Uses>) -> Option<Uses> {
        match uses {
            Some(uses) => self.visible.insert(name, uses),
            None => self.visible.remove(&name),
        }
    }

    /// Resolves the scopes inside one, and returns the names that they need.
    fn children(&mut self, id: ScopeId, class: Option<ScopeId>) -> Result<Names, SyntaxError> {
        let class = if self.scopes[id].kind == ScopeKind::Class { Some(id) } else { class };
        let inlines = self.version.inlines_comprehensions() && !self.scopes[id].sees_class;
        let mut captured = Names::default();
        for child in mem::take(&mut self.scopes[id].children) {
            let mut needed = self.scope(child, class.filter(|_| self.scopes[child].sees_class))?;
            let scope = &self.scopes[child];
            if inlines && matches!(scope.kind, ScopeKind::Comprehension(_)) && !scope.is_generator {
                self.inline(child, id, &mut needed);
            } else {
                self.scopes[id].children.push(child);
            }
            captured.extend(needed);
        }
        Ok(captured)
    }

    /// Merges a comprehension's names and children into the scope whose frame it will run in.
    fn inline(&mut self, comprehension: ScopeId, outer: ScopeId, needed: &mut Names) {
        let children = mem::take(&mut self.scopes[comprehension].children);
        let in_closures: FxHashSet<Name> = (children.iter())
            .flat_map(|&child| &self.scopes[child].symbols)
            .filter(|(_, symbol)| symbol.binding == Binding::Free)
            .map(|(name, _)| name.clone())
            .collect();
        let mut symbols = mem::take(&mut self.scopes[comprehension].symbols);
        let outer = &mut self.scopes[outer];
        let in_class = outer.kind == ScopeKind::Class;
        outer.children.extend(children);
        symbols.retain(|name, symbol| {
            if symbol.uses.contains(Uses::PARAMETER) {
                return true;
            }
            // A class's own body never reads the cells that it offers.
            let is_class_cell = in_class
                && symbol.binding == Binding::Free
                && class_cells(self.version).contains(&&**name);
            let is_own_variable = !in_class && outer.uses(name).intersects(Uses::BOUND);
            if (is_class_cell || is_own_variable) && !in_closures.contains(name) {
                needed.swap_remove(name);
            }
            let binding = if is_class_cell { Binding::ImplicitGlobal } else { symbol.binding };
            let merged = outer.symbols.entry(name.clone()).or_insert(Symbol { binding, ..*symbol });
            if symbol.binding == Binding::Cell || symbol.uses.contains(Uses::INLINED_CELL) {
                merged.uses |= Uses::INLINED_CELL;
            }
            !is_class_cell
        });
        self.scopes[comprehension].symbols = symbols;
        self.scopes[comprehension].is_inlined = true;
    }
}

/// Makes cells of the captured names that a scope owns, and leaves the rest to pass through it.
fn provide(scope: &mut Scope, captured: &mut Names, version: Version) {
    if scope.kind == ScopeKind::Class {
        let mut take = |name| class_cells(version).contains(&name) && captured.swap_remove(name);
        scope.needs_class_cell = take(CLASS);
        scope.needs_class_dict = take(CLASS_DICT);
        scope.has_conditional_annotations |= take(CONDITIONAL_ANNOTATIONS);
    } else if scope.kind.is_function_like() {
        for (name, symbol) in &mut scope.symbols {
            if symbol.binding == Binding::Local
                && (captured.swap_remove(name) || symbol.uses.contains(Uses::INLINED_CELL))
            {
                symbol.binding = Binding::Cell;
            }
        }
    }
    let has_namespace = scope.kind == ScopeKind::Class || scope.sees_class;
    for name in captured.iter() {
        let passing = Symbol { uses: Uses::empty(), binding: Binding::Free };
        let symbol = scope.symbols.entry(name.clone()).or_insert(passing);
        symbol.uses.set(Uses::PASSED_THROUGH, has_namespace);
    }
}
