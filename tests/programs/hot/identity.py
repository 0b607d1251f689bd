"""In hot code a number is the same object wherever it would be, and only there."""
class Box:
    pass

def same(value):
    return value

def both(value):
    return value, value

def hot_identities(values):
    counts = [0] * 10
    for value in values:
        fresh = value + 0
        alias = fresh
        first, second = both(value * 1)
        counts[0] += fresh is value
        counts[1] += alias is fresh
        counts[2] += same(fresh) is alias
        counts[3] += first is second
        counts[4] += +value is value
        counts[5] += abs(value) is value
        counts[6] += max(value, fresh) is value
        counts[7] += id(same(alias)) == id(fresh)
        counts[8] += fresh in [alias]
        counts[9] += fresh in [value]
    return counts

def hot_aliases(box, step, turns):
    total, kept = step * 1000, []
    box.total = total
    for n in range(turns):
        total += step
        box.total += step
        if n % 4000 < 2:
            kept.append((total, box.total))
    return kept

print(hot_identities(range(-15_000, 15_000)))
print(hot_identities([n / 2 for n in range(-2000, 2000)]))
print(hot_identities([float("nan"), True, 2 ** 70, -0.0, 256, 257] * 500))
print(hot_aliases(Box(), 7, 30_000))
print(hot_aliases(Box(), 0.5, 10_000))
