"""The container and the item live until the truth of `__contains__`'s result is known."""


class Noisy:
    def __init__(self, name):
        self.name = name

    def __contains__(self, item):
        return Noisy("answer")

    def __bool__(self):
        print("tested", self.name)
        return True

    def __del__(self):
        print("freed", self.name)


def ask():
    print(1 in Noisy("container"), Noisy("item") not in KEPT)


KEPT = Noisy("kept")
ask()
del KEPT
