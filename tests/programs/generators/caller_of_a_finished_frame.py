import sys


def generator(fails):
    global frame
    frame = sys._getframe()
    if fails:
        raise KeyError
    yield


def loop(items):
    for _ in items:
        pass


def consume(items):
    list(items)


for drive in (loop, consume):
    for fails in (False, True):
        try:
            drive(generator(fails))
        except KeyError:
            pass
        print(frame.f_back and frame.f_back.f_code.co_name)
