import traceback

for consume in (
    lambda: all(1 / x for x in [0]),
    lambda: any(1 / x for x in [0]),
    lambda: tuple(1 / x for x in [0]),
    lambda: list(1 / x for x in [0]),
    lambda: set(1 / x for x in [0]),
    lambda: sum(1 / x for x in [0]),
):
    try:
        consume()
    except ZeroDivisionError as error:
        print([(entry.colno, entry.end_colno) for entry in traceback.extract_tb(error.__traceback__)])
