# `sys.exception()` and `__context__` follow handlers through calls, generators and `finally`.
import sys

def now(label):
    print(label, repr(sys.exception()))

def suspended():
    try:
        raise KeyError("generator")
    except KeyError:
        yield now("inside")
        yield now("resumed")
    yield now("after")

def again():
    raise

def leaves():
    for how in ["continue", "break"]:
        try:
            raise OSError(how)
        except OSError:
            if how == "continue":
                continue
            break
        finally:
            now(how)
    try:
        raise OSError("return")
    except OSError:
        return now("returning")

generator = suspended()
next(generator)
now("outside")
try:
    raise ValueError("outer")
except ValueError as outer:
    list(generator)
    leaves()
    try:
        list(map(lambda _: again(), [1]))
    except ValueError as inner:
        print(inner is outer, inner.__context__)
    try:
        try:
            int("x")
        finally:
            now("finally")
            {}[0]
    except KeyError as error:
        print(repr(error.__context__), repr(error.__context__.__context__))
now("end")
print("outer" in globals())
