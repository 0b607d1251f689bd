"""A greenlet that is parked under hot calls goes on after their code has been compiled anew."""
from greenlet import getcurrent, greenlet

def leaf(n, by):
    if n % 500 == 499:
        main.switch(n)
    return n * by

def middle(n, by):
    return leaf(n, by) + 1

def hot_total(by):
    total = 0
    try:
        for n in range(30_000):
            total += middle(n, by)
    finally:
        print(by, n, total)

main, workers = getcurrent(), []
for by in (3, 0.5, 2 ** 60, 1j):
    workers.append(greenlet(hot_total))
    workers[-1].switch(by)
    for _ in range(18):
        for worker in workers:
            worker.switch()
for worker in workers:
    worker.throw()
