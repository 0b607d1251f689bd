# A loop that calls nothing still lets in other threads and Ctrl-C.
import _thread
import signal
import sys
import threading

state = "waiting"

def release():
    global state
    state = "released"

threading.Timer(0.01, release).start()
while state == "waiting":
    pass
print(state)

def spin():
    try:
        while True:
            pass
    finally:
        print("cleaned up")

def spin_through_a_handler():
    while True:
        try:
            raise KeyError
        except KeyError:
            pass

def spin_in_a_comprehension():
    [item for item in iter(int, 1) if item]

before = signal.signal(signal.SIGINT, signal.default_int_handler)
for loop in [spin, spin_through_a_handler, spin_in_a_comprehension]:
    try:
        threading.Timer(0.05, _thread.interrupt_main).start()
        loop()
    except KeyboardInterrupt:
        print("interrupted", loop.__name__)
signal.signal(signal.SIGINT, before)

def work(number):
    try:
        raise KeyError(number)
    except KeyError:
        barrier.wait()
        results[number] = sum(item * number for item in range(20_000)), sys.exception().args

barrier, results = threading.Barrier(4), [None] * 4
threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(results)
