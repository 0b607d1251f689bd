"""Events reach functions, bound methods and partial applications, with keywords passed on."""

from functools import partial


class Emitter:
    def __init__(self):
        self.handlers = {}

    def on(self, event, handler):
        self.handlers.setdefault(event, []).append(handler)

    def emit(self, event, *args, **kwargs):
        for handler in self.handlers.get(event, ()):
            handler(*args, **kwargs)


class Stock:
    def __init__(self, emitter):
        self.level, self.emitter = 0, emitter

    def change(self, sign, amount, *, urgent=False):
        self.level += sign * amount
        if urgent or self.level < 0:
            self.emitter.emit("alarm", self.level)

    def audit(self, amount, **details):
        self.level += len(details)


def run():
    emitter, alarms = Emitter(), []
    stock = Stock(emitter)
    emitter.on("bought", partial(stock.change, 1))
    emitter.on("sold", lambda amount, **options: stock.change(-1, amount, **options))
    emitter.on("sold", stock.audit)
    emitter.on("alarm", alarms.append)
    for n in range(25_000):
        emitter.emit("bought", n % 11)
        emitter.emit("sold", n % 13, urgent=n % 50 == 0)
    return stock.level, len(alarms)
