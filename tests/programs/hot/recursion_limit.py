"""Hot calls count towards the recursion limit, also those that are small enough to inline."""
import sys
import traceback

def leaf(n):
    return n + 1

def middle(n):
    return leaf(n) + 1

def hot_descent(n):
    return hot_descent(n - 1) + 1 if n else middle(n)

def room():
    try:
        return room() + 1
    except RecursionError:
        return 0

for _ in range(1500):
    hot_descent(20)
usual = sys.getrecursionlimit()
for extra in (0, 50):
    sys.setrecursionlimit(usual + extra)
    most = room()
    for short in range(4, -2, -1):
        try:
            print(short, hot_descent(most - short) - most)
        except RecursionError as error:
            print(short, error, traceback.extract_tb(error.__traceback__)[-1].name)
sys.setrecursionlimit(usual)


def hot_formatting(n):
    return f"{n}" and hot_formatting(n + 1)

def hot_ordering(word):
    below = word < "b"
    return below and hot_ordering(word)

# On some hosts these take a level of their own.
for function, argument in (hot_formatting, 0), (hot_ordering, "a"):
    messages = set()
    for _ in range(40):
        try:
            function(argument)
        except RecursionError as error:
            messages.add(str(error))
    print(messages)
