"""While a long chain is freed, what its finalizers let go of still goes at once."""

open_rows, late, finalized = [], 0, 0


def rows():
    open_rows.append(1)
    try:
        yield
    finally:
        open_rows.pop()


class Resource:
    def __del__(self):
        global late, finalized
        for _ in rows():
            break
        late += len(open_rows)
        finalized += 1


def link(resource, rest):
    yield


chain = None
for _ in range(3000):
    chain = link(Resource(), chain)
del chain
print(late, finalized)
