//! One node of the host's tree, and the kinds of field that nodes have.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use crate::cpython::{Object, Str, Thread, import, name, raise};
use crate::memory;
use crate::syntax::{Name, Span};

pub struct Node<'py> {
    object: Bound<'py, PyAny>,
    /// The name of its class in `ast`, such as `Assign`. Empty if it is no node.
    pub kind: String,
    /// What the grammar expects here, such as `stmt`.
    family: &'static str,
}

pub fn invalid<T>(message: impl Into<String>) -> PyResult<T> {
    Err(raise!(ValueError, "{}", message.into()).into())
}

/// Comes before going a level down a tree, which may be of any depth and size.
pub fn descend() -> PyResult<()> {
    memory::claim_stack();
    Ok(Thread::current().check_native_stack()?)
}

impl<'py> Node<'py> {
    pub fn new(object: Bound<'py, PyAny>, family: &'static str) -> PyResult<Self> {
        descend()?;
        let mut kind = String::new();
        let classes = import(c"_ast")?.to_bound(object.py()).cast_into::<PyModule>()?.dict();
        for class in object.get_type().mro() {
            let name =
                Object::from_bound(&class).attribute(name!("__name__"))?.to_bound(class.py());
            if classes.get_item(&name)?.is_some_and(|known| known.is(&class)) {
                kind = name.extract()?;
                break;
            }
        }
        Ok(Self { object, kind, family })
    }

    /// The error for a node that is not of its family.
    pub fn misplaced<T>(&self) -> PyResult<T> {
        let (family, found) = (self.family, Object::from_bound(&self.object));
        Err(raise!(TypeError, "expected some sort of {family}, but got {found:?}").into())
    }

    fn attribute(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        let found = Object::from_bound(&self.object).optional_attribute(&*Str::new(name)?)?;
        Ok(found.map(|value| value.to_bound(self.object.py())))
    }

    pub fn field(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.attribute(name)?.ok_or_else(|| self.missing(name, &self.kind))
    }

    fn missing(&self, name: &str, owner: &str) -> PyErr {
        raise!(TypeError, "required field \"{name}\" missing from {owner}").into()
    }

    pub fn optional_field(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.attribute(name)?.filter(|value| !value.is_none()))
    }

    fn required_field(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        match self.field(name)? {
            value if value.is_none() => {
                invalid(format!("field '{name}' is required for {}", self.kind))
            }
            value => Ok(value),
        }
    }

    pub fn child(&self, name: &str, family: &'static str) -> PyResult<Self> {
        Self::new(self.required_field(name)?, family)
    }

    pub fn optional_child(&self, name: &str, family: &'static str) -> PyResult<Option<Self>> {
        self.optional_field(name)?.map(|child| Self::new(child, family)).transpose()
    }

    /// Reads each item of a list. One that is absent counts as empty.
    pub fn items<T>(
        &self,
        name: &str,
        read: impl FnMut(Bound<'py, PyAny>) -> PyResult<T>,
    ) -> PyResult<Vec<T>> {
        let Some(items) = self.attribute(name)? else { return Ok(Vec::new()) };
        let Ok(items) = items.cast::<PyList>() else {
            let (kind, found) = (&self.kind, items.get_type().name()?);
            let message = format!("{kind} field \"{name}\" must be a list, not a {found}");
            return Err(raise!(TypeError, "{message}").into());
        };
        items.iter().inspect(|_| memory::check()).map(read).collect()
    }

    pub fn children<T>(
        &self,
        name: &str,
        family: &'static str,
        mut read: impl FnMut(&Self) -> PyResult<T>,
    ) -> PyResult<Vec<T>> {
        self.items(name, |child| match (child.is_none(), family) {
            (true, "stmt") => invalid("None disallowed in statement list"),
            (true, "expr") => invalid("None disallowed in expression list"),
            _ => read(&Self::new(child, family)?),
        })
    }

    /// Refuses a list field that has nothing in it.
    pub fn filled<T>(&self, name: &str, items: Vec<T>) -> PyResult<Vec<T>> {
        if items.is_empty() { invalid(format!("empty {name} on {}", self.kind)) } else { Ok(items) }
    }

    pub fn name(&self, field: &str) -> PyResult<Name> {
        identifier(self.required_field(field)?)
    }

    pub fn optional_name(&self, field: &str) -> PyResult<Option<Name>> {
        self.optional_field(field)?.map(identifier).transpose()
    }

    pub fn number(&self, field: &str) -> PyResult<Option<i32>> {
        let read = |value: Bound<'_, PyAny>| {
            value
                .extract()
                .or_else(|_| invalid(format!("invalid integer value: {}", value.repr()?)))
        };
        self.optional_field(field)?.map(read).transpose()
    }

    pub fn flag(&self, field: &str) -> PyResult<bool> {
        Ok(self.number(field)?.is_some_and(|value| value != 0))
    }

    pub fn span(&self) -> PyResult<Span> {
        let start = |field| self.number(field)?.ok_or_else(|| self.missing(field, self.family));
        let (line, column) = (start("lineno")?, start("col_offset")?);
        let end_line = self.number("end_lineno")?.unwrap_or(line);
        let end_column = self.number("end_col_offset")?.unwrap_or(column);
        if line > end_line {
            return invalid(format!("AST node line range ({line}, {end_line}) is not valid"));
        }
        if line == end_line && column > end_column {
            return invalid(format!(
                "line {line}, column {column}-{end_column} is not a valid range"
            ));
        }
        let [line, end_line, column, end_column] =
            [line, end_line, column, end_column].map(|value| value.max(0) as u32);
        Ok(Span { line, end_line, column, end_column })
    }

    /// Reads a node that is only a choice among classes, such as an operator.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> PyResult<T> {
        let found = choices.iter().find(|(kind, _)| *kind == self.kind);
        found.map_or_else(|| self.misplaced(), |(_, choice)| Ok(*choice))
    }
}

pub fn identifier(value: Bound<'_, PyAny>) -> PyResult<Name> {
    let text = value.cast_exact::<PyString>();
    let text =
        text.map_err(|_| raise!(TypeError, "AST identifier must be of type str"))?.to_str()?;
    memory::expect(text.len());
    Ok(text.into())
}
