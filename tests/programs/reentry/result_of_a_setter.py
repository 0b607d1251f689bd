"""What a setter or `__setitem__` returns is freed before the instruction lets go of its operands."""


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print(self.name)


class Sink:
    def __setitem__(self, key, value):
        return Noisy("result")

    attribute = property(None, lambda self, value: Noisy("result"))


Sink()[0] = Noisy("value")
Sink().attribute = Noisy("value")
