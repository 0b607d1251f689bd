"""A child that is forked in a hot loop finishes that, and can make other code hot."""
import os
import warnings

def hot_total(turns, fork_at):
    total, child = 0, None
    for n in range(turns):
        if n == fork_at:
            child = os.fork()
        total += n * 2
    return total, child

reading, writing = os.pipe()
with warnings.catch_warnings(action="ignore"):
    total, child = hot_total(40_000, 30_000)
if child == 0:
    try:
        os.write(writing, f"{total} {sum(n / 2 for n in range(30_000))}".encode())
    finally:
        os._exit(0)
os.close(writing)
print(total, os.read(reading, 100), os.waitpid(child, 0)[1])
os.close(reading)
