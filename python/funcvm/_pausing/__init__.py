"""What lets an execution pause in more places than the VM alone can."""
