"""Classes whose `__init__` is a function of the host's, as that of a dataclass is."""

import abc
import string
from dataclasses import dataclass, field


class Noisy:
    def __del__(self):
        print("argument freed")


@dataclass
class Point:
    x: object
    y: int = 0
    tags: list = field(default_factory=list, kw_only=True)

    def __post_init__(self):
        if self.y < 0:
            self.x = None
            raise ValueError(self.y)


@dataclass
class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...


class Talker:
    __init__ = string.Formatter.format


class Made(Point):
    def __new__(cls, *arguments):
        return arguments


def attempt(call):
    try:
        print(call())
    except (TypeError, ValueError) as error:
        print(repr(error))


Talker.vformat = lambda self, *rest: "an answer"
for _ in range(3):
    attempt(lambda: (Point(1), Point(1, 2, tags=[3]), Point(y=1, x=2), Made(1, 2)))
    attempt(lambda: Point(Noisy(), -1))
    attempt(lambda: Point(Noisy()).y)
    attempt(lambda: Point())
    attempt(lambda: Point(1, x=2))
    attempt(lambda: Point(*range(2), **{"tags": 1}))
    attempt(lambda: Point(1, 2, 3, 4, 5, 6, 7, 8, 9))
    attempt(lambda: Shape())
    attempt(lambda: Talker("text"))
