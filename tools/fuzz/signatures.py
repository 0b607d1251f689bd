"""Random parameter lists, and calls that nearly always fit them."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Self

NAMES = "abcdef"


@dataclass(frozen=True)
class Signature:
    """Each parameter is one letter of a string."""

    positional_only: str
    ordinary: str
    keyword_only: str
    optional: str
    has_args: bool
    has_kwargs: bool

    @classmethod
    def at_random(cls, random: Random) -> Self:
        names = "".join(random.sample(NAMES, random.choice([0, 1, 1, 2, 2, 3, 4, 5])))
        if random.random() < 0.4:
            return cls("", names, "", "", has_args=False, has_kwargs=False)
        slash, star = sorted(random.randint(0, len(names)) for _ in range(2))
        optional = names[random.randint(0, star) : star]
        optional += "".join(name for name in names[star:] if random.random() < 0.5)
        starred = random.random() < 0.3, random.random() < 0.3
        return cls(names[:slash], names[slash:star], names[star:], optional, *starred)

    @property
    def names(self) -> str:
        return self.positional_only + self.ordinary + self.keyword_only

    def parameters(self, value: Callable[[], str], annotated: bool = False) -> str:
        def declare(name: str) -> str:
            annotation = f": log('{name}')" if annotated else ""
            return name + annotation + (f"={value()}" if name in self.optional else "")

        parts = [*map(declare, self.positional_only), *["/"] * bool(self.positional_only)]
        parts += map(declare, self.ordinary)
        parts += ["*args"] if self.has_args else ["*"] * bool(self.keyword_only)
        parts += [*map(declare, self.keyword_only), *["**kwargs"] * self.has_kwargs]
        return ", ".join(parts)

    def arguments(self, random: Random, value: Callable[[], str]) -> str:
        positional = self.positional_only + self.ordinary
        required = sum(name not in self.optional for name in self.positional_only)
        count = random.choice([len(positional), random.randint(required, len(positional))])
        named = [
            name
            for name in self.names[max(count, len(self.positional_only)) :]
            if name not in self.optional or random.random() < 0.5
        ]
        if self.has_args and count == len(positional):
            count += random.randrange(3)
        if self.has_kwargs:
            named += random.sample(["u", "v", *self.positional_only], random.randrange(3))
        if random.random() < 0.03:
            count = max(0, count + random.choice([-1, 1]))
        if random.random() < 0.03:
            named = list(dict.fromkeys([*named[1:], random.choice(NAMES)]))
        random.shuffle(named)

        values = [value() for _ in range(count)]
        keywords = [f"{name}={value()}" for name in named]
        if random.random() < 0.12:
            cut = random.randint(0, count)
            values[cut:] = [f"*[{', '.join(values[cut:])}]"]
        if random.random() < 0.12:
            cut = random.randint(0, len(named))
            keywords[cut:] = [f"**dict({', '.join(keywords[cut:])})"]
        return ", ".join(values + keywords)
