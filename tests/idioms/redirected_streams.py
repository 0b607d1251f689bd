import contextlib
import io
import sys

with contextlib.redirect_stdout(io.StringIO()) as captured:
    for number in range(3):
        print(number)
print(repr(captured.getvalue()))
original, sys.stdout = sys.stdout, io.StringIO()
print("hidden")
hidden, sys.stdout = sys.stdout, original
print(hidden.getvalue().upper(), file=sys.stdout)
sys.stdin = io.StringIO("a\nb\n")
print(input(), input())
