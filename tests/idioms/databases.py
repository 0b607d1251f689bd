# refused: sqlite3
import sqlite3

connection = sqlite3.connect(":memory:")
rows = connection.execute("select 1 union select 2").fetchall()
connection.close()
del connection
for row in rows * 3:
    print(row)
