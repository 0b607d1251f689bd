import dataclasses
import enum
from typing import NamedTuple


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Mode(enum.Flag):
    READ = enum.auto()
    WRITE = enum.auto()


class Point(NamedTuple):
    x: int
    y: int = 0


@dataclasses.dataclass(order=True)
class Task:
    level: Level
    tags: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.tags.append(self.level.name)


@dataclasses.dataclass(frozen=True, slots=True)
class Key:
    place: Point


tasks, seen = [Task(level) for level in reversed(Level)], {Key(Point(1)): Mode.READ | Mode.WRITE}
for task in sorted(tasks):
    print(task, dataclasses.asdict(task), task.level is Level(task.level), Mode["READ"])
print(seen[Key(Point(1, 0))], Point(2)._replace(y=3), Mode.READ in seen[Key(Point(1))])
