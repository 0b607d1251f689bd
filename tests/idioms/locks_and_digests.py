# refused: lock|HASH
import hashlib
import queue
import threading

digest = hashlib.sha256()
for part in (b"a", b"b"):
    digest.update(part)
print(digest.hexdigest())
del digest
lock, jobs = threading.Lock(), queue.Queue()
for number in range(2):
    with lock:
        jobs.put(number)
print(jobs.get(), jobs.get())
