def two():
    yield 1
    yield 2


def descend(generator):
    try:
        return descend(generator)
    except RecursionError:
        try:
            for _ in generator:
                pass
        except RecursionError:
            return "no room"


generator = two()
next(generator)
print(descend(generator), list(generator))
