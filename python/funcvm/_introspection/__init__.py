"""The parts of parameter introspection that are not worth writing in Rust."""
