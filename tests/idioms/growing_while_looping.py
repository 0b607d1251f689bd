work, seen = [1], bytearray()
for number in work:
    if number < 5:
        work.append(number + 1)
    seen += bytes([number])
pairs = iter(range(6))
for first, second in zip(pairs, pairs):
    print(first, second, work, seen)
grid = [[0] * 2] * 2
for row in reversed(grid):
    row[0] += 1
print(grid)
