import dataclasses
import inspect

MISSING = object()


def find(table, key, default=MISSING):
    found = table.get(key, default)
    return "missing" if found is MISSING else found


held = [dataclasses.MISSING, inspect.Parameter.empty, NotImplemented, ..., type(None)]
for key in "ab":
    print(find({"a": 1}, key), held[0] is dataclasses.MISSING, held[1] is inspect.Parameter.empty)
