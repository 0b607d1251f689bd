//! What is shown of an object. No Python code runs to find that out, and none of it is huge.

use super::names::{function_title, own_name};
use super::words::{atom, name_of};
use crate::cpython::{
    CellObject, Class, Dict, Fallible, Int, List, Lookup, Method, Object, Ref, Set, Str, Tuple,
    Type, host_type, name,
};
use crate::runtime::{Function, Generator};

/// How many items of a container are shown, and how many attributes.
const ITEMS: usize = 12;
const ATTRIBUTES: usize = 24;
/// An instance of a library's class is only opened if it is this small.
const LIBRARY_ATTRIBUTES: usize = 4;

/// Built-in classes whose instances are shown as the functions that they hold.
const HOLDERS: [&str; 5] = ["staticmethod", "classmethod", "property", "map", "filter"];

/// Built-in classes whose instances are shown as these attributes, which are plain fields.
const RECORDS: [(&str, &[&str]); 6] = [
    ("functools.partial", &["func", "args", "keywords"]),
    ("slice", &["start", "stop", "step"]),
    ("re.Pattern", &["pattern"]),
    ("datetime.datetime", &["year", "month", "day", "hour", "minute", "second", "tzinfo"]),
    ("datetime.time", &["hour", "minute", "second", "tzinfo"]),
    ("types.GenericAlias", &["__origin__", "__args__"]),
];

pub enum View {
    Text(String),
    Parts(Parts),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    List,
    Tuple,
    Set,
    Dict,
    Holder,
    Instance,
    Class,
    Function,
    Cell,
    Generator,
    Namespace,
}

impl Shape {
    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Tuple => "tuple",
            Self::Set => "set",
            Self::Dict => "dict",
            Self::Holder => "holder",
            Self::Instance => "instance",
            Self::Class => "class",
            Self::Function => "function",
            Self::Cell => "cell",
            Self::Generator => "generator",
            Self::Namespace => "namespace",
        }
    }
}

pub struct Parts {
    pub shape: Shape,
    pub title: String,
    pub items: Vec<(Key, Option<Ref>)>,
    /// How many items are left out.
    pub omitted: usize,
}

pub enum Key {
    None,
    Name(String),
    Object(Ref),
}

impl Parts {
    fn values(shape: Shape, title: String, all: impl Iterator<Item = Ref>, count: usize) -> Self {
        let items = all.take(ITEMS).map(|value| (Key::None, Some(value))).collect();
        Self { shape, title, items, omitted: count.saturating_sub(ITEMS) }
    }

    pub fn named(shape: Shape, title: String, all: impl Iterator<Item = (String, Ref)>) -> Self {
        let items = all.map(|(name, value)| (Key::Name(name), Some(value))).collect();
        Self { shape, title, items, omitted: 0 }
    }

    /// The names of a class or of its body, less those that the interpreter keeps there.
    pub fn members(shape: Shape, title: String, namespace: &Dict) -> Self {
        let all = namespace.entries().map(|(name, value)| (name_of(&name), value));
        let is_written = |(name, value): &(String, Ref)| {
            let is_special = name.starts_with("__") && name.ends_with("__");
            !is_special || value.exactly::<Function>().is_some() && !name.starts_with("__annotate")
        };
        let mut parts = Self::named(shape, title, all.take(ATTRIBUTES).filter(is_written));
        parts.omitted = namespace.length().saturating_sub(ATTRIBUTES);
        parts
    }
}

/// Tells the program's own classes from those of libraries.
#[derive(Default)]
pub struct Viewer {
    /// The names of the modules whose code has run.
    pub modules: Vec<String>,
}

impl Viewer {
    pub fn view(&self, object: &Object) -> Fallible<View> {
        if let Some(parts) = machinery(object)?.or_else(|| sequence_or_dict(object)) {
            return Ok(View::Parts(parts));
        }
        if let Some(text) = atom(object)? {
            return Ok(View::Text(text));
        }
        if let Some(class) = object.as_type() {
            let members = class.attribute_dict().filter(|_| self.is_own(class));
            return Ok(members.map_or_else(
                || View::Text(format!("<class {}>", class.name())),
                |members| View::Parts(Parts::members(Shape::Class, class.name(), &members)),
            ));
        }
        let parts = other_container(object)?.or_else(|| self.instance(object));
        Ok(parts.map_or_else(|| View::Text(format!("<{}>", object.type_name())), View::Parts))
    }

    fn is_own(&self, class: &Type) -> bool {
        let dict = class.is_mutable().then(|| class.attribute_dict()).flatten();
        dict.is_some_and(|dict| match dict.find(name!("__module__")) {
            Lookup::Found(module) => self.modules.contains(&name_of(module)),
            _ => true,
        })
    }

    fn instance(&self, object: &Object) -> Option<Parts> {
        let dict = object.attribute_dict();
        let arguments =
            object.exception_arguments().map(|all| (name!("args").owned(), all.erase()));
        let attributes = dict.iter().flat_map(|dict| dict.entries()).take(ATTRIBUTES);
        let mut all: Vec<_> =
            arguments.into_iter().chain(object.slot_attributes()).chain(attributes).collect();
        if let Some(wrapped) = all.iter().position(|(name, _)| name.is(name!("__wrapped__"))) {
            all.drain(..wrapped);
        }
        if !self.is_own(object.type_of()) && !(1..=LIBRARY_ATTRIBUTES).contains(&all.len()) {
            return None;
        }
        let named = all.into_iter().map(|(name, value)| (name_of(&name), value));
        let mut parts = Parts::named(Shape::Instance, object.type_name(), named);
        parts.omitted = dict.map_or(0, |dict| dict.length().saturating_sub(ATTRIBUTES));
        Some(parts)
    }
}

/// Functions, and the objects that make them work.
fn machinery(object: &Object) -> Fallible<Option<Parts>> {
    Ok(if let Some(function) = object.exactly::<Function>() {
        function_title(object)?.map(|title| function_parts(function, title))
    } else if let Some(cell) = object.exactly::<CellObject>() {
        let items = vec![(Key::None, cell.contents.get())];
        Some(Parts { shape: Shape::Cell, title: String::new(), items, omitted: 0 })
    } else if let Some(method) = object.exactly::<Method>() {
        let items = [("__func__", &method.function), ("__self__", &method.receiver)];
        let items = items.into_iter().map(|(name, value)| (name.to_owned(), value.clone()));
        Some(Parts::named(Shape::Instance, "method".to_owned(), items))
    } else {
        Generator::of_any_kind(object).map(|generator| {
            let name = own_name(&generator.code, &generator.current_name());
            let title = format!("{} {name}", generator.kind.noun());
            Parts::named(Shape::Generator, title, std::iter::empty())
        })
    })
}

/// Each name is the function's attribute, a space, and the variable or key within it.
fn function_parts(function: &Function, title: String) -> Parts {
    let code = function.code();
    let mut items = vec![("__code__ ".to_owned(), code.owned())];
    let mut add = |attribute: &str, name: &Object, value: &Object| {
        items.push((format!("{attribute} {}", name_of(name)), value.owned()));
    };
    // Defaults and cells both belong to the last names of their list.
    let positional = &code.parameters.names()[..code.parameters.positional];
    let mut add_last = |attribute, names: &[&Object], values: Option<&Tuple>| {
        let pairs = names.iter().rev().zip(values.map_or(&[][..], Tuple::items).iter().rev());
        pairs.rev().take(ATTRIBUTES).for_each(|(name, value)| add(attribute, name, value));
    };
    add_last("__defaults__", positional, function.defaults.get().as_deref());
    add_last("__closure__", code.parts.variable_names.items(), function.closure.get().as_deref());
    for (attribute, dict) in
        [("__kwdefaults__", &function.keyword_defaults), ("__dict__", &function.dict)]
    {
        let dict = dict.get();
        let entries = dict.as_deref().into_iter().flat_map(Dict::entries);
        entries.take(ITEMS).for_each(|(name, value)| add(attribute, &name, &value));
    }
    Parts::named(Shape::Function, title, items.into_iter())
}

fn sequence_or_dict(object: &Object) -> Option<Parts> {
    if let Some(list) = object.cast::<List>() {
        let items = (0..).map_while(|index| list.get(index));
        Some(Parts::values(Shape::List, object.type_name(), items, list.length()))
    } else if let Some(items) = object.cast().map(Tuple::items) {
        let all = items.iter().map(|item| item.owned());
        Some(match field_names(object.type_of()).filter(|it| it.items().len() == items.len()) {
            Some(names) => {
                let fields = names.items().iter().map(|name| name_of(name)).zip(all);
                let parts =
                    Parts::named(Shape::Instance, object.type_name(), fields.take(ATTRIBUTES));
                Parts { omitted: items.len().saturating_sub(ATTRIBUTES), ..parts }
            }
            None => Parts::values(Shape::Tuple, object.type_name(), all, items.len()),
        })
    } else {
        let dict = object.cast::<Dict>()?;
        let items = dict.entries().take(ITEMS).map(|(key, value)| (Key::Object(key), Some(value)));
        let (title, omitted) = (object.type_name(), dict.length().saturating_sub(ITEMS));
        Some(Parts { shape: Shape::Dict, title, items: items.collect(), omitted })
    }
}

/// The fields of a named tuple, or of one of the host's own such as `time.struct_time`.
fn field_names(class: &Type) -> Option<Ref<Tuple>> {
    let heap_classes = class.lineage().filter(|class| class.as_static().is_none());
    heap_classes.filter_map(|class| class.attribute_dict()).find_map(|dict| {
        let is_hosts = matches!(dict.find(name!("n_fields")), Lookup::Found(_));
        match dict.find(if is_hosts { name!("__match_args__") } else { name!("_fields") }) {
            Lookup::Found(names) => names.owned().into_exactly().ok(),
            _ => None,
        }
    })
}

/// What a built-in class's own descriptor gives, whatever a subclass has put in its place.
pub fn built_in_field(object: &Object, base: &Type, name: &str) -> Fallible<Option<Ref>> {
    let descriptor = base.lookup(&*Str::interned(name)?);
    descriptor.map(|it| it.type_of().call_method(name!("__get__"), &[&it, object])).transpose()
}

/// The nearest of an object's classes that no program can have changed.
pub fn built_in_base(object: &Object) -> &Type {
    object.type_of().lineage().find(|class| !class.is_mutable()).unwrap_or(Object::class())
}

/// A built-in object whose parts only the collector or its class can list without running any code.
fn other_container(object: &Object) -> Fallible<Option<Parts>> {
    let title = object.type_name();
    let base = built_in_base(object);
    if let Some((_, names)) = RECORDS.iter().find(|(class, _)| *class == base.name()) {
        let mut fields = Vec::new();
        for &name in *names {
            fields.extend(built_in_field(object, base, name)?.map(|it| (name.to_owned(), it)));
        }
        return Ok(Some(Parts::named(Shape::Instance, title, fields.into_iter())));
    }
    let items = || object.referents(base, ITEMS).into_iter();
    let shape = match base.name().as_str() {
        _ if base.is(Set::class()) || base.is(host_type!(PyFrozenSet_Type)) => Shape::Set,
        "collections.deque" => Shape::List,
        name if HOLDERS.contains(&name) => {
            let functions = items().filter(|item| item.is_callable());
            return Ok(Some(Parts::values(Shape::Holder, title, functions, 0)));
        }
        _ => return Ok(None),
    };
    let length = base.call_method(name!("__len__"), &[object])?;
    let length = Int::read(&length).unwrap_or(0) as usize;
    Ok(Some(Parts::values(shape, title, items(), length)))
}
