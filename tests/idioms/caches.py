import functools
import itertools

numbers = itertools.count()


@functools.cache
def number_of(name):
    return next(numbers)


@functools.lru_cache(2, typed=True)
def recent(key, *, twice=False):
    return next(numbers)


class Shape:
    @functools.cached_property
    def serial(self):
        return next(numbers)


shape = Shape()
for name in "abacb":
    print(number_of(name), recent(name, twice=name == "a"), shape.serial)
print(number_of.cache_info(), recent.cache_info())
