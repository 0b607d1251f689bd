"""A hot generator can be looked into, sent to, thrown into and closed between its turns."""
def hot_numbers():
    total = 0.5
    try:
        for n in range(100_000):
            try:
                total += (yield total + n) or 1
            except KeyError:
                total = 0
    finally:
        print("left at", n, total)

def hot_total(numbers, turns):
    total = 0
    for number in numbers:
        total += number
        turns -= 1
        if not turns:
            return total

numbers = hot_numbers()
print(hot_total(numbers, 30_000), numbers.gi_frame.f_lineno, dict(numbers.gi_frame.f_locals))
print(numbers.send(2 ** 70), hot_total(numbers, 1000))
print(numbers.throw(KeyError), hot_total(numbers, 1000))
numbers.close()
print(hot_total(numbers, 1), hot_total(hot_numbers(), 1000))
