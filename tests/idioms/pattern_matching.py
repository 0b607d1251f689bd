import dataclasses


@dataclasses.dataclass
class Move:
    x: int
    y: int


for command in (Move(1, 0), {"say": "hi", "to": 2}, ["a", 1, 2], None):
    match command:
        case Move(x, 0):
            print(f"{x:>{x + 2}}")
        case {"say": text, **rest}:
            print(text, rest)
        case [first, *others]:
            print(first, others)
        case _:
            print("nothing")
