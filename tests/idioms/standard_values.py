import argparse
import array
import datetime
import fractions
import string
import struct
import types
import uuid

parser = argparse.ArgumentParser(prog="job")
parser.add_argument("--size", type=int, default=2)
options = parser.parse_args([])
day, share = datetime.date(2024, 2, 28), fractions.Fraction(1, 3)
packer, numbers = struct.Struct("<h"), array.array("i")
state = types.SimpleNamespace(key=uuid.UUID(int=5), text=string.Template("$day"))
for _ in range(options.size):
    day += datetime.timedelta(1)
    numbers.append(day.day)
    print(state.text.substitute(day=day), share * day.day, packer.pack(day.day), state.key.int)
print(numbers, parser.parse_args(["--size", "3"]))
