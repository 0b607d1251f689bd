//! Makes code objects and their constants from a pack, each part when it is first needed.
//!
//! Most functions of a library are never called. Theirs is only the code object that `def` needs:
//! their constants, names, instructions and inner code stay in the pack.

use std::cell::{Cell, OnceCell};
use std::convert::Infallible;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Code, CodeParts, CodeTables};
use crate::bytecode::Body;
use crate::bytecode::packing::{Block, BlockTables, Pack, Record, Value};
use crate::cpython::{
    Bytes, Class, Fallible, Float, Int, Lazy, Object, Ref, Set, Str, Thread, Tuple, boolean, bytes,
    ellipsis, host_type, none, version, within_memory,
};
use crate::memory;

/// The most bytes in a body that is put off. It may be read where nothing can fail.
const LONGEST_LAZY_BODY: usize = 16 << 10;

/// The `str` or `bytes` that code with no file was compiled from, for a trace to show.
pub struct SourceText(pub Ref);

/// Makes the outermost code of the pack that fills `holder` from `start` on. It must be called
/// `within_memory`.
pub fn unpack(
    holder: &Bytes,
    start: usize,
    filename: &Str,
    source: &Object,
) -> Fallible<Ref<Code>> {
    let pack = Pack::new(&holder.data()[start..]);
    let keeps_source = filename.as_str().is_some_and(|name| name.starts_with('<'))
        && [Str::class(), host_type!(PyBytes_Type)].iter().any(|class| source.type_of().is(class));
    let unpacker = Rc::new(Unpacker {
        made: (0..pack.record_count()).map(|_| Lazy::new()).collect(),
        holder: holder.to_ref(),
        start,
        filename: Str::intern(filename.to_ref())?,
        source: keeps_source.then(|| source.owned()),
    });
    unpacker.code(pack.module())
}

/// It lives as long as any code still has a part in its pack. So it must hold no code itself.
struct Unpacker {
    holder: Ref<Bytes>,
    start: usize,
    /// The object for each record of a value, once it has one.
    made: Box<[Lazy]>,
    filename: Ref<Str>,
    source: Option<Ref>,
}

impl Unpacker {
    fn pack(&self) -> Pack<'_> {
        Pack::new(&self.holder.data()[self.start..])
    }

    /// The pack, once it is known that there is memory to read this record of it.
    fn ready_for(&self, record: Record) -> Pack<'_> {
        let pack = self.pack();
        memory::expect(pack.bytes_of(record).len() * Pack::EXPANSION);
        pack
    }

    fn read<'a, T: serde::Deserialize<'a>>(&'a self, record: Record) -> T {
        self.ready_for(record).read(record)
    }

    fn code(self: &Rc<Self>, record: Record) -> Fallible<Ref<Code>> {
        let block: Block<'_> = self.read(record);
        let packed = |record| Packed { unpacker: self.clone(), record };
        let [argument_count, positional_only_count, keyword_only_count] = block.parameter_counts;
        let parts = CodeParts {
            name: self.value(block.name)?.into_expected()?,
            qualname: self.value(block.qualname)?.into_expected()?,
            filename: self.filename.clone(),
            first_line: block.first_line,
            flags: block.flags,
            argument_count,
            positional_only_count,
            keyword_only_count,
            variable_names: self.value(block.variable_names)?.into_expected()?,
            variable_kinds: SmallVec::from_slice(block.variable_kinds),
            body: match self.pack().bytes_of(block.body).len() {
                ..=LONGEST_LAZY_BODY => Deferred::packed(packed(block.body)),
                _ => self.ready_for(block.body).body(block.body).into(),
            },
        };
        let code = Code::new(parts, Deferred::packed(packed(block.tables)))?;
        if let Some(source) = &self.source {
            code.derive(|| Ok(SourceText(source.clone())))?;
        }
        Ok(code)
    }

    fn tables(self: &Rc<Self>, record: Record) -> Fallible<CodeTables> {
        let BlockTables { constants, names } = self.read(record);
        Ok(CodeTables { constants: self.tuple(&constants)?, names: self.tuple(&names)? })
    }

    fn tuple(self: &Rc<Self>, records: &[Record]) -> Fallible<Ref<Tuple>> {
        let mut items = SmallVec::<[Ref; 32]>::with_capacity(records.len());
        for &record in records {
            items.push(self.value(record)?);
        }
        Tuple::new(items.drain(..))
    }

    #[inline]
    fn value(self: &Rc<Self>, record: Record) -> Fallible<Ref> {
        self.made[record.index()].get().cloned().map_or_else(|| self.new_value(record), Ok)
    }

    fn new_value(self: &Rc<Self>, record: Record) -> Fallible<Ref> {
        let float = |bits| Float::make(f64::from_bits(bits));
        let nested =
            |items| Thread::current().check_native_stack().and_then(|()| self.tuple(items));
        let made = match &self.read(record) {
            Value::None => none().owned(),
            Value::Ellipsis => ellipsis().owned(),
            Value::Bool(value) => boolean(*value).owned(),
            Value::Int(value) => Int::make(*value)?,
            Value::BigInt(digits) => Int::class().call(&[&*Str::new(digits)?, &*Int::make(16)?])?,
            Value::Float(bits) => float(*bits)?,
            Value::Complex(real, imaginary) => {
                host_type!(PyComplex_Type).call(&[&*float(*real)?, &*float(*imaginary)?])?
            }
            Value::Name(text) => Str::intern(Str::with_surrogates(text)?)?.erase(),
            Value::Str(text) => Str::with_surrogates(text)?.erase(),
            Value::Bytes(data) => bytes(data)?,
            Value::Tuple(items) => nested(items)?.erase(),
            Value::FrozenSet(items) => frozen_set(&*nested(items)?)?,
            Value::Code(block) => return self.code(*block).map(Ref::erase),
        };
        self.made[record.index()].get_or_make(|| Ok(made)).cloned()
    }
}

/// The order of a set depends on how it was built, so this builds it as the host does.
fn frozen_set(items: &Tuple) -> Fallible<Ref> {
    if version::REBUILDS_CONSTANT_SETS {
        Set::frozen(&*Set::frozen(items)?.to_tuple()?)
    } else if version::FREEZES_CONSTANT_SETS_LAST {
        Set::frozen(&*Set::class().call(&[items])?)
    } else {
        Set::frozen(items)
    }
}

#[derive(Clone)]
struct Packed {
    unpacker: Rc<Unpacker>,
    record: Record,
}

/// A part of some code, which may still be in its pack.
pub struct Deferred<T> {
    value: OnceCell<T>,
    /// Is there until the value is.
    packed: Cell<Option<Packed>>,
}

impl<T> Deferred<T> {
    fn packed(packed: Packed) -> Self {
        Self { value: OnceCell::new(), packed: Cell::new(Some(packed)) }
    }

    /// Making a value may run Python code that asks for the same one. The first to finish is kept.
    #[cold]
    fn unpack<E>(&self, make: impl FnOnce(&Packed) -> Result<T, E>) -> Result<&T, E> {
        let packed = self.packed.take().expect("a part without a value is in its pack");
        self.packed.set(Some(packed.clone()));
        let made = make(&packed)?;
        let value = self.value.get_or_init(|| made);
        self.packed.set(None);
        Ok(value)
    }

    #[inline(always)]
    pub(super) fn if_unpacked(&self) -> Option<&T> {
        self.value.get()
    }
}

impl<T> From<T> for Deferred<T> {
    fn from(value: T) -> Self {
        Self { value: value.into(), packed: Cell::new(None) }
    }
}

impl Deferred<CodeTables> {
    pub(super) fn get(&self) -> Fallible<&CodeTables> {
        let make = |at: &Packed| within_memory(0, || at.unpacker.tables(at.record));
        self.value.get().map_or_else(|| self.unpack(make), Ok)
    }
}

/// A body holds no objects, so it needs no more than a little of Rust's memory.
impl Deref for Deferred<Body> {
    type Target = Body;

    #[inline(always)]
    fn deref(&self) -> &Body {
        let read = |at: &Packed| Ok::<_, Infallible>(at.unpacker.pack().body(at.record));
        let Ok(body) = self.value.get().map_or_else(|| self.unpack(read), Ok);
        body
    }
}

impl Clone for Deferred<Body> {
    fn clone(&self) -> Self {
        Body::clone(self).into()
    }
}

impl DerefMut for Deferred<Body> {
    fn deref_mut(&mut self) -> &mut Body {
        let _: &Body = self;
        self.value.get_mut().expect("the body has just been unpacked")
    }
}
