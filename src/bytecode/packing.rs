//! A whole compilation as numbered records, any of which can be read without the others.
//!
//! Code objects are made from a pack as they are needed, and it is what the cache of a module holds.
//! Nothing in one is checked, and only the build that wrote it can read it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;
use smallvec::SmallVec;

use super::packed_body::PackedBody;
use super::{Body, CodeData, Constant};
use crate::memory;

/// The number of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Record(u32);

impl Record {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Records = SmallVec<[Record; 16]>;

/// A constant or a name. Equal ones have one record, and so become one object.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value<'a> {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// In hexadecimal, since only decimal digits are limited in number.
    BigInt(String),
    /// As bits, which tell `0.0` from `-0.0`.
    Float(u64),
    Complex(u64, u64),
    /// A string that is interned.
    Name(#[serde(borrow)] &'a Bytes),
    Str(&'a Bytes),
    Bytes(&'a Bytes),
    Tuple(Records),
    FrozenSet(Records),
    /// Leads to a [`Block`].
    Code(Record),
}

/// What it takes to make a function of some code, and to bind its arguments.
#[derive(Serialize, Deserialize)]
pub struct Block<'a> {
    pub name: Record,
    pub qualname: Record,
    pub first_line: u32,
    pub flags: u32,
    /// Positional, positional-only and keyword-only parameters.
    pub parameter_counts: [u32; 3],
    pub variable_names: Record,
    #[serde(borrow)]
    pub variable_kinds: &'a Bytes,
    /// Leads to [`BlockTables`].
    pub tables: Record,
    /// Leads to a [`Body`].
    pub body: Record,
}

#[derive(Serialize, Deserialize)]
pub struct BlockTables {
    pub constants: Records,
    pub names: Records,
}

/// The records, then where each of them starts and the last one ends, then how many there are.
#[derive(Clone, Copy)]
pub struct Pack<'a> {
    bytes: &'a [u8],
    bounds: &'a [Word],
}

type Word = [u8; 4];

impl<'a> Pack<'a> {
    /// The most that unpacking a pack or a record allocates at one go, for each of its bytes.
    pub const EXPANSION: usize = 16;

    /// These must be the very bytes that [`pack`] gave. Nothing is copied, and nothing read yet.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let (_, words) = bytes.as_rchunks();
        let (&count, words) = words.split_last().expect("a pack ends in a count");
        Self { bytes, bounds: &words[words.len() - 1 - number(count)..] }
    }

    pub fn record_count(self) -> usize {
        self.bounds.len() - 1
    }

    /// The outermost [`Block`].
    pub fn module(self) -> Record {
        Record(self.record_count() as u32 - 1)
    }

    #[inline]
    pub fn bytes_of(self, record: Record) -> &'a [u8] {
        &self.bytes[number(self.bounds[record.index()])..number(self.bounds[record.index() + 1])]
    }

    pub fn read<T: Deserialize<'a>>(self, record: Record) -> T {
        postcard::from_bytes(self.bytes_of(record)).expect("a record is read as it was written")
    }

    pub fn body(self, record: Record) -> Body {
        self.read::<PackedBody>(record).unpack()
    }
}

fn number(word: Word) -> usize {
    u32::from_le_bytes(word) as usize
}

/// The bytes of a module's pack.
///
/// Code nests deeper than a small stack allows, so this works from the innermost outwards.
pub fn pack(module: &CodeData) -> Vec<u8> {
    let mut blocks = vec![module];
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        blocks.extend(block.constants.iter().filter_map(|constant| match constant {
            Constant::Code(inner) => Some(&**inner),
            _ => None,
        }));
        next += 1;
    }
    let mut packer = Packer::default();
    blocks.into_iter().rev().for_each(|block| packer.block(block));
    packer.writer.finish()
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Writer {
    fn write(&mut self, contents: &impl Serialize) -> Record {
        memory::check();
        self.bytes = postcard::to_extend(contents, std::mem::take(&mut self.bytes))
            .expect("plain data can be written");
        self.ends.push(self.bytes.len().try_into().unwrap_or_else(|_| memory::give_up()));
        Record(self.ends.len() as u32 - 1)
    }

    fn finish(mut self) -> Vec<u8> {
        let count = self.ends.len() as u32;
        let words = [0].into_iter().chain(self.ends).chain([count]);
        self.bytes.extend(words.flat_map(u32::to_le_bytes));
        self.bytes
    }
}

#[derive(Default)]
struct Packer<'a> {
    writer: Writer,
    values: FxHashMap<Value<'a>, Record>,
    blocks: FxHashMap<*const CodeData, Record>,
}

impl<'a> Packer<'a> {
    fn block(&mut self, code: &'a CodeData) {
        let tables = BlockTables {
            constants: self.constants(&code.constants),
            names: code.names.iter().map(|name| self.name(name)).collect(),
        };
        let variables = code.variables.iter();
        let variable_names = variables.clone().map(|each| self.name(&each.name)).collect();
        let variable_kinds: Vec<_> = variables.map(|each| each.kind).collect();
        let block = Block {
            name: self.name(&code.name),
            qualname: self.name(&code.qualname),
            first_line: code.first_line,
            flags: code.flags,
            parameter_counts: [
                code.argument_count,
                code.positional_only_count,
                code.keyword_only_count,
            ],
            variable_names: self.share(Value::Tuple(variable_names)),
            variable_kinds: Bytes::new(&variable_kinds),
            tables: self.writer.write(&tables),
            body: self.writer.write(&PackedBody::of(&code.body)),
        };
        self.blocks.insert(code, self.writer.write(&block));
    }

    fn name(&mut self, text: &'a str) -> Record {
        self.share(Value::Name(Bytes::new(text.as_bytes())))
    }

    fn constants(&mut self, items: &'a [Constant]) -> Records {
        memory::with_stack(|| items.iter().map(|item| self.constant(item)).collect())
    }

    fn constant(&mut self, constant: &'a Constant) -> Record {
        let is_in_names = |&byte: &u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let value = match constant {
            Constant::None => Value::None,
            Constant::Ellipsis => Value::Ellipsis,
            Constant::Bool(value) => Value::Bool(*value),
            Constant::Int(value) => Value::Int(*value),
            Constant::BigInt(value) => Value::BigInt(value.to_str_radix(16)),
            Constant::Float(value) => Value::Float(value.to_bits()),
            Constant::Complex(real, other) => Value::Complex(real.to_bits(), other.to_bits()),
            Constant::Str(text) if text.iter().all(is_in_names) => Value::Name(Bytes::new(text)),
            Constant::Str(text) => Value::Str(Bytes::new(text)),
            Constant::Bytes(data) => Value::Bytes(Bytes::new(data)),
            Constant::Tuple(items) => Value::Tuple(self.constants(items)),
            Constant::FrozenSet(items) => Value::FrozenSet(self.constants(items)),
            Constant::Code(code) => Value::Code(self.blocks[&std::ptr::from_ref(&**code)]),
        };
        self.share(value)
    }

    fn share(&mut self, value: Value<'a>) -> Record {
        *self.values.entry(value).or_insert_with_key(|value| self.writer.write(value))
    }
}
