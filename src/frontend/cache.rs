//! The cache of a module: its pack, under a header that says what exactly it is the pack of.
//!
//! The VM trusts its bytecode, so nothing is read from a file unless the whole header is right.

use twox_hash::XxHash3_128;

use super::{Options, compile_with, pack};
use crate::bytecode::packing::Pack;
use crate::cpython::{
    Bytes, Fallible, Object, Ref, Str, audit, bytes, name, version, within_memory,
};
use crate::runtime::{Code, unpack};

/// A digest of funcvm's own sources, which tells apart two builds of one version.
const BUILD: u128 = include!(concat!(env!("OUT_DIR"), "/build_digest.rs"));

/// All that a compilation depends on. The name of the file is not in a pack, so a tree can move.
type Key = [u128; 6];

/// The key, and a checksum of the pack.
const HEADER_SIZE: usize = size_of::<Key>() + size_of::<u128>();

fn key(source: &[u8], options: &Options<'_>) -> Fallible<Key> {
    let (mode, flags) = (options.mode as u128, options.flags.into());
    let (host, optimization) = (version::release().into(), options.optimization()?.into());
    Ok([BUILD, host, mode, flags, optimization, XxHash3_128::oneshot(source)])
}

fn header(key: &Key, pack: &[u8]) -> Vec<u8> {
    let checksum = XxHash3_128::oneshot(pack);
    key.iter().chain([&checksum]).flat_map(|word| word.to_le_bytes()).collect()
}

fn seal(key: &Key, pack: &[u8]) -> Fallible<Ref<Bytes>> {
    bytes(&[&header(key, pack), pack].concat())?.into_expected()
}

/// Whether a file is neither stale nor damaged.
fn is_good(key: &Key, file: &Bytes) -> bool {
    let parts = file.data().split_at_checked(HEADER_SIZE);
    parts.is_some_and(|(found, pack)| found == header(key, pack))
}

/// Compiles a source unless its cache is good. `files` can `read` and `write` that of a filename.
pub fn compile_cached(
    source: &Object,
    filename: &Str,
    options: &Options<'_>,
    files: &Object,
) -> Fallible<Ref<Code>> {
    let Some(text) = source.exactly::<Bytes>() else {
        return compile_with(source, filename, options);
    };
    let key = key(text.data(), options)?;
    let file = files.call_method(name!("read"), &[filename])?;
    if let Some(file) = file.exactly::<Bytes>().filter(|file| is_good(&key, file)) {
        let load = || unpack(file, HEADER_SIZE, filename, source);
        return within_memory(file.data().len() * Pack::EXPANSION, load);
    }
    audit(c"compile", [source, filename])?;
    let (file, code) = within_memory(0, || {
        let file = seal(&key, &pack(source, filename, options, false)?)?;
        let code = unpack(&file, HEADER_SIZE, filename, source)?;
        Ok((file, code))
    })?;
    files.call_method(name!("write"), &[filename, &file])?;
    Ok(code)
}
