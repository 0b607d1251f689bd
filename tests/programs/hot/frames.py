"""Code that looks at the frames of hot calls sees them all, and its writes have their effect."""
import sys

def look():
    frame = sys._getframe(1)
    while frame.f_code.co_name != "<module>":
        print(frame.f_code.co_name, frame.f_lineno, dict(frame.f_locals))
        frame = frame.f_back

def inner(n, half):
    square = n * n
    if n > 29_997:
        look()
    return square + half

def outer(n):
    return inner(n + 1, n / 2) + 1

def hot_looking():
    total = 0.0
    for n in range(30_000):
        total += outer(n)
    return total

def write(n):
    if n == 29_000:
        sys._getframe(1).f_locals["step"] = 0.5

def hot_writing():
    total, step = 0, 1
    for n in range(30_000):
        total += step
        write(n)
        total += step
    return total

def hot_keeping(n):
    doubled = n * 2
    return sys._getframe() if n % 100 == 0 else None

print(hot_looking())
print(hot_writing())
print(sum(frame.f_locals["doubled"] for frame in map(hot_keeping, range(30_000)) if frame))
