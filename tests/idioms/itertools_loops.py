import itertools as it
import operator

for a, b in it.product("ab", it.islice(it.count(), 2)):
    for pair in it.pairwise(it.chain(a, [b], a)):
        print(pair)
for key, group in it.groupby("aabcc"):
    for member in group:
        print(key, member)
left, right = it.tee(it.accumulate(range(4), operator.add))
for row in zip(left, it.cycle("xy"), it.repeat(0), it.permutations("abc", 2)):
    print(row, next(right))
