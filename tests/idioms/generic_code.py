from collections.abc import Callable
from typing import Generic, Protocol, TypedDict, TypeVar, runtime_checkable

T = TypeVar("T")


@runtime_checkable
class Sized(Protocol):
    def size(self) -> int: ...


class Row(TypedDict):
    name: str


class Stack(Generic[T]):
    def __init__(self) -> None:
        self.items: list[T] = []

    def size(self) -> int:
        return len(self.items)

    def apply(self, function: Callable[[T], T | None]) -> None:
        self.items = [function(item) for item in self.items]


stack = Stack[Row]()
for name in "ab":
    stack.items.append(Row(name=name))
    stack.apply(dict)
    print(stack.items, isinstance(stack, Sized))
