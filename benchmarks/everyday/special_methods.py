"""Operators, `len` and `with` on an ordinary class."""

class Span:
    def __init__(self, size): self.size = size
    def __add__(self, other): return Span(self.size + other.size)
    def __lt__(self, other): return self.size < other.size
    def __len__(self): return self.size
    def __enter__(self): return self
    def __exit__(self, *error): return False

def run():
    total, one, limit = Span(0), Span(1), Span(50)
    for _ in range(40_000):
        with total:
            total = total + one if total < limit else Span(len(one))
    return total.size
