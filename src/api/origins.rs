//! Keeps in the VM the source that VM code gives to the builtin `compile`.
//!
//! The result must be the host's own code, as a program may disassemble it or write it to a `.pyc`
//! file. So each block of it carries its *origin*, from which we compile the block's *twin* if VM
//! code comes to run it. Code that is only checked, stored or read costs no second compilation.

use std::cell::RefCell;
use std::rc::Rc;

use super::compilation::repeated_options;
use crate::cpython::{
    Arguments, Attachment, Class, Fallible, Field, Object, Ref, Set, Str, Tuple, exception, name,
    raise,
};
use crate::frontend::{Options, bytes_of, compile_again};
use crate::runtime::Code;
use crate::vm::launcher::behind_launcher;

/// What `replace` can change while the instructions still mean what the source says.
const LABELS: [&str; 4] = ["co_filename", "co_firstlineno", "co_name", "co_qualname"];

static ORIGINS: Attachment<Origin> = Attachment::new();

struct Origin {
    call: Rc<Call>,
    /// Where the block is among the `blocks` of the call's result.
    place: usize,
    twin: Field<Code>,
}

/// One call of `compile`.
struct Call {
    /// The source, until our code for it takes its place.
    subject: RefCell<Ref>,
    filename: Ref<Str>,
    options: Options<'static>,
}

/// The builtin `compile`, as VM code calls it.
pub fn compile(original: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let compiled = original.call_with(arguments)?;
    let Some(source) = arguments.first_or_named("source").filter(|_| compiled.is_host_code())
    else {
        return Ok(compiled);
    };
    // A buffer or a tree may be changed before the code runs.
    let text =
        if source.cast::<Str>().is_some() { Some(source.owned()) } else { bytes_of(source)? };
    let is_tree = text.is_none();
    let call = Rc::new(Call {
        subject: RefCell::new(text.unwrap_or_else(|| source.owned())),
        filename: compiled.attribute(name!("co_filename"))?.into_expected()?,
        options: repeated_options(arguments)?,
    });
    if is_tree && let Err(raised) = call.code() {
        // That only matters if the code is run, when it will be raised again.
        raised.ignore(exception!(Exception))?;
    }
    for (place, block) in blocks(&compiled)?.iter().enumerate() {
        ORIGINS.set(block, Origin { call: call.clone(), place, twin: Field::default() })?;
    }
    Ok(compiled)
}

/// The `replace` method of the host's code, as VM code calls it.
pub fn replace(original: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let replaced = original.call_with(arguments)?;
    let is_label = |name: &&Object| {
        name.cast().and_then(Str::as_str).is_some_and(|name| LABELS.contains(&name))
    };
    if let [code, changes @ ..] = arguments.values
        && arguments.names().iter().all(is_label)
        && let Some(origin) = ORIGINS.get(code)
    {
        let replace = origin.twin_of(code)?.attribute(name!("replace"))?;
        let twin = replace.call_with(Arguments { values: changes, ..arguments })?;
        let twin = Field::new(Some(twin.into_expected()?));
        ORIGINS.set(&replaced, Origin { call: origin.call.clone(), place: origin.place, twin })?;
    }
    Ok(replaced)
}

pub fn has_origin(code: &Object) -> bool {
    ORIGINS.get(code).is_some()
}

/// The code that the VM runs for a real code object: its twin, or what it is the launcher of.
pub fn vm_code_for(code: &Object) -> Fallible<Option<Ref<Code>>> {
    match ORIGINS.get(code) {
        Some(origin) => origin.twin_of(code).map(Some),
        None => behind_launcher(code),
    }
}

impl Call {
    fn code(&self) -> Fallible<Ref<Code>> {
        let subject = self.subject.borrow().clone();
        if let Some(code) = subject.cast::<Code>() {
            return Ok(code.to_ref());
        }
        let code = compile_again(&subject, &self.filename, &self.options)?;
        self.subject.replace(code.owned());
        Ok(code)
    }
}

impl Origin {
    fn twin_of(&self, block: &Object) -> Fallible<Ref<Code>> {
        if let Some(twin) = self.twin.get() {
            return Ok(twin);
        }
        let whole = self.call.code()?;
        let twin = if self.place == 0 { whole } else { self.find(block, &whole)? };
        self.twin.set(Some(twin.clone()));
        Ok(twin)
    }

    /// The two compilers may keep different blocks, so the place only decides between namesakes that
    /// the source positions cannot tell apart, as in a tree that was given none of its own.
    fn find(&self, block: &Object, whole: &Code) -> Fallible<Ref<Code>> {
        let spans = |code: &Object| Set::frozen(&*code.call_method(name!("co_positions"), &[])?);
        let (name, wanted) = (block.attribute(name!("co_qualname"))?, spans(block)?);
        let line = block.attribute(name!("co_firstlineno"))?;
        let mut namesakes = Vec::new();
        for (place, each) in blocks(whole)?.into_iter().enumerate() {
            if each.attribute(name!("co_qualname"))?.equals(&name)?
                && each.attribute(name!("co_firstlineno"))?.equals(&line)?
            {
                let missing = wanted.call_method(name!("difference"), &[&*spans(&each)?])?;
                namesakes.push(((missing.length()?, place.abs_diff(self.place)), each));
            }
        }
        let nearest = namesakes.into_iter().min_by_key(|(distance, _)| *distance);
        let unreachable = || raise!(ValueError, "funcvm has no code for the unreachable {name}");
        nearest.ok_or_else(unreachable)?.1.into_expected()
    }
}

/// A code object of either kind and all that is inside it, from the outermost inwards.
fn blocks(whole: &Object) -> Fallible<Vec<Ref>> {
    let (mut blocks, mut next) = (vec![whole.owned()], 0);
    while let Some(block) = blocks.get(next) {
        let constants = block.attribute(name!("co_consts"))?;
        let constants = constants.expect::<Tuple>()?.items().iter();
        blocks.extend(constants.filter(|it| it.has_type(whole.type_of())).map(|it| it.owned()));
        next += 1;
    }
    Ok(blocks)
}
