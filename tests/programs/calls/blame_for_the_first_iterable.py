import traceback

for make in (
    lambda: (x for x in 1),
    lambda: (x async for x in 1),
    lambda: [x for x in 1],
    lambda: {x: x for x in 1},
):
    try:
        make()
    except TypeError as error:
        entries = traceback.extract_tb(error.__traceback__)
        print([(entry.colno, entry.end_colno) for entry in entries])
