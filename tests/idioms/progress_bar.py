# refused: bar|using
import io

from tqdm import tqdm

bar = tqdm(total=3, file=io.StringIO())
for _ in range(3):
    bar.update()
print(bar.n)
