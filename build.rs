//! Tells the compiler which CPython this build is for, as `Py_3_12` and the like.

fn main() {
    pyo3_build_config::use_pyo3_cfgs();
}
