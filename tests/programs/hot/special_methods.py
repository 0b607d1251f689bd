"""Hot code sets off special methods and setters, which give odd results and change halfway."""

import sys


class Noisy:
    def __del__(self):
        print("freed in", sys._getframe(1).f_code.co_name)


class Box:
    def __init__(self, value):
        self.stored = value

    @property
    def value(self):
        return self.stored

    @value.setter
    def value(self, value):
        self.stored = value
        if value == 29_000:
            return Noisy()

    def __setitem__(self, key, value):
        self.stored = value - key
        if key == 29_100:
            print(sys._getframe(1).f_lineno, sorted(sys._getframe().f_locals))
            return Noisy()

    def __bool__(self):
        return self.stored % 2 == 0 if self.stored != -1 else 1

    def __contains__(self, item):
        return item % 3 == 0 if item != 29_300 else [item]

    def __neg__(self):
        return -self.stored


class Countdown:
    def __init__(self, left):
        self.left = left

    def __iter__(self):
        return self

    def __next__(self):
        if self.left == 0:
            raise StopIteration
        self.left -= 1
        return Noisy() if self.left == 400 else self.left


def hot_stores_and_tests(turns):
    box, total = Box(0), 0
    for n in range(turns):
        box.value = n
        total += box.value
        box[n] = 2 * n
        if n == 29_200:
            box.stored = -1
        try:
            if box:
                total += 1
        except TypeError as error:
            print(error)
        if n not in box:
            total += -box
        if n == 29_400:
            Box.__bool__ = lambda self: False
        elif n == 29_500:
            Box.value.__init__(Box.value.fget, lambda self, value: setattr(self, "stored", 7))
        elif n == 29_600:
            del Box.__contains__
            Box.__iter__ = lambda self: iter([29_700])
        elif n == 29_800:
            Box.value = property(Box.value.fget)
    return total


def hot_counts(length):
    count = 0
    for item in Countdown(length):
        count += 1
        if item == 200 and length > 1000:
            Countdown.__next__ = lambda self: 1 // 0
    return count, item


try:
    hot_stores_and_tests(30_000)
except AttributeError as error:
    print(error, error.__traceback__.tb_next.tb_frame.f_locals["total"])
print(sum(hot_counts(3)[0] for _ in range(30_000)))
try:
    hot_counts(110_000)
except ZeroDivisionError as error:
    print(error.__traceback__.tb_next.tb_lineno, error.__traceback__.tb_next.tb_frame.f_locals)
