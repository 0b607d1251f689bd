//! The memory that machine code lies in. It is never writable and executable at once.

use std::cell::Cell;
use std::fs::OpenOptions;
use std::io::{self, Write};

use memmap2::{Mmap, MmapMut};

use crate::cpython::Global;

/// The most that all machine code may take. Beyond it, code stays in the interpreter.
const LIMIT: usize = 64 << 20;
const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;

static IN_USE: Global<Cell<usize>> = Global::new(Cell::new(0));

pub fn in_use() -> usize {
    IN_USE.get()
}

pub fn is_full() -> bool {
    in_use() >= LIMIT
}

pub struct MachineCode {
    pages: Mmap,
    start: usize,
    length: usize,
}

impl MachineCode {
    /// The code must not depend on where it lies.
    pub fn new(code: &[u8]) -> io::Result<Self> {
        let size = code.len().next_multiple_of(PAGE);
        if in_use() + size > LIMIT {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        // If all code began at the start of a page, it would compete for the same lines of the cache.
        let start = in_use() / PAGE * 7 % ((size - code.len()) / CACHE_LINE + 1) * CACHE_LINE;
        let mut pages = MmapMut::map_anon(size)?;
        pages[start..][..code.len()].copy_from_slice(code);
        let pages = pages.make_exec()?;
        IN_USE.update(|total| total + size);
        Ok(Self { pages, start, length: code.len() })
    }

    pub fn address(&self) -> *const () {
        self.pages[self.start..].as_ptr().cast()
    }

    /// Adds a line to the file in which `perf` looks for the names of generated code.
    pub fn name_for_perf(&self, name: &str) -> io::Result<()> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let mut options = OpenOptions::new();
        #[cfg(target_os = "linux")]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOFOLLOW);
        let line =
            format!("{:x} {:x} {}\n", self.address().addr(), self.length, name.escape_debug());
        options.create(true).append(true).open(path)?.write_all(line.as_bytes())
    }
}

impl Drop for MachineCode {
    fn drop(&mut self) {
        IN_USE.update(|total| total - self.pages.len());
    }
}
