"""Hot calls of methods, properties and special methods follow a change of their code."""
class Meter:
    def plain(self, n=0): return 1
    @classmethod
    def shared(cls, n=0): return 10
    @property
    def level(self): return 100
    def __getitem__(self, n): return 1000
    def __call__(self, n=0): return 10_000

def fresh(self, n=0):
    return 0

def hot_total(meter, target, turns):
    bound, result = meter.plain, 0
    for n in range(turns):
        if n == turns - 100:
            target.__code__, target.__defaults__ = fresh.__code__, (0,)
        result += meter.plain(n) + bound() + meter.shared(n=n) + meter.level + meter[n] + meter()
    return result

print(hot_total(Meter(), fresh, 30_000))
for target in (Meter.plain, Meter.shared.__func__, Meter.level.fget, Meter.__getitem__, Meter.__call__):
    print(target.__name__, hot_total(Meter(), target, 2000))
