"""What `pickle` and `copy` do with the VM's objects. Their special methods call these functions."""

from funcvm._saving.deep import deep_copy
from funcvm._saving.pickling import reduce
from funcvm._saving.shallow import shallow_copy

__all__ = ["deep_copy", "reduce", "shallow_copy"]
