"""Checks in a test that a program or a call behaves the same in funcvm as in CPython."""

from funcvm._testing.calls import assert_same_call
from funcvm._testing.programs import assert_same_behavior

__all__ = ["assert_same_behavior", "assert_same_call"]
