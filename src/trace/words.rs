//! Objects as one short line of text. Only the `repr` of a few built-in classes is ever used.

use super::names::function_title;
use super::view::{Key, Shape, View, Viewer, built_in_base, built_in_field};
use crate::cpython::{
    Class, Fallible, Float, Int, Lookup, Module, Object, Raised, Ref, Str, Type, host_type, name,
    none, slice,
};
use crate::runtime::Code;

/// The most characters that are shown of a string, and of a message.
const WIDTH: usize = 60;
const MESSAGE_WIDTH: usize = 300;
/// A longer integer is only shown by its size.
const BITS: i64 = 190;
/// Nor is a `Decimal` written out if it takes more bytes than this.
const DECIMAL_BYTES: i64 = 200;

/// Built-in classes whose `repr` is short, and asks no other object for its own.
const SELF_DESCRIBING: [&str; 7] = [
    "NoneType",
    "bool",
    "complex",
    "ellipsis",
    "NotImplementedType",
    "datetime.date",
    "datetime.timedelta",
];

/// The text of an object that has no parts to show.
pub fn atom(object: &Object) -> Fallible<Option<String>> {
    let class = object.type_of();
    if object.exactly::<Str>().is_some() {
        return scalar(object);
    }
    if let Some(code) = object.exactly::<Code>() {
        return Ok(Some(format!("<code {}, line {}>", signature(code), code.parts.first_line)));
    }
    if let Some(title) = function_title(object)? {
        return Ok(Some(format!("<host function {title}>")));
    }
    if let Some(dict) = object.cast().and_then(Module::dict) {
        let Lookup::Found(name) = dict.find(name!("__name__")) else { return Ok(None) };
        return Ok(Some(format!("<module {}>", name_of(name))));
    }
    if class.is(host_type!(PyCFunction_Type)) || class.is(host_type!(PyMethodDescr_Type)) {
        return Ok(Some(format!("<built-in {}>", name_of(&*object.attribute(name!("__name__"))?))));
    }
    if let Some(member) = member_name(object) {
        return Ok(Some(format!("{}.{member}", class.name())));
    }
    if class.is(host_type!(PyRange_Type)) {
        let bound = |name: &Str| integer(&*object.attribute(name)?);
        let step = Some(bound(name!("step"))?).filter(|step| step != "1");
        let bounds = [bound(name!("start"))?, bound(name!("stop"))?].into_iter().chain(step);
        return Ok(Some(format!("range({})", bounds.collect::<Vec<_>>().join(", "))));
    }
    let base = built_in_base(object);
    let plain =
        if describes_itself(object, base)? { Some(object.repr_as(base)?) } else { scalar(object)? };
    let name = class.name();
    let hides_class = |text: &str| class.is_mutable() && !text.starts_with(&format!("{name}("));
    Ok(plain.map(|text| if hides_class(&text) { format!("{name}({text})") } else { text }))
}

/// Whether the `repr` of its built-in class is short, and asks no other object for its own.
fn describes_itself(object: &Object, base: &Type) -> Fallible<bool> {
    Ok(match base.name().as_str() {
        "decimal.Decimal" => Int::read(&*base.call_method(name!("__sizeof__"), &[object])?)
            .is_some_and(|size| size <= DECIMAL_BYTES),
        "datetime.datetime" | "datetime.time" => {
            built_in_field(object, base, "tzinfo")?.is_some_and(|zone| zone.is_none())
        }
        name => SELF_DESCRIBING.contains(&name),
    })
}

/// The name of a member of an enumeration.
fn member_name(object: &Object) -> Option<String> {
    let mut metaclasses = object.type_of().type_of().lineage();
    metaclasses.find(|metaclass| metaclass.name() == "EnumType")?;
    let attributes = object.attribute_dict()?;
    let Lookup::Found(name) = attributes.find(name!("_name_")) else { return None };
    name.unless_none().map(name_of)
}

/// A string or number as its built-in class shows it, whatever a subclass would.
fn scalar(object: &Object) -> Fallible<Option<String>> {
    let quoted = |head: Ref, length: usize| -> Fallible<_> {
        let text = head.repr_as(head.type_of())?;
        Ok(Some(if length > WIDTH { format!("{text}… ({length} long)") } else { text }))
    };
    if let Some(text) = object.cast::<Str>() {
        return quoted(text.head(WIDTH)?.erase(), text.length());
    }
    let binary = [host_type!(PyBytes_Type), host_type!(PyByteArray_Type)];
    if let Some(class) = binary.into_iter().find(|class| object.has_type(class)) {
        let head = slice(none(), &*Int::make(WIDTH as i64)?, none())?;
        let length = Int::read(&*class.call_method(name!("__len__"), &[object])?).unwrap_or(0);
        return quoted(class.call_method(name!("__getitem__"), &[object, &head])?, length as usize);
    }
    if object.has_type(Int::class()) {
        return integer(object).map(Some);
    }
    object.has_type(Float::class()).then(|| object.repr_as(Float::class())).transpose()
}

fn integer(object: &Object) -> Fallible<String> {
    match Int::read(&*Int::class().call_method(name!("bit_length"), &[object])?) {
        Some(bits) if bits > BITS => Ok(format!("<int of {bits} bits>")),
        _ => Ok(object.big_integer()?.to_string()),
    }
}

/// A name without quotes. A namespace may hold any key, and then it is that key's class.
pub fn name_of(name: &Object) -> String {
    name.cast().map_or_else(|| format!("<{}>", name.type_name()), |name| cut(name, WIDTH))
}

fn cut(text: &Str, width: usize) -> String {
    let head = text.head(width).map_err(Raised::clear).map(|head| Str::to_string(&head));
    head.unwrap_or_default() + if text.length() > width { "…" } else { "" }
}

/// A code object's name and parameters, as its `def` has them.
fn signature(code: &Code) -> String {
    let parameters = &code.parameters;
    let mut names: Vec<_> = parameters.names().iter().map(|name| name_of(name)).collect();
    let keywords = names.pop_if(|_| parameters.collects_keywords);
    let surplus = names.pop_if(|_| parameters.collects_positional);
    if surplus.is_some() || parameters.keyword_only > 0 {
        names.insert(parameters.positional, format!("*{}", surplus.unwrap_or_default()));
    }
    if parameters.positional_only > 0 {
        names.insert(parameters.positional_only, "/".to_owned());
    }
    names.extend(keywords.map(|name| format!("**{name}")));
    format!("{}({})", name_of(&code.parts.name), names.join(", "))
}

impl Viewer {
    pub fn brief(&self, object: &Object) -> Fallible<String> {
        self.summary(object, 2, WIDTH)
    }

    /// Shows parts down to `depth`, and starts no more of them once `width` is used up.
    pub fn summary(&self, object: &Object, depth: u32, width: usize) -> Fallible<String> {
        let parts = match self.view(object)? {
            View::Text(text) => return Ok(text),
            View::Parts(parts) => parts,
        };
        let (title, mut shown, mut room) = (&parts.title, Vec::new(), width);
        let (open, close) = match (parts.shape, title.as_str()) {
            (Shape::Function, _) => return Ok(format!("<function {title}>")),
            (Shape::Class, _) => return Ok(format!("<class {title}>")),
            (Shape::Generator, _) => return Ok(format!("<{title}>")),
            _ if object.is_exception() => return Ok(format!("<{title}>")),
            (Shape::Cell, _) => ("cell(".to_owned(), ")"),
            (Shape::List, "list") => ("[".to_owned(), "]"),
            (Shape::Tuple, "tuple") if parts.items.len() == 1 => ("(".to_owned(), ",)"),
            (Shape::Tuple, "tuple") => ("(".to_owned(), ")"),
            (Shape::Set, "set") if !parts.items.is_empty() => ("{".to_owned(), "}"),
            (Shape::Dict, "dict") => ("{".to_owned(), "}"),
            _ => (format!("{title}("), ")"),
        };
        for (key, value) in &parts.items {
            let Some(value) = value.as_ref().filter(|_| depth > 0 && room > 0) else { break };
            let text = match key {
                Key::None => String::new(),
                Key::Name(name) => format!("{name}="),
                Key::Object(key) => self.summary(key, depth - 1, room)? + ": ",
            } + &self.summary(value, depth - 1, room)?;
            // One long attribute is not to hide all the others.
            let length =
                if let Key::Name(_) = key { text.len().min(WIDTH / 3) } else { text.len() };
            room = room.saturating_sub(length + 2);
            shown.push(text);
        }
        if shown.len() < parts.items.len() + parts.omitted {
            shown.push("…".to_owned());
        }
        Ok(format!("{open}{}{close}", shown.join(", ")))
    }

    /// An exception's class and arguments. Its own `__str__` is not asked.
    pub fn exception(&self, exception: &Object) -> Fallible<String> {
        let (class, arguments) = (exception.type_name(), exception.exception_arguments());
        let is_key = exception.has_type(crate::cpython::exception!(KeyError));
        let message = match arguments.as_ref().map(|all| (all, all.items())) {
            None | Some((_, [])) => return Ok(class),
            Some((_, [only])) => match only.cast() {
                Some(text) if !is_key => cut(text, MESSAGE_WIDTH),
                _ => self.brief(only)?,
            },
            Some((all, _)) => self.brief(all)?,
        };
        Ok(if message.is_empty() { class } else { format!("{class}: {message}") })
    }
}
