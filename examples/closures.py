def make_counter(start, step=1):
    count = start

    def advance(times=1):
        nonlocal count
        count += step * times
        return count

    def peek():
        return count

    return advance, peek


advance, peek = make_counter(10, step=5)
print(advance())
print(advance(times=2), peek())
