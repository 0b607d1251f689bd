import sys

sys.setrecursionlimit(3000)
for _ in range(5):
    print(sys.getrecursionlimit())
