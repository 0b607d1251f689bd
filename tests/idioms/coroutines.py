class Ask:
    def __await__(self):
        return (yield "question")


async def interview(count):
    return [await Ask() for _ in range(count)]


work = interview(2)
try:
    print(work.send(None))
    for answer in "ab":
        print(work.send(answer))
except StopIteration as stop:
    print(stop.value)
