# refused: is open for writing
import numpy as np

results = np.memmap("results.dat", dtype="f8", mode="w+", shape=(3,))
for index in range(3):
    results[index] = index + 1
results.flush()
del results
stored = np.memmap("results.dat", dtype="f8", mode="r")
for value in stored[1:]:
    print(value)
