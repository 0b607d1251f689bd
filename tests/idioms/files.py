# refused: is open
import csv
import json
import pathlib

path = pathlib.Path("table.csv")
with path.open("w", newline="") as file:
    writer = csv.writer(file)
    writer.writerows([["a", 1], ["b", 2]])
with open(path) as file:
    rows = list(csv.reader(file))
for row in rows:
    print(json.dumps(row), file.closed, file.name, file.mode)
