import csv
import io

out = io.StringIO()
writer = csv.DictWriter(out, ["name", "size"])
writer.writeheader()
for row in (reader := csv.DictReader(io.StringIO("name,size\na,1\nb,2\n"))):
    writer.writerow({**row, "size": int(row["size"]) * reader.line_num})
print(out.getvalue().split())
