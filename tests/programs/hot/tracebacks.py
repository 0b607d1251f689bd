"""An error under small hot calls has all their frames, with their positions and variables."""
import traceback

def forward(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

class Ratio:
    def __init__(self, n):
        self.n = n
    @property
    def inverse(self):
        doubled = self.n * 2
        return 1000 // doubled
    def __add__(self, other):
        return self.inverse + other

@forward
def middle(ratio, *, extra):
    return ratio + (extra + 1000)

def hot_total(n):
    total, ratio = 0, Ratio(n)
    while True:
        ratio.n = n = n - 1
        total += middle(ratio, extra=n + 0.5)

for turns in (30_000, 100):
    try:
        hot_total(turns)
    except ZeroDivisionError as error:
        entry = error.__traceback__.tb_next
        for summary, (frame, _) in zip(traceback.extract_tb(entry), traceback.walk_tb(entry)):
            print(summary.name, summary.lineno, summary.colno, summary.end_colno)
            print({name: type(v) if name in ("self", "ratio", "function") else v for name, v in frame.f_locals.items()})
