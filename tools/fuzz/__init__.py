"""A differential fuzzer: random programs must do the same in the VM as in the host."""
