"""What `pickle` and `copy` do with the VM's objects, whose special methods come here as helpers."""
