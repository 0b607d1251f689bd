rate, names = 2, ["rate"]


def lookup(name):
    return globals()[name]


class Record:
    pass


record = Record()
attributes = vars(record)
for name in names * 2:
    attributes[name] = lookup(name) + eval("rate")
    rate += 1
    print(record.rate)
