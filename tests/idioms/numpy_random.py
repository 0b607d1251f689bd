import numpy as np

np.random.seed(1)
own = np.random.default_rng(2)
for _ in range(3):
    print(np.random.randint(1000), np.random.normal(), own.integers(100))
