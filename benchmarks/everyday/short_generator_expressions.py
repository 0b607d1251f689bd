"""Generator expressions over three items each."""

ROWS = [(n, n % 5, n % 7) for n in range(400)]

def run():
    total = 0
    for _ in range(40):
        for row in ROWS:
            if any(x == 0 for x in row) or all(x > 2 for x in row):
                total += sum(x * 2 for x in row)
    return total
