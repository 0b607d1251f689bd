//! Calls, with the short cuts for methods and for `super()`.

use rustc_hash::FxHashMap;

use super::containers::Container;
use super::emit::{MOST_STACKED, from_attribute_name, name_tuple};
use super::expressions::is_starred;
use super::{Compiler, Outcome, refuse};
use crate::bytecode::Opcode::*;
use crate::scope::{Binding, CLASS, Uses};
use crate::syntax::{Expr, ExprKind, Keyword, Name, Span};

impl Compiler<'_> {
    pub(super) fn call(
        &mut self,
        function: &Expr,
        arguments: &[Expr],
        keywords: &[Keyword],
        span: Span,
    ) -> Outcome {
        let stacked = arguments.len() + keywords.len() + usize::from(!keywords.is_empty());
        if let ExprKind::Attribute { value: owner, name } = &function.kind
            && stacked < MOST_STACKED
            && !unpacks(arguments.iter(), keywords)
            && !self.is_imported(owner)
        {
            check_keywords(keywords)?;
            self.attribute(owner, name, true, function.span)?;
            self.at_position(from_attribute_name(span, function.span, name));
            return self.call_from_stack(0, arguments.iter(), keywords);
        }
        if let ([argument], []) = (arguments, keywords)
            && let Some(builtin) = self.consumer(function, argument)
        {
            return self.consume(builtin, [function, argument], span);
        }
        self.check_callable(function);
        self.at(function.span);
        self.op(PushNull);
        self.expression(function)?;
        self.at(span);
        self.call_with(0, arguments.iter(), keywords)
    }

    /// Whether this is probably a module, whose attributes are not methods.
    fn is_imported(&self, owner: &Expr) -> bool {
        let ExprKind::Name(name) = &owner.kind else { return false };
        self.scopes.module().uses(name).contains(Uses::IMPORTED)
    }

    /// Calls what lies above NULL on the stack, with `pushed` arguments there already.
    pub(super) fn call_with<'e>(
        &mut self,
        pushed: usize,
        arguments: impl Iterator<Item = &'e Expr> + Clone,
        keywords: &[Keyword],
    ) -> Outcome {
        check_keywords(keywords)?;
        let count = arguments.clone().count();
        if count + 2 * keywords.len() <= MOST_STACKED && !unpacks(arguments.clone(), keywords) {
            return self.call_from_stack(pushed, arguments, keywords);
        }
        match arguments.clone().next().map(|first| &first.kind) {
            Some(ExprKind::Starred(iterable)) if pushed + count == 1 => {
                self.expression(iterable)?
            }
            _ => self.container(Container::Tuple, pushed, arguments)?,
        }
        if !keywords.is_empty() {
            self.keyword_dict(keywords)?;
        }
        self.emit(CallFunctionEx, !keywords.is_empty());
        Ok(())
    }

    fn call_from_stack<'e>(
        &mut self,
        pushed: usize,
        arguments: impl Iterator<Item = &'e Expr> + Clone,
        keywords: &[Keyword],
    ) -> Outcome {
        let count = pushed + arguments.clone().count() + keywords.len();
        self.expressions(arguments)?;
        self.expressions(keywords.iter().map(|keyword| &keyword.value))?;
        if !keywords.is_empty() {
            let names = name_tuple(keywords.iter().filter_map(|keyword| keyword.name.as_ref()));
            let index = self.unit.assembler.add_constant(names);
            self.emit(KwNames, index);
        }
        self.counted(Call, count);
        Ok(())
    }

    /// Generates `super().name` with no `super` object, and tells whether it was of that form.
    pub(super) fn super_attribute(
        &mut self,
        owner: &Expr,
        name: &Name,
        is_method: bool,
        span: Span,
    ) -> Outcome<bool> {
        let ExprKind::Call { function, arguments, keywords } = &owner.kind else {
            return Ok(false);
        };
        let is_builtin_super = matches!(&function.kind, ExprKind::Name(name) if &**name == "super")
            && self.unit.binding("super") == Some(Binding::ImplicitGlobal)
            && self.scopes.module().binding("super").is_none();
        let knows_arguments = match arguments.len() {
            0 => {
                self.unit.code.argument_count > 0 && self.unit.binding(CLASS) == Some(Binding::Free)
            }
            count => count == 2 && !arguments.iter().any(is_starred),
        };
        if !(is_builtin_super && knows_arguments && keywords.is_empty() && &**name != CLASS) {
            return Ok(false);
        }
        self.expression(function)?;
        self.at(owner.span);
        if arguments.is_empty() {
            self.load_variable(&CLASS.into());
            self.load_variable(&self.unit.scope.parameters[0]);
        }
        self.expressions(arguments)?;
        match self.version.blames_whole_super_attributes() {
            true => self.at(span),
            false => self.at_position(from_attribute_name(span, span, name)),
        }
        let index = self.name_index(name);
        let flags = u32::from(!arguments.is_empty()) << 1 | u32::from(is_method);
        self.emit(LoadSuperAttr, index << 2 | flags);
        self.at_position(from_attribute_name(span, span, name));
        self.op(Nop);
        Ok(true)
    }
}

fn unpacks<'e>(mut arguments: impl Iterator<Item = &'e Expr>, keywords: &[Keyword]) -> bool {
    arguments.any(is_starred) || keywords.iter().any(|keyword| keyword.name.is_none())
}

fn check_keywords(keywords: &[Keyword]) -> Outcome {
    if keywords.len() < 2 {
        return Ok(());
    }
    let named = keywords.iter().filter_map(|keyword| Some((keyword.name.as_ref()?, keyword.span)));
    match first_repeated(named) {
        Some((name, span)) => refuse(format!("keyword argument repeated: {name}"), span),
        None => Ok(()),
    }
}

/// Of the names that are repeated, the one that is written first, with its second span.
pub(super) fn first_repeated<'n>(
    names: impl Iterator<Item = (&'n Name, Span)>,
) -> Option<(&'n Name, Span)> {
    let mut first_indices = FxHashMap::default();
    let repeats = names.enumerate().filter_map(|(index, (name, span))| {
        let first = *first_indices.entry(name).or_insert(index);
        (first < index).then_some((first, (name, span)))
    });
    repeats.min_by_key(|&(first, _)| first).map(|(_, repeat)| repeat)
}
