import contextlib
import os
import shutil


@contextlib.contextmanager
def scratch(name):
    os.mkdir(name)
    try:
        yield name
    finally:
        shutil.rmtree(name)


with scratch("parts") as folder, contextlib.ExitStack() as stack:
    stack.callback(print, "last")
    for number in range(2):
        stack.enter_context(scratch(f"{folder}/{number}"))
    print(sorted(os.listdir(folder)))
print(os.path.exists("parts"))
