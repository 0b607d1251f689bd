# refused: (_patch|_patch_dict|catch_warnings)' object while its change
import os
import warnings
from unittest import mock

with warnings.catch_warnings(record=True) as log:
    warnings.simplefilter("always")
    for number in range(2):
        warnings.warn(f"number {number}", stacklevel=1)
print([str(each.message) for each in log])
with mock.patch("os.getlogin", lambda: "someone"):
    for _ in range(2):
        print(os.getlogin())
with mock.patch.dict(os.environ, {"PATCHED": "yes"}):
    for _ in range(2):
        print(os.environ.get("PATCHED"))
