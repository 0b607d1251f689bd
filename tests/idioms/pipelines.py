def numbers():
    yield from range(6)


def running(source):
    total = 0
    for number in source:
        total += number
        yield total


evens = filter(lambda number: number % 2 == 0, running(numbers()))
print(sum(number * number for number in map(abs, evens)))
print(sorted(numbers(), key=lambda number: -number), max(numbers(), key=lambda number: number % 4))
print(", ".join(str(number) for number in numbers()), dict(enumerate(running([1, 2]))))
