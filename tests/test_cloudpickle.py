"""What saving relies on in cloudpickle's private recipes for classes, and why it edits them."""

import enum
import inspect
import io
import pickle

import cloudpickle
import pytest


def local_class():
    class Local:
        def method(self):
            return 1

    return Local


def local_enum():
    class Local(enum.Enum):
        MEMBER = 1

        def method(self):
            return 1

    return Local


@pytest.mark.parametrize(
    ("make", "maker", "first"),
    [
        (local_class, "_make_skeleton_class", ["type_constructor", "name", "bases", "type_kwargs"]),
        (local_enum, "_make_skeleton_enum", ["bases", "name", "qualname", "members", "module"]),
    ],
)
def test_the_recipes_that_are_edited(make, maker, first):
    function, arguments, *_ = cloudpickle.CloudPickler(io.BytesIO()).reducer_override(make())
    parameters = [*inspect.signature(function).parameters]
    assert (function.__name__, parameters) == (maker, [*first, "class_tracker_id", "extra"])
    assert len(arguments) == len(parameters)


@pytest.mark.parametrize("make", [local_class, local_enum])
def test_a_class_loads_as_a_new_one_and_leaves_the_original_alone(make, define):
    original = make()
    method = original.method
    generator = define("def hold(value): yield value")["hold"](original)
    loaded = next(pickle.loads(pickle.dumps(generator)))
    assert loaded is not original
    assert (loaded.__qualname__, loaded.method(None)) == (original.__qualname__, 1)
    assert original.method is method
