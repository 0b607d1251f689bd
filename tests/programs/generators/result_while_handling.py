def finished(result):
    return result
    yield


try:
    1 / 0
except ZeroDivisionError:
    for result in (None, 1, (1, 2)):
        for advance in (next, lambda generator: generator.send(None)):
            try:
                advance(finished(result))
            except StopIteration as stop:
                print(stop.args, repr(stop.__context__))
