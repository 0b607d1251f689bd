//! The `from __future__` imports at the top of a module.

use super::{Options, Outcome, docstring, refuse};
use crate::bytecode::flags::code::{FUTURE_ANNOTATIONS, FUTURE_BARRY_AS_BDFL, FUTURES};
use crate::syntax::{Module, Span, Stmt, StmtKind, SyntaxError, Version};

pub(super) struct Futures {
    /// The bits that every code object of the module has in `co_flags`.
    pub flags: u32,
    /// The line and column of the last future statement that is in its proper place.
    last: (u32, u32),
}

impl Futures {
    pub fn of(module: &Module, options: &Options) -> Outcome<Self> {
        let mut futures = Self { flags: options.flags & FUTURES, last: (0, 0) };
        let (Module::Exec(body) | Module::Single(body)) = module else { return Ok(futures) };
        let statements = docstring::split(body).1.iter();
        for statement in statements.take_while(|each| is_future(each, options.version)) {
            let StmtKind::ImportFrom { names, is_lazy, .. } = &statement.kind else { break };
            if *is_lazy {
                return refuse("lazy from __future__ import is not allowed", statement.span);
            }
            for alias in names {
                let blames_feature = options.version.blames_future_features();
                let span = if blames_feature { alias.span } else { statement.span };
                futures.flags |= flag(&alias.name, span)?;
            }
            futures.last = (statement.span.line, statement.span.column);
        }
        Ok(futures)
    }

    /// Refuses a future statement that comes after other code.
    pub fn check_position(&self, statement: &Stmt, version: Version) -> Outcome {
        let span = statement.span;
        if is_future(statement, version) && (span.line, span.column) > self.last {
            let message = "from __future__ imports must occur at the beginning of the file";
            let error = SyntaxError::new(message, span);
            return Err(if version.checks_context_early() { error.bare() } else { error });
        }
        Ok(())
    }
}

fn is_future(statement: &Stmt, version: Version) -> bool {
    let StmtKind::ImportFrom { module: Some(module), level, .. } = &statement.kind else {
        return false;
    };
    &**module == "__future__" && (*level == 0 || !version.ignores_relative_futures())
}

fn flag(feature: &str, span: Span) -> Outcome<u32> {
    match feature {
        "annotations" => Ok(FUTURE_ANNOTATIONS),
        "barry_as_FLUFL" => Ok(FUTURE_BARRY_AS_BDFL),
        "nested_scopes" | "generators" | "division" | "absolute_import" | "with_statement"
        | "print_function" | "unicode_literals" | "generator_stop" => Ok(0),
        "braces" => refuse("not a chance", span),
        _ => refuse(format!("future feature {feature:.100} is not defined"), span),
    }
}
