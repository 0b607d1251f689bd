"""Hot loops let other threads in, see what those change, and share their code with them."""
import threading

released = False
progress = [0]

def hot_spin():
    while not released:
        progress[0] += 1

def release():
    global released
    while progress[0] < 50_000:
        pass
    released = True

thread = threading.Thread(target=release)
thread.start()
hot_spin()
thread.join()
print("released by a thread")

def scaled(n, by):
    return n * by

def hot_total(by):
    total = 0
    for n in range(100_000):
        total += scaled(n, by)
    totals[by] = total

totals, factors = {}, [3, 0.5, 2 ** 50, 1j]
threads = [threading.Thread(target=hot_total, args=[by]) for by in factors]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print([totals[by] for by in factors])
