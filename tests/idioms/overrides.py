class Doubling(list):
    def __init__(self, *items):
        super().__init__(abs(item) for item in items)

    def append(self, item):
        super().append(abs(item) * 2)

    def __setitem__(self, index, item):
        super().__setitem__(abs(index), abs(item) + 1)


numbers = Doubling(-1)
numbers.append(-2)
numbers[0] = 5
print(numbers)
