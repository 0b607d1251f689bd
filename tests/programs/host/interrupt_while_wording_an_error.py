"""A Ctrl-C that comes while an error's message is being made is not lost."""

# requires: 3.11.5


class Key:
    def __repr__(self):
        raise KeyboardInterrupt


class Keys:
    first = second = Key()


def attempt():
    try:
        match {Keys.first: 1, "other": 2}:
            case {Keys.first: _, Keys.second: _}:
                pass
    except ValueError:
        for _ in range(3):
            pass


try:
    attempt()
except KeyboardInterrupt:
    print("interrupted")
