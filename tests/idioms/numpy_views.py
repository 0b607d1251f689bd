import numpy as np

grid = np.zeros((3, 3))
interior, flipped, flat = grid[1:, 1:], grid.T[::-1], grid.reshape(-1)
table = np.zeros((3, 2), order="F")
for row in table:
    interior += 1
    flipped[0, 0] += 2
    row += flat.sum()
print(grid.tolist(), table.tolist())
