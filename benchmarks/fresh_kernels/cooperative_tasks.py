"""A scheduler runs generators that delegate, and sends them their messages."""

from collections import deque


def receive(box):
    return (yield "receive", box, None)


def post(box, message):
    yield "post", box, message


def relay(inbox, outbox, change):
    while True:
        message = yield from receive(inbox)
        yield from post(outbox, change(message))


def source(outbox, count):
    for n in range(count):
        yield from post(outbox, n)


class Scheduler:
    def __init__(self, boxes):
        self.ready, self.waiting = deque(), {}
        self.boxes = [deque() for _ in range(boxes)]

    def wake(self, task, value=None):
        self.ready.append((task, value))

    def receive(self, task, box, _):
        if self.boxes[box]:
            self.wake(task, self.boxes[box].popleft())
        else:
            self.waiting[box] = task

    def post(self, task, box, message):
        if box in self.waiting:
            self.wake(self.waiting.pop(box), message)
        else:
            self.boxes[box].append(message)
        self.wake(task)

    def run(self):
        while self.ready:
            task, value = self.ready.popleft()
            try:
                request, box, message = task.send(value)
            except StopIteration:
                continue
            getattr(self, request)(task, box, message)


def run():
    scheduler = Scheduler(7)
    scheduler.wake(source(0, 4000))
    for box in range(6):
        scheduler.wake(relay(box, box + 1, lambda message, step=box: message + step))
    scheduler.run()
    return sum(scheduler.boxes[-1])
