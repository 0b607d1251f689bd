import random
from random import gauss

random.seed(1)
own = random.Random(2)
for _ in range(4):
    print(random.randrange(1000), gauss(0, 1), own.random(), random.sample(range(9), 2))
