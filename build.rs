//! Refuses a host whose private structures we do not know, and tells the compiler which CPython
//! this build is for, as `Py_3_12` and the like. It also takes the digest that names this build.

use std::path::Path;
use std::{env, fs, io};

use pyo3_build_config::{InterpreterConfig, PythonImplementation};
use twox_hash::XxHash3_128;
use walkdir::WalkDir;

fn main() -> io::Result<()> {
    let host = pyo3_build_config::get();
    if let Some(reason) = refusal(host) {
        println!("cargo::error=funcvm {reason}");
    }
    pyo3_build_config::use_pyo3_cfgs();
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        link_import_library(host);
    }
    let folder = env::var_os("OUT_DIR").expect("Cargo names a folder for what is generated");
    fs::write(Path::new(&folder).join("build_digest.rs"), digest_of_sources()?.to_string())
}

/// A module's cache is good only for the build that wrote it, whatever its version number.
fn digest_of_sources() -> io::Result<u128> {
    let mut hasher = XxHash3_128::new();
    for root in ["src", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={root}");
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                hasher.write(&fs::read(path)?);
            }
        }
    }
    Ok(hasher.finish_128())
}

fn refusal(host: &InterpreterConfig) -> Option<String> {
    let (implementation, version) = (host.implementation(), host.version());
    if implementation != PythonImplementation::CPython
        || !matches!((version.major, version.minor), (3, 11..=15))
    {
        Some(format!("supports CPython 3.11 to 3.15, not {implementation} {version}"))
    } else if host.is_free_threaded() {
        Some("does not support free-threaded builds of CPython".to_owned())
    } else if host.pointer_width() == Some(32) {
        Some("does not support 32-bit builds of CPython".to_owned())
    } else if env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order == "big") {
        Some("does not support big-endian machines".to_owned())
    } else {
        None
    }
}

/// On Windows PyO3 links only what it declares, and `src/cpython` declares more. A block that
/// declares data must also name the library, as `pythonXY`.
fn link_import_library(host: &InterpreterConfig) {
    let name = host.lib_name().expect("the host's library has a name");
    println!("cargo::rustc-link-lib=pythonXY:{name}");
    if let Some(folder) = host.lib_dir() {
        println!("cargo::rustc-link-search=native={folder}");
    }
}
