import sys


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        print("released", self.name)


def plain(first, second):
    third = Noisy("third")


def waiting(first, second):
    sys._getframe()
    return [Noisy("lower"), Noisy("upper"), (yield)]


def snapshot(first):
    second = Noisy("second")
    locals()
    first = Noisy("replacement")


plain(Noisy("first"), Noisy("second"))
snapshot(Noisy("first"))
for ending in (lambda generator: generator.close(), list, id):
    generator = waiting(Noisy("first"), Noisy("second"))
    next(generator)
    ending(generator)
    del generator
    print("ended")
