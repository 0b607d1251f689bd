//! Refuses a host whose private structures we do not know, and tells the compiler which CPython
//! this build is for, as `Py_3_12` and the like.

use pyo3_build_config::{InterpreterConfig, PythonImplementation};

fn main() {
    let host = pyo3_build_config::get();
    if let Some(reason) = refusal(host) {
        println!("cargo::error=funcvm {reason}");
    }
    pyo3_build_config::use_pyo3_cfgs();
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        link_import_library(host);
    }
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
    } else if std::env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order == "big") {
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
